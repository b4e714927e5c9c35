"""Counts of the jamming labels of every window of the span, from one status to the next."""

from typing import TYPE_CHECKING

import numpy as np

from models.arrays import IQ
from models.cutout import WINDOW_SAMPLES
from models.labels import JAMMERS, UNKNOWN

if TYPE_CHECKING:
    from models.recognisers import Recognisers

# What fits a processor's cache, and what keeps a GPU busy.
WINDOWS_PER_BATCH = {"cpu": 32, "cuda": 4096}


class WindowTally:
    def __init__(self, recognisers: "Recognisers") -> None:
        self._recognisers = recognisers
        self._batch = np.empty(WINDOWS_PER_BATCH[recognisers.device] * WINDOW_SAMPLES, np.complex64)
        self._filled = 0
        self._counts = np.zeros(len(JAMMERS) + 1, int)

    def add(self, samples: IQ) -> None:
        while len(samples):
            piece, samples = np.split(samples, [len(self._batch) - self._filled])
            self._batch[self._filled : self._filled + len(piece)] = piece
            self._filled += len(piece)
            if self._filled == len(self._batch):
                self._judge()

    def cut(self) -> None:
        """At a gap or a retune, which no window may span."""
        self._judge()
        self._filled = 0

    def take(self) -> dict[str, int]:
        self._judge()
        counts, self._counts = self._counts, np.zeros_like(self._counts)
        return {label: int(count) for label, count in zip((*JAMMERS, UNKNOWN), counts, strict=True) if count}

    def _judge(self) -> None:
        whole, self._filled = self._filled - self._filled % WINDOW_SAMPLES, self._filled % WINDOW_SAMPLES
        if whole:
            self._counts += self._recognisers.count_windows(self._batch[:whole])
            self._batch[: self._filled] = self._batch[whole : whole + self._filled]
