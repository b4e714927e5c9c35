from dataclasses import replace

import numpy as np
import pytest
import torch

from models.core.errors import ModelError
from models.core.labels import WAVEFORMS
from models.recognition import forests, modelfile
from models.recognition.hafrnet import HAFRNet, PrototypeNet
from models.recognition.inference import TorchDense, TorchHafrnet, load_weights
from models.recognition.mlp import FeatureNet
from models.recognition.novelty import Judged, Novelty
from models.recognition.recognisers import SHIPPED, load_recognisers
from models.simulation.air import example
from models.simulation.crowd import LEADERS, crowded
from models.simulation.kinds import KINDS, KNOWN
from monitor.classify.fusion import LabelFusion


@pytest.fixture(scope="module")
def cuts():
    kinds = [kind for kind in KNOWN if kind.waveform != "unknown"]
    return [example(np.random.default_rng([987, n]), kinds[n % len(kinds)], 20, 8192) for n in range(140)]


@pytest.fixture(scope="module")
def doubtful():
    """Outliers barely strong enough to judge, many of which lie near the threshold."""
    return [example(np.random.default_rng([988, n]), KINDS["strange"], 7, 2048) for n in range(150)]


def labels(recognisers, cuts, which):
    verdicts = [LabelFusion(0.99) for _ in cuts]
    for verdict, predictions, cut in zip(verdicts, recognisers.classify(cuts), cuts, strict=True):
        verdict.add(predictions, cut)
    return [getattr(verdict, which).label for verdict in verdicts]


def test_hafrnet_has_the_published_number_of_parameters():
    assert sum(parameter.numel() for parameter in HAFRNet(1).parameters()) == 416_624


def test_the_loss_is_the_papers_three_terms():
    torch.manual_seed(0)
    network, features, classes = PrototypeNet(2, 5), torch.randn(7, 16), torch.tensor([0, 1, 2, 3, 4, 0, 1])
    with torch.no_grad():
        network.prototypes += torch.randn(5, 16)
        loss = network.loss(features, classes).item()
    f, m, r = features.numpy(), network.prototypes.detach().numpy(), network.radius.item()
    scores = np.exp(f @ m.T)
    entropy = -np.log(scores[np.arange(7), classes] / scores.sum(axis=1))
    center, radius = ((f - m[classes]) ** 2).sum(axis=1), (np.linalg.norm(m[classes], axis=1) - r) ** 2
    assert loss == pytest.approx(np.mean(entropy + 0.3 * center + 0.1 * radius), rel=1e-5)


def test_forests_as_arrays_score_as_scikit_learn_does():
    rng = np.random.default_rng(0)
    grown = [
        forests.grow(rng.normal(shift, 1, (count, 32)).astype(np.float32), 1) for shift, count in ((0, 900), (2, 90))
    ]
    points = rng.normal(1, 2, (200, 32)).astype(np.float32)
    for index, forest in enumerate(grown):
        ours = forests.Forests.of(grown).score(points, np.full(200, index))
        np.testing.assert_allclose(ours, forest.decision_function(points), atol=1e-6)


def test_novelty_is_a_share_of_known_examples(recognisers, cuts):
    novelty = np.array([predictions.waveform.novelty for predictions in recognisers.classify(cuts)])
    assert 0.3 < np.median(novelty) < 0.7
    assert np.mean(novelty > 0.99) < 0.05


def test_the_forests_take_part_in_the_decision(recognisers, cuts, doubtful):
    """With each class given another's forest, ordinary signals look stranger. With none, fewer are rejected."""
    own = recognisers.waveform.forests

    def with_forests(**changes):
        return replace(recognisers, waveform=replace(recognisers.waveform, forests=replace(own, **changes)))

    swapped, blind = with_forests(roots=np.roll(own.roots, 3, axis=0)), with_forests(depth=np.full_like(own.depth, 1.4))
    before, after = (np.mean([o.waveform.novelty for o in each.classify(cuts)]) for each in (recognisers, swapped))
    assert after > before + 0.1
    rejected, rejected_blind = (labels(each, doubtful, "waveform").count("unknown") for each in (recognisers, blind))
    assert rejected > rejected_blind


def test_the_prototype_score_takes_part_in_the_decision(recognisers, doubtful):
    """The published score is the one that is fused: set it alone to certainty, and fewer outliers are rejected."""

    class Certain(type(recognisers.jamming)):
        def score(self, logits, feature_batch):
            scores = super().score(logits, feature_batch)
            np.testing.assert_array_equal(scores.ood_scores[:, 0], -scores.paper_score)
            scores.ood_scores[:, 0] = -1
            return scores

    certain = replace(recognisers, jamming=Certain(**vars(recognisers.jamming)))
    rejected, rejected_certain = (labels(each, doubtful, "jamming").count("unknown") for each in (recognisers, certain))
    assert rejected > rejected_certain


@pytest.mark.parametrize("name", ["waveform", "jamming"])
def test_a_shipped_model_is_small_and_explains_itself(name):
    path = SHIPPED / f"{name}.safetensors"
    card = modelfile.read(path)[1]
    assert path.stat().st_size < 10e6
    assert (card["format_version"], card["recogniser"], card["recipe"]["seed"]) == (1, name, 0)


@pytest.mark.parametrize(
    ("damage", "cause"),
    [
        (lambda path: path.write_bytes(b"not a model"), "not a readable"),
        (lambda path: modelfile.write(path, {}, {"format_version": 2}), "Upgrade"),
        (lambda path: modelfile.write(path, {}, {"recogniser": "jamming"}), "not a waveform model"),
        (
            lambda path: modelfile.write(
                path, {}, {"recogniser": "waveform", "classes": WAVEFORMS, "views_version": 1}
            ),
            "incomplete",
        ),
        (lambda path: None, "holds neither"),
    ],
)
def test_a_bad_model_is_refused_with_its_cause(tmp_path, damage, cause):
    damage(tmp_path / "waveform.safetensors")
    with pytest.raises(ModelError, match=cause):
        load_recognisers("cpu", tmp_path)


def test_the_weights_of_the_ood_scores_go_to_the_one_that_tells_and_none_is_zero():
    rng = np.random.default_rng(0)

    def judged(count, shift):
        return Judged(rng.normal(shift, 1, (count, 3)), np.full(count, 20.0), np.full(count, 8192))

    novelty = Novelty.fit(judged(3000, 0), judged(500, (0, 3, 0)))
    np.testing.assert_allclose(novelty.weights, (0.1, 0.8, 0.1), atol=1e-6)
    assert np.mean(novelty.rank(*judged(5000, 0)) > 0.99) == pytest.approx(0.01, abs=0.006)


def test_a_crowd_is_told_from_one_transmitter_and_is_never_unknown(recognisers, cuts):
    kinds = [crowded(KINDS[name]) for name in LEADERS] * 2
    crowds = [example(np.random.default_rng([989, n]), kind, 20, 32768) for n, kind in enumerate(kinds)]
    assert np.mean([each.crowding > 0.5 for each in recognisers.classify(crowds)]) > 0.8
    assert np.mean([each.crowding > 0.5 for each in recognisers.classify(cuts)]) < 0.03
    assert labels(recognisers, crowds, "waveform").count("unknown") <= 2


def test_the_folded_networks_give_what_the_torch_modules_do(recognisers):
    rng, (arrays, _) = np.random.default_rng(0), modelfile.read(SHIPPED / "jamming.safetensors")
    hafrnet, dense = PrototypeNet(11, len(recognisers.jamming.classes)), FeatureNet(885, 10)
    load_weights(hafrnet, modelfile.section("network", arrays))
    load_weights(dense, modelfile.section("adviser", arrays))
    windows, feature_batch = rng.standard_normal((3, 11, 1024), np.float32), rng.standard_normal((7, 885), np.float32)
    np.testing.assert_allclose(recognisers.jamming.network(windows), TorchHafrnet(hafrnet)(windows), atol=1e-4)
    for ours, theirs in zip(recognisers.jamming.adviser(feature_batch), TorchDense(dense)(feature_batch), strict=True):
        np.testing.assert_allclose(ours, theirs, atol=1e-4)


def test_the_networks_of_a_gpu_agree_when_they_run_on_the_processor(recognisers):
    waveform, jamming = (modelfile.read(SHIPPED / f"{name}.safetensors")[0] for name in ("waveform", "jamming"))
    in_torch = replace(
        recognisers,
        waveform=replace(recognisers.waveform, network=TorchDense.of(modelfile.section("network", waveform), "cpu")),
        jamming=replace(recognisers.jamming, network=TorchHafrnet.of(modelfile.section("network", jamming), "cpu")),
    )
    cuts = [example(np.random.default_rng(n), kind, 20, 8192) for n, kind in enumerate(KNOWN[::4])]
    for ours, theirs in zip(recognisers.classify(cuts), in_torch.classify(cuts), strict=True):
        np.testing.assert_allclose(ours.waveform.probabilities, theirs.waveform.probabilities, atol=0.05)
        np.testing.assert_allclose(ours.jamming.probabilities, theirs.jamming.probabilities, atol=0.05)
