"""What the quotas remove first, and what the user is told of it."""

import json
import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from monitor.client.archive import Archive
from monitor.core.errors import InputError
from monitor.schema.settings import Storage
from monitor.store import History, Query, database, quota, trimming, writer
from monitor.store.keeper import Store
from monitor.store.losses import WHOLE
from tests.monitor.service.commands import PATIENCE_S
from tests.monitor.service.samples import alert, emission
from tests.monitor.store.sensors import DATED, fill, row, stored

RELEASED = Path(__file__).parents[2] / "released" / "0.2.1" / "data"
QUOTA_BYTES = 400_000
"""It holds some 200 records."""


def routine(number):
    """Emission N ends half a second into second N of 2026."""
    return row(emission(number, state="end", start_s=float(number), stop_s=number + 0.5))


def incident(number, kind, is_alert_first=True):
    rows = [row(alert(number, kind, emission=number, stream_s=float(number))), routine(number)]
    return rows if is_alert_first else rows[::-1]


def held(folder):
    return [(each.get("kind", "emission"), each["id"]) for each in map(json.loads, stored(folder))]


def caveats(folder):
    with History(folder) as history:
        return history.caveats()


def second(number):
    return f"2026-01-01 00:{number // 60:02}:{number % 60:02} UTC"


@pytest.mark.parametrize("is_alert_first", [True, False])
def test_routine_records_go_first_then_other_alerts_and_jamming_last(tmp_path, is_alert_first):
    kinds = {1: "jamming", 2: "unknown", 3: "a-later-kind"}
    evidence = [each for number, kind in kinds.items() for each in incident(number, kind, is_alert_first)]
    fill(tmp_path, [*evidence, *map(routine, range(4, 1000))], QUOTA_BYTES)
    found = held(tmp_path)
    assert set(found[:6]) == {(kind, number) for number in kinds for kind in (kinds[number], "emission")}
    first = found[6][1]
    assert first > 500 and found[6:] == [("emission", number) for number in range(first, 1000)]
    assert caveats(tmp_path) == [
        f"The record is whole from {second(first)}: earlier records went to the quota or to a failing disk. "
        "Alerts are whole from the start."
    ]

    fill(tmp_path, [each for number in range(1000, 1500) for each in incident(number, "unknown")], QUOTA_BYTES)
    found = held(tmp_path)
    assert set(found[:2]) == {("jamming", 1), ("emission", 1)} and found[2][1] > 1200
    assert caveats(tmp_path)[0].endswith("Jamming alerts are whole from the start.")

    fill(tmp_path, [each for number in range(2000, 2500) for each in incident(number, "jamming")], QUOTA_BYTES)
    found = held(tmp_path)
    assert found[0][1] > 2200 and "from the start" not in caveats(tmp_path)[0]
    assert sum(path.stat().st_size for path in tmp_path.iterdir()) <= QUOTA_BYTES


def test_trimming_reaches_the_oldest_of_a_rank_without_reading_or_sorting_the_rest(tmp_path):
    fill(tmp_path, [routine(1)])
    with closing(database.open_for_reading(tmp_path)) as connection:
        plan = connection.execute(f"EXPLAIN QUERY PLAN {trimming.OLDEST}", {"rank": 0, "kept": "[]", "rows": 1})
        steps = " ".join(step[3] for step in plan)
    assert "USING INDEX by_rank" in steps and "SCAN records" not in steps and "TEMP B-TREE" not in steps


def test_history_report_and_window_say_from_when_the_record_is_whole(bandwatch, tmp_path):
    fill(tmp_path, incident(1, "jamming"))
    assert WHOLE in bandwatch("history", "--data-dir", tmp_path)[2]
    assert WHOLE in bandwatch("report", "--data-dir", tmp_path)[1]
    fill(tmp_path, list(map(routine, range(2, 1000))), QUOTA_BYTES)
    words = f"The record is whole from {second(held(tmp_path)[2][1])}"
    for form in ((), ("--json",), ("--csv",)):
        status, printed, said = bandwatch("history", "--data-dir", tmp_path, *form)
        assert status == 0 and words in said and "whole" not in printed
    _, page, said = bandwatch(
        "report", "--data-dir", tmp_path, "--since", "2026-01-01T00:01", "--until", "2026-01-01T00:02"
    )
    assert words in page and words in said and "Nothing was observed" not in page
    assert words in Archive(tmp_path).search(Query(), 10).caveats[0]


def test_what_a_failing_disk_has_cost_is_a_loss_too(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "BACKLOG", 20)
    (folder := tmp_path / "data").touch()
    blocked = writer.Writer(folder, 10**9, set)
    blocked.put([*map(routine, range(50)), *(row(alert(100, "unknown")),) * 5, row(alert(101))])
    folder.unlink()
    blocked.close(PATIENCE_S)
    assert held(folder)[-1] == ("jamming", 101)
    assert caveats(folder)[0].startswith(f"The record is whole from {second(50)}")


@pytest.fixture
def released(tmp_path):
    return shutil.copytree(RELEASED, tmp_path / "data")


def version_of(folder):
    with closing(sqlite3.connect(folder / database.FILE_NAME)) as connection:
        return connection.execute("PRAGMA user_version").fetchone()[0]


def test_a_history_of_version_1_is_upgraded_only_by_a_writer_and_its_evidence_is_ranked(released):
    before = stored(released)
    assert (len(before), version_of(released), caveats(released)) == (9, 1, [])
    assert stored(released, Query(protocols=("dmr",))) == stored(released, Query(sensors=("absent",))) == []
    fill(released, [])
    assert (stored(released), version_of(released), caveats(released)) == (before, database.VERSION, [])
    fill(released, list(map(routine, range(100, 1000))), QUOTA_BYTES)
    *evidence, (_, first) = held(released)[:5]
    assert evidence == [("unknown", 1), ("emission", 1), ("rule", 1), ("emission", 1)] and first > 100


def test_a_history_that_version_1_had_trimmed_is_not_called_whole(released):
    with closing(sqlite3.connect(released / database.FILE_NAME)) as connection, connection:
        connection.execute("UPDATE records SET id = id + 400")
    said = caveats(released)
    assert said[0].startswith("The record is whole from 2026-05-04 03:00:01 UTC") and "the start" not in said[0]
    fill(released, [])
    assert caveats(released) == said


def test_an_upgrade_that_fails_leaves_the_history_as_it_was(released, monkeypatch):
    before = stored(released)
    first, *later, last = database._MIGRATIONS
    with monkeypatch.context() as patch, pytest.raises(sqlite3.OperationalError):
        patch.setattr(database, "_MIGRATIONS", (first, *later, (*last, "SELECT absent")))
        database.open_for_writing(released, 1 << 20)
    assert version_of(released) == 1
    fill(released, [routine(1)])
    assert stored(released)[:-1] == before


@pytest.mark.parametrize(
    "text", [b"", b"\0" * 58, b"\xff", b'{"version":1,"sto', b'{"version":1,"storage":{"history_mb":0}}']
)
def test_a_damaged_record_of_the_quotas_stops_nothing_and_is_mended(tmp_path, caplog, text):
    (tmp_path / quota.FILE_NAME).write_bytes(text)
    with Store(tmp_path) as store:
        store.writer.put([routine(1)])
    assert held(tmp_path) == [("emission", 1)]
    assert quota.resolve(tmp_path, Storage()) == quota.Quotas()
    assert caplog.text.count("empty or damaged") == 1


def test_a_folder_that_has_lost_its_quotas_is_not_cut_to_the_defaults(tmp_path):
    (tmp_path / "clips").mkdir()
    clip = tmp_path / "clips" / f"20260101T000000Z-unknown-r{DATED.id}-a1-e1.sigmf-data"
    clip.with_suffix(".sigmf-meta").touch()
    with clip.open("wb") as sparse:
        sparse.truncate(3 * 10**9)
    (tmp_path / quota.FILE_NAME).touch()
    for _ in range(2):
        Store(tmp_path).close()
    assert clip.exists() and quota.resolve(tmp_path, Storage()) == quota.Quotas(1000, 3150)


def test_quotas_of_a_newer_format_are_refused_and_untouched(tmp_path):
    (tmp_path / quota.FILE_NAME).write_text('{"version": 2}')
    with pytest.raises(InputError, match="Upgrade bandwatch"):
        Store(tmp_path)
    assert (tmp_path / quota.FILE_NAME).read_text() == '{"version": 2}'
