"""From one of the paper's real series to the cut-out that the monitor's views read. It is told nothing but samples."""

from collections.abc import Iterator

import numpy as np
from scipy import fft, ndimage, signal, stats

from models.arrays import IQ, Array
from models.bands import occupied_bins
from models.cutout import Capture
from models.papers.hcpl.jammers import SAMPLES

# In cycles per sample. A narrower box would leave the views under 256 samples.
_LEAST_WIDTH = 1 / 8
# Silence on both sides, so that the cut-out neither fades the series nor widens its box to fill a window.
_PADDING = 2 * SAMPLES
_BLOCK, _QUIET_SHARE = 8, 0.25
_QUIET_LEVEL = stats.chi2.ppf(_QUIET_SHARE, _BLOCK) / _BLOCK
_WINDOW = signal.windows.tukey(SAMPLES, 0.25).astype(np.float32)


def _spectrum(series: Array) -> Array:
    return np.abs(fft.rfft(series * _WINDOW)) ** 2 / (_WINDOW @ _WINDOW)


def _noise_power(series: Array) -> Array:
    """Noise is what is there at all frequencies and at all times."""
    blocks = (series**2).reshape(*series.shape[:-1], -1, _BLOCK).mean(axis=-1)
    over_time = np.quantile(blocks, _QUIET_SHARE, axis=-1) / _QUIET_LEVEL
    return np.minimum(np.median(_spectrum(series), axis=-1) / np.log(2), over_time) + 1e-12


def estimated_jnr_db(series: Array) -> Array:
    """For [..., 1024]."""
    return 10 * np.log10(np.maximum(np.mean(series**2, axis=-1) / _noise_power(series) - 1, 0.01))


def _cut_out(analytic: IQ, visible: Array) -> IQ:
    low, high = occupied_bins(visible, 0.9)
    center, width = (low + high) / 2 / SAMPLES, max((high - low) / SAMPLES, _LEAST_WIDTH)
    cut = Capture(np.pad(analytic, _PADDING)).cut_out(center, width, 0)
    first = round((_PADDING - cut.skipped) * cut.rate)
    return cut.upright[first : first + round(SAMPLES * cut.rate)]


def cut_outs(series: Array) -> Iterator[IQ]:
    """For each row, the band that holds 90% of the power that shows above the noise; or of all, if none shows."""
    smoothed, noise = ndimage.uniform_filter1d(_spectrum(series), 17), _noise_power(series)[:, None]
    visible = np.where(smoothed > 2.5 * noise, smoothed - noise, 0)
    visible = np.where(visible.any(axis=1, keepdims=True), visible, smoothed)
    return map(_cut_out, signal.hilbert(series).astype(np.complex64), visible)
