"""What passes from a source to the engine."""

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
        samples: complex64; a tone of amplitude 1 is 0 dBFS. The receiver of the block may keep the array.
        start_s: Stream time of the first sample. Lost time counts, and it never runs backwards within a run.
        gap: The samples do not continue the block before: some were lost, or the file looped.
        dropped_samples: How many were lost just before this block, where that is known.
        retuned: The user changed a setting (frequency, rate, gain, antenna) just before this block.
        clip_level: The size of I or Q at which the converter saturates; None where the format does not tell.
        one_sided: The analytic form of a real-valued stream: only positive offsets hold anything.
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

    @property
    def stop_s(self) -> float:
        return self.start_s + len(self.samples) / self.sample_rate_hz


@dataclass(frozen=True)
class Notice:
    """A change in a source's health.

    `lost`: no samples come and the reader is reopening it. `faulty`: samples come but are useless (all zero, or
    plainly in another format). Both raise a `source` alert, which `restored` clears.
    """

    kind: Literal["lost", "faulty", "restored"]
    message: str
