"""One transmission is one emission, and two are two."""

import numpy as np
import pytest

from tests import signals
from tests.signals import Air

RATE, COUNT = 2e6, 500_000

WHOLE = {
    "fsk with far tones": lambda rng: signals.fsk(rng, COUNT, RATE, 5e3, 60e3),
    "slow fsk": lambda rng: signals.fsk(rng, COUNT, RATE, 300, 20e3),
    "abrupt fsk": lambda rng: signals.fsk(rng, COUNT, RATE, 50e3, 25e3),
    "ook": lambda rng: signals.ook(rng, COUNT, RATE, 1e3),
    "fast ook": lambda rng: signals.ook(rng, COUNT, RATE, 20e3),
    "rectangular psk": lambda rng: signals.psk(rng, COUNT, RATE, 50e3, roll_off=None),
    "unwindowed ofdm": lambda rng: signals.ofdm(rng, COUNT, RATE, 200e3, carriers=48),
    "fast sweep": lambda rng: signals.sweep(COUNT, RATE, 600e3, 40e-6),
    "sweep": lambda rng: signals.sweep(COUNT, RATE, 600e3, 5e-3),
    "slow sweep": lambda rng: signals.sweep(COUNT, RATE, 600e3, 0.1),
    "fast hops": lambda rng: signals.hops(rng, COUNT, RATE, 800e3, 200e-6),
    "hops": lambda rng: signals.hops(rng, COUNT, RATE, 800e3, 2e-3),
    "slow hops": lambda rng: signals.hops(rng, COUNT, RATE, 800e3, 20e-3),
    "tones": lambda rng: signals.tones(rng, COUNT, RATE, [-300e3, -170e3, 20e3, 55e3, 310e3]),
    "carrier": lambda rng: np.ones(COUNT),
    "drifting carrier": lambda rng: signals.from_frequency(np.linspace(0, 12e3, COUNT), RATE),
    "am by a tone": lambda rng: 1 + 0.6 * signals.tones(rng, COUNT, RATE, [9e3]).real,
    "fm by a tone": lambda rng: signals.from_frequency(40e3 * signals.tones(rng, COUNT, RATE, [10e3]).real, RATE),
}


@pytest.mark.parametrize("name", WHOLE)
@pytest.mark.parametrize(("start_s", "power_dbfs"), [(0.1, -32), (0.1, -12), (0, -22)])
def test_one_transmission_is_one_emission(hear, name, start_s, power_dbfs):
    air = Air(start_s + 0.3)
    truth = air.add(WHOLE[name](air.rng), start_s, 150e3, power_dbfs=power_dbfs)
    (found,) = hear(air).emissions
    assert (found.start_s, found.stop_s) == pytest.approx((truth.start_s, truth.stop_s), abs=0.005)
    assert found.offset_hz == pytest.approx(truth.offset_hz, abs=0.1 * truth.bandwidth_hz + 500)


def test_clipping_products_and_the_iq_image_get_no_boxes(hear):
    air = Air(0.4)
    air.add(signals.fsk(air.rng, 300_000, RATE, 10e3, 10e3), 0.1, 170e3, power_dbfs=3)
    x = air.samples + 0.03 * air.samples.conj()
    air.samples = np.clip(x.real, -1, 1) + 1j * np.clip(x.imag, -1, 1)
    heard = hear(air, clip_level=1.0)
    (found,) = heard.emissions
    assert found.offset_hz == pytest.approx(170e3, abs=3e3)
    assert heard.kinds == ["overload"]


@pytest.mark.parametrize(
    "attacker",
    [
        lambda rng: np.ones(300_000),
        lambda rng: signals.sweep(300_000, RATE, 500e3, 1e-3),
        lambda rng: signals.psk(rng, 300_000, RATE, 100e3, order=2),
    ],
    ids=["tone", "wider", "as wide"],
)
def test_a_signal_that_lands_on_another_is_its_own_emission(hear, attacker):
    air = Air(0.55)
    air.add(signals.psk(air.rng, air.count(0.55), RATE, 100e3), 0, 300e3, power_dbfs=-35)
    air.add(attacker(air.rng), 0.2, 310e3, power_dbfs=-20)
    victim, newcomer = sorted(hear(air).emissions, key=lambda e: e.start_s)
    assert (victim.start_s, victim.stop_s) == pytest.approx((0, 0.55), abs=0.005)
    assert (victim.power_dbfs, victim.waveform.label) == (pytest.approx(-35, abs=1), "sc")
    assert (newcomer.start_s, newcomer.stop_s) == pytest.approx((0.2, 0.35), abs=0.005)
    assert newcomer.power_dbfs == pytest.approx(-20, abs=1)


def test_a_crowded_band_keeps_its_channels_apart(hear):
    air = Air(0.2)
    for channel in np.arange(-800e3, 801e3, 50e3):
        air.add(signals.psk(air.rng, air.count(0.2), RATE, 25e3), 0, channel, air.rng.uniform(12, 35))
    found = sorted(emission.offset_hz for emission in hear(air).emissions)
    assert found == pytest.approx([truth.offset_hz for truth in air.placed], abs=2e3)


def test_a_steady_signal_does_not_take_in_the_bursts_beside_it(hear):
    air = Air(1.5, 1e6)
    air.add(1 + 0.5 * signals.tones(air.rng, air.count(1.5), air.rate, [30]).real, 0, -200e3, power_dbfs=-37)
    for start_s in (0.2, 0.55, 0.9, 1.25):
        air.add(signals.fsk(air.rng, air.count(0.08), air.rate, 1e3, 20e3), start_s, 60e3, power_dbfs=-35)
    assert sorted(round(emission.offset_hz, -4) for emission in hear(air).emissions) == [-200e3] + [60e3] * 4


def test_the_idle_carriers_of_a_busy_band_are_not_one_set_of_tones(hear):
    air = Air(0.2)
    for channel in (-700e3, -200e3, 600e3):
        air.add(np.ones(air.count(0.2)), 0, channel, power_dbfs=-30)
        air.add(signals.psk(air.rng, air.count(0.2), RATE, 25e3), 0, channel + 100e3, power_dbfs=-32)
    heard = hear(air)
    assert (len(heard.emissions), heard.alerts) == (6, [])


@pytest.mark.parametrize("offset_hz", [30e3, -60e3, 120e3])
def test_a_weak_burst_beside_the_dc_offset_is_not_its_sidelobe(hear, offset_hz):
    air = Air(0.4, 1e6)
    air.samples += 0.02
    air.add(signals.psk(air.rng, air.count(0.05), air.rate, 42e3), 0.2, offset_hz, 3)
    (found,) = hear(air).emissions
    assert found.offset_hz == pytest.approx(offset_hz, abs=5e3)


def test_a_talker_that_was_taken_for_a_carriers_sideband_is_parted_once_it_speaks(hear):
    air = Air(1.2, 1e6)
    for offset_hz, power_dbfs in ((75e3, -40), (100e3, -29), (125e3, -40)):
        speech = signals.flat_noise(air.rng, air.count(1.2), air.rate, 6e3).real
        speech[: air.count(0.1)] *= offset_hz == 75e3
        air.add(signals.from_frequency(1200 * speech / speech.std(), air.rate), 0, offset_hz, power_dbfs=power_dbfs)
    emissions = sorted(hear(air).emissions, key=lambda each: each.offset_hz)
    assert [each.offset_hz for each in emissions] == pytest.approx([75e3, 100e3, 125e3], abs=1e3)
    assert [each.waveform.label for each in emissions] == ["fm"] * 3
    assert "undone" in emissions[1].merges
