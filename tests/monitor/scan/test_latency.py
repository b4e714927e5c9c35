"""No stale sample is handed on at a new frequency, however long the radio takes and whatever its driver says."""

import numpy as np
import pytest

from monitor.capture.protocol import Look
from tests.monitor.scan.bench import Bench, SimulatedRadio

RATE_HZ = 320e3
RANGES_HZ = ((400e6, 403e6),)


class Tones:
    """A world of carriers, 30 dB above the noise of a bin. `spur_hz` stays in its place in the span."""

    def __init__(self, tones_hz, spur_hz=None):
        self.tones_hz, self.spur_hz = tones_hz, spur_hz
        self.noise = (0.01 * np.random.default_rng(0).standard_normal(1 << 18)).astype(np.float32).view(np.complex64)

    def read(self, center_hz, rate_hz, first, count):
        offsets_hz = [hz - center_hz for hz in self.tones_hz if abs(hz - center_hz) < rate_hz / 2]
        samples, times_s = self.noise[first % 100_003 :][:count].copy(), (first + np.arange(count)) / rate_hz
        for offset_hz in filter(None, [*offsets_hz, self.spur_hz]):
            samples += 0.02 * np.exp(2j * np.pi * offset_hz * times_s)
        return samples


def bench_of(monkeypatch, tones, **radio):
    return Bench(monkeypatch, SimulatedRadio(tones, RATE_HZ, buffer_s=0.01, **radio), RANGES_HZ)


def tones_in(blocks):
    """Sought in pieces of 3 ms, so that a few stale samples show."""
    found = set()
    for block in blocks:
        frames = block.samples[: len(block.samples) // 1024 * 1024].reshape(-1, 1024)
        power = (abs(np.fft.fft(frames * np.hanning(1024))) ** 2).max(axis=0)
        offsets_hz = np.fft.fftfreq(1024, 1 / RATE_HZ)[power > 5]
        found |= {round((block.center_hz + hz) / 1e4) * 1e4 for hz in offsets_hz if abs(hz) > 2e3}
    return found


@pytest.mark.parametrize(
    ("stale_s", "stated_s"), [(0.002, 0.002), (0.06, 0.002), (0.0, None), (0.045, None), (0.3, None), (0.9, None)]
)
def test_signals_keep_their_frequency_and_the_wait_fits_the_radio(monkeypatch, stale_s, stated_s):
    tones_hz = {400.62e6, 401.9e6, 402.55e6}
    bench = bench_of(monkeypatch, Tones(tones_hz), stale_s=stale_s, stated_s=stated_s)
    while not bench.blocks or bench.blocks[-1].visit.pass_number < 4:
        bench.hopper.step()
    bench.look(bench.plan.best_place((401.9e6, 401.9e6)), 0.2)
    bench.hopper.step()
    assert tones_in(bench.blocks) == tones_hz
    starts_s = [each.start_s for each in bench.blocks if each.visit.pass_number == 3]
    assert np.median(np.diff(starts_s)) < 1.3 * stale_s + 0.075


def test_hops_that_look_alike_do_not_fool_it(monkeypatch):
    """A raster of stations a hop apart, with a hole. Stale samples would fill the hole."""
    tones_hz = {400.05e6 + n * 255e3 for n in (0, 2, 4, 6, 10)} | {400.05e6 + n * 255e3 + 5e3 for n in (1, 3, 5)}
    bench = bench_of(monkeypatch, Tones(tones_hz), stale_s=0.1, stated_s=None).run(8)
    assert tones_in(bench.blocks) == tones_hz


def test_an_empty_band_is_swept_quickly_and_what_then_comes_on_is_placed_right(monkeypatch):
    bench = bench_of(monkeypatch, Tones(set()), stale_s=0.4, stated_s=None).run(5)
    assert bench.blocks[-1].visit.pass_number >= 2
    bench.radio.world.tones_hz = {401.9e6}
    assert tones_in(bench.run(25).blocks) == {401.9e6}


def test_a_spur_of_the_receiver_is_no_beacon(monkeypatch):
    bench = bench_of(monkeypatch, Tones({401.9e6}, spur_hz=50e3), stale_s=0.1, stated_s=None).run(22)
    spurs_hz = {
        round((each.center_hz + 50e3 + error_hz) / 1e4) * 1e4 for each in bench.blocks for error_hz in (-1e3, 1e3)
    }
    assert tones_in(bench.blocks) - spurs_hz == {401.9e6}
    assert np.median(np.diff([each.start_s for each in bench.blocks[-10:]])) < 0.2


def test_a_latency_that_grows_is_measured_again(monkeypatch):
    tones_hz = {400.62e6, 401.9e6}
    bench = bench_of(monkeypatch, Tones(tones_hz), stale_s=0.01, stated_s=None).run(5)
    bench.radio.stale_s = 0.2
    bench.run(42).blocks.clear()
    assert tones_in(bench.run(47).blocks) == tones_hz


def test_a_queue_before_a_slow_link_is_waited_out(monkeypatch):
    tones_hz = {400.62e6, 401.9e6}
    bench = bench_of(monkeypatch, Tones(tones_hz), stale_s=0.01, stated_s=None).run(5)
    bench.radio.link_share = 0.9
    assert tones_in(bench.run(25).blocks) == tones_hz
    assert bench.blocks[-1].start_s > 15


def test_a_centre_that_the_radio_refuses_is_left_out(monkeypatch, caplog):
    bench = bench_of(monkeypatch, Tones(set()))
    bench.radio.refused_hz = bench.plan.center_hz(bench.plan.places[3])
    bench.orders.looks.append(Look(bench.plan.places[3], 0.3))
    centers_hz = {each.center_hz for each in bench.run(2).blocks}
    assert len(centers_hz) == 2 * len(bench.plan.places) - 1
    assert bench.radio.refused_hz not in centers_hz
    assert caplog.text.count("leaves out") == 1
