from pathlib import Path

import numpy as np
import pytest

from models.dsp import transforms
from models.recognition import features
from tests import signals

LENGTHS = (131, 1000, 4096, 9001, 30_000, 70_000)


def cut_out(count):
    """Another modulation for each length, at 15 dB."""
    rng = np.random.default_rng(count)
    x = (
        signals.psk(rng, count, 4, 1),
        signals.fsk(rng, count, 8, 1, 1),
        signals.ofdm(rng, count, 2, 1, 48),
        signals.ook(rng, count, 40, 1),
        signals.sweep(count, 1, 0.5, 700),
        signals.psk(rng, count, 5, 1, 2),
    )[LENGTHS.index(count)]
    return (x / np.std(x) + 0.18 * signals.gaussian(rng, count)).astype(np.complex64)


@pytest.mark.parametrize("count", LENGTHS)
def test_version_1_gives_what_the_models_of_0_2_1_were_trained_on(count):
    """The file holds the features as 0.2.1 gave them. A sample may fall in the next bin of a histogram."""
    expected = np.load(Path(__file__).with_name("features_version_1.npy"))[LENGTHS.index(count)]
    np.testing.assert_allclose(features.extract(cut_out(count), 1), expected, atol=0.01)


@pytest.mark.parametrize("count", LENGTHS)
def test_level_and_carrier_phase_change_nothing(count):
    x = cut_out(count)
    np.testing.assert_allclose(features.extract(x * np.complex64(300j)), features.extract(x), atol=0.01)


@pytest.mark.parametrize("count", LENGTHS[:4])
def test_a_short_cut_out_takes_short_transforms_of_a_few_lengths(monkeypatch, count):
    sizes, row_ffts = set(), transforms.row_ffts
    for module in (transforms, features):
        monkeypatch.setattr(module, "row_ffts", lambda rows: sizes.add(rows.shape[-1]) or row_ffts(rows))
    features.extract(cut_out(count))
    assert all(size.bit_count() == 1 for size in sizes)
    assert max(sizes) <= max(2048, 4 * count)


@pytest.mark.parametrize("x", [np.zeros(500), np.ones(5000), np.eye(1, 70_000)[0], np.eye(1, 128, 127)[0]])
@pytest.mark.parametrize("version", features.VERSIONS)
def test_silence_a_constant_and_an_impulse_give_finite_features(x, version):
    assert np.isfinite(features.extract(x.astype(np.complex64), version)).all()


def test_structure_is_the_envelopes_kurtosis_and_the_prefixs_share():
    rng = np.random.default_rng(0)
    noise, fsk, ofdm = (
        features.structure(features.extract(x))
        for x in (signals.gaussian(rng, 60_000), signals.fsk(rng, 60_000, 8, 1, 1), signals.ofdm(rng, 60_000, 2, 1))
    )
    assert (noise.kurtosis, fsk.kurtosis) == (pytest.approx(2, abs=0.1), pytest.approx(1, abs=0.01))
    # Its prefix is an eighth of the body, and so a ninth of the symbol. Flattening the spectrum takes some of that.
    assert noise.repetition < 0.02 and ofdm.repetition == pytest.approx(1 / 9, rel=0.25)
