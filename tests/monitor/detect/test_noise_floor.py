"""The noise floor against noise of known level and shape. Half a decibel is half of the detector's margin."""

import numpy as np
import pytest

from monitor.detect.hints import FloorHint
from monitor.detect.initial_floor import INITIAL_ROWS, initial_floor
from monitor.detect.noise_floor import Floor
from tests.monitor.stages import ALL_BINS, RATE_HZ, RESOLUTION, add_psk, bin_at, db, rows_of, steps, true_floor
from tests.signals import Air, psk, tones

INITIAL_S = RESOLUTION.samples_for(INITIAL_ROWS) / RATE_HZ
ALL_FREE = np.ones(RESOLUTION.bins, bool)


def found_in(air, hint=FloorHint.FLOOR):
    samples = air.samples[: air.count(INITIAL_S)].astype(np.complex64)
    return initial_floor(samples, rows_of(air)[:INITIAL_ROWS], ALL_BINS, RESOLUTION, lambda _: hint)


def worst_error_db(power, level_db=0.0):
    return np.abs(db(power / true_floor()) - level_db).max()


def shape(air, response_db):
    """Filters the air by a function of frequency in cycles per sample, and returns that response in each bin."""
    air.samples = np.fft.ifft(np.fft.fft(air.samples) * 10 ** (response_db(np.fft.fftfreq(len(air.samples))) / 20))
    return response_db(np.arange(RESOLUTION.bins) / RESOLUTION.bins - 0.5)


def floor_at(level_db=0.0):
    power = true_floor() * np.float32(10 ** (level_db / 10))
    return Floor(power, power.copy(), ALL_BINS, RESOLUTION)


def follow(floor, air, free=ALL_FREE):
    for step, _, _ in steps(air):
        floor.follow(step.mean, free, len(step.power))
    return floor


def settled(air):
    """The initial floor, after it has followed the air to its end."""
    return follow(found_in(air).floor, air).power


def test_the_initial_floor_of_white_noise_is_no_guess_whatever_the_hint():
    found = found_in(Air(INITIAL_S, RATE_HZ), FloorHint.SIGNAL)
    assert (found.is_guessed, found.undivided) == (False, None)


@pytest.mark.parametrize(("hint", "is_guessed"), [(FloorHint.SIGNAL, True), (FloorHint.FLOOR, False)])
def test_the_hint_decides_whether_the_initial_floor_lies_under_a_signal_that_fills_the_span(hint, is_guessed):
    air = Air(INITIAL_S, RATE_HZ)
    air.add(psk(air.rng, len(air.samples), RATE_HZ, baud=RATE_HZ, roll_off=None), 0, 0, snr_db=20)
    found = found_in(air, hint)
    is_under = np.median(found.floor.power) < rows_of(air).mean() / 3
    assert (found.is_guessed, is_under) == (is_guessed, is_guessed)


@pytest.mark.parametrize("seed", range(3))
def test_the_floor_settles_at_the_level_of_white_noise(seed):
    assert worst_error_db(settled(Air(1, RATE_HZ, seed))) < 0.5


def test_the_floor_follows_a_tilt():
    air = Air(1, RATE_HZ)
    response_db = shape(air, lambda cycles: 6 * cycles)
    # At the span's edges the two ends of the tilt meet, and leak into one another.
    assert np.abs(db(settled(air) / true_floor()) - response_db)[8:-8].max() < 0.5


def test_the_floor_follows_a_roll_off():
    air = Air(1, RATE_HZ)
    response_db = shape(
        air, lambda cycles: -10 * np.sin(np.pi / 2 * np.clip((np.abs(cycles) - 0.35) / 0.15, 0, 1)) ** 2
    )
    assert worst_error_db(settled(air), response_db) < 0.5


def test_the_floor_passes_under_narrow_signals_that_nothing_tracks():
    air = Air(1, RATE_HZ)
    add_psk(air, 0, 1, -200e3, 32e3, snr_db=30)
    air.add(tones(air.rng, len(air.samples), RATE_HZ, [100e3, 300e3]), 0, 0, power_dbfs=-30)
    assert worst_error_db(settled(air)) < 0.5


def test_the_floor_ignores_a_wide_burst_in_its_first_rows():
    air = Air(1, RATE_HZ)
    add_psk(air, 0.02, 0.003, 0, 512e3, snr_db=30)
    assert worst_error_db(settled(air)) < 0.5


def test_the_floor_follows_a_slow_drift_and_the_baseline_does_not_rise():
    air = Air(4, RATE_HZ)
    air.samples *= 10 ** (np.linspace(0, 1.2, len(air.samples)) / 20)
    floor = follow(floor_at(), air)
    assert worst_error_db(floor.power, 1.2) < 0.5
    assert worst_error_db(floor.baseline) < 0.1


def test_the_floor_learns_nothing_from_bins_that_are_taken():
    air = Air(0.5, RATE_HZ)
    add_psk(air, 0, 0.5, 0, 341e3)
    free = ALL_FREE.copy()
    free[bin_at(-240e3) : bin_at(240e3)] = False
    assert worst_error_db(follow(floor_at(), air, free).power) < 0.5


def test_the_floor_falls_in_one_step_when_it_is_uncovered():
    error_db = db(follow(floor_at(15), Air(0.04, RATE_HZ)).power / true_floor())
    assert np.abs(error_db).max() < 0.5


@pytest.mark.parametrize("rise_db", [0, 3, 10])
def test_a_rise_of_the_whole_span_is_measured(rise_db):
    mean = rows_of(Air(INITIAL_S, RATE_HZ)).mean(axis=0) * 10 ** (rise_db / 10)
    assert floor_at().rise_db(mean, np.zeros_like(mean)) == pytest.approx(rise_db, abs=0.2)


def test_a_signal_in_half_of_the_span_is_no_rise():
    air = Air(INITIAL_S, RATE_HZ)
    add_psk(air, 0, INITIAL_S, 0, 341e3)
    mean = rows_of(air).mean(axis=0)
    assert floor_at().rise_db(mean, np.zeros_like(mean)) == pytest.approx(0, abs=0.2)


def test_known_signals_are_no_rise_even_where_they_fill_the_span():
    mean = 10 * rows_of(Air(INITIAL_S, RATE_HZ)).mean(axis=0)
    assert floor_at().rise_db(mean, 9 * true_floor()) == pytest.approx(0, abs=0.2)
