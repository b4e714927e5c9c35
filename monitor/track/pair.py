"""How two tracks lie to one another in time, frequency and power."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from models.core.arrays import Array
from monitor.detect.cfar import contour_db
from monitor.detect.spectra import SpectrogramBlock
from monitor.track.track import Track

SUSTAINED_S = 0.01


def is_line(track: Track, share: float = 0.85) -> bool:
    """Whether this share of its power lies in the four bins that one carrier takes."""
    return not track.is_agile and is_one_line(track.core_spectrum, share)


def is_one_line(spectrum: Array, share: float = 0.85) -> bool:
    return bool(np.convolve(spectrum, np.ones(4)).max() >= share * spectrum.sum())


def are_alike(a: float, b: float, db: float) -> bool:
    return bool(min(a, b) > max(a, b) * 10 ** (-db / 10))


@dataclass
class Pair:
    """A `new` track, and the `parent` that it may belong to.

    Attributes:
        overlap: The bins that their bands share; negative, the gap between them.
        share: The new one's power over the parent's.
        from_outset: Both were on as soon as the band was observed, so starting together says nothing.
    """

    parent: Track
    new: Track
    step: SpectrogramBlock

    def __post_init__(self) -> None:
        parent, new = self.parent, self.new
        self.slack = 1 + max(parent.blur_rows, new.blur_rows)
        self.start_together = abs(parent.first_row - new.first_row) <= self.slack
        self.stop_together = abs(parent.last_row - new.last_row) <= self.slack
        self.from_outset = self.start_together and max(parent.first_row, new.first_row) <= new.outset_row + self.slack
        self.is_earlier = new.first_row < parent.first_row - self.slack
        self.is_within = not self.is_earlier and (not parent.is_over or new.last_row <= parent.last_row + self.slack)
        self.overlap = min(parent.band[1], new.band[1]) - max(parent.band[0], new.band[0])
        self.share = new.level / parent.level

    @cached_property
    def touches(self) -> bool:
        own = np.flatnonzero(self.new.body)
        return bool(self.parent.body[max(0, own[0] - 3) : own[-1] + 4].any())

    @cached_property
    def is_near(self) -> bool:
        return self.touches or -self.overlap < max(
            min(2 * self.new.width, 3 * self.parent.width + 6), self.parent.width
        )

    @cached_property
    def new_snr(self) -> float:
        return float(self.new.profile[self.new.core].sum() / self.step.floor[self.new.core].sum())

    @cached_property
    def parent_share_meanwhile(self) -> float:
        """The parent's power while the new track was on, over its usual power."""
        span = (self.new.first_row, self.new.last_row + 1)
        weights = self.new.powers(*span).astype(np.float64)
        return float(self.parent.powers(*span) @ weights / (weights.sum() + 1e-300)) / self.parent.level

    @cached_property
    def valley_db(self) -> float:
        """How far the spectrum dips between the two, below the lower one."""
        new = self.new
        ratio = 1 + np.maximum(new.around / new.on_rows, self.parent.profile) / self.step.floor
        contour = contour_db(ratio, self.step.resolution.independent(new.on_rows, 1))
        low, high = sorted(int(np.argmax(np.where(track.body, contour, -np.inf))) for track in (self.parent, new))
        return float(min(contour[low], contour[high]) - contour[low : high + 1].min())
