"""What the tracker tells the later stages of a track. It is a copy, so they can work while the tracker goes on."""

from dataclasses import dataclass
from typing import Literal, NamedTuple, Self

import numpy as np

from models.core.arrays import Array
from monitor.detect.hints import FloorHint
from monitor.detect.spectra import SpectrogramBlock
from monitor.track.track import Track, powers_in


class Box(NamedTuple):
    """Times are in samples, as the tuning's timeline numbers them, and frequencies in cycles per sample."""

    start: int
    stop: int
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class TrackReport:
    """Frequencies are in bins and times in rows. The attributes that `Track` also has mean the same.

    Attributes:
        first_row: Where it began, or was taken up again after an outage.
        origin_row: Where it was first heard, whatever outages followed.
        from_first_sample: It was on when the tuning was first observed.
        is_finished: This is its last report, unless it is taken up again after an outage.
        spectrum: Its mean power per bin while on, over `core`.
        merges: How many pieces were merged into it, by reason.
        kind: Which tracker follows it.
        box: For one that was found at a finer resolution than rows and bins, where it lies.
        boxes: For such a one, the stretches to classify, oldest first.
        neighbours: For such a one, the bands to leave out of its cut-outs.
        local_snr: For a narrow one, its power over that of the noise around it.
        is_modulated: False for a narrow one that is a steady tone.
    """

    number: int
    first_row: int
    origin_row: int
    resumed_row: int
    last_row: int
    heard_row: int
    uncovered_row: int
    blur_rows: int
    longest_unbroken_rows: int
    duty: float
    band: tuple[float, float]
    core: slice
    extent: float
    level: float
    power: float
    energy: float
    spectrum: Array
    profile: Array
    recent: Array
    recent_stop: int
    from_outset: bool
    from_first_sample: bool
    is_agile: bool
    is_settled: bool
    is_over: bool
    is_finished: bool
    merges: dict[str, int]
    kind: Literal["rows", "packets", "sparks", "narrow"] = "rows"
    box: Box | None = None
    boxes: tuple[Box, ...] = ()
    neighbours: tuple[tuple[float, float], ...] = ()
    local_snr: float = 0.0
    is_modulated: bool = True
    hint: FloorHint | None = None

    @classmethod
    def of(cls, track: Track, is_finished: bool) -> Self:
        return cls(
            number=track.number,
            first_row=max(track.first_row, track.resumed_row),
            origin_row=track.first_row,
            resumed_row=track.resumed_row,
            last_row=track.last_row,
            heard_row=track.heard_row,
            uncovered_row=track.uncovered_row,
            blur_rows=track.blur_rows,
            longest_unbroken_rows=track.longest_unbroken_rows,
            duty=track.duty,
            band=track.band,
            core=track.core,
            extent=track.extent,
            level=track.level,
            power=track.power,
            energy=track.energy,
            spectrum=track.core_spectrum,
            profile=track.profile.copy(),
            recent=track.recent,
            recent_stop=track.recent_stop,
            from_outset=track.from_outset,
            from_first_sample=track.from_outset and not track.outset_row,
            is_agile=track.is_agile,
            is_settled=track.is_settled,
            is_over=track.is_over,
            is_finished=is_finished,
            merges=dict(track.merges),
            hint=track.hint,
        )

    @classmethod
    def of_box(cls, number: int, box: Box, power: float, step: SpectrogramBlock, is_over: bool) -> Self:
        bins, row_samples = step.resolution.bins, step.resolution.row_samples
        first_row, last_row = box.start // row_samples, min(box.stop // row_samples, step.stop_row - 1)
        low, high = ((edge + 0.5) * bins for edge in (box.low, box.high))
        core = slice(first := min(max(0, round(low)), bins - 1), max(first, min(round(high), bins - 1)) + 1)
        return cls(
            number=number,
            first_row=min(first_row, last_row),
            origin_row=first_row,
            resumed_row=0,
            last_row=last_row,
            heard_row=last_row,
            uncovered_row=first_row,
            blur_rows=1,
            longest_unbroken_rows=last_row + 1 - first_row,
            duty=1.0,
            band=(low, high),
            core=core,
            extent=high - low,
            level=power,
            power=power,
            energy=power * (box.stop - box.start) / row_samples,
            spectrum=np.full(core.stop - core.start, power / (core.stop - core.start)),
            profile=np.zeros(0, np.float32),
            recent=np.zeros(1, np.float32),
            recent_stop=step.stop_row,
            from_outset=first_row <= 1,
            from_first_sample=False,
            is_agile=False,
            is_settled=True,
            is_over=is_over,
            is_finished=is_over,
            merges={},
            box=box,
            boxes=(box,),
        )

    @property
    def rows(self) -> int:
        """Not above 0 while it has not been heard since an outage."""
        return self.last_row + 1 - self.first_row

    @property
    def width(self) -> float:
        return self.band[1] - self.band[0]

    @property
    def center(self) -> float:
        return (self.band[0] + self.band[1]) / 2

    def powers(self, first_row: int, stop_row: int) -> Array:
        return powers_in(self.recent, self.recent_stop, first_row, stop_row)
