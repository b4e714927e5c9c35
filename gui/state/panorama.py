"""A scan's visits, stitched into one spectrum and into one row of the waterfall for each pass."""

import copy
import math
from typing import Self

import numpy as np
from numpy.typing import NDArray

from gui.state.traces import PERSISTENCE_S, UNOBSERVED, Traces
from monitor.schema.frames import CODE_ZERO_DB, Picture, decibels, unpack_trace
from monitor.schema.settings import Band

MOST_BINS = 1 << 19
"""A wider scan has coarser bins than its hops: 12 to 23 kHz over 6 GHz."""

AVERAGE_VISITS = 5

# Quicker passes share a row, so that the history lasts for minutes.
_MOST_BINS_PER_S = 200_000
# A row does not reach across so long a silence, as when the radio is lost.
_OUTAGE_S = 1.0
# A peak is a burst's if it stands so far above the usual ratio of peak to mean, or so far above its own mean.
_BURST_DB, _SURELY_BURST_DB = 5.0, 14.0


class PanoramaTraces(Traces):
    """A visit changes its own bins in place. A bin that has had none is `UNOBSERVED`."""

    def __init__(self, empty: Picture) -> None:
        super().__init__(empty)
        self.live_db, self.max_hold_db, self.average_db, self.floor_db = np.full((4, empty.bins), UNOBSERVED, "f4")
        self._visits = np.zeros(empty.bins, np.uint8)

    def __copy__(self) -> Self:
        other = object.__new__(type(self))
        vars(other).update({name: copy.copy(value) for name, value in vars(self).items()})
        return other

    def visit(
        self, bins: slice, mean: NDArray[np.floating], peak_db: NDArray[np.float32], floor_db: NDArray[np.float32]
    ) -> None:
        self.revision += 1
        self._visits[bins] = np.minimum(self._visits[bins] + 1, AVERAGE_VISITS)
        average = 10 ** (self.average_db[bins] / 10)
        self.average_db[bins] = decibels(average + (mean - average) / self._visits[bins])
        self.live_db[bins], self.floor_db[bins] = decibels(mean), floor_db
        self.max_hold_db[bins] = np.maximum(self.max_hold_db[bins], peak_db)

    def end_row(self, row: Picture, *, persist: bool) -> None:
        self.persistence = self._persist(row.codes, PERSISTENCE_S / AVERAGE_VISITS) if persist else None

    def clear_holds(self) -> None:
        super().clear_holds()
        self._visits[:] = 0


class Panorama:
    def __init__(self, ranges_hz: tuple[Band, ...], hop: Picture) -> None:
        """Its bins have their edges on those of the `hop`."""
        self.ranges_hz, self.hop_bin_hz = ranges_hz, hop.bin_hz
        low_hz, high_hz = ranges_hz[0][0], ranges_hz[-1][1]
        self.low_hz = low_hz - (low_hz - hop.low_hz) % hop.bin_hz
        self.bin_hz = hop.bin_hz * max(math.ceil((high_hz - self.low_hz) / hop.bin_hz / MOST_BINS), 1)
        self.bins = max(math.ceil((high_hz - self.low_hz) / self.bin_hz), 1)
        self.high_hz = self.low_hz + self.bins * self.bin_hz
        self._codes = np.zeros(self.bins, np.uint8)
        self._mean_db = np.full(self.bins, np.nan, "<f2")
        self._energy, self._observed_s = np.zeros((2, self.bins), np.float32)
        self._time_s: tuple[float, float] | None = None
        self._pass = 0
        self.traces = PanoramaTraces(self._row(0.0, 1.0))

    def add(self, picture: Picture, floor: bytes, pass_number: int) -> Picture | None:
        """Takes in a visit, or a part of one. Returns the row before it, if it begins a new one."""
        closed, start_s = None, picture.start_s
        if self._time_s:
            start_s, stop_s = self._time_s
            is_long = (stop_s - start_s) * _MOST_BINS_PER_S >= self.bins
            if picture.start_s - stop_s > _OUTAGE_S:
                closed, start_s = self.close_row(), picture.start_s
            elif pass_number != self._pass and is_long:
                closed, start_s = self.close_row(), stop_s
        self._time_s, self._pass = (min(start_s, picture.start_s), picture.stop_s), pass_number
        self._stitch(picture, floor)
        return closed

    def open_row(self) -> Picture | None:
        """The pass so far. What it has not reached has code 0, and a mean that is NaN."""
        return self._row(*self._time_s) if self._time_s else None

    def close_row(self) -> Picture | None:
        row, self._time_s = self.open_row(), None
        self._codes[:], self._mean_db[:], self._energy[:], self._observed_s[:] = 0, np.nan, 0, 0
        return row

    def _row(self, start_s: float, stop_s: float) -> Picture:
        """Its `peak` is not used, since the traces follow each visit."""
        mean = self._mean_db.tobytes()
        return Picture(
            start_s=start_s,
            row_s=stop_s - start_s,
            center_hz=0.0,
            low_offset_hz=self.low_hz,
            bin_hz=self.bin_hz,
            bins=self.bins,
            rows=self._codes.tobytes(),
            mean=mean,
            peak=mean,
        )

    def _stitch(self, picture: Picture, floor: bytes) -> None:
        """Each of the hop's bins goes whole to the bin that holds its centre, so no carrier is smeared."""
        centres = (picture.low_hz + picture.bin_hz * (np.arange(picture.bins) + 0.5) - self.low_hz) / self.bin_hz
        inside = slice(*centres.searchsorted((0, self.bins)))
        if not len(centres := centres[inside]):
            return
        bins = slice(int(centres[0]), int(centres[-1]) + 1)
        starts = centres.searchsorted(np.arange(bins.start, bins.stop))
        counts = np.maximum(np.diff(starts, append=len(centres)), 1).astype(np.float32)
        mean = np.add.reduceat(10 ** (unpack_trace(picture.mean)[inside] / 10), starts) / counts
        peak_db, floor_db = (np.maximum.reduceat(unpack_trace(each)[inside], starts) for each in (picture.peak, floor))
        self.traces.visit(bins, mean, peak_db, floor_db)
        codes = np.maximum.reduceat(_codes_of(picture)[inside], starts)
        self._codes[bins] = np.maximum(self._codes[bins], codes)
        self._energy[bins] += mean * (picture.stop_s - picture.start_s)
        self._observed_s[bins] += picture.stop_s - picture.start_s
        self._mean_db[bins] = decibels(self._energy[bins] / self._observed_s[bins])


def _codes_of(visit: Picture) -> NDArray[np.uint8]:
    """The mean, or the peak where there was a burst.

    The peaks of noise grow with the length of a visit, so by peaks alone each long visit would look like a barrage.
    """
    mean_db, peak_db = unpack_trace(visit.mean), unpack_trace(visit.peak)
    crest_db = peak_db - mean_db
    is_burst = crest_db > min(float(np.median(crest_db[::8])) + _BURST_DB, _SURELY_BURST_DB)
    return np.clip(np.where(is_burst, peak_db, mean_db) + (0.5 - CODE_ZERO_DB), 1, 255).astype(np.uint8)
