"""What passes from a source to the engine."""

import math
from dataclasses import dataclass
from datetime import datetime
from typing import Literal

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True)
class StreamInfo:
    """What is known of a stream when it opens. `samples` is None for an endless one."""

    name: str
    format: str
    sample_rate_hz: float
    center_hz: float | None = None
    samples: int | None = None
    start_time: datetime | None = None


@dataclass(frozen=True)
class Block:
    """Consecutive finite samples, with the facts needed to read them.

    Attributes:
        samples: complex64; a tone of amplitude 1 is 0 dBFS.
        start_s: Stream time of the first sample. Lost time counts, and it never runs backwards within a run.
        gap: The samples do not continue the block before: some were lost, or the file looped.
        dropped_samples: How many were lost just before this block, where that is known.
        retuned: The user changed a setting (frequency, rate, gain, antenna) just before this block.
        clip_level: The size of I or Q at which the converter saturates; None where the format does not tell.
        one_sided: The analytic form of a real-valued stream: only positive offsets hold anything.
        peak: No I or Q is larger in size. Where the capture side has measured it, the worker need not search the
            samples for clipped and infinite ones.
        lent: The sender may fill the array again, so whoever keeps the samples must copy them.
    """

    samples: NDArray[np.complex64]
    sample_rate_hz: float
    start_s: float = 0.0
    center_hz: float | None = None
    gap: bool = False
    dropped_samples: int = 0
    retuned: bool = False
    clip_level: float | None = None
    one_sided: bool = False
    peak: float = math.inf
    lent: bool = True

    @property
    def stop_s(self) -> float:
        return self.start_s + len(self.samples) / self.sample_rate_hz


def peak_of(samples: NDArray[np.complex64]) -> float:
    """The largest size of I or Q; infinite if any is NaN."""
    parts = np.ascontiguousarray(samples).view(np.float32)
    peak = max(float(parts.max(initial=0)), -float(parts.min(initial=0)))
    return math.inf if math.isnan(peak) else peak


def count_clipped(samples: NDArray[np.complex64], block: Block) -> int:
    """Of these samples of the block, those whose I or Q is at its `clip_level`."""
    if block.clip_level is None or block.peak < block.clip_level:
        return 0
    is_clipped = np.abs(np.ascontiguousarray(samples).view(np.float32)) >= block.clip_level
    return int(np.count_nonzero(is_clipped.view(np.uint16)))


@dataclass(frozen=True)
class Notice:
    """A change in a source's health.

    `lost`: no samples come and the reader is reopening it. `faulty`: samples come but are useless (all zero, or
    plainly in another format). Both raise a `source` alert, which `restored` clears.
    """

    kind: Literal["lost", "faulty", "restored"]
    message: str
