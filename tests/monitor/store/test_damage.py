"""A damaged row costs that row, with a warning."""

import json
import sqlite3
from contextlib import closing

import msgspec
import numpy as np
import pytest

from monitor import site
from monitor.core.errors import InputError
from monitor.site import baselines, classes, damage
from monitor.site.database import FILE_NAME as SITE_FILE
from monitor.store import History, Query, database, records
from tests.monitor.service.samples import alert, emission
from tests.monitor.site.members import EXAMPLE, meet
from tests.monitor.store.sensors import DATED, fill, row, stored
from tests.monitor.store.test_report import period


def change(path, statement, *values):
    with closing(sqlite3.connect(path)) as connection, connection:
        assert connection.execute(statement, values).rowcount == 1


def ended(count):
    return [row(emission(number, state="end")) for number in range(1, count + 1)]


@pytest.mark.parametrize(
    "harm",
    [
        "body = substr(body, 1, 40)",
        "body = ''",
        "body = 7",
        "body = '{}'",
        "body = CAST(x'fffe' AS TEXT)",
        "body = replace(body, 'roof', CAST(x'ff' AS TEXT))",
        """body = replace(body, '"start_time":null', '"start_time":"soon"')""",
        """body = replace(body, '"start_s":0.0', '"start_s":1e30')""",
        "type = 'alert', kind = 'rule'",
        "run = 'gone'",
    ],
)
def test_a_damaged_message_costs_only_itself(bandwatch, tmp_path, harm):
    fill(tmp_path, ended(3))
    change(tmp_path / database.FILE_NAME, f"UPDATE records SET {harm} WHERE id = 2")
    for form, lines in (((), 3), (("--csv",), 3), (("--json",), 2)):
        status, printed, said = bandwatch("history", "--data-dir", tmp_path, *form)
        assert (status, len(printed.splitlines())) == (0, lines) and "1 damaged record(s)" in said
    assert [json.loads(line)["id"] for line in printed.splitlines()] == [1, 3]
    status, page, said = bandwatch("report", "--data-dir", tmp_path)
    assert status == 0 and "<b>2</b> emissions" in page and "1 damaged record(s)" in page and "damaged" in said


def test_a_damaged_emission_is_called_so_when_it_is_asked_for(tmp_path):
    fill(tmp_path, ended(1))
    change(tmp_path / database.FILE_NAME, "UPDATE records SET body = ''")
    with History(tmp_path) as history, pytest.raises(InputError, match="damaged"):
        history.emission("aaaa:1")


@pytest.mark.parametrize("fields", [None, {"busy": b"abc"}, {"stop_s": float("nan")}, {"observed_s": -1.0}])
def test_a_damaged_period_costs_only_its_time(tmp_path, fields):
    fill(tmp_path, [records.of_occupancy(DATED, period(10.0 * number, 10, 0.5)) for number in range(3)])
    body = msgspec.msgpack.encode(msgspec.structs.replace(period(10.0, 10, 0.5), **fields)) if fields else b"\xc1"
    change(tmp_path / database.FILE_NAME, "UPDATE records SET body = ? WHERE id = 2", body)
    with History(tmp_path) as history:
        assert [each.occupancy().start_s for each in history.find(Query(types=("occupancy",)))] == [0, 20]
        assert history.damaged == {2}


def test_a_damaged_page_of_the_file_costs_only_the_rows_on_it(tmp_path):
    fill(tmp_path, ended(600))
    content = bytearray((path := tmp_path / database.FILE_NAME).read_bytes())
    page = content.index(b'"id":300,') // 4096 * 4096
    on_it = content[page : page + 4096].count(b'"type":"emission"')
    content[page : page + 4096] = bytes(4096)
    path.write_bytes(content)
    with History(tmp_path) as history:
        found = {each.message().id for each in history.find(Query())}
        assert 300 in history.damaged and len(history.damaged) <= on_it
        assert found == set(range(1, 601)) - history.damaged
        assert [each.message().id for each in history.find(Query(), last=400)] == sorted(found)[-400:]


def test_a_kind_of_alert_from_a_later_version_is_no_damage(bandwatch, tmp_path):
    fill(tmp_path, [row(alert(1, "a-later-kind"))])
    _, printed, said = bandwatch("history", "--data-dir", tmp_path)
    assert "ALERT a-later-kind" in printed and "damaged" not in said and len(stored(tmp_path)) == 1
    assert "<b>1</b> a-later-kind alert" in bandwatch("report", "--data-dir", tmp_path)[1]


@pytest.fixture
def learnt(tmp_path):
    """A site with two groups, two baselines and two taught classes."""
    damage._warn_once.cache_clear()
    known = site.Site(tmp_path)
    for kind, name in enumerate("ab"):
        meet(known, kind)
        known.lower_baseline(name, np.ones(baselines.PARTS, np.float32))
    known.sync(is_last=True)
    classes.teach(tmp_path, {"a": [EXAMPLE], "b": [EXAMPLE]})
    return tmp_path


@pytest.mark.parametrize(
    ("harm", "lost"),
    [
        ("groups SET last_seen = 'x' WHERE number = 1", 1),
        ("groups SET vector = x'000000' WHERE number = 1", None),
        ("baselines SET levels = x'0000803f0000803f' WHERE receiver = 'a'", "baseline a"),
        ("examples SET vectors = x'00' WHERE class_id = 1", None),
        ("examples SET vectors = x'00', codes = x'00' WHERE class_id = 1", "a"),
    ],
)
def test_a_damaged_row_of_the_site_is_made_again_or_left_out(learnt, caplog, harm, lost):
    change(learnt / SITE_FILE, f"UPDATE {harm}")
    assert len(site.list_groups(learnt)) == 2 - (lost == 1)
    assert len(baselines.list_baselines(learnt)) == 2 - (lost == "baseline a")
    assert len(classes.class_examples(learnt)) == 2 - (lost == "a")
    opened = site.Site(learnt)
    opened.sync()
    floors = {f"baseline {name}" for name in "ab" if opened.baseline(name) is not None}
    assert {*opened.groups, *opened.taught, *floors} == {1, 2, "a", "b", "baseline a", "baseline b"} - {lost}
    assert caplog.text.count("is damaged") == (lost is not None)
