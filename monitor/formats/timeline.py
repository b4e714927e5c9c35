"""Place a recording's captures in stream time."""

from dataclasses import dataclass
from datetime import datetime
from itertools import pairwise

from monitor.core.errors import InputError
from monitor.formats.layout import Capture
from monitor.schema.options import check_center

MAX_GAP_S = 366 * 86400.0
# Capture times come from a computer's clock, so a smaller disagreement with the sample count is not a gap.
_CLOCK_JITTER_S = 0.05


@dataclass(frozen=True)
class Segment:
    """Consecutive samples at one tuning.

    Attributes:
        stream_sample: Where the first would stand had none been lost before it.
        lost_samples: How many were lost just before it.
    """

    first_sample: int
    samples: int
    stream_sample: int
    center_hz: float | None
    lost_samples: int = 0
    retuned: bool = False


def lay_out(
    captures: tuple[Capture, ...], samples: int, rate_hz: float, center_hz: float | None, *, follow: bool
) -> tuple[Segment, ...]:
    """Segments that cover all `samples`. They take the captures' own centres if `follow`, else `center_hz`."""
    # Of several captures that start at one sample, only the last holds any.
    held = list({capture.first_sample: capture for capture in captures if capture.first_sample < samples}.values())
    held = held or [Capture(0)]
    starts = [(0, 0, False, held[0])]
    for before, capture in pairwise(held):
        lost = _lost_between(before, capture, rate_hz)
        retuned = capture.center_hz != before.center_hz
        if lost or retuned:
            starts.append((capture.first_sample, lost, retuned, capture))

    segments: list[Segment] = []
    total_lost = 0
    stops = [start[0] for start in starts[1:]] + [samples]
    for (first, lost, retuned, capture), stop in zip(starts, stops, strict=True):
        total_lost += lost
        tuned_hz = capture.center_hz if follow and (segments or capture.center_hz is not None) else center_hz
        if tuned_hz is not None:
            check_center(tuned_hz, "the SigMF metadata")
        segments.append(Segment(first, stop - first, first + total_lost, tuned_hz, lost, retuned))
    if total_lost > MAX_GAP_S * rate_hz:
        raise InputError(
            "The gaps between the SigMF captures add up to more than a year, which is the limit. "
            "Correct their core:datetime and core:global_index."
        )
    return tuple(segments)


def _lost_between(before: Capture, capture: Capture, rate_hz: float) -> int:
    stored = capture.first_sample - before.first_sample
    if capture.global_index is not None:
        index_before = before.first_sample if before.global_index is None else before.global_index
        return max(capture.global_index - index_before - stored, 0)
    if capture.time is None or before.time is None:
        return 0
    missing_s = (capture.time - before.time).total_seconds() - stored / rate_hz
    return round(missing_s * rate_hz) if missing_s >= _resolution_s(before.time, capture.time) else 0


def _resolution_s(*times: datetime) -> float:
    return _CLOCK_JITTER_S if any(time.microsecond for time in times) else 1.0
