"""The rejection of `ours`: how far an example lies from known ones of its predicted class and of like strength.

It is fitted on known classes alone. Unlike the shipped models it has seen no outliers, not even invented ones.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from models.core.arrays import Array
from models.papers.store import Arrays

SCORES = ("views", "tails", "between-classes", "network")
WEIGHTS = np.array([1, 1, 1, 0.5])

_FEWEST = 20


def _whitening(centred: Array, ridge: float) -> Array:
    covariance = (centred.T @ centred).astype(np.float64) / len(centred) + ridge * np.eye(centred.shape[1])
    return linalg.lapack.dtrtri(linalg.cholesky(covariance))[0].astype(np.float32)


def mahalanobis(examples: Array, least_scale: float, ridge: float) -> Callable[[Array], Array]:
    """The logarithm of the mean squared distance from the examples."""
    mean, scale = examples.mean(axis=0), examples.std(axis=0) + np.float32(least_scale + 1e-6)
    whitening = _whitening((examples - mean) / scale, ridge)
    return lambda x: np.log(np.mean(((x - mean) / scale @ whitening) ** 2, axis=1) + 1e-9)


def beyond_tails(examples: Array) -> Callable[[Array], Array]:
    """How far the features lie outside the examples' range, each in the length of its own tail.

    A class often ends abruptly, and a Gaussian does not see that a signal lies just past its edge.
    """
    lowest, low, high, highest = np.quantile(examples, [0.01, 0.1, 0.9, 0.99], axis=0).astype(np.float32)
    below, above = low - lowest + 0.05, highest - high + 0.05
    return lambda x: np.log1p(np.maximum((x - highest) / above, (lowest - x) / below).clip(0).sum(axis=1))


def _discriminants(features: Array, labels: Array) -> Array:
    """The few directions that tell the classes apart. Among all the features, a difference in these is drowned."""
    classes, index = np.unique(labels, return_inverse=True)
    means = np.array([features[labels == k].mean(axis=0) for k in classes])
    whitening = _whitening(features - means[index], 0.003)
    return whitening @ np.linalg.svd(means @ whitening, full_matrices=False)[2][: max(1, len(classes) - 1)].T


def _or_all(is_chosen: Array, is_allowed: Array) -> Array:
    return is_chosen if is_chosen.sum() >= _FEWEST else is_allowed


def scaled(scores: Array, usual: Array) -> Array:
    """0 at the median of the usual scores, and 1 at their 95th percentile."""
    middle, high = np.quantile(usual, [0.5, 0.95], axis=0)
    return (scores - middle) / (high - middle + 1e-3)


def rows(data: Arrays, chosen: Array) -> Arrays:
    return {name: values[chosen] for name, values in data.items()}


def members(known: Arrays, label: int, group: int) -> Array:
    """Known examples of the class and the group, or of the class where those are too few."""
    return _or_all((known["label"] == label) & (known["group"] == group), known["label"] == label)


def ood_scores(training: Arrays, validation: Arrays, asked: Arrays) -> Array:
    """[examples, SCORES] for `asked`, each on the scale of the validation examples. `@ WEIGHTS` fuses them.

    Each argument has `features`, `hidden` (an inner layer of the network), `group` (of like strength) and `label`,
    which for `asked` is the predicted one. Without `hidden`, the last score is left out.
    """
    out = np.empty((len(asked["label"]), len(SCORES) - ("hidden" not in training)))
    for group in np.unique(asked["group"]):
        labels = np.unique(training["label"])
        alike = np.any([members(training, label, group) for label in labels], axis=0)
        for label, score in zip(labels, _scorers(rows(training, alike), labels), strict=True):
            wanted = (asked["label"] == label) & (asked["group"] == group)
            out[wanted] = scaled(score(asked, wanted), score(validation, members(validation, label, group)))
    return out


def _scorers(training: Arrays, labels: Array) -> list[Callable[[Arrays, Array], Array]]:
    raw = training["views"].astype(np.float32)
    mean, scale = raw.mean(axis=0), raw.std(axis=0) + 1e-3
    features = ((raw - mean) / scale).clip(-6, 6)
    axes = _discriminants(features, training["label"])

    def scorer(own: Array) -> Callable[[Arrays, Array], Array]:
        whole, tails = mahalanobis(features[own], 0.1, 0.03), beyond_tails(features[own])
        between = mahalanobis(features[own] @ axes, 0, 0.01)
        hidden = training.get("hidden")
        network = None if hidden is None else mahalanobis(hidden[own], 0.1 * float(hidden.std()), 0.05)

        def score(data: Arrays, chosen: Array) -> Array:
            x = ((data["views"][chosen] - mean) / scale).clip(-6, 6)
            inner = [network(data["hidden"][chosen])] if network else []
            return np.stack((whole(x), tails(x), between(x @ axes), *inner), axis=1)

        return score

    return [scorer(training["label"] == label) for label in labels]
