"""An emission's band, taken out of a stream at its true level."""

from collections.abc import Iterable, Iterator
from dataclasses import replace

from models.audio.streams import Downconverter, LowPass
from monitor.core.stream import Block
from monitor.schema.messages import Emission
from monitor.store.cutting import offset_in

RATE_PER_WIDTH, LEAST_RATE_HZ = 4.0, 8000.0
"""The least sample rate of a channel. It shows the emission's skirts, and the noise beside them."""

# The downconverter leaves 0.4 of its rate clean. A sharper filter then keeps a third, so that nothing has folded in.
_LAST_FACTOR, _CLEAN_RATES = 3, 1.2
_PASS, _STOP = 0.45, 0.55
_FRAME_SAMPLES = 1 << 14


def channel_rate_hz(emission: Emission) -> float:
    return max(RATE_PER_WIDTH * emission.bandwidth_hz, LEAST_RATE_HZ)


def is_narrow(emission: Emission, sample_rate_hz: float) -> bool:
    """Whether its channel has a lower rate than the stream."""
    return sample_rate_hz >= _LAST_FACTOR * channel_rate_hz(emission)


def channel_offset_hz(emission: Emission, facts: Block) -> int:
    """Beyond one edge of the span lies the other, so the channel stays within. Its rate is under twice the least."""
    reach_hz = facts.sample_rate_hz / 2 - channel_rate_hz(emission)
    return round(min(max(offset_in(facts, emission), -reach_hz), reach_hz))


def channel(blocks: Iterable[Block], emission: Emission) -> Iterator[Block]:
    """Of blocks of one rate, for which the emission `is_narrow`. The filters start afresh at each gap or retune."""
    before: Block | None = None
    for block in blocks:
        if not block.continues(before):
            filters = _Filters(block, emission)
        before = block.end()
        yield from filters.feed(block)


class _Filters:
    def __init__(self, first: Block, emission: Emission) -> None:
        wanted_hz = channel_rate_hz(emission)
        offset_hz = channel_offset_hz(emission, first)
        self._downconverter = Downconverter(first.sample_rate_hz, offset_hz, _CLEAN_RATES * wanted_hz)
        rate_hz = self._downconverter.rate_hz / _LAST_FACTOR
        self._low_pass = LowPass(self._downconverter.rate_hz, _PASS * rate_hz, _STOP * rate_hz, _FRAME_SAMPLES)
        # Until the filters have filled, a strong neighbour would click in the channel.
        delay = round(self._low_pass.delay_s * self._downconverter.rate_hz)
        self._skip, start_s = 2 * delay, first.start_s + delay / self._downconverter.rate_hz
        center_hz = None if first.center_hz is None else first.center_hz + offset_hz
        self._next = replace(first, sample_rate_hz=rate_hz, start_s=start_s, center_hz=center_hz)

    def feed(self, block: Block) -> Iterator[Block]:
        lowered = self._downconverter.feed(block.samples)
        for first in range(0, len(lowered), _FRAME_SAMPLES):
            filtered = self._low_pass.feed(lowered[first : first + _FRAME_SAMPLES])
            kept = filtered[self._skip :: _LAST_FACTOR]
            self._skip += len(kept) * _LAST_FACTOR - len(filtered)
            if len(kept):
                yield (made := replace(self._next, samples=kept, epoch_s=block.epoch_s))
                self._next = made.end()
