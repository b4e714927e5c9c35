"""The most recent samples of an unbroken stretch, for spectra, cut-outs and evidence."""

from bisect import bisect_right
from collections.abc import Iterator

import numpy as np

from models.core.arrays import IQ

# Shorter blocks are joined, and shorter runs are not worth a call of their own.
_SMALL_SAMPLES = 1 << 14


class IqHistory:
    """Keeps the blocks themselves, since at 100 MS/s one more copy costs a third as much as the spectrum.

    Attributes:
        held: How many samples it has been given.
        stop: How far the analysis has got. Only `runs` sees past it, so that the size of blocks changes no result.
    """

    def __init__(self, capacity: int) -> None:
        self.held = self.stop = 0
        self._capacity = capacity
        self._blocks: list[IQ] = []
        self._stops: list[int] = []

    @property
    def start(self) -> int:
        return max(0, self.stop - self._capacity)

    def hold(self, samples: IQ) -> None:
        """The array must not change afterwards."""
        self.held += len(samples)
        if self._blocks and len(self._blocks[-1]) + len(samples) <= _SMALL_SAMPLES:
            self._blocks[-1], self._stops[-1] = np.concatenate((self._blocks[-1], samples)), self.held
        else:
            self._blocks.append(np.ascontiguousarray(samples))
            self._stops.append(self.held)

    def advance(self, count: int) -> None:
        self.stop += count
        spent = bisect_right(self._stops, self.start)
        del self._blocks[:spent], self._stops[:spent]

    def read(self, start: int, stop: int) -> IQ:
        """The part of that range that lies between `start` and `stop`. It may be a view, so leave it as it is."""
        return self._joined(max(start, self.start), min(stop, self.stop))

    def runs(self, start: int, stop: int, length: int, hop: int) -> Iterator[IQ]:
        """Arrays that between them hold once each window of `length` that starts a multiple of `hop` after `start`.

        Only the windows that straddle two blocks are copied.
        """
        while start + length <= stop:
            block_stop = self._stops[bisect_right(self._stops, start)]
            reach = min(stop, max(block_stop, start + max(length, _SMALL_SAMPLES)))
            hops = (reach - start - length) // hop
            yield self._joined(start, start + hops * hop + length)
            start += (hops + 1) * hop

    def _joined(self, start: int, stop: int) -> IQ:
        parts, index = [], bisect_right(self._stops, start)
        while start < stop:
            block, block_stop = self._blocks[index], self._stops[index]
            parts.append(block[start - block_stop :][: stop - start])
            start, index = block_stop, index + 1
        return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, np.complex64), *parts])
