"""Choosing the stretch of a track to show to the recognisers, and cutting it out."""

from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import fft, ndimage

from models.core.arrays import Array
from models.dsp import decimation
from models.dsp.bands import mean_spectrum, occupied_bins
from models.dsp.cutout import FFT_SAMPLES, MOST_REACH, RATE_PER_WIDTH, Capture, CutOut
from monitor.core.iq_history import Segment, fullest
from monitor.detect.masks import stretches
from monitor.detect.spectra import Resolution
from monitor.track.report import TrackReport

# A carrier's own band is no wider than a bin, but whether it carries speech shows only in a voice channel.
_LEAST_WIDTH_HZ = 8000.0
_MOST_CAPTURE_SAMPLES = 1 << 22
# Sweeps and hops can be far slower than their width suggests, and HAFRNet's traces take any length.
_AGILE_LENGTH = 8
_LEAST_BOX_SAMPLES = 64
_BRIEF_ROWS = 24
_NARROW_BINS = 24
_MOST_SNAPSHOTS_AT_ONCE = 3
_CLEAR_SNR_DB = 10.0
_LEAST_TURNS = 3.0
_LEAST_FACTOR, _LEAST_SAMPLES_TO_THIN = 2, 1 << 16


@dataclass(frozen=True)
class Snapshot:
    """
    Attributes:
        start, stop: In samples, as the tuning's timeline numbers them.
        center: Of the cut-out, in cycles per sample.
        band: For a narrow emission, its 99% band measured more finely than the bins allow; in cycles per sample.
        is_trimmed: It holds a whole brief burst, whose edges were found more finely than the rows allow.
    """

    cut: CutOut
    start: int
    stop: int
    center: float
    band: tuple[float, float] | None
    is_trimmed: bool

    @cached_property
    def is_off_centre(self) -> bool:
        """It is mostly one tone, which turns several times against the tuning."""
        count = len(self.cut.samples)
        spectrum = np.abs(fft.fft(self.cut.upright * np.hanning(count).astype(np.float32))) ** 2
        peak = int(spectrum.argmax())
        turns = (fft.fftfreq(count)[peak] + self.center / self.cut.rate) * count
        return bool(abs(turns) > _LEAST_TURNS and np.roll(spectrum, 2 - peak)[:5].sum() > 0.5 * spectrum.sum())


class Channeliser:
    """Takes the snapshots of one step. Tracks that want the same stretch share its transform."""

    def __init__(
        self, segments: list[Segment], resolution: Resolution, floor: Array, tracks: list[TrackReport]
    ) -> None:
        self._segments, self._resolution, self._floor, self._tracks = segments, resolution, floor, tracks
        self._captures: dict[tuple[int, int], Capture] = {}

    def _cycles(self, bin_position: float) -> float:
        return bin_position / self._resolution.bins - 0.5

    def _capture(self, segment: Segment, start: int, stop: int, center: float, width: float) -> Capture:
        """A long stretch is first thinned out around the band, which costs a tenth of transforming it whole."""
        factor = Capture.factor_for(width, stop - start)
        if factor >= _LEAST_FACTOR and stop - start >= max(_LEAST_SAMPLES_TO_THIN, 256 * factor):
            thinned = decimation.decimate(segment.read, start, stop, center, factor)
            return Capture(thinned, factor, decimation.margin(factor))
        if (start, stop) not in self._captures:
            self._captures[start, stop] = Capture(segment.read(start, stop))
        return self._captures[start, stop]

    def _blocked(self, track: TrackReport, width: float) -> list[tuple[float, float]]:
        """Neighbours, and narrow emissions inside it that would take over the picture."""
        mask = np.zeros(self._resolution.bins, bool)
        for other in self._tracks:
            is_in_view = abs(other.center - track.center) < MOST_REACH * width * self._resolution.bins + other.width
            is_meanwhile = other.first_row <= track.last_row and other.heard_row >= track.first_row
            if other is not track and other.box is None and is_in_view and is_meanwhile:
                is_intruder = other.level > (0.1 if other.width < track.width / 12 else 3) * track.level
                is_intruder &= other.width < track.width / 4
                # The 1% outside a far stronger intruder's band can still outweigh the track.
                taken = other.profile > 0 if is_intruder else np.zeros_like(mask)
                taken[other.core] = True
                taken[track.core] &= is_intruder
                mask |= taken & (other.profile > 3 * track.profile)
        return [(self._cycles(low - 0.5), self._cycles(high - 0.5)) for low, high in stretches(mask)]

    def _busiest(self, track: TrackReport, first: int, stop: int, count: int) -> tuple[int, int]:
        """The `count` samples between `first` and `stop` in which the track sent most, or simply the last ones."""
        per_row = self._resolution.row_samples
        first_row = max(-(-first // per_row), track.recent_stop - len(track.recent))
        rows = max(1, count // per_row)
        powers = track.powers(first_row, stop // per_row)
        if len(powers) > rows:
            sums = np.convolve(np.minimum(powers / track.level, 2), np.ones(rows), "valid")
            if sums[-1] < 0.6 * sums.max():
                stop = min(
                    stop, max(first + count, self._resolution.sample_at(first_row + int(np.argmax(sums)) + rows))
                )
        return max(first, stop - count), stop

    def _trimmed(self, cut: CutOut, start: int, stop: int) -> tuple[int, int]:
        level = ndimage.uniform_filter1d(np.abs(cut.samples) ** 2, 15)
        on = np.flatnonzero(level > 0.3 * float(level @ level / level.sum()))
        start += cut.skipped
        return start + int(on[0] / cut.rate), min(stop, start + int((on[-1] + 1) / cut.rate) + 1)

    def _fine_band(self, cut: CutOut, center: float) -> tuple[float, float]:
        bins = int(np.clip(fft.prev_fast_len(len(cut.samples) // 12), 32, 512)) // 2 * 2
        spectrum = mean_spectrum(cut.upright, bins)
        noise = 1 / (10 ** (cut.snr_db / 10) + 1.45) / (bins / RATE_PER_WIDTH)
        least = noise * (1.1 + 4 * np.sqrt(bins / len(cut.samples) / 2))
        low, high = occupied_bins(np.where(spectrum > min(least, spectrum.max() / 2), spectrum - noise, 0))
        return center + (low / bins - 0.5) * cut.rate, center + (high / bins - 0.5) * cut.rate

    def _of_boxes(self, track: TrackReport, since: int) -> list[Snapshot]:
        """For a track whose place is known to the sample: its longest stretches that are new, or else its latest."""
        boxes = [box for box in track.boxes if box.stop > since] or [track.boxes[-1]]
        snapshots = []
        for box in sorted(sorted(boxes, key=lambda each: each.start - each.stop)[:_MOST_SNAPSHOTS_AT_ONCE]):
            center, width = (box.low + box.high) / 2, box.high - box.low
            count = min(int(FFT_SAMPLES / RATE_PER_WIDTH / width), _MOST_CAPTURE_SAMPLES)
            segment = fullest(self._segments, box.start, box.stop, count)
            stop = min(box.stop, segment.stop)
            if stop - (start := max(box.start, stop - count, segment.start)) >= _LEAST_BOX_SAMPLES:
                noise = float(self._floor[track.core].mean()) * width * self._resolution.bins
                snr_db = 10 * float(np.log10(track.local_snr or track.power / noise))
                cut = self._capture(segment, start, stop, center, width).cut_out(
                    center, width, snr_db, track.neighbours
                )
                snapshots.append(Snapshot(cut, start, stop, center, None, False))
        return snapshots

    def snapshots(self, track: TrackReport, since: int, fresh_from: int | None, snr_floor_db: float) -> list[Snapshot]:
        """Up to three, of what the track sent after sample `since` if that fills one, or else of its latest."""
        if track.boxes:
            return self._of_boxes(track, since)
        resolution = self._resolution
        center = self._cycles(track.center)
        width = max(track.extent / resolution.bins, min(_LEAST_WIDTH_HZ / resolution.sample_rate_hz, 1 / 6))
        noise = float(self._floor[track.core].mean()) * width * resolution.bins
        snr_db = max(10 * float(np.log10((track.level if fresh_from else track.power) / noise)), snr_floor_db)
        blocked = self._blocked(track, width)
        length = FFT_SAMPLES * (_AGILE_LENGTH if track.is_agile else 1)
        count = min(int(length / RATE_PER_WIDTH / width), _MOST_CAPTURE_SAMPLES)
        first = fresh_from or resolution.sample_at(track.uncovered_row if since else track.first_row)
        stop = resolution.sample_at(track.last_row + 1)
        segment = fullest(self._segments, first, stop, count)
        first, stop = max(first, segment.start), min(stop, segment.stop)
        if stop - first < resolution.hop // 2:
            return []

        is_trimmed = track.is_over and track.rows <= _BRIEF_ROWS and snr_db > 0 and track.blur_rows == 1
        if is_trimmed:
            first, stop = (
                max(first - resolution.hop, segment.start),
                min(stop + resolution.hop, segment.stop),
            )
            first, stop = self._trimmed(
                self._capture(segment, first, stop, center, width).cut_out(center, width, snr_db, blocked), first, stop
            )
            spans = [(first, stop)]
        else:
            # A first verdict may make floor of what is weak or was there all along, and is final for what is over.
            is_decisive = not since and (track.is_over or track.from_first_sample or snr_db < _CLEAR_SNR_DB)
            parts = int(np.clip((stop - max(first, since)) // count, 1, _MOST_SNAPSHOTS_AT_ONCE if is_decisive else 1))
            edges = np.linspace(min(max(first, since), max(first, stop - count)), stop, parts + 1).astype(int).tolist()
            spans = [self._busiest(track, low, high, count) for low, high in pairwise(edges)]
        snapshots = []
        for start, end in spans:
            cut = self._capture(segment, start, end, center, width).cut_out(center, width, snr_db, blocked)
            is_narrow = track.extent < _NARROW_BINS and end - start >= 16 * resolution.bins
            snapshots.append(
                Snapshot(cut, start, end, center, self._fine_band(cut, center) if is_narrow else None, is_trimmed)
            )
        return snapshots
