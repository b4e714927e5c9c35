"""Signals of no known class, composed at random. Training shows them to both recognisers as what to reject."""

import numpy as np

from models.core.arrays import IQ, Array, Rng
from models.simulation import agile, analog, keyed, single_carrier
from models.simulation.basics import (
    WIDTH,
    band_noise,
    chance,
    filtered,
    hold,
    log_uniform,
    oscillator,
    phasor,
    pick,
    resample,
    runs,
    sawtooth,
    smooth,
    tone,
    unit,
    wander,
    white,
)


def _narrowed(rng: Rng, count: int, factor: float) -> IQ:
    """An ordinary signal at a fraction of its usual width."""
    generate = pick(
        rng, (single_carrier.bpsk, single_carrier.qpsk, single_carrier.qam, keyed.fsk, keyed.ook, analog.noise)
    )
    needed = max(16, int(count / factor))
    return unit(resample(generate(rng, max(needed, 1024))[:needed], count))


def _period(rng: Rng, count: int) -> float:
    return log_uniform(rng, 100, count / 3)


def _bent(rng: Rng, position: Array) -> Array:
    """A law from 0 to 1 that is far from both a line and a parabola."""
    steep = rng.uniform(1.2, 1.5)
    return pick(
        rng,
        (
            lambda: position ** rng.uniform(3.5, 7),
            lambda: position ** rng.uniform(0.2, 0.4),
            lambda: np.expm1(4 * steep * position) / np.expm1(4 * steep),
            lambda: 0.5 + np.tan(steep * (2 * position - 1)) / np.tan(steep) / 2,
            lambda: 0.5 + np.tanh(2.5 * steep * (2 * position - 1)) / 2,
            lambda: 0.5 + (2 * position - 1) ** 3 / 2,
        ),
    )()


def _path(rng: Rng, count: int) -> Array:
    """Any way of moving across the band, between -0.5 and 0.5."""
    period = _period(rng, count)
    style = pick(rng, ("ramp", "sine", "hops", "hops", "bent", "wander"))
    if style == "hops":
        return agile.hop_track(rng, count, period, int(rng.integers(4, 30))) / WIDTH
    if style == "wander":
        return np.tanh(wander(rng, count, period)) / 2
    position = sawtooth(rng, count, period)
    return (
        phasor(position).real / 2 if style == "sine" else (_bent(rng, position) if style == "bent" else position) - 0.5
    )


def _gate(rng: Rng, count: int, samples: float) -> Array:
    return smooth(hold(np.append(1, rng.random(255) < rng.uniform(0.3, 0.7)), count, samples), samples / 10)


def bent_sweep(rng: Rng, count: int) -> IQ:
    position = sawtooth(rng, count, _period(rng, count))
    duty = pick(rng, (1.0, 1.0, rng.uniform(0.3, 0.9)))
    return oscillator(WIDTH * (_bent(rng, np.minimum(position / duty, 1)) - 0.5)) * (position <= duty)


def staircase(rng: Rng, count: int) -> IQ:
    """Stepped frequency, in order or as a repeated permutation, in pulses."""
    steps = int(rng.integers(6, 24))
    dwell = log_uniform(rng, 4 * steps, count / steps / 1.2)
    order = np.arange(steps) if chance(rng, 0.5) else rng.permutation(steps)
    idle = pick(rng, (0, int(steps * rng.uniform(0.3, 2))))
    gate = hold(np.append(np.ones(steps), np.zeros(idle)), count, dwell)
    return oscillator(hold(np.append(order, np.zeros(idle)) / (steps - 1) - 0.5, count, dwell) * WIDTH) * gate


def moving_signal(rng: Rng, count: int) -> IQ:
    """A modulated signal or a band of noise that sweeps or hops."""
    return _narrowed(rng, count, log_uniform(rng, 3, 16)) * oscillator(WIDTH * _path(rng, count))


def several_paths(rng: Rng, count: int) -> IQ:
    """Carriers that move at once: in parallel, mirrored, or each its own way."""
    path, style = _path(rng, count), pick(rng, ("parallel", "mirrored", "free"))
    if style == "mirrored":
        return oscillator(WIDTH * path) + oscillator(-WIDTH * path)
    places = np.linspace(-0.35, 0.35, int(rng.integers(2, 6)))
    return np.sum(
        [oscillator(WIDTH * (0.3 * path + p if style == "parallel" else _path(rng, count))) for p in places], 0
    )


def scattered_atoms(rng: Rng, count: int) -> IQ:
    """Short tones and chirps strewn over time and frequency."""
    length = int(log_uniform(rng, 40, count / 8))
    along = np.linspace(-0.5, 0.5, length)
    envelope = pick(rng, (np.ones(length), np.hanning(length), np.exp(-18 * along**2), along + 0.5))
    slope, scatter = pick(rng, (0.0, rng.uniform(-0.5, 0.5))), pick(rng, (0.0, 0.4))
    x = np.zeros(count + length, np.complex64)
    for start in rng.integers(count, size=min(400, int(count / length * log_uniform(rng, 0.4, 3)) + 4)):
        frequency = rng.uniform(-0.5, 0.5) + along * (slope + rng.normal(0, scatter))
        x[start : start + length] += oscillator(WIDTH * frequency) * envelope
    return x[:count]


def broken_ramps(rng: Rng, count: int) -> IQ:
    """Ramps of random slope, length and place, one after another."""
    typical = log_uniform(rng, 80, count / 6)
    pieces = int(count / typical) * 3 + 3
    lengths = typical * (rng.uniform(0.4, 2, pieces) if chance(rng, 0.6) else np.ones(pieces))
    piece = runs(np.arange(pieces), lengths, count)
    along = (np.arange(count) - (np.cumsum(lengths) - lengths)[piece]) / lengths[piece]
    first, last = rng.uniform(-0.5, 0.5, (2, pieces))
    return oscillator(WIDTH * (first[piece] + (last - first)[piece] * along))


def hybrid(rng: Rng, count: int) -> IQ:
    """Two modulations on one carrier: a moving frequency with keyed phase or a deeply modulated level."""
    x = oscillator(WIDTH * _path(rng, count) * rng.uniform(0.6, 1))
    samples = log_uniform(rng, 12, min(400, count / 20))
    style = pick(rng, ("phase", "phase", "keyed", "sine", "noise"))
    if style == "phase":
        order = pick(rng, (2, 2, 4))
        return x * hold(phasor(rng.integers(order, size=4096) / order), count, min(samples, 80))
    if style == "keyed":
        return x * _gate(rng, count, samples)
    level = tone(rng, count, 0.5 / samples).real if style == "sine" else np.tanh(wander(rng, count, samples))
    return x * (pick(rng, (0, 1)) + level)


def sculpted_noise(rng: Rng, count: int) -> IQ:
    """Noise with deep teeth in its spectrum, a breathing level, or one stretch repeated."""
    style = pick(rng, ("teeth", "breathing", "loop", "impulses"))
    if style == "loop":
        return np.resize(band_noise(rng, int(log_uniform(rng, 100, count / 4)), WIDTH), count)
    if style == "impulses":
        spikes = white(rng, count) * (rng.random(count) < max(log_uniform(rng, 1e-3, 2e-2), 12 / count))
        return filtered(spikes, lambda f: np.abs(f) < WIDTH / 2)
    x = band_noise(rng, count, WIDTH)
    if style == "breathing":
        return x * (1 + tone(rng, count, 1 / _period(rng, count)).real) ** pick(rng, (0.5, 1, 2))
    teeth, duty = rng.uniform(3, 20), rng.uniform(0.2, 0.6)
    return filtered(x, lambda f: (f * teeth / WIDTH) % 1 < duty)


def iterated_map(rng: Rng, count: int) -> IQ:
    """A sequence from a nonlinear recurrence, sent as levels, phases or frequencies."""
    samples = log_uniform(rng, 8, 60)
    state, gain = rng.uniform(0.1, 0.9, 16), rng.uniform(3.65, 4)
    values = np.empty((int(count / samples / 16) + 1, 16))
    for row in values:
        row[:] = state = gain * state * (1 - state)
    sequence = values.T.ravel() - 0.5
    if chance(rng, 0.5):
        return oscillator(hold(sequence, count, samples * 3) * WIDTH)
    points = sequence * phasor(np.roll(sequence, 1) * pick(rng, (0, 0.3, 2)))
    return single_carrier.rectangular(rng, points, count, samples)


RECIPES = (
    bent_sweep,
    bent_sweep,
    staircase,
    moving_signal,
    moving_signal,
    several_paths,
    scattered_atoms,
    broken_ramps,
    hybrid,
    hybrid,
    sculpted_noise,
    iterated_map,
)


def strange(rng: Rng, count: int) -> IQ:
    return pick(rng, RECIPES)(rng, count).astype(np.complex64)
