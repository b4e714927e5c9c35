"""One isolation forest per class: grown by scikit-learn, stored and scored as plain arrays."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from models.core.arrays import Array

_DEPTH = 8


def _search_depth(samples: Array) -> Array:
    """The mean depth of a failed search in a binary tree of this many samples."""
    n = np.maximum(samples, 3).astype(np.float64)
    return np.where(samples > 2, 2 * (np.log(n - 1) + np.euler_gamma) - 2 * (n - 1) / n, samples == 2)


def grow(points: Array, seed: int) -> Any:
    from sklearn.ensemble import IsolationForest  # A second to import, and only training needs it.

    return IsolationForest(
        n_estimators=64, max_samples=min(2**_DEPTH, len(points)), contamination=0.02, random_state=seed
    ).fit(points)


@dataclass(frozen=True)
class Forests:
    """The nodes of all trees in one table. A leaf is its own child, so every walk takes the same number of steps."""

    roots: Array
    feature: Array
    threshold: Array
    children: Array
    depth: Array
    offset: Array

    @classmethod
    def of(cls, forests: list[Any]) -> Self:
        roots, feature, threshold, children, depth = [], [], [], [], []
        total = 0
        for forest in forests:
            for estimator in forest.estimators_:
                tree = estimator.tree_
                is_leaf, own = tree.children_left < 0, np.arange(tree.node_count)
                roots.append(total)
                feature.append(np.where(is_leaf, 0, tree.feature))
                # Rounded down, so that a float32 point falls on the side that it would in double precision.
                single = tree.threshold.astype(np.float32)
                threshold.append(np.where(single > tree.threshold, np.nextafter(single, np.float32(-np.inf)), single))
                children.append(total + np.where(is_leaf, own, np.stack((tree.children_left, tree.children_right))).T)
                steps = tree.compute_node_depths() - 1 + _search_depth(tree.n_node_samples)
                depth.append(steps / _search_depth(np.array(forest.max_samples_)))
                total += tree.node_count
        return cls(
            np.array(roots, np.int32).reshape(len(forests), -1),
            np.concatenate(feature).astype(np.uint8),
            np.concatenate(threshold),
            np.concatenate(children).astype(np.int32),
            np.concatenate(depth).astype(np.float32),
            np.array([forest.offset_ for forest in forests], np.float32),
        )

    def score(self, points: Array, classes: Array) -> Array:
        """Each point against its class's forest, as scikit-learn's `decision_function`: below zero is an outlier."""
        nodes, rows = self.roots[classes], np.arange(len(points))[:, None]
        for _ in range(_DEPTH):
            goes_right = points[rows, self.feature[nodes]] > self.threshold[nodes]
            nodes = self.children[nodes, goes_right.astype(np.intp)]
        return -(2 ** -self.depth[nodes].mean(axis=1)) - self.offset[classes]
