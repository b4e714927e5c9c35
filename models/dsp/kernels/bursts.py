"""The compiled loops behind `monitor.detect.bursts`. Grids are float32 [rows, bins] of power over the background."""

import numpy as np

from models.core.arrays import Array
from models.dsp.compiled import compiled

# Edges are blurred by the window and by smoothing over three rows.
SLACK_ROWS = 2

_F = np.float32
_VALLEY, _SKIRT = 10 ** (10 / 10), 10 ** (-22 / 10)
_OFF_SHARE = 0.15
_FEW_BINS, _FLICKER_ROWS = 12, 4


@compiled
def excess_and_smooth(power: Array, background: Array) -> tuple[Array, Array]:
    """`power / background - 1`, and its mean over three rows by three bins."""
    rows, bins = power.shape
    excess, smooth, sums = np.empty((rows, bins), _F), np.empty((rows, bins), _F), np.empty(bins + 2, _F)
    for row in range(rows):
        for i in range(bins):
            excess[row, i] = power[row, i] / background[i] - _F(1)
    for row in range(rows):
        above, own, below, out = excess[max(row - 1, 0)], excess[row], excess[min(row + 1, rows - 1)], smooth[row]
        for i in range(bins):
            sums[i + 1] = above[i] + own[i] + below[i]
        sums[0], sums[bins + 1] = sums[1], sums[bins]
        for i in range(bins):
            out[i] = (sums[i] + sums[i + 1] + sums[i + 2]) * _F(1 / 9)
    return excess, smooth


@compiled
def mean_of_rows(grid: Array, first: int, stop: int) -> Array:
    """Zero where the grid has none of those rows."""
    first, stop, out = max(first, 0), min(stop, len(grid)), np.zeros(grid.shape[1], _F)
    for row in range(first, stop):
        values, share = grid[row], _F(1 / (stop - first))
        for i in range(len(out)):
            out[i] += values[i] * share
    return out


@compiled
def _largest(values: Array) -> float:
    """Or 0, if that is larger. The bits of positive floats sort as integers, whose maximum vectorises."""
    bits, most = values.view(np.int32), np.int32(0)
    for i in range(len(bits)):
        most = max(most, bits[i])
    return float(np.int32(most).view(np.float32))


@compiled
def _peak(values: Array) -> int:
    most = _largest(values)
    for i in range(len(values)):
        if values[i] == most:
            return i
    return 0


@compiled
def _contour(spectrum: Array, size: int) -> Array:
    out, last, total = np.empty(len(spectrum), _F), len(spectrum) - 1, 0.0
    for i in range(-(size // 2) - 1, size // 2):
        total += spectrum[min(max(i, 0), last)]
    for i in range(len(out)):
        total += np.float64(spectrum[min(i + size // 2, last)]) - spectrum[max(i - size // 2 - 1, 0)]
        out[i] = total / size
    return out


@compiled
def _lobe(contour: Array, column: int, side: int) -> int:
    """How many bins lie from this one out to the noise, to far down its skirts, or to a valley."""
    top = lowest = contour[column]
    least, lowest_at, count = max(0.7, _SKIRT * top), 0, 0
    while 0 <= column + side * count < len(contour):
        value = contour[column + side * count]
        if value < lowest:
            lowest, lowest_at = value, count
        if value < least or (value > _VALLEY * lowest and lowest < top / _VALLEY):
            return max(1, lowest_at)
        count += 1
    return count


@compiled
def _level(smooth: Array, row: int, low: int, weights: Array) -> float:
    values, total = smooth[row, low:], _F(0)
    for i in range(len(weights)):
        total += values[i] * weights[i]
    return float(total)


@compiled
def _last_on(smooth: Array, row: int, side: int, low: int, weights: Array, least: float, pause: int) -> int:
    """The furthest row on this side that is on, with no longer a pause on the way. The grid's edge counts as on."""
    last, at = row, row + side
    while 0 <= at < len(smooth):
        if _level(smooth, at, low, weights) > least:
            last = at
        elif abs(at - last) > pause:
            return last
        at += side
    return at - side if abs(at - side - last) <= pause // 2 else last


@compiled
def _grown(excess: Array, smooth: Array, row: int, column: int) -> tuple[int, int, int, int, float]:
    """The rows give the band and the band the rows, so each is found again until they agree."""
    first, stop = max(0, row - 1), min(row + 2, len(smooth))
    low, high = max(0, column - 1), min(column + 2, smooth.shape[1])
    strong, count, peak = np.ones(high - low, _F), high - low, 0.0
    for turn in range(3):
        levels = np.empty(stop - first, _F)
        for at in range(first, stop):
            levels[at - first] = _level(smooth, at, low, strong)
        level = _level(smooth, row, low, strong)
        least = max(_OFF_SHARE * min(level, float(np.median(levels))), 0.7 * count)
        # A few bins flicker, and so does a signal of about their width.
        pause = 0 if count > _FEW_BINS else _FLICKER_ROWS
        first, last = (
            _last_on(smooth, row, np.intp(-1), low, strong, least, pause),
            _last_on(smooth, row, np.intp(1), low, strong, least, pause),
        )
        first, stop = (
            (row, row + 1) if level <= least and (first == row or last == row or not pause) else (first, last + 1)
        )
        if turn == 2:
            break
        # Whatever is also there just before or after the burst is not the burst.
        spectrum, size = mean_of_rows(excess, first, stop), np.intp(3)
        before, after = mean_of_rows(excess, first - 4, first - 1), mean_of_rows(excess, stop + 1, stop + 4)
        for i in range(len(spectrum)):
            spectrum[i] -= max(max(before[i], after[i]) - _F(1), _F(0))
        # A wide burst is smoothed in proportion, so that its ripples and notches do not end it.
        while True:
            contour = _contour(spectrum, size)
            low, high = column + 1 - _lobe(contour, column, np.intp(-1)), column + _lobe(contour, column, np.intp(1))
            if (high - low) // 6 | 1 <= size:
                break
            size = (high - low) // 6 | 1
        peak, strong, count = _largest(contour[low:high]), np.empty(high - low, _F), 0
        for i in range(high - low):
            strong[i] = contour[low + i] >= min(0.1 * peak, contour[column])
            count += strong[i] > 0
    return first, stop, low, high, peak


@compiled
def grow_all(excess: Array, smooth: Array, least: float, most: int) -> Array:
    """[bursts, 5]: the first and stop row, the low and high bin, and the peak of each, the strongest seed first."""
    seeds, row_peaks, found, count = smooth.copy(), np.empty(len(smooth), _F), np.empty((most, 5)), 0
    for row in range(len(seeds)):
        row_peaks[row] = _largest(seeds[row])
    while count < most and _largest(row_peaks) >= least:
        row = _peak(row_peaks)
        column = _peak(seeds[row])
        first, stop, low, high, peak = _grown(excess, smooth, row, column)
        found[count, 0], found[count, 1], found[count, 2], found[count, 3], found[count, 4] = (
            first,
            stop,
            low,
            high,
            peak,
        )
        count += peak > 1
        seeds[row, column] = 0
        for at in range(max(0, first - SLACK_ROWS), min(stop + SLACK_ROWS, len(seeds))):
            for i in range(max(0, low - 1), min(high + 1, seeds.shape[1])):
                seeds[at, i] = 0
            row_peaks[at] = _largest(seeds[at])
    return found[:count]


@compiled
def erased(power: Array, covered: Array, floor: Array) -> Array:
    """Each `covered` cell becomes its bin's mean over the other rows where that is a signal's, and else the floor."""
    usual, counts, out = floor.copy(), np.ones(len(floor), _F), np.empty_like(power)
    for row in range(len(power)):
        values, is_covered = power[row], covered[row]
        for i in range(len(floor)):
            weight = _F(not is_covered[i])
            usual[i], counts[i] = usual[i] + weight * values[i], counts[i] + weight
    for i in range(len(floor)):
        usual[i] /= counts[i]
    for row in range(len(power)):
        values, is_covered, target = power[row], covered[row], out[row]
        for i in range(len(floor)):
            value, mean, noise = values[i], usual[i], floor[i]
            filled = (mean if mean < value else value) if mean > noise + noise else noise
            target[i] = filled if is_covered[i] else value
    return out
