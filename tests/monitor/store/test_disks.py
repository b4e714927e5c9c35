"""A sensor on a disk that fails in each way, and then recovers."""

import errno
import json
import re
import resource
import shutil
import sqlite3
import subprocess
import threading
import time
import urllib.request
from contextlib import closing, contextmanager

import psutil
import pytest

from monitor.schema import messages
from monitor.service import outbox
from monitor.store import Clips, database, keeper, trouble, writer
from monitor.transport.subscriber import Subscriber
from tests.monitor.service import samples
from tests.monitor.service.commands import PATIENCE_S, started
from tests.monitor.store.sensors import Sensor, is_for_history, row, stored


@pytest.fixture
def hasty(monkeypatch):
    monkeypatch.setattr(trouble, "CALM_S", 0.2)
    monkeypatch.setattr(writer, "RETRY_S", 0.05)
    monkeypatch.setattr(keeper, "ROUND_S", 0.05)


@pytest.fixture
def small_disk(tmp_path):
    if not shutil.which("mount") or subprocess.run(["mount", "-t", "tmpfs", "-o", "size=8m", "x", tmp_path]).returncode:
        pytest.skip("cannot mount a tmpfs")
    yield tmp_path
    subprocess.run(["umount", "--lazy", tmp_path], check=True)


def rides_out(sensor, mend, words):
    """With the fault in place: one alert, messages go on in order, and after `mend` nothing is missing."""
    with sensor:
        sensor.until(lambda: sensor.alerts("storage"))
        sensor.until_more_end(2)
        assert [alert.state for alert in sensor.alerts("storage")] == ["raised"]
        mend()
        sensor.until(lambda: len(sensor.alerts("storage")) == 2)
        sensor.until_more_end(1)
    raised, cleared = sensor.alerts("storage")
    assert words in raised.message and (cleared.id, cleared.state) == (raised.id, "cleared")
    assert [message.seq for message in sensor.sent] == list(range(len(sensor.sent)))
    assert stored(sensor.store.folder) == sensor.for_history()
    assert [clip.kind for clip in Clips(sensor.store.folder).all()] == ["jamming"]


def test_a_message_is_stored_before_it_is_sent_even_on_a_slow_disk(recognisers, scene, tmp_path, monkeypatch):
    insert = writer.insert_records
    monkeypatch.setattr(writer, "insert_records", lambda *arguments: (time.sleep(0.05), insert(*arguments)))
    monkeypatch.setattr(outbox, "PATIENCE_S", PATIENCE_S)

    def check(message):
        assert not is_for_history(message) or messages.encode(message).decode() in stored(tmp_path)

    with Sensor(recognisers, scene, tmp_path, speed=100, on_message=check) as sensor:
        sensor.until_more_end(3)
    assert sensor.alerts("jamming") and [message.seq for message in sensor.sent] == list(range(len(sensor.sent)))


def test_a_full_disk(recognisers, scene, small_disk, hasty):
    sensor = Sensor(recognisers, scene, small_disk / "data")
    sensor.until(lambda: sensor.store.writer.stored)
    with pytest.raises(OSError) as full:
        (small_disk / "ballast").write_bytes(bytes(9 << 20))
    assert full.value.errno == errno.ENOSPC
    rides_out(sensor, (small_disk / "ballast").unlink, "Make room")


def test_a_disk_that_is_read_only_from_the_start(recognisers, scene, small_disk, hasty):
    def remount(how):
        subprocess.run(["mount", "-o", f"remount,{how}", small_disk], check=True)

    remount("ro")
    rides_out(Sensor(recognisers, scene, small_disk / "data"), lambda: remount("rw"), "Read-only")


def test_the_history_can_be_read_from_a_disk_that_is_read_only(recognisers, scene, small_disk):
    with Sensor(recognisers, scene, small_disk, loop=False, speed=100) as sensor:
        sensor.play_out()
    subprocess.run(["mount", "-o", "remount,ro", small_disk], check=True)
    assert stored(small_disk) == sensor.for_history() != []


def test_a_damaged_history_is_left_alone(recognisers, scene, tmp_path, hasty):
    (path := tmp_path / database.FILE_NAME).write_text("not a database, but mine" * 50)
    rides_out(Sensor(recognisers, scene, tmp_path), lambda: path.rename(tmp_path / "aside"), "Move the damaged")
    assert (tmp_path / "aside").read_text() == "not a database, but mine" * 50


def test_a_history_that_another_program_has_locked(recognisers, scene, tmp_path, hasty, monkeypatch):
    monkeypatch.setattr(database, "_LOCK_WAIT_S", 0.05)
    with closing(database.open_for_writing(tmp_path, 1 << 20)) as other:
        other.execute("BEGIN IMMEDIATE")
        rides_out(Sensor(recognisers, scene, tmp_path), other.rollback, "locked")


def test_a_disk_that_hangs(recognisers, scene, tmp_path, hasty, monkeypatch):
    awake, insert = threading.Event(), writer.insert_records
    monkeypatch.setattr(writer, "insert_records", lambda *arguments: (awake.wait(PATIENCE_S), insert(*arguments)))
    monkeypatch.setattr(outbox, "PATIENCE_S", 0.1)

    def mend():
        monkeypatch.setattr(outbox, "PATIENCE_S", PATIENCE_S)
        awake.set()

    rides_out(Sensor(recognisers, scene, tmp_path), mend, "too slow")


def test_a_history_that_the_user_deletes_is_begun_again(recognisers, scene, tmp_path):
    with Sensor(recognisers, scene, tmp_path / "data", speed=20) as sensor:
        sensor.until_more_end(1)
        (tmp_path / "data").rename(tmp_path / "bin")
        sensor.until_more_end(2)
    assert sensor.for_history()[-1] in stored(tmp_path / "data")


def test_a_long_failure_costs_bounded_memory_and_emissions_before_alerts(tmp_path, monkeypatch):
    monkeypatch.setattr(writer, "BACKLOG", 20)
    (tmp_path / "data").touch()
    blocked = writer.Writer(tmp_path / "data", 10**9, set)
    blocked.put([*(row(samples.emission(number, state="end")) for number in range(50)), row(samples.alert())])
    (tmp_path / "data").unlink()
    blocked.close(PATIENCE_S)
    assert blocked.dropped == 30
    assert [json.loads(line)["type"] for line in stored(tmp_path / "data")] == ["emission"] * 20 + ["alert"]


def test_a_disk_that_fails_on_and_off_settles_on_one_alert():
    state, raised = trouble.Trouble(), 0
    for second in range(3600):
        before = state.problem
        raised += state.update("Full." if second % 20 == 0 else None, second) is not None and before is None
    assert raised <= 4 and state.update(None, 3700) is None


@contextmanager
def real_sensor(*arguments):
    with started("run", *arguments) as process:
        said = ""
        while not (found := re.search(r"Publishing on (tcp://[\d.]+:\d+)", said)):
            line = process.stderr.readline()
            assert line, said
            said += line
        with Subscriber([found[1]]) as subscriber:
            yield process, subscriber, said


def test_two_configured_runs_share_a_folder_while_one_may_not_write_and_metrics_say_so(scene, tmp_path, recognisers):
    (config := tmp_path / "sensor.toml").write_text(
        'data_dir = "data"\npublish = "tcp://127.0.0.1:*"\nmetrics_port = 0\n'
        f'sensor = "van"\n[source]\naddress = "{scene}"\n'
    )
    options = ("--config", config, "--loop", "--speed", "5", "--quiet", "--wait-for-subscriber")
    heard = []
    with real_sensor(*options) as (process, subscriber, said), Sensor(recognisers, scene, tmp_path / "data") as other:

        def hear(kind, state):
            if received := subscriber.receive(0):
                heard.append(received)
            return received and (getattr(received.message, "kind", ""), received.message.state) == (kind, state)

        other.until(lambda: hear("", "end"))
        limits = resource.prlimit(process.pid, resource.RLIMIT_FSIZE)
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, (0, limits[1]))
        other.until(lambda: hear("storage", "raised"))
        other.until(lambda: hear("", "running"))
        other.until(lambda: hear("", "end"))
        with urllib.request.build_opener(urllib.request.ProxyHandler({})).open(re.search(r"http\S+s", said)[0]) as page:
            metrics = page.read().decode()
        listening = {each.laddr.ip for each in psutil.Process(process.pid).net_connections() if each.status == "LISTEN"}
        resource.prlimit(process.pid, resource.RLIMIT_FSIZE, limits)
        other.until(lambda: hear("storage", "cleared"))
        process.terminate()
        other.until(lambda: hear("", "ended"))
        assert process.wait(PATIENCE_S) == 0
    assert listening == {"127.0.0.1"}
    assert 'bandwatch_alerts_standing{kind="storage"} 1.0' in metrics
    assert 'bandwatch_alerts_total{kind="jamming"} 1.0' in metrics and "process_open_fds" in metrics
    assert sum(getattr(each.message, "kind", "") == "storage" for each in heard) == 2
    published = [each.payload.decode() for each in heard if is_for_history(each.message)]
    history = stored(tmp_path / "data")
    assert [line for line in history if '"van"' in line] == published
    assert [line for line in history if '"van"' not in line] == other.for_history()
    with closing(sqlite3.connect(tmp_path / "data" / database.FILE_NAME)) as connection:
        assert connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]


def test_a_subscriber_that_never_reads_holds_nothing_up(recognisers, scene, tmp_path):
    with Sensor(recognisers, scene, tmp_path, speed=100) as sensor, Subscriber(sensor.publisher.endpoints) as stalled:
        deadline = time.monotonic() + PATIENCE_S
        sensor.publisher.wait_for_subscriber(lambda: time.monotonic() > deadline)
        # More than the two queues and the sockets between them hold.
        filler = samples.alert(message="x" * 2000)
        for _ in range(20_000):
            sensor.publisher.send(filler)
        sensor.until_more_end(2)
        assert sum(1 for _ in iter(lambda: stalled.receive(0.05), None)) < 20_000
    assert stored(tmp_path) == sensor.for_history()
