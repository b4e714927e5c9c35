"""The trained networks in torch, from arrays to arrays: on a GPU, in training, and for every window of a span."""

import copy
import threading
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from torch import Tensor, nn
from torch.nn.utils.fusion import fuse_conv_bn_eval, fuse_linear_bn_eval

from models.core.arrays import IQ, Array
from models.dsp.devices import download, has_bfloat16, record, upload
from models.recognition.hafrnet import PrototypeNet
from models.recognition.mlp import FeatureNet
from models.recognition.span_windows import count_classes
from models.recognition.windows import CHANNELS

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


class Fused(nn.Module):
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


def load_weights(network: nn.Module, state: dict[str, Array]) -> None:
    network.load_state_dict({name: torch.tensor(array) for name, array in state.items()})
    network.eval()


def _on_device(network: nn.Module, array: Array) -> Tensor:
    return upload([array], next(network.parameters()).device).float()


@dataclass(frozen=True)
class TorchDense:
    """As `FoldedDense`."""

    network: FeatureNet

    @classmethod
    def of(cls, state: dict[str, Array], device: str) -> Self:
        network = FeatureNet(len(state["mean"]), len(state["head.2.bias"]))
        load_weights(network, state)
        network.body = Fused(network.to(device).body)  # type: ignore[assignment]
        return cls(network)

    @torch.inference_mode()
    def __call__(self, feature_batch: Array) -> tuple[Array, Array]:
        narrow, logits = self.network(_on_device(self.network, feature_batch))
        return narrow.cpu().numpy(), logits.cpu().numpy()


@dataclass(frozen=True)
class TorchHafrnet:
    """As `FoldedHafrnet`."""

    network: PrototypeNet

    @classmethod
    def of(cls, state: dict[str, Array], device: str) -> Self:
        """This limits torch to one thread, for the reason that `load_recognisers` gives."""
        torch.set_num_threads(1)
        network = PrototypeNet(CHANNELS, len(state["prototypes"]))
        load_weights(network, state)
        network.extractor = Fused(network.to(device).extractor)  # type: ignore[assignment]
        return cls(network)

    @torch.inference_mode()
    def __call__(self, windows: Array) -> Array:
        return self.network.logits(self.network(_on_device(self.network, windows))).cpu().numpy()

    def count_windows(self, pieces: Sequence[IQ]) -> Callable[[], Array]:
        return download(count_classes(self.network, pieces))
