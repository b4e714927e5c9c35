"""Signals that move or spread in frequency: sweeps, chirps, hops, combs and noise pulses."""

import numpy as np

from models.core.arrays import IQ, Array, Rng
from models.simulation.basics import (
    WIDTH,
    band_noise,
    chance,
    hold,
    log_uniform,
    oscillator,
    phasor,
    pick,
    sawtooth,
    smooth,
    tone,
    wander,
)


def sweep(position: Array, exponent: float, width: float = WIDTH) -> IQ:
    """The frequency climbs across `width` as `position` (0 to 1) to the given power."""
    return oscillator(width * (position**exponent - 0.5))


def _sweep_position(rng: Rng, count: int, fewest: float) -> tuple[Array, float]:
    """Sawtooth, triangle or in between, as a ramp generator with a finite flyback makes it."""
    period = log_uniform(rng, 60, count / fewest) if chance(rng, 0.75) else count / rng.uniform(fewest, 6)
    if chance(rng, 0.05):
        return np.linspace(0, 1, count, dtype=np.float32), count
    position = sawtooth(rng, count, period)
    rise = pick(rng, (1.0, 1.0, 1.0, 0.5, rng.uniform(0.75, 0.98)))
    if rise < 1:
        position = np.minimum(position / rise, (1 - position) / (1 - rise))
    return position, period


def _sweeper(rng: Rng, position: Array, period: float, exponent: float) -> IQ:
    """A swept oscillator, whose level changes with frequency and whose ramp is not quite steady."""
    count = len(position)
    x = sweep(position, exponent)
    if chance(rng, 0.5):
        x *= phasor(wander(rng, count, period * log_uniform(rng, 1, 30)) * log_uniform(rng, 0.01, 1))
    if chance(rng, 0.3):
        x *= np.interp(position, np.linspace(0, 1, 6), 10 ** (rng.normal(0, 1.5, 6) / 20)).astype(np.float32)
    return x


def linear_sweep(rng: Rng, count: int) -> IQ:
    position, period = _sweep_position(rng, count, 1.0)
    if chance(rng, 0.3):
        # Cheap jammers take their ramp from a charging capacitor.
        position = position + rng.uniform(-0.25, 0.25) * position * (1 - position)
    return _sweeper(rng, position, period, 1)


def fast_sweep(rng: Rng, count: int) -> IQ:
    """A plug-in GNSS jammer: a rough ramp some microseconds long, so steady that a long FFT shows a comb."""
    period = log_uniform(rng, 100, min(2500, count / 5))
    position = sawtooth(rng, count, period)
    rise = pick(rng, (1.0, rng.uniform(0.7, 0.99), rng.uniform(0.7, 0.99), rng.uniform(0.4, 0.6)))
    if rise < 1:
        position = np.minimum(position / rise, (1 - position) / (1 - rise))
    position = position + rng.uniform(-0.3, 0.3) * position * (1 - position)
    x = sweep(position - position.mean() + 0.5, 1)
    knots = int(rng.integers(4, 24))
    ripple_db = rng.normal(0, rng.uniform(0, 3), knots)
    x *= np.interp(position, np.linspace(0, 1, knots), 10 ** (ripple_db / 20)).astype(np.float32)
    return x * phasor(wander(rng, count, period * log_uniform(rng, 1, 300)) * log_uniform(rng, 0.003, 1))


def quadratic_sweep(rng: Rng, count: int) -> IQ:
    return _sweeper(rng, *_sweep_position(rng, count, 1.2), 2)


def chirp_pulses(rng: Rng, count: int) -> IQ:
    """A pulse-compression radar."""
    length = log_uniform(rng, 60, count / 3)
    period = min(length / log_uniform(rng, 0.05, 0.8), max(count / 2, length * 1.2))
    position = sawtooth(rng, count, period) * period / length
    return sweep(np.minimum(position, 1), 1) * smooth(position < 1, log_uniform(rng, 1, length / 20))


def lora(rng: Rng, count: int) -> IQ:
    """Chirp spread spectrum: preamble, sync word, two and a quarter down-chirps, then shifted chirps."""
    factor = pick(rng, [f for f in range(5, 13) if 2**f / WIDTH * 1.5 <= count] or [5])
    period = 2**factor / WIDTH
    preamble = pick(rng, (6, 8, 8, 12, 16))
    shifts = np.concatenate(
        (np.zeros(preamble), np.array([24, 32, 0, 0, 0]) / 2**factor, rng.random(int(rng.integers(8, 90))))
    )
    quarters = np.repeat(np.arange(len(shifts)), [4] * (preamble + 4) + [1] + [4] * (len(shifts) - preamble - 5))
    position = np.arange(count) / period + pick(rng, (0, rng.uniform(0, len(shifts))))
    symbol = np.take(quarters, (position * 4).astype(np.intp), mode="wrap")
    within = position + shifts[symbol] - 0.25 * (symbol > preamble + 4)
    down = (symbol >= preamble + 2) & (symbol <= preamble + 4)
    return oscillator(WIDTH * (within - np.floor(within) - 0.5) * np.where(down, -1, 1))


def hop_track(rng: Rng, count: int, dwell: float, channels: int) -> Array:
    """Frequencies drawn from evenly or unevenly spaced channels, freshly or in a repeating order."""
    grid = np.linspace(-0.5, 0.5, channels) if chance(rng, 0.6) else rng.uniform(-0.5, 0.5, channels)
    order = rng.permutation(channels) if chance(rng, 0.35) else rng.integers(channels, size=int(count / dwell) + 2)
    skipped = int(rng.uniform(0, dwell))
    track = hold(grid[order], count + skipped, dwell)[skipped:]
    return (track - (track.max() + track.min()) / 2) * WIDTH / max(float(np.ptp(track)), 0.3)


def hopping(rng: Rng, count: int) -> IQ:
    dwell = log_uniform(rng, 40, count / 5)
    track = hop_track(rng, count, dwell, int(log_uniform(rng, 5 if dwell > 400 else 10, 80)))
    x = oscillator(track)
    hop_number = np.cumsum(np.diff(track, prepend=track[0]) != 0)
    if chance(rng, 0.5):
        x *= phasor(rng.random(hop_number[-1] + 1))[hop_number]
    if chance(rng, 0.25):
        x *= smooth(np.roll(hop_number, int(dwell * rng.uniform(0.05, 0.4))) == hop_number, dwell / 50)
    return x


def multitone(rng: Rng, count: int) -> IQ:
    tones = int(rng.integers(2, 11)) if chance(rng, 0.9) else int(rng.integers(11, 25))
    places = np.linspace(0, 1, tones) if chance(rng, 0.4) else np.append(rng.random(tones - 2), (0, 1))
    levels = 10 ** (rng.uniform(pick(rng, (0, 0, -3, -7)), 0, tones) / 20)
    x = np.zeros(count, np.complex64)
    for place, level in zip(places, levels, strict=True):
        x += tone(rng, count, WIDTH * (place - 0.5)) * np.float32(level)
    return x


def noise_pulses(rng: Rng, count: int) -> IQ:
    """Gaussian noise switched on at a steady rate."""
    period = log_uniform(rng, 60, count / 2.2)
    on = sawtooth(rng, count, period) < max(log_uniform(rng, 0.05, 0.6), 12 / period)
    return band_noise(rng, count, WIDTH) * smooth(on, log_uniform(rng, 1, period / 60))
