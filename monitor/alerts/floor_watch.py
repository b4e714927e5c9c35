"""Holding the noise floor against the one that was saved, which shows noise that was on before the run began."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.core.arrays import Array
from monitor.classify.report import Reception
from monitor.core.stream import StreamInfo, Tuning
from monitor.core.units import format_hz
from monitor.detect.noise_floor import FloorLevels
from monitor.schema.settings import Band, Settings
from monitor.site.baselines import PARTS
from monitor.site.site import Site

RISE_DB = 6.0

_PROTECTED_RISE_DB = 10.0
# A setting that the user only passes through is not worth a baseline.
_FIRST_SAVE_S, _SAVE_EVERY_S = 2.0, 10.0
_WORTH_SAVING_DB = 1.0


@dataclass(frozen=True)
class Rise:
    """The floor stands `db` above the saved one between these offsets."""

    db: float
    low_hz: float
    high_hz: float


def _parts(power: Array, floor: FloorLevels) -> Array:
    return power[floor.valid].reshape(PARTS, -1).sum(axis=1) / np.float32(floor.gain) + np.float32(1e-30)


def receiver_name(settings: Settings, info: StreamInfo, tuning: Tuning) -> str | None:
    """All that sets the levels, in words, or None if nothing is to be kept from run to run.

    What is saved is filed under these words, so they must not change.
    """
    front = tuning.front_end
    if not (front.has_fixed_gain if settings.baseline is None else settings.baseline):
        return None
    words = [info.name if info.is_radio else f"{info.format} samples"]
    words += [format_hz(round(tuning.center_hz, -2))] if tuning.center_hz is not None else []
    words += [format_hz(tuning.sample_rate_hz, 6, "S/s")]
    words += [] if front.gain is None else ["gain auto" if front.gain == "auto" else f"gain {front.gain:.1f} dB"]
    words += [f"{stage} {gain_db:.1f} dB" for stage, gain_db in front.stage_gains_db]
    words += [f"antenna {front.antenna}"] if front.antenna else []
    words += [f"filter {format_hz(front.bandwidth_hz, 4)}"] if front.bandwidth_hz else []
    words += [f"usable {format_hz(front.usable_hz, 4)}"] if front.usable_hz else []
    return ", ".join(words)


class FloorWatch:
    """For one setting of the receiver. Detection does not use the saved floor, so a stale one costs no emission."""

    def __init__(self, site: Site, settings: Settings, receiver: str | None, tuning: Tuning) -> None:
        self._site, self._receiver = site, receiver
        self._edges_hz = np.linspace(*tuning.offsets_hz, PARTS + 1)
        self._center_hz = tuning.center_hz
        self._save_in_s = _FIRST_SAVE_S
        self._sound: FloorLevels | None = None
        self.protect(settings.protected_bands_hz)

    def protect(self, bands_hz: Sequence[Band]) -> None:
        self._is_protected = np.zeros(PARTS, bool)
        if self._center_hz is not None:
            edges_hz = self._edges_hz + self._center_hz
            for low_hz, high_hz in bands_hz:
                self._is_protected |= (edges_hz[1:] > low_hz) & (edges_hz[:-1] < high_hz)

    def step(self, reception: Reception) -> Rise | None:
        floor, rise_db = reception.floor, reception.floor_rise_db
        if self._receiver is None or floor is None:
            return None
        saved = self._site.baseline(self._receiver)
        rise = None if saved is None else self._rise(floor, saved, rise_db)
        # A jammed or overloaded receiver may turn itself down, so not even its quiet parts are believed.
        self._sound = None if rise or reception.is_clipped or rise_db >= RISE_DB else floor
        self._save_in_s -= reception.duration_s
        if self._save_in_s <= 0:
            self._save_in_s = _SAVE_EVERY_S
            self.save()
        return rise

    def save(self) -> None:
        if self._sound is None or self._receiver is None:
            return
        levels, saved = _parts(self._sound.baseline, self._sound), self._site.baseline(self._receiver)
        if saved is None or (saved / levels).max() > 10 ** (_WORTH_SAVING_DB / 10):
            self._site.lower_baseline(self._receiver, levels)

    def _rise(self, floor: FloorLevels, saved: Array, rise_db: float) -> Rise | None:
        over_db = 10 * np.log10(_parts(floor.power, floor) / saved)
        has_risen = over_db >= RISE_DB
        if has_risen.sum() < PARTS // 4:
            has_risen = self._is_protected & (over_db >= _PROTECTED_RISE_DB)
        if has_risen.any():
            first, last = np.flatnonzero(has_risen)[[0, -1]]
            return Rise(float(np.median(over_db[has_risen])), self._edges_hz[first], self._edges_hz[last + 1])
        # Some of a rise may have come before the run, and the rest during it.
        both_db = rise_db + 10 * float(np.log10(np.sort(_parts(floor.baseline, floor) / saved)[PARTS // 4]))
        return Rise(both_db, self._edges_hz[0], self._edges_hz[-1]) if both_db >= RISE_DB else None
