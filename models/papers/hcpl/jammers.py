"""The nine jammers of Table 1: real series of 1024 samples at 10 MS/s, in white Gaussian noise.

Each generator gives [count, 1024] at any level.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft

from models.core.arrays import Array, Rng
from models.core.labels import JAMMERS

RATE_HZ = 10e6
SAMPLES = 1024
JNRS_DB = tuple(range(-10, 19, 2))
FIRST_PLATEAU_STEP = JNRS_DB.index(10)
PARTS = ("training", "validation", "test")
SYMBOL_SAMPLES = 32
MODULATING_NOISE_HZ = 200e3

_TIME_S = np.arange(SAMPLES) / RATE_HZ
_CARRIERS_HZ = (100e3, 500e3)


def _wave(cycles: Array) -> Array:
    return np.cos(2 * np.pi * (cycles % 1).astype(np.float32))


def _carrier_cycles(rng: Rng, count: int) -> Array:
    return rng.uniform(*_CARRIERS_HZ, (count, 1)) * _TIME_S + rng.random((count, 1))


def single_tone(rng: Rng, count: int) -> Array:
    return _wave(_carrier_cycles(rng, count))


def multitone(rng: Rng, count: int) -> Array:
    tones = rng.integers(2, 11, (count, 1))
    return np.sum([single_tone(rng, count) * (tone < tones) for tone in range(10)], axis=0)


def pulse(rng: Rng, count: int) -> Array:
    """White Gaussian noise, switched on for a share of each period."""
    period_s, duty = rng.uniform(2.5e-6, 10e-6, (count, 1)), rng.uniform(1 / 8, 1 / 2, (count, 1))
    is_on = (_TIME_S / period_s + rng.random((count, 1))) % 1 < duty
    return rng.standard_normal((count, SAMPLES), np.float32) * is_on


def hopping(rng: Rng, count: int) -> Array:
    """Each hop draws one of the example's 20 frequencies, and a phase."""
    channels_hz = rng.uniform(*_CARRIERS_HZ, (count, 20))
    hop = (_TIME_S / rng.uniform(3.2e-6, 6.4e-6, (count, 1)) + rng.random((count, 1))).astype(np.intp)
    rows, shape = np.arange(count)[:, None], (count, hop.max() + 1)
    hops_hz = channels_hz[rows, rng.integers(20, size=shape)]
    return _wave(hops_hz[rows, hop] * _TIME_S + rng.random(shape)[rows, hop])


def _sweep(rng: Rng, count: int, power: int) -> Array:
    start_hz, stop_hz = rng.uniform(50e3, 100e3, (count, 1)), rng.uniform(300e3, 1000e3, (count, 1))
    rise = (np.arange(SAMPLES) / SAMPLES) ** power / (power + 1)
    return _wave((start_hz + (stop_hz - start_hz) * rise) * _TIME_S + rng.random((count, 1)))


def linear_sweep(rng: Rng, count: int) -> Array:
    return _sweep(rng, count, 1)


def quadratic_sweep(rng: Rng, count: int) -> Array:
    return _sweep(rng, count, 2)


def _keyed(rng: Rng, count: int, phases: int) -> Array:
    symbols = rng.integers(phases, size=(count, SAMPLES // SYMBOL_SAMPLES))
    return _wave(_carrier_cycles(rng, count) + symbols.repeat(SYMBOL_SAMPLES, axis=1) / phases)


def bpsk(rng: Rng, count: int) -> Array:
    return _keyed(rng, count, 2)


def qpsk(rng: Rng, count: int) -> Array:
    return _keyed(rng, count, 4)


def noise_fm(rng: Rng, count: int) -> Array:
    """The coefficient is the root-mean-square deviation over the bandwidth of the flat modulating noise."""
    length = 4 * SAMPLES
    bins = round(MODULATING_NOISE_HZ / RATE_HZ * length)
    spectrum = rng.standard_normal((count, bins + 1, 2), np.float32).view(np.complex64)[..., 0]
    noise = fft.irfft(spectrum, length)[:, :SAMPLES] * length / (2 * np.sqrt(bins))
    deviation_hz = rng.uniform(0.125, 0.933, (count, 1)) * MODULATING_NOISE_HZ * noise
    return _wave(_carrier_cycles(rng, count) + deviation_hz.cumsum(axis=1) / RATE_HZ)


GENERATORS: dict[str, Callable[[Rng, int], Array]] = {
    "single-tone": single_tone,
    "multitone": multitone,
    "pulse": pulse,
    "hopping": hopping,
    "linear-sweep": linear_sweep,
    "quadratic-sweep": quadratic_sweep,
    "bpsk": bpsk,
    "qpsk": qpsk,
    "noise-fm": noise_fm,
}


def _unit_power(x: Array) -> Array:
    return (x / np.sqrt(np.mean(x**2, axis=1, keepdims=True))).astype(np.float32)


def examples(jammer: str, part: str, count: int, seed: int) -> Array:
    """float32 [JNRs, count, 1024], each of mean power 1.

    The JNR is the jammer's mean power over that of the noise in the whole band. Each jammer, part and JNR has its
    own random stream, so that a class has the same examples in every split.
    """
    out = np.empty((len(JNRS_DB), count, SAMPLES), np.float32)
    for step, jnr_db in enumerate(JNRS_DB):
        rng = np.random.default_rng([seed, JAMMERS.index(jammer), PARTS.index(part), step])
        clean = _unit_power(GENERATORS[jammer](rng, count)) * np.float32(10 ** (jnr_db / 20))
        out[step] = _unit_power(clean + rng.standard_normal(clean.shape, np.float32))
    return out
