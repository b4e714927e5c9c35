"""Boxing bursts in a spectrogram whose rows are tens of microseconds long.

The strongest burst is boxed and taken out, then the next, and so on. What switches on and off at the same instants is
one burst, whatever dips its spectrum has. What does not is another, however close it lies.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from models.core.arrays import Array
from models.dsp.bands import occupied_bins
from monitor.detect.masks import widen
from monitor.detect.spectra import Resolution, noise_ceiling

_SEED_DEVIATIONS, _LEAST_SEED_RATIO = 6.5, 4.0
_VALLEY, _SKIRT = 10 ** (10 / 10), 10 ** (-22 / 10)
_OFF_SHARE, _SILENT_SHARE = 0.15, 0.2
# Edges are blurred by the window and by smoothing over three rows.
_SLACK_ROWS = 2
_TONE_BINS = 2.7
MOST_BURSTS = 600


@dataclass(frozen=True)
class Burst:
    """
    Attributes:
        rows, reach: What it covers, with its skirts.
        band: The edges of its 99% band, in bins.
        power: Its mean while on.
        peak: Its highest power per bin, over the background.
        symbols: Duration times effective bandwidth. A bare pulse or hop has 1 to 4, and a packet dozens or more.
        is_isolated: Little lies just before or after it, also beside it, where a sweep would come from and go on.
        span_share: The share of all bins that are raised while it is on.
        snr: Its power over the background in its band.
    """

    rows: slice
    reach: slice
    band: tuple[float, float] = (0.0, 0.0)
    power: float = 0.0
    peak: float = 0.0
    symbols: float = 0.0
    is_isolated: bool = False
    span_share: float = 0.0
    snr: float = 0.0


def find_bursts(power: Array, background: Array, resolution: Resolution) -> list[Burst]:
    """The strongest first. `background` is the power per bin of the floor and of the steady signals."""
    excess = power / background - np.float32(1)
    smooth = ndimage.uniform_filter(excess, 3, mode="nearest")
    least = max(noise_ceiling(resolution.independent(3, 3), _SEED_DEVIATIONS), _LEAST_SEED_RATIO) - 1
    bursts: list[Burst] = []
    seeds = smooth.copy()
    row_peaks = seeds.max(axis=1)
    while len(bursts) < MOST_BURSTS and row_peaks[row := int(row_peaks.argmax())] >= least:
        column = int(seeds[row].argmax())
        if (burst := _grow(excess, smooth, row, column)).peak > 1:
            _take_in(burst, bursts)
        seeds[row, column] = 0
        rows = slice(max(0, min(burst.rows.start, row) - _SLACK_ROWS), max(burst.rows.stop, row) + _SLACK_ROWS)
        seeds[rows, max(0, burst.reach.start - 1) : burst.reach.stop + 1] = 0
        row_peaks[rows] = seeds[rows].max(axis=1)
    return [_measured(burst, excess, background, resolution) for burst in bursts]


def _grow(excess: Array, smooth: Array, row: int, column: int) -> Burst:
    """The rows give the band and the band the rows, so each is found again until they agree."""
    rows, reach = slice(max(0, row - 1), row + 2), slice(max(0, column - 1), column + 2)
    strong = np.ones(len(smooth[row, reach]), np.float32)
    for turn in range(3):
        series = smooth[:, reach] @ strong
        level = min(float(series[row]), float(np.median(series[rows])))
        is_on = series > max(_OFF_SHARE * level, 0.7 * float(strong.sum()))
        # A few bins flicker, and so does a signal of about their width.
        rows = _run(is_on if strong.sum() > 12 else ~widen(~widen(is_on, 2), 2), row)
        if turn == 2:
            break
        # Whatever is also there just before or after the burst is not the burst.
        beside = np.maximum(*(_mean(excess, edge) for edge in _edges(rows)))
        spectrum, size = excess[rows].mean(axis=0) - np.maximum(beside - 1, 0), 3
        # A wide burst is smoothed in proportion, so that its ripples and notches do not end it.
        while True:
            contour = ndimage.uniform_filter1d(spectrum, size, mode="nearest")
            reach = _lobe(contour, column)
            if (wanted := (reach.stop - reach.start) // 6 | 1) <= size:
                break
            size = wanted
        strong = (contour[reach] >= min(0.1 * contour[reach].max(), contour[column])).astype(np.float32)
    return Burst(rows, reach, peak=float(contour[reach].max()))


def _edges(rows: slice) -> tuple[slice, slice]:
    return slice(max(0, rows.start - 4), max(0, rows.start - 1)), slice(rows.stop + 1, rows.stop + 4)


def _mean(excess: Array, rows: slice) -> Array:
    return excess[rows].sum(axis=0) / max(1, len(excess[rows]))


def _run(is_on: Array, row: int) -> slice:
    before, after = is_on[row::-1], is_on[row:]
    first = 0 if before.all() else row + 1 - int(before.argmin())
    return slice(min(first, row), len(is_on) if after.all() else row + max(1, int(after.argmin())))


def _lobe(contour: Array, column: int) -> slice:
    """From this bin out to the noise, to far down its skirts, or to a valley."""
    least = max(0.7, _SKIRT * contour[column])

    def reach(side: Array) -> int:
        lowest = np.minimum.accumulate(side)
        ends = np.flatnonzero((side < least) | ((side > _VALLEY * lowest) & (lowest < side[0] / _VALLEY)))
        return max(1, int(side[: ends[0] + 1].argmin())) if len(ends) else len(side)

    return slice(column + 1 - reach(contour[column::-1]), column + reach(contour[column:]))


def _take_in(burst: Burst, bursts: list[Burst]) -> None:
    """Add it to `bursts`, or to the stronger one of which it is a part, a sidelobe or a key click."""
    length, own_width = burst.rows.stop - burst.rows.start, burst.reach.stop - burst.reach.start
    for number, other in enumerate(bursts):
        early, late = other.rows.start - burst.rows.start, burst.rows.stop - other.rows.stop
        if max(early, late) > _SLACK_ROWS + length // 8:
            continue
        width, share = other.reach.stop - other.reach.start, burst.peak / other.peak
        apart = max(burst.reach.start - other.reach.stop, other.reach.start - burst.reach.stop) / max(width, own_width)
        is_in_step = max(abs(early), abs(late)) <= _SLACK_ROWS
        if (is_in_step and apart < 1 and share > 0.03) or (apart < 0.15 and own_width + width > 24 and share > 0.03):
            reach = slice(min(burst.reach.start, other.reach.start), max(burst.reach.stop, other.reach.stop))
            bursts[number] = replace(other, reach=reach)
            return
        is_click = length <= 2 * _SLACK_ROWS + 1 and max(early, late) >= -_SLACK_ROWS
        if share < (0.1 if is_in_step or is_click else 0.03 / (1 + max(apart, 0)) ** 2) or apart < -0.25:
            return
    bursts.append(burst)


def _blur_rows(resolution: Resolution) -> float:
    """The rows that even one sample lights up, through the window and the smoothing."""
    return 2.5 + 1.5 / resolution.frames_per_row


def _measured(burst: Burst, excess: Array, background: Array, resolution: Resolution) -> Burst:
    rows, reach = burst.rows, burst.reach
    spectrum = np.maximum(excess[rows, reach].mean(axis=0) * background[reach], 1e-30)
    low, high = occupied_bins(spectrum)
    margin = round((high - low) * 0.4)
    series = excess[:, max(0, reach.start + round(low) - margin) : reach.start + round(high) + margin + 1]
    outside = [float(series[edge].mean()) for edge in _edges(rows) if len(series[edge])]
    # A packet switches on and off, where speech swells and fades.
    level = series[rows].mean(axis=1)
    eighth = max(1, len(level) // 8)
    ends = (
        min(float(level[1 : eighth + 2].mean()), float(level[-eighth - 2 : -1].mean())) if len(level) > 12 else np.inf
    )
    shares = spectrum / spectrum.sum()
    return replace(
        burst,
        band=(reach.start + low, reach.start + high),
        power=float(spectrum.sum()),
        snr=float(spectrum.sum() / background[reach].mean() / max(high - low, 1)),
        symbols=max(rows.stop - rows.start - _blur_rows(resolution), 0.2)
        * resolution.row_s
        * resolution.bin_hz
        * float(np.sqrt(max(np.exp(-2 * shares @ np.log(shares + 1e-30)) - _TONE_BINS**2, 0))),
        span_share=float(np.mean(excess[rows].mean(axis=0) > 1)),
        is_isolated=bool(outside)
        and ends > 0.5 * float(level.mean())
        and max(outside) < _SILENT_SHARE * float(series[rows].mean()) + 0.3,
    )
