"""In place of a ring, for a source that can wait: blocks pass from thread to thread without a copy."""

import math
from collections import deque
from dataclasses import replace

from monitor.core.stream import Block, peak_of


class Shelf:
    """The writer must hold back while it is `full`."""

    def __init__(self, slots: int) -> None:
        self.slots = slots
        self.written = self.taken = 0
        self._blocks: deque[Block] = deque()

    @property
    def full(self) -> bool:
        return self.written - self.taken >= self.slots

    def put(self, block: Block) -> None:
        peak = peak_of(block.samples) if math.isinf(block.peak) else block.peak
        self._blocks.append(replace(block, peak=peak, lent=False))
        self.written += 1

    def get(self) -> Block:
        self.taken += 1
        return self._blocks.popleft()
