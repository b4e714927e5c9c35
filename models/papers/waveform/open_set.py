"""Who is let in as known: by the paper's forests, by one-class SVMs, and by our rejection."""

from itertools import product

import numpy as np
from sklearn.svm import OneClassSVM

from models import forests
from models.arrays import Array
from models.papers import rejection
from models.papers.metrics import auroc
from models.papers.store import Arrays
from models.papers.waveform.signals import KNOWN

LEAST_SNR_DB = 0
# Of known validation signals. One threshold serves every SNR; the others show what moving it would do.
KEPT_SHARE = 0.97
OTHER_SHARES = (0.95, 0.96, 0.98, 0.99)
SCORES = (*rejection.SCORES, "doubt")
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


def our_scores(training: Arrays, validation: Arrays, test: Arrays) -> list[Array]:
    """[examples, SCORES]: for the known validation signals from 0 dB, and for the test."""

    def rows(data: Arrays, chosen: Array | slice, label: str) -> Arrays:
        labels = data[label][chosen]
        return {name: data[name][chosen] for name in ("views", "hidden")} | {"label": labels, "group": 0 * labels}

    is_clear = validation["snr_db"] >= LEAST_SNR_DB
    calibration, tested = rows(validation, is_clear, "predicted"), rows(test, slice(None), "predicted")
    parts = rejection.strangeness(
        rows(training, training["snr_db"] >= LEAST_SNR_DB, "label"),
        rows(validation, is_clear, "label"),
        {name: np.concatenate((calibration[name], tested[name])) for name in tested},
    )
    usual = validation["doubt"][is_clear]
    doubt = rejection.scaled(np.concatenate((usual, test["doubt"])), usual)
    return np.split(np.column_stack((parts, doubt)), [is_clear.sum()])


def best_weights(trials: list[list[Array]]) -> Array:
    """Of all mixtures of the scores, the one of the highest mean AUROC.

    Each trial is `our_scores` from a network that one known class was kept from, with that class as its test.
    """
    mixtures = np.array([each for each in product(_WEIGHTS, repeat=len(SCORES)) if max(each) == max(_WEIGHTS)])
    return max(mixtures, key=lambda each: sum(auroc(usual @ each, left @ each) for usual, left in trials))
