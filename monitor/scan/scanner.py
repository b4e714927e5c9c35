"""One scan: takes in its visits, and asks the radio for long ones."""

import itertools
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from models.core.arrays import Array
from monitor.alerts.floor_watch import RISE_DB
from monitor.alerts.watch import TuningWatch
from monitor.capture.hopper import MOST_AHEAD
from monitor.capture.plan import Plan
from monitor.classify.report import Findings
from monitor.core.stream import Block, Tuning
from monitor.detect.spectra import Spectra, power_rows
from monitor.feed import Feed
from monitor.scan.agenda import Agenda, Reason, Want
from monitor.scan.baselines import Baselines
from monitor.scan.favours import Favours
from monitor.scan.presence import Presence
from monitor.scan.roster import Roster, Told
from monitor.scan.stitcher import Stay, Stitcher
from monitor.scan.survey import News, Survey
from monitor.scan.sweep import HopSpectra, Sweep
from monitor.schema.messages import OpenAlert
from monitor.schema.scan import Band

_REVISIT_WINDOW_S = 10.0
_SPILL_VISITS = 3
_REASONS = {News.FIRST: Reason.FIRST, News.NEW: Reason.NEW, News.RETURNED: Reason.RETURNED}


@dataclass
class _Visit:
    """The visit that is being taken in. `want` is None for one that came in its turn."""

    number: int
    place: int
    tuning: Tuning
    start_s: float
    epoch_s: float | None
    want: Want | None
    total: Array
    peak: Array
    rows: int = 0
    rise_db: float = 0.0
    has_risen: bool = False


class Scanner:
    """For each visit call `begin`, then `take_quick`, or `take_spectra` and `stitch` for each step, and then `end`.

    Attributes:
        stay: The long visit that is under way, or the time parked.
    """

    def __init__(
        self,
        feed: Feed,
        plan: Plan,
        baselines: Baselines,
        on_spectra: Callable[[Spectra], None],
        on_sweep: Callable[[Sweep], None],
    ) -> None:
        self.plan, self._feed, self._on_spectra, self._on_sweep = plan, feed, on_spectra, on_sweep
        self._survey, self._agenda = Survey(plan), Agenda(plan)
        self._roster = Roster(self._survey)
        self._stitcher = Stitcher(self._survey, self._roster, self._agenda)
        self._presence = Presence(self._survey, self._roster, self._agenda)
        self.stay: Stay | None = None
        self.pass_number = 1
        self.revisit_s: float | None = None
        self._in_turn = frozenset(plan.places)
        self._pass_starts_s: deque[float] = deque()
        self._radio_pass: int | None = None
        self._visit: _Visit | None = None
        # The place that has been asked for, and how many visits have come since.
        self._asked: int | None = None
        self._waited = 0
        # The frequency just past the edge that news has reached over, and for how many more visits it is waited for.
        self._spill: tuple[float, int] | None = None
        self._favours, self._baselines = Favours(plan, self._survey.places), baselines
        self._risen: set[int] = set()

    @property
    def visit_number(self) -> int | None:
        return self._visit.number if self._visit else None

    @property
    def is_risen(self) -> bool:
        """Whether the floor has stood above a baseline during the visit that is under way."""
        return self._visit is not None and (self._visit.has_risen or self._visit.place in self._baselines.risen)

    def accepts(self, block: Block) -> bool:
        """False for a block of the scan before, which was still on its way."""
        is_alike = (block.sample_rate_hz, block.front_end.usable_hz) == (self.plan.sample_rate_hz, self.plan.hop_hz)
        return is_alike and self.plan.place_of(block.center_hz or 0.0) in self._survey.places

    def begin(self, block: Block) -> None:
        assert block.visit is not None and block.center_hz is not None
        place, want = self.plan.place_of(block.center_hz), None
        if block.visit.pass_number != self._radio_pass:
            self._begin_pass(block.visit.pass_number, block.start_s)
        self._waited += 1
        if block.visit.is_long and place == self._asked:
            want, self._asked = self._agenda.begin(place, block.start_s, self.pass_number), None
        if block.visit.is_long:
            self.stay = Stay(place, self.plan.span_hz(place), block.start_s, want.settles if want else [])
        total, peak = np.zeros((2, self._survey.usable.stop - self._survey.usable.start), np.float32)
        self._visit = _Visit(block.visit.number, place, block.tuning, block.start_s, block.epoch_s, want, total, peak)

    def park(self, block: Block) -> None:
        """The time parked belongs to no pass."""
        self.stay = Stay(None, block.tuning.span_hz or (0.0, 0.0), block.start_s)
        self.interrupt()

    def interrupt(self) -> None:
        self._pass_starts_s.clear()
        self._asked = None

    def take_quick(self, block: Block) -> None:
        resolution = self._survey.resolution
        if len(block.samples) >= resolution.samples_for(1):
            power = power_rows(block.samples, resolution)
            self.take_spectra(
                Spectra(power, block.start_s, resolution.row_s, block.tuning, True, power[0], block.epoch_s)
            )

    def take_spectra(self, spectra: Spectra) -> None:
        visit, survey = self._visit, self._survey
        # A visit that was cut very short has coarser bins.
        if visit is None or not len(spectra.power) or spectra.power.shape[1] != survey.resolution.bins:
            return
        power = survey.without_dc(visit.place, spectra.power[:, survey.usable])
        total = power.sum(axis=0)
        visit.total += total
        visit.rows += len(power)
        visit.rise_db = survey.rise_db(visit.place, total / len(power))
        visit.has_risen |= visit.rise_db >= RISE_DB
        if self.stay:
            self.stay.risen_density = survey.density(total / len(power)) if visit.rise_db >= RISE_DB else 0.0
        np.maximum(visit.peak, power.max(axis=0), out=visit.peak)
        floor = survey.floor[survey.hop_bins(visit.place)]
        if visit.want is None and visit.place in self._in_turn and floor.all():
            pad, hops = survey.usable.start, len(self.plan.places)
            rows, floor = np.pad(power, ((0, 0), (pad, pad)), "edge"), np.pad(floor, pad, "edge")
            self._on_spectra(
                HopSpectra(
                    rows, spectra.start_s, spectra.row_s, spectra.tuning, spectra.gap, floor, spectra.epoch_s, hops
                )
            )

    def stitch(self, findings: Findings, watch: TuningWatch, *, is_leaving: bool) -> Findings:
        """A tuning that is new to the engine takes a barrage for its floor, so the survey's baseline counts too."""
        assert self.stay is not None
        if visit := self._visit:
            rise_db = visit.rise_db if visit.rise_db >= RISE_DB else findings.reception.floor_rise_db
            spans_hz = [self.plan.span_hz(place) for place in self._baselines.risen_run(visit.place)]
            spans_hz += [self._survey.plateau(self.stay.span_hz)] if rise_db >= RISE_DB else []
            risen_hz = min(low_hz for low_hz, _ in spans_hz), max(high_hz for _, high_hz in spans_hz)
            reception = replace(findings.reception, floor_rise_db=rise_db, risen_hz=risen_hz)
            findings = replace(findings, reception=reception)
        return self._stitcher.stitch(findings, watch, self.stay, is_leaving=is_leaving)

    def end(self, now_s: float) -> list[Told]:
        """End the visit or the time parked. Returns what is to be reported of the signals that it did not track."""
        visit, stay, self._visit, self.stay = self._visit, self.stay, None, None
        told = self._stitcher.leave(stay, now_s) if stay else []
        if visit and visit.want and stay:
            self._agenda.end(visit.want, now_s, has_found=stay.has_found)
        if visit is None or not visit.rows:
            return told
        survey, elapsed_s = self._survey, self.revisit_s or 0.0
        mean, hop = visit.total / np.float32(visit.rows), survey.hop_bins(visit.place)
        news = survey.take(visit.place, mean, visit.rows, elapsed_s)
        if stay is None:
            told += self._presence.hear(visit.place, visit.rows, now_s, elapsed_s)
        self._consider(news, visit, is_long=stay is not None)
        self._follow_spill(news, visit.place)
        if visit.want is None:
            self._watch_floor(visit, now_s)
        resolution = survey.resolution
        self._on_sweep(
            Sweep(
                self.plan,
                self.pass_number,
                visit.tuning,
                visit.start_s,
                visit.rows * resolution.row_s,
                visit.epoch_s,
                survey.band_hz(hop.start, hop.stop)[0],
                survey.bin_hz,
                mean,
                visit.peak,
                survey.floor[hop].copy(),
                visit.rows * resolution.frames_per_row,
            )
        )
        return told

    def end_unobserved(self, now_s: float) -> list[Told]:
        """Call it about once a second."""
        told = self._stitcher.end_untracked(self.stay, now_s) if self.stay and self.stay.place is None else []
        return told + self._presence.end_unobserved(now_s, self.revisit_s or 0.0)

    def end_all(self, now_s: float) -> list[Told]:
        return [self._roster.end(signal, now_s) for signal in self._roster.signals.copy()]

    def favour(self, protected_hz: tuple[Band, ...], alerts: tuple[OpenAlert, ...]) -> None:
        if self._favours.update(protected_hz, alerts):
            self._feed.favour(self._favours.places)

    def steer(self, now_s: float) -> None:
        """Between visits: ask for the next long one, unless one is still to come."""
        if self._asked is not None and self._waited > 3 * MOST_AHEAD:
            self._agenda.drop(self._asked)
            self._asked = None
        if self._asked is None and self._spill is None:
            homes = map(self._roster.place_of, self._roster.signals)
            watched = itertools.chain(homes, self._favours.protected, self._favours.places)
            if want := self._agenda.choose(now_s, self.pass_number, self._favours.alerted, watched):
                self._asked, self._waited = want.place, 0
                self._feed.look(want.place, want.duration_s)

    def _begin_pass(self, radio_pass: int, now_s: float) -> None:
        if self._radio_pass is not None:
            self.pass_number += 1
            if self.pass_number <= 3:
                self._survey.level_humps()
        self._radio_pass, starts_s = radio_pass, self._pass_starts_s
        starts_s.append(now_s)
        while len(starts_s) > 2 and now_s - starts_s[0] > _REVISIT_WINDOW_S:
            starts_s.popleft()
        if len(starts_s) > 1:
            self.revisit_s = round((now_s - starts_s[0]) / (len(starts_s) - 1), 4)

    def _consider(self, news: list[tuple[Band, News]], visit: _Visit, *, is_long: bool) -> None:
        plan, agenda = self.plan, self._agenda
        for band_hz, kind in news:
            known = self._roster.within(band_hz)
            # A long visit has examined all that it shows well.
            if is_long and (known or plan.view(visit.place, band_hz) >= plan.view(plan.best_place(band_hz), band_hz)):
                continue
            if visit.rise_db >= RISE_DB:
                if kind is News.NEW and not is_long:
                    agenda.want(plan.span_hz(visit.place), Reason.RISE)
            elif not known:
                is_protected = kind is not News.RETURNED and self._favours.is_protected(band_hz)
                agenda.want(band_hz, Reason.THREAT if is_protected else _REASONS[kind])
            elif kind is News.NEW:
                for signal in known:
                    agenda.want(signal.band_hz, Reason.THREAT, place=self._roster.place_of(signal))

    def _follow_spill(self, news: list[tuple[Band, News]], place: int) -> None:
        """What reaches over the edge of a hop is followed into the next before any long visit, to learn its width."""
        plan, (low_hz, high_hz) = self.plan, self.plan.span_hz(place)
        awaited_hz, left = self._spill or (low_hz, len(plan.places) // 4 + _SPILL_VISITS)
        if low_hz <= awaited_hz < high_hz:
            spills = any(band_hz[1] > high_hz - plan.dc_hz for band_hz, _ in news)
            awaited_hz = high_hz + plan.dc_hz
            left = left if spills and any(low < awaited_hz < high for low, high in plan.ranges_hz) else 0
        self._spill = (awaited_hz, left - 1) if left else None

    def _watch_floor(self, visit: _Visit, now_s: float) -> None:
        """A floor that has risen is news too, however slowly it rose, or if it rose before the run."""
        place, span_hz = visit.place, self.plan.span_hz(visit.place)
        if visit.rise_db >= RISE_DB and place not in self._risen:
            self._risen.add(place)
            self._agenda.want(span_hz, Reason.RISE)
        elif visit.rise_db < RISE_DB / 2:
            self._risen.discard(place)
        is_protected = self._favours.is_protected(span_hz)
        if place in self._in_turn and self._baselines.is_due(place, now_s, is_protected=is_protected):
            noise = self._survey.baseline[self._survey.hop_bins(place)]
            if self._baselines.has_risen(place, visit.tuning, noise, now_s):
                self._agenda.want(span_hz, Reason.RISE, place=place)
