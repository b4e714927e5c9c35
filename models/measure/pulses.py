"""When a signal is on: its duty, the width and period of its pulses, and the clock of on-off keying."""

from dataclasses import dataclass

import numpy as np

from models.core.arrays import Array
from models.measure.excerpt import Baseband
from models.measure.series import TINY, block_means, lagged, moving_mean

# The two levels must lie so many of their summed standard deviations apart. Noise that is split in two gives 1.4.
_CLEAR_SEPARATION, _LEAST_SEPARATION = 3.2, 2.3
_LEAST_AMPLITUDE_RATIO, _DEEP_AMPLITUDE_RATIO = 2.0, 3.6
# In units of 1 / bandwidth. The band has no room for a shorter run, which is therefore a dip in the modulation.
_SHORTEST_RUN, _SHORTEST_PULSE, _LONGEST_DIP = 0.8, 0.65, 2.2
_SPLASH = 8.0
_LEAST_PULSES, _LEAST_HOPS = 3, 6
# A length is typical if this share of all lie within the tolerance of it, and regular if most do.
_TYPICAL_SHARE, _REGULAR_SHARE, _TOLERANCE = 0.15, 0.7, 0.12
_LEAST_INTERVALS, _LONGEST_INTERVAL, _MOST_CLOCK_ERROR, _ON_CLOCK_SHARE = 24, 9, 0.2, 0.93
_LEAST_TONE_COHERENCE = 0.75


@dataclass(frozen=True)
class Gate:
    """Where a signal comes on and goes off, in samples. The first start may be 0, and the last stop `count`."""

    starts: Array
    stops: Array
    count: int

    def mask(self, trim: float = 0.0) -> Array:
        """1 while it is on and 0 elsewhere, with `trim` samples taken off each end of each pulse."""
        starts, stops = self.starts + trim, self.stops - trim
        edges = np.stack((starts, stops), axis=1)[stops > starts].ravel().round().astype(np.intp)
        lengths = np.diff(edges, prepend=0, append=self.count)
        return np.repeat((np.arange(len(lengths)) % 2).astype(np.float32), lengths)

    @property
    def widths(self) -> Array:
        """Of the pulses that are seen whole."""
        return (self.stops - self.starts)[(self.starts > 0) & (self.stops < self.count)]


def _two_levels(amplitude: Array) -> tuple[float, float, float]:
    """The mean of the low and of the high values, and their separation."""
    values = np.sort(amplitude[:: len(amplitude) // 8192 + 1]).astype(np.float64)
    sums, below = np.cumsum(values), np.arange(1, len(values))
    # Otsu's threshold.
    split = int(np.argmax((sums[-1] * below / len(values) - sums[:-1]) ** 2 / (below * (len(values) - below)))) + 1
    off, on = values[:split], values[split:]
    low, high = float(off.mean()), float(on.mean())
    return low, high, (high - low) / (float(off.std() + on.std()) + TINY)


def find_gate(signal: Baseband, bandwidth_hz: float) -> Gate | None:
    """None unless its amplitude has two clear levels. It is smoothed no more than is needed to show them."""
    amplitude = np.abs(signal.samples)
    step = max(1, int(signal.rate_hz / bandwidth_hz / 3))
    coarse, gate, best = block_means(amplitude, step), None, _LEAST_SEPARATION
    while len(coarse) >= 32:
        smooth = moving_mean(coarse, 3)
        low, high, separation = _two_levels(smooth)
        if high < 1.25 * low or (gate and separation < best):
            break
        if high > _LEAST_AMPLITUDE_RATIO * low and separation > best:
            edges = np.clip((_crossings(smooth, low, high) + 0.5) * step, 0, len(amplitude))
            runs = np.diff(edges) * bandwidth_hz / signal.rate_hz
            # PSK dips briefly between symbols, and not far.
            is_dips = len(runs) > 8 and np.median(runs[1::2]) < _LONGEST_DIP and high < _DEEP_AMPLITUDE_RATIO * low
            is_ringing = np.median(runs[::2]) < _SHORTEST_PULSE
            if not (is_dips or is_ringing):
                gate, best = Gate(edges[::2], edges[1::2], len(amplitude)), separation
                if separation > _CLEAR_SEPARATION and np.mean(runs < _SHORTEST_RUN) < 0.05:
                    break
        coarse, step = block_means(coarse, 2), 2 * step
    # A strong neighbour splashes into the band where the samples begin and end.
    edge = min(_SPLASH * signal.rate_hz / bandwidth_hz, len(amplitude) / 8)
    return gate if gate and np.any((gate.stops > edge) & (gate.starts < gate.count - edge)) else None


def _crossings(amplitude: Array, low: float, high: float) -> Array:
    """Where it rises and falls through the middle of the two levels, with hysteresis. Open ends are infinite."""
    level = (amplitude - (low + high) / 2) / (high - low)
    clear = np.flatnonzero(np.abs(level) > 0.15)
    is_on = level[clear] > 0
    changes = clear[np.flatnonzero(np.diff(is_on)) + 1]
    signs = np.flatnonzero(np.diff(level > 0))
    before = signs[np.searchsorted(signs, changes) - 1]
    edges = before + level[before] / (level[before] - level[before + 1])
    return np.concatenate(([-np.inf] if is_on[0] else [], edges, [np.inf] if is_on[-1] else []))


def is_unmodulated(signal: Baseband, gate: Gate, bandwidth_hz: float) -> bool:
    """Whether its pulses are of a bare carrier, which may drift but changes neither far nor fast."""
    lag = max(1, round(signal.rate_hz / bandwidth_hz))
    width = float(np.median(gate.stops - gate.starts))
    if width < 4 * lag:
        return True
    on = signal.samples * gate.mask()
    near, far = lagged(on, lag), lagged(on, 3 * lag)
    is_narrow = abs(near.sum()) > _LEAST_TONE_COHERENCE * np.abs(near).sum()
    is_slow = width < 24 * lag or np.abs(block_means(far, 24 * lag)).mean() > _LEAST_TONE_COHERENCE * np.abs(far).mean()
    return bool(is_narrow and is_slow)


def is_hopping(signal: Baseband, gate: Gate, bandwidth_hz: float) -> bool:
    """Whether its pulses are long, and nearly each has another frequency than the one before."""
    edges = np.stack((gate.starts, gate.stops), axis=1).astype(np.intp)
    if len(edges) < _LEAST_HOPS or np.median(np.diff(edges)) < 8 * signal.rate_hz / bandwidth_hz:
        return False
    sums = np.append(0, np.cumsum(lagged(signal.samples, 1)))
    frequencies_hz = np.angle(np.diff(sums.take(edges, mode="clip"))[:, 0]) * signal.rate_hz / (2 * np.pi)
    return bool(np.mean(np.abs(np.diff(frequencies_hz)) > 0.08 * bandwidth_hz) > 0.6)


def _typical(lengths: Array, share: float) -> float | None:
    """The mean of the shortest cluster that holds this share of the lengths."""
    lengths = np.sort(lengths)
    counts = np.searchsorted(lengths, lengths * (1 + 2 * _TOLERANCE) + 1) - np.arange(len(lengths))
    full = np.flatnonzero(counts >= max(_LEAST_PULSES - 1, share * len(lengths)))
    if not len(full):
        return None
    centre = float(np.median(lengths[full[0] :][: counts[full[0]]]))
    for _ in range(2):
        centre = float(lengths[np.abs(lengths - centre) <= _TOLERANCE * centre + 1].mean())
    return centre


def _clock(gate: Gate) -> float | None:
    """The step of which nearly all runs are multiples. Like edges are compared, since pulses are often stretched."""
    intervals = np.concatenate((np.diff(gate.starts[1:]), np.diff(gate.stops[:-1])))
    if len(intervals) < _LEAST_INTERVALS or (shortest := _typical(intervals, _TYPICAL_SHARE / 2)) is None:
        return None
    step = shortest / 2
    intervals = intervals[intervals < (_LONGEST_INTERVAL + 0.5) * step]
    for _ in range(2):
        multiples = np.round(intervals / step)
        fits = (np.abs(intervals / step - multiples) < 1.5 * _MOST_CLOCK_ERROR) & (multiples >= 2)
        if not fits.any():
            return None
        step = float(intervals[fits].sum() / multiples[fits].sum())
    is_on_clock = np.mean(np.abs(intervals / step - multiples) < _MOST_CLOCK_ERROR) > _ON_CLOCK_SHARE
    carries_data = np.mean(multiples > 2) > 0.1
    width = _typical(gate.widths, _TYPICAL_SHARE)
    return step if is_on_clock and carries_data and width and 0.55 < width / step < 1.45 else None


def pulse_parameters(gate: Gate, signal: Baseband, is_keyed: bool) -> dict[str, float]:
    """A keyed carrier gets its shortest usual pulse and spacing. Modulated bursts get them only if they are regular."""
    found: dict[str, float] = {}
    if len(gate.starts) < 2:
        return found
    share = _TYPICAL_SHARE if is_keyed else _REGULAR_SHARE
    widths, periods = gate.widths, np.diff(gate.starts[gate.starts > 0])
    # Whole periods only, so that the duty does not depend on where the samples end.
    found["duty"] = float((gate.stops - gate.starts)[:-1].sum() / (gate.starts[-1] - gate.starts[0]))
    if signal.is_whole:
        found["bursts"] = len(gate.starts)
    if len(widths) >= _LEAST_PULSES and (width := _typical(widths, share)):
        found["pulse_width_s"] = width / signal.rate_hz
        if period := _typical(periods, share):
            found["pulse_period_s"] = period / signal.rate_hz
    if is_keyed and (step := _clock(gate)):
        found |= {"symbol_rate_hz": signal.rate_hz / step, "levels": 2}
    return found
