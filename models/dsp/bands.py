"""Where a spectrum's power lies."""

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Array


def occupied_bins(power: Array, share: float = 0.99) -> tuple[float, float]:
    """The edges between which `share` of the power lies, in bins; bin k reaches from k - 0.5 to k + 0.5.

    Negative values, as left by subtracting noise, cancel against their neighbours.
    """
    tail = (1 - share) / 2

    def edge(values: Array) -> float:
        rising = np.maximum.accumulate(np.concatenate(([0.0], np.cumsum(values, dtype=np.float64))))
        target = tail * float(values.sum(dtype=np.float64))
        if target <= 0:
            return 0.0
        k = int(np.searchsorted(rising, target))
        return k - 1 + float((target - rising[k - 1]) / (rising[k] - rising[k - 1]))

    return edge(power) - 0.5, len(power) - 0.5 - edge(power[::-1])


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
