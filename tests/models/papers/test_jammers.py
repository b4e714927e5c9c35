"""The jammers of Table 1, each measured against what theory says of it."""

import numpy as np
import pytest
from scipy import signal, stats

from models.core.labels import JAMMERS
from models.papers.hcpl import boxing, jammers
from models.papers.hcpl.jammers import GENERATORS, JNRS_DB, RATE_HZ

TIME_S = np.arange(1024) / RATE_HZ


def draw(name, count=200):
    return GENERATORS[name](np.random.default_rng(1), count).astype(np.float64)


def frequency_hz(x):
    """At each inner sample, since a sinusoid has x[n-1] + x[n+1] = 2 cos(w) x[n]. NaN near its zeros."""
    cosine = (x[:, :-2] + x[:, 2:]) / (2 * np.where(np.abs(x[:, 1:-1]) > 0.7, x[:, 1:-1], np.nan))
    return np.arccos(cosine.clip(-1, 1)) / (2 * np.pi) * RATE_HZ


def is_uniform(values, low, high):
    return stats.kstest(values, "uniform", (low, high - low)).pvalue > 0.001


def test_all_nine_are_there():
    assert tuple(GENERATORS) == JAMMERS and tuple(JNRS_DB) == tuple(range(-10, 20, 2))


def test_a_single_tone_is_steady_with_a_uniform_carrier_and_phase():
    x = draw("single-tone")
    found_hz = frequency_hz(x)
    assert np.nanstd(found_hz, axis=1).max() < 50
    assert is_uniform(np.nanmean(found_hz, axis=1), 100e3, 500e3) and is_uniform(np.arccos(x[:, 0]), 0, np.pi)


def test_a_multitone_has_the_power_of_2_to_10_unit_tones_within_the_band():
    x = draw("multitone", 2000)
    # Each tone brings a half. Over 2000 examples the mean count has a standard error of 0.07.
    assert 2 * np.mean(x**2) == pytest.approx(6, abs=0.25)
    assert 9 < np.abs(x).max() <= 10
    hz, power = signal.periodogram(x[:100], RATE_HZ, "hann")
    assert power[:, (hz > 80e3) & (hz < 520e3)].sum() > 0.999 * power.sum()


def test_pulses_have_their_period_and_duty_and_are_gaussian():
    x = draw("pulse")
    starts = [np.flatnonzero(np.diff((row != 0).astype(int)) > 0) for row in x]
    assert is_uniform([np.diff(each).mean() / RATE_HZ for each in starts], 2.5e-6, 10e-6)
    assert is_uniform([np.mean(row[at[0] : at[-1]] != 0) for row, at in zip(x, starts, strict=True)], 1 / 8, 1 / 2)
    assert stats.kstest(x[x != 0], "norm").pvalue > 0.001


def test_a_hopper_dwells_for_its_period_on_at_most_20_frequencies():
    periods_s = []
    for row in frequency_hz(draw("hopping")):
        held = np.flatnonzero((np.abs(np.diff(row)) < 5) & (row[1:] > 0))
        channels = np.sort(row[held])
        assert channels[0] > 99.9e3 and channels[-1] < 500.1e3 and 6 <= np.sum(np.diff(channels) > 100) + 1 <= 20
        periods_s.append(TIME_S[-1] / np.sum(np.abs(np.diff(row[held])) > 100))
    # One hop in 20 stays on its frequency and is not seen.
    assert np.mean(1 / np.array(periods_s)) == pytest.approx(0.95 * np.log(2) / 3.2e-6, rel=0.06)


@pytest.mark.parametrize(("name", "power"), [("linear-sweep", 1), ("quadratic-sweep", 2)])
def test_a_sweep_follows_its_law_between_its_stated_frequencies(name, power):
    law, ends = (np.arange(1, 1023) / 1024) ** power, []
    for row in frequency_hz(draw(name)):
        rise_hz, start_hz = np.polyfit(law[np.isfinite(row)], row[np.isfinite(row)], 1)
        # The estimate itself wavers by some kilohertz while the frequency moves.
        assert np.nanmedian(np.abs(row - start_hz - rise_hz * law)) < 3e3
        ends.append((start_hz, start_hz + rise_hz))
    assert is_uniform(np.array(ends)[:, 0], 50e3, 100e3) and is_uniform(np.array(ends)[:, 1], 300e3, 1000e3)


@pytest.mark.parametrize(("name", "phases"), [("bpsk", 2), ("qpsk", 4)])
def test_psk_keys_32_symbols_evenly_among_its_phases(name, phases):
    x, turns = draw(name, 60), []
    for row, carrier_hz in zip(x, np.nanmedian(frequency_hz(x), axis=1), strict=True):
        assert 100e3 <= carrier_hz <= 500e3
        waves = np.exp(2j * np.pi * carrier_hz * TIME_S).view(float).reshape(32, 32, 2)
        symbols = (np.linalg.pinv(waves) @ row.reshape(32, 32, 1))[:, :, 0] @ [1, 1j]
        np.testing.assert_allclose(np.abs(symbols), 1, atol=1e-3)
        turns += list(np.angle(symbols[1:] / symbols[:-1]) / (2 * np.pi) * phases)
    np.testing.assert_allclose(turns, np.rint(turns), atol=0.01)
    assert stats.chisquare(np.bincount(np.rint(turns).astype(int) % phases, minlength=phases)).pvalue > 0.001


def test_noise_fm_has_the_mean_square_frequency_of_its_carrier_and_deviation():
    x = draw("noise-fm", 4000)
    assert np.mean(x**2) == pytest.approx(0.5, abs=0.005) and np.abs(x).max() <= 1
    # The mean square of a uniform variable is (a^2 + ab + b^2) / 3.
    carrier, coefficient = ((a * a + a * b + b * b) / 3 for a, b in ((100e3, 500e3), (0.125, 0.933)))
    found = 2 * np.mean(np.diff(x) ** 2) * (RATE_HZ / (2 * np.pi)) ** 2
    # The deviation is 12% of the sum; the standard error is 1.1%.
    assert found == pytest.approx(carrier + coefficient * jammers.MODULATING_NOISE_HZ**2, rel=0.035)


def test_the_jnr_is_the_jammers_power_over_that_of_white_noise_and_the_level_says_nothing():
    x = jammers.examples("single-tone", "test", 60, 0)
    np.testing.assert_allclose(np.mean(x**2, axis=2), 1, rtol=1e-4)
    hz, density = signal.periodogram(x, RATE_HZ, "hann")
    noise = density[:, :, hz > 1e6].mean(axis=(1, 2)) * RATE_HZ / 2
    np.testing.assert_allclose(noise, 1 / (1 + 10 ** (np.array(JNRS_DB) / 10)), rtol=0.04)
    np.testing.assert_allclose(np.median(boxing.estimated_jnr_db(x, "both"), axis=1)[4:], JNRS_DB[4:], atol=1)


def test_examples_are_seeded_and_no_part_shares_any():
    same = jammers.examples("bpsk", "training", 2, 0)
    np.testing.assert_array_equal(same, jammers.examples("bpsk", "training", 2, 0))
    for part, seed in (("validation", 0), ("test", 0), ("training", 1)):
        assert np.mean(same * jammers.examples("bpsk", part, 2, seed)) < 0.1


def test_a_cut_out_centres_a_tone_and_keeps_the_whole_series():
    for cut in boxing.cut_outs(jammers.examples("single-tone", "test", 5, 0)[-1], boxing.Box("frequency", 0.9, 1 / 8)):
        assert len(cut) == 256 and abs(np.angle(np.vdot(cut[:-1], cut[1:]))) < 0.03
        assert np.abs(cut[4:-4]).min() > 0.7 * np.abs(cut).mean()
