"""A recording's emissions as SigMF annotations."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any

from monitor.formats import sigmf_out
from monitor.schema.messages import Emission
from monitor.sources import Recording


def _annotation(recording: Recording, emission: Emission) -> dict[str, Any]:
    first, stop = recording.sample_at(emission.start_s), recording.sample_at(emission.stop_s)
    return sigmf_out.emission_annotation(emission, first, stop)


def write_annotations(path: Path, recording: Recording, emissions: Iterable[Emission]) -> None:
    """It names the samples as its dataset if they lie beside it with no header, and is metadata only otherwise."""
    fields: dict[str, Any] = {
        "core:datatype": recording.sample_format.datatype,
        "core:sample_rate": recording.info.sample_rate_hz,
    }
    if recording.is_bare and recording.data_path.parent == path.absolute().parent:
        fields["core:dataset"] = recording.data_path.name
    else:
        fields["core:metadata_only"] = True
    captures = [sigmf_out.capture(segment.first_sample, segment.center_hz) for segment in recording.segments]
    for capture, segment in zip(captures, recording.segments, strict=True):
        # SigMF itself has one rate for a whole recording.
        if segment.sample_rate_hz != recording.info.sample_rate_hz:
            capture["sdrangel:sample_rate"] = segment.sample_rate_hz
    sigmf_out.write_metadata(path, fields, captures, (_annotation(recording, emission) for emission in emissions))
