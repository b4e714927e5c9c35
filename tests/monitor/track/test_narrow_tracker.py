"""Following signals that the tracker's bins run together."""

import itertools

import pytest

from monitor.detect.narrow import ZOOM
from monitor.detect.spectra import Resolution
from monitor.track.narrow import NarrowTracker
from tests.monitor.stages import add_psk, db, edges_hz, finished, tracked_steps, true_edges_hz
from tests.signals import Air, tones

RATE_HZ = 128e3
RESOLUTION = Resolution.choose(RATE_HZ)
FINE_BIN_HZ = RESOLUTION.bin_hz / ZOOM


def reports_of(air, is_clipped=False):
    """Every report, with the time at which it was made."""
    narrow = NarrowTracker(RESOLUTION, slice(0, RESOLUTION.bins), itertools.count())
    return [
        (segment.stop / RATE_HZ, report)
        for step, segment, is_last, tracks in tracked_steps(air)
        for report in narrow.advance(step, segment, tracks, is_clipped, is_last)
    ]


def close_pair():
    """Two signals, one bin apart."""
    air = Air(4, RATE_HZ)
    return air, [add_psk(air, 0, 4, 20e3 + number * RESOLUTION.bin_hz, 100) for number in range(2)]


def test_two_signals_one_bin_apart_are_two_channels_that_keep_their_numbers():
    air, placed = close_pair()
    reports = [report for _, report in reports_of(air)]
    channels = finished(reports)
    assert [(channel.kind, channel.is_modulated) for channel in channels] == [("narrow", True)] * 2
    assert len({report.number for report in reports}) == 2
    for channel, each in zip(channels, placed, strict=True):
        assert edges_hz(channel.band, RESOLUTION) == pytest.approx(true_edges_hz(each), abs=FINE_BIN_HZ)
        assert db(channel.power) == pytest.approx(each.power_dbfs, abs=0.5)


def test_each_channel_names_the_other_as_its_neighbour():
    air, placed = close_pair()
    channels = finished(report for _, report in reports_of(air))
    for channel, other in zip(channels, reversed(placed), strict=True):
        ((low, high),) = channel.neighbours
        assert (low * RATE_HZ, high * RATE_HZ) == pytest.approx(true_edges_hz(other), abs=FINE_BIN_HZ)


def test_a_channel_that_stops_is_finished_with_its_times():
    air = Air(8, RATE_HZ)
    add_psk(air, 1, 3, 20e3, 100)
    ((time_s, channel),) = [each for each in reports_of(air) if each[1].is_finished]
    # A window lasts up to 2 s, and its envelope is smoothed over 1/32 of that.
    assert (channel.box.start / RATE_HZ, channel.box.stop / RATE_HZ) == pytest.approx((1, 4), abs=0.07)
    assert 4 < time_s < 7


def test_a_lone_tone_is_no_channel():
    air = Air(4, RATE_HZ)
    air.add(tones(air.rng, len(air.samples), RATE_HZ, [0]), 0, 20_010, power_dbfs=-45)
    assert reports_of(air) == []


def test_clipped_samples_give_no_channels():
    assert reports_of(close_pair()[0], is_clipped=True) == []
