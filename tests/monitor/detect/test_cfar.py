"""Finding the bins that stand out, joining them into stretches, and dividing those at valleys."""

import numpy as np
import pytest

from monitor.detect.cfar import active_bins, candidates, valleys
from tests.monitor.stages import RATE_HZ, RESOLUTION, add_psk, bin_at, rows_of, steps, true_floor
from tests.signals import Air, tones

STEP_S = RESOLUTION.samples_for(RESOLUTION.rows_per_step) / RATE_HZ


def active_in(power, limit):
    return np.flatnonzero(active_bins(power, power.mean(axis=0), limit, limit, RESOLUTION))


def mask(*stretches):
    bins = np.zeros(256, bool)
    for low, high in stretches:
        bins[low:high] = True
    return bins


def two_humps(dip_db):
    """Two flat tops 30 dB over the floor, and a dip in bins 90 to 109."""
    excess_db = np.repeat([-30, 30, 30 - dip_db, 30, -30], [30, 60, 20, 60, 30])
    return 1 + 10 ** (excess_db / 10)


@pytest.mark.parametrize("floor_error_db", [0, -1])
def test_noise_is_silent_even_over_a_floor_that_is_a_decibel_too_low(floor_error_db):
    limit = true_floor() * np.float32(10 ** (floor_error_db / 10))
    assert [len(active_in(step.power, limit)) for step, _, _ in steps(Air(1, RATE_HZ))] == [0] * 31


def test_a_weak_narrow_signal_that_lasts_is_found():
    air = Air(STEP_S, RATE_HZ)
    # The noise in one bin is -70 dBFS, so no single row shows it.
    air.add(tones(air.rng, len(air.samples), RATE_HZ, [0]), 0, 100.5e3, power_dbfs=-65)
    assert list(active_in(rows_of(air), true_floor())) == [bin_at(100e3), bin_at(101e3)]


def test_a_strong_signal_that_lasts_one_row_is_found_across_its_band():
    air = Air(STEP_S, RATE_HZ)
    # A sinc pulse is flat across its 64 kHz, where a few random symbols would leave holes.
    air.add(np.sinc(np.arange(-256, 256) * 64e3 / RATE_HZ), 0.01, -200e3, snr_db=25)
    active = active_in(rows_of(air), true_floor())
    assert set(range(bin_at(-225e3), bin_at(-175e3))) <= set(active) <= set(range(bin_at(-260e3), bin_at(-140e3)))


def test_what_a_known_emission_explains_is_not_found_again():
    air = Air(STEP_S, RATE_HZ)
    add_psk(air, 0, STEP_S, 0, 64e3, snr_db=15)
    limit = true_floor()
    assert bin_at(0) in active_in(rows_of(air), limit)
    limit[bin_at(-50e3) : bin_at(50e3)] *= 100
    assert len(active_in(rows_of(air), limit)) == 0


@pytest.mark.parametrize(
    ("active", "taken", "expected"),
    [
        pytest.param([], [(40, 80)], [], id="nothing"),
        pytest.param([(20, 40), (44, 60)], [], [(20, 60)], id="small gap"),
        pytest.param([(20, 40), (60, 80)], [], [(20, 40), (60, 80)], id="large gap"),
        pytest.param([(20, 40), (80, 100)], [(40, 80)], [(20, 100)], id="beneath an emission"),
        pytest.param([(20, 40)], [(40, 80)], [(20, 40)], id="beside an emission"),
        pytest.param([(0, 10), (250, 256)], [], [(0, 10), (250, 256)], id="at the edges"),
    ],
)
def test_candidates_are_the_stretches_of_active_bins(active, taken, expected):
    assert candidates(mask(*active), mask(*taken)) == expected


@pytest.mark.parametrize("dip_db", [15, 40])
def test_a_deep_dip_is_cut_in_its_middle(dip_db):
    assert valleys(two_humps(dip_db), independent_per_bin=100) == [pytest.approx(100, abs=1)]


@pytest.mark.parametrize("dip_db", [0, 9])
def test_a_shallow_dip_is_not_cut(dip_db):
    assert valleys(two_humps(dip_db), independent_per_bin=100) == []


def test_the_ripple_of_a_signal_seen_for_a_few_rows_is_not_cut():
    air = Air(STEP_S, RATE_HZ)
    add_psk(air, 0, STEP_S, 0, 256e3)
    ratio = rows_of(air)[:4].mean(axis=0) / true_floor()
    assert valleys(ratio[bin_at(-170e3) : bin_at(170e3)], RESOLUTION.independent(4, 1)) == []
