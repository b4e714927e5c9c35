"""Where the worker waits for what the capture side delivers."""

import threading
from collections import deque
from typing import Generic, TypeVar

from monitor.capture.ring import Ring
from monitor.capture.shelf import Shelf
from monitor.core.stream import Block
from monitor.sources.screening import Condition

_MAX_CONDITIONS = 256

Store = TypeVar("Store", Ring, Shelf)


class Inbox(Generic[Store]):
    """A ring, with changes of condition and the end of the stream kept in order among its blocks."""

    def __init__(self, ring: Store) -> None:
        self.ring: Store = ring
        self._changed = threading.Condition()
        self._announced = 0
        # If the worker stops reading, the oldest changes go: the newest ones tell how things stand.
        self._conditions: deque[tuple[int, Condition]] = deque(maxlen=_MAX_CONDITIONS)
        self._finished = False
        self._error: Exception | None = None

    @property
    def ended(self) -> bool:
        with self._changed:
            return self._finished and self._error is None and not self._has_item()

    @property
    def waiting(self) -> int:
        """How many blocks have come and are not yet taken."""
        return max(0, self._announced - self.ring.taken)

    def announce(self, written: int) -> None:
        """Say that the ring now holds every block up to this count."""
        with self._changed:
            self._announced = written
            self._changed.notify_all()

    def report(self, condition: Condition) -> None:
        with self._changed:
            self._conditions.append((self._announced, condition))
            self._changed.notify_all()

    def finish(self, error: Exception | None = None) -> None:
        """End the stream. `take` raises `error` once everything before it has been read."""
        with self._changed:
            self._finished, self._error = True, error
            self._changed.notify_all()

    def wait_for_room(self) -> bool:
        """Block while the ring is full. False if the stream was finished meanwhile."""
        with self._changed:
            self._changed.wait_for(lambda: self._finished or not self.ring.full)
            return not self._finished

    def take(self, timeout_s: float | None) -> Block | Condition | None:
        with self._changed:
            self._changed.wait_for(lambda: self._finished or self._has_item(), timeout_s)
            if self._conditions and self._conditions[0][0] <= self.ring.taken:
                return self._conditions.popleft()[1]
            if not self._has_item():
                error, self._error = self._error, None
                if error is not None:
                    raise error
                return None
        block = self.ring.get()
        with self._changed:
            self._changed.notify_all()
        return block

    def _has_item(self) -> bool:
        return bool(self._conditions) or self.ring.taken < self._announced
