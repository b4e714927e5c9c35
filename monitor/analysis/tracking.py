"""Following transmissions from step to step: which go on, which are over, and which are new."""

import itertools

import numpy as np
from scipy import ndimage

from models.arrays import Array
from monitor.analysis import detection
from monitor.analysis.envelopes import Envelopes
from monitor.analysis.kinship import Bond, find_host
from monitor.analysis.masks import split_at_gaps, widen
from monitor.analysis.track import Step, Track, rows_on, typical
from monitor.spectrum import Resolution

# A pause up to this long does not end an emission. One that has lasted gets up to a tenth of its age.
PAUSE_S, _LONGEST_PAUSE_S = 0.015, 0.25
# A new track is kept back this long, to see whether it is part of another.
HOLD_S = 0.04
MOST_TRACKS = 256

_LEAST_ROWS_TO_COMPARE = 24
_BRIEF_HEADROOM, _MEAN_HEADROOM = 1.5, 2.5


class Tracker:
    def __init__(self, resolution: Resolution) -> None:
        self.tracks: list[Track] = []
        self._resolution = resolution
        self._numbers = itertools.count()

    def taken(self, floor: Array) -> Array:
        """The bins that some transmission is using."""
        used = np.zeros(len(floor), bool)
        for track in self.tracks:
            used[track.core] = True
            used |= track.mean_ceiling > 0.5 * floor
        return used

    def advance(self, step: Step, envelopes: Envelopes, is_clipped: bool, is_last: bool) -> list[Track]:
        """Take in a step. Returns the tracks that are finished, which leave `tracks`."""
        live = [track for track in self.tracks if not track.is_over]
        profiles = [track.profile.copy() for track in live]
        total = np.sum(profiles, axis=0, dtype=np.float64) if live else np.zeros_like(step.floor)
        younger = total.copy()
        for track, profile in zip(live, profiles, strict=True):
            younger -= profile
            self._follow(track, step, (total - profile).astype(np.float32), younger)
        self._discover(step, live)
        if is_clipped and self.tracks:
            loudest = max(self.tracks, key=lambda track: track.powers(step.first_row, step.stop_row).max())
            loudest.was_clipped = True
            loudest.measure(step)
        if is_last:
            for track in self.tracks:
                track.is_over = True
        self._join(step, envelopes, is_last)
        return self._finished(step, is_last)

    def _pause_rows(self, rows_lasted: int, blur_rows: int) -> int:
        seconds = float(np.clip(0.1 * rows_lasted * self._resolution.row_s, PAUSE_S, _LONGEST_PAUSE_S))
        return max(self._resolution.rows_in(seconds), 6, 2 * blur_rows)

    def _follow(self, track: Track, step: Step, others: Array, younger: Array) -> None:
        # An agile signal spends its power anywhere in its body. Any other is best heard where it is strong.
        strong = track.body if track.is_agile else track.profile > track.profile.max() / 30
        clear = others < 0.3 * step.floor + 0.01 * track.profile
        own = float(track.profile.sum())
        if track.profile[strong & clear].sum() < 0.25 * own:
            clear |= track.profile > np.maximum(2 * younger, 0.25 * others)
        listened = strong & clear
        heard_share = float(track.profile[listened].sum()) / (own + 1e-30)
        rows = np.arange(0)
        excess = np.zeros(len(step.power), np.float32)
        if heard_share > 0.1:
            noise, crowd = float(step.floor[listened].sum()), float(others[listened].sum())
            weights = listened.astype(np.float32)
            excess = step.power @ weights - np.float32(noise + crowd)
            rows, blur = rows_on(
                excess, noise + crowd, int(listened.sum()), track.level * heard_share, crowd, self._resolution
            )
            track.blur_rows = blur if track.rows < 4 * len(step.power) else track.blur_rows
            excess /= np.float32(heard_share)
        elif younger[strong].sum() > 0.25 * own:
            # Something newer covers it. Whether it goes on is known only when that stops.
            track.heard_row = step.stop_row - 1

        pause = self._pause_rows(track.rows, track.blur_rows)
        groups = split_at_gaps(
            np.append(track.heard_row - step.first_row, rows[rows > track.heard_row - step.first_row]), pause
        )
        rows = groups[0][1:]
        track.remember(step, rows, excess)
        if len(rows):
            track.hear(step, rows, excess, others, clear)
        track.is_over = step.stop_row - 1 - track.heard_row > pause

    def _discover(self, step: Step, followed: list[Track]) -> None:
        power = step.power
        brief, mean, known = step.floor.copy(), step.floor.copy(), np.zeros_like(step.floor)
        for track in followed:
            if track.is_over:
                power = power.copy() if power is step.power else power
                power[: max(0, track.heard_row + 2 - step.first_row), track.reach] = step.floor[track.reach]
                continue
            known += track.profile
            if track.is_noise and track.duty > 0.9:
                brief += 1.3 * track.profile
                mean += 1.3 * track.profile
            else:
                brief += _BRIEF_HEADROOM * ndimage.maximum_filter1d(track.brief_ceiling, 3)
                mean += _MEAN_HEADROOM * ndimage.maximum_filter1d(track.mean_ceiling, 3)
        active = detection.active_bins(power, brief, mean, self._resolution)
        if not active.any():
            return
        unexplained = Step(power, step.first_row, step.floor, self._resolution)
        taken = mean > 2 * step.floor
        clear = ~taken | active
        for low, high in detection.candidates(active, taken):
            groups, _, _ = self._activity(unexplained, slice(low, high), known, active)
            if not groups:
                continue
            rows = np.concatenate(groups)
            ratio = ((unexplained.mean_of(rows) - known) / step.floor)[low:high]
            seen = np.flatnonzero(clear[low:high])
            ratio = np.interp(np.arange(high - low), seen, ratio[seen])
            for first, stop in detection.divide(ratio, self._resolution.independent(len(rows), 1)):
                self._start(unexplained, slice(low + first, low + stop), known, active, clear)

    def _activity(self, step: Step, band: slice, known: Array, active: Array) -> tuple[list[Array], Array, int]:
        """The bursts of rows in which a band is on, its excess power per row, and how blurred their edges are."""
        background = (step.floor + known)[band]
        surplus = (step.mean[band] - background) * active[band]
        listened = active[band] & (surplus >= surplus.max() / 100)
        if not listened.any():
            return [], surplus, 1
        noise, crowd = float(background[listened].sum()), float(known[band][listened].sum())
        excess = step.power[:, band] @ listened.astype(np.float32) - np.float32(noise)
        rows, blur = rows_on(excess, noise, int(listened.sum()), typical(excess), crowd, self._resolution)
        if blur > 1:
            level = typical(ndimage.uniform_filter1d(excess, blur, mode="nearest"))
            rows, blur = rows_on(excess, noise, int(listened.sum()), level, crowd, self._resolution)
        return split_at_gaps(rows, self._pause_rows(0, blur)), excess, blur

    def _start(self, step: Step, band: slice, known: Array, active: Array, clear: Array) -> None:
        groups, excess, blur = self._activity(step, band, known, active)
        for rows in groups[: MOST_TRACKS - len(self.tracks)]:
            body = np.zeros(len(step.floor), bool)
            body[band] = True
            track = Track(next(self._numbers), body, step.first_row + int(rows[0]))
            # Beneath other emissions, it is taken to run straight across.
            seen = np.flatnonzero(body & clear)
            own = np.maximum(step.mean_of(rows) - step.floor - known, 0)
            track.profile[band] = np.interp(np.arange(band.start, band.stop), seen, own[seen])
            track.blur_rows = blur
            track.remember(step, rows, excess)
            track.hear(step, rows, excess, known, clear)
            track.reach = widen(body, 1)
            track.is_over = step.stop_row - 1 - track.last_row > self._pause_rows(0, blur)
            if track.profile.any():
                self.tracks.append(track)

    def _join(self, step: Step, envelopes: Envelopes, is_last: bool) -> None:
        has_joined = True
        while has_joined:
            has_joined = False
            waiting = [
                t
                for t in self.tracks
                if not t.is_settled and (t.is_over or step.stop_row - t.first_row >= _LEAST_ROWS_TO_COMPARE)
            ]
            for new in sorted(waiting, key=lambda track: -track.level):
                if found := find_host(new, self.tracks, step, envelopes):
                    host, bond = found
                    if bond is Bond.FELLOW_TONE:
                        host.tone_level = host.tone_level or host.level
                    host.is_agile |= bond is Bond.NEXT_HOP or (new.is_agile and bond is Bond.BODY)
                    host.join(new, step, as_body=bond is not Bond.BY_PRODUCT)
                    self.tracks.remove(new)
                    has_joined = True
        hold = max(self._resolution.rows_in(HOLD_S), _LEAST_ROWS_TO_COMPARE)
        for track in self.tracks:
            track.is_settled |= is_last or step.stop_row - track.first_row >= hold

    def _finished(self, step: Step, is_last: bool) -> list[Track]:
        """A track that is over stays while a newcomer too young to compare may yet turn out to continue it."""
        young = [
            t.first_row for t in self.tracks if not t.is_over and step.stop_row - t.first_row < _LEAST_ROWS_TO_COMPARE
        ]
        waits_from = min(young, default=step.stop_row + 1000) - self._pause_rows(0, 1)
        finished = [t for t in self.tracks if is_last or (t.is_over and t.is_settled and t.last_row < waits_from)]
        self.tracks = [track for track in self.tracks if track not in finished]
        return finished
