"""A GPU agrees with the processor."""

from pathlib import Path

import numpy as np
import pytest
import torch

from models.recognisers import load_recognisers
from models.simulation.air import example
from models.simulation.kinds import KNOWN
from monitor.feed import open_feed
from monitor.offline import analyze_stream, ended
from monitor.spectrum import Resolution, power_rows
from tests import signals

pytestmark = pytest.mark.skipif(not torch.cuda.is_available(), reason="needs an NVIDIA GPU")


@pytest.fixture(scope="module")
def on_gpu():
    return load_recognisers("cuda")


@pytest.mark.parametrize("rate_hz", [500e3, 20e6])
def test_spectra(rate_hz):
    x, resolution = signals.gaussian(np.random.default_rng(0), 200_000).astype(np.complex64), Resolution.choose(rate_hz)
    expected = power_rows(x, resolution)
    np.testing.assert_allclose(power_rows(x, resolution, "cuda"), expected, rtol=1e-3, atol=1e-4 * expected.mean())


@pytest.mark.parametrize("which", ["waveform", "jamming"])
def test_opinions(recognisers, on_gpu, which):
    cuts = [example(np.random.default_rng([987, n]), KNOWN[n % len(KNOWN)], 20, 8192) for n in range(200)]
    here, there = ([getattr(each, which) for each in side.judge(cuts)] for side in (recognisers, on_gpu))
    assert (
        np.quantile([np.abs(a.probabilities - b.probabilities).max() for a, b in zip(here, there, strict=True)], 0.98)
        < 0.05
    )
    assert np.quantile([abs(a.novelty - b.novelty) for a, b in zip(here, there, strict=True)], 0.98) < 0.05


def test_every_window(recognisers, on_gpu):
    x = signals.gaussian(np.random.default_rng(0), 200 * 1024)
    x[: 100 * 1024] += 10 * signals.sweep(100 * 1024, 1, 0.8, 200)
    x = x.astype(np.complex64)
    assert np.abs(on_gpu.count_windows(x) - recognisers.count_windows(x)).sum() <= 4


@pytest.mark.parametrize("path", sorted((Path(__file__).parent.parent / "recordings").glob("*.sigmf-meta")))
def test_the_whole_chain(recognisers, on_gpu, path):
    def labels(side):
        with open_feed(str(path)) as feed:
            return [(each.waveform.label, each.jamming.label) for each in ended(analyze_stream(feed, feed.info, side))]

    assert labels(on_gpu) == labels(recognisers)
