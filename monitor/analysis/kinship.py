"""One transmission is one emission: the rules that say when a new track is part of another."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from models.bands import occupied_bins
from monitor.analysis.detection import VALLEY_DB, contour_db
from monitor.analysis.envelopes import Envelopes
from monitor.analysis.track import Step, Track

_LINE_BINS = 3.5
_SUSTAINED_S = 0.01
_LONGEST_DWELL_S = 0.1
_CORRELATED_NEIGHBOURS = 6


class Bond(Enum):
    BODY = auto()
    BY_PRODUCT = auto()
    NEXT_HOP = auto()
    FELLOW_TONE = auto()


def is_line(track: Track) -> bool:
    if track.is_agile:
        return False
    low, high = occupied_bins(track.profile[track.core], 0.85)
    return high - low <= _LINE_BINS


def _is_near(a: float, b: float, db: float) -> bool:
    return bool(min(a, b) > max(a, b) * 10 ** (-db / 10))


@dataclass
class _Pair:
    """A `new` track, and the `host` that it may belong to."""

    host: Track
    new: Track
    step: Step

    def __post_init__(self) -> None:
        host, new = self.host, self.new
        self.slack = 1 + max(host.blur_rows, new.blur_rows)
        self.start_together = abs(host.first_row - new.first_row) <= self.slack
        self.stop_together = abs(host.last_row - new.last_row) <= self.slack
        self.from_outset = max(host.first_row, new.first_row) <= self.slack
        self.is_within = new.first_row >= host.first_row - self.slack and new.last_row <= host.last_row + self.slack
        self.overlap = min(host.band[1], new.band[1]) - max(host.band[0], new.band[0])
        self.share = new.level / host.level

    @cached_property
    def touches(self) -> bool:
        own = np.flatnonzero(self.new.body)
        return bool(self.host.body[max(0, own[0] - 3) : own[-1] + 4].any())

    @cached_property
    def host_share_meanwhile(self) -> float:
        """The host's power while the new track was on, over its usual power."""
        span = (self.new.first_row, self.new.last_row + 1)
        weights = self.new.powers(*span).astype(np.float64)
        return float(self.host.powers(*span) @ weights / (weights.sum() + 1e-300)) / self.host.level

    @cached_property
    def has_valley(self) -> bool:
        both = self.step.mean / self.step.floor if self.new.duty > 0.9 and not self.new.is_over else None
        ratio = 1 + (self.host.profile + self.new.profile) / self.step.floor
        contour = contour_db(
            ratio if both is None else np.maximum(ratio, both), self.step.resolution.independent(self.new.on_rows, 1)
        )
        low, high = sorted(int(np.argmax(track.profile)) for track in (self.host, self.new))
        return bool(min(contour[low], contour[high]) - contour[low : high + 1].min() >= VALLEY_DB / 2)

    def is_click(self) -> bool:
        """The splatter of a transmitter that switches on or off."""
        if self.new.on_rows > 0.25 * self.new.rows + 3 or self.share > 0.3:
            return False
        span = (self.new.first_row - 2, self.new.last_row + 3)
        host, new = self.host.powers(*span) / self.host.level, self.new.powers(*span)[2:-2]
        around = np.lib.stride_tricks.sliding_window_view(host, 5)[new > 0]
        return bool(np.mean((around.max(axis=1) > 0.3) & (around.min(axis=1) < 0.3)) > 0.6)

    def is_image(self) -> bool:
        """The mirror image that IQ imbalance leaves."""
        mirrored = len(self.host.body) - self.new.center
        fits = (
            abs(mirrored - self.host.center) <= 0.4 * self.host.width + 1 and self.new.width < 2 * self.host.width + 2
        )
        return fits and self.is_within and self.share < 0.016 and self.overlap < 0

    def is_clipping_product(self) -> bool:
        is_young = (self.new.first_row - self.host.first_row) * self.step.resolution.row_s < 2
        return self.host.was_clipped and self.is_within and is_young and self.share < 0.3 and not self.from_outset

    def is_sidelobe(self) -> bool:
        """Weaker, next to the host, and either on its slope or matched on its far side."""
        if not self.is_within or self.share > 0.5:
            return False
        near = self.touches or -self.overlap < 2 * self.new.width
        if near and not self.has_valley:
            return True
        peak = float(np.argmax(self.host.profile)) if is_line(self.host) else self.host.center
        core = self.new.core
        opposite = slice(max(0, round(2 * peak) - core.stop), max(0, round(2 * peak) - core.start + 2))
        if not 0 < len(self.step.floor[opposite]) > (core.stop - core.start) / 2:
            return self.touches and self.share < 0.003
        rows = np.flatnonzero(self.new.powers(self.step.first_row, self.step.stop_row))
        now = self.step.mean_of(rows) - self.step.floor if len(rows) else self.host.profile
        is_matched = _is_near(float(now[opposite].sum()), float(now[core].sum()), 3 if self.share > 0.03 else 6)
        if is_line(self.host) and -self.overlap < max(3 * self.new.width, len(now) / 16 * is_line(self.new)):
            return is_matched
        return near and (self.share < 0.001 or (is_matched and self.share < 0.1))

    def is_same_place(self) -> bool:
        """It lies on the host: the host has grown, moved or changed, unless this is plainly somebody else."""
        host, new, resolution = self.host, self.new, self.step.resolution
        if self.overlap <= 0:
            return False
        if self.start_together:
            return True
        if host.is_noise and host.duty > 0.9:
            return False
        if new.level + host.level * min(self.host_share_meanwhile, 1) < 1.3 * host.level and new.width > host.width / 4:
            return True
        was_steady = host.duty > 0.9 and (new.first_row - host.first_row) * resolution.row_s > 2 * _SUSTAINED_S
        is_sustained = new.longest_unbroken_rows * resolution.row_s >= _SUSTAINED_S
        if new.width < host.width / 4:
            return self.share < 4 and not (
                is_sustained
                and self.host_share_meanwhile > 0.7
                and self.share > 0.1 / (1 + 9 * (host.width > 20 * new.width))
            )
        if new.width > 2.5 * host.width or (host.first_row <= self.slack and is_line(host) and host.duty > 0.9):
            return self.share < 1.5 and self.host_share_meanwhile < 0.7
        return (
            not was_steady or (self.share < 3 and not self.new_adds_power()) or (not is_sustained and self.share < 10)
        )

    def new_adds_power(self) -> bool:
        return self.share > 1 and self.overlap < 0.7 * self.new.width

    def is_next_hop(self) -> bool:
        """It takes over as the host falls silent, at the same power."""
        host, new = self.host, self.new
        longest = self.step.resolution.rows_in(_LONGEST_DWELL_S)
        is_brief = max(host.longest_unbroken_rows, new.longest_unbroken_rows) <= 6 or new.on_rows <= 3
        if not _is_near(host.level, new.level, 8 if is_brief else 3) or self.host_share_meanwhile > (
            0.8 if is_brief else 0.4
        ):
            return False
        is_narrow = new.width <= 8 + 12 / new.longest_unbroken_rows
        if not (
            self.touches
            or host.is_agile
            or (is_narrow and host.width < 3 * new.width and host.longest_unbroken_rows < longest)
        ):
            return False
        pause = self.slack + (min(new.longest_unbroken_rows, longest // 10) if is_narrow and host.is_agile else 0)
        is_after = host.powers(new.first_row - pause, new.first_row + 1).max() > 0.1 * host.level
        is_before = host.powers(new.last_row, new.last_row + pause + 1).max() > 0.1 * host.level
        return bool(is_after or is_before)

    def is_fellow_tone(self) -> bool:
        """Tones that start together. From the outset they must also be strong and alike, unlike a receiver's spurs."""
        host, new = self.host, self.new
        if not (self.start_together and self.stop_together and min(host.duty, new.duty) > 0.8):
            return False
        if not (host.tone_level or _is_tones(host, self.step)) or not _is_tones(new, self.step):
            return False
        if not self.from_outset:
            return _is_near(host.tone_level or host.level, new.level, 25)
        middle = len(host.body) / 2
        is_strong = all((track.profile / self.step.floor).max() > 200 for track in (host, new))
        has_dc = not host.tone_level and min(abs(host.center - middle), abs(new.center - middle)) < 1
        is_inside = host.tone_level is not None and self.overlap > -2 * host.width / 10
        return is_inside or (is_strong and not has_dc and _is_near(host.tone_level or host.level, new.level, 10))


def _is_tones(track: Track, step: Step) -> bool:
    """A line, or a few that are too close to tell apart, with no sidebands."""
    return is_line(track) or (track.width <= 10 and track.first_row > 2 and _is_clump(track))


def _is_clump(track: Track) -> bool:
    core = track.profile[track.core]
    return bool(np.sort(core)[-6:].sum() > 0.95 * core.sum())


def find_host(new: Track, tracks: Sequence[Track], step: Step, envelopes: Envelopes) -> tuple[Track, Bond] | None:
    """The track that `new` is part of, and how. Cheap rules come first."""
    pairs = [
        _Pair(host, new, step)
        for host in tracks
        if host is not new and (host.is_settled or host.level >= new.level or host.first_row < new.first_row - 2)
    ]
    pairs.sort(key=lambda pair: -pair.overlap)
    for pair in pairs:
        if pair.is_click():
            return pair.host, Bond.BY_PRODUCT
    for pair in pairs:
        if pair.is_clipping_product() and not (pair.overlap > 0 or pair.share > 0.1):
            return pair.host, Bond.BY_PRODUCT
        if pair.is_fellow_tone():
            return pair.host, Bond.FELLOW_TONE
        if pair.is_next_hop():
            return pair.host, Bond.NEXT_HOP
    for pair in pairs:
        if pair.is_same_place() or (pair.overlap <= 0 and pair.is_sidelobe()):
            return pair.host, Bond.BODY
        if pair.is_image():
            return pair.host, Bond.BY_PRODUCT
    for pair in [pair for pair in pairs if pair.overlap <= 0 and pair.share < 30][:_CORRELATED_NEIGHBOURS]:
        correlation = envelopes.correlation(pair.host, new)
        if correlation and (pair.is_within or correlation < 0):
            return pair.host, Bond.BODY if pair.touches or pair.share > 0.03 else Bond.BY_PRODUCT
    for pair in pairs:
        if pair.is_clipping_product():
            return pair.host, Bond.BY_PRODUCT
    return None
