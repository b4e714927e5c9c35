"""Outliers that stay in one channel, as ordinary links do, but are built from parts that no known class has."""

import numpy as np
from scipy import signal

from models.core.arrays import IQ, Array, Rng
from models.simulation.basics import (
    WIDTH,
    band_noise,
    chance,
    filtered,
    hold,
    log_uniform,
    low_pass,
    oscillator,
    phasor,
    pick,
    resample,
    runs,
    smooth,
    tone,
    unit,
    wander,
)

_STREAMS = 64


def _shape(rng: Rng, length: int, is_real: bool) -> Array:
    """A random wiggle that fills the band and fades at both ends."""
    along = np.linspace(-1, 1, length)
    wiggle = band_noise(rng, max(length, 64), WIDTH)[:length]
    return unit((wiggle.real if is_real else wiggle) * np.exp(-(along**2) * rng.uniform(2, 9)))


def _symbols(rng: Rng, count: int) -> Array:
    order = pick(rng, (1, 2, 2, 4))
    return phasor(rng.integers(order, size=count) / order)


def alphabet(rng: Rng, count: int) -> IQ:
    """Each symbol is one of a few arbitrary waveforms."""
    length, is_real = int(log_uniform(rng, 32, min(400, count / 12))), chance(rng, 0.5)
    shapes = np.array([_shape(rng, length, is_real) for _ in range(rng.integers(2, 17))])
    rows = count // length + 1
    return (shapes[rng.integers(len(shapes), size=rows)] * _symbols(rng, rows)[:, None]).ravel()[:count]


def layers(rng: Rng, count: int) -> IQ:
    """Several trains of pulses in one channel, each with its own rate and centre."""
    x = np.zeros(count, np.complex64)
    step, ratio, trains = log_uniform(rng, 12, 30), rng.uniform(1.4, 2.6), int(rng.integers(3, 6))
    for train in range(trains):
        size = int(step * ratio**train)
        kicks = np.zeros(count, np.complex64)
        kicks[::size] = rng.choice([-1, 1], len(kicks[::size])) * _symbols(rng, len(kicks[::size]))
        along = np.linspace(-2, 2, 4 * size)
        pulse = np.exp(-rng.uniform(2, 8) * along**2) * phasor(along * size * WIDTH * rng.uniform(-0.35, 0.35))
        x += unit(signal.oaconvolve(kicks, pulse.astype(np.complex64), "same"))
    return x


def orbit(rng: Rng, count: int) -> IQ:
    """I and Q are unlike functions of one state, which spirals out, falls back and changes sides."""
    period = rng.uniform(25, 70)
    lengths = period * (1 + rng.exponential(rng.uniform(0.5, 6), int(count / period) + 2))
    piece = runs(np.arange(len(lengths)), lengths, count)
    along = (np.arange(count) - (np.cumsum(lengths) - lengths)[piece]) / lengths[piece]
    inner = rng.uniform(0.1, 0.6, len(lengths))[piece]
    radius = smooth(inner + (1 - inner) * along, period / 3)
    side = smooth(1 - 2 * (piece % 2), period / 2) if chance(rng, 0.6) else np.ones(count, np.float32)
    turn = oscillator((1 + rng.uniform(-0.4, 0.2) * radius + 0.05 * wander(rng, count, period)) / period)
    bent = radius * turn / (1 - rng.uniform(0, 0.55) * radius * turn)
    i = side * (rng.uniform(0, 1.2) + bent.real)
    q = (bent * tone(rng, 1, 0)).real * pick(rng, (1, 1, side))
    return i - i.mean() * chance(rng, 0.7) + 1j * rng.uniform(0.5, 1.5) * (q - q.mean() * chance(rng, 0.7))


def recurrence(rng: Rng, count: int) -> IQ:
    """Smooth pulses whose heights follow a nonlinear recurrence, on one axis or on both."""
    gain, degree = rng.uniform(1.7, 1.99), int(rng.integers(2, 5))
    law = pick(
        rng,
        (
            lambda x, before: 1 - gain * np.abs(x),
            lambda x, before: np.cos(degree * np.arccos(0.9999 * x)),
            lambda x, before: np.sin(gain * 1.7 * x),
            lambda x, before: np.cos(gain * 1.5 * x + 0.3 * before),
            lambda x, before: 1 - gain * np.abs(x) ** 1.6,
        ),
    )
    points = count // 4 + 2
    values = rng.uniform(-1, 1, (points // _STREAMS + 3, _STREAMS))
    for n in range(2, len(values)):
        values[n] = law(values[n - 1], values[n - 2])
    sequence = values[2:].T.ravel()[:points]
    sequence -= sequence.mean()
    both = sequence + 1j * np.roll(sequence, 1) * pick(rng, (0, 1, 1))
    if chance(rng, 0.5):
        return resample(both, 4 * points)[:count]
    return filtered(hold(both, count, rng.uniform(4, 10)), low_pass(WIDTH / 2))


def masked_noise(rng: Rng, count: int) -> IQ:
    """Noise whose parts of the band come and go by a pattern."""
    bands, dwell = int(rng.integers(3, 8)), log_uniform(rng, 150, count / 5)
    x = np.zeros(count, np.complex64)
    for band in range(bands):
        pattern = rng.random(64) < 0.4 if chance(rng, 0.5) else np.arange(bands) == band
        part = band_noise(rng, count, WIDTH / bands) * tone(rng, count, WIDTH * ((band + 0.5) / bands - 0.5))
        x += part * smooth(hold(pattern, count, dwell), dwell / 10)
    return x + 0.01 * band_noise(rng, count, WIDTH)


def figure(rng: Rng, count: int) -> IQ:
    """Symbols that trace a figure which no modem uses: a spiral, a cross or a lopsided cloud."""
    points = count // 4 + 1
    along = rng.random(points)
    arms = int(rng.integers(1, 4))
    symbols = pick(
        rng,
        (
            lambda: along * phasor(along * rng.uniform(0.6, 2) + rng.integers(arms, size=points) / arms),
            lambda: rng.laplace(size=points) * phasor(rng.integers(arms + 1, size=points) / (2 * arms + 2)),
            lambda: along**3 * phasor(rng.random(points)),
        ),
    )()
    return resample(symbols, 4 * points)[:count]


RECIPES = (alphabet, alphabet, alphabet, layers, layers, orbit, orbit, recurrence, recurrence, masked_noise, figure)


def invented(rng: Rng, count: int) -> IQ:
    return pick(rng, RECIPES)(rng, count).astype(np.complex64)
