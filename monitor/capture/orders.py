"""What the supervisor has asked of the capture process. One thread adds to it, and the radio's thread takes from it."""

import queue
from collections import deque
from collections.abc import Iterator

from monitor.capture.protocol import Look
from monitor.schema.options import SourceOptions


class Orders:
    """
    Attributes:
        tunes: None ends the process.
        favoured: The places of a scan's extra visits, for ever in turn.
    """

    def __init__(self) -> None:
        self.tunes: queue.SimpleQueue[SourceOptions | None] = queue.SimpleQueue()
        self.looks: deque[Look] = deque(maxlen=4)
        self.favoured: Iterator[int] = iter(())
