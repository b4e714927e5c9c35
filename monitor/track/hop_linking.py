"""Pieces that one transmitter sends in turn: hops, and the stretches of a slow sweep."""

from collections.abc import Sequence

import numpy as np

from monitor.detect.masks import stretches
from monitor.detect.spectra import SpectrogramBlock
from monitor.track.pair import SUSTAINED_S, Pair, are_alike
from monitor.track.track import RECENT_ROWS, Track

HOP_SET = 4

_LONGEST_DWELL_S = 0.1


def is_blip(track: Track, step: SpectrogramBlock) -> bool:
    """Narrow, clearly above the noise, and never on for long."""
    is_brief = track.longest_unbroken_rows * step.resolution.row_s <= SUSTAINED_S and track.blur_rows == 1
    is_clear = track.profile[track.core].sum() > 3 * step.floor[track.core].sum()
    return bool(is_brief and is_clear and (track.width <= 24 or track.is_agile))


def is_next_hop(pair: Pair, in_hop_set: bool) -> bool:
    """It takes over as the parent falls silent, at the same power: the next hop, or more of a sweep.

    Hops of a row or two show neither their power nor their order well, and are known by coming `in_hop_set`.
    """
    parent, new, resolution = pair.parent, pair.new, pair.step.resolution
    is_fixture = parent.duty > 0.9 and not parent.is_agile and parent.last_row >= new.last_row and parent.rows > 8
    if is_fixture or new.blur_rows > 3:
        return False
    span = (new.first_row, new.last_row + 1)
    mine, theirs = new.powers(*span) > 0.3 * new.level, parent.powers(*span) > 0.3 * parent.level
    shared = int((mine & theirs).sum())
    is_exclusive = shared <= min(2 * len(stretches(mine)), 0.35 * mine.sum() + 1)
    are_as_wide = new.width < 2 * parent.first_width + 8 and parent.first_width < 4 * new.first_width + 8
    if in_hop_set and (parent.is_hopper or (not parent.is_settled and is_blip(parent, pair.step))):
        pause = resolution.rows_in(SUSTAINED_S)
        is_close = new.first_row <= parent.last_row + pause and parent.first_row <= new.last_row + pause
        if is_close and is_exclusive and are_as_wide and are_alike(parent.level, new.level, 7):
            return True
    if pair.touches:
        # The sweep has left the parent's bins. The edge between the two is blurred, in time and in power.
        pause = resolution.rows_in(SUSTAINED_S) + 6
        fits = (
            are_alike(parent.level, new.level, 8) and pair.parent_share_meanwhile < 0.7 and pair.overlap < new.width / 2
        )
    else:
        # In a busy band one signal often stops just as another starts, so a leap needs more than good timing.
        longest = resolution.rows_in(_LONGEST_DWELL_S)
        is_narrow = new.width <= 8 + 12 / new.longest_unbroken_rows
        pause = 2 + (min(new.longest_unbroken_rows, longest // 10) if is_narrow and parent.is_hopper else 0)
        is_first_hop = is_narrow and parent.width <= 8 + 12 / parent.on_rows and 3 <= parent.on_rows <= longest
        is_flyback = parent.is_agile and -pair.overlap < 4 * parent.width and new.duty > 0.8 and shared <= 3
        leaps = (is_narrow and parent.is_hopper) or (is_first_hop and pair.new_snr > 10) or is_flyback
        fits = (
            leaps
            and are_as_wide
            and is_exclusive
            and are_alike(parent.level, new.level, 3 if parent.is_hopper else 1.5)
        )
    is_after = parent.powers(new.first_row - pause, new.first_row + 1).max() > 0.1 * parent.level
    is_before = parent.powers(new.last_row, new.last_row + pause + 1).max() > 0.1 * parent.level
    return bool(fits and not pair.start_together and (is_after or is_before))


def takes_turns_with(new: Track, tracks: Sequence[Track]) -> list[Track]:
    """The tracks whose summed power dips by just as much as the new one's rises: hops faster than rows, or FSK tones.

    The one that dips most comes first.
    """
    span = (new.first_row + 2, new.last_row - 1)
    if span[1] - span[0] < 16 or new.blur_rows > 1:
        return []
    own = new.powers(*span).astype(np.float64) / new.level
    if own.std() < 0.5 * own.mean():
        return []
    alike = [
        track
        for track in tracks
        if track is not new
        and 0.1 < track.level / new.level < (30 if track.is_agile else 10)
        and (track.is_agile or abs(track.first_row - new.first_row) <= RECENT_ROWS // 8)
    ]
    theirs = {track: track.powers(*span).astype(np.float64) / new.level for track in alike}
    theirs = {track: series for track, series in theirs.items() if series.std() > 0.25 * own.std()}
    rest = sum(theirs.values(), np.zeros_like(own))
    if not theirs or (own + rest).var() > 0.3 * (own.var() + rest.var()):
        return []
    return sorted(theirs, key=lambda track: np.cov(own, theirs[track])[0, 1])
