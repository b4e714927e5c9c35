"""A step of gain moves the noise and the steady signals together. Barrage noise moves only the noise."""

import numpy as np
import pytest

from monitor.detect.gain import gain_step
from tests.monitor.stages import ALL_BINS, RATE_HZ, RESOLUTION, add_psk, bin_at, db, rows_of, step_of
from tests.signals import NOISE_POWER, Air, gaussian

STEP_S = RESOLUTION.samples_for(RESOLUTION.rows_per_step) / RATE_HZ
ROW = 24
CHANGE = RESOLUTION.sample_at(ROW)


def two_steady_signals():
    air = Air(STEP_S, RATE_HZ)
    placed = [add_psk(air, 0, STEP_S, offset_hz, 32e3, snr_db=25) for offset_hz in (-200e3, 150e3)]
    bands = [slice(bin_at(each.offset_hz - 22e3), bin_at(each.offset_hz + 22e3)) for each in placed]
    return air, [(band, 10 ** (each.power_dbfs / 10)) for band, each in zip(bands, placed, strict=True)]


@pytest.mark.parametrize("gain_db", [-12, -4, 4, 12])
def test_a_step_of_gain_is_found_with_its_row_and_size(gain_db):
    air, steady = two_steady_signals()
    air.samples[CHANGE:] *= 10 ** (gain_db / 20)
    found = gain_step(step_of(rows_of(air)), ALL_BINS, steady)
    assert found.row == pytest.approx(ROW, abs=1)
    assert db(found.gain) == pytest.approx(gain_db, abs=0.3)


def test_a_steady_gain_is_no_step():
    air, steady = two_steady_signals()
    assert gain_step(step_of(rows_of(air)), ALL_BINS, steady) is None


@pytest.mark.parametrize("rise_db", [4, 12])
def test_barrage_noise_is_no_step(rise_db):
    air, steady = two_steady_signals()
    air.samples[CHANGE:] += gaussian(air.rng, len(air.samples) - CHANGE) * np.sqrt(
        NOISE_POWER * (10 ** (rise_db / 10) - 1)
    )
    assert gain_step(step_of(rows_of(air)), ALL_BINS, steady) is None


def test_without_a_steady_signal_no_step_is_claimed():
    air = Air(STEP_S, RATE_HZ)
    air.samples[CHANGE:] *= 4
    assert gain_step(step_of(rows_of(air)), ALL_BINS, []) is None
