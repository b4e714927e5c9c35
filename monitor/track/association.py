"""One transmission is one emission: the rules that say when a new track is part of another."""

from collections.abc import Iterator, Sequence
from enum import Enum, auto
from typing import NamedTuple

import numpy as np

from models.dsp.bands import occupied_bins
from monitor.detect.cfar import VALLEY_DB
from monitor.detect.hints import FloorHint
from monitor.detect.spectra import SpectrogramBlock
from monitor.track import spurious
from monitor.track.envelopes import Envelopes
from monitor.track.hop_linking import HOP_SET, is_blip, is_next_hop, takes_turns_with
from monitor.track.pair import SUSTAINED_S, Pair, are_alike, is_line
from monitor.track.track import Track

_NEAREST_PARENTS = 10
_CORRELATED_NEIGHBOURS = 6
_NARROW_BINS = 24
_CIRCUMSTANTIAL = {"key-click", "tones", "hop", "same-band", "excursion", "no-valley", "sidelobe", "skirt"}


class Role(Enum):
    """What a merged track becomes in its parent."""

    BODY = auto()
    SPURIOUS = auto()
    NEXT_HOP = auto()
    FELLOW_TONE = auto()


class Merge(NamedTuple):
    """`reason` names the rule that found the evidence, as messages give it."""

    parent: Track
    role: Role
    reason: str


def _is_new_floor(pair: Pair) -> bool:
    """Steady, clear and wider than an old signal that did not change when it came, and so no part of it."""
    parent, new = pair.parent, pair.new
    is_late = (new.first_row - parent.first_row) * pair.step.resolution.row_s > 10 * SUSTAINED_S
    is_on = not new.is_over and (new.duty > 0.9 or new.unbroken_rows * pair.step.resolution.row_s >= SUSTAINED_S)
    is_broad = is_on and new.width > parent.width and pair.share < 0.1 and pair.new_snr >= 4
    return is_late and is_broad and parent.duty > 0.9 and pair.parent_share_meanwhile < 1.5 and not is_line(parent, 0.6)


def _is_intruder(pair: Pair) -> bool:
    """It reaches well beyond an old, steady and familiar signal, and takes its power from elsewhere.

    A sweep that passes through the parent seems to take turns with it, but never leaves it less than it had before.
    """
    parent, new = pair.parent, pair.new
    is_late = (new.first_row - parent.first_row) * pair.step.resolution.row_s > 10 * SUSTAINED_S
    if not (is_late and parent.hint is FloorHint.FAMILIAR and parent.duty > 0.9 and not parent.is_agile):
        return False
    if pair.overlap > parent.width / 2:
        # The parent's power cannot be told beneath it. What covers a narrow parent takes over its track.
        is_own = parent.width > _NARROW_BINS and new.width > 2 * parent.width and new.level > 1.2 * parent.power
    else:
        is_beyond = new.width - max(pair.overlap, 0) > parent.width / 4 and new.level > 0.2 * parent.power
        is_own = is_beyond and pair.parent_share_meanwhile * parent.level > 0.9 * parent.power
    return is_own and pair.new_snr >= 4 and not is_line(parent, 0.6)


def _is_sidelobe(pair: Pair) -> bool:
    """Weaker, next to the parent, and on its slope, matched on its far side, or too faint to stand alone."""
    if not pair.is_within or pair.share > 0.5 or (pair.overlap > 0 and pair.touches):
        return False
    has_carrier = is_line(pair.parent, 0.6)
    if not (pair.is_near or has_carrier):
        return False
    is_faint = pair.new_snr < 4
    # A wide signal that comes up beside an old carrier is no skirt of it, but may be one of two sidebands.
    may_be_skirt = pair.start_together or not (has_carrier and pair.new.width > 4 * pair.parent.width)
    if (
        may_be_skirt
        and pair.is_near
        and (
            pair.valley_db < VALLEY_DB / 2
            or (is_faint and pair.share < 0.1 and (not pair.from_outset or pair.share < 0.01))
        )
    ):
        return True
    if may_be_skirt and pair.touches and pair.new_snr < 1.5 and pair.share < 0.3:
        return True
    if not (is_faint or has_carrier):
        return False
    if not pair.is_near:
        # Sidebands hug their carrier, unless a tone makes them. Further out, the match would be the next channel.
        reach = len(pair.parent.body) / 16 if is_line(pair.new) else pair.new.width * (2 if pair.start_together else 1)
        if -pair.overlap > reach or pair.parent_share_meanwhile < 0.7:
            return False
    heard, core = pair.new.around, pair.new.core
    middle = sum(occupied_bins(pair.parent.spectrum, 0.2 if has_carrier else 0.5)) / 2
    far_side = slice(max(0, round(2 * middle) - core.stop), max(0, round(2 * middle) - core.start + 2))
    opposite = heard[far_side]
    if len(opposite) < (core.stop - core.start) / 2:
        return pair.touches and pair.share < 0.01
    if not is_faint and (earlier_rows := pair.parent.on_rows - pair.new.on_rows) >= 32:
        # Sidebands come as a pair. What was there before is a neighbour.
        before = float((pair.parent.around[far_side] - opposite).sum()) / earlier_rows
        if before > 0.5 * float(opposite.sum()) / pair.new.on_rows:
            return False
    # With no common start to go by, a busy band offers many a rough match.
    slack_db = 1.5 if pair.from_outset and pair.share > 0.01 else 3 if pair.share > 0.05 else 6
    is_matched = are_alike(float(opposite.sum()), float(heard[core].sum()), slack_db)
    return is_matched and (pair.share < 0.1 or has_carrier)


def _may_splatter(louder: Pair, pair: Pair) -> bool:
    is_close = -louder.overlap < 2 * louder.parent.width and louder.is_within and not louder.parent.is_over
    return is_close and pair.new_snr < 4 and not pair.start_together and louder.share < pair.share / 100


def _is_on_skirt(pair: Pair) -> bool:
    """A ripple far down the skirt of a strong signal, which is at least as high all the way there."""
    parent, core = pair.parent, pair.new.core
    if not pair.is_within or pair.share > 0.01 or pair.overlap > 0:
        return False
    path = (
        slice(core.stop, parent.core.start) if core.stop <= parent.core.start else slice(parent.core.stop, core.start)
    )
    skirt = parent.own[path] / pair.step.floor[path]
    return len(skirt) > 0 and bool(
        np.mean(np.minimum(skirt, 3 * pair.new_snr)) > (0.3 if pair.new_snr < 2 else 1) * pair.new_snr
    )


def _is_same_place(pair: Pair) -> bool:
    """It lies on the parent: the parent has grown, moved or changed, unless this is plainly somebody else."""
    parent, new, resolution = pair.parent, pair.new, pair.step.resolution
    is_sustained = new.longest_unbroken_rows * resolution.row_s >= SUSTAINED_S
    may_visit = parent.is_agile and (are_alike(parent.level, new.level, 6) or not is_sustained)
    if pair.overlap <= 0 or not (pair.touches or may_visit):
        return False
    is_covered = parent.uncovered_row > max(parent.first_row, new.first_row) and not parent.is_agile
    if is_covered and new.profile.max() > 10 * parent.spectrum.max():
        # It belongs to the far stronger newcomer that lies on the parent.
        return False
    is_steady_and_far_wider = is_sustained and new.duty > 0.9 and new.width > 8 * parent.width + 64
    if is_steady_and_far_wider and pair.parent_share_meanwhile > 0.7 and not pair.start_together:
        return False
    if pair.start_together or (pair.new_snr < 3 and pair.share < 0.25 and not parent.is_barrage):
        return True
    if pair.is_earlier and not are_alike(parent.width, new.width, 4):
        return False
    if parent.is_barrage:
        return False
    if (
        new.level + parent.level * min(pair.parent_share_meanwhile, 1) < 1.3 * parent.level
        and new.width > parent.width / 4
    ):
        return True
    was_steady = parent.duty > 0.9 and (new.first_row - parent.first_row) * resolution.row_s > 2 * SUSTAINED_S
    if new.width < parent.width / 4:
        return pair.share < 4 and not (
            is_sustained
            and new.profile.max()
            > 4
            * parent.spectrum[int(new.profile.argmax())]
            * max(1, pair.parent_share_meanwhile * parent.level / parent.power)
            and pair.parent_share_meanwhile > 0.7
            and pair.share > 0.1 / (1 + 9 * (parent.width > 20 * new.width))
        )
    if new.width > 2.5 * parent.width or (
        parent.first_row <= parent.outset_row + pair.slack and is_line(parent) and parent.duty > 0.9
    ):
        return pair.share < 1.5 and pair.parent_share_meanwhile < 0.7
    # A signal that comes back from a fade is measured against its usual power.
    share = new.level / max(parent.level, parent.power)
    is_beside = share > 1 and pair.overlap < 0.7 * new.width
    return not was_steady or (share < 3 and not is_beside) or (not is_sustained and share < 10)


def _is_excursion(pair: Pair) -> bool:
    """A steady signal leaves its band for a moment, as FM does on a peak of its message."""
    if not (
        pair.is_near
        and pair.is_within
        and pair.parent.duty > 0.8
        and pair.new.duty * pair.new.rows < pair.parent.rows / 4
    ):
        return False
    is_narrower = pair.new.width < 2 * pair.parent.width + 8 and not pair.parent.is_hopper
    return (
        is_narrower
        and pair.valley_db < 2 * VALLEY_DB
        and max(pair.parent.blur_rows, pair.new.blur_rows) == 1
        and 0.1 < pair.share < 1.5
        and pair.parent_share_meanwhile < 1 - pair.share / 2
    )


def _is_other_half(pair: Pair) -> bool:
    """Side by side from the same instant, with no room for a guard band: one signal with a dip in it."""
    if not (pair.is_near and pair.is_within):
        return False
    if not pair.start_together:
        # A weak signal comes out of the noise piece by piece.
        is_soon = pair.new.first_row - pair.parent.first_row <= 2 * pair.step.resolution.rows_per_step
        return is_soon and pair.overlap > -4 and pair.new_snr < 4 and pair.valley_db < VALLEY_DB / 2
    if not pair.touches:
        return pair.valley_db < VALLEY_DB / 2
    is_close = -pair.overlap < (0.035 if pair.from_outset else 0.1) * (pair.parent.width + pair.new.width)
    return pair.valley_db < VALLEY_DB - 2 or (is_close and pair.new.blur_rows <= 3)


def _are_mostly_tones(tracks: Sequence[Track], starters: int, envelopes: Envelopes) -> bool:
    """Pure tones, or the many slightly blurred lines of a comb."""
    purity = 0.99 if starters < 3 * HOP_SET else 0.7
    return sum(
        track.level for track in tracks if is_line(track, purity) and not envelopes.is_modulated(track)
    ) > 0.8 * sum(track.level for track in tracks)


def _is_fellow_tone(pair: Pair, envelopes: Envelopes, tracks: Sequence[Track]) -> bool:
    """Tones that start together.

    From the outset they must also be strong and alike, as a receiver's spurs are not, and hold most of the power on
    the air, as the idle carriers of a busy band do not.
    """
    parent, new = pair.parent, pair.new
    if not (pair.start_together and pair.stop_together and min(parent.duty, new.duty) > 0.8):
        return False
    level, core = parent.first_tone or (parent.level, parent.core)
    is_in_comb = parent.first_tone is not None and pair.overlap > -parent.width / 5 and pair.share < 1
    if not is_in_comb and (max(parent.blur_rows, new.blur_rows) > 3 or not are_alike(level, new.level, 25)):
        return False
    starters = sum(abs(track.first_row - new.first_row) <= 2 for track in tracks)
    if pair.from_outset and not is_in_comb:
        middle = len(parent.body) / 2
        is_strong = all((track.profile / pair.step.floor).max() > 200 for track in (parent, new))
        has_dc = not parent.first_tone and min(abs(parent.center - middle), abs(new.center - middle)) < 1
        if has_dc or not is_strong or not are_alike(level, new.level, 10):
            return False
    are_lines = is_line(new) and (parent.first_tone or is_line(parent))
    are_tones = are_lines and not (
        envelopes.is_modulated(new) or (not parent.first_tone and envelopes.is_modulated(parent))
    )
    # Tones too close to tell apart, or the lines of a comb that wander as one.
    widest = 24 if starters >= HOP_SET else 12
    are_narrow = max(new.width, core.stop - core.start - 1) <= widest
    may_be_comb = are_narrow and (not pair.from_outset or starters >= 2 * HOP_SET)
    if not (are_tones or (may_be_comb and envelopes.are_in_step(core, new))):
        return False
    # This goes through every track, so it comes last.
    return not pair.from_outset or parent.first_tone is not None or _are_mostly_tones(tracks, starters, envelopes)


def _are_strangers(pair: Pair) -> bool:
    """Of like strength, apart in frequency and in their starts, and the earlier did not give way to the later."""
    earlier, later = sorted((pair.parent, pair.new), key=lambda track: track.first_row)
    first, count = later.first_row, min(later.rows, later.first_row - earlier.first_row - 2, 128)
    if count < 8 or ((pair.is_near or pair.share <= 0.03) and not (_is_apart(pair) and pair.new_snr > 30)):
        return False
    before, after = earlier.powers(first - count, first), earlier.powers(first, first + count)
    return bool(before.all() and after.mean() > 0.95 * before.mean())


def _is_apart(pair: Pair) -> bool:
    """Steady, clear of the noise, beyond a deep valley, and neither far weaker than the parent nor born at its side."""
    if pair.overlap > 0 or pair.parent.is_agile or (pair.touches and pair.start_together and not pair.from_outset):
        return False
    if pair.touches and abs(pair.new.first_row - pair.parent.last_row) <= pair.slack:
        # It goes on from the place and the instant at which the parent stopped, as a sweep does.
        return False
    return pair.share > 0.003 and pair.new.duty > 0.8 and pair.new_snr > 4 and pair.valley_db > 10


def _is_haze(pair: Pair) -> bool:
    """Hardly above the noise, far below the parent's density, and too brief or too wide to be a part of its shape."""
    parent, new = pair.parent, pair.new
    if pair.new_snr >= 4 or pair.share * parent.width > 0.3 * new.width:
        return False
    return (not pair.touches and new.on_rows < parent.on_rows / 3) or (
        new.width > 4 * parent.width + 64 and not pair.start_together
    )


def _may_be_parent(parent: Track, new: Track, step: SpectrogramBlock) -> bool:
    """Of two that are both new, the stronger or the earlier takes in the other."""
    leads = parent.level >= new.level or (parent.first_row < new.first_row - 2 and parent.level > new.level / 30)
    return parent is not new and (parent.is_settled or leads) and parent.is_continued_by(new, step.resolution)


def _pairs(new: Track, tracks: Sequence[Track], step: SpectrogramBlock) -> list[Pair]:
    """The likeliest parents first: the nearest, and then those whose parts can lie anywhere."""
    pairs = [Pair(parent, new, step) for parent in tracks if _may_be_parent(parent, new, step)]
    pairs.sort(key=lambda pair: -pair.overlap / (pair.parent.width + new.width) - 0.3 * pair.start_together)
    loudest = max((pair.parent.level for pair in pairs), default=0)
    far = [
        p for p in pairs[_NEAREST_PARENTS:] if p.parent.is_agile or p.parent.first_tone or p.parent.level >= loudest / 2
    ]
    return pairs[:_NEAREST_PARENTS] + far[:_NEAREST_PARENTS]


def find_parent(new: Track, tracks: Sequence[Track], step: SpectrogramBlock, envelopes: Envelopes) -> Merge | None:
    """The track that `new` is part of, and why.

    What could be a transmitter of its own is not merged for its shape or its timing, but only on the evidence of its
    power from row to row, or of its samples.
    """
    pairs = _pairs(new, tracks, step)
    for pair, role, reason in _evidence(new, pairs, tracks, step, envelopes):
        is_own = reason in _CIRCUMSTANTIAL and (
            _is_new_floor(pair) or (_is_apart(pair) and envelopes.is_modulated(new))
        )
        if not (is_own or (role is not Role.SPURIOUS and _is_intruder(pair))):
            return Merge(pair.parent, Role.SPURIOUS if _is_haze(pair) else role, reason)
    return None


def _evidence(
    new: Track, pairs: list[Pair], tracks: Sequence[Track], step: SpectrogramBlock, envelopes: Envelopes
) -> Iterator[tuple[Pair, Role, str]]:
    """The cheapest first."""
    in_hop_set = is_blip(new, step) and (
        any(pair.parent.is_hopper for pair in pairs)
        or sum(
            not track.is_settled and are_alike(track.level, new.level, 8) and is_blip(track, step) for track in tracks
        )
        >= HOP_SET
    )
    for pair in pairs:
        if spurious.is_click(pair) and not (pair.stop_together and _is_other_half(pair)):
            yield pair, Role.SPURIOUS, "key-click"
    for pair in pairs:
        if spurious.is_clipping_product(pair) and pair.overlap <= 0 and pair.share <= 0.1:
            yield pair, Role.SPURIOUS, "clipping"
    for pair in pairs:
        if _is_fellow_tone(pair, envelopes, tracks):
            yield pair, Role.FELLOW_TONE, "tones"
        if is_next_hop(pair, in_hop_set):
            yield pair, Role.NEXT_HOP, "hop"
    partners = takes_turns_with(new, tracks)
    for pair in (each for each in pairs if partners and each.parent is partners[0]):
        is_hop = len(partners) >= HOP_SET or partners[0].is_agile
        yield pair, Role.NEXT_HOP if is_hop else Role.BODY, "takes-turns"
    for pair in pairs:
        if _is_same_place(pair):
            yield pair, Role.BODY, "same-band"
        if _is_excursion(pair):
            yield pair, Role.BODY, "excursion"
        if _is_other_half(pair):
            yield pair, Role.BODY, "no-valley"
        if _is_sidelobe(pair):
            # Between two neighbours, a faint piece is the far louder one's, and must not widen the other.
            louder = next((each for each in pairs if _may_splatter(each, pair)), None)
            yield (louder, Role.SPURIOUS, "spurious") if louder else (pair, Role.BODY, "sidelobe")
        if _is_on_skirt(pair):
            yield pair, Role.BODY, "skirt"
    for pair in pairs:
        if spurious.is_image(pair, envelopes):
            yield pair, Role.SPURIOUS, "iq-image"
        if spurious.is_stray(pair):
            yield pair, Role.SPURIOUS, "spurious"
    for pair in [pair for pair in pairs if pair.overlap <= 0 and pair.share < 30][:_CORRELATED_NEIGHBOURS]:
        # A receiver's gain moves all signals a little. Parts of like strength must share more than that.
        least = 0.0 if pair.share < 0.03 and not (pair.from_outset and _is_apart(pair)) else 0.15
        if _are_strangers(pair):
            continue
        covariance = envelopes.covariance(
            pair.parent, new, pair.touches or (pair.is_near and pair.start_together), 0.25 if _is_apart(pair) else 0.0
        )
        if covariance < -least / 3 or (covariance > least and pair.is_within):
            # A long emission meets many newcomers, and one wrong merge would widen it for good.
            is_late = (new.first_row - pair.parent.first_row) * step.resolution.row_s > 10 * SUSTAINED_S
            # One that is far stronger is no second tone: it only turns the receiver's gain down while it is on.
            if is_late and not pair.is_near and pair.share > 0.03 and (covariance > -0.3 or pair.share > 4):
                continue
            yield pair, Role.BODY if pair.is_near or pair.share > 0.03 else Role.SPURIOUS, "envelope"
    for pair in pairs:
        if spurious.is_clipping_product(pair):
            yield pair, Role.SPURIOUS, "clipping"
