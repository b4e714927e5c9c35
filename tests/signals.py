"""Test signals made from first principles, with none of the simulator's code, so that the two can disagree."""

from dataclasses import dataclass, field

import numpy as np
from scipy import signal

NOISE_POWER = 1e-4


def gaussian(rng, count):
    return (rng.standard_normal(count) + 1j * rng.standard_normal(count)) / np.sqrt(2)


def from_frequency(hertz, rate):
    return np.exp(2j * np.pi * np.cumsum(hertz) / rate)


def flat_noise(rng, count, rate, width_hz):
    return np.fft.ifft(np.fft.fft(gaussian(rng, count)) * (np.abs(np.fft.fftfreq(count, 1 / rate)) <= width_hz / 2))


def psk(rng, count, rate, baud, order=4, roll_off=0.35):
    """Root-raised-cosine, or rectangular where `roll_off` is None."""
    step = round(rate / baud)
    symbols = np.exp(2j * np.pi * (rng.integers(order, size=count // step + 1) + 0.5) / order)
    if roll_off is None:
        return np.repeat(symbols, step)[:count]
    impulses = np.zeros(count, complex)
    impulses[::step] = symbols[: len(impulses[::step])]
    slope = np.clip((np.abs(np.fft.fftfreq(count)) * step - (1 - roll_off) / 2) / roll_off, 0, 1)
    return np.fft.ifft(np.fft.fft(impulses) * np.cos(np.pi / 2 * slope))


def fsk(rng, count, rate, baud, deviation_hz, gaussian_bt=None):
    step = round(rate / baud)
    levels = np.repeat(rng.choice([-1.0, 1.0], count // step + 1), step)[:count]
    if gaussian_bt:
        window = signal.windows.gaussian(4 * step + 1, 0.1325 * step / gaussian_bt)
        levels = signal.fftconvolve(levels, window / window.sum(), "same")
    return from_frequency(levels * deviation_hz, rate)


def ook(rng, count, rate, baud):
    """Manchester coded, so never off for more than a bit."""
    step = round(rate / baud / 2)
    bits = rng.integers(2, size=count // step // 2 + 1)
    return np.repeat(np.stack((bits, 1 - bits), 1).ravel(), step)[:count].astype(complex)


def ofdm(rng, count, rate, width_hz, carriers=200):
    size = round(carriers * rate / width_hz)
    grid = np.zeros((count // size + 1, size), complex)
    grid[:, np.arange(carriers) - carriers // 2] = np.exp(0.5j * np.pi * rng.integers(4, size=(len(grid), carriers)))
    bodies = np.fft.ifft(grid)
    return np.hstack((bodies[:, -size // 8 :], bodies)).ravel()[:count]


def sweep(count, rate, width_hz, period_s, exponent=1):
    return from_frequency(width_hz * ((np.arange(count) / rate / period_s % 1) ** exponent - 0.5), rate)


def hops(rng, count, rate, width_hz, dwell_s, channels=12):
    step = round(rate * dwell_s)
    order = np.concatenate([rng.permutation(channels) for _ in range(count // step // channels + 1)])
    return from_frequency(np.repeat(order / (channels - 1) - 0.5, step)[:count] * width_hz, rate)


def tones(rng, count, rate, offsets_hz):
    return sum(np.exp(2j * np.pi * (np.arange(count) * offset / rate + rng.random())) for offset in offsets_hz)


def band_of(x, rate):
    """The centre and width of the 99% band, from one long transform."""
    share = np.cumsum(np.fft.fftshift(np.abs(np.fft.fft(x)) ** 2))
    low, high = (np.searchsorted(share, np.array([0.005, 0.995]) * share[-1]) / len(x) - 0.5) * rate
    return (low + high) / 2, high - low


@dataclass
class Placed:
    start_s: float
    stop_s: float
    offset_hz: float
    bandwidth_hz: float
    power_dbfs: float


@dataclass
class Air:
    """White noise at -40 dBFS, to which signals are added."""

    duration_s: float
    rate: float = 2e6
    seed: int = 0
    placed: list = field(default_factory=list)

    def __post_init__(self):
        self.rng = np.random.default_rng(self.seed)
        self.samples = gaussian(self.rng, self.count(self.duration_s)) * np.sqrt(NOISE_POWER)

    def count(self, seconds):
        return round(seconds * self.rate)

    def add(self, x, start_s, offset_hz, snr_db=None, power_dbfs=None):
        center_hz, width_hz = band_of(x, self.rate)
        if power_dbfs is None:
            power_dbfs = 10 * np.log10(NOISE_POWER * width_hz / self.rate) + snr_db
        x = x * np.sqrt(10 ** (power_dbfs / 10) / np.mean(np.abs(x) ** 2))
        first = self.count(start_s)
        self.samples[first : first + len(x)] += x * np.exp(2j * np.pi * offset_hz / self.rate * np.arange(len(x)))
        self.placed.append(Placed(start_s, start_s + len(x) / self.rate, offset_hz + center_hz, width_hz, power_dbfs))
        return self.placed[-1]
