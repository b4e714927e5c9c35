"""The most recent samples, for spectra, cut-outs and clips. It keeps the arrays that it is given, without copying."""

import copy
from bisect import bisect_right
from collections import deque
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import Self

import numpy as np

from models.core.arrays import IQ
from monitor.core.stream import Block

# Shorter arrays are joined, and shorter runs are not worth a call of their own.
_SMALL_SAMPLES = 1 << 14


class Segment:
    """An unbroken run of samples, numbered from `first`. No window of samples spans two segments.

    Attributes:
        facts: Of its first sample.
        start, stop: The samples that `read` gives.
        held: How far samples have been given. Only `runs` sees past `stop`, so the size of blocks changes no result.
    """

    def __init__(self, facts: Block, first: int = 0) -> None:
        self.facts = replace(facts, samples=np.empty(0, np.complex64))
        self.first = self.start = self.stop = self.held = first
        self.arrays: list[IQ] = []
        self._stops: list[int] = []

    def stream_s(self, index: float) -> float:
        return self.facts.start_s + (index - self.first) / self.facts.sample_rate_hz

    def index_at(self, stream_s: float) -> int:
        return self.first + round((stream_s - self.facts.start_s) * self.facts.sample_rate_hz)

    def hold(self, samples: IQ) -> None:
        """The array must not change afterwards."""
        self.held += len(samples)
        if self.arrays and len(self.arrays[-1]) + len(samples) <= _SMALL_SAMPLES:
            self.arrays[-1], self._stops[-1] = np.concatenate((self.arrays[-1], samples)), self.held
        else:
            self.arrays.append(np.ascontiguousarray(samples))
            self._stops.append(self.held)

    def forget(self, start: int) -> None:
        """Let go of the samples before this one."""
        self.start = start
        spent = bisect_right(self._stops, start)
        del self.arrays[:spent], self._stops[:spent]

    def excerpt(self, start: int, stop: int) -> Self:
        """That range as it is held now. It shares the arrays and never changes, so any thread may read it."""
        part = copy.copy(self)
        part.start = min(max(start, self.start), self.stop)
        part.stop = part.held = max(min(stop, self.stop), part.start)
        kept = slice(bisect_right(self._stops, part.start), bisect_right(self._stops, part.stop - 1) + 1)
        part.arrays, part._stops = self.arrays[kept], self._stops[kept]
        return part

    def read(self, start: int, stop: int) -> IQ:
        """As much of that range as it has. It may be a view, so leave it as it is."""
        return self._joined(max(start, self.start), min(stop, self.stop))

    def runs(self, start: int, stop: int, length: int, hop: int) -> Iterator[IQ]:
        """Arrays that between them hold once each window of `length` that starts a multiple of `hop` after `start`.

        Only the windows that straddle two arrays are copied.
        """
        while start + length <= stop:
            array_stop = self._stops[bisect_right(self._stops, start)]
            reach = min(stop, max(array_stop, start + max(length, _SMALL_SAMPLES)))
            hops = (reach - start - length) // hop
            yield self._joined(start, start + hops * hop + length)
            start += (hops + 1) * hop

    def _joined(self, start: int, stop: int) -> IQ:
        parts, index = [], bisect_right(self._stops, start)
        while start < stop:
            array, array_stop = self.arrays[index], self._stops[index]
            parts.append(array[start - array_stop :][: stop - start])
            start, index = array_stop, index + 1
        return parts[0] if len(parts) == 1 else np.concatenate([np.empty(0, np.complex64), *parts])


class IqHistory:
    """The segments that still hold samples, oldest first. It reaches back over gaps and retunes."""

    def __init__(self) -> None:
        self.segments: deque[Segment] = deque()
        self._samples = 0

    def begin(self, facts: Block, first: int = 0) -> Segment:
        if self.segments and self.segments[-1].start == self.segments[-1].stop:
            self.segments.pop()
        self.segments.append(Segment(facts, first))
        return self.segments[-1]

    def advance(self, count: int, keep: int) -> None:
        """Make `count` more of the latest segment's held samples readable, and `keep` that many in all."""
        self.segments[-1].stop += count
        self._samples += count
        while (excess := self._samples - keep) > 0:
            oldest = self.segments[0]
            spent = min(excess, oldest.stop - oldest.start)
            oldest.forget(oldest.start + spent)
            self._samples -= spent
            if spent < excess:
                self.segments.popleft()

    def segment_at(self, stream_s: float) -> Segment | None:
        """The latest that had begun by then, or else the oldest."""
        begun = (each for each in reversed(self.segments) if each.facts.start_s <= stream_s)
        return next(begun, self.segments[0] if self.segments else None)


def fullest(segments: Sequence[Segment], start: int, stop: int, enough: int) -> Segment:
    """Of segments that share one numbering, the latest that has `enough` of that range, or else the one with most."""
    return max(reversed(segments), key=lambda each: min(min(stop, each.stop) - max(start, each.start), enough))
