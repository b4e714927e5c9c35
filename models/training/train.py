"""Generate examples, train a network, fit its rejection and write the model file."""

import hashlib
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn import functional

from models.core.arrays import Array
from models.dsp import cutout
from models.recognition import features, forests, modelfile
from models.recognition.distance import ClassSpread
from models.recognition.hafrnet import PrototypeNet
from models.recognition.inference import TorchDense, TorchHafrnet, load_weights
from models.recognition.mlp import FeatureNet
from models.recognition.novelty import Judged, Novelty
from models.recognition.recognisers import JammingScorer, Scores, WaveformScorer
from models.recognition.windows import CHANNELS, ODD_CHANNELS
from models.training.dataset import WINDOW_STEP, Examples, generate
from models.training.optimise import optimise
from models.training.recipe import Recipe
from models.training.recorded import Recorded

Advance = Callable[[int], None]
Stage = Callable[[str, int], Advance]
Fitted = tuple[dict[str, Array], Callable[[Examples], Scores]]

_ADVISER_PASSES = 3
_FIT_LEAST_SNR_DB = 3
_FIT_MOST_EXAMPLES = 12_000


@dataclass(frozen=True)
class Model:
    arrays: dict[str, Array]
    score: Callable[[Examples], Scores]
    novelty: Novelty
    accuracy_from_10_db: float


def work_folder(root: Path, recipe: Recipe) -> Path:
    """Named for the recipe and for the code that makes examples, so that a run never resumes on stale ones."""
    digest = hashlib.sha256(repr(recipe).encode())
    for source in sorted(Path(__file__).parents[1].rglob("*.py")):
        digest.update(source.read_bytes())
    return root / f"{recipe.recogniser}-{digest.hexdigest()[:12]}"


def _stored(network: nn.Module, prefix: str = "network") -> dict[str, Array]:
    """Matrices in half precision. The network takes the rounded values, so that it is calibrated as it ships."""
    state = {f"{prefix}.{name}": tensor.cpu().numpy() for name, tensor in network.state_dict().items()}
    arrays = {name: array.astype(np.float16) if array.ndim > 1 else array.copy() for name, array in state.items()}
    load_weights(network, modelfile.section(prefix, arrays))
    return arrays


def _by_class(data: Examples, recipe: Recipe) -> list[Array]:
    """The features of each class's clear examples. A class that has none, being left out, borrows everyone's."""
    labels = np.where((data["snr_db"] >= _FIT_LEAST_SNR_DB) & ~data["is_crowded"], data["label"], -1)
    members = [np.flatnonzero(labels == k) for k in range(len(recipe.classes))]
    return [data["views"][m[:_FIT_MOST_EXAMPLES] if len(m) > 1 else slice(1000)].astype(np.float32) for m in members]


def _stored_spread(spread: ClassSpread) -> dict[str, Array]:
    return modelfile.pack("spread", spread) | {"spread.axes": spread.axes.astype(np.float16)}


def _feature_network(
    recipe: Recipe, data: Examples, device: torch.device, checkpoint: Path, advance: Advance
) -> FeatureNet:
    invented = data.get("invented_views", data["views"][:0])
    inputs = torch.from_numpy(np.concatenate((data["views"], invented))).to(device)
    labels = torch.from_numpy(np.append(data["label"], np.full(len(invented), len(recipe.classes)))).to(device)
    is_crowded = torch.from_numpy(np.pad(data["is_crowded"], (0, len(invented)))).float().to(device)
    # One output for each class, one for outliers, and for waveforms one that tells a crowd from one transmitter.
    named = len(recipe.classes) + 1
    network = FeatureNet(inputs.shape[1], named + (recipe.recogniser == "waveform")).to(device)
    network.mean.copy_(inputs[:50_000].float().mean(dim=0))
    network.scale.copy_(inputs[:50_000].float().std(dim=0) + 1e-3)

    def loss_of(batch: Tensor) -> Tensor:
        logits = network(inputs[batch].float())[1]
        loss = functional.cross_entropy(logits[:, :named], labels[batch], label_smoothing=0.01)
        if logits.shape[1] > named:
            loss = loss + functional.binary_cross_entropy_with_logits(logits[:, named], is_crowded[batch])
        return loss

    optimise(
        network,
        [(list(network.parameters()), 1.0)],
        loss_of,
        replace(recipe, examples=len(inputs)),
        checkpoint,
        advance,
    )
    return network


def _fit_waveform(recipe: Recipe, data: Examples, device: torch.device, checkpoint: Path, advance: Advance) -> Fitted:
    network = _feature_network(recipe, data, device, checkpoint, advance)
    arrays = _stored(network)
    by_class, dense = _by_class(data, recipe), TorchDense(network)
    scorer = WaveformScorer(
        dense,
        forests.Forests.of([forests.grow(dense(each)[0], recipe.seed) for each in by_class]),
        ClassSpread.fit(by_class),
        recipe.classes,
    )
    arrays |= modelfile.pack("forests", scorer.forests) | _stored_spread(scorer.spread)
    return arrays, lambda part: scorer.score(part["views"].astype(np.float32))


def _varied(windows: Tensor) -> Tensor:
    """Another carrier phase, and half of the time the mirrored spectrum."""
    turn = 2 * torch.pi * torch.rand(len(windows), 1, device=windows.device)
    i, q = windows[:, 0].clone(), windows[:, 1].clone()
    windows[:, 0], windows[:, 1] = i * turn.cos() - q * turn.sin(), i * turn.sin() + q * turn.cos()
    windows[:, list(ODD_CHANNELS)] *= torch.randint(2, (len(windows), 1, 1), device=windows.device) * 2 - 1
    return windows


def _fit_jamming(recipe: Recipe, data: Examples, device: torch.device, checkpoint: Path, advance: Advance) -> Fitted:
    inputs, labels = torch.from_numpy(data["windows"]).to(device), torch.from_numpy(data["label"]).to(device)
    network = PrototypeNet(CHANNELS, len(recipe.classes)).to(device)

    def loss_of(batch: Tensor) -> Tensor:
        latent = network(_varied(inputs[batch].float() * WINDOW_STEP))
        with torch.autocast(device.type, enabled=False):
            return network.loss(latent, labels[batch])

    optimise(network, network.paces(), loss_of, recipe, checkpoint, advance)
    # The dense network is cheap, and takes more passes in larger batches.
    longer = replace(recipe, epochs=_ADVISER_PASSES * recipe.epochs, batch=4 * recipe.batch)
    adviser = _feature_network(longer, data, device, checkpoint.with_name("adviser.safetensors"), lambda count: None)
    arrays = _stored(network) | _stored(adviser, "adviser")
    scorer = JammingScorer(
        TorchHafrnet(network), TorchDense(adviser), ClassSpread.fit(_by_class(data, recipe)), recipe.classes
    )

    def score(part: Examples) -> Scores:
        logits = scorer.logits(list(part["windows"] * np.float32(WINDOW_STEP)))
        return scorer.score(logits, part["views"].astype(np.float32))

    return arrays | _stored_spread(scorer.spread), score


def _judged(score: Callable[[Examples], Scores], data: Examples) -> tuple[Judged, Array]:
    """The OOD scores, and whether each example is named right."""
    starts = range(0, len(data["label"]), 256)
    batches = [score({name: rows[at : at + 256] for name, rows in data.items()}) for at in starts]
    is_right = np.concatenate([batch.probabilities.argmax(axis=1) for batch in batches]) == data["label"]
    return Judged(np.concatenate([batch.ood_scores for batch in batches]), data["snr_db"], data["length"]), is_right


def fit(
    recipe: Recipe,
    data: Examples,
    held_out: Examples,
    studied: Examples,
    device: torch.device,
    work: Path,
    advance: Advance,
) -> Model:
    """Train on `data`, calibrate on the known classes of `held_out`, and weigh the OOD scores on `studied`."""
    torch.manual_seed(recipe.seed)
    fit_network = _fit_waveform if recipe.recogniser == "waveform" else _fit_jamming
    arrays, score = fit_network(recipe, data, device, work / "checkpoint.safetensors", advance)

    is_known = (held_out["label"] < len(recipe.classes)) & ~held_out["is_crowded"]
    known = {name: rows[is_known] for name, rows in held_out.items()}
    judged, is_right = _judged(score, known)
    novelty = Novelty.fit(judged, _judged(score, studied)[0])
    accuracy = float(is_right[known["snr_db"] >= 10].mean())
    return Model(arrays | modelfile.pack("novelty", novelty), score, novelty, accuracy)


def _joined(own: Examples, generated: Examples) -> Examples:
    """The user's come first, since the distances and the forests are fitted on the first of each class."""
    return generated | {name: np.concatenate((rows, generated[name])) for name, rows in own.items()}


def train(
    recipe: Recipe, device: torch.device, work: Path, out: Path, stage: Stage, own: Recorded | None = None
) -> dict[str, Any]:
    """Write the model to `out` and return its card. `stage(name, total)` gives the function that counts progress."""
    work.mkdir(parents=True, exist_ok=True)
    data = generate(recipe, "training", work, stage("Generating examples", recipe.examples))
    held_out = generate(recipe, "validation", work, stage("Generating validation examples", recipe.validation))
    data["invented_views"] = generate(
        recipe, "invented", work, stage("Generating outliers", recipe.size_of("invented"))
    )["views"]
    studied = generate(recipe, "studied", work, stage("Generating unseen kinds", recipe.size_of("studied")))
    if own:
        data, held_out = _joined(own.training, data), _joined(own.validation, held_out)
        work = work / f"recorded-{own.digest}"
        work.mkdir(exist_ok=True)
    whole = replace(recipe, examples=len(data["label"]))
    per_epoch = whole.examples + (recipe.size_of("invented") if recipe.recogniser == "waveform" else 0)
    model = fit(whole, data, held_out, studied, device, work, stage("Training", recipe.epochs * per_epoch))
    card: dict[str, Any] = {
        "recogniser": recipe.recogniser,
        "classes": recipe.classes,
        "views_version": features.VERSION,
        "cut_out": {"rate_per_width": cutout.RATE_PER_WIDTH, "fft_samples": cutout.FFT_SAMPLES},
        "recipe": asdict(recipe),
        "ood_weights": [round(float(weight), 2) for weight in model.novelty.weights],
        "trained_on": device.type,
        "validation_accuracy_from_10_db": round(model.accuracy_from_10_db, 4),
    }
    if own:
        accuracy = round(float(_judged(model.score, own.validation)[1].mean()), 4) if own.validation else None
        card["recorded"] = {"examples": len(own.training["label"]), "held_out_accuracy": accuracy}
    modelfile.write(out, model.arrays, card)
    return card
