"""What a trained network makes of the test examples: a class for each, and each method's OOD score."""

from dataclasses import asdict
from pathlib import Path

import numpy as np
import torch
from scipy import special

from models.core.arrays import Array
from models.papers import rejection
from models.papers.hcpl import choosing, jammers
from models.papers.hcpl.cells import Cell
from models.papers.hcpl.cg_encoder import LATENT, CGEncoder
from models.papers.hcpl.examples import class_features, count_of
from models.papers.hcpl.methods import Network
from models.papers.store import Arrays, Result, Stage
from models.recognition.hafrnet import ReuseBlock
from models.training.optimise import half_precision

_BATCHES = {"cpu": 50, "cuda": 1500}
_ENCODER_GROUPS = 4
ENCODER_SCORES = ("latent", "error")


@torch.inference_mode()
def _forward(network: Network, series: Array, with_hidden: bool) -> Arrays:
    device, pooled = next(network.parameters()).device, []
    blocks = [module for module in network.modules() if with_hidden and isinstance(module, ReuseBlock)]
    hooks = [b.register_forward_hook(lambda _, __, out: pooled.append(out.float().mean(dim=(2, 3)))) for b in blocks]
    with half_precision(device):
        batches = torch.from_numpy(series).to(device).split(_BATCHES[device.type])
        features = torch.cat([network(batch[:, None]) for batch in batches])
    for hook in hooks:
        hook.remove()
    out = {"features": features, "logits": network.logits(features)}
    if blocks:
        out["hidden"] = torch.cat([torch.cat(pooled[k :: len(blocks)]) for k in range(len(blocks))], dim=1)
    return {name: tensor.cpu().numpy() for name, tensor in out.items()}


def _names(cell: Cell, part: str) -> tuple[str, ...]:
    """Only the test has the unknown classes, after the known ones."""
    return cell.known + cell.unknown if part == "test" else cell.known


def _series(cell: Cell, name: str, part: str) -> Array:
    return jammers.examples(name, part, count_of(cell, part), cell.seed).reshape(-1, jammers.SAMPLES)


def outputs(network: Network, cell: Cell, part: str, stage: Stage) -> Arrays:
    """Rows in the order class, JNR, example. `label` is the predicted class in the test, and the true one elsewhere."""
    names, each = _names(cell, part), len(jammers.JNRS_DB) * count_of(cell, part)
    advance, classes = stage(f"Scoring {part} examples", len(names) * each), []
    for name in names:
        classes.append(_forward(network, _series(cell, name, part), cell.method == "ours"))
        advance(each)
    out = {key: np.concatenate([rows.pop(key) for rows in classes]) for key in list(classes[0])}
    return out | {"label": out["logits"].argmax(axis=1) if part == "test" else np.arange(len(names)).repeat(each)}


def _grouped(data: Arrays, cell: Cell, part: str, groups: choosing.Groups) -> Arrays:
    return data | {"group": np.concatenate([groups.of(_series(cell, name, part)) for name in _names(cell, part)])}


def doubt(logits: Array) -> Array:
    """Minus the logarithm of the largest probability: the order of Eq. 17, without its ties at 1."""
    return -special.log_softmax(logits.astype(np.float64), axis=1).max(axis=1)


def _encoder_ood_scores(network: CGEncoder, validation: Arrays, test: Arrays) -> Arrays:
    """The distance from the class's Gaussian and the error of reconstruction, each alone and with an equal say."""
    means = network.means.detach().cpu().numpy()

    def scores(data: Arrays, rows: Array) -> Array:
        features = data["features"][rows]
        distance = ((features[:, :LATENT] - means[data["label"][rows]]) ** 2).sum(axis=1)
        return np.log(np.stack((distance, features[:, -1]), axis=1))

    out = np.empty((len(test["label"]), 2))
    for label, group in np.unique(np.stack((test["label"], test["group"]), axis=1), axis=0):
        rows = (test["label"] == label) & (test["group"] == group)
        usual = scores(validation, rejection.members(validation, label, group))
        out[rows] = rejection.scaled(scores(test, rows), usual)
    return {"cg-encoder": out.sum(axis=1)} | dict(zip(ENCODER_SCORES, out.T, strict=True))


def _our_ood_scores(network: Network, cell: Cell, test: Arrays, work: Path, stage: Stage) -> tuple[Arrays, Result]:
    data = {part: outputs(network, cell, part, stage) for part in ("training", "validation")} | {"test": test}
    box, groups = choosing.choose(cell, data["validation"]["logits"], work, stage)
    for part in data:
        advance = stage(f"Views of {part} examples", len(_names(cell, part)))
        vectors: list[Array] = []
        for name in _names(cell, part):
            vectors.extend(class_features(name, part, count_of(cell, part), cell.seed, box, work))
            advance(1)
        data[part] = _grouped(data[part], cell, part, groups) | {"views": np.concatenate(vectors)}
    parts = rejection.ood_scores(*data.values())
    scores = {"ours": parts @ rejection.WEIGHTS, **dict(zip(rejection.SCORES, parts.T, strict=True))}
    return scores, {"chosen": asdict(box) | {"group_edges_db": groups.edges_db}}


def ood_scores(network: Network, cell: Cell, test: Arrays, work: Path, stage: Stage) -> tuple[Arrays, Result]:
    """The method's score under its name, larger for stranger, and the settings that it chose.

    `ours` and `cg-encoder` also give their parts, and `ours` gives HCPL's own score.
    """
    if isinstance(network, CGEncoder):
        groups = choosing.equal_groups(cell, _ENCODER_GROUPS)
        validation = _grouped(outputs(network, cell, "validation", stage), cell, "validation", groups)
        return _encoder_ood_scores(network, validation, _grouped(test, cell, "test", groups)), {}
    if cell.method == "gcpl":
        return {cell.method: -test["logits"].max(axis=1)}, {}
    scores, chosen = _our_ood_scores(network, cell, test, work, stage) if cell.method == "ours" else ({}, {})
    return scores | {cell.trained_as.method: doubt(test["logits"])}, chosen
