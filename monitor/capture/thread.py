"""The capture thread for sources that can wait for the worker."""

import threading
from collections.abc import Callable, Iterator

from monitor.capture.inbox import Inbox
from monitor.core.stream import Block
from monitor.sources.screening import Condition


class CaptureThread:
    """Reads ahead of the worker until the ring is full.

    Args:
        items: Yields None at least a few times a second while it has nothing, so that it can be stopped.
        may_overwrite: Asked when the ring is full. True overwrites instead of waiting.
    """

    def __init__(
        self,
        items: Iterator[Block | Condition | None],
        inbox: Inbox,
        may_overwrite: Callable[[], bool] = lambda: False,
    ) -> None:
        self._inbox = inbox
        self._stop = threading.Event()
        self._thread = threading.Thread(target=self._run, args=(items, may_overwrite), name="capture", daemon=True)
        self._thread.start()

    def close(self) -> None:
        self._stop.set()
        self._inbox.finish()
        self._thread.join(timeout=5)

    def _run(self, items: Iterator[Block | Condition | None], may_overwrite: Callable[[], bool]) -> None:
        inbox, ring = self._inbox, self._inbox.ring
        try:
            for item in items:
                if self._stop.is_set():
                    break
                if isinstance(item, Condition):
                    inbox.report(item)
                elif item is not None:
                    if ring.full and not may_overwrite() and not inbox.wait_for_room():
                        break
                    ring.put(item)
                    inbox.announce(ring.written)
        except Exception as error:
            inbox.finish(error)
        else:
            inbox.finish()
