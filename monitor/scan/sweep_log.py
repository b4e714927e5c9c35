"""Write a scan's sweeps to a file, averaged over intervals as `rtl_power` does."""

import contextlib
import math
from bisect import bisect
from pathlib import Path
from typing import Self

import numpy as np

from monitor.core.errors import InputError
from monitor.core.stream import moment_at
from monitor.scan.rtl_power import row
from monitor.scan.sweep import Sweep

DEFAULT_INTERVAL_S = 10.0

_WIDEST_STEP_HZ, _MOST_BINS_PER_STEP = 10e3, 8


class SweepLog:
    """Each interval has a line for each hop, all with one time, and lasts until the pass that is under way ends.

    Attributes:
        problem: Why writing has stopped, if it has.
    """

    def __init__(self, path: Path, interval_s: float | None = None) -> None:
        """Raises InputError if the file exists, or cannot be made."""
        try:
            self._file = path.open("x", encoding="ascii")
        except FileExistsError:
            raise InputError(f"{path} exists already. Give --csv another name, or move that file.") from None
        except OSError as error:
            raise InputError(f"Cannot write {path}: {error.strerror}. Give --csv another name.") from None
        self.problem: str | None = None
        self._path, self._interval_s = path, interval_s or DEFAULT_INTERVAL_S
        self._first: Sweep | None = None
        self._pass_number = 0
        # By the place of a hop: for each bin the summed power and the visits, and the FFT frames of all.
        self._hops: dict[int, np.ndarray] = {}
        self._frames: dict[int, int] = {}

    def add(self, sweep: Sweep) -> None:
        first, plan = self._first, sweep.plan
        if first and sweep.pass_number != self._pass_number and sweep.start_s - first.start_s >= self._interval_s:
            self._write()
        self._first, self._pass_number = self._first or sweep, sweep.pass_number
        place, bins = plan.place_of(sweep.tuning.center_hz or 0.0), len(sweep.mean)
        stride = round(plan.stride_hz / sweep.bin_hz)
        nearest = bisect(plan.places, place)
        for hop in plan.places[max(nearest - 1, 0) : nearest + 1]:
            if abs(shift := (place - hop) * stride) < bins:
                sums = self._hops.setdefault(hop, np.zeros((2, bins), np.float32))[
                    :, max(shift, 0) : bins + min(shift, 0)
                ]
                sums[0] += sweep.mean[max(-shift, 0) : bins - max(shift, 0)]
                sums[1] += 1
                self._frames[hop] = self._frames.get(hop, 0) + sweep.frames * (2 * abs(shift) < bins)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._write()
        with contextlib.suppress(OSError):
            self._file.close()
            # So that a run which could not start does not stand in the way of the next.
            if not self._path.stat().st_size:
                self._path.unlink()

    def _write(self) -> None:
        first, hops, frames = self._first, self._hops, self._frames
        self._first, self._hops, self._frames = None, {}, {}
        if first is None or self.problem or not (moment := moment_at(first.epoch_s, first.start_s)):
            return
        size = min(2 ** max(math.floor(math.log2(_WIDEST_STEP_HZ / first.bin_hz)), 0), _MOST_BINS_PER_STEP)
        step_hz, offset_db = size * first.bin_hz, first.tuning.front_end.dbm_offset_db or 0.0
        plan, lines, written_hz = first.plan, [], -math.inf
        for hop in sorted(hops):
            power, visits = hops[hop].reshape(2, -1, size)
            lows_hz = plan.span_hz(hop)[0] - first.bin_hz / 2 + step_hz * np.arange(len(power))
            is_kept = np.zeros(len(power), bool)
            for low_hz, high_hz in plan.ranges_hz:
                is_kept |= (lows_hz + step_hz > low_hz) & (lows_hz < high_hz)
            is_kept &= visits.all(axis=1) & (lows_hz > written_hz - step_hz / 2)
            levels_db = 10 * np.log10((power / np.maximum(visits, 1)).sum(axis=1) + 1e-30) + offset_db
            for start, stop in np.flatnonzero(np.diff(is_kept, prepend=False, append=False)).reshape(-1, 2):
                lines.append(row(moment, lows_hz[start], step_hz, max(frames[hop], 1), levels_db[start:stop].tolist()))
                written_hz = lows_hz[stop - 1] + step_hz
        try:
            self._file.writelines(lines)
            self._file.flush()
        except OSError as error:
            self.problem = f"Cannot write {self._path}: {error.strerror}. The scan has stopped."
