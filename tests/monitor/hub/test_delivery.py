"""Through a real broker, every stored record reaches the hub once."""

import json
import shutil
import signal
import socket
import sqlite3
import subprocess
import sys
import threading
from contextlib import closing

import pytest

from benchmarks import hub_kills
from benchmarks.hub_kills import contents
from benchmarks.hub_sensor import Script
from benchmarks.hub_servers import PATIENCE_S, Broker, Process, wait_for
from monitor.core.errors import InputError
from monitor.schema import messages
from monitor.service import forwarder
from monitor.service.forwarder import Forwarder
from monitor.store import database
from monitor.transport import mqtt
from monitor.transport.mqtt import Link, parse_broker, topic_of
from tests.monitor.hub.fleet import Client, RunningHub
from tests.monitor.store.sensors import fill


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(forwarder, "LEDGER_S", 0.2)
    monkeypatch.setattr(mqtt, "RETRY_S", 0.1)


def store_some(folder, count, script=None):
    script = script or Script("roof")
    made = [script.alert() if number % 50 == 0 else script.emission() for number in range(count)]
    fill(folder, [*map(script.record, made), script.period(count)])
    return made


def test_each_killed_at_random_moments(tmp_path, database):
    found = hub_kills.trial(tmp_path, database.create(), kills=2, is_real=False)
    assert found["sensor"].total() > 100 and set(found["sensor"].values()) == {1}
    assert found["SQLite"] == found["sensor"] and found["PostgreSQL"] == found["sensor"]


def test_what_was_stored_while_the_broker_was_dead_is_sent_on_once_under_the_usual_topics(tmp_path):
    broker, script, folder = Broker(tmp_path), Script("roof"), tmp_path / "data"
    with Forwarder(parse_broker(broker.url), "roof", folder) as sending:
        for message in (missed := store_some(folder, 400, script)):
            sending.send(message)
    store_some(folder, 5, Script("another in this folder"))
    with broker, Client(broker, "bandwatch/#") as client:
        for _ in range(2):
            count = len(client.of("presence"))
            with Forwarder(parse_broker(broker.url), "roof", folder) as sending:
                wait_for(lambda count=count: len(client.of("presence")) > count)
                sending.send(script.status())
                for message in (live := store_some(folder, 3, script)):
                    sending.send(message)
            wait_for(lambda: client.of("presence")[-1]["state"] == "offline")
            missed += live
    got = sorted(client.of("emission") + client.of("alert"), key=lambda each: each["seq"])
    assert got == [json.loads(messages.encode(each)) for each in missed]


def test_a_new_hub_asks_for_the_whole_history_and_a_record_that_it_cannot_read_costs_only_itself(
    tmp_path, broker, database_url
):
    own, hubs, script = tmp_path / "own", tmp_path / "hub", Script("roof")
    store_some(own, 700, script)
    fill(own, [newer := script.record(script.emission(schema=2))])
    with Client(broker, "bandwatch/+/ledger") as client, Forwarder(parse_broker(broker.url), "roof", own):
        wait_for(lambda: any(each["after"] == each["through"] for each in client.of("ledger")))
        with RunningHub(hubs, broker.url, database=database_url) as hub:
            store_some(own, 10, script)
            wanted = contents(own)
            del wanted[script.run.id, newer.body.encode()]
            wait_for(lambda: contents(hubs, database_url) == wanted)
            count = len(client.of("ledger"))
            wait_for(lambda: len(client.of("ledger")) > count + 3)
            assert not any(each["is_answer"] for each in client.of("ledger")[count + 1 :])
            assert hub.get("hub")["unreadable"] == 1


def test_rows_that_a_power_cut_has_freed_are_sent_when_they_are_used_again(tmp_path, broker):
    own, hubs = tmp_path / "own", tmp_path / "hub"
    store_some(own, 20)
    with RunningHub(hubs, broker.url):
        with Forwarder(parse_broker(broker.url), "roof", own):
            wait_for(lambda: contents(hubs) == contents(own))
        before = contents(own)
        with closing(sqlite3.connect(own / database.FILE_NAME)) as connection, connection:
            connection.execute("DELETE FROM records WHERE id > 10")
        store_some(own, 20)
        with Forwarder(parse_broker(broker.url), "roof", own):
            wait_for(lambda: contents(hubs) == before | contents(own))


def test_a_hub_may_share_the_folder_of_a_sensor_of_the_last_release(tmp_path, broker, pytestconfig):
    folder = shutil.copytree(pytestconfig.rootpath / "tests/released/0.2.1/data", tmp_path / "data")
    before = contents(folder)
    with RunningHub(folder, broker.url) as hub:
        name = hub.get("history")["records"][0]["message"]["sensor"]
        with Forwarder(parse_broker(broker.url), name, folder):
            hub.until("alerts")
        assert len(hub.get(f"history?sensor={name}")["records"]) == 9
    assert contents(folder) == before


def test_the_will_the_retained_status_and_the_discovery(tmp_path, broker):
    command = [sys.executable, "-m", "benchmarks.hub_sensor", broker.url, tmp_path / "data"]
    with Client(broker, "bandwatch/roof/+") as client, Process(command, tmp_path / "log"):
        wait_for(lambda: client.of("status"))
    with Client(broker, "#") as late:
        wait_for(lambda: late.of("status") and [each for each in late.of("presence") if each["state"] == "lost"])
        (jamming,) = wait_for(lambda: [each for each in late.of("config") if each["name"] == "Jamming"])
    assert ("homeassistant/binary_sensor/bandwatch_roof/jamming/config", jamming, True) in late.heard

    from jinja2 import Template

    def shown(entity, template, topic, **changes):
        (content, *_) = (content for name, content, _ in reversed(late.heard) if name == entity[topic])
        return Template(entity[template]).render(value_json=content | changes)

    assert shown(jamming, "availability_template", "availability_topic") == "offline"
    assert shown(jamming, "value_template", "state_topic", open_alerts=[{"kind": "rule"}]) == "OFF"
    assert shown(jamming, "value_template", "state_topic", open_alerts=[{"kind": "jamming"}]) == "ON"
    assert all(shown(each, "value_template", "state_topic") for each in late.of("config"))


def test_a_broker_that_hangs_holds_up_neither_sending_nor_stopping(tmp_path, broker, monkeypatch):
    monkeypatch.setattr(forwarder, "_CLOSE_S", 0.2)
    script = Script("roof")
    with Client(broker, "bandwatch/#") as client, Forwarder(parse_broker(broker.url), "roof", tmp_path) as sending:
        wait_for(lambda: client.of("presence"))
        broker.process.send_signal(signal.SIGSTOP)
        for message in store_some(tmp_path, 3000, script):
            sending.send(message)
    broker.process.send_signal(signal.SIGCONT)
    assert json.loads(next((tmp_path / "forwarded").iterdir()).read_text())["through"]["row"] == 0


def test_tls_and_passwords(tmp_path, caplog):
    key, certificate, passwords = tmp_path / "key.pem", tmp_path / "certificate.pem", tmp_path / "passwords"
    request = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=broker"
    names = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *names], check=True, capture_output=True)
    subprocess.run(["mosquitto_passwd", "-b", "-c", passwords, "roof", "hunter2@/"], check=True, capture_output=True)

    def outcome(url):
        (link := Link(parse_broker(url), lambda: None, print)).start("test")
        with closing(link):
            return wait_for(lambda: link.problem or link.connection)

    with Broker(tmp_path, f"certfile {certificate}\nkeyfile {key}\npassword_file {passwords}") as broker:
        address = f"127.0.0.1:{broker.port}"
        assert outcome(f"mqtts://roof:hunter2%40%2F@{address}?ca={certificate}") == 1
        assert "Not authorized" in outcome(f"mqtts://roof:hunter2@{address}?ca={certificate}")
        assert "self-signed" in outcome(f"mqtts://roof:hunter2%40%2F@{address}")
    assert address in caplog.text and "hunter2" not in caplog.text


def test_a_hub_falls_back_to_mqtt_3_for_an_older_broker():
    versions, connected = [], threading.Event()
    with socket.create_server(("127.0.0.1", 0)) as server:
        server.settimeout(PATIENCE_S)
        broker = parse_broker(f"mqtt://127.0.0.1:{server.getsockname()[1]}")
        (link := Link(broker, connected.set, print, takes_floods=True)).start("test")
        for code in (1, 0):
            with server.accept()[0] as connection:
                versions.append(connection.recv(100).partition(b"MQTT")[2][0])
                connection.sendall(bytes([0x20, 2, 0, code]))
                assert code or connected.wait(PATIENCE_S)
        link.close()
    assert versions == [5, 4]


@pytest.mark.parametrize(
    "url",
    [
        "roof:hunter2@host",
        "mqtt://roof:hunter2",
        "mqtt://roof:hun/ter2@host",
        "mqtt://host?ca=hunter2",
        "mqtts://h?ca=/no",
    ],
)
def test_a_bad_url_is_refused_without_being_shown(url):
    with pytest.raises(InputError) as error:
        parse_broker(url)
    assert "ter2" not in str(error.value)


def test_a_name_is_one_level_of_a_topic():
    assert topic_of("Küche 1/+#%\0", "status") == "bandwatch/Küche 1%2F%2B%23%25%00/status"
