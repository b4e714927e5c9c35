"""When a live run cannot keep up: how much recognition to give up, so that samples are the last thing lost."""

import math

from monitor.schema.messages import SHEDDINGS, Shedding

# The share of the ring that must be waiting for each step of shedding. The step ends at half of it.
_LAGS = (0.0, 0.1, 0.3)
_NEARLY_FULL = 0.8
_SLOW = 0.9
_MEMORY_S = 1.0


class Governor:
    def __init__(self) -> None:
        self._level = 0
        self._cost = 0.0

    def observe(self, busy_s: float, stream_s: float, lag: float) -> Shedding:
        """After `stream_s` of samples took `busy_s` to analyse, with the share `lag` of the ring still waiting."""
        kept = math.exp(-stream_s / _MEMORY_S)
        self._cost = kept * self._cost + busy_s / _MEMORY_S
        # A backlog that a hiccup or a burst from the network left will drain by itself.
        if self._cost > _SLOW or lag >= _NEARLY_FULL:
            self._level = max(self._level, sum(lag >= each for each in _LAGS[1:]))
        self._level = min(self._level, sum(lag >= each / 2 for each in _LAGS[1:]))
        return SHEDDINGS[self._level]
