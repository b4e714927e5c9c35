"""Finding a step of the receiver's gain, as its AGC makes: the noise and the signals move by the same decibels."""

from dataclasses import dataclass

import numpy as np

from monitor.detect.spectra import SpectrogramBlock

_LEAST_STEP_DB, _MOST_STEP_DB, _AGREEMENT_DB = 2.0, 40.0, 1.5
_LATEST_ROWS, _GROUPS = 4, 8
_AGREEING_SHARE = 2 / 3


@dataclass(frozen=True)
class GainStep:
    """From `row` of the step on, power is `gain` times what it was."""

    row: int
    gain: float


def gain_step(step: SpectrogramBlock, valid: slice, steady: list[tuple[slice, float]]) -> GainStep | None:
    """`steady` holds the band and the power of each signal that is always on and well above the noise.

    Without one, nothing tells a step of gain from barrage noise, and this finds none.
    """
    if not steady or len(step.power) < _LATEST_ROWS:
        return None
    is_free = np.zeros(len(step.floor), bool)
    is_free[valid] = True
    for band, _ in steady:
        width = band.stop - band.start
        is_free[max(0, band.start - width // 2) : band.stop + width // 2] = False
    free = np.flatnonzero(is_free)
    if len(free := free[: len(free) // _GROUPS * _GROUPS]) < 8 * _GROUPS:
        return None
    latest = (step.power[-_LATEST_ROWS:].sum(axis=0) / step.floor)[free]
    groups_db = np.sort(_db(latest.reshape(_GROUPS, -1).sum(axis=1) * (_GROUPS / _LATEST_ROWS / len(free))))
    step_db = float(groups_db[_GROUPS // 2 - 1] + groups_db[_GROUPS // 2]) / 2
    if not _LEAST_STEP_DB <= abs(step_db) <= _MOST_STEP_DB or groups_db[-3] - groups_db[1] > _AGREEMENT_DB:
        return None
    rows_db = np.median(
        _db((step.power[:, free] / step.floor[free]).reshape(len(step.power), _GROUPS, -1).mean(axis=2)), axis=1
    )
    before = np.flatnonzero(np.abs(rows_db - step_db) > np.abs(rows_db))
    if len(step.power) - (row := int(before[-1]) + 1 if len(before) else 0) < _LATEST_ROWS:
        return None
    step_db = float(np.median(rows_db[row:]))
    signals_db = [
        _db(step.power[row:, band].sum(axis=1).mean() / (power + step.floor[band].sum())) for band, power in steady
    ]
    is_gain = np.mean(np.abs(np.array(signals_db) - step_db) < min(_AGREEMENT_DB, abs(step_db) / 2)) >= _AGREEING_SHARE
    return GainStep(row, 10 ** (step_db / 10)) if is_gain else None


def _db(ratio: np.ndarray) -> np.ndarray:
    return 10 * np.log10(ratio + 1e-30)
