"""Groups of unknown emissions that look alike: in memory, and in the database."""

import sqlite3
from collections.abc import Iterable
from dataclasses import dataclass, replace
from datetime import UTC, datetime

import msgspec
import numpy as np

from models.core.arrays import Array
from models.core.paths import PathLike
from models.recognition.embedding import fingerprint, shipped
from monitor.site.damage import readable, vectors_in
from monitor.site.database import EXAMPLE_COLUMNS, opened
from monitor.site.examples import Example
from monitor.site.names import group_name

MOST_GROUPS = 100
MOST_EXAMPLES = 5

# Old members fade, so that a group follows a signal that drifts.
_MOST_WEIGHT = 50.0
_COLUMNS = "count, first_seen, last_seen, center_hz, offset_hz, bandwidth_hz, touched, weight"
_Columns = tuple[int, float, float, float | None, float, float, float, float]


@dataclass(frozen=True)
class Tally:
    """A group, or what has been added to one. The frequencies are those of the latest member.

    Attributes:
        first_seen, last_seen: The stream's own time, as a Unix time.
        touched: The clock's time. A replay of last year is not the first to be forgotten.
        vector: The mean of `weight` members.
        examples: How many are kept.
    """

    count: int
    first_seen: float
    last_seen: float
    center_hz: float | None
    offset_hz: float
    bandwidth_hz: float
    touched: float
    weight: float
    vector: Array
    examples: int = 0

    def plus(self, later: "Tally") -> "Tally":
        weight = self.weight + later.weight
        return replace(
            later,
            count=self.count + later.count,
            first_seen=min(self.first_seen, later.first_seen),
            last_seen=max(self.last_seen, later.last_seen),
            weight=min(weight, _MOST_WEIGHT),
            vector=(self.weight * self.vector + later.weight * later.vector) / weight if weight else self.vector,
            examples=self.examples + later.examples,
        )


def surplus(groups: dict[int, Tally]) -> list[int]:
    """Those to forget: the longest unseen, and first what came only once.

    The newest quarter is safe, or a full list of regulars would never let a newcomer come twice.
    """
    if len(groups) <= MOST_GROUPS:
        return []
    older = sorted(groups, key=lambda number: (groups[number].touched, number))[: -MOST_GROUPS // 4]
    return sorted(older, key=lambda number: groups[number].count > 1)[: len(groups) - MOST_GROUPS]


def load(db: sqlite3.Connection) -> dict[int, Tally]:
    """A group whose vector is damaged, or was made by another metric, gets a new one from its examples."""
    rows = db.execute(
        f"SELECT number, metric, vector, (SELECT count(*) FROM examples WHERE group_number = number), {_COLUMNS} "
        "FROM groups ORDER BY number"
    ).fetchall()

    def parse(number: int, metric: str, blob: object, examples: int, *columns: object) -> tuple[int, Tally]:
        numbers: _Columns = msgspec.convert(columns, _Columns)
        if metric == fingerprint() and (saved := vectors_in(blob, shipped().size)) is not None:
            return number, Tally(*numbers, vector=saved[0], examples=examples)
        if not (vectors := [example.vectors()[0] for example in examples_of(db, number)]):
            raise ValueError("it has no examples")
        return number, replace(Tally(*numbers, vector=np.mean(vectors, axis=0), examples=examples), weight=len(vectors))

    return dict(readable("group", rows, parse))


def has_stale(db: sqlite3.Connection) -> bool:
    return bool(db.execute("SELECT 1 FROM groups WHERE metric != ?", (fingerprint(),)).fetchall())


def examples_of(db: sqlite3.Connection, number: int) -> list[Example]:
    rows = db.execute(f"SELECT id, {EXAMPLE_COLUMNS} FROM examples WHERE group_number = ? ORDER BY id", (number,))
    return list(readable("example", rows, lambda _, *columns: Example.from_row(*columns)))


def save(db: sqlite3.Connection, number: int, tally: Tally, examples: Iterable[Example] = ()) -> None:
    names = [*_COLUMNS.split(", "), "vector", "metric"]
    values = [*(getattr(tally, name) for name in names[:-2]), tally.vector.astype("<f4").tobytes(), fingerprint()]
    db.execute(
        f"INSERT INTO groups (number, {', '.join(names)}) VALUES (?{', ?' * len(names)}) "
        f"ON CONFLICT DO UPDATE SET {', '.join(f'{name} = excluded.{name}' for name in names)}",
        (number, *values),
    )
    for example in examples:
        db.execute(
            f"INSERT INTO examples (group_number, {EXAMPLE_COLUMNS}) SELECT ?, ?, ?, ?, ? "
            "WHERE (SELECT count(*) FROM examples WHERE group_number = ?) < ?",
            (number, *msgspec.structs.astuple(example), number, MOST_EXAMPLES),
        )


class Group(msgspec.Struct, frozen=True):
    """
    Attributes:
        count: Of emissions.
        center_hz, offset_hz, bandwidth_hz: Of the latest.
        taught: The name that the user gave it.
    """

    name: str
    count: int
    first_seen: datetime
    last_seen: datetime
    center_hz: float | None
    offset_hz: float
    bandwidth_hz: float
    examples: int
    taught: str | None


def list_groups(data_dir: PathLike) -> list[Group]:
    """In the order of their numbers."""
    with opened(data_dir) as db:
        rows = db.execute(
            "SELECT number, count, first_seen, last_seen, center_hz, offset_hz, bandwidth_hz, "
            "(SELECT count(*) FROM examples WHERE group_number = number), "
            "(SELECT name FROM classes WHERE id = class_id) FROM groups ORDER BY number"
        ).fetchall()
    return list(readable("group", rows, _listed))


def _listed(number: int, count: int, first_at: float, last_at: float, *rest: object) -> Group:
    seen = (datetime.fromtimestamp(at, UTC) for at in (first_at, last_at))
    return msgspec.convert(
        dict(zip(Group.__struct_fields__, (group_name(number), count, *seen, *rest), strict=True)), Group
    )
