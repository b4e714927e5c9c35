"""Following transmissions from step to step: which go on, which are over, and which are new."""

import itertools
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from models.core.arrays import Array
from models.dsp.kernels import profiles
from models.dsp.kernels.profiles import widen
from models.dsp.kernels.series import typical
from monitor.detect import cfar
from monitor.detect.hints import FloorHint
from monitor.detect.masks import split_at_gaps
from monitor.detect.spectra import Resolution, SpectrogramBlock, noise_ceiling
from monitor.schema.merges import UNDONE
from monitor.track.association import Role, find_parent
from monitor.track.envelopes import Envelopes
from monitor.track.pair import are_alike
from monitor.track.report import TrackReport
from monitor.track.track import RECENT_ROWS, Hearing, Track, pause_rows, rows_on

# A new track is kept back this long, to see whether it is part of another.
HOLD_S = 0.04
MOST_TRACKS = 2048

# So many teeth, so close, are a raster of channels or the fine structure of one signal.
_MANY_TEETH, _CLOSE_TEETH_BINS = 32, 12
_LEAST_LOBE_BINS = 5
_REPEAT_DB = 6.0
_DESENSITISED_SHARE = 0.1
_LEAST_ROWS_TO_COMPARE = 24
_BRIEF_HEADROOM, _MEAN_HEADROOM = 1.5, 2.5


@dataclass(frozen=True)
class Tracked:
    """Every track after one step, and the bins that none of them used.

    `signals` is the power per bin of the tracks that are narrower than half of the span, and are not noise.
    """

    tracks: list[TrackReport]
    free: Array
    signals: Array


def _crowds(tracks: list[Track], step: SpectrogramBlock) -> dict[Track, tuple[Array, Array]]:
    """For each track, oldest first, the power per bin of all the others and of the younger ones."""
    total, nears = np.zeros(len(step.floor)), [track.nearby(0) for track in tracks]
    for track, near in zip(tracks, nears, strict=True):
        total[near] += track.profile[near]
    # Subtracted in double precision, or a strong track would leave a trace of itself.
    everyone, younger, crowds = total.astype(np.float32), total, {}
    for track, near in zip(tracks, nears, strict=True):
        others, younger = everyone.copy(), younger.copy()
        others[near] = total[near] - track.profile[near]
        younger[near] -= track.profile[near]
        crowds[track] = (others, younger)
    return crowds


def _undo_merges(track: Track, step: SpectrogramBlock) -> None:
    """Leave it its strongest lobe, if the others lie beyond deep valleys and were merged for their shape alone.

    They are then found again as newcomers, and are merged again only on what is known by now.
    """
    track.hint, near = FloorHint.SIGNAL, track.nearby(0)
    if track.is_over or track.is_agile or track.duty < 0.9 or track.merges[UNDONE] or not track.merges["sidelobe"]:
        return
    ratio = 1 + track.spectrum[near] / step.floor[near]
    if cuts := cfar.valleys(ratio, step.resolution.independent(track.on_rows, 1), _LEAST_LOBE_BINS):
        lobes = [slice(near.start + low, near.start + high) for low, high in itertools.pairwise([0, *cuts, len(ratio)])]
        others = np.ones_like(track.body)
        others[max(lobes, key=lambda lobe: track.profile[lobe].sum())] = False
        track.part_from(others, step)


class Tracker:
    """It alone changes its tracks. Later stages get a `TrackReport` of each.

    `is_overrun` says whether the latest step held a newcomer for which there was no room.
    """

    def __init__(self, resolution: Resolution, numbers: Iterator[int], undivided: slice | None = None) -> None:
        """`undivided` are bins that the first step takes as one transmission, whatever valleys lie in them."""
        self._tracks: list[Track] = []
        self._resolution, self._undivided = resolution, undivided
        self._numbers = numbers
        self._outset_row = 0
        self.is_overrun = False

    def note_outset(self, row: int) -> None:
        """The time before this row was not observed, so what is first heard in it may have begun at any time."""
        self._outset_row = row

    def steady_power(self) -> Array:
        """The most that the tracks which are narrow and always on have lately put in each bin."""
        power = np.zeros(self._resolution.bins, np.float32)
        for track in self._tracks:
            if track.duty > 0.9 and track.width < len(power) / 4 and not track.is_over:
                near = track.nearby(0)
                power[near] += track.brief_ceiling[near]
        return power

    @property
    def has_wide_bursts(self) -> bool:
        """Whether it already follows something wide that comes and goes."""
        return any(
            each.is_settled and each.duty < 0.9 and each.width > self._resolution.bins / 4 for each in self._tracks
        )

    def barrage_power(self) -> Array:
        """Per bin, of the tracks that are steady noise over much of the span."""
        powers = (each.profile for each in self._tracks if each.is_barrage and not each.is_over)
        return sum(powers, np.zeros(self._resolution.bins, np.float32))

    def rescale(self, gain: float, row: int) -> None:
        """The gain changed at about this row. What was first heard just then was only that."""
        self._tracks = [each for each in self._tracks if each.is_settled or each.first_row < row - 4]
        for track in self._tracks:
            track.rescale(gain)

    def take_hint(self, number: int, hint: FloorHint) -> Array | None:
        """A track that is floor is dropped, and its mean spectrum is returned for the floor to take in."""
        if (track := next((each for each in self._tracks if each.number == number), None)) is None:
            return None
        track.hint = hint
        if hint is not FloorHint.FLOOR:
            return None
        self._tracks.remove(track)
        return track.spectrum.astype(np.float32)

    def advance(self, step: SpectrogramBlock, envelopes: Envelopes, is_clipped: bool, is_last: bool) -> Tracked:
        """Take in a step. After one that `is_last`, nothing is observed for a while, as for `suspend`."""
        self.is_overrun = False
        for track in self._tracks:
            if track.hint is FloorHint.CROWDED:
                _undo_merges(track, step)
        self._hear(step, envelopes, is_clipped)
        if is_last:
            return self.suspend(step, envelopes)
        self._join(step, envelopes, is_last=False)
        finished = self._finished(step)
        self._tracks = [track for track in self._tracks if track not in finished]
        return self._tracked(step, finished, self._tracks)

    def suspend(self, step: SpectrogramBlock, envelopes: Envelopes) -> Tracked:
        """Report every track as finished at this, the latest step. Those still on go on with the next, if one comes."""
        still_on = {track for track in self._tracks if not track.is_over}
        for track in self._tracks:
            track.is_over = True
        self._join(step, envelopes, is_last=True)
        tracked = self._tracked(step, self._tracks, [])
        self._tracks = [track for track in self._tracks if track in still_on]
        for track in self._tracks:
            track.resume(step.stop_row)
        return tracked

    def _tracked(self, step: SpectrogramBlock, finished: list[Track], going_on: list[Track]) -> Tracked:
        used, half = np.zeros(len(step.floor), bool), 0.5 * step.floor
        signals = np.zeros_like(step.floor)
        for track in going_on:
            if not track.is_noise and track.width < len(signals) / 2:
                signals += track.mean_ceiling
            used[track.core] = True
            used |= track.mean_ceiling > half
        used = widen(used, 2)
        for track in finished:
            used |= track.reach
        return Tracked(
            [TrackReport.of(track, n < len(finished)) for n, track in enumerate(finished + going_on)], ~used, signals
        )

    def _hear(self, step: SpectrogramBlock, envelopes: Envelopes, is_clipped: bool) -> None:
        live = [track for track in self._tracks if not track.is_over]
        heard = {track: self._listen(track, step, *crowd) for track, crowd in _crowds(live, step).items()}
        count = len(self._tracks)
        self._discover(step, heard, envelopes)
        newcomers = self._tracks[count:]
        if newcomers:
            # What a newcomer sent must not be put down to the tracks beneath it.
            theirs = np.any([track.body for track in newcomers], axis=0)
            for track, crowd in _crowds(live + newcomers, step).items():
                if track in heard and not heard[track].is_over:
                    if (track.reach & theirs).any():
                        heard[track] = self._listen(track, step, *crowd, heard[track].rows)
                    else:
                        heard[track] = replace(heard[track], clear=heard[track].clear & ~theirs)
        if is_clipped and self._tracks:
            loudest = max(self._tracks, key=lambda track: track.level)
            for track in heard:
                # While a newcomer overloads the receiver, its keying is stamped on everything else.
                if track.first_row < loudest.first_row - 2 and track.level < _DESENSITISED_SHARE * loudest.level:
                    heard[track] = replace(heard[track], is_covered=True, clear=np.zeros_like(track.body))
        for track, hearing in heard.items():
            track.hear(step, hearing)
        if is_clipped and self._tracks:
            max(self._tracks, key=lambda track: track.powers(step.first_row, step.stop_row).max()).note_clipping(step)

    def _listen(
        self, track: Track, step: SpectrogramBlock, others: Array, younger: Array, before: Array | None = None
    ) -> Hearing:
        """When in this step a track was on, given the power per bin of all `others` and of those `younger` than it.

        `before` holds the rows found before the step's newcomers were known.
        """
        near = track.nearby(1)
        profile = track.profile[near]
        # An agile signal spends its power anywhere in its body. Any other is best heard where it is strong.
        strong = widen(track.body[near], 1) if track.is_agile else profile > profile.max() / 30
        excess, clear, bins, heard, noise, crowd = profiles.listen(
            step.power, step.floor, track.profile, strong, near.start, others, younger
        )
        own = float(profile.sum())
        heard_share = heard / (own + 1e-30)
        is_covered = bool(younger[track.core].sum() > 0.1 * own)
        if heard_share <= 0.1:
            # Whether it goes on beneath something newer is known only when that stops.
            is_hidden = younger[near][strong].sum() > 0.25 * own
            rows = np.arange(0) if before is None else before
            heard_row = step.stop_row - 1 if is_hidden else track.heard_row
            is_over = step.stop_row - 1 - heard_row > pause_rows(self._resolution, track.rows, track.blur_rows)
            excess = np.full(len(step.power), track.level, np.float32)
            return Hearing(rows, excess, others, clear, heard_row, is_over, is_covered, track.blur_rows)

        rows, blur = rows_on(excess, noise + crowd, bins, track.level * heard_share, crowd, self._resolution)
        blur = blur if track.rows < 4 * len(step.power) else track.blur_rows
        pause = pause_rows(self._resolution, track.rows, blur)
        run, *later = split_at_gaps(np.concatenate(([track.heard_row - step.first_row], rows)), pause)
        # With an equal at its very side it may be a stretch of a sweep, which must end to be linked to the next.
        if others[track.nearby(max(4, round(track.width)))].sum() < 0.1 * own:
            pause = max(pause, track.repeat_pause_rows(self._resolution))
        for burst in later:
            level = typical(excess[burst]) if blur <= 3 else float(excess[burst].mean())
            if burst[0] - run[-1] > pause + 1 or not are_alike(level, track.level * heard_share, _REPEAT_DB):
                pause = 0
                break
            run = np.concatenate((run, burst))
        heard_row = step.first_row + int(run[-1])
        excess /= np.float32(1 if track.is_agile else heard_share)
        return Hearing(
            run[1:], excess, others, clear, heard_row, step.stop_row - 1 - heard_row > pause, is_covered, blur
        )

    def _discover(self, step: SpectrogramBlock, heard: dict[Track, Hearing], envelopes: Envelopes) -> None:
        power = step.power
        brief, mean, known = step.floor.copy(), step.floor.copy(), np.zeros_like(step.floor)
        for track, hearing in heard.items():
            if hearing.is_over:
                power = power.copy() if power is step.power else power
                power[: max(0, hearing.heard_row + 2 - step.first_row), track.reach] = step.floor[track.reach]
                continue
            # A few rows show a spectrum full of holes that later ones will fill.
            each_side = 1 + 32 // (track.on_rows + 1)
            near = track.nearby(each_side)
            known[near] += track.profile[near] * np.float32(len(hearing.rows) / len(power))
            if track.is_barrage:
                brief += 1.3 * track.profile
                mean += 1.3 * track.profile
            else:
                brief[near] += _BRIEF_HEADROOM * widen(track.brief_ceiling[near], each_side)
                mean[near] += _MEAN_HEADROOM * widen(track.mean_ceiling[near], each_side)
        unexplained = step if power is step.power else replace(step, power=power)
        active = cfar.active_bins(power, unexplained.mean, brief, mean, self._resolution)
        whole, self._undivided = self._undivided or slice(0, 0), None
        active[whole] = True
        if not active.any():
            return
        taken = mean > 2 * step.floor
        clear = ~taken | active
        for low, high in cfar.candidates(active, taken):
            groups, _, _ = self._activity(unexplained, slice(low, high), known, active)
            if not groups:
                continue
            rows = np.concatenate(groups)
            ratio = ((unexplained.mean_of(rows) - known) / step.floor)[low:high]
            seen = np.flatnonzero(clear[low:high])
            ratio = np.interp(np.arange(high - low), seen, ratio[seen])
            independent = self._resolution.independent(len(rows), 1)
            cuts = [low + cut for cut in cfar.valleys(ratio, independent)]
            is_fine = len(cuts) > _MANY_TEETH and (spacing := int(np.median(np.diff(cuts)))) < _CLOSE_TEETH_BINS
            if is_fine and not envelopes.are_channels(cuts, *(step.first_row + int(rows[n]) for n in (0, -1))):
                cuts = [low + cut for cut in cfar.valleys(ratio, independent, 4 * spacing)]
            for first, stop in itertools.pairwise([low, *(n for n in cuts if not whole.start < n < whole.stop), high]):
                self._start(unexplained, slice(first, stop), known, active, clear)

    def _activity(
        self, step: SpectrogramBlock, band: slice, known: Array, active: Array
    ) -> tuple[list[Array], Array, int]:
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
        bursts = split_at_gaps(rows, pause_rows(self._resolution, 0, blur))
        # One burst made the band active. Any other must stand out by itself.
        strongest = max((float(excess[burst].sum()) for burst in bursts), default=0)

        def stands_out(burst: Array) -> bool:
            limit = noise_ceiling(self._resolution.independent(len(burst), int(listened.sum())), cfar.DEVIATIONS)
            return bool(excess[burst].sum() >= min(strongest, (limit - 1) * noise * len(burst)))

        return list(filter(stands_out, bursts)), excess, blur

    def _start(self, step: SpectrogramBlock, band: slice, known: Array, active: Array, clear: Array) -> None:
        groups, excess, blur = self._activity(step, band, known, active)
        self.is_overrun |= len(groups) > MOST_TRACKS - len(self._tracks)
        for rows in groups[: MOST_TRACKS - len(self._tracks)]:
            body = np.zeros(len(step.floor), bool)
            body[band] = True
            track = Track(next(self._numbers), body, step.first_row + int(rows[0]), self._outset_row)
            # Beneath other emissions, it is taken to run straight across.
            seen = np.flatnonzero(body & clear)
            own = np.maximum(step.mean_of(rows) - step.floor - known, 0)
            track.profile[band] = np.interp(np.arange(band.start, band.stop), seen, own[seen])
            heard_row = step.first_row + int(rows[-1])
            is_over = step.stop_row - 1 - heard_row > pause_rows(self._resolution, 0, blur)
            track.hear(step, Hearing(rows, excess, known, clear & (body | ~active), heard_row, is_over, False, blur))
            track.reach = widen(track.body, 1)
            # Only the last burst in a band can be waiting for its next frame.
            track.is_over &= rows is not groups[-1] or step.stop_row - 1 - heard_row > track.repeat_pause_rows(
                self._resolution
            )
            if track.profile.any():
                self._tracks.append(track)

    def _join(self, step: SpectrogramBlock, envelopes: Envelopes, is_last: bool) -> None:
        has_joined = True
        while has_joined:
            has_joined = False
            waiting = [
                t
                for t in self._tracks
                if not t.is_settled and (t.is_over or step.stop_row - t.first_row >= _LEAST_ROWS_TO_COMPARE)
            ]
            for new in sorted(waiting, key=lambda track: -track.level):
                if found := find_parent(new, self._tracks, step, envelopes):
                    parent, role, reason = found
                    parent.merges += new.merges + Counter([reason])
                    if role is Role.FELLOW_TONE:
                        parent.first_tone = parent.first_tone or (parent.level, parent.core)
                    parent.is_agile |= role is Role.NEXT_HOP or (new.is_agile and role is Role.BODY)
                    if role is Role.NEXT_HOP:
                        parent.first_width = max(parent.first_width, new.first_width)
                        is_apart = not (widen(parent.body, 3) & new.body).any()
                        parent.is_hopper |= new.is_hopper or (is_apart and parent.rows <= RECENT_ROWS // 2)
                    parent.join(new, step, as_body=role is not Role.SPURIOUS)
                    self._tracks.remove(new)
                    has_joined = True
        hold = max(self._resolution.rows_in(HOLD_S), _LEAST_ROWS_TO_COMPARE)
        for track in self._tracks:
            # A faint one takes longer to show whose sidelobe it is.
            track.is_settled |= is_last or step.stop_row - track.first_row >= hold * (2 if track.blur_rows > 3 else 1)

    def _finished(self, step: SpectrogramBlock) -> list[Track]:
        """A track that is over stays while a newcomer too young to compare may yet turn out to continue it."""
        young = [
            t.first_row for t in self._tracks if not t.is_over and step.stop_row - t.first_row < _LEAST_ROWS_TO_COMPARE
        ]
        waits_from = min(young, default=step.stop_row + 1000) - pause_rows(self._resolution, 0, 1)
        return [t for t in self._tracks if t.is_over and t.is_settled and t.last_row < waits_from]
