"""One scan: takes in its visits, and asks the radio for long ones."""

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
from monitor.scan.signals import shared_hz
from monitor.scan.stitcher import Stay, Stitcher, Told
from monitor.scan.survey import News, Survey
from monitor.scan.sweep import HopSpectra, Sweep
from monitor.schema.messages import OpenAlert
from monitor.schema.scan import Band

_REVISIT_WINDOW_S = 10.0
# An `unknown` alert stands for a minute of observed time, and a band can hold many. They get routine visits.
_URGENT = ("jamming", "floor-rise", "rule")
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


class Scanner:
    """For each visit call `begin`, then `take_quick`, or `take_spectra` and `stitch` for each step, and then `end`.

    Attributes:
        stay: The long visit that is under way, or the time parked.
        protected_hz: May be replaced at any time.
    """

    def __init__(
        self, feed: Feed, plan: Plan, on_spectra: Callable[[Spectra], None], on_sweep: Callable[[Sweep], None]
    ) -> None:
        self.plan, self._feed, self._on_spectra, self._on_sweep = plan, feed, on_spectra, on_sweep
        self._survey, self._agenda = Survey(plan), Agenda(plan)
        self.stitcher = Stitcher(self._survey, self._agenda)
        self.stay: Stay | None = None
        self.protected_hz: tuple[Band, ...] = ()
        self.pass_number = 1
        self.revisit_s: float | None = None
        self._in_turn = frozenset(plan.places)
        self._pass_starts_s: deque[float] = deque()
        self._radio_pass: int | None = None
        self._visit: _Visit | None = None
        # The place that has been asked for, and how many visits have come since.
        self._asked: int | None = None
        self._waited = 0
        self._favoured: tuple[int, ...] | None = None
        self._alerts: tuple[OpenAlert, ...] = ()
        self._alerted: set[int] = set()
        self._protected: tuple[tuple[Band, ...], list[int]] = (), []

    @property
    def visit_number(self) -> int | None:
        return self._visit.number if self._visit else None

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
            rise_db, span_hz = max(findings.reception.floor_rise_db, visit.rise_db), self.stay.span_hz
            risen_hz = self._survey.extent(span_hz) if rise_db >= RISE_DB else span_hz
            findings = replace(
                findings, reception=replace(findings.reception, floor_rise_db=rise_db, risen_hz=risen_hz)
            )
        return self.stitcher.stitch(findings, watch, self.stay, is_leaving=is_leaving)

    def end(self, now_s: float) -> list[Told]:
        """End the visit or the time parked. Returns what is to be reported of the signals that it did not track."""
        visit, stay, self._visit, self.stay = self._visit, self.stay, None, None
        told = self.stitcher.leave(stay, now_s) if stay else []
        if visit and visit.want and stay:
            self._agenda.end(visit.want, now_s, has_found=stay.has_found)
        if visit is None or not visit.rows:
            return told
        survey, elapsed_s = self._survey, self.revisit_s or 0.0
        mean, hop = visit.total / np.float32(visit.rows), survey.hop_bins(visit.place)
        news = survey.take(visit.place, mean, visit.rows, elapsed_s)
        if stay is None:
            told += self.stitcher.hear(visit.place, visit.rows, now_s, elapsed_s)
        for band_hz, kind in news:
            # A long visit has examined all that it shows well.
            if stay is None or self.plan.view(visit.place, band_hz) < self.plan.view(
                self.plan.best_place(band_hz), band_hz
            ):
                self._consider(band_hz, kind, visit, is_examined=stay is not None)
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

    def steer(self, now_s: float, alerts: tuple[OpenAlert, ...]) -> None:
        """Between visits: ask for the next long one, unless one is still to come."""
        self._favour(alerts)
        if self._asked is not None and self._waited > 3 * MOST_AHEAD:
            self._agenda.drop(self._asked)
            self._asked = None
        if self._asked is None:
            homes = map(self.stitcher.place_of, self.stitcher.signals)
            watched = (place for places in (homes, self._favoured or ()) for place in places)
            if want := self._agenda.choose(now_s, self.pass_number, self._alerted, watched):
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

    def _consider(self, band_hz: Band, kind: News, visit: _Visit, *, is_examined: bool) -> None:
        known = self.stitcher.within(band_hz)
        if known and (is_examined or kind is not News.NEW):
            return
        if kind is not News.FIRST and visit.rise_db >= RISE_DB:
            self._agenda.want(self.plan.span_hz(visit.place), Reason.RISE)
        elif known:
            for signal in known:
                self._agenda.want(signal.band_hz, Reason.THREAT, place=self.stitcher.place_of(signal))
        else:
            is_protected = kind is not News.RETURNED and any(shared_hz(band_hz, each) > 0 for each in self.protected_hz)
            self._agenda.want(band_hz, Reason.THREAT if is_protected else _REASONS[kind])

    def _favour(self, alerts: tuple[OpenAlert, ...]) -> None:
        """Protected bands and standing alerts get extra quick visits."""
        if self._favoured is not None and (alerts, self.protected_hz) == (self._alerts, self._protected[0]):
            return
        plan = self.plan
        if self.protected_hz != self._protected[0]:
            guarded = [
                (low, high)
                for low, high in self.protected_hz
                if any(shared_hz((low, high), each) > 0 for each in plan.ranges_hz)
            ]
            places = [
                place for place in plan.places if any(shared_hz(plan.span_hz(place), each) > 0 for each in guarded)
            ]
            self._protected = self.protected_hz, places
        # An alert is centred in the tuning that raised it, which is the one that knows its cause.
        places_of = {
            each.id: plan.place_of(each.center_hz - each.offset_hz)
            for each in alerts
            if each.center_hz is not None and each.offset_hz is not None
        }
        places_of = {number: place for number, place in places_of.items() if place in self._survey.places}
        self._alerts = alerts
        self._alerted = {places_of[each.id] for each in alerts if each.kind in _URGENT and each.id in places_of}
        favoured = tuple(sorted({*self._protected[1], *places_of.values()}))
        favoured = () if self._in_turn.issubset(favoured) else favoured
        if favoured != self._favoured:
            self._favoured = favoured
            self._feed.favour(favoured)
