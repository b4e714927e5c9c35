"""A cell is one method on one split of the classes. These are its settings, and the cells of each experiment."""

import math
from dataclasses import dataclass, replace
from itertools import combinations, product

import numpy as np

from models.core.labels import JAMMERS

HOLLOW = ("cnn", "frnet", "hafrnet", "ours")
METHODS = ("softmax", "gcpl", "cg-encoder", *HOLLOW)
SHORT_EPOCHS = 12
PUBLISHED_EPOCHS = 200


@dataclass(frozen=True)
class Cell:
    """
    Attributes:
        schedule: `short` is a cosine over the epochs; `published` multiplies the rate by 0.3 every 16.
        examples: For each class and JNR, in each of training, validation and test.
    """

    method: str
    unknown: tuple[str, ...]
    epochs: int = SHORT_EPOCHS
    schedule: str = "short"
    examples: int = 500
    center_weight: float = 0.3
    radius_weight: float = 0.1
    features: int = 16
    seed: int = 0

    @property
    def known(self) -> tuple[str, ...]:
        return tuple(name for name in JAMMERS if name not in self.unknown)

    @property
    def trained_as(self) -> "Cell":
        """`ours` trains nothing of its own."""
        return replace(self, method="hafrnet") if self.method == "ours" else self

    @property
    def name(self) -> str:
        """Every setting, as a file name."""
        return (
            f"{self.method}_{'+'.join(self.unknown)}_{self.schedule}{self.epochs}_n{self.examples}"
            f"_c{self.center_weight:g}_r{self.radius_weight:g}_d{self.features}_seed{self.seed}"
        )


def openness(known: int) -> float:
    """Eq. 27."""
    return 1 - math.sqrt(2 * known / (known + len(JAMMERS)))


def splits(known: int, count: int, seed: int) -> list[tuple[str, ...]]:
    """The unknown classes of `count` different splits of Jamming-`known`.

    Each is drawn among the choices whose classes have been unknown least often, so that six splits leave none out.
    """
    choices = list(combinations(JAMMERS, len(JAMMERS) - known))
    choices = [choices[index] for index in np.random.default_rng([seed, known]).permutation(len(choices))]
    drawn: list[tuple[str, ...]] = []
    for _ in range(count):
        drawn.append(min(choices, key=lambda choice: sum(name in split for name in choice for split in drawn)))
        choices.remove(drawn[-1])
    return drawn


@dataclass(frozen=True)
class Experiment:
    """Every combination of these is run on every split."""

    methods: tuple[str, ...]
    known: tuple[int, ...] = (7,)
    center_weights: tuple[float, ...] = (0.3,)
    radius_weights: tuple[float, ...] = (0.1,)
    unknown: tuple[str, ...] | None = None
    features: int = 16

    def cells(self, like: Cell, split_count: int) -> list[Cell]:
        """With the schedule, size and seed of `like`. A fixed `unknown` stands in for the seeded splits."""
        drawn = [split for known in self.known for split in splits(known, split_count, like.seed)]
        cells = []
        for unknown, method, center, radius in product(
            [self.unknown] if self.unknown else drawn, self.methods, self.center_weights, self.radius_weights
        ):
            cell = replace(like, method=method, unknown=unknown, features=self.features)
            cells.append(replace(cell, center_weight=center, radius_weight=radius) if method in HOLLOW else cell)
        return list(dict.fromkeys(cells))


EXPERIMENTS = {
    "methods": Experiment(METHODS),
    "openness": Experiment(("gcpl", "cg-encoder", "cnn", "hafrnet", "ours"), known=tuple(range(2, 9))),
    "networks": Experiment(("cnn", "frnet", "hafrnet")),
    "center-sweep": Experiment(("cnn",), center_weights=(0, 0.01, 0.1, 0.3, 1), radius_weights=(0,)),
    "radius-sweep": Experiment(("cnn",), radius_weights=(0, 0.01, 0.1, 0.3, 1)),
    "feature-space": Experiment(("cnn", "gcpl"), unknown=("multitone", "pulse"), features=2),
}
