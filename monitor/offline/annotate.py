"""A recording's emissions as SigMF annotations."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from monitor.formats import sigmf_out
from monitor.formats.samples import SampleFormat
from monitor.schema.messages import Emission
from monitor.sources import Recording


def _datatype(stored: SampleFormat) -> str:
    order = "" if stored.width == 1 else "_be" if stored.big_endian else "_le"
    # SigMF has no 24-bit type. Such samples come only in WAV files, whose annotations name no dataset.
    bits = 32 if stored.width == 3 else 8 * stored.width
    return f"{'c' if stored.is_complex else 'r'}{stored.kind}{bits}{order}"


def _annotation(recording: Recording, emission: Emission) -> dict[str, Any]:
    first, stop = recording.sample_at(emission.start_s), recording.sample_at(emission.stop_s)
    return sigmf_out.emission_annotation(emission, first, stop)


def write_annotations(path: Path, recording: Recording, emissions: Iterable[Emission]) -> None:
    """It names the samples as its dataset if they lie beside it with no header, and is metadata only otherwise."""
    fields: dict[str, Any] = {
        "core:datatype": _datatype(recording.sample_format),
        "core:sample_rate": recording.info.sample_rate_hz,
    }
    is_bare = recording.data_path.stat().st_size == recording.samples * recording.sample_format.sample_bytes
    if is_bare and recording.data_path.parent == path.absolute().parent:
        fields["core:dataset"] = recording.data_path.name
    else:
        fields["core:metadata_only"] = True
    captures = [sigmf_out.capture(segment.first_sample, segment.center_hz) for segment in recording.segments]
    sigmf_out.write_metadata(path, fields, captures, (_annotation(recording, emission) for emission in emissions))
