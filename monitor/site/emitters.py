"""Which emitter a sighting belongs to. The engine's thread calls all of this, and nothing here uses the disk."""

import math
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass

import numpy as np

from models.core.arrays import Array
from monitor.site.profiles import BAND_SHARE, CARRIER_DRIFT, MOST_COST, Profile
from monitor.site.rhythm import MOST_HOPS_IN_ONE, Rhythm
from monitor.site.sighting import Sighting

MOST_EMITTERS = 5000

_MOST_CANDIDATES = 6
_SETTLED_BEATS, _MOST_FADE_DB = 2, 15.0
_LONGEST_COLLISION_S, _MOST_COLLISION_RATIO = 1.0, 4.0
_PIECE_LEVEL_DB = 3.0
# Hops are alike in all but frequency. Two in a row are linked on trial, which the third must bear out.
_LONGEST_HOP_S, _LONGEST_HOP_PAUSE_S, _HOP_LEVEL_DB, _HOP_WIDTH_RATIO = 2.0, 5.0, 4.5, 1.35
_FEW_SIGHTINGS, _PROVING_HOPS, _YOUNG_HOPS = 4, 12, 40
_FURTHEST_HOP_WIDTHS = 12
# The tracker links hops up to this length itself.
_LONGEST_LINKED_HOP_S = 0.1
# The rows of the index. The first two are the frequencies between which a narrow sighting can belong to it.
_LOWEST, _HIGHEST, _WIDTH, _POWER, _STOP, _TUNED = range(6)


@dataclass(slots=True, eq=False)
class Known:
    """
    Attributes:
        vector: The mean of its embeddings.
        order: Those that were heard later have a higher one.
        rhythm: None until it is heard in this run.
        trial_hz: The frequency of a sighting that was taken for its next hop, until another bears that out.
        was_off_rhythm: Of a hopper's latest sighting.
        column: Its place in the index, or -1 once it is forgotten.
    """

    number: int
    profile: Profile
    vector: Array | None
    order: int = 0
    rhythm: Rhythm | None = None
    trial_hz: float | None = None
    was_off_rhythm: bool = False
    column: int = -1


class Emitters:
    """Beyond `MOST_EMITTERS` it forgets those heard longest ago, and first those heard only once.

    Args:
        next_number: Gives the number of a new emitter.
        changed: Is told of each emitter that is new or has learnt, and with False of each that is forgotten.

    Attributes:
        kept: Gives the numbers of those that are never forgotten.
    """

    def __init__(self, next_number: Callable[[], int], changed: Callable[[Known, bool], None]) -> None:
        self._next_number, self._changed = next_number, changed
        self._known: list[Known] = []
        self._index = np.zeros((_TUNED + 1, 64))
        self._order = 0
        self.kept: Callable[[], Collection[int]] = tuple

    def __len__(self) -> int:
        return len(self._known)

    def restore(self, saved: Iterable[Known]) -> None:
        for known in saved:
            self._order = max(self._order, known.order)
            self._insert(known)

    def begin_run(self) -> None:
        """The times of one stream say nothing of another's."""
        for known in self._known:
            known.rhythm = known.trial_hz = None
        self._index[_STOP] = -math.inf

    def match(self, seen: Sighting) -> Known | None:
        """The emitter that it is most like, if it is like any."""
        return _cheapest([(_cost(known, seen), known) for known in self._near(seen)])

    def assign(self, seen: Sighting) -> tuple[Known, bool]:
        """Its emitter, which learns from it, and whether that is new."""
        here = self.match(seen)
        if here and _has_lost_rhythm(here, seen):
            here.profile.hops_hz = None
            self._note(here)
            here = self.match(seen)
        hopper = self._hopper(seen, here)
        if known := hopper or here:
            _learn(known, seen, is_hop=hopper is not None)
        elif whole := next((each for each in self._near(seen) if _is_piece(each, seen)), None):
            return whole, False
        else:
            known = next((each for each in self._near(seen) if _has_collided(each, seen)), None)
        is_new = known is None
        if known is None:
            known = Known(self._next_number(), Profile.of(seen), None)
            _learn(known, seen, is_hop=False)
            self._make_room()
            self._insert(known)
        if known.rhythm:
            known.rhythm.go_on(seen)
        else:
            known.rhythm = Rhythm(seen.start_s, seen.stop_s)
        self._note(known)
        return known, is_new

    def follow(self, known: Known, seen: Sighting) -> None:
        """More of an emission that has been assigned."""
        if known.column >= 0 and known.rhythm:
            known.vector = known.profile.learn(seen, known.vector, is_new_emission=False)
            if known.profile.hops_hz or seen.is_hopping:
                _widen(known, seen)
            known.rhythm.stop_s = max(known.rhythm.stop_s, seen.stop_s)
            self._note(known)

    def _near(self, seen: Sighting) -> list[Known]:
        """The few that are nearest in band and level."""
        index, hz = self._index[:, : len(self._known)], seen.frequency_hz
        drift_hz = CARRIER_DRIFT * abs(hz)
        own_hz = BAND_SHARE * seen.bandwidth_hz
        # A first, cheap pass over all of them lets in up to twice as far.
        near = ((index[_LOWEST] <= hz + own_hz + drift_hz) & (index[_HIGHEST] >= hz - own_hz - drift_hz)).nonzero()[0]
        ranked = []
        for column, (lowest, highest, width, power, _, tuned) in zip(
            near.tolist(), index[:, near].T.tolist(), strict=True
        ):
            apart_hz = max(lowest - hz, hz - highest) + BAND_SHARE * width
            reach_hz = max(BAND_SHARE * width, own_hz) + drift_hz
            if apart_hz <= reach_hz and tuned == seen.is_tuned:
                unlike = abs(math.log(width / seen.bandwidth_hz)) + abs(power - seen.power_dbfs) / 10
                ranked.append((unlike + max(apart_hz, 0.0) / reach_hz, column))
        return [self._known[column] for _, column in sorted(ranked)[:_MOST_CANDIDATES]]

    def _hopper(self, seen: Sighting, here: Known | None) -> Known | None:
        """The emitter whose next hop it is. `here` is the one that it is like where it lies."""
        if not seen.is_whole or seen.length_s > _LONGEST_HOP_S or seen.label in (None, "ook"):
            return None
        if here and (here.profile.hops_hz or here.profile.count > _FEW_SIGHTINGS):
            return None
        _, _, width, power, stop, tuned = self._index[:, : len(self._known)]
        near = (stop >= seen.start_s - _LONGEST_HOP_PAUSE_S).nonzero()[0]
        is_alike = np.abs(power[near] - seen.power_dbfs) <= 2 * _HOP_LEVEL_DB
        is_alike &= np.abs(np.log(width[near] / seen.bandwidth_hz)) <= math.log(_HOP_WIDTH_RATIO)
        near = near[is_alike & (tuned[near] == seen.is_tuned)]
        near = near[np.argsort(-stop[near], kind="stable")[: 2 * _MOST_CANDIDATES]]
        candidates = (self._known[column] for column in near.tolist())
        return _cheapest([(_hop_cost(known, seen, here), known) for known in candidates])

    def _note(self, known: Known) -> None:
        self._order += 1
        known.order = self._order
        self._file(known)
        self._changed(known, True)

    def _insert(self, known: Known) -> None:
        if len(self._known) == self._index.shape[1]:
            self._index = np.concatenate((self._index, np.zeros_like(self._index)), axis=1)
        known.column = len(self._known)
        self._known.append(known)
        self._file(known)

    def _file(self, known: Known) -> None:
        profile = known.profile
        low_hz, high_hz = profile.hops_hz or (profile.frequency_hz, profile.frequency_hz)
        stop_s = known.rhythm.stop_s if known.rhythm else -math.inf
        reach_hz = BAND_SHARE * profile.bandwidth_hz
        row = (
            low_hz - reach_hz,
            high_hz + reach_hz,
            profile.bandwidth_hz,
            profile.power_dbfs,
            stop_s,
            profile.is_tuned,
        )
        self._index[:, known.column] = row

    def _make_room(self) -> None:
        if len(self._known) < MOST_EMITTERS:
            return
        kept = set(self.kept())
        by_age = sorted((each for each in self._known if each.number not in kept), key=lambda each: each.order)
        # The latest quarter is safe, or a list full of regulars would never let a newcomer come twice.
        older = sorted(by_age[: -MOST_EMITTERS // 4], key=lambda each: each.profile.count > 1)
        for known in older[: len(self._known) - MOST_EMITTERS * 9 // 10]:
            known.column = -1
            self._changed(known, False)
        columns = [known.column for known in self._known if known.column >= 0]
        self._index[:, : len(columns)] = self._index[:, columns]
        self._known = [self._known[column] for column in columns]
        for column, known in enumerate(self._known):
            known.column = column


def _cheapest(costs: list[tuple[float, Known]]) -> Known | None:
    cost, known = min(costs, key=lambda each: each[0], default=(math.inf, None))
    return known if cost <= MOST_COST else None


def _learn(known: Known, seen: Sighting, *, is_hop: bool) -> None:
    profile = known.profile
    if is_hop and not profile.hops_hz and not _keeps_rhythm(known, seen):
        known.trial_hz = seen.frequency_hz
        return
    if is_hop or profile.hops_hz or seen.is_hopping:
        _widen(known, seen)
        known.was_off_rhythm = not _is_in_rhythm(known, seen)
        profile.hops += not known.was_off_rhythm
    known.trial_hz = None
    known.vector = profile.learn(seen, known.vector, is_new_emission=True)


def _is_piece(known: Known, seen: Sighting) -> bool:
    """It lies within the emitter's latest burst, of which the tracker has left it out."""
    profile, rhythm = known.profile, known.rhythm
    if seen.is_harmful or rhythm is None or profile.is_steady or profile.hops_hz:
        return False
    is_smaller = seen.bandwidth_hz < profile.bandwidth_hz and seen.power_dbfs < profile.power_dbfs + _PIECE_LEVEL_DB
    return is_smaller and rhythm.holds(seen)


def _has_collided(known: Known, seen: Sighting) -> bool:
    """The emitter was due during this emission, which is then its burst mixed with something else."""
    profile, rhythm = known.profile, known.rhythm
    if seen.is_harmful or rhythm is None or not rhythm.is_telling(1) or profile.hops_hz or not profile.length_s:
        return False
    return (
        rhythm.falls_in(seen.start_s - profile.length_s, seen.stop_s)
        and seen.length_s <= min(profile.length_s + _LONGEST_COLLISION_S, (rhythm.beat_s or 0) / 2)
        and 1 / _MOST_COLLISION_RATIO <= seen.bandwidth_hz / profile.bandwidth_hz <= _MOST_COLLISION_RATIO
        and profile.level_off_db(seen) <= _MOST_FADE_DB
    )


def _cost(known: Known, seen: Sighting) -> float:
    profile, rhythm = known.profile, known.rhythm
    is_due = bool(rhythm and rhythm.is_telling(_SETTLED_BEATS) and not seen.is_harmful and rhythm.is_due(seen))
    # Only one signal at a time can stay on a channel, so it is the same one however it fades.
    may_fade = (is_due and profile.level_off_db(seen) <= _MOST_FADE_DB) or (
        seen.is_steady and profile.is_steady and not seen.is_harmful
    )
    if (level := profile.level_spreads(seen)) > 1 and not may_fade:
        return math.inf
    cost = 3.0 * min(level, 1.0) ** 2 - 0.6 * math.log(min(max(profile.count, 1), 20)) - 8.0 * is_due
    is_next_hop = bool(profile.hops_hz and rhythm and rhythm.abuts(seen))
    if rhythm and rhythm.overlaps(seen) and not is_next_hop:
        cost += 3.0
    if profile.hops_hz and (seen.is_hopping or profile.is_hopping):
        return cost + _linked_hops_cost(known, seen)
    if not profile.hops_hz:
        cost += profile.place_cost(seen) + profile.length_cost(seen)
    elif is_next_hop:
        cost -= 2.0
    elif rhythm and rhythm.beats >= _SETTLED_BEATS and rhythm.is_due(seen) and not seen.is_steady:
        cost += 1.5
    else:
        cost += 1.5 + profile.length_cost(seen) + 3.0 * (not _is_whole_hops(profile, seen)) + 6.0 * seen.is_steady
    return cost + profile.width_cost(seen) + profile.signal_cost(seen, known.vector)


def _linked_hops_cost(known: Known, seen: Sighting) -> float:
    """Where the tracker has linked hops, an emission's band and length depend on which and how many they were."""
    profile, rhythm = known.profile, known.rhythm
    if seen.is_hopping and profile.is_hopping:
        return 2.0 + min(profile.signal_cost(seen, known.vector), 3.5)
    # One side is a hop that the tracker has left out.
    if rhythm and rhythm.is_brisk(seen) and profile.level_off_db(seen) <= _HOP_LEVEL_DB:
        single_s = rhythm.stop_s - rhythm.start_s if seen.is_hopping else seen.length_s
        if single_s <= _LONGEST_LINKED_HOP_S and not rhythm.overlaps(seen):
            return 4.0
    return 1.5 + profile.width_cost(seen) + profile.length_cost(seen) + profile.signal_cost(seen, known.vector)


def _keeps_rhythm(known: Known, seen: Sighting) -> bool:
    rhythm = known.rhythm
    return bool(rhythm and (rhythm.is_due(seen) or rhythm.abuts(seen) or (rhythm.was_brisk and rhythm.is_brisk(seen))))


def _is_in_rhythm(known: Known, seen: Sighting) -> bool:
    return known.rhythm is None or known.rhythm.is_due(seen) or known.rhythm.is_brisk(seen)


def _has_lost_rhythm(known: Known, seen: Sighting) -> bool:
    """Several transmitters of one make can start in step, and pass for a hopper until they drift apart."""
    is_unproven = known.profile.hops_hz and known.profile.hops < _PROVING_HOPS and not known.profile.is_hopping
    return bool(is_unproven and known.was_off_rhythm and not _is_in_rhythm(known, seen))


def _is_whole_hops(profile: Profile, seen: Sighting) -> bool:
    """It is as long as the emitter's last or, for a hopper, either may be several hops on one channel."""
    if profile.is_as_long(seen) or not profile.hops_hz or not profile.length_s:
        return bool(profile.is_as_long(seen))
    shorter_s, longer_s = sorted((seen.length_s, profile.length_s))
    return 1.8 * shorter_s <= longer_s <= MOST_HOPS_IN_ONE * shorter_s


def _hop_cost(known: Known, seen: Sighting, here: Known | None) -> float:
    profile, rhythm = known.profile, known.rhythm
    if rhythm is None or profile.is_steady or (profile.label != seen.label and not rhythm.is_due(seen)):
        return math.inf
    if not rhythm.abuts(seen) and (rhythm.overlaps(seen) or not _is_whole_hops(profile, seen)):
        return math.inf
    keeps_rhythm = _keeps_rhythm(known, seen)
    if profile.hops_hz:
        # Until it has shown all its channels, the first hop after a pause may lie beyond them.
        low_hz, high_hz = profile.hops_hz
        beyond_hz = max(low_hz - seen.frequency_hz, seen.frequency_hz - high_hz)
        may_be_new = profile.count < _YOUNG_HOPS and beyond_hz <= _FURTHEST_HOP_WIDTHS * profile.bandwidth_hz
        may_hop = keeps_rhythm or (here is None and (rhythm.is_brisk(seen) or may_be_new))
    elif known.trial_hz is not None:
        may_hop = keeps_rhythm
    elif profile.count > 1:
        may_hop = here is not known and profile.count <= _FEW_SIGHTINGS and keeps_rhythm
    else:
        may_hop = here is None
    if not may_hop or profile.level_off_db(seen) > _HOP_LEVEL_DB * (1 + keeps_rhythm):
        return math.inf
    return 4.0 + profile.signal_cost(seen, known.vector) - 3.0 * keeps_rhythm


def _widen(known: Known, seen: Sighting) -> None:
    profile = known.profile
    half_hz = seen.bandwidth_hz / 2 if seen.is_hopping else 0.0
    edges_hz = [*(profile.hops_hz or [profile.frequency_hz]), seen.frequency_hz - half_hz, seen.frequency_hz + half_hz]
    edges_hz += [] if known.trial_hz is None else [known.trial_hz]
    profile.hops_hz = (min(edges_hz), max(edges_hz))
