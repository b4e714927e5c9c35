"""Pieces that one transmitter sends in turn: hops, and the stretches of a slow sweep."""

from collections.abc import Sequence

import numpy as np

from monitor.analysis.masks import stretches
from monitor.analysis.pair import SUSTAINED_S, Pair, are_alike
from monitor.analysis.track import RECENT_ROWS, Step, Track

FLOCK = 4

_LONGEST_DWELL_S = 0.1


def is_blip(track: Track, step: Step) -> bool:
    """Narrow, clearly above the noise, and never on for long."""
    is_brief = track.longest_unbroken_rows * step.resolution.row_s <= SUSTAINED_S and track.blur_rows == 1
    is_clear = track.profile[track.core].sum() > 3 * step.floor[track.core].sum()
    return bool(is_brief and is_clear and (track.width <= 24 or track.is_agile))


def is_next_hop(pair: Pair, in_flock: bool) -> bool:
    """It takes over as the host falls silent, at the same power: the next hop, or more of a sweep.

    Hops of a row or two show neither their power nor their order well, and are known by coming `in_flock`.
    """
    host, new, resolution = pair.host, pair.new, pair.step.resolution
    is_fixture = host.duty > 0.9 and not host.is_agile and host.last_row >= new.last_row and host.rows > 8
    if is_fixture or new.blur_rows > 3:
        return False
    span = (new.first_row, new.last_row + 1)
    mine, theirs = new.powers(*span) > 0.3 * new.level, host.powers(*span) > 0.3 * host.level
    shared = int((mine & theirs).sum())
    is_exclusive = shared <= min(2 * len(stretches(mine)), 0.35 * mine.sum() + 1)
    are_as_wide = new.width < 2 * host.first_width + 8 and host.first_width < 4 * new.first_width + 8
    if in_flock and (host.is_hopper or (not host.is_settled and is_blip(host, pair.step))):
        pause = resolution.rows_in(SUSTAINED_S)
        is_close = new.first_row <= host.last_row + pause and host.first_row <= new.last_row + pause
        if is_close and is_exclusive and are_as_wide and are_alike(host.level, new.level, 7):
            return True
    if pair.touches:
        # The sweep has left the host's bins. The edge between the two is blurred, in time and in power.
        pause = resolution.rows_in(SUSTAINED_S) + 6
        fits = are_alike(host.level, new.level, 8) and pair.host_share_meanwhile < 0.7 and pair.overlap < new.width / 2
    else:
        # In a busy band one signal often stops just as another starts, so a leap needs more than good timing.
        longest = resolution.rows_in(_LONGEST_DWELL_S)
        is_narrow = new.width <= 8 + 12 / new.longest_unbroken_rows
        pause = 2 + (min(new.longest_unbroken_rows, longest // 10) if is_narrow and host.is_hopper else 0)
        is_first_hop = is_narrow and host.width <= 8 + 12 / host.on_rows and 3 <= host.on_rows <= longest
        is_flyback = host.is_agile and -pair.overlap < 4 * host.width and new.duty > 0.8 and shared <= 3
        leaps = (is_narrow and host.is_hopper) or (is_first_hop and pair.new_snr > 10) or is_flyback
        fits = leaps and are_as_wide and is_exclusive and are_alike(host.level, new.level, 3 if host.is_hopper else 1.5)
    is_after = host.powers(new.first_row - pause, new.first_row + 1).max() > 0.1 * host.level
    is_before = host.powers(new.last_row, new.last_row + pause + 1).max() > 0.1 * host.level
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
