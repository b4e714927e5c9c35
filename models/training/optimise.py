"""The training loop that all networks share, with a checkpoint after each epoch."""

import copy
import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from models.dsp.devices import has_bfloat16, record
from models.recognition import modelfile
from models.training.recipe import Recipe

_WARM_UP = 0.05


@dataclass(frozen=True)
class Passes:
    """With `is_regular`, all batches have one size and the loss never leaves the device, so a GPU can replay a step."""

    examples: int
    epochs: int
    batch: int
    seed: int
    is_regular: bool = False


def half_precision(device: torch.device) -> torch.autocast:
    return torch.autocast(device.type, torch.bfloat16, enabled=has_bfloat16(device), cache_enabled=False)


def cosine(done: float) -> float:
    """The share of the full learning rate when this share of the run is done: a short warm-up, then a cosine."""
    return min(done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2)


def _save(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer, epochs_done: int) -> None:
    tensors = {f"network.{name}": tensor for name, tensor in network.state_dict().items()}
    for index, state in optimiser.state_dict()["state"].items():
        tensors |= {f"optimiser.{index}.{name}": tensor for name, tensor in state.items()}
    modelfile.write(
        path, {name: tensor.cpu().numpy() for name, tensor in tensors.items()}, {"epochs_done": epochs_done}
    )


def _resume(path: Path, network: nn.Module, optimiser: torch.optim.Optimizer) -> int:
    if not path.exists():
        return 0
    arrays, card = modelfile.read(path)

    def tensors(prefix: str) -> dict[str, Tensor]:
        return {name: torch.tensor(array) for name, array in modelfile.section(prefix, arrays).items()}

    network.load_state_dict(tensors("network"))
    saved = optimiser.state_dict()
    saved["state"] = {
        index: tensors(f"optimiser.{index}") for group in saved["param_groups"] for index in group["params"]
    }
    optimiser.load_state_dict(saved)
    return int(card["epochs_done"])


def _recorded(work: Callable[[Tensor], None], network: nn.Module, batch: int) -> Callable[[Tensor], None]:
    """As one CUDA graph. Launching a small network's kernels one by one takes longer than running them."""
    indices = torch.arange(batch, device=next(network.parameters()).device)
    state = copy.deepcopy(network.state_dict())
    graph = record(lambda: work(indices))[0]
    network.load_state_dict(state)

    def replay(chosen: Tensor) -> None:
        indices.copy_(chosen)
        graph.replay()

    return replay


def descend(
    network: nn.Module,
    optimiser: torch.optim.Optimizer,
    schedule: Callable[[float], float],
    loss_of: Callable[[Tensor], Tensor],
    passes: Passes,
    checkpoint: Path,
    advance: Callable[[int], None],
) -> None:
    """Train from where the checkpoint stands, and leave the network in evaluation mode.

    Args:
        schedule: From the share of the run that is done to the share of each group's learning rate.
        loss_of: Takes the indices of a batch.
        advance: Counts examples.
    """
    device = next(network.parameters()).device
    rates = [group["lr"] for group in optimiser.param_groups]
    first_epoch = _resume(checkpoint, network, optimiser)
    advance(first_epoch * passes.examples)
    steps = max(1, passes.examples // passes.batch)
    network.train()

    def find_gradients(batch: Tensor) -> None:
        with half_precision(device):
            loss = loss_of(batch)
        optimiser.zero_grad()
        loss.backward()
        nn.utils.clip_grad_norm_(network.parameters(), 2.0)

    size = min(passes.batch, passes.examples) if passes.is_regular else None
    is_replayed = device.type == "cuda" and first_epoch < passes.epochs
    work = _recorded(find_gradients, network, size) if size and is_replayed else find_gradients
    for epoch in range(first_epoch, passes.epochs):
        # Seeded by epoch, so that a resumed run ends with the weights of an unbroken one.
        torch.manual_seed(int(np.random.default_rng([passes.seed, epoch]).integers(1 << 62)))
        for step, batch in enumerate(torch.randperm(passes.examples).to(device).tensor_split(steps)):
            share = schedule((epoch * steps + step + 1) / (passes.epochs * steps + 1))
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * share
            work(batch[:size])
            optimiser.step()
            advance(len(batch))
        _save(checkpoint, network, optimiser, epoch + 1)
    network.eval()


def optimise(
    network: nn.Module,
    paces: list[tuple[list[nn.Parameter], float]],
    loss_of: Callable[[Tensor], Tensor],
    recipe: Recipe,
    checkpoint: Path,
    advance: Callable[[int], None],
) -> None:
    """AdamW under a cosine schedule. `paces` are the parameters in groups, each with its share of the learning rate."""
    groups = [{"params": parameters, "lr": recipe.learning_rate * pace} for parameters, pace in paces]
    passes = Passes(recipe.examples, recipe.epochs, recipe.batch, recipe.seed)
    descend(network, torch.optim.AdamW(groups, weight_decay=0.05), cosine, loss_of, passes, checkpoint, advance)
