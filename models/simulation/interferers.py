"""Real kinds of interference that belong to no class. The dense networks train on them as outliers."""

import numpy as np

from models.core.arrays import IQ, Rng
from models.simulation.basics import (
    WIDTH,
    band_noise,
    filtered,
    hold,
    low_pass,
    oscillator,
    phasor,
    sawtooth,
    smooth,
    wander,
)


def switching_supply(rng: Rng, count: int) -> IQ:
    """High harmonics of a converter whose clock is dithered, and whose duty follows the load."""
    period = rng.uniform(30, 70)
    dither = np.abs(2 * sawtooth(rng, count, period * rng.uniform(15, 40)) - 1) - 0.5
    turns = np.cumsum(1 + rng.uniform(0.01, 0.03) * dither, dtype=np.float64) / period
    duty = 0.3 + 0.02 * wander(rng, count, 20 * period)
    first, lines = int(rng.integers(15, 30)), int(WIDTH * period)
    x = np.sum([np.sin(np.pi * k * duty) * phasor(k * turns) for k in range(first, first + lines)], axis=0)
    return x * phasor(np.arange(count) * -(first + lines / 2) / period)


def screen_leakage(rng: Rng, count: int) -> IQ:
    """A display cable radiates the edges in each line of a picture, and nothing while the beam returns."""
    pixels = int(rng.integers(60, 200))
    blocks = rng.random((int(count / pixels / 5 / 12) + 1, pixels)) < 0.3
    blocks[:, int(0.8 * pixels) :] = False
    edges = np.diff(np.repeat(blocks, 12, axis=0).ravel() * 1.0, prepend=0)
    return filtered(hold(edges, count, 5), low_pass(WIDTH / 2))


def noise_reference(rng: Rng, count: int) -> IQ:
    """Transmitted reference: a burst of noise, the same burst again with the sign of one bit, and a pause."""
    length = int(rng.integers(150, 600))
    rows = count // (3 * length) + 1
    bursts = band_noise(rng, rows * length, WIDTH).reshape(rows, length)
    return np.hstack((bursts, bursts * rng.choice([-1, 1], (rows, 1)), 0 * bursts)).ravel()[:count]


def harmonic_calls(rng: Rng, count: int) -> IQ:
    """Stacks of harmonics that swell, glide and fade, like calls."""
    pitch = WIDTH / 7 * (1 + 0.25 * np.tanh(wander(rng, count, rng.uniform(400, 1200))))
    turns = np.cumsum(pitch, dtype=np.float64)
    swell = smooth(wander(rng, count, 1500) > -0.7, 200)
    return swell * np.sum([phasor(k * turns) for k in range(1, 7)], axis=0) * phasor(np.arange(count) * -WIDTH / 2)


def pulled_oscillator(rng: Rng, count: int) -> IQ:
    """An oscillator at the edge of locking to another (Adler's equation): it dwells, then slips a whole turn."""
    lock = np.clip(0.9 + 0.06 * wander(rng, count, 900), 0.6, 0.985)
    beat = oscillator(WIDTH / 2.5 * np.sqrt(1 - lock**2) / 2)
    radius = (1 - np.sqrt(1 - lock**2)) / lock
    return (beat + radius) / (1 + radius * beat)


def sliced_repeater(rng: Rng, count: int) -> IQ:
    """A radar jammer that records a slice of a chirp, sends it several times, and records the next."""
    length, copies, slices = int(rng.integers(40, 120)), int(rng.integers(3, 6)), int(rng.integers(5, 10))
    chirp = oscillator(WIDTH * np.linspace(-0.5, 0.5, length * copies * slices))
    return np.resize(np.tile(chirp.reshape(slices, -1)[:, :length], copies).ravel(), count)


def nested_sweep(rng: Rng, count: int) -> IQ:
    """A jammer whose fast sweep rides on a slow one, and changes its depth as it goes."""
    fast = rng.uniform(60, 200)
    slow = sawtooth(rng, count, fast * rng.uniform(8, 25))
    return oscillator(WIDTH * (0.6 * (slow - 0.5) + (0.15 + 0.5 * slow) * (sawtooth(rng, count, fast) - 0.5)))


GENERATORS = (
    switching_supply,
    screen_leakage,
    noise_reference,
    harmonic_calls,
    pulled_oscillator,
    sliced_repeater,
    nested_sweep,
)
