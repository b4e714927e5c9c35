"""The cut-out of a signal that the detector has not boxed. Frequencies are in cycles per sample."""

from typing import Self

import numpy as np
from scipy import special

from models.core.arrays import IQ
from models.dsp.bands import mean_spectrum, occupied_bins
from models.dsp.cutout import Capture, CutOut

WHOLE_BAND = (-0.5, 0.5)

_LEAST_BINS, _MOST_BINS, _SAMPLES_PER_BIN = 16, 1024, 16
# The floor is read from this share of the bins, so the signal may fill the rest.
_FLOOR_SHARE = 0.15
# How often noise alone reaches the threshold in any bin.
_FALSE_ALARMS = 0.01
# Hann frames that overlap by half count as this many independent ones for each frame's length.
_FRAMES_PER_LENGTH = 1.9
# For a box that leaves no floor beside it to measure against.
_ASSUMED_SNR_DB = 20.0


def rough_band(samples: IQ) -> tuple[float, float]:
    """A box around all that stands above the noise, as a person would draw it. The whole band if nothing does."""
    bins = int(np.clip(2 ** int(np.log2(len(samples) / _SAMPLES_PER_BIN)), _LEAST_BINS, _MOST_BINS))
    spectrum, frames = mean_spectrum(samples, bins), _FRAMES_PER_LENGTH * len(samples) / bins
    # A bin of noise follows a gamma distribution.
    low_ratio, high_ratio = special.gammaincinv(frames, (_FLOOR_SHARE, 1 - _FALSE_ALARMS / bins)) / frames
    floor = np.quantile(spectrum, _FLOOR_SHARE) / low_ratio
    excess = np.where(spectrum > max(high_ratio, 1.5) * floor, spectrum - floor, 0)
    if not excess.any():
        return WHOLE_BAND
    low, high = occupied_bins(excess)
    return max(low / bins - 0.5, -0.5), min(high / bins - 0.5, 0.5)


class Boxed:
    """Samples from within a box, and what a detector would measure there.

    Attributes:
        drawn, found: The box, and the signal's 99% band in it.
        power: Within the box.
    """

    def __init__(self, samples: IQ, low: float, high: float, least_width: float) -> None:
        self.samples, self.least_width = samples, least_width
        self.drawn = self.found = (low, high)
        bins = _MOST_BINS if len(samples) >= 16 * _MOST_BINS else _MOST_BINS // 8
        spectrum = mean_spectrum(samples, bins)
        first, stop = int((low + 0.5) * (bins - 1)), int((high + 0.5) * (bins - 1)) + 2
        inside = spectrum[first:stop]
        self.power = float(inside.sum())
        self.found_snr_db = _ASSUMED_SNR_DB
        if high - low < 0.7:
            floor = float(np.quantile(np.append(spectrum[:first], spectrum[stop:]), 0.3)) + 1e-30
            if inside.max() > 4 * floor:
                edges = occupied_bins(np.where(inside > 2 * floor, inside - floor, 0))
                self.found = ((first + edges[0]) / bins - 0.5, (first + edges[1]) / bins - 0.5)
            noise = floor * bins * max(self.found[1] - self.found[0], least_width)
            self.found_snr_db = float(
                np.clip(10 * np.log10(max(self.power - floor * len(inside), 1e-30) / noise), -10, 60)
            )

    @classmethod
    def within(cls, samples: IQ, low: float, high: float, least_width: float) -> Self:
        """A box that is the whole band says nothing of where the signal lies, so it is looked for."""
        if (low, high) == WHOLE_BAND:
            low, high = rough_band(samples)
        return cls(samples, low, high, least_width)

    def band(self, *, as_drawn: bool = False) -> tuple[float, float]:
        """The signal's band within the box, or else the box. It is at least the least width."""
        low, high = self.drawn if as_drawn else self.found
        width = min(max(high - low, self.least_width), 1.0)
        center = float(np.clip((low + high) / 2, width / 2 - 0.5, 0.5 - width / 2))
        return center - width / 2, center + width / 2

    def snr_db(self, band: tuple[float, float]) -> float:
        """With the noise of this band."""
        low, high = self.band()
        return self.found_snr_db + 10 * float(np.log10((high - low) / (band[1] - band[0])))

    def cut_out(self, band: tuple[float, float], snr_db: float) -> CutOut:
        return Capture(self.samples).cut_out(sum(band) / 2, band[1] - band[0], snr_db)
