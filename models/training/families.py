"""Open-set rejection measured the classic way: each waveform class in turn is left out of training."""

from collections import Counter
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import torch

from models.core.labels import WAVEFORMS
from models.training.dataset import generate
from models.training.recipe import DEFAULTS
from models.training.train import Stage, fit, work_folder

_LEAST_SNR_DB = 10


def leave_each_out(
    examples: int, epochs: int, seed: int, threshold: float, device: torch.device, work: Path, stage: Stage
) -> dict[str, Any]:
    """Per class: the share of its cut-outs from 10 dB that are then rejected, and what the others pass for."""
    recipe = replace(DEFAULTS["waveform"], examples=examples, validation=examples // 4, epochs=epochs, seed=seed)
    folder = work_folder(work, recipe)
    folder.mkdir(parents=True, exist_ok=True)
    training = generate(recipe, "training", folder, stage("Generating examples", recipe.examples))
    validation = generate(recipe, "validation", folder, stage("Generating validation examples", recipe.validation))
    studied = generate(recipe, "studied", folder, stage("Generating unseen kinds", recipe.size_of("studied")))
    results = {}
    for index, label in enumerate(WAVEFORMS):
        kept, held_out = (
            {name: rows[part["label"] != index] for name, rows in part.items()} for part in (training, validation)
        )
        smaller = replace(recipe, examples=len(kept["label"]))
        with TemporaryDirectory() as scratch:
            model = fit(
                smaller,
                kept,
                held_out,
                studied,
                device,
                Path(scratch),
                stage(f"Without {label}", epochs * smaller.examples),
            )
        chosen = (validation["label"] == index) & (validation["snr_db"] >= _LEAST_SNR_DB)
        test = {name: rows[chosen] for name, rows in validation.items()}
        scores = model.score(test)
        is_rejected = model.novelty.rank(scores.ood_scores, test["snr_db"], test["length"]) > threshold
        passes_for = Counter(WAVEFORMS[k] for k in scores.probabilities.argmax(axis=1)[~is_rejected])
        results[label] = {
            "examples": int(chosen.sum()),
            "rejected": round(float(np.mean(is_rejected)), 3),
            "passes_for": dict(passes_for.most_common(2)),
        }
    return results
