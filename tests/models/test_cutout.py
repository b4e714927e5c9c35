import numpy as np
import pytest

from models.dsp.bands import occupied_bins
from models.dsp.cutout import LEAST_SAMPLES, WINDOW_SAMPLES, Capture
from models.recognition import features
from models.recognition.windows import CHANNELS, ODD_CHANNELS, windows
from tests import signals


def capture(count=100_000, offset=0.2, scale=1.0):
    x = signals.psk(np.random.default_rng(0), count, 1, 0.02) * np.exp(2j * np.pi * offset * np.arange(count))
    return (x * scale).astype(np.complex64)


def test_the_band_of_a_flat_spectrum():
    assert occupied_bins(np.r_[np.zeros(10), np.ones(100), np.zeros(5)]) == pytest.approx((10, 109))


def test_an_emission_fills_half_of_its_cut_out():
    cut = Capture(capture()).cut_out(0.2, 0.0234, 20)
    assert signals.band_of(cut.samples, 1) == pytest.approx((0, 0.5), abs=0.02)
    assert cut.rate == pytest.approx(2 * 0.0234, rel=0.02)


@pytest.mark.parametrize("scale", [1e-6, 1e6])
def test_level_and_mirroring_do_not_show(scale):
    plain = Capture(capture()).cut_out(0.2, 0.0234, 20)
    other = Capture(capture(scale=scale).conj()).cut_out(-0.2, 0.0234, 20)
    np.testing.assert_allclose(other.samples, plain.samples, atol=1e-3)
    assert other.mirrored != plain.mirrored


def test_a_blocked_neighbour_is_gone():
    with_tone = capture() + np.exp(2j * np.pi * 0.214 * np.arange(100_000)).astype(np.complex64)
    clean, blocked = (Capture(x).cut_out(0.2, 0.0234, 20, [(0.2125, 0.22)]).samples for x in (capture(), with_tone))
    assert abs(np.vdot(clean, blocked)) / len(clean) > 0.99


def test_a_short_narrow_burst_is_decimated_less():
    assert len(Capture(capture(8000)).cut_out(0.2, 0.0234, 20).samples) >= WINDOW_SAMPLES


@pytest.mark.parametrize("count", [LEAST_SAMPLES, 1000, 20_000, 200_000])
@pytest.mark.parametrize("content", ["signal", "constant", "impulse", "zeros"])
def test_the_networks_inputs_keep_their_shape_and_stay_finite(count, content):
    x = {
        "signal": capture(count),
        "constant": np.ones(count),
        "impulse": np.arange(count) == 50,
        "zeros": np.zeros(count),
    }[content]
    described, windowed = features.extract(x.astype(np.complex64)), windows(x.astype(np.complex64), 2)
    assert (described.shape, windowed.shape) == (features.extract(capture(4096)).shape, (2, CHANNELS, WINDOW_SAMPLES))
    assert np.isfinite(described).all() and np.isfinite(windowed).all()


def test_a_sweep_far_slower_than_a_window_shows_in_the_longest_traces():
    _, frequency, slope = windows(signals.sweep(200_000, 1, 0.5, 200_000).astype(np.complex64))[0, -3:]
    np.testing.assert_allclose(frequency / 1.5 / (2 * np.pi), np.linspace(-0.25, 0.25, 1024), atol=1e-3)
    assert slope[10:-10].min() > 0.99 * slope[10:-10].max() > 0


def test_the_odd_channels_are_those_that_mirroring_negates():
    signs = np.where(np.isin(np.arange(CHANNELS), ODD_CHANNELS), -1, 1)[:, None]
    np.testing.assert_allclose(windows(capture(20_000).conj())[0], signs * windows(capture(20_000))[0], atol=1e-4)
