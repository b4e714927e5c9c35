"""What passes from a source to the engine."""

import math
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

CLOCK_STEP_S = 1.0
"""A change of the clock by this much, either way, breaks the stream as a gap does."""


@dataclass(frozen=True)
class StreamInfo:
    """What is known of a stream when it opens.

    Attributes:
        samples: None for an endless stream.
        start_time: When a recording began, or when a live source was opened. Blocks carry the time from then on.
        is_radio: Its settings are read back from a radio.
        dbm_offset_db: As in `FrontEnd`, at the gain with which it opens.
    """

    name: str
    format: str
    sample_rate_hz: float
    center_hz: float | None = None
    samples: int | None = None
    start_time: datetime | None = None
    is_radio: bool = False
    dbm_offset_db: float | None = None

    @property
    def epoch_s(self) -> float | None:
        return None if self.start_time is None else self.start_time.timestamp()


@dataclass(frozen=True)
class FrontEnd:
    """The receiver's settings, other than rate and centre, that shape the samples. None or empty: not known.

    `usable_hz` is the width around the centre that its filters pass. The rest of the span does not count as observed.
    `dbm_offset_db` is added to dBFS to get dBm. It is None unless this very gain is calibrated.
    """

    gain: float | Literal["auto"] | None = None
    stage_gains_db: tuple[tuple[str, float], ...] = ()
    antenna: str | None = None
    bandwidth_hz: float | None = None
    ppm: float | None = None
    usable_hz: float | None = None
    dbm_offset_db: float | None = None

    @property
    def has_fixed_gain(self) -> bool:
        return self.gain != "auto" and (self.gain is not None or bool(self.stage_gains_db))


class Tuning(NamedTuple):
    """One setting of the receiver. The engine keeps its noise floor and its tracks for each."""

    sample_rate_hz: float
    center_hz: float | None
    one_sided: bool = False
    front_end: FrontEnd = FrontEnd()

    @property
    def offsets_hz(self) -> tuple[float, float]:
        """The edges of what it observes, relative to the centre."""
        half_hz = min(self.sample_rate_hz, self.front_end.usable_hz or math.inf) / 2
        return 0.0 if self.one_sided else -half_hz, half_hz

    @property
    def span_hz(self) -> tuple[float, float] | None:
        """The radio frequencies that it observes. None where the centre is unknown."""
        if self.center_hz is None:
            return None
        low_hz, high_hz = self.offsets_hz
        return self.center_hz + low_hz, self.center_hz + high_hz


class Visit(NamedTuple):
    """One stay of a scan at one centre. A quick visit is for its spectrum alone, and a long one for the whole engine.

    `number` tells it from the visits before and after, and `pass_number` likewise its pass. It ends at `stop_s`.
    """

    number: int
    pass_number: int
    is_long: bool
    stop_s: float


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
        epoch_s: Unix time = `epoch_s` + stream time. It moves as the radio's crystal drifts against the system clock,
            and when that clock is set. None leaves the date to `StreamInfo.start_time`.
        visit: Set while a scan sweeps. A hop is marked by this alone, and is neither a `gap` nor `retuned`.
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
    front_end: FrontEnd = FrontEnd()
    epoch_s: float | None = None
    visit: Visit | None = None

    @property
    def tuning(self) -> Tuning:
        return Tuning(self.sample_rate_hz, self.center_hz, self.one_sided, self.front_end)

    @property
    def stop_s(self) -> float:
        return self.start_s + len(self.samples) / self.sample_rate_hz

    def part(self, start: int, stop: int) -> Self:
        """Some of its samples. Only a part that starts the block keeps its marks."""
        if start == 0:
            return replace(self, samples=self.samples[:stop])
        start_s = self.start_s + start / self.sample_rate_hz
        return replace(
            self, samples=self.samples[start:stop], start_s=start_s, gap=False, dropped_samples=0, retuned=False
        )

    def end(self) -> Self:
        """A block with no samples that stands where this one stops. It keeps no array alive."""
        return replace(self.part(len(self.samples), len(self.samples)), samples=np.empty(0, np.complex64))

    def clock_step_s(self, before: "Block") -> float:
        """How far the clock has been set, either way, since an earlier block."""
        return 0.0 if self.epoch_s is None or before.epoch_s is None else abs(self.epoch_s - before.epoch_s)

    def continues(self, before: "Block | None") -> bool:
        """Whether one window of samples may span the two blocks."""
        return (
            before is not None
            and not (self.gap or self.retuned)
            and self.tuning == before.tuning
            # The second term allows for rounding after months of stream time.
            and self.start_s - before.stop_s < 0.5 / self.sample_rate_hz + 1e-14 * self.start_s
            and self.clock_step_s(before) < CLOCK_STEP_S
        )


def moment_at(epoch_s: float | None, stream_s: float) -> datetime | None:
    return None if epoch_s is None else datetime.fromtimestamp(epoch_s, UTC) + timedelta(seconds=stream_s)


def timestamp(epoch_s: float | None, stream_s: float) -> str | None:
    """RFC 3339, in UTC."""
    return None if (moment := moment_at(epoch_s, stream_s)) is None else f"{moment:%Y-%m-%dT%H:%M:%S.%fZ}"


def peak_of(samples: NDArray[np.complex64]) -> float:
    """The largest size of I or Q; infinite if any is NaN."""
    parts = np.ascontiguousarray(samples).view(np.float32)
    peak = max(float(parts.max(initial=0)), -float(parts.min(initial=0)))
    return math.inf if math.isnan(peak) else peak


@dataclass(frozen=True)
class Notice:
    """A change in a source's health.

    `lost`: no samples come and the reader is reopening it. `faulty`: samples come but are useless (all zero, or
    plainly in another format). Both raise a `source` alert, which `restored` clears.

    `time_s` is the Unix time, for a live source: no block tells the time while none comes.
    """

    kind: Literal["lost", "faulty", "restored"]
    message: str
    time_s: float | None = field(default=None, compare=False)
