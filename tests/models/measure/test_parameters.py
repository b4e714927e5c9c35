import numpy as np
import pytest

from models.simulation import agile, analog
from models.simulation.basics import hold, oscillator, smooth
from models.simulation.single_carrier import qam_points, raised_cosine
from monitor.lab.evaluation.measured_signals import SIGNALS
from monitor.lab.evaluation.measuring import accuracy, measure_on_air
from tests.models.measure.standards import fsk, in_bursts


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("family", SIGNALS)
def test_parameters_are_within_their_tolerance_at_12_db(family):
    for name, shares in accuracy(family, 20, seed=1).items():
        # Only these have a stated share. The others may more often be left out.
        least = 0.95 if name in ("symbol_rate_hz", "sweep_period_s", "pulse_period_s") else 0.75
        assert shares["right"] >= least, name
        assert shares["wrong"] <= 0.05, name


def test_qam_has_a_rate_and_no_count_of_phases(rng):
    found = measure_on_air(rng, raised_cosine(qam_points(16)[rng.integers(16, size=2000)], 5, 0.3), 1e6, 25).parameters
    assert found == {"symbol_rate_hz": pytest.approx(200e3, rel=1e-3)}


def test_a_long_preamble_of_abrupt_fsk_does_not_give_a_harmonic(rng):
    found = measure_on_air(rng, *fsk([1, -1] * 300 + [*rng.choice([-1, 1], 500)], 1000, 4000, 2.0, 32), 30).parameters
    assert found == pytest.approx({"symbol_rate_hz": 1000, "levels": 2, "deviation_hz": 4000}, rel=0.02)


def test_packets_have_their_own_clocks_and_a_regular_period(rng):
    packets = [fsk(rng.choice([-1, 1], 200), 50e3, 20e3, 0.5)[0] for _ in range(8)]
    found = measure_on_air(rng, in_bursts(packets, 2403), 400e3, 20).parameters
    expected = {"symbol_rate_hz": 50e3, "pulse_width_s": 0.004, "pulse_period_s": 0.01, "duty": 0.4, "bursts": 8}
    assert {name: found[name] for name in expected} == pytest.approx(expected, rel=0.01)


def test_manchester_keying_gives_its_half_bit_rate_although_its_pulses_are_stretched(rng):
    bits = rng.integers(2, size=200)
    gate = hold(np.stack((bits, 1 - bits), axis=1).ravel(), 20000, 50)
    found = measure_on_air(rng, smooth(smooth(gate, 10) > 0.1, 6).astype(np.complex64), 100e3, 20).parameters
    assert found["symbol_rate_hz"] == pytest.approx(2000, rel=0.005)
    assert found["pulse_period_s"] == pytest.approx(0.001, rel=0.02)


def test_pulses_that_lie_on_no_clock_have_no_symbol_rate(rng):
    pulses = [np.pad(np.ones(40), (0, gap)) for gap in rng.choice([170, 365], 100)]
    found = measure_on_air(rng, smooth(np.concatenate(pulses), 6).astype(np.complex64), 100e3, 20).parameters
    assert "symbol_rate_hz" not in found
    assert (found["pulse_width_s"], found["pulse_period_s"]) == pytest.approx((400e-6, 2100e-6), rel=0.05)


def test_a_bent_sweep_has_a_period_and_no_rate(rng):
    position = np.arange(20000) / 1500 % 1
    found = measure_on_air(rng, oscillator(0.3 * (position**2 - 0.5)), 1e6, 20).parameters
    assert found == {"sweep_period_s": pytest.approx(1.5e-3, rel=0.01)}


def test_a_hopper_that_pauses_between_hops_has_a_dwell(rng):
    x = oscillator(hold(rng.uniform(-0.15, 0.15, 40), 20000, 500)) * smooth(np.arange(20000) % 500 < 350, 10)
    assert measure_on_air(rng, x, 1e6, 20).parameters["hop_dwell_s"] == pytest.approx(500e-6, rel=0.01)


@pytest.mark.parametrize("generate", [analog.noise, analog.noise_fm, analog.carrier, agile.multitone])
def test_signals_without_symbols_have_no_symbol_rate(generate):
    for seed in range(8):
        rng = np.random.default_rng(seed)
        assert "symbol_rate_hz" not in measure_on_air(rng, generate(rng, 16384), 1e6, 20).parameters
