"""HAFRNet and hollow convolutional prototype learning (HCPL), after Applied Sciences 12(9) 4380, 2022.

Series are held as [batch, channels, 1, time] in channels-last order: the 2-D kernels are the fast ones.
"""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.dsp.cutout import WINDOW_SAMPLES

FEATURES = 16
_COMPRESSION = 8


def as_rows(x: Tensor) -> Tensor:
    """[batch, channels, time] in the layers' layout. `contiguous` would leave a single channel in the slow one."""
    return x[:, :, None, :].clone(memory_format=torch.channels_last)


def _convolution(inputs: int, outputs: int, size: int, stride: int = 1) -> nn.Sequential:
    return nn.Sequential(
        nn.Conv2d(inputs, outputs, (1, size), (1, stride), (0, size // 2), bias=False),
        nn.BatchNorm2d(outputs),
        nn.ReLU(inplace=True),
    )


def _bottleneck(width: int) -> nn.Sequential:
    narrow = width // _COMPRESSION
    return nn.Sequential(
        nn.Linear(width, narrow, bias=False), nn.ReLU(), nn.Linear(narrow, width, bias=False), nn.Sigmoid()
    )


class HybridAttention(nn.Module):
    """HDAM (Eq. 6-11): weighs each point by the product of a time-wise and a channel-wise attention."""

    def __init__(self, channels: int, length: int) -> None:
        super().__init__()
        self.over_time = _bottleneck(length)
        self.over_channels = _bottleneck(channels)

    def forward(self, x: Tensor) -> Tensor:
        # Seen in the order of its memory, so that the result and the gradients stay channels-last.
        points = x.permute(0, 2, 3, 1)
        by_time = self.over_time(points.mean(dim=(1, 3)))[:, None, :, None]
        by_channel = self.over_channels(points.mean(dim=(1, 2)))[:, None, None, :]
        return (points * by_time * by_channel).permute(0, 3, 1, 2)


class ReuseBlock(nn.Module):
    """Halves the length and doubles the channels: new features beside the old ones, aligned in time."""

    def __init__(self, channels: int, length: int, attention: bool = True) -> None:
        super().__init__()
        self.main = nn.Sequential(
            _convolution(channels, channels, 7, 2),
            _convolution(channels, channels, 7),
            HybridAttention(channels, length // 2) if attention else nn.Identity(),
        )
        self.shortcut = nn.Sequential(nn.AvgPool2d((1, 4), (1, 2), (0, 1)), _convolution(channels, channels, 1))

    def forward(self, x: Tensor) -> Tensor:
        return torch.cat((self.main(x), self.shortcut(x)), dim=1)


def plain_block(channels: int, length: int) -> nn.Module:
    """The block of the paper's CNN (Figure 6b), which has neither shortcut nor attention."""
    return nn.Sequential(_convolution(channels, channels, 7, 2), _convolution(channels, 2 * channels, 7))


class HAFRNet(nn.Module):
    """[batch, channels, 1024] to [batch, features]. Another `block(channels, length)` gives FRNet or the CNN."""

    def __init__(
        self, channels: int, block: Callable[[int, int], nn.Module] = ReuseBlock, features: int = FEATURES
    ) -> None:
        super().__init__()
        self.features = features
        self.layers = nn.Sequential(
            _convolution(channels, 32, 7, 2),
            block(32, WINDOW_SAMPLES // 2),
            block(64, WINDOW_SAMPLES // 4),
            block(128, WINDOW_SAMPLES // 8),
            nn.AvgPool2d((1, 4)),
            nn.Flatten(),
            nn.Linear(256 * WINDOW_SAMPLES // 64, features),
        )

    def forward(self, x: Tensor) -> Tensor:
        return self.layers(as_rows(x))


def directions(count: int, features: int) -> Tensor:
    """Unit vectors: at right angles where there is room, and otherwise evenly round a circle."""
    if count <= features:
        return nn.init.orthogonal_(torch.empty(count, features))
    angles = 2 * torch.pi * torch.randperm(count) / count
    return functional.pad(torch.stack((angles.cos(), angles.sin()), dim=1), (0, features - 2))


class PrototypeNet(nn.Module):
    """HAFRNet with one learned prototype per class, and the radius that they are drawn to."""

    ALPHA = 1.0
    CENTER_WEIGHT = 0.3
    RADIUS_WEIGHT = 0.1
    # At the network's own pace, the centre loss pulls the prototypes of classes that are not yet told apart into one.
    PROTOTYPE_PACE = 0.02

    def __init__(self, channels: int, classes: int, extractor: HAFRNet | None = None) -> None:
        super().__init__()
        self.extractor = HAFRNet(channels) if extractor is None else extractor
        self.prototypes = nn.Parameter(2.5 * directions(classes, self.extractor.features))
        self.radius = nn.Parameter(torch.tensor(2.5))

    def paces(self) -> list[tuple[list[nn.Parameter], float]]:
        """Its parameters in groups, each with its share of the learning rate."""
        return [(list(self.extractor.parameters()), 1.0), ([self.prototypes, self.radius], self.PROTOTYPE_PACE)]

    def forward(self, x: Tensor) -> Tensor:
        return self.extractor(x).float()

    def logits(self, features: Tensor) -> Tensor:
        """The exponents of Eq. 16."""
        return self.ALPHA * features @ self.prototypes.T

    def loss(self, features: Tensor, labels: Tensor) -> Tensor:
        """The inner-product cross-entropy, the centre loss and the radius loss.

        A label past the last class marks an outlier. Its prototype is the origin, the hollow that HCPL leaves free,
        and it should favour no class.
        """
        classes = len(self.prototypes)
        own = functional.one_hot(labels, classes + 1)[:, :classes].float()
        is_known = own.sum(dim=1)
        targets = own + (1 - is_known)[:, None] / classes
        prototypes = own @ self.prototypes
        center = ((features - prototypes) ** 2).sum(dim=1).mean()
        radius = (own @ (self.prototypes.norm(dim=1) - self.radius) ** 2).mean()
        return (
            functional.cross_entropy(self.logits(features), targets)
            + self.CENTER_WEIGHT * center
            + self.RADIUS_WEIGHT * radius
        )
