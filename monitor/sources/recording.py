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
from monitor.formats.containers import read_layout
from monitor.formats.layout import Facts, Layout
from monitor.formats.misread import PROBE_BYTES, misread_warning
from monitor.formats.names import read_name
from monitor.formats.samples import SampleFormat, parse_format
from monitor.formats.timeline import PLAUSIBLE_YEARS, clock_note, lay_out
from monitor.schema.options import MissingFormat, MissingRate, SourceOptions, check_center, check_rate
from monitor.sources.analytic import AnalyticReader
from monitor.sources.screening import usable

MAX_FILE_BYTES = 1 << 44
_OPTION_NAMES = {"format": "--format", "sample_rate_hz": "--rate", "center_hz": "--center"}


class Recording:
    """An open recording. It holds neither samples nor an open file, and threads may share it.

    Attributes:
        container: `raw`, `wav`, `sigmf` or `sdriq`.
        data_path: The file that holds the samples.
        origins: Where `format`, `sample_rate_hz`, `center_hz` and `start_time` came from, for those known.
        segments: The stretches between retunes and gaps. Most recordings have one.
        notes: Oddities of the file that were worked around.
        warning: Why the samples seem to be in another format, if they do.
    """

    def __init__(self, name: str, layout: Layout, facts: Facts, origins: dict[str, str], channel: int) -> None:
        assert facts.format is not None and facts.sample_rate_hz is not None
        self.sample_format: SampleFormat = facts.format
        self.container = layout.container
        self.data_path = layout.path.absolute()
        self.origins = origins
        self.notes = list(layout.notes)
        self.one_sided = not facts.format.is_complex
        self._extents = layout.extents
        self._channels, self._channel = layout.channels, channel
        self._frame_bytes = facts.format.sample_bytes * layout.channels
        self._analytic = AnalyticReader(self._decode)

        self.samples, spare_bytes = divmod(layout.extents.total_bytes, self._frame_bytes)
        if self.samples == 0:
            raise InputError(f"{layout.path} holds no samples. Record or copy it again.")
        if spare_bytes:
            self.notes.append(f"The file ends {spare_bytes} byte(s) into a sample, which is left out.")
        if layout.channels > 1 and layout.container == "sigmf":
            self.notes.append(f"Channel {channel} of {layout.channels} is read; --channel picks another.")
        follow = origins.get("center_hz") != "--center"
        self.segments = lay_out(layout.captures, self.samples, facts.sample_rate_hz, facts.center_hz, follow=follow)
        self.notes += filter(None, [clock_note(self.segments, facts.sample_rate_hz)])
        self.info = StreamInfo(
            name, facts.format.name, facts.sample_rate_hz, self.segments[0].center_hz, self.samples, facts.start_time
        )
        self.warning = misread_warning(self._probe(), facts.format)

    @property
    def duration_s(self) -> float:
        """The stream time of one pass, which counts the recording's gaps."""
        last = self.segments[-1]
        return (last.stream_sample + last.samples) / self.info.sample_rate_hz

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
        return self._analytic.read(first_sample, count) if self.one_sided else self._decode(first_sample, count)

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
        return values.view(np.complex64), peak

    def sample_at(self, stream_s: float) -> int:
        """The first stored sample at or after a stream time, which counts the recording's gaps."""
        position = max(round(stream_s * self.info.sample_rate_hz), 0)
        segment = self.segments[bisect_right(self.segments, position, key=lambda each: each.stream_sample) - 1]
        return segment.first_sample + min(position - segment.stream_sample, segment.samples)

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
            descriptor = os.open(self.data_path, os.O_RDONLY)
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
    """Open a raw, WAV, SigMF or .sdriq file. An option overrides the file's metadata, which overrides its name.

    Raises:
        MissingRate, MissingFormat: Nothing gives that fact. Ask the user, and call again with it.
        InputError: Anything else that is wrong with the file or the options.
    """
    path = Path(path)
    options = options or SourceOptions()
    options.check()
    override = parse_format(options.format) if options.format else None
    try:
        layout = read_layout(path, override)
    except OSError as error:
        raise _unreadable(path, error) from error
    if layout.extents.total_bytes > MAX_FILE_BYTES:
        raise InputError(f"{path} is over the limit of {MAX_FILE_BYTES >> 40} TiB. Split it.")
    if (options.channel or 0) >= layout.channels:
        raise InputError(f"{path} has {layout.channels} channel(s), counted from 0. Give a lower --channel.")

    given = Facts("an option", override, options.sample_rate_hz, options.center_hz)
    facts, origins = _settle(given, layout.facts, read_name(path.name))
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
    return Recording(name, layout, facts, origins, options.channel or 0)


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
            origins[name] = _OPTION_NAMES[name] if witness is given else witness.origin
    return Facts("several", **values), origins


def _unreadable(path: Path, error: OSError) -> InputError:
    return InputError(f"Cannot read {error.filename or path}: {error.strerror}. Check the path and its permissions.")
