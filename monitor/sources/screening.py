"""Keep useless samples from the engine: cut out those that are not finite, and report input that never changes.

Where a stream is cut and where a fault is reported do not depend on the size of its blocks.
"""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.core.stream import Block, peak_of

# Larger values would overflow float32 once summed and squared.
MAX_AMPLITUDE = 1e12
# Good samples after a bad one are dropped too unless this many come in a row. Nothing can be measured in fewer.
MIN_RUN_SAMPLES = 256
FAULT_AFTER_S = 1.0
# The name of the condition in which no samples come.
LOST = "lost"


@dataclass(frozen=True)
class Condition:
    """One thing that can be wrong with a source begins, or ends if `message` is None."""

    name: str
    message: str | None = None


def usable(samples: NDArray[Any]) -> NDArray[np.bool_]:
    with np.errstate(invalid="ignore"):
        return (np.abs(samples.real) <= MAX_AMPLITUDE) & (np.abs(samples.imag) <= MAX_AMPLITUDE)


class FiniteScreen:
    """Turns NaN and infinite samples into counted gaps."""

    def __init__(self) -> None:
        self._held: Block | None = None
        self._last: Block | None = None
        self._broken = False
        self._retuned = False
        self._dropped = 0
        self._bad_in_a_row = 0
        self._passed_any = False
        self._reported = False

    def feed(self, block: Block) -> Iterator[Block | Condition]:
        before, self._last = self._last, block
        if self._held is not None and not block.continues(before):
            yield from self._drop(0, block.sample_rate_hz)
        if not self._broken and (block.peak <= MAX_AMPLITUDE or peak_of(block.samples) <= MAX_AMPLITUDE):
            self._passed_any = True
            yield block
            return
        self._dropped += block.dropped_samples
        self._retuned |= block.retuned
        bad = np.flatnonzero(~usable(block.samples))
        starts, stops = np.append(0, bad + 1), np.append(bad, len(block.samples))
        # The first and last runs may go on in the blocks before and after.
        worth_a_look = stops - starts >= MIN_RUN_SAMPLES
        worth_a_look[[0, -1]] = True
        position = 0
        for start, stop in zip(starts[worth_a_look].tolist(), stops[worth_a_look].tolist(), strict=True):
            if start > position:
                yield from self._drop(start - position, block.sample_rate_hz)
            if stop > start:
                yield from self._take(block.part(start, stop))
            position = stop

    def finish(self) -> Iterator[Block | Condition]:
        """Samples dropped at the very end are reported by a block with none of its own."""
        if self._broken and self._last is not None:
            yield from self._drop(0, self._last.sample_rate_hz)
            if not self._passed_any:
                yield from self._report()
            yield self._marked(self._last.end())

    def _drop(self, count: int, rate_hz: float) -> Iterator[Condition]:
        if self._held is not None:
            count += len(self._held.samples)
            self._held = None
        self._broken = True
        self._dropped += count
        self._bad_in_a_row += count
        if self._bad_in_a_row >= FAULT_AFTER_S * rate_hz:
            yield from self._report()

    def _report(self) -> Iterator[Condition]:
        if not self._reported:
            self._reported = True
            yield Condition(
                "finite", "The samples are NaN, infinite or absurdly large. Check their source and --format."
            )

    def _take(self, run: Block) -> Iterator[Block | Condition]:
        if not self._broken:
            self._passed_any = True
            yield self._marked(run)
            return
        if self._held is not None:
            samples = np.concatenate([self._held.samples, run.samples])
            run = replace(self._held, samples=samples, peak=max(self._held.peak, run.peak))
        self._held = run
        if len(run.samples) < MIN_RUN_SAMPLES:
            return
        self._held, self._bad_in_a_row, self._passed_any = None, 0, True
        if self._reported:
            self._reported = False
            yield Condition("finite")
        yield self._marked(run)

    def _marked(self, block: Block) -> Block:
        block = replace(block, gap=block.gap or self._broken, dropped_samples=self._dropped, retuned=self._retuned)
        self._broken, self._dropped, self._retuned = False, 0, False
        return block


class FlatScreen:
    """Reports samples that keep one value for FAULT_AFTER_S, or for the whole of a shorter stream."""

    def __init__(self) -> None:
        self._value: complex | None = None
        self._run = 0
        self._seen = 0
        self._reported = False

    def feed(self, block: Block) -> Iterator[Block | Condition]:
        limit = round(FAULT_AFTER_S * block.sample_rate_hz)
        if len(block.samples) == 0:
            yield block
        position = 0
        while position < len(block.samples):
            # Each step ends where the present run would reach the limit, so a long run cannot hide inside it.
            room = limit if self._reported else max(limit - self._run, 1)
            samples = block.samples[position : position + room]
            if self._reported:
                changed = np.flatnonzero(samples != self._value)
                if len(changed) and changed[0] == 0:
                    self._reported, self._run = False, 0
                    yield Condition("flat")
                    continue
                samples = samples[: changed[0]] if len(changed) else samples
            self._count(samples)
            yield block.part(position, position + len(samples))
            position += len(samples)
            if self._run >= limit:
                yield from self._report()

    def finish(self) -> Iterator[Condition]:
        if self._run == self._seen > 1:
            yield from self._report()

    def _count(self, samples: NDArray[np.complex64]) -> None:
        last = complex(samples[-1])
        if len(samples) > 1 and samples[-2] != last:
            self._run = 1
        elif len(others := np.flatnonzero(samples != last)):
            self._run = len(samples) - 1 - int(others[-1])
        else:
            self._run = len(samples) + (self._run if last == self._value else 0)
        self._value = last
        self._seen += len(samples)

    def _report(self) -> Iterator[Condition]:
        if not self._reported:
            self._reported = True
            what = "all zero" if self._value == 0 else "all zero or stuck at one value"
            yield Condition("flat", f"The samples are {what}: the source gives no signal, not even noise. Check it.")
