"""Holds a message back until it is stored, so that no subscriber knows more than the history does after a kill."""

import time
from collections import deque
from collections.abc import Callable

from monitor.core.stream import Block, StreamInfo
from monitor.detect.spectra import Spectra
from monitor.engine import Engine
from monitor.schema.messages import Message, Status
from monitor.store.journal import Journal
from monitor.store.keeper import Store

PATIENCE_S = 2.0
"""The longest that a message waits. Then the `storage` alert is raised, and none waits until the disk has caught up."""

_POLL_S = 0.002
# After a suspend the clock has moved on, though the writer has had no more time than anyone else.
_LAST_CHANCE_S = 0.05


class Outbox:
    """Messages leave in the order of their `seq`. Without a store they leave at once."""

    def __init__(self, engine: Engine, store: Store | None, send: Callable[[Message], None]) -> None:
        self._engine, self._store, self._send = engine, store, send
        self._journal: Journal | None = None
        self._held: deque[tuple[int, float, list[Message]]] = deque()
        self._problem: str | None = None
        self._needed = 0

    def open(self, opening: Status, info: StreamInfo) -> None:
        self._journal = Journal(self._store, opening, info, self._engine.evidence) if self._store else None
        self.put([opening])

    def take_block(self, block: Block) -> None:
        """Before the engine gets it."""
        if self._journal:
            self._journal.take_block(block)

    def take_spectra(self, spectra: Spectra) -> None:
        if self._journal:
            self._journal.take_spectra(spectra)

    def put(self, messages: list[Message]) -> None:
        """Call it after each block, also with none."""
        if self._store and self._journal and self._journal.take_messages(messages, self._engine.stream_s):
            self._needed = self._store.writer.accepted
        if messages:
            self._held.append((self._needed, time.monotonic(), messages))
        self._release(0.0)

    def poll(self) -> None:
        """Sends what has been stored meanwhile, and raises or clears the `storage` alert."""
        self._release(0.0)
        if self._store and (problem := self._store.problem()) != self._problem:
            self._problem = problem
            self.put(self._engine.storage_notice(problem))

    def shorten(self, wait_s: float) -> float:
        """A wait before the next `poll` that does not delay what is held."""
        return min(wait_s, _POLL_S) if self._held else wait_s

    def flush(self) -> None:
        """For when no samples will come for a while: stores the clips begun, and sends all that is held."""
        if self._journal:
            self._journal.flush()
        self._release(PATIENCE_S)

    def _release(self, timeout_s: float) -> None:
        while self._held:
            needed, since, messages = self._held[0]
            if self._store and not self._may_leave(self._store, needed, since + PATIENCE_S, timeout_s):
                return
            self._held.popleft()
            for message in messages:
                self._send(message)

    @staticmethod
    def _may_leave(store: Store, needed: int, deadline: float, timeout_s: float) -> bool:
        writer = store.writer
        if writer.stored >= needed or writer.error or writer.is_late:
            return True
        left_s = deadline - time.monotonic()
        if left_s > timeout_s:
            return False
        writer.give_up_unless_stored(needed, max(left_s, _LAST_CHANCE_S))
        return True
