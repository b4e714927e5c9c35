"""Holding the noise floor against the one that was saved, which shows noise that was on before the run began."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.core.arrays import Array
from monitor.core.stream import Block, StreamInfo
from monitor.core.units import format_hz
from monitor.detect.noise_floor import Floor
from monitor.schema.options import RadioState, SourceOptions
from monitor.schema.settings import Settings
from monitor.site.site import Site

# A baseline is the noise power in equal parts of the span, so the size of the transform does not matter.
PARTS = 32
RISE_DB = 6.0

_PROTECTED_RISE_DB = 10.0
# A radio's settings are read back a little ahead of its samples, so a setting that lasts less is not saved.
_FIRST_SAVE_S, _SAVE_EVERY_S = 2.0, 10.0
_WORTH_SAVING_DB = 1.0


@dataclass(frozen=True)
class Rise:
    """The floor stands `db` above the saved one between these offsets."""

    db: float
    low_hz: float
    high_hz: float


def _parts(power: Array, floor: Floor) -> Array:
    return power[floor.valid].reshape(PARTS, -1).sum(axis=1) + np.float32(1e-30)


def _receiver(info: StreamInfo, block: Block, tuning: RadioState | SourceOptions | None) -> tuple[str, bool]:
    """All that sets the floor's level, in words, and whether the gain is known and fixed."""
    words = [info.name if isinstance(tuning, RadioState) else f"{info.format} samples"]
    words += [format_hz(round(block.center_hz, -2))] if block.center_hz is not None else []
    words += [format_hz(block.sample_rate_hz, 6, "S/s")]
    if tuning is None:
        return ", ".join(words), False
    stages = sorted((tuning.stage_gains_db or {}).items()) if tuning.gain != "auto" else []
    words += [] if tuning.gain is None else ["gain auto" if tuning.gain == "auto" else f"gain {tuning.gain:.1f} dB"]
    words += [f"{stage} {gain_db:.1f} dB" for stage, gain_db in stages]
    words += [f"antenna {tuning.antenna}"] if tuning.antenna else []
    words += [f"filter {format_hz(tuning.bandwidth_hz, 4)}"] if tuning.bandwidth_hz else []
    return ", ".join(words), tuning.gain != "auto" and (tuning.gain is not None or bool(stages))


class FloorWatch:
    """For one setting of the receiver. Detection does not use the saved floor, so a stale one costs no emission."""

    def __init__(
        self,
        site: Site,
        settings: Settings,
        info: StreamInfo,
        first: Block,
        tuning: Callable[[], RadioState | SourceOptions | None],
    ) -> None:
        self._site, self._info, self._first, self._tuning = site, info, first, tuning
        receiver, is_fixed = _receiver(info, first, tuning())
        self._receiver = receiver if (is_fixed if settings.baseline is None else settings.baseline) else None
        rate = first.sample_rate_hz
        self._edges_hz = np.linspace(0 if first.one_sided else -rate / 2, rate / 2, PARTS + 1)
        self._is_protected = np.zeros(PARTS, bool)
        if first.center_hz is not None:
            edges_hz = self._edges_hz + first.center_hz
            for low_hz, high_hz in settings.protected_bands_hz:
                self._is_protected |= (edges_hz[1:] > low_hz) & (edges_hz[:-1] < high_hz)
        self._save_at_s = first.start_s + _FIRST_SAVE_S
        self._sound: Floor | None = None

    def step(self, floor: Floor | None, rise_db: float, is_clipped: bool, now_s: float) -> Rise | None:
        """`rise_db` is over the run's own baseline."""
        if self._receiver is None or floor is None:
            return None
        saved = self._site.baseline(self._receiver)
        rise = None if saved is None else self._rise(floor, saved, rise_db)
        # A jammed or overloaded receiver may turn itself down, so not even its quiet parts are believed.
        self._sound = None if rise or is_clipped or rise_db >= RISE_DB else floor
        if now_s >= self._save_at_s:
            self._save_at_s = now_s + _SAVE_EVERY_S
            self.save()
        return rise

    def save(self) -> None:
        if self._sound is None or self._receiver != _receiver(self._info, self._first, self._tuning())[0]:
            return
        levels, saved = _parts(self._sound.baseline, self._sound), self._site.baseline(self._receiver)
        if saved is None or (saved / levels).max() > 10 ** (_WORTH_SAVING_DB / 10):
            self._site.lower_baseline(self._receiver, levels)

    def _rise(self, floor: Floor, saved: Array, rise_db: float) -> Rise | None:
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
