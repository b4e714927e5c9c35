"""What the symbols are, once their clock is known: the tones of FSK or of a hopper, or the phases of PSK."""

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Array
from models.measure.excerpt import Baseband
from models.measure.series import TINY, lagged, moving_mean, power_of, sampled
from models.measure.symbols import Clock

_ORDERS = (2, 4, 8)
_MOST_SYMBOLS, _LEAST_SYMBOLS = 1024, 20
# Values that are spread evenly miss the nearest level by 0.29 of the spacing.
# Four that are taken for two miss by 0.25.
_MOST_MISS, _MOST_BINARY_MISS, _MOST_SPREAD = 0.2, 0.2, 0.45
# A hopper's band holds so many times its hop rate, in more channels than FSK has tones, and no voice channel holds it.
_LEAST_HOP_SPREAD, _LEAST_HOP_BAND_HZ = 8.0, 3000.0
# The amplitude's standard deviation over its mean. That of 16-QAM is 0.33.
_MOST_FSK_RIPPLE, _MOST_PSK_RIPPLE = 0.25, 0.26
_MOST_LINE_BINS, _MOST_LINE_SHARE = 72, 0.8
_ROLL_OFF, _PHASE_SYMBOLS, _LEAST_PHASE_LINE = 0.35, 128, 11.0


def _tones(frequencies: Array) -> tuple[int, float, int] | None:
    """The number of evenly spaced levels, the distance from their middle to the outer ones, and the values a symbol.

    The last is more than 1 if the clock is a harmonic of the symbol rate.
    """
    for order in _ORDERS:
        low, high = np.quantile(frequencies, (0.25 / order, 1 - 0.25 / order))
        level = np.clip(np.round((frequencies - low) / (high - low + TINY) * (order - 1)), 0, order - 1)
        for _ in range(3):
            # Shaping spreads a symbol over its neighbours. Their sum is the spacing that a long run would reach.
            terms = np.stack((level, np.roll(level, 1), np.roll(level, -1), np.ones_like(level)), axis=1)
            weights = np.linalg.lstsq(terms, frequencies)[0]
            misses = (frequencies - terms @ weights) / (abs(weights[0]) + TINY)
            level = np.clip(np.round(level + misses), 0, order - 1)
        is_used = np.bincount(level.astype(np.intp), minlength=order).min() > 0.25 * len(level) / order
        is_shaped = np.all(np.abs(weights[1:3]) < _MOST_SPREAD * weights[0])
        is_clean = np.mean(np.minimum(misses**2, 0.25)) < (_MOST_MISS if order > 2 else _MOST_BINARY_MISS) ** 2
        runs = np.diff(np.flatnonzero(np.diff(level)))
        if is_used and is_shaped and is_clean and len(runs) >= _LEAST_SYMBOLS / 2 and np.mean(runs != runs[0]) > 0.03:
            length = max(m for m in range(1, 9) if np.mean(runs % m == 0) > 0.9)
            return order, float(weights[:3].sum()) * (order - 1) / 2, length
    return None


def _matched(x: IQ, period: float) -> IQ:
    """Through a root-raised-cosine filter of a usual roll-off."""
    size = fft.next_fast_len(len(x))
    edge = np.clip((np.abs(fft.fftfreq(size)) * period - 0.5) / _ROLL_OFF + 0.5, 0, 1).astype(np.float32)
    return fft.ifft(fft.fft(x, size) * np.cos(np.float32(np.pi / 2) * edge))[: len(x)]


def _phases(points: IQ) -> int | None:
    """The least power of the symbols that is one steady tone."""
    unit = points / (np.abs(points) + np.float32(TINY))
    # In pieces, so that a drifting carrier does not spread the line.
    length = min(len(unit), _PHASE_SYMBOLS)
    pieces = unit[: len(unit) // length * length].reshape(-1, length)
    for order in _ORDERS:
        pieces = pieces * pieces
        if power_of(fft.fft(pieces, 2 * length)).max(axis=1).mean() > _LEAST_PHASE_LINE * length:
            return order
    return None


def _ripples(amplitudes: Array) -> Array:
    return amplitudes.std(axis=1) / (amplitudes.mean(axis=1) + TINY)


def _is_lines(x: IQ, symbols: int) -> bool:
    """Whether nearly all of its power is in a few lines. Their beats look like a clock, but carry no data."""
    power = power_of(fft.fft(x * np.hanning(len(x)).astype(np.float32), fft.next_fast_len(len(x))))
    bins = min(symbols // 5, _MOST_LINE_BINS)
    return bool(np.partition(power, -bins)[-bins:].sum() > _MOST_LINE_SHARE * power.sum())


def keying_parameters(signal: Baseband, bandwidth_hz: float, clock: Clock, mask: Array | None) -> dict[str, float]:
    """The symbol rate with the levels and the deviation where they are plain, or else a hopper's dwell."""
    period, rate_hz = 1 / clock.rate, clock.rate * signal.rate_hz
    found = {"symbol_rate_hz": rate_hz}
    places = np.arange(clock.instant % period + period, len(signal.samples) - 2 * period, period)
    # The last symbols, since the first may be a preamble.
    places = (places if mask is None else places[mask[places.astype(np.intp)] > 0])[-_MOST_SYMBOLS:]
    if len(places) < _LEAST_SYMBOLS:
        return {}
    first = max(0, int(places[0] - period))
    x = signal.samples[first : int(places[-1] + 2 * period)]
    # One of the two rows is of the symbols' middles.
    places = places - first + np.array([[0], [period / 2]])
    turns = sampled(moving_mean(np.angle(lagged(x, 1)), int(0.3 * period) * 2 + 1), places - 0.5)
    # The frequency lies furthest out in the middles. Squares would favour the clicks of a phase that jumps.
    middles = np.sqrt(np.abs(turns - turns.mean())).mean(axis=1)
    frequencies_hz = turns[middles.argmax()].astype(np.float64) * signal.rate_hz / (2 * np.pi)
    spread = float(np.ptp(np.quantile(frequencies_hz, (0.05, 0.95)))) / rate_hz
    # FSK keeps its amplitude between symbols, where PSK dips. Tones that are far apart may click as they change.
    ripples = _ripples(sampled(moving_mean(np.abs(x), period / 4), places))
    if ripples.max() < _MOST_FSK_RIPPLE or (spread > 2 and ripples.min() < 2 * _MOST_FSK_RIPPLE):
        tones = _tones(frequencies_hz)
        if spread > _LEAST_HOP_SPREAD and bandwidth_hz > _LEAST_HOP_BAND_HZ and (not tones or tones[0] > 2):
            # Otherwise the clock is a harmonic of the hop rate.
            always_moves = np.mean(np.abs(np.diff(frequencies_hz)) > 0.02 * bandwidth_hz) > 0.7
            return {"hop_dwell_s": 1 / rate_hz} if always_moves else {}
        if tones and tones[1] > 0.1 * rate_hz:
            return {"symbol_rate_hz": rate_hz / tones[2], "levels": tones[0], "deviation_hz": tones[1]}
    if _is_lines(x, places.shape[1]):
        return {}
    points = sampled(_matched(x, period), places)
    ripples = _ripples(np.abs(points))
    if ripples.min() < _MOST_PSK_RIPPLE and ripples.max() > 1.4 * ripples.min():
        order = _phases(points[ripples.argmin()])
        return found | ({"levels": order} if order else {})
    return found
