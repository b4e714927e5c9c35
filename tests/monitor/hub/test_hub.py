"""What a hub stores and answers, on each database."""

import csv
import io
import json
import subprocess
import sys
import time
import urllib.error
import urllib.parse

import pytest
from msgspec.structs import replace

from benchmarks import hub_history, hub_load
from benchmarks.hub_kills import contents
from benchmarks.hub_sensor import CENTER_HZ, Script
from benchmarks.hub_servers import PATIENCE_S, get_json, wait_for
from monitor import hub as hub_module
from monitor.feed import open_feed
from monitor.hub import tables
from monitor.schema import messages
from monitor.schema.settings import Launch, Storage
from monitor.service.sensor import Sensor
from monitor.store import History, history
from monitor.store.database import NewerHistory
from tests.monitor.hub.fleet import Client, RunningHub, standing
from tests.monitor.store.sensors import NAMES


@pytest.fixture
def client(broker):
    with Client(broker) as connected:
        yield connected


@pytest.fixture
def hub(tmp_path, broker, database_url):
    with RunningHub(tmp_path / "hub", broker.url, database=database_url) as running:
        yield running


def status_of(url, headers=None):
    try:
        get_json(url, headers)
    except urllib.error.HTTPError as error:
        error.close()
        return error.code
    return 200


def test_a_malformed_oversized_or_newer_message_costs_only_itself(hub, client, tmp_path, database_url):
    script = Script("roof")
    client.send(script.status())
    good = json.loads(messages.encode(script.emission()))
    odd = [{"schema": 2}, {"seq": 1 << 70}, {"sensor": "a\0b"}, {"run": "x" * 9000}, {"time": "soon"}, {"id": "1"}]
    odd += [{"start_time": "0001-01-01T00:00:00Z"}, {"type": "later"}, {"padding": "x" * (1 << 20)}]
    bad = [json.dumps(good | changes).encode() for changes in odd] + [b"{", b"\xff", b"[" * 100_000, b"null"]
    for topic in ("emission", "alert", "status", "ledger", "trace"):
        for payload in bad:
            client.publish(f"bandwatch/roof/{topic}", payload)
    client.publish("bandwatch/roof/emission", b"x" * (3 << 20))
    client.publish("bandwatch/roof/later", b"{}")
    newer = [good | {"later": [1]}, json.loads(messages.encode(script.alert(kind="later-kind"))) | {"later": 1}]
    for content in newer * 2:
        client.publish(f"bandwatch/roof/{content['type']}", json.dumps(content, indent=1))
    hub.until("hub", lambda about: (about["stored"], about["unreadable"]) == (2, 5 * len(bad)))
    assert sorted((json.loads(body) for _, body in contents(tmp_path / "hub", database_url)), key=len)[::-1] == newer
    assert [each["kind"] for each in hub.get("alerts?standing=1")] == ["later-kind"]


def test_alerts_of_several_sensors_for_one_time_and_band_are_one_incident(hub, client):
    roof, gate, van, now = Script("roof"), Script("gate"), Script("van"), time.time()
    first = roof.alert(now - 100, power_dbfs=-40.0)
    client.send(
        first,
        gate.alert(now - 98, power_dbfs=-20.0, center_hz=CENTER_HZ + 20e3),
        van.alert(now - 97, kind="floor-rise", power_dbfs=None, bandwidth_hz=2.4e6),
        van.alert(now - 97, center_hz=CENTER_HZ + 900e3, kind="unknown", bandwidth_hz=1e4),
        van.alert(now - 96, kind="overload", center_hz=None, bandwidth_hz=None),
        gate.alert(now - 96, kind="overload", center_hz=None, bandwidth_hz=None),
        # Sent on from a history, and the wrong way round.
        van.alert(now - 400, id=99, state="cleared"),
        van.alert(now - 500, id=99),
    )
    hub.until("hub", lambda about: about["stored"] == 8)
    *others, shared, old = hub.get("incidents")
    levels = [(each["sensor"], each["power_dbfs"]) for each in shared["alerts"]]
    assert (shared["kind"], levels) == ("jamming", [("gate", -20.0), ("roof", -40.0), ("van", None)])
    assert [len(each["alerts"]) for each in others] == [1, 1, 1]
    assert (old["standing"], round(old["cleared_at"] - old["raised_at"])) == (False, 100)
    wait_for(lambda: len(hub.told) == 5)
    assert hub.told[0] == first and [each.kind for each in hub.told[1:4]] == ["unknown", "overload", "overload"]


def test_standing_alerts_follow_the_status_and_end_with_their_run(hub, client):
    def ids(wanted):
        hub.until("alerts?standing=1", lambda found: sorted(each["id"] for each in found) == wanted)

    script = Script("roof")
    before_joining, missed_end = script.alert(), script.alert(center_hz=1e9)
    client.publish("bandwatch/roof/status", messages.encode(script.status(open_alerts=standing(before_joining))), True)
    ids([1])
    client.send(missed_end, script.status(open_alerts=standing(before_joining, missed_end)))
    ids([1, 2])
    client.send(script.status(open_alerts=standing(before_joining)))
    ids([1])
    client.send(script.alert(id=1, state="cleared"), script.alert(id=7))
    ids([7])
    client.send((again := Script("roof")).status())
    ids([])
    client.send(last := again.alert())
    ids([1])
    client.send(again.status(state="ended", open_alerts=standing(last)))
    ids([])
    assert [(each["name"], each["health"]) for each in hub.get("sensors")] == [("roof", "ended")]
    assert len(hub.get("alerts")) == 4 and hub.get("alerts?sensor=van") == []


def test_a_silent_sensor_raises_one_alert_also_across_a_restart_of_the_hub(tmp_path, broker, client, database_url):
    script, ended, folder = Script("roof"), Script("van"), tmp_path / "hub"
    client.publish("bandwatch/roof/status", messages.encode(script.status()), True)
    client.publish("bandwatch/van/status", messages.encode(ended.status(state="ended")), True)
    with RunningHub(folder, broker.url, database=database_url, silent_s=1.0) as hub:
        (alert,) = hub.until("alerts")
        assert (alert["kind"], alert["sensor"], alert["standing"]) == ("silent", "roof", True)
    with RunningHub(folder, broker.url, database=database_url) as hub:
        assert [each["health"] for each in hub.get("sensors")] == ["silent", "ended"]
        wait_for(lambda: client.send(script.status()) or hub.told)
        assert [(each.kind, each.state, each.id) for each in hub.told] == [("silent", "cleared", alert["id"])]
        assert [each["message"]["state"] for each in hub.get("history?kind=silent")["records"]] == ["cleared", "raised"]


def test_the_page_and_the_commands_read_the_store(hub, client, bandwatch, monkeypatch, tmp_path, database_url):
    scripts, now = [Script(name) for name in ("roof", NAMES[3])], time.time()
    client.send(scripts[0].status())
    made = [scripts[number % 2].emission(now - 100 + number // 4) for number in range(120)]
    station = scripts[0].emission(now, state="update", start_s=-50.0, emitter="emitter-99")
    client.send(*reversed(made), station, replace(station, seq=9999, stop_s=station.stop_s + 30), scripts[0].alert())
    hub.until("hub", lambda about: about["stored"] == 123)

    listed, page = [], {"before": ""}
    while page["before"] is not None:
        page = hub.get(f"history?kind=emission&last=25&before={page['before']}")
        listed += page["records"]
    assert len({(each["message"]["run"], each["message"]["id"]) for each in listed}) == len(listed) == 120
    assert [each["ended_at"] for each in listed] == sorted((each["ended_at"] for each in listed), reverse=True)
    store = ["--database", database_url] if database_url else ["--data-dir", tmp_path / "hub"]
    for filters, count in (
        ({"sensor": "roof"}, 61),
        ({"protocol": "DMR"}, 24),
        ({"emitter": "3", "sensor": "roof"}, 2),
        ({"label": "unknown", "band": "433M:433.9M"}, 16),
        ({"kind": "alert"}, 1),
        ({"since": "1d", "run": scripts[1].run.id[:6]}, 60),
    ):
        options = [f"--{name}={value}" for name, value in filters.items()]
        printed = bandwatch("history", "--json", *store, *options)[1].splitlines()
        records = hub.get(f"history?{urllib.parse.urlencode(filters)}")["records"]
        assert len(printed) == count and sorted(map(str, map(json.loads, printed))) == sorted(
            str(each["message"]) for each in records
        )
    lines = bandwatch("history", "--kind", "alert", *store)[1].splitlines()
    assert [line.split()[0] for line in lines] == ["sensor", "roof"]
    by_rows = bandwatch("history", "--csv", *store)[1]
    monkeypatch.setattr(history, "MANY", 10)
    assert bandwatch("history", "--csv", *store)[1] == by_rows
    row = next(each for each in csv.DictReader(io.StringIO(by_rows)) if each["protocol"])
    assert (row["protocol"], row["parameters"]) == ("dmr", "symbol_rate_hz=4800 levels=4")
    summed = bandwatch("emitters", "--json", "--sensor", "roof", *store)[1].splitlines()
    assert len(summed) == 21 + 20 and NAMES[3] not in bandwatch("report", "--sensor", "roof", *store)[1]
    emitters = {each["id"]: each for each in hub.get("emitters?sensor=roof")}
    assert (len(emitters), emitters["emitter-3"]["count"], emitters["emitter-99"]["is_on"]) == (41, 2, True)
    assert [status_of(f"{hub.url}api/{each}") for each in ("history?since=x", "history?before=x", "x")] == [
        400,
        400,
        404,
    ]


def test_with_no_set_up_it_takes_a_zeromq_sensor_with_its_occupancy(recognisers, scene, tmp_path):
    launch = Launch(publish="tcp://127.0.0.1:*", data_dir=str(tmp_path / "own"))
    with (
        Sensor(launch, (), recognisers) as sensor,
        open_feed(scene) as feed,
        RunningHub(tmp_path / "hub", sensor.publisher.endpoints[0]) as hub,
    ):
        sensor.publisher.wait_for_subscriber(lambda: False)
        runner = sensor.start_run(feed)
        runner.play(100)
        while not runner.done:
            runner.step()
        runner.finish()
        wait_for(lambda: contents(tmp_path / "hub") == contents(tmp_path / "own"))
        (found,) = hub.until("sensors", lambda found: found and found[0]["health"] == "ended")
        assert [each["kind"] for each in hub.get("incidents")] == ["jamming"]
        assert len(hub.get("emitters")) == 1 and found["run"] == runner.run


def test_two_hubs_share_the_load_and_one_takes_over_from_the_other(tmp_path, broker, client, database):
    url, script = database.create(), Script("roof")
    with (
        RunningHub(tmp_path, broker.url, database=url) as first,
        RunningHub(tmp_path, broker.url, database=url) as second,
    ):

        def are_both_storing():
            before = [each.get("hub")["stored"] for each in (first, second)]
            client.send(*(script.emission() for _ in range(20)))
            time.sleep(0.3)
            return [each.get("hub")["stored"] - count for each, count in zip((first, second), before, strict=True)] == [
                10,
                10,
            ]

        wait_for(are_both_storing)
        client.send(script.alert())
        assert len(first.until("alerts")) == len(second.until("alerts")) == 1
        wait_for(lambda: first.told or second.told)
        assert (first.hub.store.is_leader, second.hub.store.is_leader) == (True, False)
        first.close()
        wait_for(lambda: second.hub.store.is_leader and second.hub.store.hubs == 1)
    assert len(first.told + second.told) == 1


def test_messages_wait_while_the_database_is_away_and_someone_is_told(tmp_path, broker, client, database, monkeypatch):
    monkeypatch.setattr(hub_module, "RETRY_S", 0.1)
    monkeypatch.setattr(hub_module, "_TELL_AFTER_S", 0.1)
    script, url = Script("roof"), database.create()
    with RunningHub(tmp_path, broker.url, database=url) as hub:
        client.send(script.status())
        database.kill()
        try:
            client.send(script.alert(), script.emission())
            wait_for(lambda: hub.told)
            assert "Cannot store" in hub.get("hub")["problem"] and status_of(f"{hub.url}api/alerts") == 503
        finally:
            database.start()
        hub.until("hub", lambda about: about["stored"] == 2 and not about["problem"])
    assert [(each.kind, each.state) for each in hub.told if each.sensor == "hub"] == [
        ("storage", "raised"),
        ("storage", "cleared"),
    ]


def test_old_records_go_and_the_history_says_so(tmp_path, broker, client, database_url, monkeypatch):
    monkeypatch.setattr(tables, "CHECKPOINT_S", 0.1)
    limits = {"database": database_url, "keep_days": 1} if database_url else {"storage": Storage(history_mb=1)}
    script = Script("roof")
    with RunningHub(tmp_path / "hub", broker.url, **limits) as hub:
        client.send(script.status())
        client.send(*(script.emission(time.time() - 2 * 86400) for _ in range(900)), last := script.emission())
        hub.until("hub", lambda about: about["stored"] == 901)
        page = hub.until("history?last=5000", lambda found: len(found["records"]) < 700)
    assert page["records"][0]["message"]["id"] == last.id and "The record is whole from" in page["caveats"][0]


def test_a_store_of_a_later_version_is_refused(tmp_path, database_url):
    store = tables.HubStore(tmp_path, database_url, Storage(), None)
    with store.transaction() as connection:
        connection.execute("UPDATE hub SET version = version + 1")
    store.close()
    with pytest.raises(NewerHistory, match="Upgrade bandwatch"):
        tables.HubStore(tmp_path, database_url, Storage(), None)


def test_each_page_of_the_history_uses_an_index(tmp_path, database_url):
    hub_history.fill(tmp_path, database_url, 30_000 if database_url else 10_000)
    with History(tmp_path, database_url) as stored:
        for title, query in hub_history.QUERIES.items():
            used = hub_history.indexes(stored, query)
            assert used and "none" not in used, title


def test_the_load_benchmark_in_small(tmp_path):
    found = hub_load.trial(tmp_path, None, count=20, rate=500, seconds=2)
    assert found["stored"] == found["sent"] == 1002


def test_beyond_loopback_it_demands_a_token(bandwatch, tmp_path):
    for options, words in (
        ("--bind 0.0.0.0", "needs a token"),
        ("--token short", "too short"),
        ("--keep-days 3", "PostgreSQL"),
    ):
        status, _, said = bandwatch("hub", f"ipc://{tmp_path}/none", "--port", 0, *options.split())
        assert status == 2 and words in said
    with RunningHub(tmp_path, token="open sesame") as hub:
        paths = ("", "hub.js", "api/sensors", "api/sensors?token=wrong", "api/sensors?token=open+sesame")
        assert [status_of(hub.url + each) for each in paths] == [401, 401, 401, 401, 200]
        assert status_of(f"{hub.url}api/sensors", {"Authorization": "Bearer open sesame"}) == 200
    with RunningHub(tmp_path) as hub:
        assert status_of(f"{hub.url}api/sensors", {"Host": "other.example"}) == 403
        assert status_of(f"{hub.url}../tables.py") == 404
        assert "already in use" in bandwatch("hub", f"ipc://{tmp_path}/none", "--port", hub.hub.web.port)[2]


def test_it_runs_without_torch_numba_or_qt_and_stops_cleanly(tmp_path):
    script = "import sys; sys.modules.update(torch=None, numba=None, PyQt5=None); from monitor.cli import main; main()"
    command = [sys.executable, "-c", script, "hub", f"ipc://{tmp_path}/none", "--port", "0", "--data-dir", tmp_path]
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            url = next(line for line in process.stderr if "The page is at" in line).split()[4]
            assert [get_json(f"{url}api/{each}") for each in ("sensors", "alerts", "emitters")] == [[], [], []]
        finally:
            process.terminate()
        assert process.wait(PATIENCE_S) == 0
