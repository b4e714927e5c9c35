"""Stretches of true values along one axis."""

import numpy as np
from scipy import ndimage

from models.arrays import Array


def stretches(mask: Array) -> list[tuple[int, int]]:
    """The start and stop of each."""
    edges = np.flatnonzero(np.diff(mask, prepend=False, append=False)).tolist()
    return list(zip(edges[::2], edges[1::2], strict=True))


def widen(mask: Array, each_side: int) -> Array:
    return ndimage.maximum_filter1d(mask, 2 * each_side + 1)


def split_at_gaps(indices: Array, longest_gap: int) -> list[Array]:
    """Rising indices, in groups that no more than `longest_gap` missing ones interrupt."""
    return np.split(indices, np.flatnonzero(np.diff(indices) > longest_gap + 1) + 1) if len(indices) else []
