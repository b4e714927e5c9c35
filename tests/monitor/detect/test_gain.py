"""A step of gain moves the noise and the steady signals together. Barrage noise moves only the noise."""

import numpy as np
import pytest

from monitor.detect.gain import GainWatch
from monitor.detect.noise_floor import Floor
from tests.monitor.stages import ALL_BINS, RATE_HZ, RESOLUTION, add_psk, db, rows_of, step_of
from tests.signals import NOISE_POWER, Air, gaussian

STEP_S = RESOLUTION.samples_for(RESOLUTION.rows_per_step) / RATE_HZ
ROW = 24
CHANGE = RESOLUTION.sample_at(ROW)


def two_steady_signals():
    air = Air(STEP_S, RATE_HZ)
    for offset_hz in (-200e3, 150e3):
        add_psk(air, 0, STEP_S, offset_hz, 32e3, snr_db=25)
    return air


def found_in(air, *, split=None, baseline=1):
    """The last step that is found when the rows come in two blocks, or in one."""
    rows, watch = rows_of(air), GainWatch()
    level = step_of(rows).floor
    floor = Floor(level, baseline * level, ALL_BINS, RESOLUTION)
    found = [watch.find(part, floor, 0 * level) for part in np.split(rows, [split] if split else [])]
    assert sum(each is not None for each in found) <= 1
    return found[0] or found[-1]


@pytest.mark.parametrize("gain_db", [-12, -4, 4, 12])
def test_a_step_of_gain_is_found_with_its_row_and_size(gain_db):
    air = two_steady_signals()
    air.samples[CHANGE:] *= 10 ** (gain_db / 20)
    found = found_in(air)
    assert found.row == pytest.approx(ROW, abs=1)
    assert db(found.gain) == pytest.approx(gain_db, abs=0.3)


@pytest.mark.parametrize("split", range(ROW - 4, ROW + 12, 2))
def test_a_step_is_found_once_wherever_the_blocks_meet(split):
    air = two_steady_signals()
    air.samples[CHANGE:] *= 2
    assert db(found_in(air, split=split).gain) == pytest.approx(6, abs=0.5)


def test_one_burst_across_the_step_is_witness_enough():
    air = Air(STEP_S, RATE_HZ)
    add_psk(air, 0.1 * STEP_S, 0.6 * STEP_S, 100e3, 32e3, snr_db=25)
    air.samples[CHANGE:] *= 2
    assert found_in(air).has_witness


def test_traffic_that_fills_the_span_and_grows_louder_is_no_step():
    air = two_steady_signals()
    by_row = 10 ** (air.rng.uniform(-3, 3, RESOLUTION.rows_per_step + 1) / 20)
    air.samples *= np.repeat(by_row, RESOLUTION.row_samples)[: len(air.samples)] * 0.8
    air.samples[CHANGE:] *= 3
    assert found_in(air) is None


def test_a_steady_gain_is_no_step():
    assert found_in(two_steady_signals()) is None


@pytest.mark.parametrize("rise_db", [4, 12])
def test_barrage_noise_is_no_step(rise_db):
    air = two_steady_signals()
    air.samples[CHANGE:] += gaussian(air.rng, len(air.samples) - CHANGE) * np.sqrt(
        NOISE_POWER * (10 ** (rise_db / 10) - 1)
    )
    assert found_in(air, baseline=100) is None


@pytest.mark.parametrize(("gain_db", "baseline_db", "is_step"), [(12, 0, False), (-12, 0, True), (12, 12, True)])
def test_with_no_witness_a_step_must_leave_the_noise_no_higher_than_it_has_been(gain_db, baseline_db, is_step):
    air = Air(STEP_S, RATE_HZ)
    air.samples[CHANGE:] *= 10 ** (gain_db / 20)
    assert (found_in(air, baseline=10 ** (baseline_db / 10)) is not None) == is_step
