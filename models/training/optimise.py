"""The training loop that both networks share, with a checkpoint after each epoch."""

import math
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn

from models import modelfile
from models.training.recipe import Recipe

_WARM_UP = 0.05


def _has_bfloat16(device: torch.device) -> bool:
    """Emulated, it is slower than single precision."""
    return torch.cuda.is_bf16_supported() if device.type == "cuda" else torch.cpu._is_avx512_bf16_supported()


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


def optimise(
    network: nn.Module,
    paces: list[tuple[list[nn.Parameter], float]],
    loss_of: Callable[[Tensor], Tensor],
    recipe: Recipe,
    checkpoint: Path,
    advance: Callable[[int], None],
) -> None:
    """AdamW under a cosine schedule.

    Args:
        paces: The network's parameters in groups, each with its share of the learning rate.
        loss_of: Takes the indices of a batch.
        advance: Counts examples.
    """
    device = next(network.parameters()).device
    optimiser = torch.optim.AdamW([{"params": parameters} for parameters, _ in paces], weight_decay=0.05)
    first_epoch = _resume(checkpoint, network, optimiser)
    advance(first_epoch * recipe.examples)
    steps = max(1, recipe.examples // recipe.batch)
    network.train()
    for epoch in range(first_epoch, recipe.epochs):
        # Seeded by epoch, so that a resumed run ends with the weights of an unbroken one.
        torch.manual_seed(int(np.random.default_rng([recipe.seed, epoch]).integers(1 << 62)))
        for step, batch in enumerate(torch.randperm(recipe.examples).to(device).tensor_split(steps)):
            done = (epoch * steps + step + 1) / (recipe.epochs * steps + 1)
            rate = recipe.learning_rate * min(done / _WARM_UP, (1 + math.cos(math.pi * done)) / 2)
            for group, (_, pace) in zip(optimiser.param_groups, paces, strict=True):
                group["lr"] = rate * pace
            with torch.autocast(device.type, torch.bfloat16, enabled=_has_bfloat16(device)):
                loss = loss_of(batch)
            optimiser.zero_grad()
            loss.backward()
            nn.utils.clip_grad_norm_(network.parameters(), 2.0)
            optimiser.step()
            advance(len(batch))
        _save(checkpoint, network, optimiser, epoch + 1)
    network.eval()
