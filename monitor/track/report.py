"""What the tracker tells the later stages of a track. It is a copy, so they can work while the tracker goes on."""

from dataclasses import dataclass
from typing import Self

from models.core.arrays import Array
from monitor.track.track import Track, powers_in


@dataclass(frozen=True, eq=False)
class TrackReport:
    """Frequencies are in bins and times in rows. The attributes that `Track` also has mean the same.

    Attributes:
        first_row: Where it began, or was taken up again after an outage.
        origin_row: Where it was first heard, whatever outages followed.
        from_first_sample: It was on when the tuning was first observed.
        is_finished: This is its last report, unless it is taken up again after an outage.
        spectrum: Its mean power per bin while on, over `core`.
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
