"""Who is let in as known: by the paper's forests, by one-class SVMs, and by our rejection."""

from itertools import product

import numpy as np
from sklearn.neighbors import NearestNeighbors
from sklearn.svm import OneClassSVM

from models.core.arrays import Array
from models.papers import rejection
from models.papers.store import Arrays
from models.papers.waveform.signals import KNOWN
from models.recognition import forests
from models.recognition.embedding import unit_rows

LEAST_SNR_DB = 0
# Of known validation signals. One threshold serves every SNR; the others show what moving it would do.
KEPT_SHARE = 0.97
OTHER_SHARES = (0.95, 0.96, 0.98, 0.99)
SCORES = (*rejection.SCORES, "doubt", "neighbours")
_NEIGHBOUR = 5
_WEIGHTS = (0, 1, 2, 4)
_MOST_PER_MODEL = 5000
_CONTAMINATION = 0.02


def _by_class(training: Arrays, seed: int) -> list[Array]:
    rng = np.random.default_rng(seed)
    return [rng.permutation(training["narrow"][training["label"] == k])[:_MOST_PER_MODEL] for k in range(len(KNOWN))]


def forest_votes(training: Arrays, narrow: Array, seed: int) -> Array:
    """[examples, classes]: whether each class's forest accepts the 32-wide layer."""
    grown = forests.Forests.of([forests.grow(points, seed) for points in _by_class(training, seed)])
    return np.stack([grown.score(narrow, np.full(len(narrow), k)) >= 0 for k in range(len(KNOWN))], axis=1)


def svm_votes(training: Arrays, narrow: Array, seed: int) -> Array:
    machines = [OneClassSVM(nu=_CONTAMINATION).fit(points) for points in _by_class(training, seed)]
    return np.stack([machine.predict(narrow) > 0 for machine in machines], axis=1)


def _neighbour_scores(training: Arrays, validation: Arrays, asked: Arrays) -> Array:
    """How far the direction of the hidden layer is from the nearest few of the class, which need not be one cloud."""
    out = np.empty(len(asked["label"]))
    for label in np.unique(asked["label"]):
        own, usual, wanted = (
            unit_rows(data["hidden"][data["label"] == label]) for data in (training, validation, asked)
        )
        distances = (
            NearestNeighbors(n_neighbors=min(_NEIGHBOUR, len(own))).fit(own).kneighbors(np.vstack((wanted, usual)))[0]
        )
        out[asked["label"] == label] = rejection.scaled(*np.split(np.log(distances[:, -1] + 1e-6), [len(wanted)]))
    return out


def our_scores(training: Arrays, validation: Arrays, test: Arrays) -> list[Array]:
    """[examples, SCORES]: for the known validation signals from 0 dB, and for the test."""

    def rows(data: Arrays, chosen: Array | slice, label: str) -> Arrays:
        labels = data[label][chosen]
        return {name: data[name][chosen] for name in ("views", "hidden")} | {"label": labels, "group": 0 * labels}

    is_clear = validation["snr_db"] >= LEAST_SNR_DB
    calibration, tested = rows(validation, is_clear, "predicted"), rows(test, slice(None), "predicted")
    sets = (
        rows(training, training["snr_db"] >= LEAST_SNR_DB, "label"),
        rows(validation, is_clear, "label"),
        {name: np.concatenate((calibration[name], tested[name])) for name in tested},
    )
    usual = validation["doubt"][is_clear]
    doubt = rejection.scaled(np.concatenate((usual, test["doubt"])), usual)
    return np.split(np.column_stack((rejection.ood_scores(*sets), doubt, _neighbour_scores(*sets))), [is_clear.sum()])


def best_weights(trials: list[list[Array]]) -> Array:
    """Of all mixtures of the scores, the one that rejects most at the threshold.

    Each trial is `our_scores` from a network that one known class was kept from, with that class as its test.
    """
    mixtures = np.array([each for each in product(_WEIGHTS, repeat=len(SCORES)) if max(each) == max(_WEIGHTS)])
    rejected = [
        np.mean(mixtures @ left.T > np.quantile(mixtures @ usual.T, KEPT_SHARE, axis=1, keepdims=True), axis=1)
        for usual, left in trials
    ]
    return mixtures[np.argmax(np.sum(rejected, axis=0))]
