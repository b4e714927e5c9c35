"""The pulse timings of an on-off keyed signal. They tell one make from another at any level, offset and width."""

from collections import Counter
from itertools import pairwise
from statistics import median

import msgspec
import numpy as np

from models.core.arrays import IQ, Array

_LEAST_SAMPLES, _LEAST_PULSES = 256, 10
_SMOOTHINGS = (1, 2, 4, 8, 16, 32)
# The share of the envelope's variance that two levels must explain. For noise it is 0.66.
_TWO_LEVEL_SHARE = 0.8
_MOST_OFF_LEVEL = 0.5
_LEVELS_FROM = 2048
_CLUSTER_GAP, _MOST_CLUSTERS, _CLUSTERED_SHARE = 0.06, 10, 0.85
_COMMON_SHARE, _FRAME_GAP_RATIO = 0.08, 1.3
# An encoder that is clocked by a resistor moves by about 1% from press to press, and more with its battery.
_CLOCK_TOLERANCE = 0.04
# A receiver's filter and its clipping lengthen every pulse by the same time. This is a share of the shortest.
_EDGE_TOLERANCE = 0.2
_EXPLAINED_SHARE = 0.75

Lengths = tuple[tuple[float, float], ...]


class Frame(msgspec.Struct, frozen=True, array_like=True):
    """`gap_s` is from the start of its last pulse to the start of the next frame."""

    pulses: int
    length_s: float
    gap_s: float


class Keying(msgspec.Struct, frozen=True, array_like=True):
    """
    Attributes:
        widths, periods: Each length that recurs, in seconds, and its share of the pulses; shortest first. A period
            runs from the start of one pulse to that of the next.
        frame: Where two or more agree.
    """

    widths: Lengths
    periods: Lengths
    frame: Frame | None = None

    def is_like(self, other: "Keying") -> bool:
        """Whether one make could send both. The data decide how common each length is, but not which there are."""
        edge_s = _EDGE_TOLERANCE * min(self.widths[0][0], other.widths[0][0])
        return (
            _share_lengths(self.periods, other.periods, 0.0)
            and _share_lengths(self.widths, other.widths, edge_s)
            and self._has_frame_of(other)
        )

    def _has_frame_of(self, other: "Keying") -> bool:
        if self.frame is None or other.frame is None:
            return True
        # In pulse-width and pulse-distance codes a pulse is a bit. In others, the data change their number.
        is_counted = all(min(_common(each.widths), _common(each.periods)) == 1 for each in (self, other))
        is_as_long = self.frame.pulses == other.frame.pulses or (
            not is_counted and _is_near(self.frame.length_s, other.frame.length_s, 0.0)
        )
        return is_as_long and _is_near(self.frame.gap_s, other.frame.gap_s, self.periods[0][0] * (not is_counted))


def _is_near(one_s: float, other_s: float, slack_s: float) -> bool:
    return abs(one_s - other_s) <= _CLOCK_TOLERANCE * min(one_s, other_s) + slack_s


def _common(lengths: Lengths) -> int:
    return sum(share >= _COMMON_SHARE for _, share in lengths)


def _share_lengths(one: Lengths, other: Lengths, slack_s: float) -> bool:
    return all(
        sum(share for length_s, share in own if any(_is_near(length_s, each_s, slack_s) for each_s, _ in theirs))
        >= _EXPLAINED_SHARE
        for own, theirs in ((one, other), (other, one))
    )


def keying_of(samples: IQ, sample_rate_hz: float) -> Keying | None:
    """Of a cut-out. None unless its envelope has two levels, and ten or more pulses of a few lengths."""
    if len(samples) < _LEAST_SAMPLES:
        return None
    envelope = np.abs(samples)
    for size in _SMOOTHINGS:
        if size > 1:
            envelope = (envelope[size // 2 :] + envelope[: -(size // 2)]) * np.float32(0.5)
        off, on, share = _two_levels(envelope)
        if off > _MOST_OFF_LEVEL * on:
            return None
        if share >= _TWO_LEVEL_SHARE and (found := _timed(_edges(envelope, off, on), sample_rate_hz)):
            return found
    return None


def _two_levels(envelope: Array) -> tuple[float, float, float]:
    """Otsu's split: the mean of each side, and the share of the variance that lies between them."""
    levels = np.sort(envelope[:: len(envelope) // _LEVELS_FROM | 1]).astype(np.float64)
    sums, below = np.cumsum(levels), np.arange(1, len(levels))
    low, high = sums[:-1] / below, (sums[-1] - sums[:-1]) / below[::-1]
    between = (high - low) ** 2 * below * below[::-1]
    best = int(between.argmax())
    return low[best], high[best], between[best] / (len(levels) * (levels @ levels) - sums[-1] ** 2 + 1e-30)


def _edges(envelope: Array, off: float, on: float) -> Array:
    """[pulse, 2]: where each whole pulse rises and falls through the middle level, in fractions of a sample."""
    middle, margin = (off + on) / 2, (on - off) / 6
    crossings = np.flatnonzero(np.diff(envelope > middle))
    if len(crossings) < 2 * _LEAST_PULSES:
        return np.zeros((0, 2))
    # Hysteresis: a stretch between two crossings counts only if it gets well clear of the middle.
    is_clear = np.maximum.reduceat(np.abs(envelope - middle), crossings + 1) > margin
    crossings = crossings[is_clear]
    is_rise = envelope[crossings + 1] > middle
    is_turn = np.diff(is_rise, prepend=bool(envelope[0] > middle))
    crossings = crossings[is_turn][int(envelope[0] > middle) :]
    before, after = envelope[crossings], envelope[crossings + 1]
    return (crossings + (middle - before) / (after - before))[: len(crossings) // 2 * 2].reshape(-1, 2)


def _timed(edges: Array, sample_rate_hz: float) -> Keying | None:
    if len(edges) < _LEAST_PULSES:
        return None
    periods = np.diff(edges[:, 0])
    widths, starts = (_recurring(each, sample_rate_hz) for each in (edges[:, 1] - edges[:, 0], periods))
    if not widths or not starts or not _common(starts):
        return None
    longest_s = max(length_s for length_s, share in starts if share >= _COMMON_SHARE)
    return Keying(widths, starts, _frame(periods / sample_rate_hz, longest_s))


def _recurring(lengths: Array, sample_rate_hz: float) -> Lengths:
    """Empty unless most lengths fall into a few tight clusters."""
    lengths = np.sort(lengths)
    splits = np.flatnonzero(np.diff(lengths) > np.maximum(_CLUSTER_GAP * lengths[1:], 0.4)) + 1
    found = []
    for first, stop in pairwise([0, *splits.tolist(), len(lengths)]):
        count = stop - first
        low, middle, high = (float(lengths[first + int(count * share)]) for share in (0.16, 0.5, 0.84))
        if count > 1 and middle > 1.5 and high - low < 0.2 * middle + 0.5:
            found.append((count, middle))
    found = sorted(found, reverse=True)[:_MOST_CLUSTERS]
    if (total := sum(count for count, _ in found)) < _CLUSTERED_SHARE * len(lengths):
        return ()
    least = 0.03 * total
    return tuple(sorted((middle / sample_rate_hz, count / total) for count, middle in found if count >= least))


def _frame(periods_s: Array, longest_s: float) -> Frame | None:
    gaps = np.flatnonzero(periods_s > _FRAME_GAP_RATIO * longest_s).tolist()
    frames = [
        Frame(last - before, float(periods_s[before + 1 : last].sum()), float(periods_s[last]))
        for before, last in pairwise(gaps)
        if last - before >= _LEAST_PULSES
    ]
    if not frames:
        return None
    pulses, count = Counter(each.pulses for each in frames).most_common(1)[0]
    if count < max(2, 0.6 * len(frames)):
        return None
    alike = [each for each in frames if each.pulses == pulses]
    gaps_s = sorted(each.gap_s for each in alike)
    return Frame(pulses, median(each.length_s for each in alike), gaps_s[(len(gaps_s) - 1) // 2])
