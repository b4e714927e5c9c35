import numpy as np
import pytest
from scipy import stats

from models.core.labels import JAMMERS, WAVEFORMS
from models.dsp.bands import occupied_band
from models.simulation import agile, basics, impairments, multicarrier, single_carrier, textbook
from models.simulation.air import example
from models.simulation.demo import DemoBand
from models.simulation.kinds import HELD_OUT, INTERFERERS, INVENTED, KINDS, KNOWN, STUDIED
from models.simulation.scene import Receiver, Transmission, render
from tests import signals


def rng(seed=0):
    return np.random.default_rng(seed)


def frequency(x):
    return np.angle(x[1:] * x[:-1].conj()) / (2 * np.pi)


def test_every_class_has_a_kind_and_no_unseen_kind_is_trained_on():
    assert {kind.waveform for kind in KNOWN} == {*WAVEFORMS, "unknown"}
    assert all(KINDS[name].jamming == name for name in JAMMERS)
    assert len(HELD_OUT) >= 6
    trained, tried, held_out = (
        {kind.generate.__module__ for kind in each} for each in ((*KNOWN, INVENTED, *INTERFERERS), STUDIED, HELD_OUT)
    )
    assert not (trained & tried or held_out & (trained | tried))


@pytest.mark.parametrize("name", KINDS)
def test_a_kind_is_finite_at_any_length_and_repeats_from_its_seed(name):
    for seed, count in enumerate((1024, 1500, 9000)):
        x = KINDS[name].generate(rng(seed), count)
        assert x.shape == (count,) and np.isfinite(x).all() and np.abs(x).max() > 0
        first, second = (example(rng(seed), KINDS[name], 10, 2 * count).samples for _ in range(2))
        np.testing.assert_array_equal(first, second)
        assert basics.power(first) == pytest.approx(1, rel=1e-3)


@pytest.mark.parametrize("exponent", [1, 2])
def test_a_sweep_follows_its_law_to_its_stated_end(exponent):
    position = np.linspace(0, 1, 50_000)
    np.testing.assert_allclose(
        frequency(agile.sweep(position, exponent, 0.4)), 0.4 * (position[1:] ** exponent - 0.5), atol=1e-5
    )


def test_root_raised_cosine_has_its_textbook_band():
    low, high = occupied_band(textbook.steady_qpsk(rng(), 200_000))
    # At a roll-off of 0.35 the 99% band is 1.17 times the symbol rate.
    assert (high - low) * 5 == pytest.approx(1.17, abs=0.02)


def test_ofdm_symbols_carry_their_prefix_and_demodulate():
    grid = single_carrier.qam_points(16)[rng().integers(16, size=(3, 40))]
    symbols = multicarrier.modulate(grid, 64, np.array([16])).reshape(3, -1)
    np.testing.assert_array_equal(symbols[:, :48], symbols[:, -48:])
    np.testing.assert_allclose(np.fft.fft(symbols[:, 48:], norm="ortho")[:, np.arange(40) - 20], grid, atol=1e-5)


def test_phase_codes_have_their_autocorrelation():
    for length, code in single_carrier.BARKER.items():
        assert np.abs(np.correlate(code, code, "full")[length:]).max() == 1
    for length in (63, 64):
        np.testing.assert_allclose(np.abs(np.fft.fft(single_carrier.zadoff_chu(length, 5))), np.sqrt(length), rtol=1e-4)


def test_sc_fdma_peaks_less_than_ofdm():
    def kurtosis(generate):
        powers = [np.abs(generate(rng(seed), 8192)) ** 2 for seed in range(20)]
        return np.median([np.mean(p**2) / np.mean(p) ** 2 for p in powers])

    assert kurtosis(multicarrier.sc_fdma) < 1.8 < 1.95 < kurtosis(multicarrier.ofdm)


def test_fading_with_no_direct_path_is_rayleigh():
    gain = impairments.fading(rng(), 400_000, 20, -100)[::100]
    assert basics.power(gain) == pytest.approx(1, abs=0.1)
    assert stats.kstest(np.abs(basics.unit(gain)), stats.rayleigh(scale=np.sqrt(0.5)).cdf).pvalue > 0.01


def test_phase_noise_has_its_linewidth():
    x = impairments.phase_noise(rng(), np.ones(1_000_000, np.complex64), 1e-3)
    # A Lorentzian line of width w decorrelates as exp(-pi w lag).
    assert abs(np.mean(x[100:] * x[:-100].conj())) == pytest.approx(np.exp(-np.pi * 0.1), abs=0.02)


def test_iq_imbalance_leaves_its_image():
    spectrum = np.abs(np.fft.fft(impairments.iq_imbalance(basics.tone(rng(), 1000, 0.1), -30)))
    assert 20 * np.log10(spectrum[-100] / spectrum[100]) == pytest.approx(-30, abs=0.01)


@pytest.mark.parametrize("kind", ["steady-ofdm", "lora", "noise-fm"])
def test_a_scene_holds_what_its_truth_says(kind):
    samples, (truth,) = render(rng(), Receiver(1e6, noise_dbfs=-80), 0.3, [Transmission(kind, 2e5, 8e4, 0.1, 0.1, 60)])
    burst = samples[100_000:200_000]
    assert signals.band_of(burst, 1e6) == pytest.approx((truth.offset_hz, truth.bandwidth_hz), abs=2e3)
    assert (truth.offset_hz, truth.bandwidth_hz) == pytest.approx((2e5, 8e4), abs=4e3)
    assert 10 * np.log10(basics.power(burst)) == pytest.approx(truth.power_dbfs, abs=0.2)
    assert truth.power_dbfs == pytest.approx(-80 + 10 * np.log10(0.08) + 60)
    assert 10 * np.log10(basics.power(samples[:90_000])) == pytest.approx(-80, abs=0.1)


def test_the_demo_is_the_same_in_any_pieces():
    band = DemoBand()
    first = 39_900_000
    pieces = [band.read(first + at, 77_777) for at in range(0, 3 * 77_777, 77_777)]
    np.testing.assert_array_equal(np.concatenate(pieces), band.read(first, 3 * 77_777))
