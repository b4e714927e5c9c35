"""Which stream time a save has covered, so that it can say so."""

from collections.abc import Iterable, Iterator
from itertools import chain

from monitor.core.stream import Block
from monitor.emitters.wording import format_s

WHOLE_SHARE = 0.995
"""So much of a time counts as all of it."""


class Coverage:
    """Blocks, and the stream time of each unbroken stretch of those that have passed."""

    def __init__(self, blocks: Iterable[Block]) -> None:
        self._rest = iter(blocks)
        self.first = next(self._rest, None)
        self.stretches: list[tuple[float, float]] = []

    def __iter__(self) -> Iterator[Block]:
        before = None
        for block in chain(filter(None, [self.first]), self._rest):
            start_s = self.stretches.pop()[0] if block.continues(before) else block.start_s
            self.stretches.append((start_s, block.stop_s))
            before = block.end()
            yield block

    def covered_s(self, start_s: float, stop_s: float) -> float:
        return sum(max(min(last_s, stop_s) - max(first_s, start_s), 0) for first_s, last_s in self.stretches)

    def lost(self, start_s: float, stop_s: float) -> str:
        covered_s = self.covered_s(start_s, stop_s)
        has_gaps = len(self.stretches) > 1 and covered_s < WHOLE_SHARE * (stop_s - start_s)
        return f", with gaps that leave {format_s(covered_s)}" if has_gaps else ""
