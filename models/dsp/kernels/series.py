"""Compiled loops over one series, each in place of several calls to numpy or scipy."""

import numpy as np

from models.core.arrays import IQ, Array
from models.dsp.compiled import compiled

_F = np.float32


@compiled
def typical(excess: Array) -> float:
    """The power that most of the energy was sent at, which pauses do not lower."""
    total = squares = 0.0
    for i in range(len(excess)):
        value = max(np.float64(excess[i]), 0.0)
        total, squares = total + value, squares + value * value
    return squares / (total + 1e-300)


@compiled
def prominent_peaks(values: Array, least: float, reach: int) -> tuple[Array, Array]:
    """The peaks that stand `least` above the higher of their two bases within `reach`, and by how much.

    As `scipy.signal.find_peaks`, which takes half a second to import.
    """
    peaks, heights = np.empty(len(values) // 2, np.intp), np.empty(len(values) // 2)
    count, first = 0, 1
    while first < len(values) - 1:
        last = first
        while last + 1 < len(values) - 1 and values[last + 1] == values[first]:
            last += 1
        if values[first - 1] < values[first] > values[last + 1]:
            peak, base = (first + last) // 2, -np.inf
            for side in (-1, 1):
                at, lowest = peak, values[peak]
                while 0 <= at < len(values) and abs(at - peak) <= reach and values[at] <= values[peak]:
                    at, lowest = at + side, min(lowest, values[at])
                base = max(base, lowest)
            peaks[count], heights[count] = peak, values[peak] - base
            count += heights[count] >= least
        first = last + 1
    return peaks[:count], heights[:count]


@compiled
def gather(samples: IQ, first: int, stride: int, out: Array, at: int) -> int:
    """Copy samples at this stride into a row of I and a row of Q, from column `at`. Returns the next free column."""
    for i in range(first, len(samples), stride):
        out[0, at], out[1, at] = samples[i].real, samples[i].imag
        at += 1
    return at


@compiled
def count_extremes(rows: Array) -> int:
    """How many values are the largest or the smallest of their row."""
    count = 0
    for row in range(len(rows)):
        values, low, high = rows[row], rows[row, 0], rows[row, 0]
        for i in range(len(values)):
            low, high = values[i] if values[i] < low else low, values[i] if values[i] > high else high
        for i in range(len(values)):
            count += (values[i] == low) + (values[i] == high)
    return count


@compiled
def column_peaks(rows: Array) -> Array:
    out = rows[0].copy()
    for row in range(1, len(rows)):
        values = rows[row]
        for i in range(len(out)):
            out[i] = values[i] if values[i] > out[i] else out[i]
    return out


@compiled
def group_sums(values: Array, size: int) -> Array:
    """Of each `size` values in turn, a power of two. Halving them pair by pair vectorises, where short sums do not."""
    out, halves = np.empty(len(values) // size, _F), np.empty((2, 2048), _F)
    for first in range(0, len(values), 4096):
        part, left, turn = values[first : first + 4096].astype(_F), size, 0
        while left > 1:
            target = halves[turn, : len(part) // 2]
            for i in range(len(target)):
                target[i] = part[2 * i] + part[2 * i + 1]
            part, left, turn = target, left // 2, 1 - turn
        target = out[first // size :]
        for i in range(len(part)):
            target[i] = part[i]
    return out
