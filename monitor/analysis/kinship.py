"""One transmission is one emission: the rules that say when a new track is part of another."""

from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import cached_property

import numpy as np

from models.bands import occupied_bins
from monitor.analysis.detection import VALLEY_DB, contour_db
from monitor.analysis.envelopes import Envelopes
from monitor.analysis.masks import stretches
from monitor.analysis.track import Step, Track

_LINE_BINS = 3.5
_SUSTAINED_S = 0.01
_LONGEST_DWELL_S = 0.1
_FLOCK = 4
_CORRELATED_NEIGHBOURS = 6


class Bond(Enum):
    BODY = auto()
    BY_PRODUCT = auto()
    NEXT_HOP = auto()
    FELLOW_TONE = auto()


def is_line(track: Track) -> bool:
    if track.is_agile:
        return False
    low, high = occupied_bins(track.spectrum[track.core], 0.85)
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
        return self.touches or -self.overlap < max(2 * self.new.width, self.host.width)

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
        both = self.step.mean / self.step.floor if self.new.duty > 0.9 and not self.new.is_over else None
        ratio = 1 + (self.host.profile + self.new.profile) / self.step.floor
        contour = contour_db(
            ratio if both is None else np.maximum(ratio, both), self.step.resolution.independent(self.new.on_rows, 1)
        )
        low, high = sorted(int(np.argmax(track.profile)) for track in (self.host, self.new))
        return float(min(contour[low], contour[high]) - contour[low : high + 1].min())

    def is_click(self) -> bool:
        """The splatter of a transmitter that switches on or off."""
        if self.new.on_rows > max(8, 0.25 * self.new.rows + 3) or self.share > 0.3:
            return False
        span = (self.new.first_row - 3, self.new.last_row + 4)
        host, new = self.host.powers(*span) / self.host.level, self.new.powers(*span)[3:-3]
        around = np.lib.stride_tricks.sliding_window_view(host, 7)[new > 0]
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
        """Weaker, next to the host, and on its slope, matched on its far side, or too faint to stand alone."""
        if not self.is_within or self.share > 0.5 or not (self.is_near or is_line(self.host)):
            return False
        if self.is_near and (
            self.valley_db < VALLEY_DB / 2 or self.share < 0.001 or (self.share < 0.1 and self.new_snr < 3)
        ):
            return True
        if not self.is_near and -self.overlap > max(3 * self.new.width, len(self.host.body) / 16 * is_line(self.new)):
            return False
        heard, core = self.host.around, self.new.core
        middle = sum(occupied_bins(self.host.spectrum, 0.5)) / 2
        opposite = heard[max(0, round(2 * middle) - core.stop) : max(0, round(2 * middle) - core.start + 2)]
        if len(opposite) < (core.stop - core.start) / 2:
            return self.touches and self.share < 0.01
        is_matched = _is_near(float(opposite.sum()), float(heard[core].sum()), 3 if self.share > 0.05 else 6)
        return is_matched and (self.share < 0.1 or is_line(self.host))

    def is_stray(self) -> bool:
        """Something very much weaker that comes and goes with a strong transmitter."""
        is_faint = self.share < 1e-5 or (self.share < 3e-3 and self.new_snr < 4)
        return is_faint and self.is_within and not self.from_outset and (self.start_together or self.host.is_over)

    def is_same_place(self) -> bool:
        """It lies on the host: the host has grown, moved or changed, unless this is plainly somebody else."""
        host, new, resolution = self.host, self.new, self.step.resolution
        if self.overlap <= 0 or not (self.touches or (host.is_agile and _is_near(host.level, new.level, 6))):
            return False
        if self.start_together:
            return True
        if self.is_earlier and not _is_near(host.width, new.width, 4):
            return False
        if host.is_barrage:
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

    def is_next_hop(self, in_flock: bool) -> bool:
        """It takes over as the host falls silent, at the same power: the next hop, or more of a sweep.

        Hops of a row or two show neither their power nor their order well, and are known by coming `in_flock`.
        """
        host, new, resolution = self.host, self.new, self.step.resolution
        is_fixture = host.duty > 0.9 and not host.is_agile and host.last_row >= new.last_row and host.rows > 8
        if is_fixture or new.blur_rows > 3:
            return False
        span = (new.first_row, new.last_row + 1)
        mine, theirs = new.powers(*span) > 0.3 * new.level, host.powers(*span) > 0.3 * host.level
        is_exclusive = (mine & theirs).sum() <= 2 * len(stretches(mine))
        are_as_wide = new.width < 2 * host.first_width + 8 and host.first_width < 4 * new.first_width + 8
        if in_flock and (host.is_agile or _is_blip(host, self.step)):
            pause = resolution.rows_in(_SUSTAINED_S)
            is_close = new.first_row <= host.last_row + pause and host.first_row <= new.last_row + pause
            if is_close and is_exclusive and are_as_wide and 1 / 20 < self.share < 10:
                return True
        if self.touches:
            # The sweep has left the host's bins. The edge between the two is blurred, in time and in power.
            pause = resolution.rows_in(_SUSTAINED_S) + 6
            fits = (
                _is_near(host.level, new.level, 8) and self.host_share_meanwhile < 0.7 and self.overlap < new.width / 2
            )
        else:
            longest = resolution.rows_in(_LONGEST_DWELL_S)
            is_narrow = new.width <= 8 + 12 / new.longest_unbroken_rows
            pause = 2 + (min(new.longest_unbroken_rows, longest // 10) if is_narrow and host.is_agile else 0)
            are_hops = is_narrow and 3 <= host.on_rows < 3 * longest and self.new_snr > 10
            is_exclusive &= is_narrow or (new.duty > 0.8 and (mine & theirs).sum() <= 3)
            fits = (are_hops or host.is_agile) and are_as_wide and is_exclusive and _is_near(host.level, new.level, 3)
        is_after = host.powers(new.first_row - pause, new.first_row + 1).max() > 0.1 * host.level
        is_before = host.powers(new.last_row, new.last_row + pause + 1).max() > 0.1 * host.level
        return bool(fits and not self.start_together and (is_after or is_before))

    def is_excursion(self) -> bool:
        """A steady signal leaves its band for a moment, as FM does on a peak of its message."""
        if not (
            self.is_near
            and self.is_within
            and self.host.duty > 0.8
            and self.new.duty * self.new.rows < self.host.rows / 4
        ):
            return False
        return 0.1 < self.share < 1.5 and self.host_share_meanwhile < 1 - self.share / 2

    def is_other_half(self) -> bool:
        """Side by side from the same instant, with no room for a guard band: one signal with a dip in it."""
        if not (self.start_together and self.touches and self.is_within):
            return False
        is_close = -self.overlap < 0.1 * (self.host.width + self.new.width)
        return self.valley_db < VALLEY_DB - 2 or (is_close and not self.from_outset and self.new.blur_rows <= 3)

    def is_fellow_tone(self, envelopes: Envelopes, starters: int) -> bool:
        """Tones that start together, of which there are `starters`.

        From the outset they must also be strong and alike, as a receiver's spurs are not.
        """
        host, new = self.host, self.new
        if not (self.start_together and self.stop_together and min(host.duty, new.duty) > 0.8):
            return False
        level, core = host.first_tone or (host.level, host.core)
        if max(host.blur_rows, new.blur_rows) > 3 or not _is_near(level, new.level, 25):
            return False
        if self.from_outset and not (host.first_tone and self.overlap > -host.width / 5):
            middle = len(host.body) / 2
            is_strong = all((track.profile / self.step.floor).max() > 200 for track in (host, new))
            has_dc = not host.first_tone and min(abs(host.center - middle), abs(new.center - middle)) < 1
            if has_dc or not is_strong or not _is_near(level, new.level, 10):
                return False
        if is_line(new) and (host.first_tone or is_line(host)):
            return True
        # Tones too close to tell apart, or the lines of a comb that wander as one.
        return (not self.from_outset or starters >= 2 * _FLOCK) and envelopes.are_in_step(core, new)


def _is_blip(track: Track, step: Step) -> bool:
    """Narrow, clearly above the noise, and never on for long."""
    is_brief = track.longest_unbroken_rows * step.resolution.row_s <= _SUSTAINED_S and track.blur_rows == 1
    is_clear = track.profile[track.core].sum() > 3 * step.floor[track.core].sum()
    return bool(is_brief and is_clear and (track.width <= 24 or track.is_agile))


def find_host(new: Track, tracks: Sequence[Track], step: Step, envelopes: Envelopes) -> tuple[Track, Bond] | None:
    """The track that `new` is part of, and how. Cheap rules come first."""
    pairs = [
        _Pair(host, new, step)
        for host in tracks
        if host is not new and (host.is_settled or host.level >= new.level or host.first_row < new.first_row - 2)
    ]
    in_flock = _is_blip(new, step) and (
        any(pair.host.is_agile for pair in pairs)
        or sum(_is_blip(track, step) and _is_near(track.level, new.level, 8) for track in tracks) >= _FLOCK
    )
    starters = sum(abs(track.first_row - new.first_row) <= 2 for track in tracks)
    pairs.sort(key=lambda pair: -pair.overlap / (pair.host.width + new.width) - 0.3 * pair.start_together)
    for pair in pairs:
        if pair.is_click():
            return pair.host, Bond.BY_PRODUCT
    for pair in pairs:
        if pair.is_clipping_product() and not (pair.overlap > 0 or pair.share > 0.1):
            return pair.host, Bond.BY_PRODUCT
        if pair.is_fellow_tone(envelopes, starters):
            return pair.host, Bond.FELLOW_TONE
        if pair.is_next_hop(in_flock):
            return pair.host, Bond.NEXT_HOP
    for pair in pairs:
        if (
            pair.is_same_place()
            or pair.is_excursion()
            or pair.is_other_half()
            or ((pair.overlap <= 0 or not pair.touches) and pair.is_sidelobe())
        ):
            return pair.host, Bond.BODY
        if pair.is_image() or pair.is_stray():
            return pair.host, Bond.BY_PRODUCT
    for pair in [pair for pair in pairs if pair.overlap <= 0 and pair.share < 30][:_CORRELATED_NEIGHBOURS]:
        # A receiver's gain moves all signals a little. Parts of like strength must share more than that.
        least = 0.0 if pair.share < 0.03 else 0.15
        covariance = envelopes.covariance(pair.host, new, pair.is_near and pair.start_together)
        if covariance < -least / 3 or (covariance > least and pair.is_within):
            return pair.host, Bond.BODY if pair.is_near or pair.share > 0.03 else Bond.BY_PRODUCT
    for pair in pairs:
        if pair.is_clipping_product():
            return pair.host, Bond.BY_PRODUCT
    return None
