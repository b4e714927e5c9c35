"""How two tracks lie to one another in time, frequency and power."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from monitor.analysis.detection import contour_db
from monitor.analysis.track import Step, Track

SUSTAINED_S = 0.01


def is_line(track: Track, share: float = 0.85) -> bool:
    """Whether this share of its power lies in the four bins that one carrier takes."""
    spectrum = track.core_spectrum
    return not track.is_agile and bool(np.convolve(spectrum, np.ones(4)).max() >= share * spectrum.sum())


def are_alike(a: float, b: float, db: float) -> bool:
    return bool(min(a, b) > max(a, b) * 10 ** (-db / 10))


@dataclass
class Pair:
    """A `new` track, and the `host` that it may belong to.

    Attributes:
        overlap: The bins that their bands share; negative, the gap between them.
        share: The new one's power over the host's.
        from_outset: Both were on when the stream began, so starting together says nothing.
    """

    host: Track
    new: Track
    step: Step

    def __post_init__(self) -> None:
        host, new = self.host, self.new
        self.slack = 1 + max(host.blur_rows, new.blur_rows)
        self.start_together = abs(host.first_row - new.first_row) <= self.slack
        self.stop_together = abs(host.last_row - new.last_row) <= self.slack
        self.from_outset = max(host.first_row, new.first_row) <= self.slack
        self.is_earlier = new.first_row < host.first_row - self.slack
        self.is_within = not self.is_earlier and (not host.is_over or new.last_row <= host.last_row + self.slack)
        self.overlap = min(host.band[1], new.band[1]) - max(host.band[0], new.band[0])
        self.share = new.level / host.level

    @cached_property
    def touches(self) -> bool:
        own = np.flatnonzero(self.new.body)
        return bool(self.host.body[max(0, own[0] - 3) : own[-1] + 4].any())

    @cached_property
    def is_near(self) -> bool:
        return self.touches or -self.overlap < max(min(2 * self.new.width, 3 * self.host.width + 6), self.host.width)

    @cached_property
    def new_snr(self) -> float:
        return float(self.new.profile[self.new.core].sum() / self.step.floor[self.new.core].sum())

    @cached_property
    def host_share_meanwhile(self) -> float:
        """The host's power while the new track was on, over its usual power."""
        span = (self.new.first_row, self.new.last_row + 1)
        weights = self.new.powers(*span).astype(np.float64)
        return float(self.host.powers(*span) @ weights / (weights.sum() + 1e-300)) / self.host.level

    @cached_property
    def valley_db(self) -> float:
        """How far the spectrum dips between the two, below the lower one."""
        new = self.new
        ratio = 1 + np.maximum(new.around / new.on_rows, self.host.profile) / self.step.floor
        contour = contour_db(ratio, self.step.resolution.independent(new.on_rows, 1))
        low, high = sorted(int(np.argmax(np.where(track.body, contour, -np.inf))) for track in (self.host, new))
        return float(min(contour[low], contour[high]) - contour[low : high + 1].min())
