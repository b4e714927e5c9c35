"""The latest seconds of a live stream, in as few bytes as hold them exactly."""

from collections import deque
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from models.core.arrays import IQ, Array
from models.dsp.compiled import compiled
from monitor.core.stream import Block

RECENT_S, RECENT_BYTES = 10.0, 410_000_000
"""Ten seconds are kept if they fit: 20 MS/s of 8-bit samples do."""
LONGEST_S, LONGEST_BYTES = 60.0, 150_000_000
"""Older samples are kept while all fit in this, so that an emission can still be saved a little after it has ended."""

_PROBE_VALUES = 256


class _Coding(NamedTuple):
    """value = (code + shift) / scale."""

    dtype: type
    scale: float
    shift: float


# Signed and unsigned 8-bit converters, all of up to 16 bits, and drivers that give a full scale of 32767.
_CODINGS = (
    _Coding(np.int8, 128.0, 0.0),
    _Coding(np.int8, 128.0, 0.5),
    _Coding(np.int16, 32768.0, 0.0),
    _Coding(np.int16, 32767.0, 0.0),
)


@dataclass(frozen=True)
class Packed:
    """A block that never changes, so any thread may read it. `facts` has no samples."""

    facts: Block
    stop_s: float
    values: Array
    coding: _Coding | None

    def block(self) -> Block:
        values = self.values
        if self.coding:
            values = (values + np.float32(self.coding.shift)) * np.float32(1 / self.coding.scale)
        return replace(self.facts, samples=values.view(np.complex64))


class Lookback:
    def __init__(self) -> None:
        self.held: deque[Packed] = deque()
        self.size_bytes = 0

    def add(self, block: Block) -> None:
        coding, values = _pack(block.samples, block.lent)
        self.held.append(Packed(replace(block, samples=block.end().samples), block.stop_s, values, coding))
        self.size_bytes += values.nbytes
        while len(self.held) > 1 and self._is_spare(block.stop_s - self.held[0].stop_s):
            self.size_bytes -= self.held.popleft().values.nbytes

    def _is_spare(self, age_s: float) -> bool:
        return age_s >= LONGEST_S or self.size_bytes > (RECENT_BYTES if age_s < RECENT_S else LONGEST_BYTES)


def compile_now() -> None:
    """Call it before a radio is opened, which would overflow during the first compilation."""
    _pack(np.full(1, np.pi, np.complex64), is_lent=False)


def _pack(samples: IQ, is_lent: bool) -> tuple[_Coding | None, Array]:
    values = np.ascontiguousarray(samples).view(np.float32)
    for coding in _CODINGS:
        codes: Array = np.empty(len(values), coding.dtype)
        if all(_encode(part, coding.scale, coding.shift, codes) for part in (values[:_PROBE_VALUES], values)):
            return coding, codes
    return None, values.copy() if is_lent else values


@compiled
def _encode(values: Array, scale: float, shift: float, codes: Array) -> bool:
    """Whether the codes hold the values exactly."""
    wrong, step = np.int32(0), np.float32(1 / scale)
    for index in range(len(values)):
        scaled = np.rint(values[index] * np.float32(scale) - np.float32(shift))
        codes[index] = np.int32(min(max(scaled, np.float32(-65536)), np.float32(65536)))
        wrong |= (np.float32(codes[index]) + np.float32(shift)) * step != values[index]
    return not wrong
