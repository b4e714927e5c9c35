import csv
import io
import json
import os
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from dataclasses import replace
from pathlib import Path

import pytest

from benchmarks import store_query
from monitor.store import History, Query, database
from monitor.store.filters import parse_band, parse_moment
from tests.monitor.service.samples import alert, emission
from tests.monitor.store.sensors import DATED, NAMES, Sensor, fill, row, stored


def ended(number, label="fsk", **fields):
    return emission(
        number, label, **{"state": "end", "start_s": 3600.0 * number, "stop_s": 3600.0 * number + 1} | fields
    )


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    """Emission N is on at hour N of 2026; 5 is from a recording with no date and no tuning, played just now."""
    folder = tmp_path_factory.mktemp("data")
    strange = ended(2, "unknown", offset_hz=-300e3, group="unknown-3")
    undated = replace(DATED, id="cccc2222dddd", epoch_s=time.time(), dated=False)
    rows = [
        row(ended(1)),
        row(alert(102, "unknown", emission=2, stream_s=7200.5), about=strange),
        row(strange),
        row(ended(3, "Garage Door", start_s=0.0)),
        row(alert(104, "overload", stream_s=4 * 3600.0), about=(99.5e6, 100.5e6)),
        row(ended(5, start_s=0.0, stop_s=1.0, center_hz=None), undated),
        row(emission(6)),
    ]
    fill(folder, rows)
    return folder


@pytest.mark.parametrize(
    ("options", "ids"),
    [
        ("", [1, 102, 2, 3, 104, 5]),
        ("--since 2026-01-01T01:30 --until 2026-01-01T02:30", [102, 2, 3]),
        ("--until 2026-01-01T02:30+02:00", [3]),
        ("--since 1h", [5]),
        ("--band 99.6-99.8M", [102, 2, 104]),
        ("--band 100.05M --kind emission", [1, 3]),
        ("--label fsk", [1, 5]),
        ("--label unknown", [2]),
        ("--label UNKNOWN-3 --kind alert", [102]),
        ("--label garage_door --label pulse --run cccc", [5]),
        ("--kind alert", [102, 104]),
        ("--kind overload --kind emission --last 3", [3, 104, 5]),
    ],
)
def test_filters(bandwatch, folder, options, ids):
    status, printed, _ = bandwatch("history", "--data-dir", folder, "--json", *options.split())
    assert (status, [json.loads(line)["id"] for line in printed.splitlines()]) == (0, ids)


def test_the_table_and_the_csv_show_dated_and_undated_records(bandwatch, folder):
    lines = bandwatch("history", "--data-dir", folder, "--label", "garage door", "--label", "fsk")[1].splitlines()
    assert lines[1].split()[:4] == ["2026-01-01", "01:00:00.000", "aaaa1111:1", "fsk"] and "undated" in lines[3]
    rows = list(csv.DictReader(io.StringIO(bandwatch("history", "--data-dir", folder, "--csv")[1])))
    assert [each["type"] for each in rows].count("alert") == 2
    assert (rows[2]["offset_hz"], rows[2]["group"], rows[2]["waveform"]) == ("-300000.0", "unknown-3", "unknown")
    assert (rows[2]["start_time"], rows[5]["start_time"]) == ("2026-01-01T02:00:00.000000Z", "")


@pytest.mark.parametrize("name", NAMES)
def test_a_name_stays_text_in_queries_and_cells(bandwatch, tmp_path, name):
    run = replace(DATED, sensor=name, source=name)
    fill(tmp_path, [row(ended(1), run), row(ended(2, name, sensor=name), run), row(alert(message=name), run)])
    (line,) = bandwatch("history", "--data-dir", tmp_path, "--json", f"--label={name}")[1].splitlines()
    assert json.loads(line)["waveform"]["label"] == name
    _, named, alerted = csv.DictReader(io.StringIO(bandwatch("history", "--data-dir", tmp_path, "--csv")[1]))
    cells = {named["waveform"], named["sensor"], named["source"], alerted["message"]}
    assert cells == {"'=1+1" if name == "=1+1" else name}


def test_json_is_exactly_what_was_published_and_needs_no_torch(recognisers, scene, tmp_path):
    with Sensor(recognisers, scene, tmp_path, loop=False, speed=100) as sensor:
        sensor.play_out()
    script = "import sys; sys.modules['torch'] = None; from monitor.cli import main; main()"
    command = [sys.executable, "-c", script, "history", "--data-dir", tmp_path, "--json"]
    result = subprocess.run(command, capture_output=True, text=True, timeout=90)
    assert (result.stdout.splitlines(), result.stderr) == (sensor.for_history(), "")
    assert len(sensor.for_history()) == 2


@pytest.mark.parametrize(
    ("options", "word"),
    [
        ("--since yesterday", "not a time"),
        ("--since 1h --until 2h", "Swap"),
        ("--band 5M:4M", "not a band"),
        ("--kind jam", "jamming"),
        ("--run %", "not a run"),
        ("--json --csv", "Give one"),
        ("--data-dir absent", "no data folder"),
    ],
)
def test_a_mistake_is_one_clear_message(bandwatch, options, word):
    status, printed, said = bandwatch("history", *options.split())
    assert (status, printed) == (2, "") and word in said and said.count("\n") == 1


def test_an_empty_history_prints_nothing_and_creates_nothing(bandwatch):
    assert bandwatch("history", "--json") == (0, "", "")
    assert not list(Path(os.environ["XDG_DATA_HOME"]).iterdir())


@pytest.mark.parametrize("command", ["history", "report", "gui", "run demo --publish tcp://127.0.0.1:*"])
def test_a_newer_history_is_refused_and_untouched(bandwatch, tmp_path, command):
    with closing(sqlite3.connect(tmp_path / database.FILE_NAME)) as connection:
        connection.execute(f"PRAGMA user_version = {database.VERSION + 1}")
    before = (tmp_path / database.FILE_NAME).read_bytes()
    status, _, said = bandwatch(*command.split(), "--data-dir", tmp_path)
    assert status == 2 and "Upgrade bandwatch" in said
    assert [path.read_bytes() for path in tmp_path.iterdir()] == [before]


def test_times_and_bands_as_people_type_them():
    assert {parse_moment(text) for text in ("2026-01-01", " 2026-01-01 00:00 UTC", "2026-01-01t01:00+01:00")} == {
        DATED.epoch_s
    }
    assert parse_moment("90 min ago") == pytest.approx(time.time() - 5400, abs=60)
    forms = ("433M:435M", "433-435 MHz", "433 MHz to 435 MHz", "4.33e8..4.35e8", "433000000-435M", "0.433G-435M")
    assert {parse_band(text) for text in forms} == {(433e6, 435e6)}


def test_the_quota_takes_the_oldest_records_and_spares_the_kept_also_when_it_is_lowered(tmp_path):
    rows = [row(ended(number)) for number in range(6000)]
    for quota_bytes, added in ((3 * 10**6, rows), (10**6, [])):
        fill(tmp_path, added, quota_bytes, lambda: {(DATED.id, 7)})
        ids = [json.loads(line)["id"] for line in stored(tmp_path)]
        assert ids == [7, *range(ids[1], 6000)] and ids[1] > 1000
        assert 0.5 * quota_bytes < sum(path.stat().st_size for path in tmp_path.iterdir()) <= quota_bytes


def test_an_emission_is_on_air_until_its_end_is_stored(tmp_path):
    query = Query(types=("emission", "on-air"))
    fill(tmp_path, [row(emission(1, stop_s=stop_s)) for stop_s in (1.0, 2.0)])
    assert [json.loads(line)["stop_s"] for line in stored(tmp_path, query)] == [2.0]
    fill(tmp_path, [row(ended(1))])
    assert stored(tmp_path, query) == stored(tmp_path)
    with History(tmp_path) as history:
        assert history.emission("AAAA:1").state == "end"


def test_every_filter_uses_an_index(tmp_path):
    store_query.fill(tmp_path, 1000)
    for title, query in store_query.QUERIES.items():
        steps = store_query.plan(tmp_path, query)
        assert steps and all(step.startswith("SEARCH records USING INDEX") for step in steps), title
