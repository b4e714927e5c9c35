"""A trained network in the form that runs fastest."""

import copy
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval, fuse_linear_bn_eval

from models.devices import has_bfloat16


def fastest_precision(device: torch.device) -> torch.dtype:
    """Half precision where the hardware has it."""
    if device.type == "cuda":
        return torch.float16
    return torch.bfloat16 if has_bfloat16(device) else torch.float32


def _fold(module: nn.Module) -> None:
    for sequence in [each for each in module.modules() if isinstance(each, nn.Sequential)]:
        for index in reversed(range(len(sequence))):
            layer = sequence[index]
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d):
                fuse: Any = fuse_linear_bn_eval if isinstance(layer, nn.BatchNorm1d) else fuse_conv_bn_eval
                sequence[index - 1] = fuse(sequence[index - 1], layer)
            if isinstance(layer, nn.BatchNorm1d | nn.BatchNorm2d | nn.Dropout):
                del sequence[index]


class Folded(nn.Module):
    """A copy with each batch norm folded into the layer before it, channels-last, at `fastest_precision`."""

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.precision = fastest_precision(next(network.parameters()).device)
        self.network = copy.deepcopy(network).eval()
        _fold(self.network)
        self.network.to(dtype=self.precision, memory_format=torch.channels_last)  # type: ignore[call-overload]

    def forward(self, x: Tensor) -> Tensor:
        return self.network(x.to(self.precision)).float()
