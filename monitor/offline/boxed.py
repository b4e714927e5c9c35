"""The cut-out of a signal that the detector has not boxed. Frequencies are in cycles per sample."""

from typing import Self

import numpy as np
from scipy import special

from models.core.arrays import IQ
from models.dsp.bands import mean_spectrum, occupied_bins
from models.dsp.cutout import Capture, CutOut
from models.training.recorded import Stretch

WHOLE_BAND = (-0.5, 0.5)

_LEAST_BINS, _MOST_BINS, _SAMPLES_PER_BIN = 16, 1024, 16
# The floor is read from this share of the bins, so the signal may fill the rest.
_FLOOR_SHARE = 0.15
# How often noise alone reaches the threshold in any bin.
_FALSE_ALARMS = 0.01
# Hann frames that overlap by half count as this many independent ones for each frame's length.
_FRAMES_PER_LENGTH = 1.9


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


class Boxed(Stretch):
    """A stretch that is cut out as it was measured, without the errors that training adds."""

    @classmethod
    def within(cls, samples: IQ, low: float, high: float, least_width: float) -> Self:
        """A box that is the whole band says nothing of where the signal lies, so it is looked for."""
        if (low, high) == WHOLE_BAND:
            low, high = rough_band(samples)
        return cls(samples, low, high, least_width)

    def band(self, *, as_drawn: bool = False) -> tuple[float, float]:
        """The signal's band within the box, or else the box. It is at least the least width."""
        low, high = self._drawn if as_drawn else self._found
        width = min(max(high - low, self._least_width), 1.0)
        center = float(np.clip((low + high) / 2, width / 2 - 0.5, 0.5 - width / 2))
        return center - width / 2, center + width / 2

    def snr_db(self, band: tuple[float, float]) -> float:
        """With the noise of this band."""
        low, high = self.band()
        return self._snr_db + 10 * float(np.log10((high - low) / (band[1] - band[0])))

    def cut_out(self, band: tuple[float, float], snr_db: float) -> CutOut:
        return Capture(self._samples).cut_out(sum(band) / 2, band[1] - band[0], snr_db)
