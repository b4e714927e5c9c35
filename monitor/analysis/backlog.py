"""The most recent samples of an unbroken stretch, for cut-outs and evidence."""

import numpy as np

from models.arrays import IQ


class Backlog:
    def __init__(self, capacity: int) -> None:
        self._samples = np.empty(capacity, np.complex64)
        self.stop = 0

    @property
    def start(self) -> int:
        return max(0, self.stop - len(self._samples))

    def append(self, samples: IQ) -> None:
        """At most one capacity at a time."""
        at = self.stop % len(self._samples)
        fits = min(len(samples), len(self._samples) - at)
        self._samples[at : at + fits] = samples[:fits]
        self._samples[: len(samples) - fits] = samples[fits:]
        self.stop += len(samples)

    def read(self, start: int, stop: int) -> IQ:
        """The part of that range that is still held. It may be a view, which the next `append` can change."""
        start, stop = max(start, self.start), min(stop, self.stop)
        at, count = start % len(self._samples), max(0, stop - start)
        head = self._samples[at : at + count]
        return head if len(head) == count else np.concatenate((head, self._samples[: count - len(head)]))
