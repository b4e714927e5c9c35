"""From several OOD scores to one novelty: the share of known examples that look more familiar."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from models.core.arrays import Array

_SNR_EDGES_DB = (4.0, 12.0)
_LENGTH_EDGES = (4096,)
_GROUPS = (len(_SNR_EDGES_DB) + 1) * (len(_LENGTH_EDGES) + 1)
_LEVELS = np.concatenate((np.linspace(0, 0.9, 19), 1 - np.geomspace(0.08, 0.001, 20), [1.0]))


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
    def fit(cls, weights: tuple[float, ...], scores: Array, snr_db: Array, length: Array) -> Self:
        """`scores` is [examples, scores] for known examples that training has not seen; larger is stranger."""
        groups = _group(snr_db, length)
        members = [scores[groups == g] if (groups == g).sum() >= 20 else scores for g in range(_GROUPS)]
        center = np.array([np.median(m, axis=0) for m in members], np.float32)
        spread = np.array([np.quantile(m, 0.98, axis=0) for m in members], np.float32) - center + np.float32(1e-3)
        fused = [(m - c) / s @ weights for m, c, s in zip(members, center, spread, strict=True)]
        quantiles = np.array([np.quantile(f, _LEVELS) for f in fused], np.float32)
        return cls(np.array(weights, np.float32), center, spread, quantiles)

    def rank(self, scores: Array, snr_db: Array, length: Array) -> Array:
        groups = _group(snr_db, length)
        fused = (scores - self.center[groups]) / self.spread[groups] @ self.weights
        return np.array([np.interp(f, self.quantiles[g], _LEVELS) for f, g in zip(fused, groups, strict=True)])
