"""Boxing bursts in a spectrogram whose rows are tens of microseconds long.

The strongest burst is boxed and taken out, then the next, and so on. What switches on and off at the same instants is
one burst, whatever dips its spectrum has. What does not is another, however close it lies.
"""

import math
from dataclasses import dataclass, replace
from statistics import fmean

import numpy as np

from models.core.arrays import Array
from models.dsp.bands import occupied_bins
from models.dsp.kernels.bursts import SLACK_ROWS, excess_and_smooth, grow_all, mean_of_rows
from monitor.detect.spectra import Resolution, noise_ceiling

_SEED_DEVIATIONS, _LEAST_SEED_RATIO = 6.5, 4.0
_SILENT_SHARE = 0.2
_TONE_BINS = 2.7
MOST_BURSTS = 600
_MOST_PIECES = 16 * MOST_BURSTS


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
    excess, smooth = excess_and_smooth(power, background.astype(np.float32))
    least = max(noise_ceiling(resolution.independent(3, 3), _SEED_DEVIATIONS), _LEAST_SEED_RATIO) - 1
    bursts: list[Burst] = []
    for *edges, peak in grow_all(excess, smooth, least, _MOST_PIECES).tolist():
        first, stop, low, high = map(int, edges)
        _take_in(Burst(slice(first, stop), slice(low, high), peak=peak), bursts)
        if len(bursts) == MOST_BURSTS:
            break
    return [_measured(burst, excess, background, resolution) for burst in bursts]


def _take_in(burst: Burst, bursts: list[Burst]) -> None:
    """Add it to `bursts`, or to the stronger one of which it is a part, a sidelobe or a key click."""
    length, own_width = burst.rows.stop - burst.rows.start, burst.reach.stop - burst.reach.start
    for number, other in enumerate(bursts):
        early, late = other.rows.start - burst.rows.start, burst.rows.stop - other.rows.stop
        if max(early, late) > SLACK_ROWS + length // 8:
            continue
        width, share = other.reach.stop - other.reach.start, burst.peak / other.peak
        apart = max(burst.reach.start - other.reach.stop, other.reach.start - burst.reach.stop) / max(width, own_width)
        is_in_step = max(abs(early), abs(late)) <= SLACK_ROWS
        if (is_in_step and apart < 1 and share > 0.03) or (apart < 0.15 and own_width + width > 24 and share > 0.03):
            reach = slice(min(burst.reach.start, other.reach.start), max(burst.reach.stop, other.reach.stop))
            bursts[number] = replace(other, reach=reach)
            return
        is_click = length <= 2 * SLACK_ROWS + 1 and max(early, late) >= -SLACK_ROWS
        if share < (0.1 if is_in_step or is_click else 0.03 / (1 + max(apart, 0)) ** 2) or apart < -0.25:
            return
    bursts.append(burst)


def _blur_rows(resolution: Resolution) -> float:
    """The rows that even one sample lights up, through the window and the smoothing."""
    return 2.5 + 1.5 / resolution.frames_per_row


def _measured(burst: Burst, excess: Array, background: Array, resolution: Resolution) -> Burst:
    rows, reach, length = burst.rows, burst.reach, burst.rows.stop - burst.rows.start
    meanwhile = mean_of_rows(excess, rows.start, rows.stop)
    spectrum = np.maximum(meanwhile[reach] * background[reach], 1e-30)
    low, high = occupied_bins(spectrum)
    margin, first = round((high - low) * 0.4), max(0, rows.start - 4)
    around = excess[
        first : rows.stop + 4, max(0, reach.start + round(low) - margin) : reach.start + round(high) + margin + 1
    ]
    series, start = (around.sum(axis=1) / around.shape[1]).tolist(), rows.start - first
    level, outside = series[start : start + length], (series[: max(0, start - 1)], series[start + length + 1 :])
    # A packet switches on and off, where speech swells and fades.
    eighth, mean = max(1, length // 8), fmean(level)
    ends = min(fmean(level[1 : eighth + 2]), fmean(level[-eighth - 2 : -1])) if length > 12 else math.inf
    shares = spectrum / (power := float(spectrum.sum()))
    spread_bins = math.sqrt(max(math.exp(-2 * float(shares @ np.log(shares + 1e-30))) - _TONE_BINS**2, 0))
    loudest_outside = max((fmean(each) for each in outside if each), default=math.inf)
    return replace(
        burst,
        band=(reach.start + low, reach.start + high),
        power=power,
        snr=power * len(spectrum) / float(background[reach].sum()) / max(high - low, 1),
        symbols=max(length - _blur_rows(resolution), 0.2) * resolution.row_s * resolution.bin_hz * spread_bins,
        span_share=int(np.count_nonzero(meanwhile > 1)) / len(meanwhile),
        is_isolated=ends > 0.5 * mean and loudest_outside < _SILENT_SHARE * mean + 0.3,
    )
