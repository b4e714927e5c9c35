"""One width of the detector's cells, at all heights, in one pass over a grid of powers."""

from collections.abc import Sequence
from functools import reduce
from operator import add

import numpy as np

from models.core.arrays import Array
from models.dsp.kernels.vectors import LANES, Function, Vector, aligned_empty, lane_sums, machine_code

HEIGHTS = (1, 4, 16)

_ROWS = HEIGHTS[-1]


def _padded(values: Array, *multiples: int) -> Array:
    if values.shape[0] % multiples[0] or values.shape[-1] % multiples[-1]:
        values = np.pad(values, [(0, -size % multiple) for size, multiple in zip(values.shape, multiples, strict=True)])
    return np.ascontiguousarray(values, np.float32)


@machine_code
def _compiled(factor: int) -> Function:
    kernel = Function(arrays=6, numbers=2)
    (grid, weights, offsets, scales, out, highest), (groups, vectors) = kernel.arrays, kernel.numbers
    with kernel.loop(groups) as group, kernel.loop(vectors) as index:
        source = grid.skip(group, vectors, _ROWS * factor).skip(index, factor)
        target = out.skip(group, vectors, _ROWS).skip(index)
        weight, offset = ([each.skip(index, factor)[k] for k in range(factor)] for each in (weights, offsets))
        column = []
        for row in range(_ROWS):
            x = source.skip(vectors, row * factor)
            column.append(lane_sums([x[k] * weight[k] + offset[k] for k in range(factor)]))
            target.skip(vectors, row)[0] = column[-1]
        best = highest.skip(index)
        for k, height in enumerate(HEIGHTS):
            sums = [reduce(add, column[first : first + height]) for first in range(0, _ROWS, height)]
            best[0] = (reduce(Vector.maximum, sums) * scales.spread(k)).maximum(best[0])
    return kernel


def search(grid: Array, weights: Array, offsets: Array, factor: int, limits: Sequence[float]) -> tuple[Array, Array]:
    """The sums of each 2 or 4 columns of `grid * weights + offsets`, and in which of them a cell is over its limit.

    A cell is the mean of one of the `HEIGHTS` of rows. Spectrogram that the last one lacks count as zero.
    """
    if not grid.size or not grid.shape[1:] == weights.shape == offsets.shape:
        raise ValueError(f"a grid of {grid.shape} does not fit weights of {weights.shape}")
    padded, columns = _padded(grid, _ROWS, factor * LANES), len(weights) // factor
    out = aligned_empty(padded.size // factor).reshape(len(padded), -1)
    highest = np.zeros(out.shape[1], np.float32)
    scales = np.array([1 / (height * limit) for height, limit in zip(HEIGHTS, limits, strict=True)], np.float32)
    terms = [_padded(each, factor * LANES) for each in (weights, offsets)]
    _compiled(factor)(padded, *terms, scales, out, highest, len(out) // _ROWS, len(highest) // LANES)
    return out[: len(grid), :columns], highest[:columns] > 1
