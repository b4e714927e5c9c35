"""Tests on the samples themselves of whether two bands are parts of one transmission."""

from collections.abc import Sequence
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from scipy import fft

from models.core.arrays import Array
from models.dsp.transforms import fast_size, long_fft, size_within
from monitor.core.iq_history import Segment, fullest
from monitor.detect.spectra import Resolution
from monitor.track.track import Track

_MOST_SAMPLES = 1 << 18
_LEAST_CORRELATION = 0.08
_DEVIATIONS = 5.0
_CLOSE_AGREEMENT = 0.5

_Span = tuple[int, int]


class Patch(NamedTuple):
    """What these tests need of a track."""

    core: slice
    first_row: int
    last_row: int
    blur_rows: int = 1


class Envelopes:
    """Holds the transforms of one step, which many pairs of tracks share."""

    def __init__(self, segments: Sequence[Segment], resolution: Resolution) -> None:
        self._segments, self._resolution = segments, resolution
        self._modulated: dict[tuple[int, ...], bool] = {}
        self._spectra: dict[_Span, Array] = {}
        self._envelopes: dict[tuple[_Span, int, int], Array] = {}

    def _span(self, *tracks: Track | Patch) -> _Span | None:
        """The latest samples in which all were on the air, clear of their edges. None if those are too few."""
        blur, per_row = max(track.blur_rows for track in tracks), self._resolution.row_samples
        first, stop = max(t.first_row for t in tracks) + blur + 1, min(t.last_row for t in tracks) - blur
        stop_sample = self._resolution.sample_at(stop)
        first_sample = stop_sample - (stop - first) * per_row
        segment = fullest(self._segments, first_sample, stop_sample, _MOST_SAMPLES)
        stop_sample = min(stop_sample, segment.stop)
        count = min(stop_sample - max(first_sample, segment.start), _MOST_SAMPLES)
        return (stop_sample - size_within(count), stop_sample) if count >= 2 * self._resolution.bins else None

    def _lines(self, span: _Span, numbers: Array) -> Array:
        """Of the span's transform, numbered from the lowest frequency."""
        if span not in self._spectra:
            self._spectra[span] = long_fft(fullest(self._segments, *span, _MOST_SAMPLES).read(*span))
        return self._spectra[span][numbers - (span[1] - span[0]) // 2]

    def _band(self, span: _Span, core: slice) -> Array:
        per_bin = (count := span[1] - span[0]) / self._resolution.bins
        first, stop = max(0, int((core.start - 0.5) * per_bin)), min(count, int((core.stop - 0.5) * per_bin) + 2)
        band = self._lines(span, np.arange(first, stop))
        return band * (1 / (np.abs(band).max() + 1e-30))

    def _envelope_spectrum(self, span: _Span, core: slice) -> Array:
        key = (span, core.start, core.stop)
        if key not in self._envelopes:
            band = self._band(span, core)
            # The conjugate of the band's samples, which has their envelope.
            x = long_fft(band.conj(), fast_size(2 * len(band)))
            envelope = long_fft(np.square(np.abs(x)))[: len(band)].astype(np.complex128)
            self._envelopes[key] = envelope[1:] / (envelope[0].real + 1e-300)
        return self._envelopes[key]

    def covariance(self, a: Track | Patch, b: Track | Patch, is_likely: bool, least: float = 0.0) -> float:
        """Of their powers, each over its mean. Zero unless it is well beyond chance.

        FSK tones give a negative one, and the parts of a pulsed signal a positive one. Two strictly periodic
        envelopes agree by chance whenever their periods do; where other signs make a reason `is_likely`, a close
        agreement is believed all the same.
        """
        if (span := self._span(a, b)) is None:
            return 0.0
        one, two = self._envelope_spectrum(span, a.core), self._envelope_spectrum(span, b.core)
        shared = min(len(one), len(two))
        strongest = 0.0
        # Slow patterns drown in a wide band's fast noise, so each tenfold narrower range gets its own test.
        while shared >= 16:
            powers = np.abs(one[:shared]) ** 2, np.abs(two[:shared]) ** 2
            scale = np.sqrt(powers[0].sum() * powers[1].sum()) + 1e-300
            correlation = np.vdot(one[:shared], two[:shared]).real / scale
            # Bartlett's variance, which allows for envelopes that are slow or periodic.
            by_chance = np.sqrt(powers[0] @ powers[1] / 2) / scale
            needed = min(_DEVIATIONS * by_chance, _CLOSE_AGREEMENT if is_likely and shared >= 64 else 1)
            if abs(correlation) > max(_LEAST_CORRELATION, least, needed):
                strongest = max(strongest, float(2 * correlation * scale), key=abs)
            shared //= 10
        return strongest

    def is_modulated(self, track: Track | Patch) -> bool:
        """Whether its power is spread over its band, where a tone's lies in a few lines. False if too short to tell."""
        key = (track.core.start, track.core.stop, track.first_row, track.last_row)
        if key not in self._modulated:
            self._modulated[key] = self._is_modulated(track)
        return self._modulated[key]

    def _is_modulated(self, track: Track | Patch) -> bool:
        if (span := self._span(track)) is None or len(band := self._band(span, track.core)) < 48:
            return False
        power = np.sort(np.abs(band) ** 2)
        # The median of noise powers is ln 2 of their mean.
        noise = power[len(power) // 2] / np.log(2) * len(power)
        lines = power[-max(4, len(power) // 32) :].sum()
        return bool(lines < 0.5 * power.sum() and (lines < power.sum() - noise or lines < 0.25 * power.sum()))

    def are_channels(self, cuts: list[int], first_row: int, last_row: int) -> bool:
        """Whether the bands between these bins are modulated each by itself, going by a few pairs of them."""
        teeth = [Patch(slice(low, high), first_row, last_row) for low, high in pairwise(cuts)]
        pairs = [teeth[at : at + 2] for at in range(0, len(teeth) - 1, len(teeth) // 5)]
        apart = [self.is_modulated(a) and self.is_modulated(b) and not self.covariance(a, b, True) for a, b in pairs]
        return sum(apart) >= 0.8 * len(apart)

    def are_in_step(self, core: slice, track: Track) -> bool:
        """Whether the beat between a band and a track is a few pure lines, as that of two messages never is."""
        if (span := self._span(track)) is None:
            return False
        one, two = self._band(span, core), self._band(span, track.core)
        size = fft.next_fast_len(len(one) + len(two))
        beat = np.sort(np.abs(fft.fft(fft.ifft(one, size) * fft.ifft(two, size).conj() * np.hanning(size))) ** 2)
        lines = min(48, min(len(one), len(two)) // 6)
        return lines >= 3 and bool(beat[-lines:].sum() > 0.7 * beat.sum())

    def is_mirrored(self, track: Track) -> bool:
        """Whether a track's band holds the conjugate of what lies at the opposite frequencies."""
        if (span := self._span(track)) is None:
            return True
        per_bin = (count := span[1] - span[0]) / self._resolution.bins
        own = np.arange(max(1, int((track.core.start - 0.5) * per_bin)), int((track.core.stop - 0.5) * per_bin))
        here, there = (self._lines(span, each).astype(np.complex128) for each in (own, count // 2 * 2 - own))
        return bool(abs(here @ there) > 0.3 * np.linalg.norm(here) * np.linalg.norm(there))
