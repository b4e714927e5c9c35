"""The signals and impairments of the waveform task, each measured against what theory says of it."""

import numpy as np
import pytest
from scipy import fft, signal, stats

from models.dsp.bands import occupied_band
from models.papers.waveform import channel, signals
from models.papers.waveform.dataset import magnitudes

SEEDS = range(8)


def draw(name, seed, width=0.5):
    x = signals.GENERATORS[name](np.random.default_rng(seed), width)
    assert x.shape == (65536,) and x.dtype == np.complex64
    return x


def kurtosis(x):
    return np.mean(np.abs(x) ** 4) / np.mean(np.abs(x) ** 2) ** 2


def turns(x):
    return np.angle(x[1:] * x[:-1].conj()) / (2 * np.pi)


def one_pulse(x):
    edges = np.flatnonzero(np.diff(x != 0)) + 1
    start, stop, following = edges[int(x[0] != 0) :][:3]
    assert 0.09 < (stop - start) / (following - start) < 0.52
    return x[start:stop]


@pytest.mark.parametrize("width", [0.25, 0.8])
@pytest.mark.parametrize(
    ("name", "least", "most"),
    # The 99% band of a raised cosine stops short of its skirts, and Carson's rule is generous to a Gaussian message.
    [("sc", 0.84, 0.92), ("ofdm", 0.97, 1), ("sc-fdma", 0.97, 1), ("lfm", 0.97, 1.1), ("fm", 0.5, 1)],
)
def test_a_signal_is_centred_and_as_wide_as_stated(name, least, most, width):
    for seed in range(3):
        low, high = occupied_band(draw(name, seed, width))
        assert least <= (high - low) / width <= most and abs(low + high) < 0.01


def test_the_constellations_are_the_papers_eight():
    assert [len(np.unique(points)) for points in signals.CONSTELLATIONS] == [2, 4, 16, 64, 4, 16, 64, 256]
    expected = [1] * 4 + [(7 * m - 13) / (5 * (m - 1)) for m in (4, 16, 64, 256)]
    assert [kurtosis(points) for points in signals.CONSTELLATIONS] == pytest.approx(expected, rel=1e-5)


def test_a_matched_filter_recovers_single_carrier_symbols_without_interference(monkeypatch):
    monkeypatch.setattr(signals, "CONSTELLATIONS", signals.CONSTELLATIONS[1:2])
    x = draw("sc", 0, 0.25)
    line = fft.fft(np.abs(x) ** 2)
    count = 1000 + np.argmax(np.abs(line[1000:32768]))
    roll_off, f = 16384 / count - 1, fft.fftfreq(65536, 1 / 65536)
    raised = (1 + np.cos(np.pi * np.clip((np.abs(f) / count - (1 - roll_off) / 2) / roll_off, 0, 1))) / 2
    folded = np.zeros(count, complex)
    timed = fft.fft(x) * np.sqrt(raised) * np.exp(-1j * np.angle(line[count]) * f / count)
    np.add.at(folded, f.astype(int) % count, timed)
    symbols = fft.ifft(folded)
    assert 0.19 < roll_off < 0.36 and abs(np.mean(symbols**4)) > 0.99 * np.mean(np.abs(symbols) ** 2) ** 2


@pytest.mark.parametrize("name", ["ofdm", "sc-fdma"])
def test_multicarrier_signals_repeat_their_prefix_after_one_over_the_spacing(name):
    spacings_khz = set()
    for seed in range(12):
        likeness = np.abs(fft.ifft(np.abs(fft.fft(draw(name, seed))) ** 2))
        lag = 1000 + np.argmax(likeness[1000:8000])
        assert likeness[lag] / likeness[0] == pytest.approx(144 / 2192, abs=0.02)
        spacings_khz.add(round(100e3 / lag, 1))
    assert spacings_khz == {15, 30, 60}


def test_ofdm_and_white_noise_are_gaussian_and_spreading_flattens_the_envelope():
    for seed in SEEDS:
        assert kurtosis(draw("ofdm", seed)) == pytest.approx(2, abs=0.06)
        assert 1.25 < kurtosis(draw("sc-fdma", seed)) < 1.75
    noise = draw("white-noise", 0)
    assert stats.kstest(np.abs(fft.fft(noise, norm="ortho")) ** 2, "expon").pvalue > 0.001


def test_lfm_pulses_sweep_the_band_in_a_straight_line_either_way():
    sweeps = [turns(one_pulse(draw("lfm", seed))) for seed in range(12)]
    for sweep in sweeps:
        np.testing.assert_allclose(sweep * np.sign(sweep[-1]), np.linspace(-0.25, 0.25, len(sweep) + 1)[1:], atol=1e-4)
    assert {np.sign(sweep[-1]) for sweep in sweeps} == {-1, 1}


def test_the_codes_have_their_known_autocorrelations_and_chips_last_one_over_the_bandwidth():
    for code in map(signals.barker, signals.BARKER):
        assert np.abs(np.correlate(code, code, "full")[: len(code) - 1]).max() == 1
    for code in (signals.frank(3), signals.frank(8), signals.zadoff_chu(13, 5), signals.zadoff_chu(127, 60)):
        np.testing.assert_allclose(np.abs(fft.fft(code, norm="ortho")), 1, atol=1e-4)
    for seed in SEEDS:
        chips = one_pulse(draw("phase-coded", seed, 0.25)).reshape(-1, 4)
        assert (chips == chips[:, :1]).all() and len(chips) in (5, 7, 11, 13, 31, 61, 127, 9, 16, 25, 36, 49, 64)


def test_am_has_two_mirrored_sidebands_and_a_carrier_or_one_sideband():
    forms = set()
    for seed in range(12):
        x = draw("am", seed, 0.25)
        if not x.imag.any():
            assert x.real.mean() == pytest.approx(1, abs=0.01) and 0.49 < 3 * x.std() < 1.01
            x = x - x.mean()
        forms.add(tuple(round(8 * edge) for edge in occupied_band(x)))
    assert forms == {(-1, 1), (0, 2), (-2, 0)}
    assert [signals.sample_rate_hz(name, 80e6) for name in ("am", "fm", "sc", "ble")] == [160e6, 160e6, 100e6, 125e6]


def test_fm_has_a_constant_envelope_and_carsons_bandwidth():
    for seed in SEEDS:
        x = draw("fm", seed)
        np.testing.assert_allclose(np.abs(x), 1, atol=1e-5)
        assert 2 * (3 * turns(x).std() + occupied_band(turns(x))[1]) == pytest.approx(0.5, rel=0.03)


def test_ble_deviates_by_250_khz_and_hops_among_its_channels():
    packet = signals.ble_packet(np.random.default_rng(0), 300)
    assert len(packet) == 300 * 125 and np.abs(turns(packet)).max() * 125e6 == pytest.approx(250e3, rel=0.01)
    # With a bandwidth-time product of 0.5, alternating bits reach about 88% of the deviation.
    assert np.abs(turns(packet)[250:750]).max() * 125e6 == pytest.approx(0.88 * 250e3, rel=0.02)
    x = np.array([draw("ble", seed) for seed in SEEDS])
    hz, power = signal.welch(x, 125e6, nperseg=2048, return_onesided=False)
    on_channel = (np.abs(hz) < 40e6) & (np.abs(hz % 2e6 - 1e6) < 0.6e6)
    assert power[:, on_channel].sum() > 0.98 * power.sum() and len(set(hz[power.argmax(axis=1)] // 2e6)) > 4


@pytest.mark.parametrize("k", [0, channel.RICIAN_K])
def test_fading_follows_rayleigh_and_rice(k):
    rng = np.random.default_rng(0)
    gains = np.abs([channel.path_gains(rng, k) for _ in range(2000)])
    powers = 10 ** (np.array([0, -2, -10]) / 10) / 1.731
    for path, factor in enumerate((k, 0, 0)):
        law = stats.rice(np.sqrt(2 * factor), scale=np.sqrt(powers[path] / (2 * (factor + 1))))
        assert stats.kstest(gains[:, path], law.cdf).pvalue > 0.001


def test_a_tone_fades_by_the_sum_of_its_delayed_paths():
    gains, tone = np.array([1, 0.5j, -0.3]), np.exp(2j * np.pi * np.arange(400) / 5).astype(np.complex64)
    expected = gains @ np.exp(-2j * np.pi * np.array([0, 1.8, 3.4]) / 5)
    np.testing.assert_allclose(channel.fade(tone, gains), expected * tone, atol=0.01)


def test_an_imbalance_of_3_db_leaves_an_image_15_db_down():
    spectrum = np.abs(fft.fft(channel.imbalanced(np.exp(2j * np.pi * np.arange(64) / 8), 3)))
    assert spectrum[-8] / spectrum[8] == pytest.approx((10**0.15 - 1) / (10**0.15 + 1), rel=1e-4)


def test_a_received_carrier_has_its_snr_and_an_offset_within_5_khz(monkeypatch):
    monkeypatch.setitem(signals.GENERATORS, "sc", lambda rng, width: np.ones(65536, np.complex64))
    offsets_hz = []
    for seed in range(12):
        x = channel.received(np.random.default_rng(seed), "sc", 10, "fading+frequency")
        assert np.mean(np.abs(np.diff(x)) ** 2) / 2 == pytest.approx(1, rel=0.02)
        assert np.mean(np.abs(x) ** 2) == pytest.approx(11, rel=0.01)
        offsets_hz.append(np.angle(np.vdot(x[:-5000], x[5000:])) / (2 * np.pi * 5000) * 100e6)
    assert -5e3 < min(offsets_hz) < -2e3 and 2e3 < max(offsets_hz) < 5e3


@pytest.mark.parametrize("bins", [1024, 65536])
def test_the_papers_input_is_the_normalised_magnitude(bins):
    found = magnitudes(7 * np.exp(2j * np.pi * np.arange(65536) / 4), bins)
    assert found.argmax() == 3 * bins // 4 and found.max() == pytest.approx(np.sqrt(bins))
