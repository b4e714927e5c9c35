"""Plays an emission for the window, at its natural speed whatever that of the replay."""

from collections.abc import Iterator
from concurrent.futures import Future, ThreadPoolExecutor

from models.audio.channel import Channel
from monitor.audio.receiver import (
    EXCERPT_S,
    EXCERPT_SAMPLES,
    PIECE_S,
    Choices,
    Read,
    Receiver,
    blocks_between,
    pcm,
    tune,
)
from monitor.core.stream import Block
from monitor.schema import control
from monitor.schema.messages import Emission

_LEAD_S = 0.2
"""How far the sound runs ahead of the clock, and how long before the present an emission on air is joined."""
_LEAST_PIECE_S = 0.02
_REGROWTH = 1.5
"""An emission whose box has grown by this factor, or moved out of its channel, is tuned again."""


class Player:
    """One thread calls everything here. Tuning takes longer than a radio can wait, so another thread does that."""

    def __init__(self, request: control.Listen, read: Read, now_s: float, *, is_stored: bool) -> None:
        """`is_stored` says that `read` reaches any time, and that any thread may call it."""
        self.request, self._read, self._is_stored = request, read, is_stored
        emission = self._tuned_to = request.emission
        self._at_s = emission.start_s if request.from_start else max(emission.start_s, now_s - _LEAD_S)
        self._due_s = _LEAD_S
        self._clock_s: float | None = None
        self._receiver: Receiver | None = None
        self._was_heard = self._is_over = False
        blocks = self._excerpt(now_s)
        choices = Choices(request.mode, deemphasis_s=request.deemphasis_s)
        pool = ThreadPoolExecutor(1, "tune")
        self._channel: Future[Channel] = pool.submit(tune, emission, blocks if is_stored else list(blocks), choices)
        pool.shutdown(wait=False)

    def follow(self, request: control.Listen) -> bool:
        """Takes newer facts about the same emission. False if the request needs another player."""
        mine, new, tuned = self.request, request.emission, self._tuned_to
        if (request.turn, request.mode, request.deemphasis_s) != (mine.turn, mine.mode, mine.deemphasis_s):
            return False
        if new.state != "end" and self._channel.done():
            half_hz = self._channel.result().half_hz
            has_moved = abs(new.offset_hz - tuned.offset_hz) > half_hz
            has_grown = new.bandwidth_hz > max(_REGROWTH * tuned.bandwidth_hz, 2 * half_hz)
            is_renamed = request.mode is None and _label(new) != _label(tuned)
            if has_moved or has_grown or is_renamed:
                return False
        self.request = request
        return True

    def step(self, clock_s: float, now_s: float) -> control.Sound | None:
        """The sound that is due by this time of a steady clock. It never runs ahead of the stream's `now_s`."""
        if self._is_over or not self._channel.done():
            return None
        channel, emission = self._channel.result(), self.request.emission
        self._receiver = self._receiver or Receiver(self._tuned_to, channel)
        self._due_s = min(self._due_s + clock_s - (clock_s if self._clock_s is None else self._clock_s), 2 * _LEAD_S)
        self._clock_s, sound = clock_s, b""
        end_s = emission.stop_s if emission.state == "end" else float("inf")
        while (stop_s := min(self._at_s + min(self._due_s, PIECE_S), now_s, end_s)) > self._at_s:
            if stop_s - self._at_s < _LEAST_PIECE_S and stop_s < end_s:
                break
            block = self._read(self._at_s, stop_s)
            if block and block.stop_s > self._at_s:
                sound, self._was_heard = sound + pcm(self._receiver.feed(block)), True
                self._due_s, self._at_s = self._due_s - (block.stop_s - self._at_s), block.stop_s
            elif self._is_stored:
                self._due_s, self._at_s = self._due_s - (stop_s - self._at_s), stop_s
            elif self._was_heard:
                # The stream has run away, or has a gap. It is joined again at the present.
                sound, self._receiver = sound + pcm(self._receiver.finish()), Receiver(self._tuned_to, channel)
                self._at_s = max(stop_s, min(now_s - _LEAD_S, end_s))
            else:
                self._at_s = self._first_held_s(stop_s, min(now_s, end_s))
        self._is_over = self._at_s >= end_s
        if self._is_over:
            sound += pcm(self._receiver.finish())
        elif not sound:
            return None
        state: control.SoundState = "playing" if not self._is_over else "over" if self._was_heard else "gone"
        return control.Sound(self.request.turn, state, channel.mode, sound)

    def _first_held_s(self, gone_s: float, latest_s: float) -> float:
        """By halving, since the emission may have begun days before the oldest sample that is held."""
        while latest_s - gone_s > PIECE_S:
            middle_s = (gone_s + latest_s) / 2
            gone_s, latest_s = (gone_s, middle_s) if self._read(middle_s, middle_s + 1e-3) else (middle_s, latest_s)
        return latest_s

    def _excerpt(self, now_s: float) -> Iterator[Block]:
        """The latest samples of the emission, in the order of time."""
        emission = self.request.emission
        stop_s = emission.stop_s if emission.state == "end" else now_s
        if last := self._read(stop_s - 1e-3, stop_s):
            length_s = min(EXCERPT_S, EXCERPT_SAMPLES / last.sample_rate_hz)
            yield from blocks_between(self._read, max(emission.start_s, stop_s - length_s), stop_s)


def _label(emission: Emission) -> str | None:
    return emission.waveform.label if emission.waveform else None
