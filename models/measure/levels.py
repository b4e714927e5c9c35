"""What the symbols are, once their clock is known: the tones of FSK or of a hopper, or the phases of PSK."""

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Array
from models.measure.excerpt import Baseband
from models.measure.series import TINY, lagged, moving_mean, power_of, sampled
from models.measure.symbols import Clock

_ORDERS = (2, 4, 8)
_MOST_SYMBOLS, _LEAST_SYMBOLS = 2048, 20
# Values that are spread evenly miss the nearest level by 0.29 of the spacing.
_MOST_MISS = 0.19
# A hopper's band holds so many times its hop rate, in more channels than FSK has tones, and no voice channel holds it.
_LEAST_HOP_SPREAD, _LEAST_HOP_BAND_HZ = 8.0, 3000.0
_MOST_FSK_RIPPLE, _MOST_PSK_RIPPLE, _LEAST_PHASE_LINE = 0.22, 0.21, 0.3


def _tones(frequencies: Array) -> tuple[int, float] | None:
    """The number of evenly spaced levels, and the distance from their middle to the outer ones."""
    for order in _ORDERS:
        low, high = np.quantile(frequencies, (0.25 / order, 1 - 0.25 / order))
        spacing = (high - low) / (order - 1) + TINY
        for _ in range(3):
            level = np.clip(np.round((frequencies - low) / spacing), 0, order - 1)
            if np.ptp(level) == 0:
                return None
            spacing = float(np.mean((level - level.mean()) * frequencies) / level.var())
            low = float(frequencies.mean() - spacing * level.mean())
        misses = np.minimum(np.abs((frequencies - low) / spacing - level), 0.5)
        counts = np.bincount(level.astype(np.intp), minlength=order)
        # Four levels also fit two loosely, and two smoothed ones fit four, but then the inner ones lie far out.
        if np.sqrt(np.mean(misses**2)) < _MOST_MISS and counts.min() > 0.25 * len(level) / order:
            return order, spacing * (order - 1) / 2
    return None


def _phases(points: IQ) -> int | None:
    """The least power of the symbols that is one steady tone."""
    unit = points / (np.abs(points) + np.float32(TINY))
    for order in _ORDERS:
        unit = unit * unit
        # In pieces, so that a drifting carrier does not spread the line.
        pieces = unit[: len(unit) // 64 * 64].reshape(-1, 64)
        if len(pieces) and np.abs(fft.fft(pieces, 256)).max(axis=1).mean() / 64 > _LEAST_PHASE_LINE + 0.15:
            return order
    return None


def _ripple(x: IQ) -> float:
    amplitude = np.abs(x)
    return float(amplitude.std() / (amplitude.mean() + TINY))


def keying_parameters(signal: Baseband, bandwidth_hz: float, clock: Clock, mask: Array | None) -> dict[str, float]:
    """The symbol rate with the levels and the deviation where they are plain, or else a hopper's dwell."""
    period, rate_hz = 1 / clock.rate, clock.rate * signal.rate_hz
    found = {"symbol_rate_hz": rate_hz}
    centres = np.arange(clock.centre % period + period, len(signal.samples) - period - 2, period)
    centres = (centres if mask is None else centres[mask[centres.astype(np.intp)] > 0])[:_MOST_SYMBOLS]
    if len(centres) < _LEAST_SYMBOLS:
        return found
    x = signal.samples[: int(centres[-1] + period) + 2]
    length = int(0.25 * period) * 2 + 1
    steps = sampled(moving_mean(lagged(x, 1), length), centres - 0.5)
    frequencies_hz = np.angle(steps).astype(np.float64) * signal.rate_hz / (2 * np.pi)
    spread = float(np.subtract(*np.quantile(frequencies_hz, (0.95, 0.05)))) / rate_hz
    # FSK keeps its amplitude between symbols, where PSK dips.
    is_steady = _ripple(sampled(x, centres + period / 2)) < _MOST_FSK_RIPPLE
    is_steady |= spread > 2 and _ripple(sampled(moving_mean(np.abs(x), period / 8), centres)) < 2 * _MOST_FSK_RIPPLE
    if is_steady and spread > 0.2:
        tones = _tones(frequencies_hz)
        if spread > _LEAST_HOP_SPREAD and bandwidth_hz > _LEAST_HOP_BAND_HZ and (not tones or tones[0] > 4):
            return {"hop_dwell_s": 1 / rate_hz}
        if tones:
            return found | {"levels": tones[0], "deviation_hz": tones[1]}
    elif not is_steady or spread < 0.2:
        points = sampled(moving_mean(x, length), centres)
        if _ripple(points) < _MOST_PSK_RIPPLE and power_of(points).any() and (order := _phases(points)):
            return found | {"levels": order}
    return found
