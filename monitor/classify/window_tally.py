"""Counts of the jamming labels of every window of the span, from one status to the next."""

from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from models.core.arrays import IQ, Array
from models.core.labels import UNKNOWN
from models.dsp.cutout import WINDOW_SAMPLES

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

# What fits a processor's cache, and what keeps a GPU busy.
WINDOWS_PER_BATCH = {"cpu": 32, "cuda": 4096}


class WindowTally:
    """A GPU works on one batch while the next is gathered."""

    def __init__(self, recognisers: "Recognisers") -> None:
        self._recognisers = recognisers
        self._batch_samples = WINDOWS_PER_BATCH[recognisers.device] * WINDOW_SAMPLES
        self._pieces: list[IQ] = []
        self._filled = 0
        self._counts = np.zeros(len(recognisers.jamming.classes) + 1, int)
        self._started: deque[Callable[[], Array]] = deque()

    def add(self, samples: IQ) -> None:
        """The array must not change afterwards."""
        while len(samples):
            piece, samples = np.split(samples, [self._batch_samples - self._filled])
            self._pieces.append(piece)
            self._filled += len(piece)
            if self._filled == self._batch_samples:
                self._judge()

    def cut(self) -> None:
        """At a gap or a retune, which no window may span."""
        self._judge()
        self._pieces, self._filled = [], 0

    def take(self) -> dict[str, int]:
        self._judge()
        self._collect(0)
        counts, self._counts = self._counts, np.zeros_like(self._counts)
        return {
            label: int(count)
            for label, count in zip((*self._recognisers.jamming.classes, UNKNOWN), counts, strict=True)
            if count
        }

    def _judge(self) -> None:
        if self._filled < WINDOW_SAMPLES:
            return
        whole, self._pieces, self._filled = self._pieces, [], self._filled % WINDOW_SAMPLES
        while missing := self._filled - sum(map(len, self._pieces)):
            self._pieces.insert(0, whole[-1][-missing:])
            whole[-1:] = [whole[-1][:-missing]] if len(whole[-1]) > missing else []
        self._started.append(self._recognisers.count_windows(whole))
        self._collect(1)

    def _collect(self, left: int) -> None:
        while len(self._started) > left:
            self._counts += self._started.popleft()()
