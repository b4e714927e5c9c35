"""An adaptation of CG-Encoder (doi 10.3934/mbe.2021328): a residual variational autoencoder with a Gaussian per class.

It follows that paper's abstract and CGDL (arXiv 2003.08823). The layers and weights of the loss are ours.
"""

from itertools import pairwise

import torch
from torch import Tensor, nn
from torch.nn import functional

from models.papers.hcpl.jammers import SAMPLES
from models.recognition.hafrnet import as_rows, directions

LATENT = 32
_WIDTHS = (32, 32, 64, 128)
_STEM_STRIDE = 4
_POINTS = SAMPLES // _STEM_STRIDE // 2 ** (len(_WIDTHS) - 1)


def _normed(layer: nn.Conv2d | nn.ConvTranspose2d) -> nn.Sequential:
    return nn.Sequential(layer, nn.BatchNorm2d(layer.out_channels), nn.ReLU())


class _Residual(nn.Module):
    def __init__(self, inputs: int, outputs: int) -> None:
        super().__init__()
        self.main = nn.Sequential(
            _normed(nn.Conv2d(inputs, outputs, (1, 7), (1, 2), (0, 3), bias=False)),
            nn.Conv2d(outputs, outputs, (1, 7), 1, (0, 3), bias=False),
            nn.BatchNorm2d(outputs),
        )
        self.shortcut = nn.Conv2d(inputs, outputs, (1, 2), (1, 2), bias=False)

    def forward(self, x: Tensor) -> Tensor:
        return functional.relu(self.main(x) + self.shortcut(x))


class CGEncoder(nn.Module):
    """Its features are the latent mean, the logarithm of the latent variance, and the mean squared error."""

    CLASS_WEIGHT = 100.0

    def __init__(self, classes: int) -> None:
        super().__init__()
        self.extractor = nn.Sequential(
            _normed(nn.Conv2d(1, _WIDTHS[0], (1, 15), (1, _STEM_STRIDE), (0, 7), bias=False)),
            *(_Residual(narrow, wide) for narrow, wide in pairwise(_WIDTHS)),
            nn.Flatten(),
            nn.Linear(_WIDTHS[-1] * _POINTS, 2 * LATENT),
        )
        self.expand = nn.Linear(LATENT, _WIDTHS[-1] * _POINTS)
        self.decoder = nn.Sequential(
            nn.ReLU(),
            *(
                _normed(nn.ConvTranspose2d(wide, narrow, (1, 4), (1, 2), (0, 1), bias=False))
                for wide, narrow in pairwise(reversed(_WIDTHS))
            ),
            nn.Conv2d(_WIDTHS[0], _STEM_STRIDE, (1, 5), 1, (0, 2)),
        )
        self.means = nn.Parameter(4 * directions(classes, LATENT))
        self.classifier = nn.Linear(LATENT, classes)

    def forward(self, x: Tensor) -> Tensor:
        code = self.extractor(as_rows(x)).float()
        mean, log_variance = code[:, :LATENT], code[:, LATENT:].clamp(-10, 4)
        latent = mean + torch.randn_like(mean) * (log_variance / 2).exp() if self.training else mean
        grid = self.expand(latent).view(len(x), 1, _POINTS, -1).permute(0, 3, 1, 2)
        rebuilt = self.decoder(grid).permute(0, 2, 3, 1).flatten(1).float()
        error = ((rebuilt - x[:, 0]) ** 2).mean(dim=1, keepdim=True)
        return torch.cat((mean, log_variance, error), dim=1)

    def logits(self, features: Tensor) -> Tensor:
        return self.classifier(features[:, :LATENT])

    def loss(self, features: Tensor, labels: Tensor) -> Tensor:
        """The cross-entropy, and the negative evidence bound under the class's unit Gaussian."""
        mean, log_variance, error = features.split(LATENT, dim=1)
        divergence = ((mean - self.means[labels]) ** 2 + log_variance.exp() - log_variance - 1).sum(dim=1).mean() / 2
        bound = SAMPLES * error.mean() / 2 + divergence
        return functional.cross_entropy(self.logits(features), labels) + bound / self.CLASS_WEIGHT
