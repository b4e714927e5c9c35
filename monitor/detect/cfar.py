"""Finding power that neither the floor nor a known emission explains, and dividing it at its valleys."""

from functools import lru_cache
from itertools import pairwise

import numpy as np
from scipy import ndimage

from models.core.arrays import Array
from models.dsp.kernels.cfar import HEIGHTS, search
from models.dsp.kernels.profiles import widen
from models.dsp.kernels.series import prominent_peaks
from monitor.detect.masks import stretches
from monitor.detect.spectra import Resolution, noise_ceiling

# 7 standard deviations: one false cell in 10^12. The margin covers a floor that is 1 dB too low.
DEVIATIONS = 7.0
_FLOOR_MARGIN = 1.26
_WIDEST_CELL_BINS = 128
VALLEY_DB = 12.0

# A product with this takes the mean of four several times as fast as `mean` does.
_QUARTERS = np.full(4, 0.25, np.float32)
_MARGIN = np.zeros(4, bool)


@lru_cache(maxsize=256)
def _limits(resolution: Resolution, rows: int, width: int) -> list[float]:
    """For each of the `HEIGHTS`, and last for the whole step."""
    limits = [_FLOOR_MARGIN * noise_ceiling(resolution.independent(n, width), DEVIATIONS) for n in (*HEIGHTS, rows)]
    return [limit if height < rows else np.inf for height, limit in zip(HEIGHTS, limits, strict=False)] + limits[-1:]


def active_bins(power: Array, mean: Array, brief_limit: Array, mean_limit: Array, resolution: Resolution) -> Array:
    """The bins in which some cell, from 1 row by 2 bins to the whole step by 128, stands out.

    Args:
        mean: Of the rows of `power`.
        brief_limit: Per bin, the floor plus what known emissions reach for a moment.
        mean_limit: The floor plus what they reach over a whole step.
    """
    rows, bins = power.shape
    ratio = mean / mean_limit
    whole = (ratio[::2] + ratio[1::2]) / 2
    grid, weights, offsets = power, 0.5 / brief_limit, np.zeros(bins, np.float32)
    active, width, factor = np.zeros(bins, bool), 2, 2
    while True:
        *limits, of_whole = _limits(resolution, rows, width)
        grid, found = search(grid, weights, offsets, factor, limits)
        found |= whole > of_whole
        active.reshape(-1, width)[found] = True
        if 4 * width > min(_WIDEST_CELL_BINS, bins // 8):
            return active
        # What a narrow cell has found must not light up the wide cell around it: it counts as floor.
        weights, offsets = np.float32(0.25) * ~found, np.float32(0.25) * found
        whole[found] = 1
        whole = whole.reshape(-1, 4) @ _QUARTERS
        width, factor = 4 * width, 4


def contour_db(ratio: Array, independent_per_bin: float) -> Array:
    """A spectrum over its floor, as smooth as its variance needs. The floor itself is a deep valley."""
    width = int(np.clip(80 / independent_per_bin, 1, max(1, len(ratio) // 8))) | 1
    return 10 * np.log10(np.maximum(ndimage.uniform_filter1d(ratio, width, mode="nearest") - 1, 0.25))


def valleys(ratio: Array, independent_per_bin: float, least_bins: int = 1) -> list[int]:
    """Where to cut a stretch of spectrum: wherever it falls `VALLEY_DB` below the peaks on both sides."""
    contour = contour_db(ndimage.uniform_filter1d(ratio, least_bins, mode="nearest"), independent_per_bin)
    peaks = prominent_peaks(np.concatenate(([-20.0], contour, [-20.0])), VALLEY_DB, len(contour) + 2)[0] - 1
    cuts = []
    for left, right in pairwise(peaks):
        between = contour[left:right]
        if min(contour[left], contour[right]) - between.min() >= VALLEY_DB:
            deepest = np.flatnonzero(between == between.min())
            cuts.append(int(left + deepest[len(deepest) // 2]))
    return cuts


def candidates(active: Array, taken: Array) -> list[tuple[int, int]]:
    """Stretches of active bins. One may pass beneath a known emission and go on beyond it."""
    joined = ~widen(~widen(np.concatenate((_MARGIN, active, _MARGIN)), 3), 3)[4:-4]
    for low, high in stretches(taken & ~joined):
        if joined[max(0, low - 2) : low].any() and joined[high : high + 2].any():
            joined[low:high] = True
    return stretches(joined)
