import json
import threading
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from benchmarks.hub_servers import free_port, wait_for
from monitor.config import load_config
from monitor.core.errors import InputError
from monitor.feed import SourceOptions, open_feed
from monitor.notify import Notifier, courier
from monitor.schema.settings import Launch, Notify, Settings
from monitor.service.sensor import Sensor
from tests.monitor.service.samples import alert, emission
from tests.monitor.store.conftest import bandwatch, scene  # noqa: F401

SECRET = "hunter2"


@pytest.fixture(autouse=True)
def brisk(monkeypatch):
    monkeypatch.setattr(courier, "FIRST_RETRY_S", 0.02)
    monkeypatch.setattr(courier, "LONGEST_RETRY_S", 0.1)
    monkeypatch.setenv("no_proxy", "127.0.0.1")


def url_of(port):
    return f"json://me:{SECRET}@127.0.0.1:{port}/{SECRET}"


@contextmanager
def webhook(port, refuses=lambda content: False):
    got = []

    class Handler(BaseHTTPRequestHandler):
        def do_POST(self):
            content = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
            if not (is_refused := refuses(content)):
                got.append(content)
            self.send_response(500 if is_refused else 200)
            self.end_headers()

        def log_message(self, *details):
            pass

    with HTTPServer(("127.0.0.1", port), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        try:
            yield got
        finally:
            server.shutdown()


def first_lines(got):
    return [each["message"].splitlines()[0] for each in got]


def test_a_webhook_that_is_down_and_then_up_gets_each_alert_and_delays_no_other(caplog):
    caplog.set_level("INFO")
    down, up, texts = free_port(), free_port(), [f"Alert {number}." for number in range(5)]
    with webhook(up) as prompt, Notifier([Notify(url=url_of(down)), Notify(url=url_of(up))]) as notifier:
        for number, text in enumerate(texts):
            notifier.take(alert(number, message=text))
        wait_for(lambda: len(prompt) == 5 and "Cannot send" in caplog.text)
        with webhook(down) as late:
            wait_for(lambda: len(late) == 5)
    assert sorted(first_lines(late)) == first_lines(prompt) == texts
    assert "service 1 (json://...)" in caplog.text and SECRET not in caplog.text


def test_what_a_person_reads_and_which_alerts_they_get():
    port, band = free_port(), {"center_hz": 433.92e6, "bandwidth_hz": 2e4, "power_dbfs": -31.0, "label": "pulse"}
    with webhook(port) as got, Notifier([Notify(url=url_of(port), kinds=("jamming",), cleared=True)]) as notifier:
        for message in (emission(), alert(1, "unknown"), alert(2, time="2026-05-04T03:00:00.5Z", **band)):
            notifier.take(message)
        notifier.take(alert(2, state="cleared", sensor="a\nb"))
        wait_for(lambda: len(got) == 2)
    assert [(each["title"], each["type"]) for each in got] == [
        ("roof: jamming at 433.9200 MHz", "failure"),
        ("a?b: jamming has cleared", "success"),
    ]
    assert got[0]["message"].splitlines() == [
        "Look.",
        "pulse, 433.9200 MHz, 20 kHz wide, -31.0 dBFS",
        "2026-05-04 03:00:00 UTC",
    ]


def test_the_limit_sums_up_what_it_held_back_and_a_flood_does_not_hide_a_jammer(monkeypatch):
    monkeypatch.setattr(courier, "MOST_WAITING", 50)
    port = free_port()
    with Notifier([Notify(url=url_of(port), limit=3, per_s=3600)]) as notifier:
        # A summary of only some of them would be right too, so the courier waits until all are there.
        with notifier._couriers[0]._changed:
            for number in range(200):
                notifier.take(alert(number, "jamming" if number == 150 else "rule", message=f"Alert {number}."))
        with webhook(port) as got:
            (summary,) = wait_for(lambda: [each for each in got if "Held back" in each["message"]])
    others = len(got) - 1
    assert others <= 2 and summary["title"] == f"roof: {200 - others} alerts"
    assert f"1 jamming, {199 - others} rule" in summary["message"] and "Alert 150." in summary["message"]


def test_what_the_limit_holds_goes_when_its_time_comes_or_at_the_stop():
    port = free_port()
    with webhook(port) as got:
        for per_s in (0.5, 3600):
            with Notifier([Notify(url=url_of(port), limit=1, per_s=per_s)]) as notifier:
                got.clear()
                notifier.take(alert(1))
                wait_for(lambda: got)
                notifier.take(alert(2))
                wait_for(lambda per_s=per_s: len(got) == (2 if per_s < 1 else 1))
            assert len(got) == 2


def test_an_alert_that_a_service_always_refuses_does_not_block_the_rest(caplog):
    port = free_port()
    with webhook(port, lambda content: "Bad" in content["message"]) as got, Notifier([Notify(url=url_of(port))]) as to:
        to.take(alert(1, message="Bad."))
        to.take(alert(2, message="Good."))
        wait_for(lambda: first_lines(got) == ["Good."])
    assert "1 alert(s) did not reach" in caplog.text


def test_a_sensor_notifies_and_its_folder_holds_no_secret(recognisers, scene, tmp_path):  # noqa: F811
    port, urls = free_port(), {"publish": "tcp://127.0.0.1:*", "mqtt": f"mqtt://me:{SECRET}@127.0.0.1:{free_port()}"}
    launch = Launch(settings=Settings(sensor="van"), data_dir=str(tmp_path), notify=(Notify(url=url_of(port)),), **urls)
    with webhook(port) as got, Sensor(launch, (), recognisers) as sensor:
        for stores in (False, True):
            with open_feed(scene, SourceOptions()) as feed:
                runner = sensor.start_run(feed, stores=stores)
                runner.play(100)
                while not runner.done:
                    runner.step()
                runner.finish()
        wait_for(lambda: got)
    assert [each["title"] for each in got] == ["van: jamming at 1575.4400 MHz"]
    assert not [path for path in tmp_path.rglob("*") if path.is_file() and SECRET.encode() in path.read_bytes()]


def test_the_command_tests_each_service(bandwatch, tmp_path):  # noqa: F811
    port = free_port()
    (config := tmp_path / "sensor.toml").write_text(f'[[notify]]\nurl = "{url_of(port)}"\nkinds = "jamming"')
    with webhook(port) as got:
        assert bandwatch("notify", "--config", config)[0] == 0
        status, printed, said = bandwatch("notify", "--config", config, url_of(free_port()))
    assert (status, [each["title"] for each in got]) == (1, ["bandwatch: test"] * 2)
    assert "service 1" in printed and "service 2" in said and SECRET not in printed + said


@pytest.mark.parametrize(
    "command",
    [
        "notify",
        f"notify nosuch://{SECRET}",
        f"notify {SECRET}",
        f"run demo --publish tcp://127.0.0.1:* --notify nosuch://{SECRET}",
        f"run demo --publish tcp://127.0.0.1:* --mqtt http://me:{SECRET}@127.0.0.1",
        f"gui demo --notify nosuch://{SECRET}",
        f"hub --port 0 http://me:{SECRET}@127.0.0.1",
        f"hub --port 0 --database postgresql://me:x@{SECRET}@127.0.0.1/x",
        f"history --database mysql://me:{SECRET}@127.0.0.1/x",
    ],
)
def test_a_bad_url_is_one_message_that_does_not_show_it(bandwatch, command):  # noqa: F811
    status, _, said = bandwatch(*command.split())
    assert (status, said.count("\n")) == (2, 1) and SECRET not in said


@pytest.mark.parametrize(
    ("text", "words"),
    [
        (f"[[notify]]\nurl = json://{SECRET}", "not TOML"),
        (f"[hub]\ntoken = {SECRET}", "not TOML"),
        (f'notify = "json://{SECRET}"', "begin with [[notify]]"),
        (f'[[notify]]\nurl = ["json://{SECRET}"]', "notify[1].url"),
        (f'[[notify]]\nurl = "json://{SECRET}"\nkinds = ["jam"]', "not a kind of alert"),
        ("[[notify]]\nlimit = 3", "It is missing"),
    ],
)
def test_a_mistake_in_the_configuration_shows_no_secret(tmp_path, text, words):
    (tmp_path / "sensor.toml").write_text(text)
    with pytest.raises(InputError) as error:
        load_config(tmp_path / "sensor.toml")
    assert words in str(error.value) and SECRET not in str(error.value)
