"""One transmitter heard many times, and its relatives: the same make with other parameters."""

from dataclasses import replace
from typing import Any

import numpy as np

from models.core.arrays import IQ, Rng
from models.dsp.bands import mean_spectrum, occupied_bins
from models.dsp.cutout import Capture, CutOut
from models.simulation.air import example
from models.simulation.basics import amplitude, chance, log_uniform, tone, unit, white
from models.simulation.kinds import Kind

_LEAST_COUNT = 2048


class _Dice(np.random.Generator):
    """A generator draws its parameters one at a time, and its data as arrays. These dice repeat only the former.

    `make` seeds the parameters, and `variant` moves the continuous ones by about `spread` of their range.
    """

    def __init__(self, data: Rng, make: int, variant: int, spread: float) -> None:
        super().__init__(data.bit_generator)
        self._make, self._variant = np.random.default_rng(make), np.random.default_rng([make, variant, 1])
        self._spread = spread

    def random(self, size: Any = None, *more: Any, **named: Any) -> Any:
        return self._make.random() if size is None else super().random(size, *more, **named)

    def uniform(self, low: Any = 0.0, high: Any = 1.0, size: Any = None) -> Any:
        if size is not None:
            return super().uniform(low, high, size)
        place = self._make.random() + self._variant.normal(0, self._spread)
        return low + (high - low) * (1 - abs(1 - place % 2))

    def integers(self, low: Any, high: Any = None, size: Any = None, *more: Any, **named: Any) -> Any:
        if size is not None:
            return super().integers(low, high, size, *more, **named)
        low, high = (0, low) if high is None else (low, high)
        return low + int((high - low) * self._make.random())

    def choice(self, a: Any, size: Any = None, *more: Any, **named: Any) -> Any:
        return self._make.choice(a, None, *more, **named) if size is None else super().choice(a, size, *more, **named)


def transmitter(kind: Kind, make: int, full_count: int, variant: int = 0, spread: float = 0.0) -> Kind:
    """A kind whose parameters are fixed, and whose data are new each time. It sends up to `full_count` samples."""

    def generate(rng: Rng, count: int) -> IQ:
        # Periods are drawn in proportion to the length, so that must not change.
        x = kind.generate(_Dice(rng, make, variant, spread), full_count)
        starts = rng.integers(full_count - count + 1, size=4)
        energies = np.array([np.vdot(x[start : start + count], x[start : start + count]).real for start in starts])
        start = starts[np.argmax(energies >= 0.5 * energies.max())]
        return x[start : start + count]

    return replace(kind, generate=generate)


def _plainly(rng: Rng, kind: Kind, snr_db: float, count: int) -> CutOut:
    """Through white noise alone, in the box that this much noise would leave in sight."""
    x = unit(kind.generate(rng, count).astype(np.complex64))
    spectrum = mean_spectrum(x, 256)
    low, high = occupied_bins(spectrum)
    least = 0.12 if kind.has_carrier else 0.02
    density = amplitude(-snr_db) ** 2 / max((high - low) / 256, least)
    visible = min(density / 256 * log_uniform(rng, 0.1, 2), float(spectrum.max()) / 4)
    low, high = occupied_bins(np.where(spectrum > visible, spectrum, 0), rng.choice([0.99, 0.99, 0.997]))
    width = min(1.0, max((high - low) / 256, least) * rng.lognormal(0.05, 0.12))
    x = x * tone(rng, count, 0.5 - (low + high) / 512) + white(rng, count) * np.float32(np.sqrt(density))
    return Capture(x).cut_out(width * rng.normal(0, 0.03), width, snr_db)


def heard(rng: Rng, sender: Kind, full_count: int) -> CutOut:
    """One look at a `transmitter`, at any level, length and offset, and often through a poor channel and receiver."""
    count = int(log_uniform(rng, max(_LEAST_COUNT, full_count / 4), full_count)) // 256 * 256
    snr_db = rng.triangular(5, 18, 38)
    return example(rng, sender, snr_db, count) if chance(rng, 0.3) else _plainly(rng, sender, snr_db, count)
