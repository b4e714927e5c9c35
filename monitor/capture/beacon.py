"""A signal that shows when a retune has reached the samples: it moves across the span by as much as the radio did."""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import NDArray

BINS = 1024
FRAMES = 48
"""So many tell a steady signal from noise."""

_PARTS = 4
# In four parts of 12 frames, noise does not reach three times its median in each. A steady signal 6 dB up does.
_LEAST_RATIO = 3.0
# The mean of 4 frames of noise, in three bins, exceeds five times its median about once in ten million.
_HINT_RATIO = 5.0
_SHIFTS = (96, -96, 56, -56, 160, -160, 24, -24)
# The moved signal must be heard for as long as so many frames at its usual level.
_PROOF_FRAMES = 8


@cache
def _window() -> NDArray[np.float32]:
    """Its alternating sign puts the lowest frequency first."""
    return (np.hanning(BINS + 1)[:-1] * (-1) ** np.arange(BINS)).astype(np.float32)


def frame_powers(samples: NDArray[np.complex64]) -> NDArray[np.float32]:
    """[frame, bin], each bin summed with its two neighbours."""
    spectra = np.fft.fft(samples[: len(samples) // BINS * BINS].reshape(-1, BINS) * _window())
    power = spectra.real**2 + spectra.imag**2
    return np.asarray(power + np.roll(power, 1, axis=1) + np.roll(power, -1, axis=1), np.float32)


def trusted_bins(usable_share: float, dc_share: float) -> NDArray[np.bool_]:
    distance = np.abs(np.arange(BINS) - BINS // 2)
    return (distance < usable_share * BINS / 2) & (distance > dc_share * BINS + 3)


def _noise(level: NDArray[np.float32], trusted: NDArray[np.bool_]) -> float:
    """Its lower quartile, so that a signal may fill most of the span."""
    return max(float(np.quantile(level[trusted], 0.25)), 1e-30)


def holds_signal(powers: NDArray[np.float32], trusted: NDArray[np.bool_]) -> bool:
    """Whether these frames hold anything but noise."""
    level = powers.mean(axis=0)
    ratio = _HINT_RATIO * 1.3 if len(powers) < FRAMES // 2 else _LEAST_RATIO
    return bool(level[trusted].max() > ratio * _noise(level, trusted))


@dataclass(frozen=True)
class Beacon:
    """It has this `level` in `bin`. With the radio `shift` bins higher it lies that much lower, where nothing is."""

    bin: int
    shift: int
    level: float

    @classmethod
    def find(cls, powers: NDArray[np.float32], trusted: NDArray[np.bool_]) -> "Beacon | None":
        """The steady signal in `FRAMES` frames whose move would show best."""
        parts = powers[:FRAMES].reshape(_PARTS, -1, BINS).mean(axis=1)
        least, mean = parts.min(axis=0), parts.mean(axis=0)
        best, best_contrast = None, _LEAST_RATIO
        for shift in _SHIFTS:
            # Nothing may lie where it is going, and nothing may move into its place.
            rivals = np.maximum(np.roll(mean, shift), np.roll(mean, -shift)) + 1e-30
            contrast = np.where(trusted & np.roll(trusted, shift), least / rivals, 0)
            if contrast.max() > best_contrast:
                at = int(contrast.argmax())
                best, best_contrast = cls(at, shift, float(least[at])), float(contrast[at])
        return best

    def evidence(self, powers: NDArray[np.float32], *, is_moved: bool) -> NDArray[np.float32]:
        """For each frame, from -1 to 1: how plainly it lies where it should, and not where it was."""
        surplus = (powers[:, self.bin - self.shift] - powers[:, self.bin]) / self.level
        # What shows neither, such as the zeros of a radio that is still locking, counts against.
        return np.clip((surplus if is_moved else -surplus) - 0.2, -1, 1)


class Arrival:
    """Page's cumulative sum: finds the frame from which the evidence is in favour."""

    def __init__(self) -> None:
        self._frames = self._first = 0
        self._sum = 0.0

    def add(self, evidence: NDArray[np.float32]) -> int | None:
        """That frame's number, once it is certain."""
        for value in evidence.tolist():
            self._frames += 1
            self._sum = max(self._sum + value, 0.0)
            if not self._sum:
                self._first = self._frames
            elif self._sum >= _PROOF_FRAMES:
                return self._first
        return None
