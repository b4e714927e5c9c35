"""Modulations at their standards' rates, for the scenes that share them."""

import numpy as np
from scipy import fft, ndimage

from models.core.arrays import IQ, Array, Rng
from models.simulation import analog
from models.simulation.basics import WIDTH, Generator, oscillator, phasor
from models.simulation.busy.band import Mode
from models.simulation.single_carrier import raised_cosine

PER_SYMBOL = 8

Modem = tuple[Mode, Generator]


def gfsk(index: float, bandwidth_time: float, order: int = 2, per_symbol: int = PER_SYMBOL) -> Generator:
    """Random symbols on tones that lie `index` times the symbol rate apart."""
    sigma = np.sqrt(np.log(2)) / (2 * np.pi) / bandwidth_time * per_symbol

    def generate(rng: Rng, count: int) -> IQ:
        levels = np.repeat(rng.integers(order, size=count // per_symbol + 1) - (order - 1) / 2, per_symbol)[:count]
        return oscillator(ndimage.gaussian_filter1d(levels, sigma) * index / per_symbol) * phasor(rng.random(1))

    return generate


def _four_level(rng: Rng, count: int) -> IQ:
    """DMR's: root-raised-cosine shifts to 648 and 1944 Hz either side, at 4800 symbols a second."""
    levels = rng.choice([-3, -1, 1, 3], count // PER_SYMBOL + 1)
    return oscillator(raised_cosine(levels, PER_SYMBOL, 0.2).real[:count] * 648 / 4800)


def _dqpsk(rng: Rng, count: int) -> IQ:
    turns = np.cumsum(rng.choice([1, 3, -3, -1], count // PER_SYMBOL + 1)) / 8
    return raised_cosine(phasor(turns), PER_SYMBOL, 0.35)[:count]


def ofdm(grid: Array, size: int, prefixes: Array) -> IQ:
    """Rows of subcarriers to symbols of `size` samples, without oversampling. `prefixes` are taken in turn."""
    rows, used = grid.shape
    spectrum = np.zeros((rows, size), np.complex64)
    spectrum[:, np.arange(used) - used // 2] = grid
    twice = np.tile(fft.ifft(spectrum, norm="ortho"), 2)
    return twice[np.arange(2 * size) >= size - np.resize(prefixes, rows)[:, None]]


def ramped(x: IQ, samples: int = 2 * PER_SYMBOL) -> IQ:
    """Raised-cosine ends, as a transmitter keys itself to keep out of its neighbours' channels."""
    ramp = np.sin(np.linspace(0, np.pi / 2, min(samples, len(x) // 2), dtype=np.float32)) ** 2
    return x * np.concatenate((ramp, np.ones(len(x) - 2 * len(ramp), np.float32), ramp[::-1]))


VOICE_FM: Modem = Mode("narrow-fm", "fm", 10e3 / WIDTH, nominal_hz=10e3), analog.narrow_fm
VOICE_AM: Modem = Mode("am", "am", 7e3 / WIDTH, nominal_hz=7e3), analog.am
BROADCAST_FM: Modem = Mode("wide-fm", "fm", 190e3 / WIDTH, nominal_hz=180e3), analog.wide_fm
DMR: Modem = Mode("dmr", "fsk", 4800 * PER_SYMBOL), _four_level
PAGER: Modem = Mode("pager", "fsk", 6400 * PER_SYMBOL), gfsk(1.5, 0.5)
TETRA: Modem = Mode("tetra", "sc", 18e3 * PER_SYMBOL), _dqpsk
GSM: Modem = Mode("gsm", "fsk", 13e6 / 48 * PER_SYMBOL), gfsk(0.5, 0.3)
