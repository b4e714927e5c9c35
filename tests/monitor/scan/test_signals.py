"""What a scan makes of a band, in simulated time."""

import gc
import tracemalloc
from collections import Counter

import numpy as np
import pytest

from models.simulation.wide import NOISE_DBFS_PER_HZ, Station, WideWorld
from monitor.core.errors import InputError
from monitor.scan.sweep_log import SweepLog
from monitor.schema.messages import Alert, Emission
from monitor.schema.settings import Settings
from monitor.site import Site
from monitor.store.occupancy import Meter
from tests.monitor.scan.bench import Bench, SimulatedRadio

RANGES_HZ = ((400e6, 405e6),)
LINK = Station("qam", 401.37e6, 110e3, 20, 2, clip_s=0.4)


@pytest.fixture
def scan(monkeypatch, recognisers):
    def make(stations, ranges_hz=RANGES_HZ, rate_hz=1.28e6, **more):
        return Bench(monkeypatch, SimulatedRadio(WideWorld(stations), rate_hz), ranges_hz, recognisers, **more)

    return make


def found(bench):
    return [(round(each.center_hz / 1e4) * 1e4, each.waveform.label) for each in bench.emissions]


def test_a_signal_wider_than_a_hop_is_one_emission(scan):
    bench = scan([Station("steady-ofdm", 402.5e6, 2.2e6, 15, 1, clip_s=0.1)], ((399e6, 406e6),)).run(3).finish()
    (emission,) = bench.emissions
    assert emission.waveform.label == "ofdm"
    # Its edges come from quick visits, in groups of bins.
    assert emission.center_hz == pytest.approx(402.5e6, abs=50e3)
    assert emission.bandwidth_hz == pytest.approx(2.2e6, rel=0.05)
    assert not bench.alerts


def test_what_lies_outside_the_ranges_is_not_reported(scan):
    bench = scan([LINK, Station("steady-qpsk", 401.6e6, 25e3, 25, 1)], ((401.3e6, 401.45e6),)).run(1.5).finish()
    assert found(bench) == [(401.37e6, "sc")]


def test_an_emission_ends_when_it_stops_and_is_a_new_one_when_it_returns(scan):
    station = Station("steady-gmsk", 403.2e6, 50e3, 20, 2, on_s=1.5, period_s=3.5, clip_s=0.4)
    first, second = sorted(scan([station]).run(4.5).finish().emissions, key=lambda each: each.id)
    assert first.stop_s == pytest.approx(1.5, abs=0.2)
    assert first.stream_s < 3.5
    assert second.start_s == pytest.approx(3.5, abs=0.2)


def test_a_jammer_that_takes_over_a_track_between_visits_alerts_and_its_victim_keeps_its_label(scan):
    voice = Station("narrow-fm", 404.0125e6, 12.5e3, 28, 1, clip_s=2)
    noise = Station("noise-fm", 404.0125e6, 60e3, 34, 3, start_s=2.3)
    bench = scan([voice, noise], ((403e6, 405e6),), rate_hz=2.56e6).run(3).finish()
    victim, jammer = sorted(bench.emissions, key=lambda each: each.id)
    assert [(each.kind, each.emission) for each in bench.alerts] == [("jamming", jammer.id)]
    assert victim.bandwidth_hz < 15e3 < 50e3 < jammer.bandwidth_hz


def test_a_barrage_on_an_empty_band_is_one_alert_that_clears(scan):
    barrage = Station("noise", 402.5e6, 8e6, 12, 3, start_s=0.5, on_s=2.5, clip_s=0.05)
    bench = scan([barrage]).run(7)
    alerts = [(each.kind, each.state) for each in bench.messages if isinstance(each, Alert)]
    assert alerts == [("floor-rise", "raised"), ("floor-rise", "cleared")]


def test_a_barrage_that_is_on_from_the_start_stands_out_from_the_baselines_of_an_earlier_run(scan):
    site = Site(None)
    assert not scan([], site=site).run(0.3).finish().alerts
    assert not scan([], site=site).run(0.3).finish().alerts
    (alert,) = scan([Station("noise", 402.5e6, 10e6, 12, 3, clip_s=0.05)], site=site).run(3).alerts
    assert alert.kind == "floor-rise" and "saved baseline" in alert.message


def test_a_jammer_that_stops_while_the_scan_is_parked_on_it_does_not_take_its_victims_label(scan):
    bench = scan([LINK, Station("fast-sweep", LINK.center_hz, 250e3, 28, 1, start_s=1, on_s=2, clip_s=0.4)]).run(2)
    bench.park(LINK.center_hz - 200e3, until_s=10)
    victim, jammer = sorted(bench.emissions, key=lambda each: each.id)
    assert (victim.state, victim.waveform.label) == ("update", "sc") and victim.bandwidth_hz < 120e3
    assert (jammer.state, jammer.waveform.label) == ("end", "lfm")


def test_a_protected_band_is_visited_more_often_and_a_signal_in_it_alerts(scan):
    tone = Station("single-tone", 403.5e6, 20e3, 35, 3, start_s=2, clip_s=0.4)
    bench = scan([tone], settings=Settings(protected_bands_hz=((403.4e6, 403.6e6),))).run(1.9)
    visits = Counter(
        hz for each in bench.sweeps for hz in (401.5e6, 403.5e6) if 0 < hz - each.low_hz < bench.plan.hop_hz
    )
    assert visits[403.5e6] > 1.8 * visits[401.5e6]
    assert [each.kind for each in bench.run(3).alerts] == ["jamming"]


def test_a_long_dwell_catches_packets(scan):
    packets = Station("steady-gmsk", 400.4e6, 100e3, 22, 2, start_s=0.3, on_s=0.02, period_s=0.37, clip_s=0.4)
    bench = scan([packets], ((400e6, 401.5e6),), dwell_s=0.25).run(4).finish()
    assert len(bench.emissions) >= 3
    assert set(found(bench)) == {(400.4e6, "fsk")}


def test_occupancy_counts_only_the_time_observed_and_sweeps_read_as_rtl_power(scan, tmp_path):
    bench = scan([LINK]).run(3)
    periods, on_link = [], []
    meter = Meter(periods.append)
    for spectra in bench.spectra:
        meter.add(spectra)
    meter.flush()
    assert len({each.low_hz for each in periods}) == len(bench.plan.places)
    assert sum(each.observed_s for each in periods) < 1.5
    for period in periods:
        busy = np.frombuffer(period.busy, "<u2") / 65535
        offsets_hz = abs(
            period.low_hz + (np.arange(256) + 0.5) * (period.high_hz - period.low_hz) / 256 - LINK.center_hz
        )
        # Neither DC nor the time spent elsewhere shows.
        assert busy[offsets_hz > 80e3].max() < 0.2
        on_link += list(busy[offsets_hz < 35e3])
    assert np.mean(on_link) > 0.95

    with SweepLog(path := tmp_path / "sweeps.csv", 2) as log:
        for sweep in bench.sweeps:
            log.add(sweep)
    rows = [line.split(", ") for line in path.read_text().splitlines()]
    with SweepLog(path) as log:
        log.add(bench.sweeps[0])
    assert len(path.read_text().splitlines()) > len(rows)
    path.write_text("notes\n")
    with pytest.raises(InputError, match="another name"):
        SweepLog(path)
    assert len(rows) == 2 * len(bench.plan.places)
    frequencies_hz, levels_db = [], []
    for _, time, low, high, step, _, *levels in rows[: len(rows) // 2]:
        assert time == rows[0][1] and levels[-1] == levels[-2]
        assert int(high) - int(low) == pytest.approx((len(levels) - 1) * float(step), abs=1)
        frequencies_hz += list(int(low) + (np.arange(len(levels) - 1) + 0.5) * float(step))
        levels_db += map(float, levels[:-1])
    assert np.allclose(np.diff(frequencies_hz), 10e3, atol=1)
    assert np.allclose([frequencies_hz[0], frequencies_hz[-1]], RANGES_HZ[0], atol=10e3)
    is_near, levels_db = abs(np.array(frequencies_hz) - LINK.center_hz) < 90e3, np.array(levels_db)
    assert abs(levels_db[~is_near] - (NOISE_DBFS_PER_HZ + 40)).max() < 1.5
    power_db = 10 * np.log10((10 ** (levels_db[is_near] / 10)).sum())
    assert power_db == pytest.approx(NOISE_DBFS_PER_HZ + 10 * np.log10(LINK.bandwidth_hz) + LINK.snr_db, abs=0.5)


def test_a_station_stays_one_emission_and_memory_is_flat_over_a_thousand_passes(scan):
    bench = scan([LINK], ((401.2e6, 401.6e6),))

    def traced_after(passes):
        while bench.engine.scan.pass_number < passes:
            bench.hopper.step()
            for kept in (bench.sweeps, bench.spectra):
                kept.clear()
        assert {each.id for each in bench.messages if isinstance(each, Emission)} == {1}
        bench.messages.clear()
        gc.collect()
        return tracemalloc.get_traced_memory()[0]

    traced_after(700)
    tracemalloc.start()
    try:
        before = traced_after(850)
        # No long visit falls in this time, whose samples are kept up to a fixed limit.
        assert traced_after(1000) - before < 20_000
    finally:
        tracemalloc.stop()
