"""The annotations that a SigMF recording comes with."""

from bisect import bisect_right
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated

import msgspec

from monitor.core.errors import InputError
from monitor.schema.settings import Band
from monitor.sources import Recording

_Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]


class _Annotation(msgspec.Struct, rename=lambda name: f"core:{name}"):
    sample_start: _Count = 0
    sample_count: _Count | None = None
    freq_lower_edge: float | None = None
    freq_upper_edge: float | None = None
    label: str = ""
    kind: str = msgspec.field(default="", name="bandwatch:kind")
    emission: int | None = msgspec.field(default=None, name="bandwatch:emission")


class _Global(msgspec.Struct):
    offset: _Count = msgspec.field(default=0, name="core:offset")


class _Meta(msgspec.Struct):
    recording: _Global = msgspec.field(name="global")
    annotations: list[_Annotation] = []


@dataclass(frozen=True)
class Mark:
    """An annotation, in stream time and in offsets from the tuning.

    Attributes:
        band_hz: None if it gives no edges.
        kind: What `simulate` generated there.
        emission: In an evidence clip, the id that the emission had.
    """

    start_s: float
    stop_s: float
    band_hz: Band | None
    label: str
    kind: str
    emission: int | None


def read_marks(path: Path, recording: Recording) -> list[Mark]:
    if recording.container != "sigmf":
        return []
    try:
        meta = msgspec.json.decode(recording.read_metadata().decode("utf-8-sig"), type=_Meta, strict=False)
    except msgspec.DecodeError as error:
        raise InputError(f"The annotations in {path} are not valid SigMF: {error}. Correct them there.") from error
    marks = []
    for each in meta.annotations:
        first = max(each.sample_start - meta.recording.offset, 0)
        segment = recording.segments[bisect_right(recording.segments, first, key=lambda s: s.first_sample) - 1]
        left, rate = segment.first_sample + segment.samples - first, segment.sample_rate_hz
        start_s = (segment.stream_sample + first - segment.first_sample) / rate
        band_hz = None
        if each.freq_lower_edge is not None and each.freq_upper_edge is not None:
            low_hz, high_hz = sorted((each.freq_lower_edge, each.freq_upper_edge))
            # Some tools write offsets even where the capture gives its frequency.
            center_hz = segment.stated_hz or segment.center_hz or 0
            zero_hz = center_hz if low_hz < center_hz + rate / 2 and high_hz > center_hz - rate / 2 else 0
            low_hz, high_hz = low_hz - zero_hz, high_hz - zero_hz
            band_hz = (-high_hz, -low_hz) if recording.swap_iq else (low_hz, high_hz)
        if left > 0:
            stop_s = start_s + min(each.sample_count or left, left) / rate
            marks.append(Mark(start_s, stop_s, band_hz, each.label, each.kind, each.emission))
    return marks
