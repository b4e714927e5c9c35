"""Plays a recording against the clock."""

import time
from collections.abc import Callable

CATCH_UP_S = 1.0
"""After a longer hold-up the replay goes on from where it is, rather than racing to make up the time."""


class Pacer:
    def __init__(self, speed: float = 1.0, clock: Callable[[], float] = time.monotonic) -> None:
        self._speed = speed
        self._clock = clock
        self._anchor: tuple[float, float] | None = None
        self._reached_s = 0.0

    def restart(self, speed: float) -> None:
        """Forgets the schedule, after a pause or for a new speed."""
        self._speed = speed
        self._anchor = None

    def wait_s(self, start_s: float, stop_s: float) -> float:
        """How long until a radio would have delivered the stream from `start_s` to `stop_s`; 0 when that is due."""
        now_s = self._clock()
        # A recording's gap can last hours, and nobody wants to sit through it.
        if self._anchor is None or start_s > self._reached_s + CATCH_UP_S:
            self._anchor = (now_s, start_s)
        self._reached_s = stop_s
        clock_s, stream_s = self._anchor
        wait_s = clock_s + (stop_s - stream_s) / self._speed - now_s
        if wait_s < -CATCH_UP_S:
            self._anchor = (now_s - CATCH_UP_S, stop_s)
        return max(wait_s, 0.0)
