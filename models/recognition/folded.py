"""The trained networks on a processor, as matrix products with each batch norm folded into its layer.

They give what the torch modules of `mlp` and `hafrnet` give. A live band has a cut-out or two at a time, for which
torch's cost for each call is several times the arithmetic, and importing torch takes longer than analysing most files.
"""

from collections.abc import Callable, Sequence
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from scipy import special

from models.core.arrays import IQ, Array
from models.dsp.kernels.products import ROWS_AT_ONCE, Layer
from models.recognition.modelfile import section

if TYPE_CHECKING:
    from models.recognition.inference import TorchHafrnet

MOST_DEVIATIONS = 6
"""A dense network clips its standardised inputs to this."""

_NORM_EPSILON = 1e-5
_DENSE_LAYERS, _BLOCKS = (1, 5, 9, 13, 17), (1, 2, 3)


def _normed(state: dict[str, Array], sequence: str, index: int = 0, is_rectified: bool = True) -> Layer:
    """The layer at this index of a sequence, and the batch norm after it. A convolution's inputs are tap by tap."""
    weight, norm = state[f"{sequence}.{index}.weight"], section(f"{sequence}.{index + 1}", state)
    scale = norm["weight"] / np.sqrt(norm["running_var"] + np.float32(_NORM_EPSILON))
    by_output = np.moveaxis(weight, 1, -1).reshape(len(weight), -1) * scale[:, None]
    return Layer(by_output.T, norm["bias"] - norm["running_mean"] * scale, is_rectified)


def _gelu(x: Array) -> Array:
    return x * special.ndtr(x)


class FoldedDense:
    """From [examples, features] to the 32-wide layer and the logits."""

    def __init__(self, state: dict[str, Array]) -> None:
        self._mean, self._scale = state["mean"], state["scale"]
        self._body = [_normed(state, "body", index, is_rectified=False) for index in _DENSE_LAYERS]
        self._head = [(state[f"head.{index}.weight"].T, state[f"head.{index}.bias"]) for index in (0, 2)]

    def __call__(self, feature_batch: Array) -> tuple[Array, Array]:
        count = len(feature_batch)
        x = np.zeros((count + -count % ROWS_AT_ONCE, len(self._mean)), np.float32)
        x[:count] = ((feature_batch - self._mean) / self._scale).clip(-MOST_DEVIATIONS, MOST_DEVIATIONS)
        for layer in self._body:
            x = layer(x, len(x), x.shape[1])
            x[:count] = _gelu(x[:count])
        (inner, inner_bias), (outer, outer_bias) = self._head
        return x[:count], _gelu(x[:count] @ inner + inner_bias) @ outer + outer_bias


def _convolved(x: Array, layer: Layer, stride: int = 1) -> Array:
    """Of [time, channels]."""
    length, channels = x.shape
    reach = layer.inputs // channels // 2
    padded = np.zeros((length + 2 * reach, channels), np.float32)
    padded[reach : reach + length] = x
    return layer(padded, length // stride, stride * channels)


def _attention(means: Array, down: Array, up: Array) -> Array:
    return special.expit(up @ np.maximum(down @ means, 0))


class _Block:
    """As `hafrnet.ReuseBlock`, for one window."""

    def __init__(self, state: dict[str, Array]) -> None:
        self._first, self._second, self._shortcut = (
            _normed(state, name) for name in ("main.0", "main.1", "shortcut.1")
        )
        self._over_time, self._over_channels = (
            [state[f"main.2.{name}.{index}.weight"] for index in (0, 2)] for name in ("over_time", "over_channels")
        )
        length, channels = len(self._over_time[1]), len(self._over_channels[1])
        self._time_mean, self._channel_mean = (np.full(size, 1 / size, np.float32) for size in (length, channels))

    def __call__(self, x: Array) -> Array:
        main = _convolved(_convolved(x, self._first, 2), self._second)
        by_time = _attention(main @ self._channel_mean, *self._over_time)
        main *= _attention(self._time_mean @ main, *self._over_channels)
        main *= by_time[:, None]
        pooled = x[::2] + x[1::2]
        pooled[1:] += x[1:-1:2]
        pooled[:-1] += x[2::2]
        pooled *= 0.25
        return np.concatenate((main, self._shortcut(pooled, *pooled.shape)), axis=1)


class FoldedHafrnet:
    """From [windows, channels, 1024] to the logits of HCPL's prototypes."""

    def __init__(self, state: dict[str, Array]) -> None:
        self._state, layers = state, section("extractor.layers", state)
        self._stem = _normed(layers, "0")
        self._blocks = [_Block(section(str(index), layers)) for index in _BLOCKS]
        # The last pooling, the linear layer and the prototypes are one linear map.
        prototypes, channels = state["prototypes"], 2 * len(layers["3.main.0.0.weight"])
        by_point = (prototypes @ layers["6.weight"]).reshape(len(prototypes), channels, -1).transpose(0, 2, 1)
        self._weight = np.repeat(by_point / 4, 4, axis=1).reshape(len(prototypes), -1)
        self._bias = prototypes @ layers["6.bias"]

    def __call__(self, windows: Array) -> Array:
        logits = []
        for window in windows:
            x = _convolved(window.T, self._stem, 2)
            for block in self._blocks:
                x = block(x)
            logits.append(self._weight @ x.ravel() + self._bias)
        return np.array(logits)

    def count_windows(self, pieces: Sequence[IQ]) -> Callable[[], Array]:
        """Every window of a span makes large batches, on which torch is the faster."""
        return self._in_torch.count_windows(pieces)

    @cached_property
    def _in_torch(self) -> "TorchHafrnet":
        from models.recognition.inference import TorchHafrnet

        return TorchHafrnet.of(self._state, "cpu")
