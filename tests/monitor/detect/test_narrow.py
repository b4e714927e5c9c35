"""The peaks of one long transform, whose fine bins are an eighth of an ordinary bin of 1 kHz."""

import numpy as np
import pytest

from monitor.detect.narrow import ZOOM, FineSpectrum
from tests.monitor.stages import add_psk, db, true_edges_hz
from tests.signals import Air, tones

RATE_HZ, FINE_BINS = 512e3, ZOOM * 512
FINE_BIN_HZ = RATE_HZ / FINE_BINS
WINDOW_S = 64 * FINE_BINS / RATE_HZ


def peaks_in(air, valid=slice(0, FINE_BINS)):
    return FineSpectrum(air.samples.astype(np.complex64), FINE_BINS).peaks(valid)


def add_tone(air, offset_hz):
    air.add(tones(air.rng, len(air.samples), RATE_HZ, [0]), 0, offset_hz, power_dbfs=-50)


@pytest.mark.parametrize("seed", range(3))
def test_noise_has_no_peaks(seed):
    assert peaks_in(Air(WINDOW_S, RATE_HZ, seed)) == []


@pytest.mark.parametrize(("spacing_hz", "baud"), [(750, 250), (1500, 500)])
def test_two_modulated_signals_within_a_bin_or_two_are_apart(spacing_hz, baud):
    air = Air(WINDOW_S, RATE_HZ)
    placed = [add_psk(air, 0, WINDOW_S, 50e3 + number * spacing_hz, baud) for number in range(2)]
    peaks = peaks_in(air)
    assert [peak.is_modulated for peak in peaks] == [True, True]
    for peak, each in zip(peaks, placed, strict=True):
        assert (peak.low * RATE_HZ, peak.high * RATE_HZ) == pytest.approx(true_edges_hz(each), abs=FINE_BIN_HZ)
        assert db(peak.power) == pytest.approx(each.power_dbfs, abs=0.5)


def test_a_tone_is_not_modulated():
    air = Air(WINDOW_S, RATE_HZ)
    add_tone(air, -70_030)
    (peak,) = peaks_in(air)
    assert not peak.is_modulated
    assert (peak.low + peak.high) / 2 * RATE_HZ == pytest.approx(-70_030, abs=FINE_BIN_HZ / 2)
    assert db(peak.power) == pytest.approx(-50, abs=0.5)


def test_a_peak_tells_when_it_was_on():
    air = Air(WINDOW_S, RATE_HZ)
    add_psk(air, 0.25 * WINDOW_S, 0.5 * WINDOW_S, 50e3, 500)
    (peak,) = peaks_in(air)
    # The envelope is smoothed over 1/32 of the window.
    assert (peak.first, peak.last) == pytest.approx((0.25, 0.75), abs=1 / 32)


def test_a_wide_signal_is_left_to_the_ordinary_bins():
    air = Air(WINDOW_S, RATE_HZ)
    add_psk(air, 0, WINDOW_S, 50e3, 32e3)
    assert peaks_in(air) == []


def test_only_the_valid_bins_are_searched():
    air = Air(WINDOW_S, RATE_HZ)
    add_tone(air, -70_030)
    add_tone(air, 90_030)
    (peak,) = peaks_in(air, slice(FINE_BINS // 2, FINE_BINS))
    assert peak.low * RATE_HZ == pytest.approx(90_030, abs=FINE_BIN_HZ)
