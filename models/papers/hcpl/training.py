"""Train a cell's network on its known classes, with the optimiser of section 5.1."""

import zlib
from functools import partial
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from models.papers.hcpl import jammers
from models.papers.hcpl.cells import Cell
from models.papers.hcpl.methods import Network, build
from models.papers.store import Advance
from models.training.optimise import Passes, cosine, descend

_BATCH = 128


def stepped(epochs: int, done: float) -> float:
    """The published schedule."""
    return 0.3 ** (int(done * epochs) // 16)


def trained(cell: Cell, device: torch.device, checkpoint: Path, compiled: bool, advance: Advance) -> Network:
    """Goes on from the checkpoint; a finished one is only loaded."""
    seed = zlib.crc32(repr((cell.seed, cell.unknown)).encode())
    torch.manual_seed(seed)
    network = build(cell).to(device)
    forward = torch.compile(network, dynamic=False) if compiled else network
    series = np.stack([jammers.examples(name, "training", cell.examples, cell.seed) for name in cell.known])
    inputs = torch.from_numpy(series).view(-1, 1, jammers.SAMPLES).to(device)
    labels = torch.arange(len(inputs), device=device) // (len(inputs) // len(cell.known))

    def loss_of(batch: Tensor) -> Tensor:
        features = forward(inputs[batch])
        with torch.autocast(device.type, enabled=False):
            return network.loss(features, labels[batch])

    optimiser = torch.optim.SGD(network.parameters(), lr=0.01, momentum=0.9, weight_decay=1e-4)
    schedule = cosine if cell.schedule == "short" else partial(stepped, cell.epochs)
    passes = Passes(len(inputs), cell.epochs, _BATCH, seed, is_regular=True)
    descend(network, optimiser, schedule, loss_of, passes, checkpoint, advance)
    return network
