"""When an emitter was last heard in this run, and whether a sighting comes when it is due."""

from dataclasses import dataclass, field

from monitor.site.sighting import Sighting

MOST_HOPS_IN_ONE = 8
"""Hops that follow each other on one channel are one emission."""

_BEAT_SHARE, _BEAT_SLACK_S = 0.005, 0.015
_MOST_MISSED, _LEAST_TELLING_BEAT_S = 3, 0.5
_BRISK_S, _BRISK_LENGTHS, _ABUTTING_S = 0.25, 3.0, 0.06
_MOST_CLOCKS = 8


@dataclass(slots=True)
class Rhythm:
    """Times are the stream's.

    Attributes:
        beat_s, beats: Its interval, and how many sightings in a row have kept to that.
        was_brisk: Its latest emission came hard on the one before.
    """

    start_s: float
    stop_s: float
    beat_s: float | None = None
    beats: int = 0
    was_brisk: bool = False
    _on_beat_s: float = 0.0
    _heard_s: dict[object, float] = field(default_factory=dict)

    def is_telling(self, beats: int) -> bool:
        """It has kept its beat so many times, and that is too slow for a stranger to meet it often by chance."""
        return self.beats >= beats and (self.beat_s or 0) >= _LEAST_TELLING_BEAT_S

    def is_due(self, seen: Sighting) -> bool:
        return self._beats_to(seen.start_s) > 0

    def falls_in(self, start_s: float, stop_s: float) -> bool:
        """Whether a beat at which it has not been heard lies between these times."""
        if not self.beat_s:
            return False
        beats = int((stop_s - self._on_beat_s) / self.beat_s)
        return 0 < beats <= _MOST_MISSED + 1 and self._on_beat_s + beats * self.beat_s >= start_s

    def is_brisk(self, seen: Sighting) -> bool:
        return seen.start_s - self.stop_s <= max(_BRISK_S, _BRISK_LENGTHS * min(seen.length_s, 1.0))

    def abuts(self, seen: Sighting) -> bool:
        """One began as the other ended, or fell into a pause of the other, as hops do when a channel comes twice."""
        shorter_s, longer_s = sorted((seen.length_s, self.stop_s - self.start_s))
        gap_s = max(seen.start_s - self.stop_s, self.start_s - seen.stop_s)
        if gap_s > min(shorter_s, _ABUTTING_S) or longer_s > MOST_HOPS_IN_ONE * shorter_s:
            return False
        return not self.overlaps(seen) or longer_s > 2.5 * shorter_s

    def holds(self, seen: Sighting) -> bool:
        return self.start_s - _BEAT_SLACK_S <= seen.start_s and seen.stop_s <= self.stop_s + _BEAT_SLACK_S

    def overlaps(self, seen: Sighting) -> bool:
        shared_s = min(seen.stop_s, self.stop_s) - max(seen.start_s, self.start_s)
        return shared_s > 0.5 * min(seen.length_s, self.stop_s - self.start_s) + _BEAT_SLACK_S

    def go_on(self, seen: Sighting) -> None:
        if beats := self._beats_to(seen.start_s):
            self.beat_s, self.beats = (seen.start_s - self._on_beat_s) / beats, self.beats + 1
            self._on_beat_s = seen.start_s
        # A repeat between two beats leaves a settled beat as it is.
        elif self.beats < 2 or seen.start_s - self._on_beat_s > (_MOST_MISSED + 1) * (self.beat_s or 0):
            self.beat_s, self.beats, self._on_beat_s = seen.start_s - self.start_s, 0, seen.start_s
        self.was_brisk = self.is_brisk(seen)
        self.start_s, self.stop_s = seen.start_s, max(self.stop_s, seen.stop_s)

    def pause_s(self, clock: object, observed_start_s: float) -> float | None:
        """Since it was last `heard` by this clock. Each tuning has one, which runs while it is observed."""
        last_s = self._heard_s.get(clock)
        return None if last_s is None else round(max(observed_start_s - last_s, 0.0), 3)

    def heard(self, clock: object, observed_s: float) -> None:
        self._heard_s[clock] = observed_s
        if len(self._heard_s) > _MOST_CLOCKS:
            del self._heard_s[next(iter(self._heard_s))]

    def _beats_to(self, start_s: float) -> int:
        """How many beats have passed, or 0 if this start is off the beat."""
        if not self.beat_s or self.beat_s < 4 * _BEAT_SLACK_S:
            return 0
        beats = round((start_s - self._on_beat_s) / self.beat_s)
        is_on = (
            abs(start_s - self._on_beat_s - beats * self.beat_s) <= _BEAT_SLACK_S + _BEAT_SHARE * self.beat_s * beats
        )
        return beats if is_on and 0 < beats <= _MOST_MISSED + 1 else 0
