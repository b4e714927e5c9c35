"""The symbol rate of PSK, QAM and FSK, from the spectral line that the changes of symbol leave in a feature."""

import math
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Array
from models.measure.excerpt import Baseband
from models.measure.series import (
    TINY,
    block_means,
    correlation,
    lagged,
    moving_mean,
    over_background,
    peaks_of,
    power_of,
    refined_line,
    turning,
)

# A bin without a line exceeds its background so many times with a probability of exp(-20).
_LEAST_LINE, _LEAST_SUBHARMONIC = 20.0, 8.0
# A line's vote is ln(strength / 10), so two lines are enough, or one of 37.
_LEAST_VOTE, _ENOUGH_LINES = 1.3, 3
_LEAST_SYMBOLS, _LEAST_PART_SYMBOLS = 24, 100
# In bandwidths: GMSK is fastest, and a shaped signal is faster than the second. Only abrupt or wide keying is slower.
_FASTEST, _FAST, _SLOWEST = 1.7, 0.3, 1 / 4000
_MOST_CANDIDATES, _PARTS = 6, 3
# Data are unlike themselves a few symbols later. Tones and other periodic signals are not.
_MOST_REPETITION, _MOST_FAST_REPETITION = 0.8, 0.3
_DRIFT_SYMBOLS = 32
_PADDED_BELOW = 12000


@dataclass(frozen=True)
class Clock:
    """
    Attributes:
        rate: In symbols per sample.
        instant: A sample that is either in the middle of a symbol or between two.
        strength: The line over its background.
    """

    rate: float
    instant: float
    strength: float


@dataclass(frozen=True)
class _Feature:
    """A series that peaks once in each symbol. Its sample n stands for the signal's sample `first + step * n`."""

    values: Array
    weights: Array | None
    step: int
    first: float


def _overlap(mask: Array | None, lag: int) -> Array | None:
    return None if mask is None else mask[lag:] * mask[:-lag]


def _features(x: IQ, bandwidth: float, mask: Array | None) -> Iterator[_Feature]:
    """Those that show most signals come first."""
    # Shaped PSK and QAM are strongest in the middle of a symbol.
    yield _Feature(power_of(x), mask, 1, 0.0)
    # Smooth FSK turns its phase furthest over one whole symbol, which lasts about 1 / bandwidth.
    smooth = moving_mean(x, 0.7 / bandwidth)
    for lag, is_doubled in ((round(1 / bandwidth), False), (round(1.25 / bandwidth), True)):
        track, weights = lagged(smooth, lag), _overlap(mask, lag)
        turn = np.angle(track * np.exp(-1j * np.angle(track.sum() if weights is None else track @ weights)))
        yield _Feature(np.square(np.sin(turn)) if is_doubled else np.abs(turn), weights, 1, lag / 2)
    # Abrupt keying changes the frequency or the phase between symbols. Longer symbols allow more smoothing.
    lag = max(1, round(0.5 / bandwidth))
    track, weights, step, first = lagged(x, lag), _overlap(mask, lag), 1, lag / 2
    while len(track) >= 6 * _LEAST_SYMBOLS and step * _SLOWEST < lag / 4:
        yield _Feature(np.abs(track[2:] - track[:-2]), _overlap(weights, 2), step, first + step)
        track, first, step = block_means(track, 2), first + step / 2, 2 * step
        weights = None if weights is None else np.floor(block_means(weights, 2))


def _steadiness(values: Array, frequency: float) -> float:
    """The line's amplitude in the part where it is second weakest. A preamble's lines are in one part only."""
    parts = np.abs(block_means(values * turning(-frequency, len(values)), len(values) // _PARTS))
    return float(np.sort(parts)[:2].mean())


def _clock_in(feature: _Feature, bandwidth: float, signal: Baseband) -> Clock | None:
    """`bandwidth` is in cycles per sample of the signal."""
    values, weights = feature.values, feature.weights
    on = len(values) if weights is None else float(weights.sum())
    if on < 2 * _LEAST_SYMBOLS:
        return None
    mean = float(values.mean() if weights is None else values @ weights / on)
    # Clicks and crashes of static would raise the whole background.
    values = np.minimum(values, 8 * mean)
    values = values - values.mean() if weights is None else (values - values @ weights / np.float32(on)) * weights
    size = fft.next_fast_len(len(values) * (2 if len(values) < _PADDED_BELOW else 1), real=True)
    power = power_of(fft.rfft(values, size))
    strength = over_background(power)
    lowest = size * max(_LEAST_SYMBOLS / on, _SLOWEST * bandwidth * feature.step)
    # The two edges of the receiver's span leave a line at its sample rate, and faster lines than these may be aliases.
    fastest = min(_FASTEST * bandwidth, 0.95 * signal.span_hz / signal.rate_hz, 1 - _FASTEST * bandwidth)
    highest = size * min(fastest * feature.step, 0.45)
    lines = peaks_of(strength, _LEAST_LINE)
    lines = lines[(lines >= lowest) & (lines <= highest)]
    fast = lines[lines >= size * min(_FAST * bandwidth * feature.step, 1 / 24)]
    lines = fast if len(fast) else lines
    if not len(lines):
        return None
    lines = lines[np.argsort(-power[lines])[:_MOST_CANDIDATES]]
    lines = lines[power[lines] > 0.1 * power[lines[0]]]
    if len(lines) > 1:
        busy = values if weights is None else values[np.flatnonzero(weights)[0] : np.flatnonzero(weights)[-1] + 1]
        lines = lines[[np.argmax([_steadiness(busy, line / size) for line in lines])]]
    if (line := _fundamental(int(lines[0]), power, strength, lowest / 3)) < lowest:
        return None
    rate, amplitude = refined_line(values, line / size)
    peak = -np.angle(amplitude) / (2 * np.pi)
    return Clock(rate / feature.step, feature.first + feature.step * float(peak) / rate, float(strength[line]))


def _fundamental(line: int, power: Array, strength: Array, lowest: float) -> int:
    """Abrupt changes leave harmonics. The rate is the lowest line all of whose multiples are as strong as this one."""
    divisors = np.arange(min(24, int(line / lowest)), 1, -1)
    near = np.rint(line / divisors).astype(np.intp)[:, None] + np.arange(-1, 2)
    for index in np.flatnonzero(strength[near].max(axis=1, initial=0) > _LEAST_SUBHARMONIC):
        divisor = int(divisors[index])
        multiples = np.rint(line * np.arange(1, divisor) / divisor).astype(np.intp)[:, None] + np.arange(-1, 2)
        if power[multiples].max(axis=1).min() > 0.35 * power[line]:
            return int(near[index, power[near[index]].argmax()])
    return line


def _without_drift(track: IQ, length: int) -> IQ:
    blocks = track[: len(track) // length * length].reshape(-1, length)
    return (blocks - blocks.mean(axis=1, keepdims=True)).ravel() if len(blocks) >= _PARTS else track


def _holds_data(x: IQ, track: IQ, clock: Clock, bandwidth: float) -> bool:
    """Whether the signal changes from symbol to symbol and, if its symbols are long, stays as it is within them."""
    period, settled = 1 / clock.rate, 1.25 / bandwidth
    if clock.rate > _FAST * bandwidth:
        # A preamble is periodic, so one part with data is enough.
        # Nor do bursts on different frequencies make it periodic.
        parts = np.array_split(_without_drift(track, round(_DRIFT_SYMBOLS * period)), _PARTS)
        sizes = [float(np.linalg.norm(part)) for part in parts]
        return any(
            np.mean([abs(correlation(part, lag * period)) for lag in (2, 3, 4, 7)]) < _MOST_FAST_REPETITION
            for part, size in zip(parts, sizes, strict=True)
            if size > 0.6 * max(sizes)
        )
    has_parts = len(x) * clock.rate > _PARTS * _LEAST_PART_SYMBOLS
    parts = np.array_split(track, _PARTS) if has_parts else []
    for series in (track, x, *(part for part in parts if np.linalg.norm(part) > 0.4 * np.linalg.norm(track))):
        early, middle, late, later = (abs(correlation(series, max(settled, k * period))) for k in (0.06, 0.3, 1, 2))
        if early > 0.2 and middle > 0.5 * early and max(late, later) < _MOST_REPETITION * middle:
            return True
    return False


def find_clock(signal: Baseband, bandwidth_hz: float, mask: Array | None) -> Clock | None:
    """None unless the features that show a clock agree. `mask` is 1 where the signal is on, and None if always."""
    x, bandwidth = signal.samples, bandwidth_hz / signal.rate_hz
    lag = max(1, round(0.5 / bandwidth))
    if len(x) < 4 * _LEAST_SYMBOLS:
        return None
    track = lagged(x, lag)
    if mask is None:
        track -= track.mean()
    else:
        x, weights = x * mask, mask[lag:] * mask[:-lag]
        track = (track - track @ weights / (weights.sum() + np.float32(TINY))) * weights
    clocks: list[Clock] = []
    periodic: list[Clock] = []
    for feature in _features(signal.samples, bandwidth, mask):
        if clock := _clock_in(feature, bandwidth, signal):
            (clocks if _holds_data(x, track, clock, bandwidth) else periodic).append(clock)
            # A harmonic leaves the signal as it was two periods later.
            is_fast = clock.rate > 2 * _FAST * bandwidth and abs(correlation(track, 2 / clock.rate)) < 0.15
            if is_fast and len(_agreeing(clocks, clock)) == len(clocks) >= _ENOUGH_LINES:
                break
    best = _elected(clocks)
    # Beside a far stronger line that is no clock, it is likely a harmonic of that.
    if best and any(0.2 < each.rate / best.rate < 0.9 and each.strength > 3 * best.strength for each in periodic):
        return None
    return best


def _agreeing(clocks: list[Clock], clock: Clock) -> list[Clock]:
    return [each for each in clocks if abs(each.rate / clock.rate - 1) < 0.01]


def _elected(clocks: list[Clock]) -> Clock | None:
    """The strongest line of the rate with most votes, if that has clearly more than any unrelated rate.

    Abrupt keying leaves lines at multiples of the symbol rate, and frames leave them at fractions of it.
    """

    def votes(clock: Clock) -> float:
        return sum(math.log(each.strength / 10) for each in _agreeing(clocks, clock))

    def is_related(clock: Clock) -> bool:
        ratio = max(clock.rate / best.rate, best.rate / clock.rate)
        return abs(ratio / round(ratio) - 1) < 0.01

    if not clocks:
        return None
    best = max(_agreeing(clocks, max(clocks, key=votes)), key=lambda each: each.strength)
    against = max((votes(each) for each in clocks if not is_related(each)), default=0)
    return best if votes(best) > max(_LEAST_VOTE, 1.5 * against) else None
