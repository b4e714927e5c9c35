"""The pulse timings of an on-off keyed signal. They tell one make from another at any level, offset and width."""

from collections import Counter
from itertools import pairwise
from statistics import median
from typing import Annotated, NamedTuple

import msgspec
import numpy as np

from models.core.arrays import IQ, Array

_LEAST_SAMPLES, _LEAST_PULSES = 256, 10
_LAGS = (1, 2, 4, 8, 16)
# The share of the envelope's variance that two levels explain: in noise, at the least, and where it is clear.
_NOISE_SHARE, _TWO_LEVEL_SHARE, _CLEAR_SHARE = 0.69, 0.75, 0.86
_MOST_OFF_LEVEL = 0.5
_LEVELS_FROM = 2048
# How far noise moves an edge, as a share of a short pulse: in a noisy envelope, and in a clear one.
_JITTER = (0.25, 0.12)
_MOST_MODES, _HELD_SHARE, _RARE_SHARE = 6, 0.8, 0.04
_COMMON_SHARE, _FRAME_GAP_RATIO = 0.08, 1.4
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
        is_clear: The pulses stood well out of the noise.
        is_one_packet: It is clear, and has no gap. So its length is by design, and not by how long a key was held.
        frame: Where it is clear, and two or more frames agree.
    """

    widths: Annotated[Lengths, msgspec.Meta(min_length=1)]
    periods: Annotated[Lengths, msgspec.Meta(min_length=1)]
    is_clear: bool
    is_one_packet: bool
    frame: Frame | None = None

    @property
    def grade(self) -> int:
        """Higher for one that tells more."""
        return self.is_clear + (self.frame is not None)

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
    best = _clearest(np.abs(samples))
    if _NOISE_SHARE < best.share < _CLEAR_SHARE and best.off < 1.2 * _MOST_OFF_LEVEL * best.on:
        # Smoothing before the envelope is taken gains some 3 dB, if the carrier holds still within a pulse.
        best = max(best, _clearest(_at_baseband(samples)), key=lambda each: each.share)
    if best.share < _TWO_LEVEL_SHARE or best.off > _MOST_OFF_LEVEL * best.on:
        return None
    return _timed(best, sample_rate_hz)


class _Split(NamedTuple):
    """An envelope's two levels, and the share of its variance that lies between them."""

    envelope: Array
    off: float
    on: float
    share: float


def _at_baseband(samples: IQ) -> IQ:
    turn = np.angle(np.vdot(samples[:-1], samples[1:])) / (2 * np.pi)
    turns = np.arange(len(samples)) * float(turn) % 1
    return samples * np.exp(turns.astype(np.float32) * np.complex64(-2j * np.pi))


def _clearest(signal: Array) -> _Split:
    """Smooth it over 2, 4, 8 and more samples, for as long as that sets its two levels further apart."""
    best = _two_levels(np.abs(signal))
    for lag in _LAGS:
        if best.share >= _CLEAR_SHARE:
            break
        signal = (signal[lag:] + signal[:-lag]) * np.float32(0.5)
        if (split := _two_levels(np.abs(signal))).share > best.share:
            best = split
        elif best.share >= _TWO_LEVEL_SHARE or lag > 1:
            break
    return best


def _two_levels(envelope: Array) -> _Split:
    """By Otsu's method."""
    levels = np.sort(envelope[:: len(envelope) // _LEVELS_FROM | 1]).astype(np.float64)
    sums, below = np.cumsum(levels), np.arange(1, len(levels))
    low, high = sums[:-1] / below, (sums[-1] - sums[:-1]) / below[::-1]
    between = (high - low) ** 2 * below * below[::-1]
    best = int(between.argmax())
    share = between[best] / (len(levels) * (levels @ levels) - sums[-1] ** 2 + 1e-30)
    return _Split(envelope, low[best], high[best], share)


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


def _timed(split: _Split, sample_rate_hz: float) -> Keying | None:
    edges = _edges(split.envelope, split.off, split.on)
    if len(edges) < _LEAST_PULSES:
        return None
    widths, periods = np.sort(edges[:, 1] - edges[:, 0]), np.diff(edges[:, 0])
    is_clear = bool(split.share >= _CLEAR_SHARE)
    jitter = max(widths[len(widths) // 5] * _JITTER[is_clear], 0.4)
    usual_widths, usual_periods = (_recurring(each, jitter, sample_rate_hz) for each in (widths, np.sort(periods)))
    if not usual_widths or not _common(usual_periods):
        return None
    # Each of a code's symbols is at most twice as long as the one before. What is longer still parts its frames.
    longest_s = next(length_s for length_s, share in usual_periods if share >= _COMMON_SHARE)
    for length_s, _ in usual_periods:
        longest_s = length_s if longest_s < length_s <= (2 + _CLOCK_TOLERANCE) * longest_s else longest_s
    periods_s = periods / sample_rate_hz
    gaps = np.flatnonzero(periods_s > _FRAME_GAP_RATIO * longest_s).tolist()
    frame = _frame(periods_s, gaps) if is_clear else None
    return Keying(usual_widths, usual_periods, is_clear, is_clear and not gaps, frame)


def _recurring(lengths: Array, jitter: float, sample_rate_hz: float) -> Lengths:
    """The modes of these sorted lengths. Empty unless a few modes hold most of them."""
    found: list[tuple[float, int]] = []
    total = len(lengths)
    while len(lengths) and len(found) < _MOST_MODES:
        stops = np.searchsorted(lengths, lengths * (1 + _CLOCK_TOLERANCE) + 2 * jitter)
        first = int((stops - np.arange(len(lengths))).argmax())
        middle = float(lengths[(first + stops[first] - 1) // 2])
        reach = _CLOCK_TOLERANCE * middle + 1.4 * jitter
        first, stop = np.searchsorted(lengths, (middle - reach, middle + reach)).tolist()
        if stop - first < max(2, _RARE_SHARE * total):
            break
        found.append((float(lengths[first:stop].mean()) / sample_rate_hz, stop - first))
        lengths = np.concatenate((lengths[:first], lengths[stop:]))
    held = total - len(lengths)
    return tuple(sorted((length_s, count / held) for length_s, count in found)) if held >= _HELD_SHARE * total else ()


def _frame(periods_s: Array, gaps: list[int]) -> Frame | None:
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
