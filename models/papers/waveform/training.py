"""Train the paper's network on the FFT magnitude, and ours on the features, on the seven known classes."""

from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn import functional

from models.core.arrays import Array
from models.papers.store import Advance, Arrays
from models.papers.waveform.dataset import Setup
from models.papers.waveform.signals import KNOWN
from models.recognition.mlp import DenseNet, FeatureNet
from models.training.optimise import Passes, cosine, descend

# Ours has no published schedule to keep to.
OUR_EPOCHS = 24
_HIDDEN_WIDTH = 256


def paper_network(setup: Setup) -> DenseNet:
    return DenseNet(setup.bins, len(KNOWN))


def train_paper(setup: Setup, data: Arrays, device: torch.device, checkpoint: Path, advance: Advance) -> DenseNet:
    """Sigmoid outputs, binary cross-entropy and Adamax. The published schedule keeps the rate constant."""
    torch.manual_seed(setup.seed)
    network = paper_network(setup).to(device)
    inputs = torch.from_numpy(data["spectrum"])
    targets = functional.one_hot(torch.from_numpy(data["label"]), len(KNOWN)).float().to(device)

    def loss_of(batch: Tensor) -> Tensor:
        # All 65536 bins of every example would not fit beside the network on most GPUs.
        logits = network(inputs[batch.cpu()].to(device).float())[1]
        return functional.binary_cross_entropy_with_logits(logits, targets[batch])

    schedule = cosine if setup.schedule == "short" else lambda done: 1.0
    passes = Passes(len(inputs), setup.epochs, 128, setup.seed)
    descend(network, torch.optim.Adamax(network.parameters(), 1e-3), schedule, loss_of, passes, checkpoint, advance)
    return network


def train_ours(setup: Setup, data: Arrays, device: torch.device, checkpoint: Path, advance: Advance) -> FeatureNet:
    """The shipped network, loss and optimiser, with no output for outliers."""
    torch.manual_seed(setup.seed)
    inputs, labels = torch.from_numpy(data["views"]).to(device).float(), torch.from_numpy(data["label"]).to(device)
    network = FeatureNet(inputs.shape[1], int(data["label"].max()) + 1).to(device)
    network.mean.copy_(inputs.mean(dim=0))
    network.scale.copy_(inputs.std(dim=0) + 1e-3)

    def loss_of(batch: Tensor) -> Tensor:
        return functional.cross_entropy(network(inputs[batch])[1], labels[batch], label_smoothing=0.01)

    optimiser = torch.optim.AdamW(network.parameters(), 3e-3, weight_decay=0.05)
    descend(network, optimiser, cosine, loss_of, Passes(len(inputs), OUR_EPOCHS, 512, setup.seed), checkpoint, advance)
    return network


@torch.inference_mode()
def outputs(network: DenseNet, inputs: Array) -> Arrays:
    """The layers `hidden` (256 wide) and `narrow` (32), the `predicted` class, and the log odds against it, `doubt`."""
    device, hidden = next(network.parameters()).device, []
    linear = next(k for k, layer in enumerate(network.body) if getattr(layer, "out_features", 0) == _HIDDEN_WIDTH)
    with network.body[linear + 2].register_forward_hook(lambda _, __, out: hidden.append(out)):
        narrow, logits = zip(*(network(x.to(device).float()) for x in torch.from_numpy(inputs).split(512)), strict=True)
    ranked, order = torch.cat(logits).sort(dim=1, descending=True)
    out = {"hidden": torch.cat(hidden), "narrow": torch.cat(narrow), "predicted": order[:, 0]}
    out["doubt"] = ranked[:, 1:].logsumexp(dim=1) - ranked[:, 0]
    return {name: np.asarray(tensor.cpu()) for name, tensor in out.items()}
