"""The emissions that a scan holds open, and how they are reported between its long visits."""

import itertools
from collections.abc import Iterable
from dataclasses import replace

import numpy as np

from models.core.arrays import Array
from monitor.alerts.watch import TuningWatch
from monitor.classify.report import Findings, Key, Reception
from monitor.scan.signals import Sight, Signal, shared_hz
from monitor.scan.survey import Survey
from monitor.schema.scan import Band

MOST_SIGNALS = 4096
LONGEST_PAUSE_S = 0.1
"""A pause that the end of a visit may have fallen into."""

Told = tuple[TuningWatch, Findings]

# Snapshots are of a mixture once a later signal has this share of the power.
_COVERED_SHARE = 0.25


def power_in(band_hz: Band, signals: Iterable[Signal]) -> float:
    shares = ((each.sight, shared_hz(band_hz, each.band_hz) / each.sight.width_hz) for each in signals)
    return sum(sight.power * min(max(share, 0.0), 1.0) for sight, share in shares)


class Roster:
    """
    Attributes:
        signals: Oldest first.
    """

    def __init__(self, survey: Survey) -> None:
        self._survey, self._plan = survey, survey.plan
        self.signals: list[Signal] = []
        self._edges_hz: Array | None = None
        self._by_track: dict[tuple[TuningWatch, Key], Signal] = {}
        self._numbers = itertools.count()

    def within(self, band_hz: Band) -> list[Signal]:
        """Those that reach into the band, oldest first."""
        if self._edges_hz is None:
            self._edges_hz = np.array([each.band_hz for each in self.signals]).reshape(-1, 2).T
        low_hz, high_hz = self._edges_hz
        return [self.signals[n] for n in np.flatnonzero((low_hz <= band_hz[1]) & (high_hz >= band_hz[0]))]

    def note_changes(self) -> None:
        """Call it after the bands of signals have changed."""
        self._edges_hz = None

    def of_track(self, watch: TuningWatch, key: Key) -> Signal | None:
        return self._by_track.get((watch, key))

    def link(self, signal: Signal, watch: TuningWatch, key: Key) -> None:
        """This track is the signal's at that tuning, in place of any before, and is no other's."""
        if other := self._by_track.get((watch, key)):
            del other.tracks[watch]
        self._by_track.pop((watch, signal.tracks.get(watch, signal.key)), None)
        signal.tracks[watch], self._by_track[watch, key] = key, signal

    def add(self, sight: Sight, watch: TuningWatch, reception: Reception, start_s: float) -> Signal | None:
        """None if there is no room."""
        if len(self.signals) >= MOST_SIGNALS:
            return None
        # No track's key has a negative turn.
        self.signals.append(Signal((next(self._numbers), -1), sight, watch, reception, start_s, sight.report.stop_s))
        self._edges_hz = None
        return self.signals[-1]

    def remove(self, signal: Signal, reported_at: TuningWatch) -> None:
        self.signals.remove(signal)
        self._edges_hz = None
        for watch, key in signal.tracks.items():
            del self._by_track[watch, key]
            if watch is not reported_at:
                watch.release(signal.key)
        # Were packets forgotten too, each one of a busy band would be news.
        has_lasted = signal.heard_s - signal.start_s > LONGEST_PAUSE_S and not signal.sight.report.is_brief
        if signal.carried and has_lasted:
            self._survey.forget(signal.band_hz)
            for other in self.within(signal.band_hz):
                other.ceiling = other.sight.power
                self._survey.expect(other.band_hz, other.sight.power)

    def place_of(self, signal: Signal) -> int:
        """Where it was best seen, and where the users of its channel are therefore known."""
        plan, band_hz = self._plan, signal.band_hz
        place, best = plan.place_of(signal.center_hz), plan.best_place(band_hz)
        is_fit = plan.view(place, band_hz) >= min(signal.sight.view, plan.view(best, band_hz))
        return place if is_fit and place in self._survey.places else best

    def coverers(self, signal: Signal) -> list[Signal]:
        """The later signals that lie on it, if together they hide it."""
        later = [each for each in self.within(signal.band_hz) if each.start_s > signal.start_s]
        return later if power_in(signal.band_hz, later) > _COVERED_SHARE * signal.sight.power else []

    def tell(self, signal: Signal, now_s: float, *, is_over: bool = False) -> Told:
        """Findings that hold no new samples, and so count as no observed time."""
        signal.told_s, center_hz = now_s, signal.center_hz
        reception = replace(signal.reception, stream_s=now_s, duration_s=0.0, clipped_share=0.0, overrun=None)
        neighbours = (each for each in self.within(signal.band_hz) if each is not signal)
        others = [each.told(each.sight.report, center_hz, is_over=False) for each in neighbours]
        return signal.watch, Findings([signal.told(signal.sight.report, center_hz, is_over=is_over)], others, reception)

    def end(self, signal: Signal, now_s: float) -> Told:
        told = self.tell(signal, now_s, is_over=True)
        self.remove(signal, signal.watch)
        return told
