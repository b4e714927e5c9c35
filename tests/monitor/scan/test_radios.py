"""Scans as users run them: over an rtl_tcp server and SoapySDR, both with stale samples of a length nobody states."""

import json
import select
import struct
import time
from dataclasses import replace

import numpy as np
import pytest

from models.simulation.scene import Receiver, Transmission, transmit
from models.simulation.wide import Station, WideWorld
from monitor.capture.plan import Plan
from monitor.core.errors import InputError
from monitor.core.stream import Block
from monitor.feed import SourceOptions, open_feed
from monitor.scan.engine import ScanEngine
from monitor.schema.messages import encode
from monitor.schema.options import RadioState
from monitor.schema.settings import Settings
from tests.monitor.service.commands import started
from tests.monitor.sources.servers import RtlTcpServer
from tests.monitor.sources.signals import cu8

RATE_HZ = 1.28e6
RANGES_HZ = ((400e6, 420e6),)
PLAN = Plan.of(RANGES_HZ, RadioState(sample_rate_hz=RATE_HZ))
STALE_SAMPLES = 30_000
PATIENCE_S = 180
STATIONS = {
    Station("steady-qpsk", 400.9e6, 50e3, 24, 1): "sc",
    Station("wide-fm", 403.3e6, 150e3, 22, 2): "fm",
    # Across the edge of a hop, and at the centre of one.
    Station("steady-ofdm", PLAN.span_hz(PLAN.places[5])[1], 200e3, 20, 1): "ofdm",
    Station("steady-gmsk", PLAN.center_hz(PLAN.places[8]), 50e3, 24, 2): "fsk",
    Station("qam", 411.6e6, 110e3, 22, 2): "sc",
    Station("steady-gmsk", 414.25e6, 100e3, 22, 1): "fsk",
    Station("steady-ofdm", 416.7e6, 120e3, 22, 2): "ofdm",
    Station("steady-qpsk", 419.5e6, 80e3, 22, 2): "sc",
}
JAMMER = Station("fast-sweep", 411.6e6, 250e3, 28, 1)
BARRAGE = [Station("noise", hz, 1.1e6, 15, 3, clip_s=0.05) for hz in (417.6e6, 418.4e6)]


class ScanServer(RtlTcpServer):
    """Each retune is followed by `STALE_SAMPLES` of the frequency before."""

    def __init__(self):
        super().__init__()
        self.stations = []
        self.put_on_air(*STATIONS)

    def put_on_air(self, *stations):
        self.stations += [replace(each, clip_s=min(each.clip_s, 0.4)) for each in stations]
        self.world = WideWorld(self.stations)

    def stream(self, client):
        client.sendall(self.greeting)
        began_s, position, tunings, size = time.monotonic(), 0, [(0, 100e6)], 8192
        while not self.stopping.wait(began_s + position / RATE_HZ - time.monotonic()):
            while select.select([client], [], [], 0)[0]:
                if not (command := client.recv(5)):
                    return
                code, value = struct.unpack(">BI", command)
                tunings += [(position + STALE_SAMPLES, value)] * (code == 1)
            while len(tunings) > 1 and tunings[1][0] <= position:
                del tunings[0]
            client.sendall(cu8(2 * self.world.read(tunings[0][1], RATE_HZ, position, size) + 0.01))
            position += size


class Transcript:
    """Follows a run's messages, as JSON."""

    def __init__(self, lines):
        self.lines, self.deadline_s = lines, time.monotonic() + PATIENCE_S
        self.emissions, self.alerts, self.status = {}, [], {"scan": {"pass": 0}}

    @property
    def passes(self):
        return self.status["scan"]["pass"]

    def until(self, condition):
        while not condition():
            assert time.monotonic() < self.deadline_s, (self.status, self.alerts, self.emissions)
            message = json.loads(next(self.lines))
            if message["type"] == "emission":
                self.emissions[message["id"]] = message
            elif message["type"] == "status":
                self.status = message
            elif message["state"] == "raised":
                self.alerts.append(message)

    def after_passes(self, count):
        wanted = self.passes + count
        self.until(lambda: self.passes >= wanted)

    def assert_stations(self):
        self.until(lambda: len(self.emissions) >= len(STATIONS))
        self.after_passes(2)
        emissions = sorted(self.emissions.values(), key=lambda each: each["center_hz"])
        assert [each["waveform"]["label"] for each in emissions] == list(STATIONS.values())
        for emission, station in zip(emissions, STATIONS, strict=True):
            assert emission["state"] != "end"
            assert emission["center_hz"] == pytest.approx(station.center_hz, abs=station.bandwidth_hz / 10)
        assert not self.alerts

    def assert_alert_within_two_passes(self, kind, put_on_air):
        """Passes are counted from the first status after it came on, which the engine may have been behind."""
        put_on_air()
        now_s, count = time.time(), len(self.alerts)
        self.until(lambda: len(self.alerts) > count or _unix_s(self.status) > now_s)
        since = self.passes
        self.until(lambda: len(self.alerts) > count)
        assert self.passes <= since + 2
        assert self.alerts[count]["kind"] == kind
        return self.alerts[count]


def _unix_s(message):
    return np.datetime64(message["time"][:-1], "us").astype(float) / 1e6


def test_eight_stations_a_jammer_and_a_barrage_over_rtl_tcp(tmp_path):
    options = ["--rate", "1.28M", "--data-dir", tmp_path, "--publish", "tcp://127.0.0.1:*", "--csv", tmp_path / "s.csv"]
    with ScanServer() as server, started("run", server.source, "--scan", "400M:420M", "--json", *options) as process:
        run = Transcript(process.stdout)
        run.assert_stations()
        assert run.status["scan"]["ranges_hz"] == [[400e6, 420e6]] and run.status["scan"]["revisit_s"] > 0
        assert (run.status["center_hz"], run.status["gaps"]) == (None, 0)
        alert = run.assert_alert_within_two_passes("jamming", lambda: server.put_on_air(JAMMER))
        assert alert["center_hz"] == pytest.approx(JAMMER.center_hz, abs=20e3)
        alert = run.assert_alert_within_two_passes("floor-rise", lambda: server.put_on_air(*BARRAGE))
        assert alert["center_hz"] == pytest.approx(418e6, abs=1e6)
        process.terminate()
        run.until(lambda: run.status["state"] == "ended")
        assert process.wait(PATIENCE_S) == 0
    assert len((tmp_path / "s.csv").read_text().splitlines()) >= len(PLAN.places)
    assert list(tmp_path.glob("clips/**/*.sigmf-data"))


def put_on_air(radio, *stations):
    for station in stations:
        sent = Transmission(station.kind, 0, station.bandwidth_hz, 0, min(station.clip_s, 0.4), station.snr_db)
        path = radio.folder / f"{station.kind}-{station.center_hz:.0f}"
        clip, _ = transmit(np.random.default_rng([0, station.seed]), sent, Receiver(RATE_HZ, -41.8))
        clip.astype(np.complex64).tofile(path)
        with (radio.folder / "stations").open("a") as file:
            print(station.center_hz, path, file=file)


def messages_of(feed, recognisers):
    engine = ScanEngine(recognisers, Settings(), feed.info, feed, on_spectra=id, on_sweep=id)
    while True:
        item = feed.read(1)
        messages = engine.feed(item) if isinstance(item, Block) else engine.notice(item) if item else [engine.status()]
        yield from map(encode, messages)


def test_eight_stations_parking_a_jammer_a_barrage_and_unplugging_over_soapy(radio, recognisers):
    put_on_air(radio, *STATIONS)
    options = SourceOptions(scan_hz=RANGES_HZ, sample_rate_hz=RATE_HZ, stall_s=2)
    with open_feed(f"{radio.source},stale={STALE_SAMPLES}", options) as feed:
        run = Transcript(messages_of(feed, recognisers))
        run.assert_stations()

        feed.park((411.55e6, 411.65e6))
        run.until(lambda: run.status["scan"]["parked_hz"])
        assert 55e3 < abs(run.status["center_hz"] - 411.6e6) < 400e3
        parked_s = run.status["stream_s"]
        run.until(lambda: run.status["stream_s"] > parked_s + 1.5)
        feed.resume()
        run.assert_stations()

        run.assert_alert_within_two_passes("jamming", lambda: put_on_air(radio, JAMMER))
        run.assert_alert_within_two_passes("floor-rise", lambda: put_on_air(radio, *BARRAGE))

        radio.fault("unplugged")
        run.until(lambda: run.status["state"] == "reconnecting")
        assert {each["state"] for each in run.emissions.values()} == {"end"}
        run.emissions.clear()
        radio.fault("")
        run.until(lambda: any(abs(each["center_hz"] - 400.9e6) < 5e3 for each in run.emissions.values()))


def test_a_range_that_the_radio_cannot_reach_is_refused(radio):
    with RtlTcpServer() as server:
        for source, words in ((radio.source, "24 MHz to 2 GHz"), (server.source, "24 MHz to 1.766 GHz")):
            with pytest.raises(InputError, match=f"cannot scan 10 MHz to 30 MHz.*{words}"):
                open_feed(source, SourceOptions(scan_hz=((400e6, 410e6), (10e6, 30e6))))


@pytest.mark.parametrize(("driver", "rate_hz"), [("rtlsdr", 2.4e6), ("hackrf", 20e6)])
def test_a_real_driver_hops_with_no_stale_sample(plug_in, driver, rate_hz):
    """Its one carrier is at 100.1 MHz, which a converter's offset moves to 1100.1 MHz."""
    options = SourceOptions(scan_hz=((1.1e9 - 2 * rate_hz, 1.1e9 + 2 * rate_hz),), converter_offset_hz=1e9)
    heard_hz = set()
    with open_feed(plug_in(driver).source, options) as feed:
        for block in feed:
            assert block.sample_rate_hz == rate_hz and len(block.samples) < 0.01 * rate_hz
            spectrum = abs(np.fft.fft(block.samples[:1024])) / 1024
            if spectrum.max() > 0.02:
                heard_hz.add(round((block.center_hz + np.fft.fftfreq(1024)[spectrum.argmax()] * rate_hz) / 5e4) * 5e4)
            if block.visit.pass_number > 5:
                break
    assert heard_hz == {1100.1e6}
