"""From several OOD scores to one novelty: the share of known examples that look more familiar."""

import itertools
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np

from models.core.arrays import Array

_SNR_EDGES_DB = (4.0, 12.0)
_LENGTH_EDGES = (4096,)
_GROUPS = (len(_SNR_EDGES_DB) + 1) * (len(_LENGTH_EDGES) + 1)
_LEVELS = np.concatenate((np.linspace(0, 0.9, 19), 1 - np.geomspace(0.08, 0.001, 20), [1.0]))
_WEIGHT_STEPS = 10
_FITTED_THRESHOLDS = np.array([0.98, 0.99, 0.995])


class Judged(NamedTuple):
    """`scores` is [examples, scores], and larger is stranger."""

    scores: Array
    snr_db: Array
    length: Array


def _group(snr_db: Array, length: Array) -> Array:
    return np.digitize(snr_db, _SNR_EDGES_DB) * (len(_LENGTH_EDGES) + 1) + np.digitize(length, _LENGTH_EDGES)


@dataclass(frozen=True)
class Novelty:
    """Scores are standardised, weighted and summed, then ranked among known examples of like SNR and length."""

    weights: Array
    center: Array
    spread: Array
    quantiles: Array

    @classmethod
    def fit(cls, known: Judged, outliers: Judged) -> Self:
        """With the weights that reject most `outliers`. No network may have trained on either set.

        Weights are tenths, and none is zero, so that the papers' scores always take part.
        """
        count = known.scores.shape[1]
        cuts = itertools.combinations(range(1, _WEIGHT_STEPS), count - 1)
        tried = [cls._weighted(np.diff((0, *each, _WEIGHT_STEPS)) / _WEIGHT_STEPS, *known) for each in cuts]
        return max(tried, key=lambda each: np.mean(each.rank(*outliers)[:, None] > _FITTED_THRESHOLDS))

    @classmethod
    def _weighted(cls, weights: Array, scores: Array, snr_db: Array, length: Array) -> Self:
        groups = _group(snr_db, length)
        members = [scores[groups == g] if (groups == g).sum() >= 20 else scores for g in range(_GROUPS)]
        center = np.array([np.median(m, axis=0) for m in members], np.float32)
        spread = np.array([np.quantile(m, 0.98, axis=0) for m in members], np.float32) - center + np.float32(1e-3)
        fused = [(m - c) / s @ weights for m, c, s in zip(members, center, spread, strict=True)]
        quantiles = np.array([np.quantile(f, _LEVELS) for f in fused], np.float32)
        return cls(np.array(weights, np.float32), center, spread, quantiles)

    def rank(self, scores: Array, snr_db: Array, length: Array) -> Array:
        groups = _group(snr_db, length)
        # The waveform model of 0.2.1 lacks the last score.
        fused = (scores[:, : len(self.weights)] - self.center[groups]) / self.spread[groups] @ self.weights
        ranks = np.empty(len(fused))
        for group in set(groups.tolist()):
            ranks[groups == group] = np.interp(fused[groups == group], self.quantiles[group], _LEVELS)
        return ranks
