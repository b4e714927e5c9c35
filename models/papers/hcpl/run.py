"""Run cells, and sum them up over their splits."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch

from models.papers import rejection
from models.papers.hcpl import scoring
from models.papers.hcpl.cells import Cell, openness
from models.papers.hcpl.jammers import FIRST_PLATEAU_STEP, JNRS_DB
from models.papers.hcpl.training import trained
from models.papers.metrics import auroc, rounded
from models.papers.store import FEATURES_VERSION, Arrays, Result, Stage
from models.recognition import modelfile

PLATEAU = slice(FIRST_PLATEAU_STEP, None)
# Raise it when a kept network would be scored differently.
_SCORING_VERSION = 3
_PARTS = {"ours": rejection.SCORES, "cg-encoder": scoring.ENCODER_SCORES}
_MOST_POINTS = 200


def measure(cell: Cell, test: Arrays, scores: Arrays) -> Result:
    """Accuracy is on known classes with no rejection. Each JNR has its own AUROC, and a plateau is their mean."""
    known, shape = len(cell.known), (-1, len(JNRS_DB), cell.examples)
    accuracy = (test["label"].reshape(shape)[:known] == np.arange(known)[:, None, None]).mean(axis=(0, 2))

    def curve(score: str, unknown: slice | int = slice(known, None)) -> np.ndarray:
        values = scores[score].reshape(shape)
        return np.array([auroc(values[:known, step], values[unknown, step]) for step in range(len(JNRS_DB))])

    aurocs = curve(cell.method)
    result = {
        "known": cell.known,
        "openness": rounded(openness(known)),
        "accuracy_plateau": rounded(accuracy[PLATEAU].mean()),
        "auroc_plateau": rounded(aurocs[PLATEAU].mean()),
        "jnr_db": JNRS_DB,
        "accuracy": rounded(accuracy),
        "auroc": rounded(aurocs),
        "auroc_plateau_by_unknown": {
            name: rounded(curve(cell.method, known + k)[PLATEAU].mean()) for k, name in enumerate(cell.unknown)
        },
    }
    if parts := _PARTS.get(cell.method):
        result["auroc_plateau_by_score"] = {name: rounded(curve(name)[PLATEAU].mean()) for name in parts}
    if cell.features == 2:
        points = test["features"].reshape(*shape, test["features"].shape[1])[..., :2]
        at_0_db = rounded(points[:, JNRS_DB.index(0), :_MOST_POINTS], 3)
        result["features_at_0_db"] = dict(zip(cell.known + cell.unknown, at_0_db, strict=True))
    return result


def _result_path(work: Path, cell: Cell) -> Path:
    return work / f"result{FEATURES_VERSION}.{_SCORING_VERSION}_{cell.name}.safetensors"


def run_cell(cell: Cell, device: torch.device, work: Path, compiled: bool, stage: Stage) -> Result:
    """Whatever `work` already holds of it is not done again."""
    if not _result_path(work, cell).exists():
        advance = stage("Training", cell.epochs * len(cell.known) * len(JNRS_DB) * cell.examples)
        network = trained(cell.trained_as, device, work / f"{cell.trained_as.name}.safetensors", compiled, advance)
        test = scoring.outputs(network, cell, "test", stage)
        scores, chosen = scoring.ood_scores(network, cell, test, work, stage)
        parameters = sum(parameter.numel() for parameter in network.extractor.parameters())
        for each in dict.fromkeys((cell.trained_as, cell)):
            result = asdict(each) | {"parameters": parameters} | measure(each, test, scores)
            result |= chosen if each == cell else {}
            modelfile.write(_result_path(work, each), {}, {"result": result})
    return modelfile.read(_result_path(work, cell))[1]["result"]


def summarise(results: list[Result]) -> list[Result]:
    """One row for the cells that differ only in their split. The spread is the sample's, over the splits."""
    shared = ("method", "epochs", "schedule", "center_weight", "radius_weight", "openness", "parameters")
    groups = defaultdict(list)
    for result in results:
        groups[tuple(result[key] for key in shared)].append(result)
    rows = []
    for cells in groups.values():
        row = {key: cells[0][key] for key in shared} | {"known_classes": len(cells[0]["known"]), "splits": len(cells)}
        for key in ("accuracy_plateau", "auroc_plateau", "accuracy", "auroc"):
            row[key] = rounded(np.mean([cell[key] for cell in cells], axis=0))
        plateaus, several = [cell["auroc_plateau"] for cell in cells], len(cells) > 1
        row["auroc_plateau_range"] = [min(plateaus), max(plateaus)]
        row["auroc_plateau_std"] = rounded(np.std(plateaus, ddof=1)) if several else None
        row["auroc_variance"] = rounded(np.var([cell["auroc"] for cell in cells], 0, ddof=1), 7) if several else None
        rows.append(row | {"jnr_db": list(JNRS_DB)})
    return rows
