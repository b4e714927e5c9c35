"""Random access to the samples of any recording."""

import os
from bisect import bisect_right
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from models.core.paths import PathLike
from monitor.core.errors import InputError
from monitor.core.stream import StreamInfo, peak_of
from monitor.formats.compression import inner_path
from monitor.formats.containers import read_layout
from monitor.formats.content import Unpacked
from monitor.formats.layout import Capture, Facts, Layout
from monitor.formats.misread import PROBE_BYTES, misread_warning
from monitor.formats.names import read_name
from monitor.formats.samples import SampleFormat, parse_format
from monitor.formats.side_files import read_side_file
from monitor.formats.timeline import PLAUSIBLE_YEARS, Segment, clock_note, lay_out
from monitor.schema.options import MissingFormat, MissingRate, SourceOptions, check_center, check_rate
from monitor.sources.analytic import AnalyticReader
from monitor.sources.conversion import Conversion, swapped
from monitor.sources.screening import usable

MAX_FILE_BYTES = 1 << 44
_OPTION_NAMES = {"format": "--format", "sample_rate_hz": "--rate", "center_hz": "--center"}
# The library that writes these states the type, so no person can have got it wrong.
_TYPED_CONTAINERS = ("npy", "mat")
# A mix-up of these is reported, and the samples are read as asked.
_COMMON_DATATYPES = ("cu8", "ci8", "ci16_le", "cf32_le")


class Recording:
    """An open recording. It holds no samples, and threads may share it.

    Attributes:
        container: `raw`, `wav`, `sigmf`, `sdriq`, `npy` or `mat`.
        data_path: The file that holds the samples.
        info: Its rate and centre are those of the first segment.
        read_metadata: Gives the JSON of a SigMF recording.
        origins: Where `format`, `sample_rate_hz`, `center_hz` and `start_time` came from, for those known.
        segments: The stretches between retunes and gaps. Most recordings have one.
        notes: Oddities of the file that were worked around.
        warning: Why the samples seem to be in another format, if they do.
    """

    def __init__(
        self, name: str, layout: Layout, facts: Facts, origins: dict[str, str], options: SourceOptions
    ) -> None:
        assert facts.format is not None and facts.sample_rate_hz is not None
        rate_hz, channel, conversion = facts.sample_rate_hz, options.channel or 0, Conversion.of(options)
        self.sample_format: SampleFormat = facts.format
        self.container = layout.container
        self.data_path = layout.content.path.absolute()
        self.read_metadata = layout.metadata
        self.origins = origins
        self.notes = [*layout.content.notes, *layout.notes]
        self.swap_iq = conversion.swap_iq
        self.one_sided = not facts.format.is_complex
        self._content, self._extents = layout.content, layout.extents
        self._channels, self._channel = layout.channels, channel
        self._frame_bytes = facts.format.sample_bytes * layout.channels
        self._analytic = AnalyticReader(self._decode) if self.one_sided else None

        self.samples, spare_bytes = divmod(layout.extents.total_bytes, self._frame_bytes)
        if self.samples == 0:
            raise InputError(f"{layout.content.path} holds no samples. Record or copy it again.")
        if self.swap_iq and self.one_sided:
            raise InputError(f"{layout.content.path} is real-valued, so it has no I and Q. Leave --swap-iq out.")
        if spare_bytes:
            self.notes.append(f"The file ends {spare_bytes} byte(s) into a sample, which is left out.")
        if layout.channels > 1 and layout.container == "sigmf":
            self.notes.append(f"Channel {channel} of {layout.channels} is read; --channel picks another.")
        if facts.assumed_zone:
            self.notes.append(f"The time in {origins['start_time']} names no zone; {facts.assumed_zone} is assumed.")

        def rate_of(capture: Capture) -> float:
            return options.sample_rate_hz or capture.sample_rate_hz or rate_hz

        def center_of(capture: Capture) -> float | None:
            if options.center_hz is not None:
                return options.center_hz
            is_unstated = capture.center_hz is None and capture.first_sample <= opening
            return conversion.at_antenna(facts.center_hz if is_unstated else capture.center_hz)

        opening = layout.captures[0].first_sample if layout.captures else 0
        self.segments = lay_out(layout.captures, self.samples, rate_of, center_of)
        self.notes += filter(None, [clock_note(self.segments)])
        first = self.segments[0]
        if conversion.offset_hz and first.center_hz is None:
            self.notes.append("No centre is stated to add --converter-offset to. Give the antenna's with --center.")
        self.info = StreamInfo(
            name, facts.format.name, first.sample_rate_hz, first.center_hz, self.samples, facts.start_time
        )
        is_typed = layout.container in _TYPED_CONTAINERS
        self.warning = None if is_typed else misread_warning(self._probe(), facts.format)

    @property
    def duration_s(self) -> float:
        """The stream time of one pass, which counts the recording's gaps."""
        return self.segments[-1].stop_s

    @property
    def is_bare(self) -> bool:
        """Whether `data_path`, read whole as its SigMF datatype, gives these very samples."""
        stored = self.sample_format
        return (
            not (self.swap_iq or isinstance(self._content, Unpacked))
            and self._content.size == self.samples * stored.sample_bytes
            and stored.full_scale == parse_format(stored.datatype).full_scale
        )

    def read(self, first_sample: int, count: int) -> NDArray[np.complex64]:
        """Up to `count` samples, fewer at the end. NaN and infinite ones read as zero."""
        samples = self.read_as_stored(first_sample, count)
        if self.sample_format.kind == "f":
            samples[~usable(samples)] = 0
        return samples

    def read_as_stored(self, first_sample: int, count: int) -> NDArray[np.complex64]:
        """Like `read`, but NaN and infinite samples stay."""
        if first_sample < 0:
            raise ValueError(f"first_sample is {first_sample}")
        count = max(min(count, self.samples - first_sample), 0)
        if self._analytic:
            return self._analytic.read(first_sample, count)
        samples = self._decode(first_sample, count)
        return swapped(samples) if self.swap_iq else samples

    def read_with_peak(self, first_sample: int, count: int) -> tuple[NDArray[np.complex64], float]:
        """`read_as_stored` of samples that all exist, and their `peak_of`."""
        from models.dsp.kernels.integers import has_kernel, scaled_with_peak

        stored = self.sample_format
        dtype = stored.dtype if stored.is_complex and self._channels == 1 else None
        if dtype is None or not has_kernel(dtype, 2 * count):
            samples = self.read_as_stored(first_sample, count)
            return samples, peak_of(samples)
        codes = np.frombuffer(self._bytes(first_sample * self._frame_bytes, count * self._frame_bytes), dtype)
        values, peak = scaled_with_peak(codes, stored.zero, 1 / stored.full_scale)
        samples = values.view(np.complex64)
        return swapped(samples) if self.swap_iq else samples, peak

    def segment_at(self, stream_s: float) -> Segment:
        """The last one that has begun by a stream time, to the nearest sample."""
        index = bisect_right(self.segments, stream_s, key=lambda each: each.start_s - 0.5 / each.sample_rate_hz)
        return self.segments[max(index - 1, 0)]

    def sample_at(self, stream_s: float) -> int:
        """The first stored sample at or after a stream time, which counts the recording's gaps."""
        segment = self.segment_at(stream_s)
        into = round(stream_s * segment.sample_rate_hz) - segment.stream_sample
        return segment.first_sample + min(max(into, 0), segment.samples)

    def _decode(self, first_sample: int, count: int) -> NDArray[Any]:
        count = max(min(count, self.samples - first_sample), 0)
        values = self.sample_format.decode(self._bytes(first_sample * self._frame_bytes, count * self._frame_bytes))
        return np.ascontiguousarray(values[self._channel :: self._channels])

    def _probe(self) -> bytes:
        """Pieces from all through the file, since its start may be silent."""
        total = self._extents.total_bytes
        if total <= PROBE_BYTES:
            return bytes(self._bytes(0, total))
        piece = PROBE_BYTES // 8
        return b"".join(self._bytes((total - piece) * step // 7 // 48 * 48, piece) for step in range(8))

    def _bytes(self, start: int, size: int) -> memoryview:
        # Plain reads, not a memory map: mapped pages count towards memory use, and a file cut short raises SIGBUS.
        extents = self._extents
        data = memoryview(np.empty(size, np.uint8).data)
        index = bisect_right(extents.data_offsets, start) - 1
        done = 0
        try:
            # Few calls to the system, since each return has to take Python's lock from the worker.
            descriptor = self._content.descriptor()
            try:
                while done < size:
                    last = index + 1 == len(extents.data_offsets)
                    stop = extents.total_bytes if last else extents.data_offsets[index + 1]
                    offset = extents.file_offsets[index] + start + done - extents.data_offsets[index]
                    length = os.preadv(descriptor, [data[done : stop - start]], offset)
                    if not length and stop > start + done:
                        raise InputError(f"{self.data_path} became shorter while it was read. Open it again.")
                    done += length
                    index += start + done == stop
            finally:
                os.close(descriptor)
        except OSError as error:
            raise _unreadable(self.data_path, error) from error
        return data


def open_recording(path: PathLike, options: SourceOptions | None = None) -> Recording:
    """Open a raw, WAV, SigMF, .sdriq, .npy or .mat file, compressed or not.

    An option overrides the file's metadata, which overrides its side file and then its name.

    Raises:
        MissingRate, MissingFormat: Nothing gives that fact. Ask the user, and call again with it.
        InputError: Anything else that is wrong with the file or the options.
    """
    path = Path(path)
    options = options or SourceOptions()
    options.check()
    override = parse_format(options.format) if options.format else None
    try:
        layout, beside = read_layout(path, override), read_side_file(inner_path(path))
    except OSError as error:
        raise _unreadable(path, error) from error
    if layout.extents.total_bytes > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 40} TiB. Split it.")
    if (options.channel or 0) >= layout.channels:
        raise InputError(f"{path} has {layout.channels} channel(s), counted from 0. Give a lower --channel.")

    given = Facts("an option", override, options.sample_rate_hz, options.center_hz)
    facts, origins = _settle(given, layout.facts, beside, read_name(inner_path(path).name))
    if facts.format is None:
        rate_too = ", and the rate with --rate" if facts.sample_rate_hz is None else ""
        raise MissingFormat(
            f"{path} does not say its sample format. Give it with --format cu8, cs8, cs16 or cf32{rate_too}."
        )
    if facts.sample_rate_hz is None:
        raise MissingRate(f"{path} does not say its sample rate. Give it with --rate, such as --rate 2.4M.")
    check_rate(facts.sample_rate_hz, f"{origins['sample_rate_hz']} of {path}")
    if facts.center_hz is not None:
        check_center(facts.center_hz, f"{origins['center_hz']} of {path}")
    # A name from an older system may not be UTF-8, which messages must be.
    name = os.fsencode(path.name).decode(errors="replace")
    recording = Recording(name, layout, facts, origins, options)
    datatype = facts.format.datatype
    if recording.warning and layout.container == "sigmf" and not override and datatype not in _COMMON_DATATYPES:
        raise InputError(
            f"core:datatype in {path} seems wrong. {recording.warning} If it is right, give --format {datatype}."
        )
    return recording


def _settle(given: Facts, *others: Facts) -> tuple[Facts, dict[str, str]]:
    """Take each fact from the first witness that has it."""
    values: dict[str, Any] = {}
    origins: dict[str, str] = {}
    for witness in (given, *others):
        for name in ("format", "sample_rate_hz", "center_hz", "start_time"):
            value = getattr(witness, name)
            if value is None or name in values or (name == "start_time" and value.year not in PLAUSIBLE_YEARS):
                continue
            values[name] = value
            if name == "start_time":
                values["assumed_zone"] = witness.assumed_zone
            origins[name] = _OPTION_NAMES[name] if witness is given else witness.origin
    return Facts("several", **values), origins


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot read {error.filename or path}: {error.strerror}. Check the path and its permissions.")
