"""Prints lines without ever making the engine wait for a terminal."""

import os
import queue
import sys
import threading
from typing import Self

QUEUE_LIMIT = 10_000

_DRAIN_S = 2.0


class Printer:
    """A pager, a paused terminal or a closed pipe costs lines, which `dropped` counts, and never samples."""

    def __init__(self, descriptor: int = 1) -> None:
        self.dropped = 0
        self._descriptor = descriptor
        self._lines: queue.Queue[str | None] = queue.Queue()
        self._thread = threading.Thread(target=self._print_all, name="printer", daemon=True)
        self._thread.start()

    def print(self, line: str) -> None:
        if self._lines.qsize() < QUEUE_LIMIT:
            self._lines.put(line)
        else:
            self.dropped += 1

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self._lines.put(None)
        self._thread.join(_DRAIN_S)
        self.dropped += max(self._lines.qsize() - 1, 0)
        if self.dropped:
            print(f"{self.dropped:,} lines were not printed: nothing read them in time.", file=sys.stderr)

    def _print_all(self) -> None:
        # Not through sys.stdout: a thread stuck there holds a lock that the interpreter needs in order to exit.
        while (line := self._lines.get()) is not None:
            try:
                os.write(self._descriptor, f"{line}\n".encode(sys.stdout.encoding, "replace"))
            except OSError:
                self.dropped += 1
