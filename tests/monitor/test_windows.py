"""`recognise_windows`, on signals whose class, band and SNR are known."""

import numpy as np
import pytest

from models.core.labels import JAMMERS, WAVEFORMS
from models.dsp.cutout import LEAST_SAMPLES
from models.recognition.recognisers import Recognisers
from models.simulation.basics import band_noise, tone, white
from models.simulation.scene import Receiver, Transmission, render
from monitor.core.errors import InputError
from monitor.offline import recognise_windows

KINDS = {"steady-qpsk": "sc", "steady-ofdm": "ofdm", "steady-gmsk": "fsk", "single-tone": "carrier"}
NOISE = white(np.random.default_rng(0), 3 * 256).reshape(3, 256)


def signal(kind, ratio, count, seed=0):
    sent = Transmission(kind, 0.15, 1 / ratio, 0, length := max(count, 4096), 20)
    return render(np.random.default_rng(seed), Receiver(1.0), length, [sent])[0][(length - count) // 2 :][:count]


@pytest.mark.parametrize(
    ("ratio", "count", "least"), [(2, 128, 0.5), (2, 1024, 0.75), (4, 1024, 0.6), (16, 65536, 0.75)]
)
def test_it_names_signals_at_any_oversampling(recognisers, ratio, count, least):
    windows = [signal(kind, ratio, count, seed) for seed in range(2) for kind in KINDS]
    result = recognise_windows(windows, recognisers, novelty_threshold=1)
    assert np.mean(result.labels == 2 * list(KINDS.values())) >= least


@pytest.mark.parametrize(("count", "width"), [(128, 0.4), (1024, 0.2), (65536, 0.02)])
def test_it_measures_the_band_and_the_snr(recognisers, count, width):
    rng = np.random.default_rng(1)
    air = band_noise(rng, 8 * count, width) * tone(rng, 8 * count, -0.2) + white(rng, 8 * count) / (31.6 * width) ** 0.5
    result = recognise_windows(air.reshape(8, count), recognisers)
    assert np.median(result.band, axis=0) == pytest.approx([-0.2 - width / 2, -0.2 + width / 2], abs=0.15 * width)
    # The floor is a low quantile of the bins, which reads low where few frames are averaged.
    assert np.median(result.snr_db) == pytest.approx(15, abs=3)


def test_every_form_and_level_gives_the_same(recognisers):
    windows = np.stack([signal(kind, 4, 1024) for kind in KINDS]).astype(complex)
    expected, pairs = recognise_windows(windows, recognisers), np.stack((windows.real, windows.imag), axis=1)
    for form in (pairs, pairs.transpose(0, 2, 1), list(windows * 2.0**200), windows * 2.0**-200):
        assert recognise_windows(form, recognisers).probabilities == pytest.approx(expected.probabilities, abs=1e-5)
    assert tuple(expected.classes) == WAVEFORMS and expected.probabilities.sum(axis=1) == pytest.approx(1, abs=1e-5)


def test_a_stated_band_picks_one_of_two_signals_and_the_threshold_applies(recognisers):
    rng = np.random.default_rng(0)
    both = signal("steady-qpsk", 8, 16384) + 0.05 * tone(rng, 16384, -0.3)
    stated = {"band": [(0.08, 0.22), (-0.31, -0.29)], "snr_db": 20}
    result = recognise_windows([both, both], recognisers, "jamming", **stated, novelty_threshold=1)
    assert (tuple(result.classes), result.labels.tolist()) == (JAMMERS, ["qpsk", "single-tone"])
    assert result.band == pytest.approx(np.array(stated["band"])) and result.snr_db.tolist() == [20, 20]
    strict = recognise_windows([both, both], recognisers, "jamming", **stated, novelty_threshold=result.novelty.mean())
    assert (strict.labels == "unknown").tolist() == (result.novelty == result.novelty.max()).tolist()


def test_batches_are_bounded_and_no_cut_out_is_too_short(recognisers, monkeypatch):
    batches, classify = [], Recognisers.classify
    monkeypatch.setattr(Recognisers, "classify", lambda own, cuts: batches.append(cuts) or classify(own, cuts))
    windows = [tone(np.random.default_rng(n), 128 + 3 * n * n, (n - 20) / 40) for n in range(41)]
    result = recognise_windows([*windows, np.ones(128, complex), np.eye(128, dtype=complex)[0]], recognisers)
    assert [len(each) for each in batches] == [32, 11] and len(result.features) == 43
    assert min(len(cut.samples) for each in batches for cut in each) >= LEAST_SAMPLES
    assert np.isfinite(result.probabilities).all() and np.isfinite(result.novelty).all()


@pytest.mark.parametrize(
    ("windows", "more", "words"),
    [
        ([], {}, "no windows"),
        (NOISE[0], {}, r"give \[x\]"),
        (iter(NOISE), {}, "list of windows"),
        (NOISE.real, {}, "Window 0 has shape"),
        (np.ones((2, 3, 256)), {}, "Window 0 has shape"),
        ([NOISE[0], NOISE[1, :127]], {}, "Window 1 has 127 samples"),
        ([NOISE[0], []], {}, "Window 1 has shape"),
        (NOISE * [[1], [1], [0]], {}, "Window 2 is all zeros"),
        (NOISE * [[1], [np.nan], [1]], {}, "Window 1 is NaN"),
        (NOISE, {"band": (-20e3, 20e3)}, "cycles per sample"),
        (NOISE, {"band": [(0, 0.1), (0.1, 0), (0, 0.1)]}, "window 1"),
        (NOISE, {"snr_db": [1, 2]}, "3 window"),
        (NOISE, {"snr_db": [1, 2, np.nan]}, "window 2"),
        (NOISE, {"recogniser": "both"}, "no recogniser"),
        (NOISE, {"novelty_threshold": 99}, "from 0 to 1"),
    ],
)
def test_bad_input_is_named(recognisers, windows, more, words):
    with pytest.raises(InputError, match=words):
        recognise_windows(windows, recognisers, **more)
