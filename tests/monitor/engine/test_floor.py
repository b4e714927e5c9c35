"""Silent when nothing is there, and not fooled by what was there first."""

import numpy as np
import pytest

from tests import signals
from tests.signals import Air

SHAPES = {
    "flat": lambda f: np.ones_like(f),
    "rolled off": lambda f: 1 / np.sqrt(1 + (f / 0.4) ** 16),
    "domed": lambda f: 0.3 + np.exp(-((f / 0.2) ** 2)),
    "tilted and rippled": lambda f: 10 ** ((6 * f + 0.7 * np.cos(25 * f)) / 20),
    "humped at zero": lambda f: np.sqrt(1 + 0.002 / (np.abs(f) + 1e-4)),
    "on a pedestal": lambda f: np.where(np.abs(f) < 0.1, 1, 0.05),
}


def shaped(air, name):
    air.samples = np.fft.ifft(np.fft.fft(air.samples) * SHAPES[name](np.fft.fftfreq(len(air.samples)))) + 0.01 + 0.004j
    return air


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("rate", [250e3, 1e6])
def test_receiver_noise_with_a_dc_offset_is_silent(hear, shape, rate):
    heard = hear(shaped(Air(2.5, rate), shape))
    assert (heard.emissions, heard.alerts) == ([], [])


def test_a_three_level_converter_is_silent(hear):
    air = Air(1, 1e6)
    air.samples = np.round(air.samples * 70) / 128
    assert hear(air).emissions == []


@pytest.mark.parametrize("share", [0.1, 0.45, 0.75, 0.98])
def test_a_signal_that_is_on_from_the_first_sample_is_no_floor(hear, share):
    air = Air(0.2)
    air.add(signals.ofdm(air.rng, air.count(0.2), air.rate, share * air.rate), 0, 0, 15)
    heard = hear(air)
    (found,) = heard.emissions
    assert (found.waveform.label, heard.alerts) == ("ofdm", [])
    assert found.bandwidth_hz == pytest.approx(share * air.rate, rel=0.15)


def test_a_slow_rise_is_no_floor(hear):
    air = Air(8, 250e3)
    x = signals.psk(air.rng, air.count(8), air.rate, 25e3)
    air.add(x * 10 ** (np.linspace(-30, 0, len(x)) / 20), 0, 50e3, 10)
    last = max(hear(air).emissions, key=lambda e: e.stop_s - e.start_s)
    assert (last.stop_s, last.waveform.label) == (pytest.approx(8, abs=0.01), "sc")
    assert last.start_s < 4


def test_the_floor_falls_when_a_signal_that_filled_the_span_stops(hear):
    air = Air(0.6)
    air.add(signals.ofdm(air.rng, air.count(0.2), air.rate, 0.98 * air.rate), 0, 0, 25)
    weak = air.add(signals.psk(air.rng, air.count(0.1), air.rate, 50e3), 0.45, -400e3, 10)
    first, second = sorted(hear(air).emissions, key=lambda e: e.start_s)
    assert first.stop_s == pytest.approx(0.2, abs=0.005)
    assert (second.offset_hz, second.snr_db) == (pytest.approx(weak.offset_hz, abs=3e3), pytest.approx(10, abs=1.5))


def test_a_signal_under_barrage_noise_is_still_found(hear):
    air = Air(1, 1e6)
    air.samples[300_000:] *= np.sqrt(10)
    air.add(signals.psk(air.rng, air.count(0.1), air.rate, 50e3), 0.7, 200e3, 20)
    assert sorted(emission.waveform.label for emission in hear(air).emissions) == ["noise", "sc"]


def test_a_gain_that_dips_and_returns_is_silent(hear):
    air = Air(1.5, 1e6)
    air.samples[400_000:900_000] *= 0.3
    heard = hear(air)
    assert (heard.emissions, heard.alerts) == ([], [])


@pytest.mark.parametrize("snr_db", [10, 15, 25])
@pytest.mark.parametrize(("baud", "roll_off"), [(60e3, 1), (80e3, 0.6)])
def test_a_dome_that_is_on_from_the_first_sample_is_no_floor(hear, baud, roll_off, snr_db):
    air = Air(0.15, 240e3)
    air.add(signals.psk(air.rng, air.count(0.15), air.rate, baud, roll_off=roll_off), 0, 3e3, snr_db)
    assert [each.waveform.label for each in hear(air).emissions] == ["sc"]
