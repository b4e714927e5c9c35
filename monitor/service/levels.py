"""What a sensor that is left running adds to each status: its position, its noise floor, and protected bands' power."""

import math

import msgspec
import numpy as np

from monitor.detect.spectra import Spectra
from monitor.schema.messages import BandPower, Status
from monitor.schema.settings import Band, Settings


class Levels:
    """The levels cover the spectra since the status before."""

    def __init__(self, settings: Settings) -> None:
        self._position, self._bands_hz = settings.position, settings.protected_bands_hz
        self._latest: Spectra | None = None
        self._sums: dict[Band, tuple[float, int]] = {}

    def add(self, spectra: Spectra) -> None:
        self._latest, (rows, bins), tuning = spectra, spectra.power.shape, spectra.tuning
        if tuning.center_hz is None or not rows:
            return
        for band_hz in self._bands_hz:
            # Bin number `bins // 2` is centred on the tuning.
            first, last = (
                round((edge - tuning.center_hz) / tuning.sample_rate_hz * bins) + bins // 2 for edge in band_hz
            )
            if last >= 0 and first < bins:
                power, count = self._sums.get(band_hz, (0.0, 0))
                self._sums[band_hz] = power + float(spectra.power[:, max(first, 0) : last + 1].sum()), count + rows

    def stamp(self, status: Status) -> Status:
        floor_dbfs_hz = None
        if spectra := self._latest:
            floor = spectra.floor[len(spectra.floor) // 2 :] if spectra.tuning.one_sided else spectra.floor
            floor_dbfs_hz = _decibels(float(np.median(floor)) * len(spectra.floor) / spectra.tuning.sample_rate_hz)
        levels = ((band_hz, _decibels(power / count)) for band_hz, (power, count) in sorted(self._sums.items()))
        protected = tuple(BandPower(*band_hz, level) for band_hz, level in levels if level is not None)
        self._latest, self._sums = None, {}
        return msgspec.structs.replace(
            status, position=self._position, floor_dbfs_hz=floor_dbfs_hz, protected=protected
        )


def _decibels(power: float) -> float | None:
    return round(10 * math.log10(power), 1) if 0 < power < math.inf else None
