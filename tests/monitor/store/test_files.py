"""How files are made: who may read them, what a failure leaves, and how SQLite is used."""

import os
import sqlite3
import stat
import threading
from contextlib import closing

import numpy as np
import pytest

from monitor.core.errors import InputError
from monitor.core.folders import locked
from monitor.core.outputs import write_all_new, write_new
from monitor.formats.sigmf_out import write_recording
from monitor.schema.settings import Storage
from monitor.site import classes, list_classes
from monitor.store import Clips, database, writer
from monitor.store.keeper import Store
from tests.monitor.service.commands import PATIENCE_S
from tests.monitor.service.samples import alert
from tests.monitor.site.members import EXAMPLE
from tests.monitor.store.limits import files_limited_to
from tests.monitor.store.sensors import DATED, fill, row, stored
from tests.monitor.store.test_clips import save


@pytest.fixture
def open_umask():
    before = os.umask(0)
    yield
    os.umask(before)


def modes(folder):
    return {path.name: stat.S_IMODE(path.stat().st_mode) for path in (folder, *folder.rglob("*"))}


@pytest.mark.parametrize(
    "write",
    [
        lambda folder: Store(folder, Storage(clips_mb=5)).close(),
        lambda folder: fill(folder, [row(alert())]),
        lambda folder: save(folder, 1),
        lambda folder: Clips(folder).keep(DATED.id, 1),
        lambda folder: classes.teach(folder, {"bell": [EXAMPLE]}),
    ],
    ids=["a sensor", "a record", "a clip", "keeping", "teaching"],
)
def test_a_new_data_folder_is_private_whatever_makes_it(tmp_path, open_umask, write):
    write(tmp_path / "data")
    assert set(modes(tmp_path / "data").values()) == {0o700, 0o600}


def test_an_existing_folder_keeps_its_permissions_and_the_log_in_it_is_private(tmp_path, open_umask):
    tmp_path.chmod(0o755)
    with closing(database.open_for_writing(tmp_path, 1 << 20)):
        names = [f"{database.FILE_NAME}{suffix}" for suffix in ("", "-wal", "-shm")]
        assert modes(tmp_path) == {tmp_path.name: 0o755} | dict.fromkeys(names, 0o600)


@pytest.mark.parametrize("room_bytes", [0, 100])
@pytest.mark.parametrize(
    "write",
    [
        lambda path: write_new(path, bytes(200)),
        lambda path: write_new(path, bytes(100_000)),
        lambda path: write_recording(path, np.ones(4, np.complex64), 1e3, None),
    ],
    ids=["buffered", "large", "a pair whose samples fit"],
)
def test_a_failed_write_leaves_nothing_to_block_the_retry(tmp_path, write, room_bytes):
    with pytest.raises(InputError, match="Cannot write"), files_limited_to(room_bytes):
        write(tmp_path / "out")
    assert not list(tmp_path.iterdir())
    write(tmp_path / "out")
    assert min(path.stat().st_size for path in tmp_path.iterdir()) > 0


def test_a_failed_write_removes_only_what_it_made(tmp_path):
    (tmp_path / "b").write_text("mine")
    with pytest.raises(InputError, match="exists"):
        write_all_new({tmp_path / "a": b"new", tmp_path / "b": b"new"})
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_only_the_connection_that_writes_makes_checkpoints_also_when_idle(tmp_path, monkeypatch):
    connect, writing, checkpointing, checkpointed = sqlite3.connect, set(), set(), threading.Event()

    def traced(*arguments, **options):
        def note(statement):
            if statement.startswith("INSERT INTO records"):
                writing.add(connection)
            elif "wal_checkpoint" in statement:
                checkpointing.add(connection)
                checkpointed.set()

        (connection := connect(*arguments, **options)).set_trace_callback(note)
        return connection

    monkeypatch.setattr(sqlite3, "connect", traced)
    monkeypatch.setattr(writer, "CHECKPOINT_S", 0.05)
    with Store(tmp_path) as store:
        store.writer.put([row(alert())])
        assert checkpointed.wait(PATIENCE_S)
        # Once the writer has finished its turn, the history holds the record without its log.
        with locked(tmp_path):
            assert b'"kind":"jamming"' in (tmp_path / database.FILE_NAME).read_bytes()
    assert checkpointing == writing and len(writing) == 1


def test_the_writers_of_one_folder_take_turns(tmp_path):
    with locked(tmp_path):
        second = writer.Writer(tmp_path, 10**9, set)
        second.put([row(alert())])
        second.give_up_unless_stored(1, 0.2)
        assert (second.stored, second.is_late) == (0, True)
    second.close(PATIENCE_S)
    assert len(stored(tmp_path)) == 1


def test_sqlite_gets_only_its_first_argument_by_position(tmp_path, monkeypatch):
    """Python 3.15 takes the others by keyword only."""
    connect = sqlite3.connect
    monkeypatch.setattr(sqlite3, "connect", lambda address, **options: connect(address, **options))
    assert (stored(tmp_path), list_classes(tmp_path)) == ([], [])
    fill(tmp_path, [row(alert())])
    classes.teach(tmp_path, {"bell": [EXAMPLE]})
    assert (len(stored(tmp_path)), len(list_classes(tmp_path))) == (1, 1)
