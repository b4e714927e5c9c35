"""The parts that signals are built from. Frequencies are in cycles per sample.

A generator is `f(rng, count) -> IQ`. It draws its own parameters and fills roughly a quarter of the band, at any
level; whoever places it in a scene resamples and scales it.
"""

from collections.abc import Callable, Sequence
from typing import TypeVar

import numpy as np
from scipy import fft, ndimage

from models.core.arrays import IQ, Array, Rng
from models.dsp.transforms import long_fft, long_ifft

Generator = Callable[[Rng, int], IQ]
T = TypeVar("T")

WIDTH = 0.25


def chance(rng: Rng, probability: float) -> bool:
    return bool(rng.random() < probability)


def pick(rng: Rng, options: Sequence[T]) -> T:
    return options[int(rng.integers(len(options)))]


def log_uniform(rng: Rng, low: float, high: float) -> float:
    """`high` wins where the two cross, so that a bound drawn from the signal's length always holds."""
    return float(np.exp(rng.uniform(np.log(min(low, high)), np.log(high))))


def amplitude(db: float) -> float:
    return float(10 ** (db / 20))


def power(x: Array) -> float:
    return float(np.vdot(x, x).real) / len(x)


def unit(x: Array) -> Array:
    """Scaled to a mean power of 1."""
    return x * np.float32(1 / np.sqrt(max(power(x), 1e-30)))


def phasor(turns: Array) -> IQ:
    """exp(2 pi j turns). Whole turns go first, so that single precision holds over any length."""
    angle = (turns - np.rint(turns)).astype(np.float32) * np.float32(2 * np.pi)
    out = np.empty(angle.shape, np.complex64)
    out.real, out.imag = np.cos(angle), np.sin(angle)
    return out


def oscillator(frequency: Array) -> IQ:
    """A carrier that follows `frequency` with continuous phase."""
    return phasor(np.cumsum(frequency, dtype=np.float64))


def tone(rng: Rng, count: int, frequency: float) -> IQ:
    return phasor(np.arange(count) * frequency + rng.random())


def white(rng: Rng, count: int) -> IQ:
    """Circular Gaussian noise of power 1."""
    return (rng.standard_normal(2 * count, dtype=np.float32) * np.float32(np.sqrt(0.5))).view(np.complex64)


def filtered(x: Array, response: Callable[[Array], Array]) -> IQ:
    size = fft.next_fast_len(len(x))
    gain = response(fft.fftfreq(size).astype(np.float32))
    return long_ifft((long_fft(x.astype(np.complex64, copy=False), size) * gain).astype(np.complex64))[: len(x)]


def low_pass(cutoff: float, order: float = 8) -> Callable[[Array], Array]:
    """A Butterworth magnitude response."""
    return lambda f: 1 / np.sqrt(1 + np.minimum(np.abs(f) / np.float32(cutoff), 30) ** np.float32(2 * order))


def band_noise(rng: Rng, count: int, width: float) -> IQ:
    """Gaussian noise of power 1, flat over `width`."""
    size = fft.next_fast_len(count)
    half = int(np.clip(width * size / 2, 1, (size - 1) // 2))
    spectrum = np.zeros(size, np.complex64)
    spectrum[np.arange(-half, half + 1)] = white(rng, 2 * half + 1)
    return unit(long_ifft(spectrum)[:count])


def wander(rng: Rng, count: int, samples_per_knot: float) -> Array:
    """A real random curve of about unit variance that changes course every `samples_per_knot`."""
    knots = rng.standard_normal(int(count / samples_per_knot) + 4)
    coarse = ndimage.gaussian_filter1d(np.repeat(knots, 8), 3.0) * 1.25
    return np.interp(
        np.arange(count) * (8 / samples_per_knot) + 8 * rng.random(), np.arange(len(coarse)), coarse
    ).astype(np.float32)


def hold(values: Array, count: int, samples_each: float) -> Array:
    """Each value in turn for `samples_each`, starting over when they run out."""
    return np.take(values, (np.arange(count) / samples_each).astype(np.intp), mode="wrap")


def runs(values: Array, lengths: Array, count: int) -> Array:
    """Each value for its length in samples, starting over when they run out."""
    edges = np.minimum(np.rint(np.cumsum(lengths)), count).astype(np.intp)
    return np.resize(np.repeat(values, np.diff(edges, prepend=0)), count)


def smooth(x: Array, samples: float) -> Array:
    """Round off the steps of a real curve over about `samples`."""
    size = max(1, round(samples))
    return ndimage.uniform_filter1d(ndimage.uniform_filter1d(x.astype(np.float32), size), size)


def sawtooth(rng: Rng, count: int, period: float) -> Array:
    """From 0 to 1 once per period, from a random start."""
    position = np.arange(count) / period + rng.random()
    return (position - np.floor(position)).astype(np.float32)


def resample(x: Array, count: int) -> IQ:
    """The same stretch of time in `count` samples; what does not fit the new band is dropped."""
    half = (min(len(x), count) - 1) // 2
    kept = np.arange(-half, half + 1)
    spectrum = np.zeros(count, np.complex64)
    spectrum[kept] = long_fft(x)[kept]
    return long_ifft(spectrum) * np.float32(count / len(x))
