"""From one of the paper's real series to the cut-out that the monitor's features read. It sees only samples."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft, ndimage, signal, stats

from models.core.arrays import IQ, Array
from models.dsp.bands import occupied_bins
from models.dsp.cutout import Capture
from models.papers.hcpl.jammers import SAMPLES
from models.papers.store import FEATURES_VERSION
from models.recognition import features

# Noise is what is there at all frequencies, at all times, or both.
NOISE_RULES = ("frequency", "time", "both")

# Silence on both sides, so that the cut-out neither fades the series nor widens its box to fill a window.
_PADDING = 2 * SAMPLES
_BLOCK, _QUIET_SHARE = 8, 0.25
_QUIET_LEVEL = stats.chi2.ppf(_QUIET_SHARE, _BLOCK) / _BLOCK
_WINDOW = signal.windows.tukey(SAMPLES, 0.25).astype(np.float32)
_SMOOTHED_BINS = SAMPLES // 64 + 1
# What smoothed noise exceeds in about one series of a hundred.
_VISIBLE = stats.gamma.isf(0.01 / (SAMPLES // 2), _SMOOTHED_BINS) / _SMOOTHED_BINS


@dataclass(frozen=True)
class Box:
    """
    Attributes:
        share: Of the power that shows above the noise, what the box holds.
        least_width: In cycles per sample.
    """

    noise_rule: str
    share: float
    least_width: float


def _spectrum(series: Array) -> Array:
    return np.abs(fft.rfft(series * _WINDOW)) ** 2 / (_WINDOW @ _WINDOW)


def _noise_power(series: Array, rule: str) -> Array:
    blocks = (series**2).reshape(*series.shape[:-1], -1, _BLOCK).mean(axis=-1)
    powers = {
        "frequency": np.median(_spectrum(series), axis=-1) / np.log(2),
        "time": np.quantile(blocks, _QUIET_SHARE, axis=-1) / _QUIET_LEVEL,
    }
    return (np.minimum(*powers.values()) if rule == "both" else powers[rule]) + 1e-12


def estimated_jnr_db(series: Array, noise_rule: str) -> Array:
    """For [..., 1024]."""
    return 10 * np.log10(np.maximum(np.mean(series**2, axis=-1) / _noise_power(series, noise_rule) - 1, 0.01))


def _cut_out(analytic: IQ, visible: Array, box: Box) -> IQ:
    low, high = occupied_bins(visible, box.share)
    center, width = (low + high) / 2 / SAMPLES, max((high - low) / SAMPLES, box.least_width)
    cut = Capture(np.pad(analytic, _PADDING)).cut_out(center, width, 0)
    first = round((_PADDING - cut.skipped) * cut.rate)
    return cut.upright[first : first + round(SAMPLES * cut.rate)]


def cut_outs(series: Array, box: Box) -> Iterator[IQ]:
    """One for each row. Where nothing shows above the noise, all of the power counts."""
    smoothed = ndimage.uniform_filter1d(_spectrum(series), _SMOOTHED_BINS)
    noise = _noise_power(series, box.noise_rule)[:, None]
    visible = np.where(smoothed > _VISIBLE * noise, smoothed - noise, 0)
    visible = np.where(visible.any(axis=1, keepdims=True), visible, smoothed)
    return (_cut_out(*row, box) for row in zip(signal.hilbert(series).astype(np.complex64), visible, strict=True))


def boxed_features(series: Array, box: Box) -> Array:
    return np.array([features.extract(cut, FEATURES_VERSION) for cut in cut_outs(series, box)], np.float16)
