"""The networks that the paper compares. Each gives features, and from them logits and its loss."""

from functools import partial

from torch import Tensor, nn
from torch.nn import functional

from models.papers.hcpl.cells import Cell
from models.papers.hcpl.cg_encoder import CGEncoder
from models.recognition.hafrnet import HAFRNet, PrototypeNet, ReuseBlock, directions, plain_block


class SoftmaxNet(nn.Module):
    """A linear layer on the features, trained by cross-entropy."""

    def __init__(self, classes: int, extractor: HAFRNet) -> None:
        super().__init__()
        self.extractor = extractor
        self.classifier = nn.Linear(extractor.features, classes)

    def forward(self, x: Tensor) -> Tensor:
        return self.extractor(x).float()

    def logits(self, features: Tensor) -> Tensor:
        return self.classifier(features)

    def loss(self, features: Tensor, labels: Tensor) -> Tensor:
        return functional.cross_entropy(self.logits(features), labels)


class GCPLNet(nn.Module):
    """Generalised convolutional prototype learning: a distance-based cross-entropy and a prototype loss."""

    PROTOTYPE_WEIGHT = 0.1

    def __init__(self, classes: int, extractor: HAFRNet) -> None:
        super().__init__()
        self.extractor = extractor
        self.prototypes = nn.Parameter(directions(classes, extractor.features))

    def forward(self, x: Tensor) -> Tensor:
        return self.extractor(x).float()

    def logits(self, features: Tensor) -> Tensor:
        """Minus the squared distance to each prototype, unscaled."""
        return -((features[:, None] - self.prototypes) ** 2).sum(dim=2)

    def loss(self, features: Tensor, labels: Tensor) -> Tensor:
        logits = self.logits(features)
        return functional.cross_entropy(logits, labels) + self.PROTOTYPE_WEIGHT * functional.nll_loss(logits, labels)


Network = PrototypeNet | SoftmaxNet | GCPLNet | CGEncoder


def build(cell: Cell) -> Network:
    classes = len(cell.known)
    if cell.method == "cg-encoder":
        return CGEncoder(classes)
    if cell.method in ("hafrnet", "frnet", "ours"):
        extractor = HAFRNet(1, partial(ReuseBlock, attention=cell.method != "frnet"), cell.features)
    else:
        extractor = HAFRNet(1, plain_block, cell.features)
    if cell.method == "softmax":
        return SoftmaxNet(classes, extractor)
    if cell.method == "gcpl":
        return GCPLNet(classes, extractor)
    network = PrototypeNet(1, classes, extractor)
    network.CENTER_WEIGHT, network.RADIUS_WEIGHT = cell.center_weight, cell.radius_weight
    return network
