"""Packets and sparks are linked into trains, and taken out of the step before the tracker sees it."""

import itertools

import numpy as np
import pytest

from monitor.detect.cfar import active_bins
from monitor.detect.spectra import Resolution
from monitor.track.packets import PacketTracker
from tests.monitor.stages import add_psk, db, edges_hz, finished, steps, true_edges_hz
from tests.signals import Air

RATE_HZ = 4.096e6
RESOLUTION = Resolution.choose(RATE_HZ)
# Packets are boxed in rows of about 30 µs and bins of 16 kHz, and an edge is blurred over two of each.
SLACK_S, SLACK_HZ = 60e-6, 32e3


def trains_in(air):
    """The last report of each train, and the steps without their packets."""
    tracker, reports, rest = PacketTracker(RESOLUTION, itertools.count()), [], []
    no_tracks = np.zeros(RESOLUTION.bins, np.float32)
    for step, segment, is_last in steps(air):
        rest.append(tracker.take_packets(step, segment, no_tracks, False, False, is_last))
        reports += tracker.reports(rest[-1], is_last)
    return finished(reports), rest


def stands_out(step):
    return bool(active_bins(step.power, step.mean, step.floor, step.floor, RESOLUTION).any())


def traffic():
    """Two transmitters that take turns, at no steady beat. Each step has packets of both."""
    air = Air(0.1, RATE_HZ)
    lower = [add_psk(air, start_s, 0.001, -1e6, 512e3) for start_s in (0.004, 0.019, 0.040, 0.052, 0.075)]
    upper = [add_psk(air, start_s, 0.002, 0.8e6, 256e3) for start_s in (0.010, 0.025, 0.045, 0.068, 0.085)]
    return air, (lower, upper)


def test_noise_has_no_trains_and_is_left_as_it_is():
    air = Air(0.1, RATE_HZ)
    trains, rest = trains_in(air)
    assert trains == []
    np.testing.assert_array_equal([step.power for step in rest], [step.power for step, _, _ in steps(air)])


def test_packets_in_two_bands_become_two_trains():
    air, transmitters = traffic()
    trains, _ = trains_in(air)
    assert [train.kind for train in trains] == ["packets", "packets"]
    for train, packets in zip(trains, transmitters, strict=True):
        assert edges_hz(train.band, RESOLUTION) == pytest.approx(true_edges_hz(packets[0]), abs=SLACK_HZ)
        assert db(train.power) == pytest.approx(packets[0].power_dbfs, abs=1)
        assert [(box.start / RATE_HZ, box.stop / RATE_HZ) for box in train.boxes] == [
            pytest.approx((packet.start_s, packet.stop_s), abs=SLACK_S) for packet in packets
        ]


def test_packets_are_taken_out_of_the_step():
    air, _ = traffic()
    assert [stands_out(step) for step, _, _ in steps(air)] == [True] * 3
    assert [stands_out(step) for step in trains_in(air)[1]] == [False] * 3


def test_a_steady_signal_among_packets_is_left_in_the_step():
    air, _ = traffic()
    steady = add_psk(air, 0, 0.1, 0, 64e3)
    trains, rest = trains_in(air)
    band = slice(RESOLUTION.bins // 2 - 50, RESOLUTION.bins // 2 + 50)
    assert len(trains) == 2
    assert [db(step.surplus[band].sum()) for step in rest] == pytest.approx([steady.power_dbfs] * 3, abs=0.5)


def test_a_long_burst_is_left_to_the_tracker():
    air = Air(0.1, RATE_HZ)
    add_psk(air, 0.036, 0.02, -1e6, 512e3)
    trains, rest = trains_in(air)
    assert (trains, [stands_out(step) for step in rest]) == ([], [False, True, False])


def test_sparks_become_one_report_and_are_taken_out_of_the_step():
    air, times_s = Air(0.1, RATE_HZ), [0.005, 0.017, 0.024, 0.041, 0.055, 0.071, 0.088]
    for time_s in times_s:
        air.samples[air.count(time_s)] += air.rng.uniform(1, 2)
    assert [stands_out(step) for step, _, _ in steps(air)] == [True] * 3
    (train,), rest = trains_in(air)
    assert train.kind == "sparks"
    assert [(box.start + box.stop) / 2 / RATE_HZ for box in train.boxes] == pytest.approx(times_s, abs=SLACK_S)
    assert [stands_out(step) for step in rest] == [False] * 3
