"""What a scan knows of each bin of its ranges from spectra alone: its level, its floor, and what is new."""

import math
from enum import Enum, auto

import numpy as np
from scipy import ndimage

from models.core.arrays import Array
from monitor.capture.plan import STRIDES_PER_HOP, Plan
from monitor.detect.noise_floor import LEAST_POWER, NARROWEST_SHAPE
from monitor.detect.spectra import Resolution, noise_ceiling
from monitor.schema.scan import Band

MEMORY_HALF_LIFE_S = 60.0

_GROUPS = 64
# The receiver's own shape keeps within this of its quiet quarter. What stands higher is a signal, however wide.
_MOST_SHAPE = 3.0
# A floor that stands so far above its neighbours on both sides, over less than this width, is a signal that fills hops.
_HUMP_RATIO, _WIDEST_HUMP_HZ = 4.0, 45e6
_FOLLOW, _SINK = 0.1, 0.03
# A signal is sought in sums of so many bins. Noise passes 5.5 deviations in one of 50 million, and no rise under 3 dB
# counts, since the floor is not known better.
_SCALES, _DEVIATIONS, _FLOOR_ERROR, _LEAST_RISE = (1, 4, 16, 64), 5.5, 1.15, 2.0
_RETURN_RATIO = 4.0
_GAP_BINS = 8
_DYNAMIC_RANGE = 1e-8
# In a few milliseconds, a signal's power can gather in a quarter of its band.
_BUNCHING = 4.0


class News(Enum):
    FIRST = auto()
    """It was there when the scan first came."""
    NEW = auto()
    """It is stronger than anything that has lately been examined there."""
    RETURNED = auto()
    """It was off at the visit before, and has been there earlier."""


class Survey:
    """The bins of all hops line up, so each quantity is one array over radio frequency. Zero is unobserved.

    Attributes:
        level: The mean power of the latest visit.
        floor: The noise power, which follows drift and holds under whatever covers it.
    """

    def __init__(self, plan: Plan) -> None:
        self.plan, self.resolution = plan, Resolution.choose(plan.sample_rate_hz)
        self.bin_hz = self.resolution.bin_hz
        self._stride = round(plan.stride_hz / self.bin_hz)
        self._hop, middle = STRIDES_PER_HOP * self._stride, self.resolution.bins // 2
        self.usable = slice(middle - self._hop // 2, middle + self._hop // 2)
        notch = math.ceil(plan.dc_hz / self.bin_hz)
        self._dc = slice(self._hop // 2 - notch, self._hop // 2 + notch + 1)
        self._group_starts = np.arange(_GROUPS) * self._hop // _GROUPS
        self._group_sizes = np.diff(self._group_starts, append=self._hop)
        self.places = range(plan.places[0] - STRIDES_PER_HOP, plan.places[-1] + STRIDES_PER_HOP + 2)
        self._low_hz = plan.span_hz(self.places[0])[0] - self.bin_hz / 2
        size = (len(self.places) - 1) * self._stride + self._hop
        # The baseline only sinks. `_examined` is the most that a long visit has been asked for, and slowly fades.
        self.level, self.floor, self._baseline, self._examined = np.zeros((4, size), np.float32)
        self._is_wanted = np.zeros(size, bool)
        for band_hz in plan.ranges_hz:
            self._is_wanted[self.bins(band_hz)] = True

    def hop_bins(self, place: int) -> slice:
        first = (place - self.places[0]) * self._stride
        return slice(first, first + self._hop)

    def bins(self, band_hz: Band) -> slice:
        low, high = (min(max((edge - self._low_hz) / self.bin_hz, 0), len(self.level) - 1) for edge in band_hz)
        return slice(math.floor(low), math.floor(high) + 1)

    def band_hz(self, first: int, stop: int) -> Band:
        return self._low_hz + first * self.bin_hz, self._low_hz + stop * self.bin_hz

    def without_dc(self, place: int, power: Array) -> Array:
        """A copy of a hop's spectrum or rows, with DC as last measured from elsewhere, or else as its neighbours."""
        power, elsewhere = power.copy(), self.level[self.hop_bins(place)][self._dc]
        sides = np.minimum(
            power[..., self._dc.start - 4 : self._dc.start], power[..., self._dc.stop : self._dc.stop + 4]
        )
        power[..., self._dc] = np.where(elsewhere > 0, elsewhere, sides.mean(axis=-1, keepdims=True))
        return power

    def take(self, place: int, mean: Array, rows: int, elapsed_s: float) -> list[tuple[Band, News]]:
        """Take in a visit's spectrum `without_dc`, `elapsed_s` after the one before. Each news is told once."""
        hop = self.hop_bins(place)
        before, floor, examined = self.level[hop].copy(), self.floor[hop], self._examined[hop]
        self._follow_floor(hop, mean, rows)
        self.level[hop] = mean
        self.level[hop][self._dc] = before[self._dc]
        is_seen = self._is_wanted[hop].copy()
        is_seen[self._dc] = False
        least = np.maximum(floor, np.float32(mean.max() * _DYNAMIC_RANGE))
        examined[mean < examined / 2] *= np.float32(0.5 ** (elapsed_s / MEMORY_HALF_LIFE_S))
        if not (is_on := self._stands_out(mean / least, rows) & is_seen).any():
            return []
        is_new = self._stands_out(mean / np.maximum(least, examined), rows) & is_on
        news = []
        for first, stop in _runs(is_on):
            run, band_hz = slice(first, stop), self.band_hz(hop.start + first, hop.start + stop)
            if is_new[run].any():
                news.append((band_hz, News.NEW if before[run].any() else News.FIRST))
                examined[run] = np.maximum(examined[run], ndimage.maximum_filter1d(mean[run], 3))
            elif mean[run].sum() > _RETURN_RATIO * before[run].sum():
                news.append((band_hz, News.RETURNED))
        return news

    def expect(self, band_hz: Band, power: float) -> None:
        """An emission is known in this band, so its changes of shape are no news."""
        margin_hz = 2 * self.bin_hz + (band_hz[1] - band_hz[0]) / 10
        bins = self.bins((band_hz[0] - margin_hz, band_hz[1] + margin_hz))
        share = min(1.0, _BUNCHING * self.bin_hz / max(band_hz[1] - band_hz[0], 1.0))
        np.maximum(self._examined[bins], np.float32(power * share), out=self._examined[bins])

    def forget(self, band_hz: Band) -> None:
        """What was in this band has gone, so it is news if it comes back."""
        margin_hz = 2 * self.bin_hz + (band_hz[1] - band_hz[0]) / 10
        self._examined[self.bins((band_hz[0] - margin_hz, band_hz[1] + margin_hz))] = 0

    def excess(self, band_hz: Band, rows: int) -> tuple[float, float, float]:
        """A band's latest power above the floor; what noise alone may give; and by what factor a signal's may swell."""
        bins = self.bins((band_hz[0] - self.bin_hz, band_hz[1] + self.bin_hz))
        level = self.level[bins]
        noise = float(self.floor[bins][level > 0].sum())
        ceiling = noise_ceiling(self.resolution.independent(rows, len(level)), 4) * _FLOOR_ERROR
        return float(level.sum()) - noise, (ceiling - 1) * noise, ceiling

    def rise_db(self, place: int, mean: Array) -> float:
        """How far at least three quarters of a hop stand above its baseline. 0 if it has none yet."""
        baseline = self._groups(self._baseline[self.hop_bins(place)])
        ratios = np.sort(self._groups(mean)[baseline > 0] / baseline[baseline > 0])
        return 10 * math.log10(max(float(ratios[len(ratios) // 4]), 1e-12)) if len(ratios) > _GROUPS / 2 else 0.0

    def extent(self, band_hz: Band) -> Band:
        """The band, out to where the latest levels come down to the floor or to a tenth of its own."""
        inside, size = self.bins(band_hz), max(self._stride // 16, 4)
        own = float(np.mean(self.level[inside] - self.floor[inside]))

        def reach(level: Array, floor: Array) -> int:
            count = len(level) // size
            level, floor = (each[: count * size].reshape(count, size).mean(axis=1) for each in (level, floor))
            is_off = level - floor <= np.maximum(floor, own / 10)
            return size * int(is_off.argmax() if is_off.any() else count)

        below = reach(self.level[: inside.start][::-1], self.floor[: inside.start][::-1])
        above = reach(self.level[inside.stop :], self.floor[inside.stop :])
        return band_hz[0] - below * self.bin_hz, band_hz[1] + above * self.bin_hz

    def level_humps(self) -> None:
        """Once all hops have been seen: lower the floor under signals that fill whole hops, so that they stand out."""
        floor = self.floor.reshape(-1, self._stride)
        strides = floor.mean(axis=1)
        is_seen = floor.all(axis=1)
        if is_seen.sum() < 2 * STRIDES_PER_HOP:
            return
        width = min(max(round(_WIDEST_HUMP_HZ / self.plan.stride_hz), 3 * STRIDES_PER_HOP), 2 * int(is_seen.sum()))
        ground = ndimage.grey_opening(strides[is_seen], width | 1, mode="reflect")
        for stride, level in zip(np.flatnonzero(is_seen), ground, strict=True):
            if floor[stride].max() > _HUMP_RATIO * level:
                floor[stride] = level

    def _groups(self, power: Array) -> Array:
        return np.add.reduceat(power, self._group_starts) / self._group_sizes

    def _follow_floor(self, hop: slice, mean: Array, rows: int) -> None:
        groups, width = self._groups(mean), int(NARROWEST_SHAPE * _GROUPS) | 1
        # The least of 19 noisy groups lies about 1.5 deviations under their mean.
        bias = noise_ceiling(self.resolution.independent(rows, self._hop / _GROUPS), -1.5)
        shape = np.minimum(ndimage.grey_opening(groups, width) / bias, _MOST_SHAPE * np.sort(groups)[_GROUPS // 4])
        noise = np.repeat(np.maximum(shape, LEAST_POWER).astype(np.float32), self._group_sizes)
        floor, baseline = self.floor[hop], self._baseline[hop]
        # Something that covered it has stopped, or this is the first visit.
        is_lower = (floor == 0) | (noise < floor / 2.5)
        floor += np.where(is_lower, 1, _FOLLOW * (noise < 2 * floor)).astype(np.float32) * (noise - floor)
        baseline += np.where(baseline == 0, 1, _SINK * (noise < baseline)).astype(np.float32) * (noise - baseline)

    def _stands_out(self, ratio: Array, rows: int) -> Array:
        found = np.zeros(len(ratio), bool)
        for scale in _SCALES:
            limit = max(
                noise_ceiling(self.resolution.independent(rows, scale), _DEVIATIONS) * _FLOOR_ERROR, _LEAST_RISE
            )
            found |= (ratio if scale == 1 else ndimage.uniform_filter1d(ratio, scale)) > limit
            # So that a strong signal does not spread over the wider sums.
            ratio = np.minimum(ratio, 2 * limit)
        return found


def _runs(mask: Array) -> list[tuple[int, int]]:
    found = np.flatnonzero(mask)
    breaks = np.flatnonzero(np.diff(found) > _GAP_BINS)
    return list(zip(found[np.append(0, breaks + 1)].tolist(), (found[np.append(breaks, -1)] + 1).tolist(), strict=True))
