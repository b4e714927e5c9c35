"""Where a spectrum's power lies."""

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Array
from models.dsp.kernels.profiles import tail_edge


def occupied_bins(power: Array, share: float = 0.99) -> tuple[float, float]:
    """The edges between which `share` of the power lies, in bins; bin k reaches from k - 0.5 to k + 0.5.

    Negative values, as left by subtracting noise, cancel against their neighbours.
    """
    values, tail = np.array(power, np.float64), (1 - share) / 2
    return tail_edge(values, tail, False) - 0.5, len(power) - 0.5 - tail_edge(values, tail, True)


def mean_spectrum(samples: IQ, bins: int) -> Array:
    """Hann-windowed power per bin, lowest frequency first; the bins sum to the mean power."""
    padded = np.pad(samples, (bins // 2, bins))
    frames = np.lib.stride_tricks.sliding_window_view(padded, bins)[:: bins // 2]
    power = (np.abs(fft.fft(frames * np.hanning(bins).astype(np.float32))) ** 2).sum(axis=0)
    return fft.fftshift(power) * (np.vdot(samples, samples).real / len(samples) / max(float(power.sum()), 1e-30))


def occupied_band(samples: IQ, bins: int = 1024) -> tuple[float, float]:
    """The low and high edge of the 99% band, in cycles per sample."""
    low, high = occupied_bins(mean_spectrum(samples, bins))
    return low / bins - 0.5, high / bins - 0.5


def quantiles(values: Array, *shares: float) -> list[float]:
    """As `np.quantile` of one short series, in a tenth of its time."""
    return np.interp(np.multiply(shares, len(values) - 1), np.arange(len(values)), np.sort(values)).tolist()
