import numpy as np
import pytest

from monitor.detect.spectra import Resolution, noise_ceiling, power_rows
from tests import signals
from tests.signals import Air

MAKERS = (
    lambda rng, count, rate, width: signals.psk(rng, count, rate, width / 1.2),
    lambda rng, count, rate, width: signals.ofdm(rng, count, rate, width, carriers=64),
    lambda rng, count, rate, width: signals.fsk(rng, count, rate, width, width / 4, gaussian_bt=0.5),
    lambda rng, count, rate, width: signals.sweep(count, rate, width, 1e-3),
    lambda rng, count, rate, width: signals.flat_noise(rng, count, rate, width),
)


def assert_measured(emissions, placed):
    assert len(emissions) == len(placed)
    for truth in placed:
        found = min(emissions, key=lambda e: abs(e.offset_hz - truth.offset_hz) + 1e5 * abs(e.start_s - truth.start_s))
        assert found.offset_hz == pytest.approx(truth.offset_hz, abs=0.05 * truth.bandwidth_hz)
        assert found.bandwidth_hz == pytest.approx(truth.bandwidth_hz, rel=0.15)
        assert found.power_dbfs == pytest.approx(truth.power_dbfs, abs=1)
        assert (found.start_s, found.stop_s) == pytest.approx((truth.start_s, truth.stop_s), abs=0.005)


def test_noise_reads_at_its_level_and_a_tone_in_its_bin():
    air = Air(0.1)
    air.add(np.ones(air.count(0.1)), 0, 250e3, power_dbfs=-10)
    resolution = Resolution.choose(air.rate)
    power = power_rows(air.samples.astype(np.complex64), resolution).mean(axis=0)
    middle = resolution.bins // 2
    peak = middle + round(250e3 / resolution.bin_hz)
    assert np.argmax(power) == peak
    assert power[peak - 3 : peak + 4].sum() == pytest.approx(0.1, rel=0.01)
    assert 2 * power[:middle].sum() == pytest.approx(signals.NOISE_POWER, rel=0.02)


@pytest.mark.parametrize(("rows", "bins"), [(1, 2), (4, 8), (16, 2)])
def test_noise_passes_a_threshold_as_rarely_as_stated(rows, bins):
    air, resolution = Air(1.0), Resolution.choose(2e6)
    power = power_rows(air.samples.astype(np.complex64), resolution) / (signals.NOISE_POWER / resolution.bins)
    patches = power[: len(power) // rows * rows].reshape(-1, rows, resolution.bins // bins, bins).mean(axis=(1, 3))
    passed = np.mean(patches > noise_ceiling(resolution.independent(rows, bins), 3))
    # 3 deviations are 0.00135. Correlated bins are only nearly gamma-distributed, which the margin in use covers.
    assert 0.0007 < passed < 0.0027


@pytest.mark.parametrize("seed", range(12))
def test_bursts_on_air_at_once_are_each_measured(hear, seed):
    air = Air(0.4, seed=seed)
    for channel, maker in zip((-720e3, -370e3, 90e3, 400e3, 730e3), air.rng.permutation(MAKERS), strict=True):
        width_hz, length_s = np.exp(air.rng.uniform(np.log(15e3), np.log(160e3))), air.rng.uniform(0.02, 0.2)
        snr_db = 10 if seed % 2 else air.rng.uniform(10, 35)
        air.add(maker(air.rng, air.count(length_s), air.rate, width_hz), air.rng.uniform(0.02, 0.15), channel, snr_db)
    assert_measured(hear(air).emissions, air.placed)


@pytest.mark.parametrize("start_s", [0, 0.1])
def test_bursts_that_start_together_stay_apart(hear, start_s):
    air = Air(0.3)
    for channel, snr_db in ((-500e3, 12), (-250e3, 40), (0, 20), (250e3, 20), (500e3, 12)):
        air.add(signals.psk(air.rng, air.count(0.15), air.rate, 80e3), start_s, channel, snr_db)
    assert_measured(hear(air).emissions, air.placed)


def test_repeats_in_one_channel_are_separate_emissions(hear):
    air = Air(0.5)
    for start_s in np.arange(0.03, 0.45, 0.055):
        air.add(signals.psk(air.rng, air.count(0.03), air.rate, 100e3), start_s, -300e3, 15)
    assert_measured(hear(air).emissions, air.placed)


@pytest.mark.parametrize("baud", [2.5e3, 5e3, 1e6])
def test_very_narrow_and_very_wide_signals_are_measured(hear, baud):
    air = Air(0.5)
    air.add(signals.psk(air.rng, air.count(0.3), air.rate, baud), 0.1, 201e3, 15)
    assert_measured(hear(air).emissions, air.placed)


@pytest.mark.parametrize("length_s", [200e-6, 1e-3, 4e-3])
def test_a_burst_shorter_than_a_few_rows_is_timed_from_its_samples(hear, length_s):
    air = Air(0.2)
    truth = air.add(signals.psk(air.rng, air.count(length_s), air.rate, 500e3), 0.1203, 300e3, 20)
    (found,) = hear(air).emissions
    assert (found.start_s, found.stop_s) == pytest.approx((truth.start_s, truth.stop_s), abs=20e-6)
    assert found.power_dbfs == pytest.approx(truth.power_dbfs, abs=1)


def test_a_3_db_burst_is_found(hear):
    air = Air(2.1, rate=1e6)
    for number in range(20):
        air.add(
            signals.psk(air.rng, air.count(0.05), air.rate, 42e3), 0.1 * (number + 1), air.rng.uniform(-4e5, 4e5), 3
        )
    emissions = hear(air).emissions
    assert len(emissions) == 20
    for found, truth in zip(sorted(emissions, key=lambda e: e.start_s), air.placed, strict=True):
        assert found.offset_hz == pytest.approx(truth.offset_hz, abs=10e3)


def test_a_burst_with_no_noise_at_all_is_one_emission(hear):
    air = Air(0.3)
    air.samples[:] = 0
    air.add(signals.psk(air.rng, air.count(0.1), air.rate, 100e3), 0.1, 300e3, power_dbfs=-10)
    assert_measured(hear(air).emissions, air.placed)
