"""Whether the envelopes of two bands move together or against each other, as parts of one transmission do."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from models.arrays import Array
from monitor.analysis.backlog import Backlog
from monitor.analysis.track import Track
from monitor.spectrum import Resolution

_MOST_SAMPLES = 1 << 18
_LEAST_CORRELATION = 0.08
_DEVIATIONS = 5.0


@dataclass
class Envelopes:
    """Holds the transforms of one step, which many pairs of tracks share."""

    backlog: Backlog
    resolution: Resolution

    def __post_init__(self) -> None:
        self._spectra: dict[tuple[int, int], Array] = {}
        self._envelopes: dict[tuple[int, int, int, int], Array] = {}

    def _envelope_spectrum(self, start: int, count: int, core: slice) -> Array:
        if (start, count) not in self._spectra:
            self._spectra[start, count] = fft.fftshift(fft.fft(self.backlog.read(start, start + count)))
        key = (start, count, core.start, core.stop)
        if key not in self._envelopes:
            per_bin = count / self.resolution.bins
            band = self._spectra[start, count][
                max(0, int((core.start - 0.5) * per_bin)) : int((core.stop - 0.5) * per_bin) + 2
            ]
            x = fft.ifft(band / (np.abs(band).max() + 1e-30), fft.next_fast_len(2 * len(band)))
            self._envelopes[key] = fft.rfft(x.real**2 + x.imag**2)[1 : len(band)].astype(np.complex128)
        return self._envelopes[key]

    def correlation(self, a: Track, b: Track) -> float:
        """While both were on the air. Zero unless it is well beyond chance."""
        blur = max(a.blur_rows, b.blur_rows)
        first, stop = max(a.first_row, b.first_row) + blur + 1, min(a.last_row, b.last_row) - blur
        stop_sample = stop * self.resolution.row_samples + self.resolution.hop // 2
        count = min((stop - first) * self.resolution.row_samples, _MOST_SAMPLES, stop_sample - self.backlog.start)
        if count < 2 * self.resolution.bins:
            return 0.0
        count = fft.prev_fast_len(count)
        one, two = (self._envelope_spectrum(stop_sample - count, count, track.core) for track in (a, b))
        shared = min(len(one), len(two))
        strongest = 0.0
        # Slow patterns drown in a wide band's fast noise, so each tenfold narrower range gets its own test.
        while shared >= 16:
            powers = np.abs(one[:shared]) ** 2, np.abs(two[:shared]) ** 2
            scale = np.sqrt(powers[0].sum() * powers[1].sum()) + 1e-300
            correlation = np.vdot(one[:shared], two[:shared]).real / scale
            # Bartlett's variance, which allows for envelopes that are slow or periodic.
            by_chance = np.sqrt(powers[0] @ powers[1] / 2) / scale
            if abs(correlation) > max(_LEAST_CORRELATION, _DEVIATIONS * by_chance, abs(strongest)):
                strongest = float(correlation)
            shared //= 10
        return strongest
