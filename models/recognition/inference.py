"""A trained network in the form that runs fastest."""

import copy
import threading
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval, fuse_linear_bn_eval

from models.dsp.devices import has_bfloat16, record

_FEWEST_REPLAYED, _MOST_REPLAYED = 16, 256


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
    """A copy with each batch norm folded into the layer before it, channels-last, at `fastest_precision`.

    On a GPU a small batch is replayed as a CUDA graph, since launching its kernels takes longer than running them.
    """

    def __init__(self, network: nn.Module) -> None:
        super().__init__()
        self.precision = fastest_precision(next(network.parameters()).device)
        self.network = copy.deepcopy(network).eval()
        _fold(self.network)
        self.network.to(dtype=self.precision, memory_format=torch.channels_last)  # type: ignore[call-overload]
        self._graphs: dict[int, tuple[Tensor, torch.cuda.CUDAGraph, Tensor]] = {}
        self._replaying = threading.Lock()

    @torch.inference_mode()
    def forward(self, x: Tensor) -> Tensor:
        if not x.is_cuda or len(x) > _MOST_REPLAYED:
            return self._run(x)
        size = max(_FEWEST_REPLAYED, 1 << (len(x) - 1).bit_length())
        with self._replaying:
            if size not in self._graphs:
                blank = x.new_zeros(size, *x.shape[1:])
                self._graphs[size] = (blank, *record(lambda: self._run(blank)))
            inputs, graph, outputs = self._graphs[size]
            inputs[: len(x)] = x
            graph.replay()
            return outputs[: len(x)].clone()

    def _run(self, x: Tensor) -> Tensor:
        return self.network(x.to(self.precision)).float()
