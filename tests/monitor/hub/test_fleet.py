"""The view of many sensors, and what a sensor tells of itself."""

import re

import numpy as np
import pytest
from msgspec.structs import replace
from prometheus_client import CollectorRegistry, generate_latest

from benchmarks.hub_servers import wait_for
from monitor.client import fleet as fleet_module
from monitor.client.alerts import Alerts
from monitor.client.fleet import Fleet
from monitor.config import load_config
from monitor.config.fleet import parse_position
from monitor.core.errors import InputError
from monitor.core.stream import Tuning
from monitor.detect.spectra import Spectra
from monitor.notify.service import services
from monitor.schema import messages
from monitor.schema.frames import unpack_trace
from monitor.schema.messages import Position
from monitor.schema.scan import Scan
from monitor.schema.settings import Settings
from monitor.service.levels import Levels
from monitor.service.metrics import Metrics
from monitor.transport import traces
from monitor.transport.publisher import Publisher
from monitor.transport.subscriber import Subscriber
from tests.monitor.service.samples import alert, emission, frame, picture, status


class Watched:
    def __init__(self):
        self.now = 0.0
        self.fleet = Fleet(10.0, lambda: self.now)

    def wait(self, seconds):
        found = []
        for _ in range(seconds):
            self.now += 1
            found += [(each.sensor, each.state) for each in self.fleet.check()]
        return found


def test_a_sensor_is_silent_unless_it_has_ended_or_the_listener_slept():
    watched = Watched()
    watched.fleet.take(status())
    watched.fleet.take(status(sensor="van", run="r2", state="ended"))
    watched.now += 3600
    assert watched.wait(10) == []
    assert watched.wait(100) == [("roof", "raised")]
    assert watched.fleet.take(emission(run="old")) is None and watched.wait(1) == []
    assert watched.fleet.take(status(run="r3")).health == "running"
    assert watched.wait(1) == [("roof", "cleared")] and list(watched.fleet.members) == ["roof", "van"]


def test_two_running_sensors_of_one_name_are_kept_apart():
    fleet = Fleet()
    for run in ("aaaa1", "bbbb2") * 3:
        fleet.take(status(run=run))
    assert {title: each.run for title, each in fleet.members.items()} == {"roof": "bbbb2", "roof (aaaa)": "aaaa1"}


@pytest.mark.parametrize("form", [(), ("--json",)])
def test_listen_tells_of_a_silent_sensor(bandwatch, monkeypatch, form):
    class Hasty(Fleet):
        """The sensor speaks until it is heard, and ends once it has been missed."""

        def __init__(self):
            super().__init__(0.5)

        def check(self):
            if changes := super().check():
                publisher.send(status(seq=1, state="ended"))
            elif not self.members:
                publisher.send(status())
            return changes

    monkeypatch.setattr(fleet_module, "Fleet", Hasty)
    with Publisher(["tcp://127.0.0.1:*"]) as publisher:
        _, printed, said = bandwatch("listen", publisher.endpoints[0], "--until-ended", *form)
    assert "ALERT silent: Nothing has come from roof" in (said if form else printed)
    assert not form or "silent" not in printed


def test_readers_take_fields_kinds_and_topics_that_they_do_not_know_and_outlast_an_oversized_message():
    payload = messages.encode(alert(kind="later"))[:-1] + b',"later":1}'
    with Publisher(["tcp://127.0.0.1:*"]) as publisher, Subscriber(publisher.endpoints) as subscriber:
        publisher.wait_for_subscriber(lambda: False)
        publisher.send_other("status-later", b"?")
        publisher.send_other("alert", payload + b" " * (20 << 20))
        publisher.send_other("alert", payload)
        received = wait_for(lambda: subscriber.receive(1))
    (alerts := Alerts()).update(received.message)
    assert (received.payload, subscriber.unreadable, alerts.unacknowledged()[0].kind) == (payload, 1, "later")


def test_the_status_and_the_metrics_give_the_name_the_floor_and_a_protected_bands_power():
    """A floor of -40 dBFS in 1 MHz is -100 dBFS/Hz, and a tone that is on half of the time reads 3 dB lower."""
    floor = np.full(1000, 1e-7, np.float32)
    power = np.tile(floor, (4, 1))
    power[:2, 700] = 0.01
    bands = ((100.15e6, 100.25e6), (99.55e6, 99.65e6), (200e6, 201e6))
    levels = Levels(Settings(protected_bands_hz=bands, position=Position(1, 2)))
    levels.add(Spectra(power, 0.0, 1e-3, Tuning(1e6, 100e6), False, floor))
    stamped = levels.stamp(status())
    assert (stamped.floor_dbfs_hz, [each.power_dbfs for each in stamped.protected]) == (-100.0, [-50.0, -23.0])
    assert levels.stamp(status()) == status(position=Position(1, 2))
    with Metrics(0, None) as metrics:
        metrics.take(stamped)
        (registry := CollectorRegistry()).register(metrics)
        text = generate_latest(registry).decode()
    assert 'bandwatch_sensor_info{sensor="roof"} 1.0' in text
    assert 'bandwatch_noise_floor_dbfs_per_hz{sensor="roof"} -100.0' in text
    assert 'bandwatch_protected_band_power_dbfs{high_hz="100250000",low_hz="100150000",sensor="roof"} -23.0' in text


@pytest.mark.parametrize("span_hz", [2e6, 100e6, 4e9])
def test_a_scans_trace_is_one_panorama_that_keeps_each_peak(monkeypatch, span_hz):
    monkeypatch.setattr(traces, "EVERY_S", 0)
    tracer, scan = traces.Tracer(), Scan(ranges_hz=((99e6, 99e6 + span_hz),), pass_number=1, hops=2)
    density = np.full((1, 256), 1e-10)
    tracer.add(replace(frame(picture(density, center_hz=99.5e6)), scan=scan))
    density[0, 200] = 1e-6
    trace = tracer.add(replace(frame(picture(density, center_hz=100.5e6)), scan=scan))
    peak, cell_hz = np.frombuffer(trace.peak, np.uint8), span_hz / 1024
    assert peak.max() == 140 and 99e6 + cell_hz * peak.argmax() == pytest.approx(100.783e6, abs=cell_hz + 4e3)
    assert (peak > 0).sum() == np.ceil(2e6 / cell_hz) and unpack_trace(trace.mean)[0] >= -100


def test_a_position_as_people_write_it(tmp_path):
    for text in ("-33.87,151.21", " 33.87° S, 151.21° E", "33.87s 151.21e"):
        assert parse_position(text) == Position(-33.87, 151.21)
    for text in ("151.21,-33.87", "48,2 16,3", "48,2 16", "-33 S, 1 E", "home"):
        with pytest.raises(InputError, match="not a position"):
            parse_position(text)
    (tmp_path / "sensor.toml").write_text('position = [48, 16.4, 31]\n[hub]\nsilent_s = "1 min"')
    config = load_config(tmp_path / "sensor.toml")
    assert (config.settings.position, config.hub.silent_s) == (Position(48, 16.4, 31), 60)


@pytest.mark.parametrize("page", ["fleet", "notifications"])
def test_the_manuals_configurations_load(pytestconfig, tmp_path, page):
    samples = re.findall(r"```toml\n(.*?)```", (pytestconfig.rootpath / f"docs/{page}.md").read_text(), re.DOTALL)
    for sample in samples:
        (tmp_path / "sample.toml").write_text(sample)
        config = load_config(tmp_path / "sample.toml")
        assert config.mqtt or services(config.notify)
    assert samples
