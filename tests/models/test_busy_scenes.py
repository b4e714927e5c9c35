"""The truth of the busy scenes, against measurements of their samples."""

from functools import cache
from itertools import pairwise

import numpy as np
import pytest
from scipy import fft, signal

from models.core.errors import ModelError
from models.core.labels import WAVEFORMS
from models.simulation.busy import FAMILIES, modes
from models.simulation.busy.band import Band
from models.simulation.busy.raster import raster

NOISE = 10**-4.2


@cache
def made(family):
    return FAMILIES[family](np.random.default_rng(1))


def spectrum(scene, start_s, stop_s):
    """Frequencies, and the power in each bin with the noise taken off."""
    x = scene.samples[round(start_s * scene.sample_rate_hz) : round(stop_s * scene.sample_rate_hz)]
    hertz, power = signal.periodogram(x, scene.sample_rate_hz, detrend=False, return_onesided=False, scaling="spectrum")
    return fft.fftshift(hertz), fft.fftshift(power) - NOISE / len(x)


def band_power(scene, truth, start_s, stop_s):
    hertz, power = spectrum(scene, start_s, stop_s)
    return power[np.abs(hertz - truth.offset_hz) <= truth.bandwidth_hz / 2].sum()


def undisturbed(scene, margin_s=0.0):
    """Up to ten transmissions with no other in their band, or within `margin_s` of their time."""
    alone = [
        truth
        for truth in scene.truths
        if not any(
            other is not truth
            and abs(other.offset_hz - truth.offset_hz) < (other.bandwidth_hz + truth.bandwidth_hz) / 2
            and other.start_s < truth.stop_s + margin_s
            and other.stop_s > truth.start_s - margin_s
            for other in scene.truths
        )
    ]
    return alone[:: len(alone) // 10 + 1]


@pytest.mark.parametrize("family", FAMILIES)
def test_a_scene_is_small_and_holds_all_of_its_truth(family):
    scene = made(family)
    assert scene.samples.dtype == np.complex64 and len(scene.samples) <= 3_000_000
    assert np.abs(scene.samples.view(np.float32)).max() <= 1
    assert len({truth.transmitter for truth in scene.truths}) >= 3
    for truth in scene.truths:
        assert 0 <= truth.start_s < truth.stop_s <= scene.duration_s
        assert abs(truth.offset_hz) + truth.bandwidth_hz / 2 < 0.42 * scene.sample_rate_hz
        assert truth.waveform in WAVEFORMS


def test_the_seed_alone_decides_a_scene():
    same, other = (FAMILIES["hf"](np.random.default_rng(seed)) for seed in (1, 2))
    assert np.array_equal(same.samples, made("hf").samples) and same.truths == made("hf").truths
    assert other.truths != same.truths


@pytest.mark.parametrize("family", ["raster", "packets", "tdma", "cellular", "hf"])
def test_each_band_holds_its_stated_power(family):
    scene = made(family)
    truths = undisturbed(scene)
    assert truths
    for truth in truths:
        # The receiver's filter takes up to 0.3 dB, and the noise in a short packet about as much.
        measured_dbfs = 10 * np.log10(band_power(scene, truth, truth.start_s, truth.stop_s))
        assert measured_dbfs == pytest.approx(truth.power_dbfs, abs=0.7)
        noise_dbfs = 10 * np.log10(NOISE * truth.bandwidth_hz / scene.sample_rate_hz)
        assert measured_dbfs - noise_dbfs == pytest.approx(truth.snr_db, abs=0.7)


@pytest.mark.parametrize("family", ["packets", "tdma"])
def test_each_burst_starts_and_stops_when_stated(family):
    scene = made(family)
    margin_s = 40 / min(truth.bandwidth_hz for truth in scene.truths)
    inside = [t for t in undisturbed(scene, margin_s) if margin_s < t.start_s < t.stop_s < scene.duration_s - margin_s]
    assert inside
    for truth in inside:
        # In 40 independent samples, noise and signal each measure to within about 20%.
        span_s, level = 40 / truth.bandwidth_hz, 10 ** (truth.power_dbfs / 10)
        for edge_s, inward_s in ((truth.start_s, span_s), (truth.stop_s, -span_s)):
            assert band_power(scene, truth, *sorted((edge_s, edge_s + inward_s))) > 0.6 * level
            assert band_power(scene, truth, *sorted((edge_s, edge_s - inward_s))) < 0.1 * level


@pytest.mark.parametrize(
    ("modem", "published_hz"),
    [(modes.GSM, 246e3), (modes.TETRA, 21e3), (modes.DMR, 7.6e3)],
    ids=["gsm", "tetra", "dmr"],
)
def test_the_stated_band_is_the_measured_one_and_the_standard_s(modem, published_hz):
    rng, (mode, generate) = np.random.default_rng(0), modem
    band = Band(rng, 2e6, 0.25, 1e9)
    band.add(mode, [(0.02, modes.ramped(generate(rng, mode.count(0.2))))], -300e3, 35)
    (truth,) = (scene := band.scene()).truths
    hertz, power = spectrum(scene, 0, scene.duration_s)
    near = np.abs(hertz + 300e3) < published_hz
    low_hz, high_hz = hertz[near][np.searchsorted(np.cumsum(power[near]) / power[near].sum(), (0.005, 0.995))]
    assert truth.bandwidth_hz == pytest.approx(high_hz - low_hz, rel=0.02)
    assert truth.offset_hz == pytest.approx((low_hz + high_hz) / 2, abs=0.01 * published_hz)
    assert truth.bandwidth_hz == pytest.approx(published_hz, rel=0.05)
    assert (truth.start_s, truth.stop_s) == pytest.approx((0.02, 0.22), abs=1e-4)


@pytest.mark.parametrize("channels", [30, 300])
def test_a_raster_has_the_channels_asked_for(channels):
    scene = raster(np.random.default_rng(0), channels, sample_rate_hz=10e6, duration_s=0.05)
    assert len(scene.samples) == 500_000 and len({truth.transmitter for truth in scene.truths}) == channels
    steps = np.diff(sorted(truth.offset_hz for truth in scene.truths)) / 12.5e3
    assert np.abs(steps - np.rint(steps)).max() < 0.25 and np.median(np.rint(steps)) == 1


@pytest.mark.parametrize("channels", [0, 65])
def test_a_raster_that_does_not_fit_is_refused(channels):
    with pytest.raises(ModelError, match="1 to 64 channels"):
        raster(np.random.default_rng(0), channels, sample_rate_hz=1e6)


def test_handsets_on_one_carrier_take_turns():
    truths = made("tdma").truths
    carriers = [[t for t in truths if abs(t.offset_hz - each.offset_hz) < each.bandwidth_hz / 2] for each in truths]
    assert max(len({truth.transmitter for truth in carrier}) for carrier in carriers) > 1
    assert all(one.stop_s <= other.start_s for carrier in carriers for one, other in pairwise(carrier))


def test_two_cells_on_one_carrier_add_up():
    scene = made("cellular")
    cells = [truth for truth in scene.truths if truth not in undisturbed(scene)]
    assert len(cells) == 2
    stated = sum(10 ** (cell.power_dbfs / 10) for cell in cells)
    assert band_power(scene, cells[0], 0, scene.duration_s) == pytest.approx(stated, rel=0.1)


def test_the_converter_clips_while_the_pager_is_keyed():
    scene = made("clipping")
    (pager,) = [truth for truth in scene.truths if truth.kind == "pager"]
    clipped_s = np.flatnonzero(np.abs(scene.samples.view(np.float32)) == 1) / 2 / scene.sample_rate_hz
    # The pager takes 0.3 ms to reach full power.
    assert (clipped_s[0], clipped_s[-1]) == pytest.approx((pager.start_s, pager.stop_s), abs=0.5e-3)
    assert len(clipped_s) > 0.3 * (pager.stop_s - pager.start_s) * scene.sample_rate_hz
