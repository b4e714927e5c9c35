"""One transmission is one track, with its own times, band and power."""

import itertools

import numpy as np
import pytest

from monitor.detect.spectra import Resolution
from monitor.track.envelopes import Envelopes
from monitor.track.tracker import Tracker
from tests.monitor.stages import (
    RATE_HZ,
    RESOLUTION,
    add_psk,
    db,
    edges_hz,
    finished,
    steps,
    times_s,
    tracked_steps,
    true_edges_hz,
)
from tests.signals import Air, from_frequency, fsk, psk

# The window spreads an edge over two rows, or two bins.
SLACK_S, SLACK_HZ = 2 * RESOLUTION.row_s, 2 * RESOLUTION.bin_hz


def tracks_in(air):
    return finished(report for *_, reports in tracked_steps(air) for report in reports)


def test_noise_has_no_tracks():
    assert [reports for *_, reports in tracked_steps(Air(0.5, RATE_HZ))] == [[]] * 15


@pytest.mark.parametrize("snr_db", [10, 30])
def test_one_burst_is_one_track_with_its_times_band_and_power(snr_db):
    air = Air(0.3, RATE_HZ)
    burst = add_psk(air, 0.05, 0.12, 150e3, 64e3, snr_db)
    (track,) = tracks_in(air)
    assert times_s(track) == pytest.approx((0.05, 0.17), abs=SLACK_S)
    assert edges_hz(track.band) == pytest.approx(true_edges_hz(burst), abs=SLACK_HZ)
    assert db(track.power) == pytest.approx(burst.power_dbfs, abs=0.5)
    assert not track.from_outset


def test_two_channels_that_are_on_from_the_start_stay_two():
    air = Air(0.3, RATE_HZ)
    placed = [add_psk(air, 0, 0.3, offset_hz, 16e3) for offset_hz in (100e3, 125e3)]
    tracks = tracks_in(air)
    assert [edges_hz(track.band) for track in tracks] == [
        pytest.approx(true_edges_hz(each), abs=SLACK_HZ) for each in placed
    ]
    assert [track.from_outset for track in tracks] == [True, True]


@pytest.mark.parametrize(
    ("pause_s", "expected_s"), [(0.008, [(0.05, 0.258)]), (0.3, [(0.05, 0.15), (0.45, 0.55)])], ids=["short", "long"]
)
def test_only_a_long_pause_ends_a_track(pause_s, expected_s):
    air = Air(0.65, RATE_HZ)
    for start_s in (0.05, 0.15 + pause_s):
        add_psk(air, start_s, 0.1, 150e3, 64e3)
    assert sorted(map(times_s, tracks_in(air))) == [pytest.approx(each, abs=SLACK_S) for each in expected_s]


def test_a_drifting_carrier_stays_one_track():
    air = Air(0.7, RATE_HZ)
    air.add(from_frequency(np.linspace(0, 30e3, air.count(0.6)), RATE_HZ), 0.05, 100e3, power_dbfs=-40)
    (track,) = tracks_in(air)
    assert times_s(track) == pytest.approx((0.05, 0.65), abs=SLACK_S)
    assert edges_hz(track.band) == pytest.approx((100e3, 130e3), abs=SLACK_HZ)


def test_the_tones_of_fsk_become_one_track_that_records_why():
    air = Air(0.3, RATE_HZ)
    air.add(fsk(air.rng, air.count(0.2), RATE_HZ, 2e3, 40e3), 0.05, 150e3, power_dbfs=-35)
    (track,) = tracks_in(air)
    low_hz, high_hz = edges_hz(track.band)
    # Each tone's sidebands reach a few times the baud rate beyond it.
    assert 100e3 < low_hz < 110e3 and 190e3 < high_hz < 200e3
    assert times_s(track) == pytest.approx((0.05, 0.25), abs=SLACK_S)
    assert sum(track.merges.values()) >= 1


def test_a_track_that_is_suspended_goes_on_under_its_number():
    air = Air(0.33, RATE_HZ)
    add_psk(air, 0.02, 0.31, 150e3, 64e3)
    tracker, reports, suspended_row = Tracker(RESOLUTION, itertools.count()), [], 5 * RESOLUTION.rows_per_step
    for step, segment, is_last in steps(air):
        envelopes = Envelopes([segment], RESOLUTION)
        reports += tracker.advance(step, envelopes, is_clipped=False, is_last=is_last).tracks
        if step.stop_row == suspended_row:
            reports += tracker.suspend(step, envelopes).tracks
    before, after = (report for report in reports if report.is_finished)
    assert (after.number, after.origin_row) == (before.number, before.first_row)
    assert (before.last_row + 1, after.first_row, after.last_row + 1) == (suspended_row, suspended_row, step.stop_row)


def test_each_of_three_hundred_channels_is_tracked():
    air, spacing_hz = Air(0.1, 4.096e6), 12e3
    count, resolution = len(air.samples), Resolution.choose(air.rate)
    offsets_hz = (np.arange(300) - 149.5) * spacing_hz
    # Each channel is made at a low rate and placed in the spectrum, which is far quicker than mixing it up.
    spectrum, lines = np.zeros(count, complex), round(0.1 * spacing_hz)
    for offset_hz in offsets_hz:
        own = np.fft.fftshift(np.fft.fft(psk(air.rng, lines, spacing_hz, 4e3)))
        spectrum[round(0.1 * offset_hz) + np.arange(lines) - lines // 2] = own
    air.add(np.fft.ifft(spectrum), 0, 0, snr_db=20)
    centers_hz = [np.mean(edges_hz(track.band, resolution)) for track in tracks_in(air)]
    assert centers_hz == pytest.approx(list(offsets_hz), abs=resolution.bin_hz)
