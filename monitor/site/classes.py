"""The classes that a user has taught. A mistake, or a failing disk, raises InputError."""

import json
import sqlite3
import time
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from datetime import UTC, datetime

import msgspec
import numpy as np

from models.core.arrays import IQ
from models.core.paths import PathLike
from models.dsp.cutout import LEAST_SAMPLES, RATE_PER_WIDTH
from models.recognition.embedding import fingerprint, shipped
from monitor.core.errors import InputError
from monitor.core.text import folded
from monitor.schema.emitter_names import emitter_name, emitter_number
from monitor.schema.options import MAX_CENTER_HZ
from monitor.schema.settings import Band
from monitor.site import emitter_rows, taught_rows
from monitor.site.damage import readable, vectors_in
from monitor.site.database import EXAMPLE_COLUMNS, opened, transaction
from monitor.site.examples import LEAST_SNR_DB, Example
from monitor.site.groups import examples_of
from monitor.site.names import checked_name, group_number
from monitor.site.sighting import identifying

MOST_CLASSES = 100
MOST_EXAMPLES = 20


Measured = Mapping[str, Mapping[str, float]]
"""The parameters of examples' emissions, by each example's digest."""


class TaughtClass(msgspec.Struct, frozen=True):
    """
    Attributes:
        band_hz: The band that it is tied to.
        emitters: Those that were given the name.
        excluded: How many emitters and examples were said not to be it.
    """

    name: str
    examples: int
    taught_at: datetime
    band_hz: Band | None = None
    emitters: tuple[str, ...] = ()
    excluded: int = 0


def _listed(db: sqlite3.Connection) -> dict[str, TaughtClass]:
    rows = db.execute(
        "SELECT folded, id, name, (SELECT count(*) FROM examples WHERE class_id = classes.id), taught_at, "
        "(SELECT count(*) FROM counter_examples WHERE class_id = classes.id) FROM classes ORDER BY folded"
    ).fetchall()
    bands_hz, emitters = taught_rows.bands(db), taught_rows.emitters(db)

    def parse(key: str, class_id: int, name: str, count: int, at: float, excluded: int) -> tuple[str, TaughtClass]:
        said = emitters.get(class_id, {})
        named = tuple(emitter_name(number) for number in said if said[number])
        taught_at, excluded = datetime.fromtimestamp(at, UTC), excluded + len(said) - len(named)
        return key, TaughtClass(msgspec.convert(name, str), count, taught_at, bands_hz.get(class_id), named, excluded)

    return dict(readable("class", rows, parse))


def _id(db: sqlite3.Connection, data_dir: PathLike, name: str) -> int:
    ids: dict[str, int] = dict(db.execute("SELECT folded, id FROM classes"))
    if folded(name) not in ids:
        raise InputError(f"{name!r} has not been taught in {data_dir}. `bandwatch teach --list` shows what has.")
    return ids[folded(name)]


def list_classes(data_dir: PathLike) -> list[TaughtClass]:
    with opened(data_dir) as db:
        return list(_listed(db).values())


def class_examples(data_dir: PathLike, names: Sequence[str] = (), table: str = "examples") -> dict[str, list[Example]]:
    """Of these classes, or of all. The other `table` is `counter_examples`."""
    with opened(data_dir) as db:
        wanted = {_id(db, data_dir, name) for name in names}
        found: dict[str, list[Example]] = {}
        rows = db.execute(
            f"SELECT {table}.id, class_id, name, {EXAMPLE_COLUMNS} FROM {table} "
            f"JOIN classes ON class_id = classes.id ORDER BY {table}.id"
        )
        chosen = (row for row in rows if row[1] in wanted or not wanted)
        for name, example in readable("example", chosen, lambda _, __, name, *rest: (name, Example.from_row(*rest))):
            found.setdefault(name, []).append(example)
        return found


def remove_class(data_dir: PathLike, name: str) -> None:
    check_class(data_dir, name)
    with _changing(data_dir) as db:
        db.execute("DELETE FROM classes WHERE id = ?", (_id(db, data_dir, name),))


def stored_parameters(data_dir: PathLike) -> dict[str, dict[str, float]]:
    """As `Measured`."""
    with opened(data_dir) as db:
        rows = db.execute(
            f"SELECT id, parameters, {EXAMPLE_COLUMNS} FROM examples JOIN example_parameters ON example_id = id"
        )

        def parse(_: int, text: str, *columns: object) -> tuple[str, dict[str, float]]:
            return Example.from_row(*columns).digest, taught_rows.parameters_in(text)

        return dict(readable("example", rows, parse))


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


@contextmanager
def _changing(data_dir: PathLike) -> Iterator[sqlite3.Connection]:
    """All or nothing, and running sensors notice."""
    with opened(data_dir, create=True) as db, transaction(db):
        yield db
        db.execute("UPDATE state SET revision = random()")
        if len(_listed(db)) > MOST_CLASSES:
            raise InputError(f"A sensor holds at most {MOST_CLASSES} taught classes. Remove some first.")


def _added(db: sqlite3.Connection, data_dir: PathLike, name: str) -> int:
    db.execute(
        "INSERT INTO classes (name, folded, taught_at) VALUES (?, ?, ?) "
        "ON CONFLICT DO UPDATE SET taught_at = excluded.taught_at",
        (name, folded(name), time.time()),
    )
    return _id(db, data_dir, name)


def _put(
    db: sqlite3.Connection, table: str, class_id: int, vectors: Mapping[Example, bytes], measured: Measured
) -> None:
    """Into `examples` or `counter_examples`. What was in the one leaves the other."""
    for example in vectors:
        for each in ("examples", "counter_examples"):
            db.execute(f"DELETE FROM {each} WHERE class_id = ? AND codes = ?", (class_id, example.codes))
        example_id = db.execute(
            f"INSERT INTO {table} (class_id, metric, vectors, {EXAMPLE_COLUMNS}) VALUES (?, ?, ?, ?, ?, ?, ?)",
            (class_id, fingerprint(), vectors[example], *msgspec.structs.astuple(example)),
        ).lastrowid
        if measured and (parameters := identifying(measured.get(example.digest, {}))):
            db.execute("REPLACE INTO example_parameters VALUES (?, ?)", (example_id, json.dumps(parameters)))
    oldest = f"SELECT id FROM {table} WHERE class_id = ? ORDER BY id DESC LIMIT -1 OFFSET ?"
    db.execute(f"DELETE FROM {table} WHERE id IN ({oldest})", (class_id, MOST_EXAMPLES))


def teach(
    data_dir: PathLike,
    lessons: Mapping[str, Sequence[Example]],
    group: int | None = None,
    made: Mapping[str, bytes] | None = None,
    measured: Measured | None = None,
) -> list[TaughtClass]:
    """Add examples to these classes, all or none. A class keeps its latest `MOST_EXAMPLES`, each of them once.

    `made` are vectors that need not be made again, as `stored_vectors` gives them.
    """
    checked = [(checked_name(name), examples[-MOST_EXAMPLES:]) for name, examples in lessons.items()]
    # The slow part comes before the lock, for which a running sensor would have to wait.
    vectors = [{each: _vectors(each, made or {}) for each in examples} for _, examples in checked]
    with _changing(data_dir) as db:
        for (name, _), own in zip(checked, vectors, strict=True):
            _put(db, "examples", class_id := _added(db, data_dir, name), own, measured or {})
            db.execute("UPDATE groups SET class_id = ? WHERE number = ?", (class_id, group))
        listed = _listed(db)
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
    data_dir: PathLike,
    name: str,
    samples: IQ,
    sample_rate_hz: float,
    snr_db: float,
    bandwidth_hz: float | None = None,
    parameters: Mapping[str, float] | None = None,
) -> TaughtClass:
    """From one cut-out, such as `Evidence.samples` at its own rate. All else is the emission's."""
    checked_name(name)
    if len(samples) < LEAST_SAMPLES or not np.isfinite(samples).all() or not snr_db >= LEAST_SNR_DB:
        raise InputError(
            f"This emission is too short or too weak to teach from: it takes {LEAST_SAMPLES} samples of its cut-out "
            f"and {LEAST_SNR_DB:g} dB of SNR. Pick a stronger one."
        )
    example = Example.of(samples, sample_rate_hz, bandwidth_hz or sample_rate_hz / RATE_PER_WIDTH, snr_db)
    return teach(data_dir, {name: [example]}, measured={example.digest: parameters or {}})[0]


def teach_emitter(data_dir: PathLike, name: str, emitter: str) -> TaughtClass:
    """Give the name to this one emitter, such as `emitter-12`, and not to others that send the like."""
    name, number = checked_name(name), emitter_number(emitter)
    _check_emitter(data_dir, number)
    with _changing(data_dir) as db:
        db.execute("DELETE FROM class_emitters WHERE number = ? AND has_name", (number,))
        db.execute("REPLACE INTO class_emitters VALUES (?, ?, 1)", (_added(db, data_dir, name), number))
        return _listed(db)[folded(name)]


def exclude_emitter(data_dir: PathLike, name: str, emitter: str) -> TaughtClass:
    """The emitter never gets the name, however like the examples it is."""
    check_class(data_dir, name)
    _check_emitter(data_dir, number := emitter_number(emitter))
    with _changing(data_dir) as db:
        db.execute("REPLACE INTO class_emitters VALUES (?, ?, 0)", (_id(db, data_dir, name), number))
        return _listed(db)[folded(name)]


def exclude_examples(data_dir: PathLike, name: str, examples: Sequence[Example]) -> TaughtClass:
    """A signal that is more like one of these than like the class's examples does not get the name."""
    check_class(data_dir, name)
    vectors = {each: _vectors(each, {}) for each in examples[-MOST_EXAMPLES:]}
    with _changing(data_dir) as db:
        _put(db, "counter_examples", _id(db, data_dir, name), vectors, {})
        return _listed(db)[folded(name)]


def tie_to_band(data_dir: PathLike, name: str, band_hz: Band | None) -> TaughtClass:
    """From now on only signals whose middle lies in this band get the name from its examples. None unties it."""
    check_class(data_dir, name)
    check_band(band_hz)
    with _changing(data_dir) as db:
        db.execute("DELETE FROM class_bands WHERE class_id = ?", (class_id := _id(db, data_dir, name),))
        if band_hz:
            db.execute("INSERT INTO class_bands VALUES (?, ?, ?)", (class_id, *band_hz))
        return _listed(db)[folded(name)]


def check_band(band_hz: Band | None) -> None:
    if band_hz and not 0 <= band_hz[0] < band_hz[1] <= MAX_CENTER_HZ:
        raise InputError("A name is tied to a band of radio frequencies. Give its two edges, like 433M:435M.")


def check_class(data_dir: PathLike, name: str) -> None:
    """Before anything is written, so that a slip creates no folder."""
    with opened(data_dir) as db:
        _id(db, data_dir, name)


def _check_emitter(data_dir: PathLike, number: int) -> None:
    with opened(data_dir) as db:
        if not emitter_rows.exists(db, number):
            raise InputError(f"{data_dir} knows no {emitter_name(number)}. `bandwatch emitters` lists those it heard.")
