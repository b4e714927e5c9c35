"""Place a recording's captures in stream time."""

import math
from collections.abc import Callable
from dataclasses import dataclass, replace
from itertools import pairwise

from monitor.core.errors import InputError
from monitor.core.stream import CLOCK_STEP_S
from monitor.formats.layout import Capture
from monitor.schema.options import check_center, check_rate

# Stream time is added to the start time, which needs room within the calendar.
PLAUSIBLE_YEARS = range(1970, 2200)
MAX_GAP_S = 366 * 86400.0
# Capture times come from a computer's clock, so a smaller disagreement with the sample count is not a gap.
_CLOCK_JITTER_S = 0.05


@dataclass(frozen=True)
class Segment:
    """Consecutive samples at one tuning and by one clock.

    Attributes:
        stream_sample: The stream time of the first, in samples at this segment's rate.
        stated_hz: The centre as its capture states it, which the file's annotations refer to.
        lost_samples: How many were lost just before it.
        epoch_s: Unix time = `epoch_s` + stream time, by the captures' clock. None if the first capture has no time.
    """

    first_sample: int
    samples: int
    stream_sample: int
    sample_rate_hz: float
    center_hz: float | None
    stated_hz: float | None
    lost_samples: int = 0
    retuned: bool = False
    epoch_s: float | None = None

    @property
    def start_s(self) -> float:
        return self.stream_sample / self.sample_rate_hz

    @property
    def stop_s(self) -> float:
        return (self.stream_sample + self.samples) / self.sample_rate_hz


def lay_out(
    captures: tuple[Capture, ...],
    samples: int,
    rate_of: Callable[[Capture], float],
    center_of: Callable[[Capture], float | None],
) -> tuple[Segment, ...]:
    """Segments that cover all `samples`. The two functions give a capture's rate and centre once options apply."""
    # Of several captures that start at one sample, only the last holds any.
    held = list({capture.first_sample: capture for capture in captures if capture.first_sample < samples}.values())
    held = held or [Capture(0)]
    for capture in held:
        check_rate(rate_of(capture), "the SigMF metadata")
        if (center_hz := center_of(capture)) is not None:
            check_center(center_hz, "the SigMF metadata")
    rate_hz = rate_of(held[0])
    epoch_s = _epoch_s(held[0], held[0].first_sample / rate_hz)
    segments = [Segment(0, samples, 0, rate_hz, center_of(held[0]), held[0].center_hz, epoch_s=epoch_s)]
    lost_s = 0.0
    for before, capture in pairwise(held):
        last, first, rate_hz = segments[-1], capture.first_sample, rate_of(capture)
        lost = _lost_between(before, capture, last.sample_rate_hz)
        lost_s += lost / last.sample_rate_hz
        position = last.stream_sample + first - last.first_sample + lost
        if rate_hz != last.sample_rate_hz:
            position = math.ceil(position * rate_hz / last.sample_rate_hz)
        retuned = capture.center_hz != before.center_hz or rate_hz != last.sample_rate_hz
        epoch_s = _epoch_s(capture, position / rate_hz)
        if epoch_s is None or last.epoch_s is None or abs(epoch_s - last.epoch_s) < _resolution_s(before, capture):
            epoch_s = last.epoch_s
        if lost or retuned or epoch_s != last.epoch_s:
            segments[-1] = replace(last, samples=first - last.first_sample)
            tuning = rate_hz, center_of(capture), capture.center_hz
            segments.append(Segment(first, samples - first, position, *tuning, lost, retuned, epoch_s))
    if lost_s > MAX_GAP_S:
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


def clock_note(segments: tuple[Segment, ...]) -> str | None:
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
        f"The captures' clock steps back by {back_s:,.1f} s at {segment.start_s:.6g} s into the "
        f"recording{more}. Times follow it."
    )
