"""Emissions that name no emitter are gathered by label, frequency and width."""

from bisect import bisect
from typing import Any

import numpy as np

from models.core.arrays import Array
from monitor.schema.messages import Emission
from monitor.store.export import label_of

_LEAST_WIDTH_HZ = 2000.0
_WIDTH_RATIO = 3.0
_CELLS_PER_WIDTH = 4
_NEIGHBOURS = 4
_MOST_CELLS, _MOST_PLACES = 200_000, 50_000


Kind = tuple[str, str, bool]
"""The sensor, the label, and whether the tuning is unknown."""


def kind_of(emission: Emission) -> Kind:
    return emission.sensor, label_of(emission), emission.center_hz is None


def cell_of(frequency_hz: float | Array, bandwidth_hz: float | Array) -> Any:
    """A whole number that emissions share if they are so alike that they need be placed only once."""
    half_octaves = np.rint(2 * np.log2(np.clip(bandwidth_hz, _LEAST_WIDTH_HZ, 1e12)))
    step_hz = 2 ** (half_octaves / 2) / _CELLS_PER_WIDTH
    return np.rint(np.clip(frequency_hz, -1e13, 1e13) / step_hz) * 128 + half_octaves


class Places:
    def __init__(self) -> None:
        self._count = self._kept = 0
        self._by_cell: dict[tuple[Kind, float], str] = {}
        self._by_kind: dict[Kind, list[tuple[float, float, str]]] = {}

    def id_of(self, kind: Kind, cell: float, frequency_hz: float, bandwidth_hz: float) -> str:
        """Only emissions of equal `kind` share a place."""
        if (known := self._by_cell.get((kind, cell))) is None:
            if len(self._by_cell) >= _MOST_CELLS:
                self._by_cell.clear()
            known = self._by_cell[kind, cell] = self._place(kind, frequency_hz, max(bandwidth_hz, _LEAST_WIDTH_HZ))
        return known

    def _place(self, kind: Kind, frequency_hz: float, width_hz: float) -> str:
        if self._kept >= _MOST_PLACES:
            self._kept, self._by_kind = 0, {}
        places = self._by_kind.setdefault(kind, [])
        at = bisect(places, (frequency_hz,))
        for middle_hz, other_hz, name in places[max(at - _NEIGHBOURS, 0) : at + _NEIGHBOURS]:
            narrow_hz, wide_hz = sorted((width_hz, other_hz))
            if wide_hz <= _WIDTH_RATIO * narrow_hz and abs(frequency_hz - middle_hz) <= narrow_hz / 2:
                return name
        self._count, self._kept = self._count + 1, self._kept + 1
        places.insert(at, (frequency_hz, width_hz, name := f"place-{self._count}"))
        return name
