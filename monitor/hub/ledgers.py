"""Checks each sensor's ledgers against the store, and asks for what is missing.

The store keeps one mark for each sensor, up to which it has all of that sensor's history. It is written in the same
transaction as the records, so no kill can part the two.
"""

import math
import time
from collections import deque
from dataclasses import dataclass, field

from monitor.hub.intake import Source
from monitor.store.database import Connection
from monitor.transport.ledger import Entry, Ledger, Mark, Resend

GRACE_S = 1.0
"""A ledger may come before its messages, and another hub may be about to store them."""
ASK_AGAIN_S = 3.0

_MOST_WAITING = 64
_MOST_CHAINS = 10_000


@dataclass
class _Chain:
    source: Source
    waiting: deque[tuple[Ledger, float]] = field(default_factory=lambda: deque(maxlen=_MOST_WAITING))
    asked_at: float = -math.inf


class Ledgers:
    def __init__(self) -> None:
        self._chains: dict[tuple[str, str], _Chain] = {}

    @property
    def are_waiting(self) -> bool:
        return any(chain.waiting for chain in self._chains.values())

    def behind(self) -> set[str]:
        """The sensors that have been asked for records lately. For any thread."""
        now = time.monotonic()
        return {key[0] for key, chain in list(self._chains.items()) if now - chain.asked_at < 2 * ASK_AGAIN_S}

    def settle(self, connection: Connection, ledgers: list[tuple[Ledger, Source]]) -> None:
        """Call it once the records that came with these ledgers are inserted."""
        now = time.monotonic()
        if len(self._chains) > _MOST_CHAINS:
            self._chains.clear()
        for ledger, source in ledgers:
            key = (ledger.sensor, ledger.origin)
            chain = self._chains.setdefault(key, _Chain(source))
            chain.source = source
            if not ledger.is_answer:
                chain.waiting.append((ledger, now))
            elif ledger.after == _read(connection, key):
                _write(connection, key, ledger.through)
                chain.waiting.clear()
                chain.asked_at = -math.inf
                if ledger.has_more:
                    _ask(key, chain, ledger.through)
        for key, chain in self._chains.items():
            if chain.waiting:
                _follow(connection, key, chain, now)


def _follow(connection: Connection, key: tuple[str, str], chain: _Chain, now: float) -> None:
    mark = first = _read(connection, key)
    while chain.waiting:
        ledger, came_at = chain.waiting[0]
        if ledger.after == mark and all(_is_stored(connection, key[0], entry) for entry in ledger.entries):
            mark = ledger.through
        elif ledger.after == mark and now - came_at < GRACE_S:
            break
        elif now - chain.asked_at > ASK_AGAIN_S:
            _ask(key, chain, mark)
        chain.waiting.popleft()
    if mark != first:
        _write(connection, key, mark)


def _is_stored(connection: Connection, sensor: str, entry: Entry) -> bool:
    if not entry.seqs:
        return True
    statement = "SELECT seq FROM records INDEXED BY once WHERE run = ? AND seq BETWEEN ? AND ? AND sensor = ?"
    rows = connection.execute(statement, (entry.run, min(entry.seqs), max(entry.seqs), sensor)).fetchall()
    return {row[0] for row in rows}.issuperset(entry.seqs)


def _ask(key: tuple[str, str], chain: _Chain, after: Mark) -> None:
    chain.asked_at = time.monotonic()
    chain.source.request(key[0], Resend(key[1], after))


def _read(connection: Connection, key: tuple[str, str]) -> Mark:
    return Mark(
        *connection.execute("SELECT run, record FROM marks WHERE sensor = ? AND origin = ?", key).fetchone() or ()
    )


def _write(connection: Connection, key: tuple[str, str], mark: Mark) -> None:
    connection.execute(
        "INSERT INTO marks VALUES (?, ?, ?, ?) ON CONFLICT (sensor, origin) DO UPDATE"
        " SET run = excluded.run, record = excluded.record",
        (*key, mark.run, mark.row),
    )
