"""Reading the taught classes for the engine."""

import sqlite3
from contextlib import suppress
from typing import Annotated

import msgspec

from models.recognition.embedding import fingerprint, shipped
from monitor.schema.settings import Band
from monitor.site.damage import readable, vectors_in
from monitor.site.database import EXAMPLE_COLUMNS
from monitor.site.examples import Example
from monitor.site.keying import keying_of
from monitor.site.sighting import identifying
from monitor.site.taught import Taught, Traits

TraitsCache = dict[tuple[str, int], Traits]
"""By table and id, which is never given twice."""

_Hertz = Annotated[float, msgspec.Meta(ge=0, le=1e13)]


def bands(db: sqlite3.Connection) -> dict[int, Band]:
    rows = db.execute("SELECT class_id, low_hz, high_hz FROM class_bands").fetchall()
    return dict(readable("band", rows, lambda key, *edges: (key, msgspec.convert(edges, tuple[_Hertz, _Hertz]))))


def emitters(db: sqlite3.Connection) -> dict[int, dict[int, bool]]:
    """By class, as in `Taught.emitters`."""
    found: dict[int, dict[int, bool]] = {}
    for class_id, number, has_name in db.execute("SELECT class_id, number, has_name FROM class_emitters ORDER BY 2"):
        found.setdefault(class_id, {})[number] = bool(has_name)
    return found


def parameters_in(text: str) -> dict[str, float]:
    return identifying(msgspec.json.decode(text, type=dict[str, float]))


def load(db: sqlite3.Connection, cache: TraitsCache, *, may_write: bool) -> dict[str, Taught]:
    """The latest taught first. `cache` is left holding the traits of every example."""
    kept = dict(cache)
    cache.clear()
    examples, against = (_traits(db, table, kept, cache, may_write) for table in ("examples", "counter_examples"))
    bands_hz, said = bands(db), emitters(db)

    def parse(key: int, name: str) -> tuple[str, Taught]:
        taught = Taught(examples.get(key, ()), against.get(key, ()), said.get(key, {}), bands_hz.get(key))
        return msgspec.convert(name, str), taught

    rows = db.execute("SELECT id, name FROM classes ORDER BY taught_at DESC, folded").fetchall()
    return dict(readable("class", (row for row in rows if row[0] in examples or row[0] in said), parse))


def _traits(
    db: sqlite3.Connection, table: str, kept: TraitsCache, cache: TraitsCache, may_write: bool
) -> dict[int, list[Traits]]:
    """By class. Vectors that are damaged, or that another metric made, are made again."""
    rows = db.execute("SELECT example_id, parameters FROM example_parameters").fetchall() if table == "examples" else []
    measured = dict(readable("measurement", rows, lambda key, text: (key, parameters_in(text))))

    def read(key: int) -> Traits:
        statement = f"SELECT metric, vectors, {EXAMPLE_COLUMNS} FROM {table} WHERE id = ?"
        ((metric, blob, *columns),) = db.execute(statement, (key,)).fetchall()
        example = Example.from_row(*columns)
        if metric != fingerprint() or (vectors := vectors_in(blob, shipped().size)) is None:
            vectors = example.vectors().astype("<f4")
            if may_write:
                with suppress(sqlite3.OperationalError):
                    values = (fingerprint(), vectors.tobytes(), key)
                    db.execute(f"UPDATE {table} SET metric = ?, vectors = ? WHERE id = ?", values)
        keying = keying_of(example.samples, example.sample_rate_hz)
        return Traits(vectors, example.bandwidth_hz, keying, measured.get(key, {}))

    def parse(key: int, class_id: int) -> tuple[int, Traits]:
        cache[table, key] = kept.get((table, key)) or read(key)
        return class_id, cache[table, key]

    found: dict[int, list[Traits]] = {}
    rows = db.execute(f"SELECT id, class_id FROM {table} WHERE class_id IS NOT NULL ORDER BY id").fetchall()
    for class_id, traits in readable("example", rows, parse):
        found.setdefault(class_id, []).append(traits)
    return found
