"""One tuning's occupancy over any length of time, in a fixed number of columns."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.schema.frames import CODE_ZERO_DB
from monitor.store.records import Occupancy

COLUMNS = 600

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Cells:
    """Over [column, channel]. Both are NaN where nothing was observed, and are means over what was."""

    edges_s: Values
    observed_s: Values
    busy: Values
    density: Values

    def overall(self, values: Values) -> Values:
        """The mean of each channel."""
        return self.observed_s @ np.nan_to_num(values) / self.observed_s.sum()


class Grid:
    """Its columns double in width whenever what has been added no longer fits in `columns`."""

    def __init__(self, first: Occupancy) -> None:
        self.low_hz, self.high_hz, self.tuned = first.low_hz, first.high_hz, first.tuned
        self.start_s, self.stop_s, self.observed_s = math.inf, -math.inf, 0.0
        self.dbm_offset_db, self.columns = first.dbm_offset_db, COLUMNS
        self._column_s = 0.0
        self._observed_s: dict[int, float] = {}
        self._sums: dict[int, Values] = {}

    def add(self, period: Occupancy, epoch_s: float, since_s: float = -math.inf, until_s: float = math.inf) -> None:
        """Only the part from `since_s` to `until_s` counts. The grid's time is `epoch_s` plus stream time."""
        start_s, stop_s = max(epoch_s + period.start_s, since_s), min(epoch_s + period.stop_s, until_s)
        if stop_s <= start_s:
            return
        self.start_s, self.stop_s = min(self.start_s, start_s), max(self.stop_s, stop_s)
        if period.observed_s and not self._column_s:
            self._column_s = 2.0 ** math.floor(math.log2((period.stop_s - period.start_s) / 8))
        while self.stop_s - self.start_s > self.columns * self._column_s > 0:
            self._coarsen()
        if not period.observed_s:
            return
        level_db = np.frombuffer(period.level, np.uint8) + CODE_ZERO_DB + (self.dbm_offset_db or 0)
        values = np.stack((np.frombuffer(period.busy, "<u2") / 65535, 10 ** (level_db / 10)))
        share = period.observed_s / (period.stop_s - period.start_s)
        for column in range(math.floor(start_s / self._column_s), math.ceil(stop_s / self._column_s)):
            observed_s = share * (min(stop_s, (column + 1) * self._column_s) - max(start_s, column * self._column_s))
            self._add(column, observed_s, observed_s * values)
        self.observed_s += share * (stop_s - start_s)

    def cells(self) -> Cells:
        first, count = min(self._sums), max(self._sums) - min(self._sums) + 1
        observed_s, means = np.zeros(count), np.full((count, *self._sums[first].shape), np.nan)
        for column, sums in self._sums.items():
            observed_s[column - first] = self._observed_s[column]
            means[column - first] = sums / self._observed_s[column]
        return Cells(
            (first + np.arange(count + 1, dtype=np.float64)) * self._column_s, observed_s, means[:, 0], means[:, 1]
        )

    def _add(self, column: int, observed_s: float, sums: Values) -> None:
        self._observed_s[column] = self._observed_s.get(column, 0.0) + observed_s
        self._sums[column] = self._sums.get(column, 0.0) + sums

    def _coarsen(self) -> None:
        observed_s, sums = self._observed_s, self._sums
        self._column_s, self._observed_s, self._sums = 2 * self._column_s, {}, {}
        for column in sums:
            self._add(column // 2, observed_s[column], sums[column])
