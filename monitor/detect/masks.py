"""Stretches of true values along one axis."""

import numpy as np

from models.core.arrays import Array


def stretches(mask: Array) -> list[tuple[int, int]]:
    """The start and stop of each."""
    padded = np.zeros(len(mask) + 2, bool)
    padded[1:-1] = mask
    edges = (padded[1:] != padded[:-1]).nonzero()[0].tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def split_at_gaps(indices: Array, longest_gap: int) -> list[Array]:
    """Rising indices, in groups that no more than `longest_gap` missing ones interrupt."""
    if not len(indices):
        return []
    gaps = (indices[1:] - indices[:-1] > longest_gap + 1).nonzero()[0]
    return np.split(indices, gaps + 1) if len(gaps) else [indices]
