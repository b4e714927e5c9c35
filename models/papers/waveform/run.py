"""The paper's three phases (closed set, binary models, the whole system), for its method and for ours."""

from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np
import torch

from models.core.arrays import Array
from models.papers import rejection
from models.papers.metrics import auroc, rounded
from models.papers.store import FEATURES_VERSION, Arrays, Result, Stage
from models.papers.waveform import dataset, open_set, training
from models.papers.waveform.channel import CONDITIONS, SNRS_DB
from models.papers.waveform.dataset import Setup
from models.papers.waveform.signals import CLASSES, KNOWN, OTHERS, UNKNOWN
from models.recognition.mlp import DenseNet

_CONFUSION_FROM_DB = -10


def _by_snr(data: Arrays, values: Array, chosen: Array) -> list[float]:
    return rounded([values[chosen & (data["snr_db"] == snr_db)].mean() for snr_db in SNRS_DB])


def _accuracy(data: Arrays, chosen: Array | None = None) -> list[float]:
    return _by_snr(data, data["predicted"] == data["label"], data["label"] < len(KNOWN) if chosen is None else chosen)


def closed_set(tests: dict[str, Arrays]) -> Result:
    test = tests["all"]
    counted = (test["label"] < len(KNOWN)) & (test["snr_db"] >= _CONFUSION_FROM_DB)
    confusion = np.zeros((len(KNOWN), len(KNOWN)))
    np.add.at(confusion, (test["label"][counted], test["predicted"][counted]), 1)
    return {
        "accuracy": _accuracy(test),
        "accuracy_by_class": {name: _accuracy(test, test["label"] == k) for k, name in enumerate(KNOWN)},
        "accuracy_by_impairment": {condition: _accuracy(data) for condition, data in tests.items()},
        "confusion": rounded(confusion / confusion.sum(axis=1, keepdims=True)),
    }


def binary_models(test: Arrays, votes: Array) -> Result:
    """Figure 8: each model should accept its own class and nothing else. The seven accuracies are averaged."""
    is_right = (votes == (test["label"][:, None] == np.arange(len(KNOWN)))).mean(axis=1)
    is_known = test["label"] < len(KNOWN)
    return {"known": _by_snr(test, is_right, is_known), "unknown": _by_snr(test, is_right, ~is_known)}


def system(test: Arrays, is_accepted: Array) -> Result:
    """A known signal is right if it is accepted and named; an unknown one, if it is rejected."""
    is_known, is_clear = test["label"] < len(KNOWN), test["snr_db"] >= open_set.LEAST_SNR_DB
    is_right = np.where(is_known, is_accepted & (test["predicted"] == test["label"]), ~is_accepted)
    unknown = {name: test["label"] == len(KNOWN) + k for k, name in enumerate(UNKNOWN)}
    return {
        "accuracy": _by_snr(test, is_right, np.ones_like(is_known)),
        "known_kept": _by_snr(test, is_accepted, is_known),
        "rejected": {name: _by_snr(test, ~is_accepted, rows) for name, rows in unknown.items()},
        "from_0_db": {
            "accuracy": rounded(is_right[is_clear].mean()),
            "known_kept": rounded(is_accepted[is_known & is_clear].mean()),
            "rejected": {name: rounded(1 - is_accepted[rows & is_clear].mean()) for name, rows in unknown.items()},
        },
    }


def _paper_open_set(seen: Arrays, test: Arrays, seed: int) -> Result:
    votes = {
        "forests": open_set.forest_votes(seen, test["narrow"], seed),
        "svms": open_set.svm_votes(seen, test["narrow"], seed),
    }
    rules: dict[str, Any] = {
        "any-forest": votes["forests"].any(axis=1),
        "all-forests": votes["forests"].all(axis=1),
        "predicted-forest": votes["forests"][np.arange(len(test["label"])), test["predicted"]],
        "any-svm": votes["svms"].any(axis=1),
    }
    return {
        "binary_models": {name: binary_models(test, each) for name, each in votes.items()},
        "open_set": {name: system(test, is_accepted) for name, is_accepted in rules.items()},
    }


def _our_network(setup: Setup, seen: Arrays, device: torch.device, work: Path, name: str, stage: Stage) -> DenseNet:
    path = work / f"{name.replace(' ', '_')}_views{FEATURES_VERSION}_n{setup.examples}_seed{setup.seed}.safetensors"
    advance = stage(f"Training {name}", training.OUR_EPOCHS * len(seen["label"]))
    return training.train_ours(setup, seen, device, path, advance)


def left_out_trials(
    setup: Setup, seen: Arrays, validation: Arrays, device: torch.device, work: Path, stage: Stage
) -> list[list[Array]]:
    """For each known class: the scores of the other classes, and its own, from a network trained without it."""
    trials = []
    for left, name in enumerate(KNOWN):
        parts = [rejection.rows(data, data["label"] != left) for data in (seen, validation)]
        parts = [data | {"label": data["label"] - (data["label"] > left)} for data in parts]
        network = _our_network(setup, parts[0], device, work, f"ours without {name}", stage)
        is_asked = (validation["label"] == left) & (validation["snr_db"] >= open_set.LEAST_SNR_DB)
        parts.append(rejection.rows(validation, is_asked))
        trials.append(open_set.our_scores(*(data | training.outputs(network, data["views"]) for data in parts)))
    return trials


def _our_open_set(seen: Arrays, validation: Arrays, test: Arrays, others: Arrays, weights: Array) -> Result:
    usual, novelty = (scores @ weights for scores in open_set.our_scores(seen, validation, test))
    of_others = (open_set.our_scores(seen, validation, others)[1] @ weights)[others["snr_db"] >= open_set.LEAST_SNR_DB]
    is_known, is_clear = test["label"] < len(KNOWN), test["snr_db"] >= open_set.LEAST_SNR_DB

    def keeping(share: float) -> Result:
        return system(test, novelty <= np.quantile(usual, share))

    return {
        "open_set": {"ours": keeping(open_set.KEPT_SHARE)},
        "chosen_weights": dict(zip(open_set.SCORES, weights.tolist(), strict=True)),
        "other_kinds_rejected": rounded(np.mean(of_others > np.quantile(usual, open_set.KEPT_SHARE))),
        "other_thresholds": {f"{share:g}": keeping(share)["from_0_db"] for share in open_set.OTHER_SHARES},
        "auroc_from_0_db": rounded(auroc(novelty[is_known & is_clear], novelty[~is_known & is_clear])),
    }


def run(setup: Setup, device: torch.device, work: Path, stage: Stage) -> Result:
    """Examples and networks that `work` already holds are not made again."""

    def generate(part: str, condition: str = "all") -> Arrays:
        total = int(np.prod(dataset.size(setup, part))) * len(SNRS_DB)
        return dataset.examples(setup, part, condition, work, stage(f"Generating {part} examples: {condition}", total))

    seen, validation = generate("training"), generate("validation")
    count, ending = len(seen["label"]), f"n{setup.examples}_seed{setup.seed}.safetensors"
    paper_file = work / f"paper_bins{setup.bins}_{setup.schedule}{setup.epochs}_{ending}"
    paper = training.train_paper(setup, seen, device, paper_file, stage("Training the paper's", setup.epochs * count))
    ours = _our_network(setup, seen, device, work, "ours", stage)
    weights = open_set.best_weights(left_out_trials(setup, seen, validation, device, work, stage))

    tests = {name: generate("test" if name == "all" else "impairment", name) for name in CONDITIONS}
    is_other = tests["all"]["label"] == CLASSES.index(OTHERS)
    others, tests["all"] = rejection.rows(tests["all"], is_other), rejection.rows(tests["all"], ~is_other)

    def judge(network: DenseNet, reads: str) -> Result:
        def through(data: Arrays) -> Arrays:
            return data | training.outputs(network, data[reads])

        judged, held_out = {condition: through(data) for condition, data in tests.items()}, through(validation)
        return {
            "parameters": sum(parameter.numel() for parameter in network.parameters()),
            "validation_accuracy": _accuracy(held_out),
            **closed_set(judged),
            **(
                _our_open_set(through(seen), held_out, judged["all"], through(others), weights)
                if network is ours
                else _paper_open_set(through(seen), judged["all"], setup.seed)
            ),
        }

    described = asdict(setup) | {"snr_db": list(SNRS_DB), "classes": list(KNOWN)}
    return described | {"paper": judge(paper, "spectrum"), "ours": judge(ours, "views")}
