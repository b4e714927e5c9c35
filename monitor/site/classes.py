"""The classes that a user has taught. A mistake, or a failing disk, raises InputError."""

import sqlite3
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from datetime import UTC, datetime

import msgspec
import numpy as np

from models.core.arrays import IQ, Array
from models.core.paths import PathLike
from models.dsp.cutout import LEAST_SAMPLES, RATE_PER_WIDTH
from models.recognition.embedding import Pattern, fingerprint, shipped
from monitor.core.errors import InputError
from monitor.site.damage import readable, vectors_in
from monitor.site.database import EXAMPLE_COLUMNS, opened, transaction
from monitor.site.examples import LEAST_SNR_DB, Example
from monitor.site.groups import examples_of
from monitor.site.names import checked_name, folded, group_number

MOST_CLASSES = 100
MOST_EXAMPLES = 20


class TaughtClass(msgspec.Struct, frozen=True):
    name: str
    examples: int
    taught_at: datetime


def _listed(db: sqlite3.Connection) -> dict[str, TaughtClass]:
    rows = db.execute(
        "SELECT folded, name, (SELECT count(*) FROM examples WHERE class_id = classes.id), taught_at "
        "FROM classes ORDER BY folded"
    )

    def parse(key: str, name: str, count: int, taught_at: float) -> tuple[str, TaughtClass]:
        return key, TaughtClass(msgspec.convert(name, str), count, datetime.fromtimestamp(taught_at, UTC))

    return dict(readable("class", rows, parse))


def _id(db: sqlite3.Connection, data_dir: PathLike, name: str) -> int:
    ids: dict[str, int] = dict(db.execute("SELECT folded, id FROM classes"))
    if folded(name) not in ids:
        raise InputError(f"{name!r} has not been taught in {data_dir}. `bandwatch teach --list` shows what has.")
    return ids[folded(name)]


def list_classes(data_dir: PathLike) -> list[TaughtClass]:
    with opened(data_dir) as db:
        return list(_listed(db).values())


def class_examples(data_dir: PathLike, names: Sequence[str] = ()) -> dict[str, list[Example]]:
    """Of these classes, or of all."""
    with opened(data_dir) as db:
        wanted = {_id(db, data_dir, name) for name in names}
        found: dict[str, list[Example]] = {}
        rows = db.execute(
            f"SELECT examples.id, class_id, name, {EXAMPLE_COLUMNS} FROM examples "
            "JOIN classes ON class_id = classes.id ORDER BY examples.id"
        )
        chosen = (row for row in rows if row[1] in wanted or not wanted)
        for name, example in readable("example", chosen, lambda _, __, name, *rest: (name, Example.from_row(*rest))):
            found.setdefault(name, []).append(example)
        return found


def remove_class(data_dir: PathLike, name: str) -> None:
    with opened(data_dir) as db, transaction(db):
        db.execute("DELETE FROM classes WHERE id = ?", (_id(db, data_dir, name),))
        db.execute("UPDATE state SET revision = random()")


def stored_vectors(data_dir: PathLike) -> dict[str, bytes]:
    """Those of the taught examples that today's metric made, by each example's digest."""
    with opened(data_dir) as db:
        statement = f"SELECT id, vectors, {EXAMPLE_COLUMNS} FROM examples WHERE class_id IS NOT NULL AND metric = ?"
        rows = (row for row in db.execute(statement, (fingerprint(),)) if _are_vectors(row[1]))
        return dict(readable("example", rows, lambda _, vectors, *rest: (Example.from_row(*rest).digest, vectors)))


def _are_vectors(blob: object) -> bool:
    """Whether it could be an example's: a unit vector for each orientation."""
    vectors = vectors_in(blob, shipped().size)
    return vectors is not None and len(vectors) == 2 and np.allclose(np.linalg.norm(vectors.astype(float), axis=1), 1)


def _vectors(example: Example, made: Mapping[str, bytes]) -> bytes:
    given = made.get(example.digest, b"")
    return given if _are_vectors(given) else example.vectors().astype("<f4").tobytes()


def teach(
    data_dir: PathLike,
    lessons: Mapping[str, Sequence[Example]],
    group: int | None = None,
    made: Mapping[str, bytes] | None = None,
) -> list[TaughtClass]:
    """Add examples to these classes, all or none. A class keeps its latest `MOST_EXAMPLES`, each of them once.

    `made` are vectors that need not be made again, as `stored_vectors` gives them.
    """
    checked = [(checked_name(name), examples[-MOST_EXAMPLES:]) for name, examples in lessons.items()]
    # The slow part comes before the lock, for which a running sensor would have to wait.
    vectors = {each: _vectors(each, made or {}) for _, examples in checked for each in examples}
    with opened(data_dir, create=True) as db, transaction(db):
        for name, examples in checked:
            db.execute(
                "INSERT INTO classes (name, folded, taught_at) VALUES (?, ?, ?) "
                "ON CONFLICT DO UPDATE SET taught_at = excluded.taught_at",
                (name, folded(name), time.time()),
            )
            class_id = _id(db, data_dir, name)
            for example in examples:
                db.execute("DELETE FROM examples WHERE class_id = ? AND codes = ?", (class_id, example.codes))
                db.execute(
                    f"INSERT INTO examples (class_id, metric, vectors, {EXAMPLE_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)",
                    (class_id, fingerprint(), vectors[example], *msgspec.structs.astuple(example)),
                )
            db.execute(
                "DELETE FROM examples WHERE id IN "
                "(SELECT id FROM examples WHERE class_id = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
                (class_id, MOST_EXAMPLES),
            )
            db.execute("UPDATE groups SET class_id = ? WHERE number = ?", (class_id, group))
        db.execute("UPDATE state SET revision = random()")
        if len(listed := _listed(db)) > MOST_CLASSES:
            raise InputError(f"A sensor holds at most {MOST_CLASSES} taught classes. Remove some first.")
    return [listed[folded(name)] for name, _ in checked]


def teach_group(data_dir: PathLike, name: str, group: str) -> TaughtClass:
    """`group` is a name such as `unknown-3`."""
    checked_name(name)
    number = group_number(group)
    with opened(data_dir) as db:
        examples = examples_of(db, number) if number else []
    if not examples:
        raise InputError(f"{data_dir} holds no group {group!r}. `bandwatch teach --groups` lists those that it has.")
    return teach(data_dir, {name: examples}, number)[0]


def teach_samples(
    data_dir: PathLike, name: str, samples: IQ, sample_rate_hz: float, snr_db: float, bandwidth_hz: float | None = None
) -> TaughtClass:
    """From one cut-out, such as `Evidence.samples` at its own rate. The SNR and bandwidth are the emission's."""
    checked_name(name)
    if len(samples) < LEAST_SAMPLES or not np.isfinite(samples).all() or not snr_db >= LEAST_SNR_DB:
        raise InputError(
            f"This emission is too short or too weak to teach from: it takes {LEAST_SAMPLES} samples of its cut-out "
            f"and {LEAST_SNR_DB:g} dB of SNR. Pick a stronger one."
        )
    example = Example.of(samples, sample_rate_hz, bandwidth_hz or sample_rate_hz / RATE_PER_WIDTH, snr_db)
    return teach(data_dir, {name: [example]})[0]


def load_patterns(db: sqlite3.Connection, *, may_write: bool) -> dict[str, Pattern]:
    """The latest taught first. Vectors that are damaged, or that another metric made, are made again."""
    rows = db.execute(
        "SELECT examples.id, name, metric, vectors, bandwidth_hz FROM examples "
        "JOIN classes ON class_id = classes.id ORDER BY taught_at DESC, folded, examples.id"
    ).fetchall()

    def parse(example_id: int, name: str, metric: str, blob: object, bandwidth_hz: float) -> tuple[str, Array, float]:
        if metric != fingerprint() or (vectors := vectors_in(blob, shipped().size)) is None:
            columns = db.execute(f"SELECT {EXAMPLE_COLUMNS} FROM examples WHERE id = ?", (example_id,)).fetchone()
            vectors = Example.from_row(*columns).vectors().astype("<f4")
            if may_write:
                with suppress(sqlite3.OperationalError):
                    values = (fingerprint(), vectors.tobytes(), example_id)
                    db.execute("UPDATE examples SET metric = ?, vectors = ? WHERE id = ?", values)
        return msgspec.convert(name, str), vectors, float(bandwidth_hz)

    found: dict[str, tuple[list[Array], list[float]]] = {}
    for name, vectors, bandwidth_hz in readable("example", rows, parse):
        all_vectors, bandwidths_hz = found.setdefault(name, ([], []))
        all_vectors.append(vectors)
        bandwidths_hz.append(bandwidth_hz)
    return {name: Pattern(*parts) for name, parts in found.items()}
