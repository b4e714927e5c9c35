"""Turning what the analysis finds into emission and alert messages."""

import itertools
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from models.core.labels import UNKNOWN
from monitor.alerts.floor_watch import FloorWatch
from monitor.alerts.selection import labels_of, selects, warn_of_idle
from monitor.alerts.standing import Alerts, Change
from monitor.alerts.threats import Threat, broken_rules, is_settled, of_emission, of_floor
from monitor.classify.report import CLIPPED_SHARE, EmissionReport, Evidence, Findings
from monitor.core.stream import Block, StreamInfo
from monitor.detect.noise_floor import Floor
from monitor.schema.messages import Alert, AlertKind, Emission, EmissionState, Message, OpenAlert
from monitor.schema.options import RadioState, SourceOptions
from monitor.schema.settings import Settings
from monitor.site import Site
from monitor.site.naming import Trail

_UPDATE_EVERY_S = 1.0
_EVIDENCE_KEPT = 200


@dataclass
class _Open:
    """An emission that has not ended. `sent` are the labels and the group of its latest message."""

    id: int
    trail: Trail
    taught: str | None = None
    group: str | None = None
    sent: tuple[str | None, ...] = ()
    sent_s: float = 0.0


class Reporter:
    def __init__(
        self,
        settings: Settings,
        info: StreamInfo,
        site: Site,
        tuning: Callable[[], RadioState | SourceOptions | None],
        envelope: Callable[[], dict[str, Any]],
    ) -> None:
        """`envelope` gives the fields that every message has, and takes the next `seq`."""
        self._settings, self._info, self._site, self._tuning, self._envelope = settings, info, site, tuning, envelope
        self._ids = itertools.count(1)
        self._alerts = Alerts()
        self._open: dict[int, _Open] = {}
        self._evidence: OrderedDict[int, Evidence] = OrderedDict()
        self._center_hz = info.center_hz
        self._floor_watch: FloorWatch | None = None
        warn_of_idle(settings, site.taught, info.center_hz)

    @property
    def standing(self) -> tuple[OpenAlert, ...]:
        return self._alerts.standing

    def evidence(self, emission_id: int) -> Evidence | None:
        return self._evidence.get(emission_id)

    def retune(self, first: Block) -> None:
        """Call it with the run's first block, and with the first after each change of settings."""
        self._center_hz = first.center_hz
        self._floor_watch = FloorWatch(self._site, self._settings, self._info, first, self._tuning)

    def fault(self, kind: AlertKind, problem: str | None, now_s: float) -> list[Message]:
        return [self._alert(change) for change in self._alerts.fault(kind, problem, now_s)]

    def finish(self) -> None:
        if self._floor_watch:
            self._floor_watch.save()

    def report(self, findings: Findings, floor: Floor | None, now_s: float) -> list[Message]:
        """The messages of one step. `floor` is None where the stretch was too short to know it."""
        assert self._floor_watch is not None
        reports = [each for each in findings.reports if each.key in self._open or not self._is_spur(each)]
        messages: list[Message] = []
        changes = []
        for report in sorted(reports, key=lambda each: (each.start_s, each.offset_hz)):
            emission, threats = self._consider(report, reports)
            messages += self._announce(emission, report, now_s)
            for threat in threats:
                changes += self._alerts.see(threat, now_s, emission.id, emission.group)
        rise = self._floor_watch.step(floor, findings.floor_rise_db, findings.clipped_share > CLIPPED_SHARE, now_s)
        changes += self._alerts.step(findings, of_floor(findings, rise, self._center_hz), now_s)
        messages += map(self._alert, changes)
        return messages + [self._emission(self._open.pop(each.key), "end", each) for each in reports if each.is_over]

    def _is_spur(self, report: EmissionReport) -> bool:
        return any(selects(spur, report, (), self._center_hz, wholly=True) for spur in self._settings.ignored)

    def _consider(self, report: EmissionReport, others: list[EmissionReport]) -> tuple[_Open, list[Threat]]:
        settings, center_hz = self._settings, self._center_hz
        if report.key not in self._open:
            self._open[report.key] = _Open(next(self._ids), Trail(self._site, self._info.start_time, center_hz))
        emission = self._open[report.key]
        if report.evidence:
            emission.trail.snapshot(report.evidence)
            self._evidence[emission.id] = report.evidence
            self._evidence.move_to_end(emission.id)
            if len(self._evidence) > _EVIDENCE_KEPT:
                self._evidence.popitem(last=False)

        emission.taught = emission.trail.taught_name(report)
        threat = of_emission(report, emission.taught, others, center_hz, settings)
        is_unknown = (report.waveform and report.waveform.label == UNKNOWN) or (threat and threat.kind == "unknown")
        has_group = not emission.taught and (is_unknown or emission.trail.resembles_a_group(report))
        emission.group = emission.trail.group(report, is_settled(report)) if has_group else None
        threats = [threat] if threat else []
        if settings.rules or (threat and settings.allowed):
            labels = labels_of(report, emission.taught, emission.group)
            threats += broken_rules(report, emission.taught, labels, center_hz, settings)
            # A known jammer is not excused for looking like an allowed group.
            labels = labels_of(report, emission.taught, emission.group if is_unknown else None)
            if threats and any(selects(each, report, labels, center_hz, wholly=True) for each in settings.allowed):
                threats = []
        return emission, threats

    def _announce(self, emission: _Open, report: EmissionReport, now_s: float) -> list[Message]:
        """`start` for a new emission; `update` when a label or the group changes, and each second."""
        labels = (
            emission.taught or (report.waveform.label if report.waveform else None),
            report.jamming.label if report.jamming else None,
            emission.group,
        )
        is_new = not emission.sent
        is_stale = labels != emission.sent or now_s - emission.sent_s >= _UPDATE_EVERY_S
        if not is_new and (report.is_over or not is_stale):
            return []
        emission.sent_s, emission.sent = now_s, labels
        return [self._emission(emission, "start" if is_new else "update", report)]

    def _emission(self, emission: _Open, state: EmissionState, report: EmissionReport) -> Emission:
        waveform, jamming = report.waveform, report.jamming
        if emission.taught and waveform and jamming:
            waveform = msgspec.structs.replace(waveform, label=emission.taught)
            if jamming.label == UNKNOWN:
                jamming = msgspec.structs.replace(jamming, label=emission.taught)
        return Emission(
            **self._envelope(),
            id=emission.id,
            state=state,
            start_s=report.start_s,
            stop_s=report.stop_s,
            offset_hz=report.offset_hz,
            center_hz=None if self._center_hz is None else self._center_hz + report.offset_hz,
            bandwidth_hz=report.bandwidth_hz,
            power_dbfs=report.power_dbfs,
            snr_db=report.snr_db,
            waveform=waveform,
            jamming=jamming,
            group=emission.group,
        )

    def _alert(self, change: Change) -> Alert:
        alert = change.alert
        return Alert(
            **self._envelope(),
            id=alert.id,
            kind=alert.kind,
            state=change.state,
            emission=alert.emission,
            message=alert.message,
        )
