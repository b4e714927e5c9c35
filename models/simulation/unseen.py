"""Kinds kept out of training and calibration, which set the weights of the OOD scores.

Their failures showed what the outliers lacked, so the figure for the truly new comes from `held_out`.
"""

import numpy as np
from scipy import fft, signal, special

from models.core.arrays import IQ, Rng
from models.simulation.basics import WIDTH, filtered, low_pass, oscillator, phasor, resample, sawtooth, unit, wander
from models.simulation.single_carrier import psk_points


def lorenz(rng: Rng, count: int) -> IQ:
    """Two coordinates of the Lorenz attractor as I and Q."""
    points = count // 4 + 1
    x, y, z = rng.normal(0, 5, 3) + np.array([0, 0, 25])
    path = np.empty(points, np.complex64)
    for n in range(points):
        for _ in range(4):
            x, y, z = x + 0.1 * (y - x), y + 0.01 * (x * (28 - z) - y), z + 0.01 * (x * y - 8 / 3 * z)
        path[n] = x + 1j * (z - 25)
    return resample(path, 4 * points)[:count]


def sparks(rng: Rng, count: int) -> IQ:
    """Arcing: each discharge rings two damped resonances."""
    kicks = (rng.random(count) < 1 / rng.uniform(150, 500)) * rng.lognormal(0, 0.4, count)
    kicks[0] = 1
    poles = np.exp(-1 / rng.uniform(25, 70, 2) + 2j * np.pi * WIDTH * np.array([-0.25, 0.25]) * rng.uniform(0.5, 1, 2))
    return filtered(signal.lfilter([1], np.poly(poles), kicks), low_pass(WIDTH))


def wavelets(rng: Rng, count: int) -> IQ:
    """Fractal modulation: the same kind of symbols in four octaves, each twice as fast as the one below."""
    x = np.zeros(count, np.complex64)
    for octave in range(4):
        step = 20 * 2**octave
        along = np.arange(-2 * step, 2 * step) / step
        kicks = np.zeros(count, np.complex64)
        kicks[::step] = rng.choice([-1, 1], len(kicks[::step]))
        x += unit(signal.fftconvolve(kicks, np.exp(-4 * along**2) * phasor(3.5 * along), "same"))
    return x * phasor(np.arange(count) * -WIDTH / 2.5)


def pulse_shapes(rng: Rng, count: int) -> IQ:
    """Pulse-shape modulation: each symbol is one of the first six Hermite functions."""
    along = np.linspace(-6, 6, int(rng.integers(50, 90)))
    shapes = np.array([unit(special.eval_hermite(n, along) * np.exp(-(along**2) / 2)) for n in range(6)])
    return shapes[rng.integers(6, size=count // len(along) + 1)].ravel()[:count].astype(np.complex64)


def rotor(rng: Rng, count: int) -> IQ:
    """A carrier scattered by turning blades: a flash as each passes broadside, and Doppler tails between."""
    blades, period = int(rng.integers(2, 5)), rng.uniform(1500, 5000)
    reach = WIDTH * period / (4 * np.pi)
    turn = sawtooth(rng, count, period)
    seen = [reach * np.sin(2 * np.pi * (turn + blade / blades)) for blade in range(blades)]
    return np.sum([np.sinc(s) * phasor(s / 2) for s in seen], axis=0).astype(np.complex64)


def chirp_multiplex(rng: Rng, count: int) -> IQ:
    """A few cyclic shifts of one chirp at a time, each with its own QPSK symbol."""
    size = int(rng.choice([64, 128, 256]))
    rows = count // (4 * size) + 1
    data = psk_points(4)[rng.integers(4, size=(rows, size))] * (rng.random((rows, size)) < 6 / size)
    spread = fft.ifft(fft.fft(data) * phasor(np.arange(size) ** 2 / (2 * size))).ravel()
    return resample(spread, 4 * len(spread))[:count]


def magnetron(rng: Rng, count: int) -> IQ:
    """A microwave oven: on for part of each mains cycle, pulled in frequency by the supply, and jumping modes."""
    supply = np.maximum(np.sin(2 * np.pi * sawtooth(rng, count, rng.uniform(3000, 9000))) - 0.1, 0)
    modes = np.sign(wander(rng, count, 500)) * 0.12 + wander(rng, count, 15) * 0.03
    return oscillator(WIDTH * (0.8 * np.sqrt(supply) - 0.5 + modes)) * supply.astype(np.float32) ** 0.3


def superregenerator(rng: Rng, count: int) -> IQ:
    """A cheap receiver radiates: its oscillation grows out of noise and is quenched, pulling as it grows."""
    period = int(rng.integers(80, 200))
    rows = count // period + 1
    along = np.arange(period) / period
    level = np.tanh(np.exp(14 * (along - rng.normal(0.5, 0.05, (rows, 1))))) * np.clip((0.9 - along) * 12, 0, 1)
    return (level * phasor(rng.random((rows, 1)) + np.cumsum(WIDTH * (0.5 * level - 0.3), axis=1))).ravel()[:count]


GENERATORS = (lorenz, sparks, wavelets, pulse_shapes, rotor, chirp_multiplex, magnetron, superregenerator)
