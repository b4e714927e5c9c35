"""How far a cut-out's features lie from those of a class's training examples."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from models.core.arrays import Array

_COMPONENTS = 64
# No one view can make an example strange, since real air always has one quirk that the simulator lacks.
_MOST_DEVIATIONS = 5


@dataclass(frozen=True)
class ClassSpread:
    """A Mahalanobis distance per class, exact along its 64 main axes and with one variance for all others."""

    mean: Array
    scale: Array
    axes: Array
    variance: Array

    @classmethod
    def fit(cls, examples_by_class: list[Array]) -> Self:
        overall = np.concatenate(examples_by_class).std(axis=0)
        parts = []
        for examples in examples_by_class:
            mean, scale = examples.mean(axis=0), examples.std(axis=0) + 0.1 * overall + 1e-4
            z = np.clip((examples - mean) / scale, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
            variance, axes = np.linalg.eigh((z.T @ z).astype(np.float64) / len(z))
            kept = np.append(variance[-_COMPONENTS:], variance[:-_COMPONENTS].mean()) + 1e-2
            parts.append((mean, scale, axes[:, -_COMPONENTS:], kept))
        means, scales, all_axes, variances = (np.array(part, np.float32) for part in zip(*parts, strict=True))
        return cls(means, scales, all_axes.astype(np.float16).astype(np.float32), variances)

    def distance(self, features: Array, classes: Array) -> Array:
        """The logarithm of the mean squared distance per view."""
        out = np.empty(len(features), np.float32)
        for k in np.unique(classes):
            z = np.clip((features[classes == k] - self.mean[k]) / self.scale[k], -_MOST_DEVIATIONS, _MOST_DEVIATIONS)
            along = (z @ self.axes[k]) ** 2
            rest = np.maximum((z**2).sum(axis=1) - along.sum(axis=1), 0)
            out[classes == k] = np.log((along @ (1 / self.variance[k, :-1]) + rest / self.variance[k, -1]) / z.shape[1])
        return out
