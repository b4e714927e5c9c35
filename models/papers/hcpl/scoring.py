"""What a trained network makes of the test examples: a class for each, and each method's score of strangeness."""

from pathlib import Path

import numpy as np
import torch
from scipy import special

from models import views
from models.arrays import Array
from models.hafrnet import PrototypeNet, ReuseBlock
from models.papers import rejection
from models.papers.hcpl import boxing, jammers
from models.papers.hcpl.cells import Cell
from models.papers.hcpl.cg_encoder import LATENT, CGEncoder
from models.papers.hcpl.methods import Network
from models.papers.store import Advance, Arrays, Stage, kept
from models.training.optimise import half_precision

_BATCH = 50
# A score is judged against examples of like estimated JNR. The true one is never used.
_GROUP_EDGES_DB = (-5, 0, 5)
_CALIBRATION_SHARE = 5


@torch.inference_mode()
def _forward(network: Network, series: Array, with_hidden: bool) -> Arrays:
    device, pooled = next(network.parameters()).device, []
    blocks = [module for module in network.modules() if with_hidden and isinstance(module, ReuseBlock)]
    hooks = [b.register_forward_hook(lambda _, __, out: pooled.append(out.float().mean(dim=(2, 3)))) for b in blocks]
    with half_precision(device):
        features = torch.cat([network(batch[:, None]) for batch in torch.from_numpy(series).to(device).split(_BATCH)])
    for hook in hooks:
        hook.remove()
    out = {"features": features, "logits": network.logits(features)}
    if blocks:
        out["hidden"] = torch.cat([torch.cat(pooled[k :: len(blocks)]) for k in range(len(blocks))], dim=1)
    return {name: tensor.cpu().numpy() for name, tensor in out.items()}


def _count(cell: Cell, part: str) -> int:
    return -(-cell.examples // _CALIBRATION_SHARE) if part == "validation" else cell.examples


def _one_class(network: Network, cell: Cell, name: str, part: str, work: Path, advance: Advance) -> Arrays:
    count = _count(cell, part)
    series = jammers.examples(name, part, count, cell.seed).reshape(-1, jammers.SAMPLES)
    out = _forward(network, series, cell.method == "ours")
    if cell.method in ("ours", "cg-encoder"):
        out["group"] = np.digitize(boxing.estimated_jnr_db(series), _GROUP_EDGES_DB)
    if cell.method == "ours":
        out |= class_views(name, part, count, cell.seed, work)
    advance(len(series))
    return out


def class_views(name: str, part: str, count: int, seed: int, work: Path) -> Arrays:
    """They depend on no network, so all splits share them."""

    def make() -> Arrays:
        series = jammers.examples(name, part, count, seed).reshape(-1, jammers.SAMPLES)
        return {"views": np.array([views.views(cut) for cut in boxing.cut_outs(series)], np.float16)}

    return kept(work / f"views{views.VERSION}_{name}_{part}_n{count}_seed{seed}.safetensors", make)


def outputs(network: Network, cell: Cell, part: str, work: Path, stage: Stage) -> Arrays:
    """Rows in the order class, JNR, example. Only the test has the unknown classes, after the known ones.

    `label` is the predicted class in the test, and the true one elsewhere.
    """
    names = cell.known + cell.unknown if part == "test" else cell.known
    each = len(jammers.JNRS_DB) * _count(cell, part)
    advance = stage(f"Scoring {part} examples", len(names) * each)
    classes = [_one_class(network, cell, name, part, work, advance) for name in names]
    out = {key: np.concatenate([rows.pop(key) for rows in classes]) for key in list(classes[0])}
    return out | {"label": out["logits"].argmax(axis=1) if part == "test" else np.arange(len(names)).repeat(each)}


def doubt(logits: Array) -> Array:
    """Minus the logarithm of the largest probability: the order of Eq. 17, without its ties at 1."""
    return -special.log_softmax(logits.astype(np.float64), axis=1).max(axis=1)


def _encoder_strangeness(network: CGEncoder, validation: Arrays, test: Arrays) -> Array:
    """The distance from the class's Gaussian and the error of reconstruction, with an equal say."""
    means = network.means.detach().cpu().numpy()

    def scores(data: Arrays, rows: Array) -> Array:
        features = data["features"][rows]
        distance = ((features[:, :LATENT] - means[data["label"][rows]]) ** 2).sum(axis=1)
        return np.log(np.stack((distance, features[:, -1]), axis=1))

    out = np.empty(len(test["label"]))
    for label, group in np.unique(np.stack((test["label"], test["group"]), axis=1), axis=0):
        rows = (test["label"] == label) & (test["group"] == group)
        usual = scores(validation, rejection.members(validation, label, group))
        out[rows] = rejection.scaled(scores(test, rows), usual).sum(axis=1)
    return out


def strangeness(network: Network, cell: Cell, test: Arrays, work: Path, stage: Stage) -> Arrays:
    """The method's score under its name, larger for stranger. `ours` also gives its parts, and HCPL's own score."""
    if isinstance(network, CGEncoder):
        return {cell.method: _encoder_strangeness(network, outputs(network, cell, "validation", work, stage), test)}
    if cell.method == "gcpl":
        return {cell.method: -test["logits"].max(axis=1)}
    own = doubt(test["logits"])
    if isinstance(network, PrototypeNet) and cell.method == "ours":
        training, validation = (outputs(network, cell, part, work, stage) for part in ("training", "validation"))
        parts = rejection.strangeness(training, validation, test)
        return {"ours": parts @ rejection.WEIGHTS, "hafrnet": own, **dict(zip(rejection.SCORES, parts.T, strict=True))}
    return {cell.method: own}
