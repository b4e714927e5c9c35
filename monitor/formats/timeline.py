"""Place a recording's captures in stream time."""

from dataclasses import dataclass, replace
from itertools import pairwise

from monitor.core.errors import InputError
from monitor.core.stream import CLOCK_STEP_S
from monitor.formats.layout import Capture
from monitor.schema.options import check_center

# Stream time is added to the start time, which needs room within the calendar.
PLAUSIBLE_YEARS = range(1970, 2200)
MAX_GAP_S = 366 * 86400.0
# Capture times come from a computer's clock, so a smaller disagreement with the sample count is not a gap.
_CLOCK_JITTER_S = 0.05


@dataclass(frozen=True)
class Segment:
    """Consecutive samples at one tuning and by one clock.

    Attributes:
        stream_sample: Where the first would stand had none been lost before it.
        lost_samples: How many were lost just before it.
        epoch_s: Unix time = `epoch_s` + stream time, by the captures' clock. None if the first capture has no time.
    """

    first_sample: int
    samples: int
    stream_sample: int
    center_hz: float | None
    lost_samples: int = 0
    retuned: bool = False
    epoch_s: float | None = None


def lay_out(
    captures: tuple[Capture, ...], samples: int, rate_hz: float, center_hz: float | None, *, follow: bool
) -> tuple[Segment, ...]:
    """Segments that cover all `samples`. They take the captures' own centres if `follow`, else `center_hz`."""
    # Of several captures that start at one sample, only the last holds any.
    held = list({capture.first_sample: capture for capture in captures if capture.first_sample < samples}.values())
    held = held or [Capture(0)]
    first_hz = held[0].center_hz if follow and held[0].center_hz is not None else center_hz
    segments = [Segment(0, samples, 0, first_hz, epoch_s=_epoch_s(held[0], held[0].first_sample / rate_hz))]
    total_lost = 0
    for before, capture in pairwise(held):
        last, first, lost = segments[-1], capture.first_sample, _lost_between(before, capture, rate_hz)
        total_lost += lost
        retuned = capture.center_hz != before.center_hz
        epoch_s = _epoch_s(capture, (first + total_lost) / rate_hz)
        if epoch_s is None or last.epoch_s is None or abs(epoch_s - last.epoch_s) < _resolution_s(before, capture):
            epoch_s = last.epoch_s
        if lost or retuned or epoch_s != last.epoch_s:
            segments[-1] = replace(last, samples=first - last.first_sample)
            tuned_hz = capture.center_hz if follow else center_hz
            segments.append(Segment(first, samples - first, first + total_lost, tuned_hz, lost, retuned, epoch_s))
    for segment in segments:
        if segment.center_hz is not None:
            check_center(segment.center_hz, "the SigMF metadata")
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
    return round(missing_s * rate_hz) if missing_s >= _resolution_s(before, capture) else 0


def _resolution_s(*captures: Capture) -> float:
    return _CLOCK_JITTER_S if any(capture.time and capture.time.microsecond for capture in captures) else 1.0


def _epoch_s(capture: Capture, stream_s: float) -> float | None:
    return capture.time.timestamp() - stream_s if capture.time and capture.time.year in PLAUSIBLE_YEARS else None


def clock_note(segments: tuple[Segment, ...], rate_hz: float) -> str | None:
    """Where the captures' clock runs backwards."""
    steps = [
        (after, before.epoch_s - after.epoch_s)
        for before, after in pairwise(segments)
        if before.epoch_s is not None and after.epoch_s is not None and before.epoch_s - after.epoch_s >= CLOCK_STEP_S
    ]
    if not steps:
        return None
    (segment, back_s), more = steps[0], f", and {len(steps) - 1:,} more time(s)" if steps[1:] else ""
    return (
        f"The captures' clock steps back by {back_s:,.1f} s at {segment.stream_sample / rate_hz:.6g} s into the "
        f"recording{more}. Times follow it."
    )
