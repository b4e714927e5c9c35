"""Keeping each hop's floor from run to run, which shows noise that was on before the scan began."""

import math
from collections.abc import Callable

import numpy as np

from models.core.arrays import Array
from monitor.alerts.floor_watch import FloorWatch
from monitor.capture.plan import STRIDES_PER_HOP
from monitor.classify.report import Reception
from monitor.core.stream import Tuning
from monitor.detect.noise_floor import FloorLevels
from monitor.detect.spectra import Resolution
from monitor.site.channels import MOST_RECEIVERS

# The site's other places are for the centres of long visits.
MOST_HOPS = MOST_RECEIVERS * 4 // 5
_EVERY_S = 600.0


class Baselines:
    """They are filed as the engine files its own, so a long visit to the hop finds the same rise, and alerts."""

    def __init__(self, new_watch: Callable[[Tuning], FloorWatch]) -> None:
        self._new_watch = new_watch
        self._checked_s: dict[int, float] = {}
        self.risen: set[int] = set()

    def risen_run(self, place: int) -> tuple[int, int]:
        """The lowest and the highest of the hops that have risen, without a break, around this place."""
        low = high = place
        while below := self.risen.intersection(range(low - STRIDES_PER_HOP, low)):
            low = min(below)
        while above := self.risen.intersection(range(high + 1, high + STRIDES_PER_HOP + 1)):
            high = max(above)
        return low, high

    def is_due(self, place: int, now_s: float, *, is_protected: bool) -> bool:
        has_room = place in self._checked_s or is_protected or len(self._checked_s) < MOST_HOPS
        return has_room and now_s - self._checked_s.get(place, -math.inf) >= _EVERY_S

    def has_risen(self, place: int, tuning: Tuning, noise: Array, now_s: float) -> bool:
        """Whether a hop's `noise` stands above what was saved. If it does not, it is saved."""
        self._checked_s[place], resolution = now_s, Resolution.choose(tuning.sample_rate_hz)
        power = np.pad(noise, (resolution.bins - len(noise)) // 2, "edge")
        floor = FloorLevels(power, power, resolution.usable_bins(tuning), gain=1.0, is_restless=False)
        watch = self._new_watch(tuning)
        rise = watch.step(Reception(tuning, now_s, None, 0.0, floor, floor_rise_db=0.0, clipped_share=0.0))
        watch.save()
        (self.risen.add if rise else self.risen.discard)(place)
        return rise is not None
