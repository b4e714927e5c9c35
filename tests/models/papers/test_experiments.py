"""Whole experiments at a tiny size: they resume, and keep the unknown classes out of all that is fitted."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from torch.nn import functional

from models.papers import rejection
from models.papers.hcpl import jammers, scoring
from models.papers.hcpl.cells import Cell
from models.papers.hcpl.run import measure, run_cell, summarise
from models.papers.hcpl.training import trained
from models.papers.waveform import dataset, open_set, run, training
from models.papers.waveform.dataset import Setup
from models.recognition import modelfile

CPU = torch.device("cpu")
TINY = Cell("hafrnet", jammers.JAMMERS[1:2] + jammers.JAMMERS[3:], epochs=2, examples=2)


def quiet(name, total):
    return lambda count: None


def test_an_interrupted_cell_resumes_to_the_same_network_and_a_finished_one_is_only_read(tmp_path):
    def interrupt(count):
        done.append(count)
        if sum(done) > 60:
            raise KeyboardInterrupt

    done, resumed = [], tmp_path / f"{TINY.name}.safetensors"
    trained(TINY, CPU, tmp_path / "unbroken", False, lambda count: None)
    with pytest.raises(KeyboardInterrupt):
        trained(TINY, CPU, resumed, False, interrupt)
    assert modelfile.read(resumed)[1]["epochs_done"] == 1
    result = run_cell(TINY, CPU, tmp_path, False, quiet)
    for name, array in modelfile.read(tmp_path / "unbroken")[0].items():
        np.testing.assert_array_equal(modelfile.read(resumed)[0][name], array, name)
    assert run_cell(TINY, CPU, tmp_path, False, None) == result


@pytest.mark.parametrize("method", ["ours", "cg-encoder"])
def test_an_unknown_jammer_is_made_only_for_the_test(tmp_path, monkeypatch, method):
    asked, real = set(), jammers.examples
    monkeypatch.setattr(jammers, "examples", lambda *args: asked.add(args[:2]) or real(*args))
    cell = replace(TINY, method=method, epochs=1, examples=1)
    result = run_cell(cell, CPU, tmp_path, False, quiet)
    assert asked == {(n, part) for n in cell.known for part in jammers.PARTS} | {(n, "test") for n in cell.unknown}
    assert result["accuracy"] == run_cell(cell.trained_as, CPU, tmp_path, False, None)["accuracy"]


def test_curves_and_plateaus_come_from_the_right_examples():
    cell = Cell("softmax", jammers.JAMMERS[2:], examples=4)
    labels, scores = np.zeros((9, 15, 4), int), np.zeros((9, 15, 4))
    labels[1, 11:] = 1
    scores[2:, 10:], scores[8, 10:] = 1, -1
    result = measure(cell, {"label": labels.ravel()}, {"softmax": scores.ravel()})
    assert result["accuracy"] == [0.5] * 11 + [1] * 4 and result["accuracy_plateau"] == 0.9
    assert result["auroc"] == [0.5] * 10 + [0.8571] * 5 and result["auroc_plateau"] == 0.8571
    assert list(result["auroc_plateau_by_unknown"].values()) == [1] * 6 + [0]

    first = vars(cell) | result | {"parameters": 1}
    (row,) = summarise([first, first | {"auroc": [0.7] * 15, "auroc_plateau": 0.7}])
    assert (row["splits"], row["auroc"][0], row["auroc_variance"][0]) == (2, 0.6, 0.02)
    assert row["auroc_plateau_range"] == [0.7, 0.8571]


def blobs(seed, count, classes=3):
    """Classes apart along their own axes, in noise that doubles in the second group."""
    rng, label = np.random.default_rng(seed), np.arange(count) % classes
    group = np.arange(count) // classes % 2
    features = (rng.standard_normal((count, 30)) * (1 + group[:, None]) + 12 * np.eye(30)[label]).astype(np.float32)
    return {"views": features, "hidden": features[:, :8], "label": label, "group": group}


def test_rejection_is_calibrated_in_each_group_and_finds_what_lies_between_the_classes():
    seen, validation, known, between = blobs(0, 3000), blobs(1, 3000), blobs(2, 3000), blobs(3, 60)
    scores = rejection.ood_scores(seen, validation, known)
    for group in (0, 1):
        # The standard error is under 1%.
        np.testing.assert_allclose((scores[known["group"] == group, 0] > 1).mean(), 0.05, atol=0.025)
    between["views"][:, :3] = -6
    assert np.median(rejection.ood_scores(seen, validation, between) @ rejection.WEIGHTS) > np.quantile(
        scores @ rejection.WEIGHTS, 0.99
    )


def test_no_test_example_moves_the_score_or_the_threshold_of_another():
    def part(seed, count):
        data = blobs(seed, count, 7)
        return data | {
            "predicted": data["label"],
            "doubt": data["views"][:, 20].copy(),
            "snr_db": 10 * data["group"] - 10,
        }

    seen, validation, test = part(0, 2800), part(1, 2800), part(2, 2800)
    usual, alone = (each.sum(axis=1) for each in open_set.our_scores(seen, validation, test))
    assert np.mean(alone[test["snr_db"] >= 0] <= np.quantile(usual, 0.97)) == pytest.approx(0.97, abs=0.02)
    test["views"][100:] += 50
    still_usual, beside = (each.sum(axis=1) for each in open_set.our_scores(seen, validation, test))
    np.testing.assert_allclose(np.append(still_usual, beside[:100]), np.append(usual, alone[:100]), atol=1e-4)
    assert beside[100:].min() > np.quantile(usual, 0.97)


def test_only_the_test_of_the_waveform_task_has_unknown_classes(tmp_path, monkeypatch):
    names = set()
    monkeypatch.setattr(dataset, "received", lambda rng, name, *rest: names.add(name) or np.ones(8, np.complex64))
    monkeypatch.setattr(dataset.features, "extract", lambda x, version: np.abs(x))
    for part, condition in (("training", "all"), ("validation", "all"), ("impairment", "fading"), ("test", "all")):
        assert not names & {"ble", "white-noise", "other-kinds"}
        dataset.examples(Setup(1, 1, 1), part, condition, tmp_path, lambda count: None)
    assert len(names) == 10


def test_the_papers_network_is_trained_by_binary_cross_entropy(tmp_path, monkeypatch):
    def check(network, optimiser, schedule, loss_of, passes, *rest):
        network.eval()
        p = network(torch.from_numpy(data["spectrum"]))[1].sigmoid()
        own = functional.one_hot(torch.arange(7))
        assert loss_of(torch.arange(7)).item() == pytest.approx(-(own * p + (1 - own) * (1 - p)).log().mean().item())
        seen.append((type(optimiser), schedule(0.9), passes.batch))

    seen, data = [], {"spectrum": np.eye(7, 1024, dtype=np.float32), "label": np.arange(7)}
    monkeypatch.setattr(training, "descend", check)
    training.train_paper(Setup(1, 1, 45, "published"), data, CPU, tmp_path / "unused", None)
    assert seen == [(torch.optim.Adamax, 1, 128)]


def test_the_whole_system_needs_a_known_signal_kept_and_named_and_an_unknown_one_rejected():
    label = np.tile(np.arange(9), 9)
    test = {"label": label, "predicted": np.where(label < 6, label, 0), "snr_db": np.repeat(range(-20, 21, 5), 9)}
    clear = run.system(test, (label != 0) & (label != 7))["from_0_db"]
    assert clear == {"accuracy": 0.6667, "known_kept": 0.8571, "rejected": {"ble": 1, "white-noise": 0}}
    assert run.binary_models(test, np.ones((81, 7), bool)) == {"known": [0.1429] * 9, "unknown": [0] * 9}


def test_the_largest_probability_keeps_its_order_close_to_one():
    assert np.all(np.diff(scoring.doubt(np.array([[30, 0], [25, 0], [20, 0]], np.float32))) > 0)
