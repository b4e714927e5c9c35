"""The spectrum's traces on one frequency grid."""

import math

import numpy as np
from numpy.typing import NDArray

from monitor.schema.frames import Picture, decibels, unpack_trace

AVERAGE_S = 1.0
PERSISTENCE_S = 2.0
UNOBSERVED = -math.inf

_PERSISTENCE_COLUMNS = 1024


class Traces:
    """All in dBFS/Hz. Arrays are replaced and never changed, so a shallow copy is a snapshot.

    Attributes:
        persistence: [level code, column], how often each level was lately reached; None until asked for.
    """

    def __init__(self, picture: Picture) -> None:
        self.grid = grid_of(picture)
        self.revision = 0
        self.low_hz, self.high_hz, self.bin_hz = picture.low_hz, picture.high_hz, picture.bin_hz
        self.frequencies_hz = picture.low_hz + (np.arange(picture.bins) + 0.5) * picture.bin_hz
        self.live_db = unpack_trace(picture.mean)
        self.max_hold_db = unpack_trace(picture.peak)
        self.average_db = self.live_db
        self.persistence: NDArray[np.float32] | None = None
        self._averaged_s = picture.stop_s - picture.start_s

    def level_db(self, name: str, bins: slice = slice(None)) -> NDArray[np.float32]:
        """The trace called `average`, `max-hold` or `live`."""
        return {"average": self.average_db, "max-hold": self.max_hold_db, "live": self.live_db}[name][bins]

    def add(self, picture: Picture, *, persist: bool = False) -> None:
        self.revision += 1
        length_s = picture.stop_s - picture.start_s
        self.live_db = unpack_trace(picture.mean)
        self.max_hold_db = np.maximum(self.max_hold_db, unpack_trace(picture.peak))
        # A plain mean until there is enough to forget, so that the first frame does not linger.
        self._averaged_s += length_s
        weight = max(length_s / self._averaged_s, -math.expm1(-length_s / AVERAGE_S))
        self.average_db = decibels((1 - weight) * 10 ** (self.average_db / 10) + weight * 10 ** (self.live_db / 10))
        self.persistence = self._persist(picture.codes, length_s) if persist else None

    def clear_holds(self) -> None:
        self.revision += 1
        self.max_hold_db = self.live_db.copy()
        self._averaged_s = 0.0
        self.persistence = None

    def covers(self, low_hz: float, high_hz: float) -> bool:
        return self.low_hz - self.bin_hz <= low_hz and high_hz <= self.high_hz + self.bin_hz

    def _persist(self, codes: NDArray[np.uint8], length_s: float) -> NDArray[np.float32]:
        rows, bins = codes.shape
        columns = min(bins, _PERSISTENCE_COLUMNS)
        fade = math.exp(-length_s / PERSISTENCE_S)
        hits = np.zeros((256, columns), np.float32) if self.persistence is None else self.persistence * fade
        share = np.float32((1 - fade) * columns / (rows * bins))
        np.add.at(
            hits.reshape(-1), (codes.astype(np.intp) * columns + np.arange(bins) * columns // bins).ravel(), share
        )
        # Left to fade for minutes, values become denormal and multiply a hundred times more slowly.
        hits[hits < 1e-7] = 0
        return hits


def grid_of(picture: Picture) -> tuple[float, float, int]:
    return picture.low_hz, picture.bin_hz, picture.bins


def extended(traces: Traces | None, picture: Picture, *, persist: bool) -> Traces:
    """`traces` with the picture added, or new ones where the frequency grid has changed."""
    if traces is None or traces.grid != grid_of(picture):
        return Traces(picture)
    traces.add(picture, persist=persist)
    return traces
