"""The network that reads the views, after arXiv 2110.00252: dense GELU layers that narrow to 32 and 16."""

from itertools import pairwise

import torch
from torch import Tensor, nn

_WIDTHS = (1024, 512, 256, 128, 32)
_DROPOUT = (0.2, 0.1, 0.05, 0.0, 0.0)


class ViewNet(nn.Module):
    """Views to the 32-wide layer that the forests read, and to logits."""

    mean: Tensor
    scale: Tensor

    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(inputs))
        self.register_buffer("scale", torch.ones(inputs))
        layers: list[nn.Module] = [nn.Dropout(0.1)]
        for (wide, narrow), dropout in zip(pairwise((inputs, *_WIDTHS)), _DROPOUT, strict=True):
            layers += [nn.Linear(wide, narrow, bias=False), nn.BatchNorm1d(narrow), nn.GELU(), nn.Dropout(dropout)]
        self.body = nn.Sequential(*layers)
        self.head = nn.Sequential(nn.Linear(_WIDTHS[-1], 16), nn.GELU(), nn.Linear(16, outputs))

    def forward(self, views: Tensor) -> tuple[Tensor, Tensor]:
        narrow = self.body(((views - self.mean) / self.scale).clamp(-6, 6))
        return narrow.float(), self.head(narrow).float()
