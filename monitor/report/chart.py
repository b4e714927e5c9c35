"""The occupancy of tunings that touch each other, such as the hops of a scan, as one picture."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.report.grid import COLUMNS, Cells, Grid, Values
from monitor.store.records import CHANNELS, Band

# Fewer than the picture has pixels, so that drawing it drops no row.
_ROWS = CHANNELS


@dataclass(frozen=True)
class Raster:
    """[busy or density, column, row] and its mean over the observed time. A row has the highest of its channels."""

    values: Values
    overall: Values


class Chart:
    def __init__(self, grids: list[Grid], band_hz: Band | None) -> None:
        """A band narrower than a few channels is shown with some of its surroundings."""
        self.grids, self.tuned, self.is_dbm = grids, grids[0].tuned, grids[0].dbm_offset_db is not None
        self.low_hz, self.high_hz = min(each.low_hz for each in grids), max(each.high_hz for each in grids)
        if band_hz:
            least_hz = 4 * (grids[0].high_hz - grids[0].low_hz) / CHANNELS
            more_hz = max(least_hz - (band_hz[1] - band_hz[0]), 0) / 2
            self.low_hz, self.high_hz = max(self.low_hz, band_hz[0] - more_hz), min(self.high_hz, band_hz[1] + more_hz)
        self.start_s, self.stop_s = min(each.start_s for each in grids), max(each.stop_s for each in grids)
        self.observed_s = sum(each.observed_s for each in grids)

    @property
    def mean_occupancy(self) -> float:
        """The mean over frequency of each channel's occupancy, however long each tuning was observed."""
        busy = observed = 0.0
        for grid, cells, shown in self._parts:
            weight = grid.high_hz - grid.low_hz
            busy += weight * cells.overall(cells.busy)[shown].sum()
            observed += weight * (shown.stop - shown.start)
        return busy / observed if observed else 0.0

    def raster(self) -> Raster:
        raster = Raster(np.full((2, COLUMNS, _ROWS), np.nan), np.full((2, _ROWS), np.nan))
        edges_s = np.linspace(self.start_s, self.stop_s, COLUMNS + 1)
        for grid, cells, shown in self._parts:
            channel_hz = (grid.high_hz - grid.low_hz) / CHANNELS
            edges = (np.linspace(self.low_hz, self.high_hz, _ROWS + 1) - grid.low_hz) / channel_hz
            values = np.stack((cells.busy, cells.density))[:, :, : shown.stop]
            rows, values = _pooled(values, edges, 2)
            overall = np.stack([cells.overall(each) for each in (cells.busy, cells.density)])[:, : shown.stop]
            columns, values = _pooled(values, (edges_s - cells.edges_s[0]) / np.diff(cells.edges_s)[0], 1)
            raster.values[:, columns, rows] = np.fmax(raster.values[:, columns, rows], values)
            raster.overall[:, rows] = np.fmax(raster.overall[:, rows], _pooled(overall, edges, 1)[1])
        return raster

    @cached_property
    def _parts(self) -> list[tuple[Grid, Cells, slice]]:
        """Each grid that was observed, with its channels that lie in the chart."""
        parts = []
        for grid in self.grids:
            low, high = ((hz - grid.low_hz) / (grid.high_hz - grid.low_hz) for hz in (self.low_hz, self.high_hz))
            shown = slice(max(int(low * CHANNELS), 0), min(int(np.ceil(high * CHANNELS)), CHANNELS))
            if grid.observed_s and shown.stop > shown.start:
                parts.append((grid, grid.cells(), shown))
        return parts


def charts(grids: Iterable[Grid], band_hz: Band | None) -> list[Chart]:
    """The one observed for longest first. Levels in dBm and in dBFS never share a chart."""
    groups: list[list[Grid]] = []
    reach_hz, before = 0.0, None
    for grid in sorted(grids, key=lambda each: (_kind(each), each.low_hz)):
        if _kind(grid) != before or grid.low_hz > reach_hz:
            groups.append([])
            reach_hz, before = grid.high_hz, _kind(grid)
        groups[-1].append(grid)
        reach_hz = max(reach_hz, grid.high_hz + (grid.high_hz - grid.low_hz) / 2)
    return sorted((Chart(group, band_hz) for group in groups), key=lambda each: -each.observed_s)


def _kind(grid: Grid) -> tuple[bool, bool]:
    return grid.tuned, grid.dbm_offset_db is None


def _pooled(values: Values, edges: Values, axis: int) -> tuple[slice, Values]:
    """The pixels that an axis reaches, and the highest of each one's cells. `edges` are the pixels', in cells."""
    count = values.shape[axis]
    first, last = np.flatnonzero((edges[1:] > 0) & (edges[:-1] < count))[[0, -1]]
    starts = np.clip(edges[first : last + 1] + 1e-6, 0, count - 1).astype(int)
    return slice(first, last + 1), np.fmax.reduceat(values, starts, axis=axis)
