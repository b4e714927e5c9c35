"""Count clipped samples, whether or not their format says where the converter saturates.

A converter that saturates puts all that lies beyond its range on one value, its rail. The largest and smallest I and Q
then occur far more often than the values next to them. Two kinds of clean signal also dwell on their extremes, and are
told apart: those of a few bits, and those of constant envelope, whose Q is near zero whenever I is largest.
"""

import math

import numpy as np
from numpy.typing import NDArray

from models.core.arrays import IQ
from models.dsp.kernels.series import count_extremes, gather
from monitor.core.stream import Block

# Rails are looked for in at least this many evenly spaced samples, of which 16 are clipped at the alert's 0.2%.
_PROBE_SAMPLES = 8192
# The four extremes occur once each in any signal.
_LEAST_ON_RAILS = 12
# The top code of a quantised sine is at most 1 + sqrt(2) times as frequent as the one below.
_LEAST_PILE_UP = 3
# Converters of up to 4 bits are driven into their outer codes on purpose.
_FEW_LEVELS = 16
# With this many levels, |Q| on a circle's top code of I stays under _LEAST_SPREAD of the radius: sqrt(2 / 32).
_MANY_LEVELS = 64
_LEAST_SPREAD = 0.25

_Rail = tuple[int, np.float32]
"""0 for I or 1 for Q, and the value."""


class ClipMeter:
    """Judges all that was added since the last `take` together, so the pieces' sizes do not matter."""

    def __init__(self) -> None:
        self._pieces: list[NDArray[np.float32]] = []
        self._level: float | None = None
        self._peak = 0.0
        # The Q of a real signal is computed, and has been through no converter.
        self._parts = 2

    def add(self, samples: IQ, block: Block) -> None:
        """`samples` are some of the block's, and must not change until they are taken."""
        self._pieces.append(np.ascontiguousarray(samples).view(np.float32).reshape(-1, 2))
        self._level, self._peak = block.clip_level, max(self._peak, block.peak)
        self._parts = 1 if block.one_sided else 2

    def take(self) -> tuple[int, int]:
        """How many samples were clipped, and of how many."""
        pieces, peak, self._pieces, self._peak = self._pieces, self._peak, [], 0.0
        if not (total := sum(map(len, pieces))):
            return 0, 0
        probe = _probe(pieces, total)
        if self._level is not None and peak >= self._level and (count := self._at_level(pieces, probe, self._level)):
            return count, total
        rails = _rails(probe, self._parts)
        return sum(int(np.count_nonzero(_on(rails, piece.T))) for piece in pieces) if rails else 0, total

    def _at_level(self, pieces: list[NDArray[np.float32]], probe: NDArray[np.float32], level: float) -> int:
        """The samples at the format's own limit, unless the signal has a few bits or only touches it."""
        values = probe[: self._parts]
        if values.max() >= level and values.min() <= -level and len(np.unique(values)) <= _FEW_LEVELS:
            return 0
        count, is_off_circle = 0, False
        for piece in pieces:
            reaches = np.abs(piece) >= level
            is_clipped = reaches.view(np.uint16)[:, 0] if self._parts == 2 else reaches[:, 0]
            count += int(np.count_nonzero(is_clipped))
            if count and not is_off_circle:
                sizes = np.abs(piece[np.flatnonzero(is_clipped)])
                is_off_circle = bool((np.minimum(sizes[:, 0], sizes[:, 1]) > _LEAST_SPREAD * level).any())
        goes_round = min(probe.max(axis=1).min(), -probe.min(axis=1).max()) > level / 2
        return 0 if goes_round and not is_off_circle else count


def _probe(pieces: list[NDArray[np.float32]], total: int) -> NDArray[np.float32]:
    """Evenly spaced samples, as a row of I and a row of Q."""
    stride = max(total // _PROBE_SAMPLES, 1)
    # A stride that shares a factor with a tone's period would meet the same phases every time.
    while math.gcd(stride, 30) > 1:
        stride -= 1
    probe, taken, position = np.empty((2, -(-total // stride)), np.float32), 0, 0
    for piece in pieces:
        taken = gather(piece.view(np.complex64).ravel(), -position % stride, stride, probe, taken)
        position += len(piece)
    return probe


def _on(rails: list[_Rail], values: NDArray[np.float32]) -> NDArray[np.bool_]:
    found = np.zeros(values.shape[1], bool)
    for part, rail in rails:
        found |= values[part] == rail
    return found


def _rails(probe: NDArray[np.float32], parts: int) -> list[_Rail]:
    """The extremes of I and Q, if they are a converter's rails."""
    if count_extremes(values := probe[:parts]) < _LEAST_ON_RAILS:
        return []
    highs, lows = values.max(axis=1), values.min(axis=1)
    peak = max(highs.max(), -lows.min())
    # An extreme near zero is silence.
    rails = [(part, high) for part, high in enumerate(highs) if high > peak / 2]
    rails += [(part, low) for part, low in enumerate(lows) if low < -peak / 2]
    hits = [values[part] == rail for part, rail in rails]
    counts = [int(np.count_nonzero(hit)) for hit in hits]
    if sum(counts) < _LEAST_ON_RAILS:
        return []
    beside = [
        _next_value_count(values[part][~hit] * np.sign(rail)) for (part, rail), hit in zip(rails, hits, strict=True)
    ]
    if sum(counts) < _LEAST_PILE_UP * sum(beside) or len(np.unique(values)) < _MANY_LEVELS:
        return []
    spread = max(np.ptp(np.abs(probe[1 - part][hit])) for (part, _), hit in zip(rails, hits, strict=True))
    if spread <= _LEAST_SPREAD * peak:
        return []
    # Under an offset, only some of the four are reached.
    return [
        rail
        for rail, count, near in zip(rails, counts, beside, strict=True)
        if count > near or abs(rail[1]) > 0.99 * peak
    ]


def _next_value_count(others: NDArray[np.float32]) -> int:
    return int(np.count_nonzero(others == others.max(initial=-math.inf)))
