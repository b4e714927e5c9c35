"""Plain signals with fixed parameters and no pauses, for scenes whose truth must be beyond argument."""

import numpy as np
from scipy import ndimage

from models.core.arrays import IQ, Rng
from models.simulation.basics import oscillator
from models.simulation.multicarrier import modulate
from models.simulation.single_carrier import psk_points, raised_cosine


def steady_qpsk(rng: Rng, count: int) -> IQ:
    return raised_cosine(psk_points(4)[rng.integers(4, size=count // 5 + 1)], 5, 0.35)[:count]


def steady_ofdm(rng: Rng, count: int) -> IQ:
    grid = psk_points(4)[rng.integers(4, size=(count // 384 + 1, 100))]
    return modulate(grid, 128, np.array([16]))[:count]


def steady_gmsk(rng: Rng, count: int) -> IQ:
    levels = np.repeat(rng.choice([-1.0, 1.0], count // 4 + 1), 4)[:count]
    return oscillator(ndimage.gaussian_filter1d(levels, 1.06) / 16)
