"""Figures of merit, as plain numbers for JSON."""

from typing import Any

import numpy as np
from scipy import stats

from models.core.arrays import Array


def auroc(known: Array, unknown: Array) -> float:
    """The chance that an unknown example is stranger than a known one; a tie counts half."""
    ranks = stats.rankdata(np.concatenate((unknown.ravel(), known.ravel())))
    return float((ranks[: unknown.size].mean() - (unknown.size + 1) / 2) / known.size)


def rounded(values: Any, digits: int = 4) -> Any:
    return np.round(np.asarray(values, np.float64), digits).tolist()
