"""The noise floor: it follows the receiver's shape, and passes under signals."""

from dataclasses import dataclass

import numpy as np
from scipy import ndimage, special

from models.core.arrays import Array
from models.dsp.bands import quantiles
from monitor.detect.spectra import Resolution

# A bump narrower than this share of the span is a signal. Wider ones need a hint.
NARROWEST_SHAPE = 0.3
LEAST_POWER = 1e-30

_FOLLOW_S = 1.0
_BASELINE_FOLLOW_S = 120.0
_RESHAPE_EVERY_STEPS = 4
_GROUPS = 32


def quiet_level(power: Array, resolution: Resolution) -> Array:
    """Per bin, the noise level that its lower quartile over time implies: intermittent signals do not count."""
    rows = len(power)
    if rows < 8:
        return power.mean(axis=0)
    shape = resolution.independent(1, 1)
    rank = rows // 4
    expected = special.gammaincinv(shape, (rank + 1) / (rows + 1)) / shape
    return np.sort(power, axis=0)[rank] / np.float32(expected)


def opening(level: Array, share: float) -> Array:
    """`level` without the bumps that are narrower than this share of it. Slopes and steps stay as they are."""
    width = int(share * len(level)) | 1
    padded = np.pad(level, width, mode="edge")
    return ndimage.maximum_filter1d(ndimage.minimum_filter1d(padded, width), width)[width:-width]


def shape_under(level: Array) -> Array:
    """The smooth floor beneath a noisy spectrum with signals in it."""
    width = max(7, len(level) // 64) | 1
    smoothed = ndimage.median_filter(level, width, mode="nearest")
    low = opening(smoothed, NARROWEST_SHAPE) + np.float32(LEAST_POWER)
    # The opening rides on the noise's troughs. The bins near it say by how much.
    ratio = level / low
    is_near = (smoothed < 1.6 * low) & (ratio < 3)
    broad = 4 * width
    lift = (
        ndimage.uniform_filter1d(np.where(is_near, ratio, 0), broad),
        ndimage.uniform_filter1d(is_near * np.float32(1), broad),
    )
    typical = ratio[is_near].mean() if is_near.any() else 1
    return (low * np.clip((lift[0] + 0.2 * typical) / (lift[1] + 0.2), 0.8, 1.6)).astype(np.float32)


@dataclass(frozen=True)
class FloorLevels:
    """The noise floor after one step, for the later stages. The attributes are those of `Floor`."""

    power: Array
    baseline: Array
    valid: slice
    gain: float
    is_restless: bool


class Floor:
    """
    Attributes:
        power: Per bin.
        baseline: The most that the floor can have been when these settings began. It sinks slowly and never rises.
        valid: The bins that can hold anything.
        gain: The product of the steps of gain that have been found. `power` and `baseline` include it.
        is_restless: The noise varies from row to row far more than steady noise does, as on a crackling receiver.
    """

    def __init__(self, power: Array, baseline: Array, valid: slice, resolution: Resolution) -> None:
        self.power = power
        self.baseline = baseline
        self.valid = valid
        self.gain, self.is_restless = 1.0, False
        self.resolution = resolution
        self._level = power.copy()
        self._absorbed = np.zeros_like(power)
        self._steps = 0

    @property
    def levels(self) -> FloorLevels:
        """The arrays are replaced and never changed, so these stay as they are."""
        return FloorLevels(self.power, self.baseline, self.valid, self.gain, self.is_restless)

    def follow(self, mean: Array, free: Array, rows: int) -> None:
        """Learn from one step's mean spectrum, in the bins that no emission takes."""
        self._steps += 1
        share = min(0.5, rows * self.resolution.row_s / _FOLLOW_S + 1 / (self._steps + 2))
        self._level += np.float32(share) * free * (np.minimum(mean, 3 * self.power) - self._level)
        # A signal that hid the floor has stopped, or the gain fell. That cannot wait for the average.
        now = np.ones_like(mean)
        now[self.valid] = ndimage.uniform_filter1d((mean / self.power)[self.valid], max(8, len(mean) // 64))
        has_fallen = (now < 0.6) & (rows >= 16)
        if has_fallen.any():
            self._level[has_fallen] = np.minimum(self._level, self.power * np.maximum(now, 1e-3))[has_fallen]
        elif self._steps % _RESHAPE_EVERY_STEPS:
            return
        self._absorbed = np.minimum(self._absorbed, self._level)
        power = self.power.copy()
        power[self.valid] = shape_under(self._level[self.valid])
        self.power = np.where(self._absorbed > 0, np.maximum(power, self._absorbed), power)
        sink = _RESHAPE_EVERY_STEPS * rows * self.resolution.row_s / _BASELINE_FOLLOW_S
        self.baseline = self.baseline * np.clip(self.power / self.baseline, 0.5, 1) ** np.float32(sink)

    def watch_rows(self, power: Array, free: Array) -> None:
        if self._steps % _RESHAPE_EVERY_STEPS == 1 and (count := int(free[self.valid].sum())) > 64 and len(power) >= 16:
            low, high = quantiles(power[:, self.valid] @ (free / self.power)[self.valid], 0.16, 0.84)
            self.is_restless = bool(
                (high - low) / (high + low + 1e-30) > 0.05 + 2 / np.sqrt(self.resolution.independent(1, count))
            )

    def rescale(self, gain: float, with_baseline: bool) -> None:
        """The receiver's gain has changed, which is no rise of the floor."""
        factor = np.float32(gain)
        self.power, self.baseline = self.power * factor, self.baseline * (factor if with_baseline else 1)
        self._level, self._absorbed = self._level * factor, self._absorbed * factor
        self.gain *= gain

    def absorb(self, excess: Array, into_baseline: bool) -> None:
        """Count as floor from now on what turned out to be steady noise."""
        raised = self.power + ndimage.uniform_filter1d(np.maximum(excess, 0), 3)
        touched = raised > 1.05 * self.power
        self._absorbed[touched] = self._level[touched] = raised[touched]
        self.power = raised
        if into_baseline:
            self.baseline = np.maximum(self.baseline, raised)

    def rise_db(self, mean: Array, signals: Array) -> float:
        """How far at least three quarters of the span stand above the baseline and the known `signals`."""
        ratio = (mean / (self.baseline + signals))[self.valid]
        groups = np.sort(ratio.reshape(_GROUPS, -1).mean(axis=1))
        return float(10 * np.log10(groups[_GROUPS // 4] + 1e-12))
