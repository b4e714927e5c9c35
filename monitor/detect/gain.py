"""Finding a step of the receiver's gain, as its AGC makes: the noise and the signals move by the same decibels."""

import math
from dataclasses import dataclass

import numpy as np
from scipy import ndimage

from models.core.arrays import Array
from models.dsp.kernels.profiles import widen
from monitor.detect.masks import stretches
from monitor.detect.noise_floor import Floor

_LEAST_STEP_DB, _MOST_STEP_DB, _AGREEMENT_DB = 2.0, 40.0, 1.5
# A step in the last rows of one block is found with the next, so that many rows are kept.
_KEPT_ROWS, _COMPARED_ROWS, _LEAST_ROWS = 16, 8, 4
_GROUPS, _QUICK_GROUPS, _QUIET_RANK = 8, 32, 5
_SIGNAL_RATIO, _WITNESS_RATIO = 2.5, 4.0
_AGREEING_SHARE, _FLOOR_ERROR_DB = 2 / 3, 1.0


@dataclass(frozen=True)
class GainStep:
    """From `row` of the block on, power is `gain` times what it was. Without a witness, only the noise showed it."""

    row: int
    gain: float
    has_witness: bool


class GainWatch:
    """Any signal that is on across the step is a witness. Under barrage noise it would have kept its power.

    With no witness, a step is believed only if it leaves the noise no higher than it has been, which harms nobody.
    """

    def __init__(self) -> None:
        self._kept: Array | None = None

    def find(self, power: Array, floor: Floor, barrage: Array) -> GainStep | None:
        """`power` holds the next rows, and `barrage` the power per bin of any steady noise over the floor."""
        kept, self._kept = power[:0] if self._kept is None else self._kept, power[-_KEPT_ROWS:]
        if len(kept) + len(power) < _COMPARED_ROWS + _LEAST_ROWS + 2:
            return None
        noise, valid = (floor.power + barrage)[floor.valid], floor.valid
        earlier, later = (
            _quiet_db(rows[:, valid], noise)
            for rows in ((kept if len(kept) else power)[:_LEAST_ROWS], power[-_LEAST_ROWS:])
        )
        if abs(later - earlier) < _AGREEMENT_DB:
            return None
        rows = np.concatenate((kept, power))[:, valid]
        if (found := _step_of_noise(rows, noise)) is None:
            return None
        row, step_db, now_db = found
        agreeing, unmoved = _witnesses(
            rows[max(0, row - 1 - _COMPARED_ROWS) : row - 1], rows[row + 1 :], noise, step_db
        )
        if agreeing + unmoved:
            is_gain = agreeing >= _AGREEING_SHARE * (agreeing + unmoved)
        else:
            headroom_db = float(np.median(_db(floor.baseline[valid] / noise)))
            is_new = now_db * math.copysign(1, step_db) > _LEAST_STEP_DB
            is_gain = is_new and now_db < headroom_db + _FLOOR_ERROR_DB and not (floor.is_restless or barrage.any())
        if not is_gain:
            return None
        change = GainStep(max(0, row - len(kept)), 10 ** (step_db / 10), agreeing > 0)
        self._kept = at_new_gain(power, change)[-_KEPT_ROWS:]
        return change


def at_new_gain(power: Array, change: GainStep) -> Array:
    return np.concatenate((power[: change.row] * np.float32(change.gain), power[change.row :]))


def _quiet_db(rows: Array, noise: Array) -> float:
    """The level over `noise` of a quiet part of the span, give or take a constant."""
    groups = (rows.sum(axis=0) / noise).reshape(_QUICK_GROUPS, -1).sum(axis=1).tolist()
    return 10 * math.log10(sorted(groups)[_QUIET_RANK] / len(rows) + 1e-30)


def _step_of_noise(rows: Array, noise: Array) -> tuple[int, float, float] | None:
    """The row at which the noise moved all over the span, by how many dB, and how far from `noise` it then is."""
    free = np.flatnonzero(~_signals(rows[:_COMPARED_ROWS], noise))
    if len(free := free[: len(free) // _GROUPS * _GROUPS]) < 8 * _GROUPS:
        return None
    levels = (rows[:, free] / noise[free]).reshape(len(rows), _GROUPS, -1).mean(axis=2)
    rows_db = np.median(_db(levels), axis=1)
    first_db, last_db = rows_db[:_LEAST_ROWS].mean(), rows_db[-_LEAST_ROWS:].mean()
    row = int((np.cumsum(rows_db - (first_db + last_db) / 2) * (first_db - last_db)).argmax()) + 1
    if not _LEAST_ROWS < row < len(rows) - _LEAST_ROWS:
        return None
    before, after = levels[: row - 1].mean(axis=0), levels[row + 1 :].mean(axis=0)
    groups_db = np.sort(_db(after / (before + 1e-30)))
    step_db = float(np.median(groups_db))
    # Noise alone spreads a row by 2.7 dB over the root of a group's bins. Span-wide traffic is far less steady.
    is_steady = max(rows_db[: row - 1].std(), rows_db[row + 1 :].std()) < 0.4 + 4 / math.sqrt(len(free) / _GROUPS)
    is_even = is_steady and groups_db[-3] - groups_db[2] < _AGREEMENT_DB
    return (
        (row, step_db, float(np.median(_db(after))))
        if is_even and _LEAST_STEP_DB <= abs(step_db) <= _MOST_STEP_DB
        else None
    )


def _signals(rows: Array, noise: Array) -> Array:
    return widen(ndimage.uniform_filter1d(rows.mean(axis=0) / noise, 5) > _SIGNAL_RATIO, 3)


def _witnesses(before: Array, after: Array, noise: Array, step_db: float) -> tuple[int, int]:
    """How many signals moved with the noise, and how many kept their power. One that did neither was keyed."""
    agreeing = unmoved = 0
    for low, high in stretches(_signals(before, noise)):
        earlier, later = (float(rows[:_COMPARED_ROWS, low:high].mean(axis=0).sum()) for rows in (before, after))
        if earlier > _WITNESS_RATIO * (own_noise := float(noise[low:high].sum())):
            gain = 10 ** (step_db / 10)
            as_gain_db, as_noise_db = np.abs(_db(later / np.array([earlier * gain, earlier + own_noise * (gain - 1)])))
            agreeing += as_gain_db < min(_AGREEMENT_DB, as_noise_db)
            unmoved += as_noise_db < min(_AGREEMENT_DB, as_gain_db)
    return int(agreeing), int(unmoved)


def _db(ratio: Array) -> Array:
    return 10 * np.log10(ratio + 1e-30)
