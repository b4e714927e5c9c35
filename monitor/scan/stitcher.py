"""One emission across visits and hop edges: joins what each tuning reports, and follows it by quick visits."""

import itertools
from collections.abc import Iterable
from dataclasses import dataclass, field, replace

import numpy as np

from models.core.arrays import Array
from monitor.alerts.watch import TuningWatch
from monitor.capture.plan import View
from monitor.classify.report import EmissionReport, Findings, Key
from monitor.scan.agenda import Agenda, Reason
from monitor.scan.signals import Sight, Signal, shared_hz
from monitor.scan.survey import MEMORY_HALF_LIFE_S, Survey
from monitor.schema.scan import Band

MOST_SIGNALS = 4096

Told = tuple[TuningWatch, Findings]

_UPDATE_EVERY_S = 1.0
# A pause that the end of a visit may have fallen into.
_LONGEST_PAUSE_S = 0.1
# A signal has ended once so many quick visits have missed it that it would have been on in three, or after so long.
_LEAST_MISSES, _EXPECTED_HITS, _SHORTEST_ABSENCE_S, _LONGEST_ABSENCE_S = 2, 3.0, 1.0, 10.0
# As after parking: nothing shows that it has stayed on.
_UNOBSERVED_S = 60.0
_HEARD_SHARE, _COVERED_SHARE, _LEAST_SWELL = 0.25, 0.25, 1.4
_MOST_VISITS_IN_DOUBT = 3
# By then a parked tuning has tracked all that it can hear.
_PARKED_S = 2.0


@dataclass
class Stay:
    """A long visit, or with no `place` a time parked."""

    place: int | None
    span_hz: Band
    start_s: float
    settles: list[Band] = field(default_factory=list)
    tracked: set[Signal] = field(default_factory=set)
    has_found: bool = False
    is_checked: bool = False


class Stitcher:
    def __init__(self, survey: Survey, agenda: Agenda) -> None:
        self._survey, self._plan, self._agenda = survey, survey.plan, agenda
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

    def place_of(self, signal: Signal) -> int:
        """Where it was best seen, and where the users of its channel are therefore known."""
        place, best = (
            self._plan.place_of(signal.reception.tuning.center_hz or 0.0),
            self._plan.best_place(signal.band_hz),
        )
        return (
            place
            if self._plan.view(place, signal.band_hz) >= min(signal.sight.view, self._plan.view(best, signal.band_hz))
            and place in self._survey.places
            else best
        )

    def stitch(self, findings: Findings, watch: TuningWatch, stay: Stay, *, is_leaving: bool) -> Findings:
        """One step's findings, with each report as part of its signal. `is_leaving`: the radio is about to move on."""
        findings = replace(findings, reception=replace(findings.reception, is_scanned=True))
        reception, center_hz = findings.reception, findings.reception.tuning.center_hz or 0.0
        reports, others = [], list(findings.remembered)
        taken = {signal for each in others if (signal := self._by_track.get((watch, each.key)))}
        matched = []
        for report in sorted(findings.reports, key=lambda each: (watch, each.key) not in self._by_track):
            sight = self._sight(report, center_hz, stay)
            signal = self._by_track.get((watch, report.key)) or self._match(sight, watch, findings, stay, taken)
            if signal is None or signal in taken or report.stop_s < stay.start_s:
                others.append(report)
            else:
                taken.add(signal)
                matched.append((signal, sight))
        for signal, sight in matched:
            report = sight.report
            stay.tracked.add(signal)
            signal.hear(report.stop_s)
            signal.long_misses = 0
            if signal.is_carried and self._is_covered(signal):
                # Its snapshots are of what covers it.
                report = replace(
                    signal.sight.report, is_over=report.is_over, stop_s=report.stop_s, last_heard_s=report.last_heard_s
                )
            else:
                signal.see(sight, watch, reception)
            if stay.place is None and report.is_sure:
                signal.forget_votes()
            goes_on = is_leaving and report.stop_s > reception.stream_s - _LONGEST_PAUSE_S
            # What has outlasted a visit is not ended by a pause in the next. The quick visits will tell.
            is_over = report.is_over and not (goes_on or (signal.is_carried and stay.place is not None))
            reports.append(signal.told(report, center_hz, is_over=is_over))
            signal.told_s = reception.stream_s
            if is_over:
                self._remove(signal)
        self._edges_hz = None
        return replace(findings, reports=reports, remembered=others)

    def leave(self, stay: Stay, now_s: float) -> list[Told]:
        """A stay has ended, and all its findings have been stitched."""
        told = []
        for signal in self.within(stay.span_hz):
            if signal in stay.tracked:
                signal.is_carried = True
                signal.vote()
                signal.ceiling = max(signal.ceiling, signal.sight.power)
                self._survey.expect(signal.band_hz, signal.sight.power)
                if signal.is_in_doubt and signal.visits < _MOST_VISITS_IN_DOUBT and not signal.sight.report.is_brief:
                    self._agenda.want(signal.band_hz, Reason.DOUBT, place=self.place_of(signal))
            elif stay.place == self.place_of(signal) and not self._is_covered(signal):
                signal.long_misses += 1
                if signal.long_misses > 1 or self._is_absent(signal, now_s):
                    told.append(self._end(signal, now_s))
                elif signal.sight.report.duty > 0.9:
                    self._agenda.want(signal.band_hz, Reason.DOUBT, place=stay.place)
        return told

    def hear(self, place: int, rows: int, now_s: float, elapsed_s: float) -> list[Told]:
        """Hold the signals of a hop against the quick visit that the survey has just taken."""
        span_hz, told = self._plan.span_hz(place), []
        for signal in self.within(span_hz):
            width_hz = signal.sight.width_hz
            seen_hz = max(signal.band_hz[0], span_hz[0]), min(signal.band_hz[1], span_hz[1])
            share = 1.0 if seen_hz == signal.band_hz else (seen_hz[1] - seen_hz[0]) / width_hz
            if share * width_hz < min(width_hz, self._plan.hop_hz) / 2:
                continue
            power, (excess, noise, swell) = share * signal.sight.power, self._survey.excess(seen_hz, rows)
            # A signal that came later must not be kept alive by what lies under it.
            under = _power_in(seen_hz, (each for each in self.within(seen_hz) if each.start_s < signal.start_s))
            is_plain = _HEARD_SHARE * power > noise
            if excess - under > (_HEARD_SHARE if is_plain else 0.5) * power:
                signal.hear(now_s)
            else:
                signal.misses += is_plain
            signal.ceiling = max(signal.ceiling * 0.5 ** (elapsed_s / MEMORY_HALF_LIFE_S), signal.sight.power)
            is_swollen = (excess - under - noise) / share > max(swell, _LEAST_SWELL) * signal.ceiling
            if is_swollen and not self._is_covered(signal):
                signal.ceiling = (excess - under) / share
                self._agenda.want(signal.band_hz, Reason.THREAT, place=self.place_of(signal))
            if not self._is_absent(signal, now_s):
                told += [self._tell(signal, now_s)] if now_s - signal.told_s >= _UPDATE_EVERY_S else []
            elif excess < noise + max(swell, _LEAST_SWELL) * under:
                told.append(self._end(signal, now_s))
            else:
                # It has faded, or something weaker has taken its place.
                self._agenda.want(signal.band_hz, Reason.DOUBT, place=self.place_of(signal))
        return told

    def end_unobserved(self, now_s: float, revisit_s: float, parked: Stay | None) -> list[Told]:
        ended = [each for each in self.signals if now_s - each.heard_s > max(_UNOBSERVED_S, 5 * revisit_s)]
        if parked and not parked.is_checked and now_s - parked.start_s >= _PARKED_S:
            parked.is_checked, (low_hz, high_hz) = True, parked.span_hz
            inside = (each for each in self.signals if low_hz < each.band_hz[0] and each.band_hz[1] < high_hz)
            ended += [
                each for each in inside if not (each in parked.tracked or each in ended or self._is_covered(each))
            ]
        if parked:
            parked.tracked.intersection_update(self.signals)
        return [self._end(signal, now_s) for signal in ended]

    def end_all(self, now_s: float) -> list[Told]:
        return [self._end(signal, now_s) for signal in self.signals.copy()]

    def _sight(self, report: EmissionReport, center_hz: float, stay: Stay) -> Sight:
        band_hz = center_hz + report.low_hz, center_hz + report.high_hz
        view = self._plan.view_from(center_hz, band_hz)
        if view is View.CUT and stay.place is not None:
            (low_hz, high_hz), near_hz = self._survey.extent(band_hz), self._plan.stride_hz / 4
            band_hz = (
                low_hz if band_hz[0] < stay.span_hz[0] + near_hz else band_hz[0],
                high_hz if band_hz[1] > stay.span_hz[1] - near_hz else band_hz[1],
            )
        return Sight(report, band_hz, view)

    def _match(
        self, sight: Sight, watch: TuningWatch, findings: Findings, stay: Stay, taken: set[Signal]
    ) -> Signal | None:
        """The signal of a track that has none yet: a known one, or a new one. None if it is left to a better visit."""
        band_hz, plan = sight.band_hz, self._plan
        near = self.within((band_hz[0] - 2 * self._survey.bin_hz, band_hz[1] + 2 * self._survey.bin_hz))
        alike = [each for each in near if sight.is_like(each.sight)]
        signal = next((each for each in alike if each not in taken), None)
        if stay.place is not None:
            is_seen_better = any(each.sight.view > sight.view and _holds(each.sight, sight) for each in near)
            if (signal and signal.sight.view > sight.view) or (signal is None and is_seen_better):
                return None
            if signal is None and not any(shared_hz(band_hz, each) >= 0 for each in plan.ranges_hz):
                return None
            is_settled = any(shared_hz(band_hz, each) >= 0 for each in stay.settles)
            if not is_settled and plan.view(plan.best_place(band_hz), band_hz) > sight.view:
                self._agenda.want(band_hz, Reason.NEW, settles=True)
                # What lies on another signal may be harming it, which only this tuning can tell.
                if not near:
                    return None
        if signal is None:
            if len(self.signals) >= MOST_SIGNALS or sight.report.stop_s < stay.start_s:
                return None
            start_s, key = max(sight.report.start_s, stay.start_s), (next(self._numbers), -1)
            signal = Signal(key, sight, watch, findings.reception, start_s, sight.report.stop_s)
            self.signals.append(signal)
            self._edges_hz, stay.has_found = None, True
        self._by_track.pop((watch, signal.tracks.get(watch, signal.key)), None)
        signal.tracks[watch] = sight.report.key
        self._by_track[watch, sight.report.key] = signal
        return signal

    def _is_covered(self, signal: Signal) -> bool:
        later = (each for each in self.within(signal.band_hz) if each.start_s > signal.start_s)
        return _power_in(signal.band_hz, later) > _COVERED_SHARE * signal.sight.power

    @staticmethod
    def _is_absent(signal: Signal, now_s: float) -> bool:
        absent_s = now_s - signal.heard_s
        is_overdue = signal.misses * signal.sight.report.duty >= _EXPECTED_HITS or absent_s >= _LONGEST_ABSENCE_S
        return signal.misses >= _LEAST_MISSES and absent_s >= _SHORTEST_ABSENCE_S and is_overdue

    def _tell(self, signal: Signal, now_s: float, *, is_over: bool = False) -> Told:
        """Findings that hold no new samples, and so count as no observed time."""
        signal.told_s, center_hz = now_s, signal.reception.tuning.center_hz or 0.0
        reception = replace(signal.reception, stream_s=now_s, duration_s=0.0, clipped_share=0.0, overrun=None)
        neighbours = (each for each in self.within(signal.band_hz) if each is not signal)
        others = [each.told(each.sight.report, center_hz, is_over=False) for each in neighbours]
        return signal.watch, Findings([signal.told(signal.sight.report, center_hz, is_over=is_over)], others, reception)

    def _end(self, signal: Signal, now_s: float) -> Told:
        told = self._tell(signal, now_s, is_over=True)
        self._remove(signal)
        return told

    def _remove(self, signal: Signal) -> None:
        self.signals.remove(signal)
        self._edges_hz = None
        for watch, key in signal.tracks.items():
            self._by_track.pop((watch, key), None)
            if watch is not signal.watch:
                watch.release(signal.key)
        # What was on for less than a pause would otherwise make each packet of a busy band news.
        if (
            signal.is_carried
            and signal.heard_s - signal.start_s > _LONGEST_PAUSE_S
            and not signal.sight.report.is_brief
        ):
            self._survey.forget(signal.band_hz)
            for other in self.within(signal.band_hz):
                other.ceiling = other.sight.power
                self._survey.expect(other.band_hz, other.sight.power)


def _power_in(band_hz: Band, signals: Iterable[Signal]) -> float:
    shares = ((each.sight, shared_hz(band_hz, each.band_hz) / each.sight.width_hz) for each in signals)
    return sum(sight.power * min(max(share, 0.0), 1.0) for sight, share in shares)


def _holds(whole: Sight, part: Sight) -> bool:
    """Whether one is no more than a piece of the other."""
    return shared_hz(whole.band_hz, part.band_hz) > 0.5 * part.width_hz and part.power < 2 * whole.power
