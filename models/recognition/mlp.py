"""Dense GELU networks that narrow to 32 and 16, after arXiv 2110.00252: the paper's own, and the one that ships."""

from collections.abc import Sequence
from itertools import pairwise

import torch
from torch import Tensor, nn

from models.recognition.folded import MOST_DEVIATIONS

_WIDTHS = (1024, 512, 256, 128, 32)
_PAPER_WIDTHS = (2048, 1024, 256, 128, 32)
_DROPOUT = (0.2, 0.1, 0.05, 0.0, 0.0)


class DenseNet(nn.Module):
    """To the 32-wide layer that the forests read, and to logits. The defaults are the paper's."""

    def __init__(self, inputs: int, outputs: int, widths: Sequence[int] = _PAPER_WIDTHS, normed: bool = False) -> None:
        super().__init__()
        layers: list[nn.Module] = [nn.Dropout(0.2 if normed else 0.0)]
        for (wide, narrow), dropout in zip(pairwise((inputs, *widths)), _DROPOUT, strict=True):
            norm = nn.BatchNorm1d(narrow) if normed else nn.Identity()
            layers += [nn.Linear(wide, narrow, bias=not normed), norm, nn.GELU(), nn.Dropout(dropout)]
        self.body = nn.Sequential(*layers)
        self.head = nn.Sequential(nn.Linear(widths[-1], 16), nn.GELU(), nn.Linear(16, outputs))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        narrow = self.body(x)
        return narrow.float(), self.head(narrow).float()


class FeatureNet(DenseNet):
    """It reads the features, which it standardises."""

    mean: Tensor
    scale: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__(inputs, outputs, _WIDTHS, normed=True)
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))

    def forward(self, x: Tensor) -> tuple[Tensor, Tensor]:
        return super().forward(((x - self.mean) / self.scale).clamp(-MOST_DEVIATIONS, MOST_DEVIATIONS))
