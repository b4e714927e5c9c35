"""Whether a transmitter keeps a beat, and which."""

from collections.abc import Sequence
from itertools import pairwise
from statistics import median_low

_MOST_MISSED = 4
# Beyond this ratio of pauses, the shorter ones lie between the repeats within one transmission.
_REPEAT_RATIO = 4.0
_ON_BEAT_SHARE, _UNMISSED_SHARE = 0.8, 0.45
# How far off the beat a start may be, as a share of the period, after two, three, four and more intervals. Few
# intervals must agree closely, or chance would give a period to one random transmitter in ten.
_TOLERANCES = (0.004, 0.015, 0.03, 0.05)


def period_of(starts_s: Sequence[float]) -> float | None:
    """The time from one transmission to the next, or None unless it is regular.

    Some transmissions may have been missed, and each may be a few emissions in quick succession.
    """
    starts_s = sorted(starts_s)
    intervals_s = [later - earlier for earlier, later in pairwise(starts_s)]
    steps = [(long / short, long) for short, long in pairwise(sorted(intervals_s)) if short > 0]
    for least_s in [long for ratio, long in reversed(steps) if ratio >= _REPEAT_RATIO]:
        firsts_s = [start for start, before in zip(starts_s[1:], intervals_s, strict=True) if before >= least_s]
        # The very first start may be that of a repeat.
        for beats_s in (starts_s[:1] + firsts_s, firsts_s):
            if period_s := _beat([later - earlier for earlier, later in pairwise(beats_s)]):
                return period_s
    return _beat(intervals_s)


def _beat(intervals_s: list[float]) -> float | None:
    if len(intervals_s) < 2 or (usual_s := median_low(intervals_s)) <= 0:
        return None
    # A long absence, such as a night without the sensor, says nothing either way.
    near = [(each, beats) for each in intervals_s if (beats := round(each / usual_s)) <= _MOST_MISSED + 1]
    tolerance_s = usual_s * _TOLERANCES[max(0, min(len(near) - 2, len(_TOLERANCES) - 1))]
    on_beat = [
        (each, beats) for each, beats in near if beats and abs(each - beats * usual_s) <= tolerance_s * beats**0.5
    ]
    unmissed = sum(beats == 1 for _, beats in on_beat)
    if len(on_beat) < _ON_BEAT_SHARE * len(near) or unmissed < max(2, _UNMISSED_SHARE * len(intervals_s)):
        return None
    return sum(each for each, _ in on_beat) / sum(beats for _, beats in on_beat)
