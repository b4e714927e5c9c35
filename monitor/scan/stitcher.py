"""One emission across visits and hop edges: joins the tracks of each tuning to the scan's signals."""

from dataclasses import dataclass, field, replace

from models.core.labels import UNKNOWN
from monitor.alerts.watch import TuningWatch
from monitor.capture.plan import View
from monitor.classify.report import EmissionReport, Findings, Reception
from monitor.scan.agenda import Agenda, Reason
from monitor.scan.roster import LONGEST_PAUSE_S, MOST_SIGNALS, Roster, Told, power_in
from monitor.scan.signals import Sight, Signal, shared_hz
from monitor.scan.survey import Survey
from monitor.schema.scan import Band

_MOST_VISITS_IN_DOUBT = 3
# By then a parked tuning has tracked all that it can hear.
_PARKED_S = 2.0
# The lines and lobes of a wide jammer stand up to so far above its mean density.
_RIPPLE = 4.0
_STEADY_DUTY = 0.9


@dataclass
class Stay:
    """A long visit, or with no `place` a time parked.

    Attributes:
        settles: See `Want`.
        risen_density: The power per hertz of what has raised the floor of the whole hop; 0 if nothing has.
        handed_back: Their tracks were a jammer's, and keep its band until they are measured afresh in another stay.
    """

    place: int | None
    span_hz: Band
    start_s: float
    settles: list[Band] = field(default_factory=list)
    risen_density: float = 0.0
    tracked: set[Signal] = field(default_factory=set)
    handed_back: set[Signal] = field(default_factory=set)
    has_found: bool = False
    is_checked: bool = False

    def drowns(self, sight: Sight) -> bool:
        return sight.view is not View.CUT and sight.power / sight.width_hz < _RIPPLE * self.risen_density


class Stitcher:
    def __init__(self, survey: Survey, roster: Roster, agenda: Agenda) -> None:
        self._survey, self._plan, self._roster, self._agenda = survey, survey.plan, roster, agenda

    def stitch(self, findings: Findings, watch: TuningWatch, stay: Stay, *, is_leaving: bool) -> Findings:
        """One step's findings, with each report as part of its signal. `is_leaving`: the radio is about to move on."""
        roster, reception = self._roster, replace(findings.reception, is_scanned=True)
        center_hz, others = reception.tuning.center_hz or 0.0, list(findings.remembered)
        hidden = {roster.of_track(watch, each.key) for each in others}
        sights: dict[Signal, Sight] = {}
        ended = [each for report in findings.reports for each in self._hand_back(report, watch, center_hz, stay)]
        for report in sorted(findings.reports, key=lambda each: roster.of_track(watch, each.key) is None):
            signal, sight = None, self._sight(report, center_hz, stay)
            # A track that has not been heard in this visit only ends.
            if report.stop_s >= stay.start_s:
                signal = self._follow(sight, watch, reception, stay)
                signal = signal or self._match(sight, watch, reception, stay, {*hidden, *sights})
            if signal:
                sights[signal] = sight
            else:
                others.append(report)
        reports = ended + [self._take(*each, watch, reception, stay, is_leaving) for each in sights.items()]
        roster.note_changes()
        if len(roster.signals) >= MOST_SIGNALS:
            overrun = f"More than {MOST_SIGNALS:,} emissions are open, so new ones are missed. Scan less."
            reception = replace(reception, overrun=overrun)
        return replace(findings, reports=reports, remembered=others, reception=reception)

    def leave(self, stay: Stay, now_s: float) -> list[Told]:
        """A stay has ended, and all its findings have been stitched."""
        roster, told = self._roster, []
        for signal in roster.within(stay.span_hz):
            if self._is_double(signal):
                told.append(roster.end(signal, now_s))
            elif signal in stay.tracked:
                signal.carry()
                self._survey.expect(signal.band_hz, signal.sight.power)
                if signal.is_in_doubt and signal.visits < _MOST_VISITS_IN_DOUBT and not signal.sight.report.is_brief:
                    self._agenda.want(signal.band_hz, Reason.DOUBT, place=roster.place_of(signal))
            elif stay.place == roster.place_of(signal) and not self._is_hidden(signal, stay):
                signal.long_misses += 1
                if signal.long_misses > 1 or signal.is_absent(now_s):
                    told.append(roster.end(signal, now_s))
                elif signal.sight.report.duty > _STEADY_DUTY:
                    self._agenda.want(signal.band_hz, Reason.DOUBT, place=stay.place)
        return told

    def end_untracked(self, parked: Stay, now_s: float) -> list[Told]:
        """End what the scan had in the span at which it has been parked, and is not there."""
        if parked.is_checked or now_s - parked.start_s < _PARKED_S:
            return []
        parked.is_checked, (low_hz, high_hz) = True, parked.span_hz
        inside = [each for each in self._roster.signals if low_hz < each.band_hz[0] and each.band_hz[1] < high_hz]
        gone = [each for each in inside if not (each in parked.tracked or self._is_hidden(each, parked))]
        return [self._roster.end(each, now_s) for each in gone]

    def _sight(self, report: EmissionReport, center_hz: float, stay: Stay) -> Sight:
        band_hz = center_hz + report.low_hz, center_hz + report.high_hz
        view = self._plan.view_from(center_hz, band_hz)
        # The floor takes what covers one side of a span for the receiver's shape, and leaves only its slope to track.
        if stay.place is not None and (view is View.CUT or report.bandwidth_hz > self._plan.hop_hz / 4):
            low_hz, high_hz = plateau_hz = self._survey.plateau(band_hz)
            if (low_hz < stay.span_hz[0] or high_hz > stay.span_hz[1]) and high_hz - low_hz > report.bandwidth_hz:
                return Sight(report, plateau_hz, View.CUT)
        return Sight(report, band_hz, view)

    def _hand_back(
        self, report: EmissionReport, watch: TuningWatch, center_hz: float, stay: Stay
    ) -> list[EmissionReport]:
        """End a signal that has stopped, and whose track has gone on with the one that it covered."""
        roster, label = self._roster, report.waveform.label if report.waveform and report.is_sure else None
        if (signal := roster.of_track(watch, report.key)) is None or label in (None, signal.sight.label):
            return []
        for victim in roster.within(signal.band_hz):
            has_track = watch in victim.tracks
            if victim.carried and victim.carried.label == label and not has_track and signal in roster.coverers(victim):
                roster.link(victim, watch, report.key)
                roster.remove(signal, watch)
                stay.handed_back.add(victim)
                return [signal.told(signal.sight.report, center_hz, is_over=True)]
        return []

    def _follow(self, sight: Sight, watch: TuningWatch, reception: Reception, stay: Stay) -> Signal | None:
        """The signal of a known track. A track may have taken in what came on between visits."""
        signal = self._roster.of_track(watch, sight.report.key)
        if signal and (before := signal.carried) and stay.place is not None and sight.has_overgrown(before):
            signal.sight = before
            if signal := self._roster.add(sight, watch, reception, stay.start_s):
                signal.drowned = before.label or UNKNOWN, before.report.power_dbfs
                self._roster.link(signal, watch, sight.report.key)
        return signal

    def _match(
        self, sight: Sight, watch: TuningWatch, reception: Reception, stay: Stay, taken: set[Signal | None]
    ) -> Signal | None:
        """The signal of a track that has none yet: a known one, or a new one. None if it is left to a better visit."""
        band_hz, slack_hz = sight.band_hz, 2 * self._survey.bin_hz
        near = self._roster.within((band_hz[0] - slack_hz, band_hz[1] + slack_hz))
        alike = [each for each in near if sight.is_like(each.sight)]
        signal = next((each for each in alike if each not in taken), None)
        if signal is None and alike and sight.view is View.CUT:
            return None
        if stay.place is not None and not self._is_fit(sight, signal, near, stay):
            return None
        if signal is None:
            signal = self._roster.add(sight, watch, reception, max(sight.report.start_s, stay.start_s))
            stay.has_found = True
        if signal:
            self._roster.link(signal, watch, sight.report.key)
        return signal

    def _is_fit(self, sight: Sight, signal: Signal | None, near: list[Signal], stay: Stay) -> bool:
        """Whether a visit's view is worth reporting. Asks for a better one, if there is any."""
        band_hz, plan = sight.band_hz, self._plan
        if signal and signal.sight.view > sight.view:
            return False
        if signal is None:
            is_piece = any(each.sight.view > sight.view and each.sight.holds(sight) for each in near)
            if is_piece or stay.drowns(sight) or not any(shared_hz(band_hz, each) >= 0 for each in plan.ranges_hz):
                return False
        is_settled = any(shared_hz(band_hz, each) >= 0 for each in stay.settles)
        if is_settled or plan.view(plan.best_place(band_hz), band_hz) <= sight.view:
            return True
        self._agenda.want(band_hz, Reason.NEW, settles=True)
        # What lies on another signal may be harming it, which only this tuning can tell.
        return bool(near)

    def _take(
        self, signal: Signal, sight: Sight, watch: TuningWatch, reception: Reception, stay: Stay, is_leaving: bool
    ) -> EmissionReport:
        report = sight.report
        stay.tracked.add(signal)
        signal.hear(report.stop_s)
        signal.long_misses, signal.told_s = 0, reception.stream_s
        before = signal.carried
        if before and (signal in stay.handed_back or self._roster.coverers(signal) or stay.drowns(before)):
            # Its snapshots are of what covers it.
            signal.sight = before
            report = replace(before.report, is_over=report.is_over, last_heard_s=report.last_heard_s)
        else:
            signal.see(sight, watch, reception, is_parked=stay.place is None)
        goes_on = is_leaving and sight.report.stop_s > reception.stream_s - LONGEST_PAUSE_S
        # What has outlasted a visit is not ended by a pause in the next. The quick visits will tell.
        is_over = report.is_over and not (goes_on or (before and stay.place is not None))
        if is_over:
            self._roster.remove(signal, watch)
            stay.tracked.remove(signal)
        return signal.told(report, reception.tuning.center_hz or 0.0, is_over=is_over)

    def _is_hidden(self, signal: Signal, stay: Stay) -> bool:
        """Under something else. A later signal that brings no more power is the whole of which this was a piece."""
        if stay.drowns(signal.sight):
            return True
        for later in self._roster.coverers(signal):
            earlier = (each for each in self._roster.within(later.band_hz) if each.start_s < later.start_s)
            if later.sight.power > 2 * power_in(later.band_hz, earlier):
                return True
        return False

    def _is_double(self, signal: Signal) -> bool:
        """Two ends of a wide signal were seen before what lies between them."""
        earlier = (each for each in self._roster.within(signal.band_hz) if each.start_s < signal.start_s)
        return signal.sight.view is View.CUT and any(
            each.sight.view is View.CUT and signal.sight.is_like(each.sight) for each in earlier
        )
