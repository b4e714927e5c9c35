"""A GPU agrees with the processor."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest
import torch

from models.papers.hcpl import training
from models.papers.hcpl.cells import Cell
from models.recognition.recognisers import load_recognisers
from models.simulation.air import example
from models.simulation.kinds import KNOWN
from monitor.detect.spectra import Resolution, power_rows
from monitor.feed import open_feed
from monitor.offline import analyze_stream, ended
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
    here, there = ([getattr(each, which) for each in side.classify(cuts)] for side in (recognisers, on_gpu))
    assert (
        np.quantile([np.abs(a.probabilities - b.probabilities).max() for a, b in zip(here, there, strict=True)], 0.98)
        < 0.05
    )
    assert np.quantile([abs(a.novelty - b.novelty) for a, b in zip(here, there, strict=True)], 0.98) < 0.05


def test_every_window(recognisers, on_gpu):
    x = signals.gaussian(np.random.default_rng(0), 200 * 1024)
    x[: 100 * 1024] += 10 * signals.sweep(100 * 1024, 1, 0.8, 200)
    x = x.astype(np.complex64)
    assert np.abs(on_gpu.count_windows([x])() - recognisers.count_windows([x])()).sum() <= 4


@pytest.mark.parametrize("path", sorted((Path(__file__).parent.parent / "recordings").glob("*.sigmf-meta")))
def test_the_whole_chain(recognisers, on_gpu, path):
    def labels(side):
        with open_feed(str(path)) as feed:
            return [(each.waveform.label, each.jamming.label) for each in ended(analyze_stream(feed, feed.info, side))]

    assert labels(on_gpu) == labels(recognisers)


def test_a_replayed_network_gives_each_batch_its_own_answer(on_gpu):
    extractor, x = on_gpu.jamming.network.network.extractor, torch.randn(300, 11, 1024, device="cuda")
    parts = [extractor(part) for part in x.split([3, 16, 5, 17, 256, 3])]
    torch.testing.assert_close(torch.cat(parts), extractor(x), atol=0.02, rtol=0.02)


def test_a_replayed_training_step_learns_what_a_plain_one_does(tmp_path, monkeypatch):
    def weights(name):
        network = training.trained(cell, torch.device("cuda"), tmp_path / name, False, lambda count: None)
        return torch.nn.utils.parameters_to_vector(network.parameters())

    # Its 1,920 examples make whole batches, which are then the same in both ways.
    cell, passes = Cell("hafrnet", ("pulse",), epochs=1, examples=16), training.Passes
    replayed = weights("replayed")
    monkeypatch.setattr(training, "Passes", lambda *given, **named: passes(*given))
    plain = weights("plain")
    cell = replace(cell, epochs=0)
    assert (replayed - plain).norm() < 0.2 * (plain - weights("untrained")).norm()
