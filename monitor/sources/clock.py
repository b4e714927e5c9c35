"""Dating a live stream by the system clock, and finding the losses that only the clock shows.

The lag of a read is the time since stream time 0, less the stream time received. Buffers and scheduling only ever add
to it, so its least value shows where the stream stands against the clock.
"""

import math
import time
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

from monitor.core.stream import Block
from monitor.sources.assembler import Assembler

# Further apart than any two crystals. A stream that falls behind more slowly than this has lost nothing.
_MOST_DRIFT = 500e-6
# Longer than the longest burst of any source: rtl_tcp sends 0.58 s at a time at its lowest rate.
_WINDOW_S = 1.0
# A first read may have waited this long in a buffer. A source that runs further ahead is not tied to the clock.
_MOST_EARLY_S, _EARLY_REFILL = 1.0, 0.01
# Half of the 0.2 s within which times are promised.
_LATE_S = 0.1
# A backlog shrinks. A lag that has not shrunk by `_CATCHING_UP_S` in `_STEADY_S` is a loss.
_CATCHING_UP_S, _STEADY_S = 0.01, 0.3
_LONGEST_HOLD_S = 2.0


@dataclass
class _Delay:
    """Blocks that came late. `lag_s` is their least lag, which last fell at `since_s`, with `received_s` received."""

    lag_s: float
    since_s: float
    received_s: float
    blocks: list[Block] = field(default_factory=list)


class StreamClock:
    """Dates an assembler's blocks. Late ones are held until they prove to be a backlog, or to follow a loss.

    Attributes:
        origin_s: The monotonic clock at stream time 0. None until the first samples.
        is_real_time: The source cannot wait, so time that it lacks was lost. A pipe earns this by keeping time.
    """

    def __init__(self, assembler: Assembler, origin_s: float | None = None, *, is_real_time: bool) -> None:
        self.origin_s, self.is_real_time = origin_s, is_real_time
        self._assembler = assembler
        self._delay: _Delay | None = None
        self._early_s = _MOST_EARLY_S
        self._window_at_s: float | None = None
        self._least_lag_s = math.inf

    def stream_s(self, now_s: float) -> float:
        """How far stream time should have got, which is the only measure of a gap of unknown length."""
        return 0.0 if self.origin_s is None else now_s - self.origin_s

    def add(self, data: bytes | memoryview, now_s: float) -> list[Block]:
        """The blocks that can leave, now that `data` has come. `now_s` is the monotonic clock."""
        blocks = list(self._assembler.add(data))
        received_s = self._assembler.received_s
        lag_s = self._follow(now_s, received_s)
        if lag_s <= _LATE_S or not self.is_real_time:
            return self._release(blocks)
        delay = self._delay = self._delay or _Delay(lag_s, now_s, received_s)
        delay.blocks += blocks
        if lag_s < delay.lag_s - _CATCHING_UP_S:
            delay.lag_s, delay.since_s, delay.received_s = lag_s, now_s, received_s
        if now_s - delay.since_s >= _STEADY_S and received_s - delay.received_s >= _STEADY_S / 2:
            return self._release_after_loss(delay)
        is_long = delay.blocks and received_s - delay.blocks[0].start_s >= _LONGEST_HOLD_S
        return self._release([]) if is_long else []

    def idle(self, now_s: float) -> list[Block]:
        """Nothing has come for a while, so a part of a block leaves too."""
        if (delay := self._delay) is None:
            return self.flush()
        delay.blocks += self._assembler.flush()
        return self._release_after_loss(delay) if now_s - delay.since_s >= _LONGEST_HOLD_S else []

    def flush(self) -> list[Block]:
        """Everything that is held: before a gap, a retune or the end."""
        return self._release(self._assembler.flush())

    def _follow(self, now_s: float, received_s: float) -> float:
        """Move the origin with the radio's crystal. Returns the lag that is left."""
        origin_s = now_s - received_s if self.origin_s is None else self.origin_s
        early_s = min(max(received_s - (now_s - origin_s), 0), self._early_s)
        self._early_s -= early_s
        origin_s -= early_s
        self._least_lag_s = min(self._least_lag_s, now_s - origin_s - received_s)
        if self._window_at_s is None:
            self._window_at_s = now_s
        elif (window_s := now_s - self._window_at_s) >= _WINDOW_S:
            origin_s += min(max(self._least_lag_s, 0), _MOST_DRIFT * min(window_s, _LONGEST_HOLD_S))
            self._early_s = min(self._early_s + _EARLY_REFILL * window_s, _MOST_EARLY_S)
            self.is_real_time |= max(abs(self._least_lag_s), now_s - origin_s - received_s) <= _LATE_S
            self._window_at_s, self._least_lag_s = now_s, math.inf
        self.origin_s = origin_s
        return now_s - origin_s - received_s

    def _release_after_loss(self, delay: _Delay) -> list[Block]:
        held = [*delay.blocks, *self._assembler.flush()]
        if not held:
            return []
        lost = round(delay.lag_s * held[0].sample_rate_hz)
        lost_s = lost / held[0].sample_rate_hz
        self._assembler.postpone(lost_s)
        held[0] = replace(held[0], gap=True, dropped_samples=held[0].dropped_samples + lost)
        delay.blocks = [replace(block, start_s=block.start_s + lost_s) for block in held]
        return self._release([])

    def _release(self, blocks: Iterable[Block]) -> list[Block]:
        held, self._delay = [*(self._delay.blocks if self._delay else ()), *blocks], None
        if not held or self.origin_s is None:
            return held
        epoch_s = self.origin_s + clock_offset_s()
        return [replace(block, epoch_s=epoch_s) for block in held]


def clock_offset_s() -> float:
    """The system clock less the monotonic one. Being held up between the two readings can only make it larger."""
    return min(-time.monotonic() + time.time() for _ in range(2))
