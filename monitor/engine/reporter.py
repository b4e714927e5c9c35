"""Turning the findings of each step into emission and alert messages."""

import itertools
import uuid
from collections import OrderedDict
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import msgspec

from models.core.labels import UNKNOWN
from models.measure import Measurement
from monitor.alerts.harm import Harm
from monitor.alerts.newcomers import Newcomers
from monitor.alerts.selection import Tags, labels_of, selectors_of, selects, warn_of_idle
from monitor.alerts.standing import Alerts, Change
from monitor.alerts.threats import Threat, broken_rules, is_settled, of_harm
from monitor.alerts.watch import TuningWatch
from monitor.classify.report import EmissionReport, Evidence, Findings, Key, Reception
from monitor.core.calibration import to_dbm
from monitor.core.stream import StreamInfo, Tuning, timestamp
from monitor.schema.emitter_names import emitter_number
from monitor.schema.messages import Alert, AlertKind, Emission, EmissionState, Message, OpenAlert
from monitor.schema.settings import Settings
from monitor.site import Site
from monitor.site.naming import Facts, Trail

_UPDATE_EVERY_S = 1.0
_EVIDENCE_KEPT = 200


class Moment(NamedTuple):
    stream_s: float
    epoch_s: float | None


@dataclass
class _Open:
    """An emission that has not ended. `sent` are the labels, the group and the protocol of its latest message.

    `epoch_s` is the clock as it stood at its start, which later drift must not move.
    """

    id: int
    trail: Trail
    epoch_s: float | None
    taught: str | None = None
    group: str | None = None
    measurement: Measurement = field(default_factory=Measurement)
    sent: tuple[str | None, ...] = ()
    sent_s: float = 0.0


class Reporter:
    def __init__(self, settings: Settings, info: StreamInfo, site: Site, classes: Iterable[str]) -> None:
        self._settings, self._info, self._site = settings, info, site
        self._run = uuid.uuid4().hex[:12]
        self._seq, self._ids = itertools.count(), itertools.count(1)
        self._sent_s = 0.0
        self._alerts = Alerts()
        self._open: dict[Key, _Open] = {}
        self._before_amendment: set[Key] = set()
        self._evidence: OrderedDict[int, Evidence] = OrderedDict()
        self._center_hz, self._dbm_offset_db = info.center_hz, info.dbm_offset_db
        self._watch: TuningWatch | None = None
        warn_of_idle(settings, (*site.taught, *classes), info)
        site.begin_run({emitter_number(name) for each in selectors_of(settings) for name in each.emitters})
        self._newcomers = Newcomers(settings.new_emitter_rules, site.emitter_store)

    @property
    def standing(self) -> tuple[OpenAlert, ...]:
        return self._alerts.standing

    def evidence(self, emission_id: int) -> Evidence | None:
        return self._evidence.get(emission_id)

    def envelope(self, now: Moment) -> dict[str, Any]:
        """The fields that every message has. It takes the next `seq`, and `stream_s` never runs backwards."""
        self._sent_s = max(self._sent_s, now.stream_s)
        return {
            "sensor": self._settings.sensor,
            "run": self._run,
            "seq": next(self._seq),
            "stream_s": round(self._sent_s, 7),
            "time": timestamp(now.epoch_s, self._sent_s),
        }

    def new_watch(self, tuning: Tuning) -> TuningWatch:
        return TuningWatch(self._site, self._settings, self._info, tuning)

    def retune(self, tuning: Tuning, watch: TuningWatch) -> None:
        """Call it before the first step, and after each change of settings."""
        self._center_hz, self._watch = tuning.center_hz, watch
        self._dbm_offset_db = tuning.front_end.dbm_offset_db

    def amend(self, settings: Settings) -> None:
        self._settings, self._before_amendment = settings, set(self._open)

    def fault(self, kind: AlertKind, problem: str | None, now: Moment) -> list[Message]:
        return [self._alert(change, now) for change in self._alerts.fault(kind, problem, now.stream_s)]

    def save(self) -> None:
        """Hand to the site what was learnt at the present tuning."""
        if self._watch:
            self._watch.save()

    def report(self, findings: Findings, measured: Mapping[Key, Measurement]) -> list[Message]:
        """The messages of one step."""
        assert self._watch is not None
        reception = findings.reception
        now = Moment(reception.stream_s, reception.epoch_s)
        reports = [each for each in findings.reports if each.key in self._open or not self._is_spur(each)]
        reports = [self._end_if_now_ignored(each) for each in reports] if self._before_amendment else reports
        others = reports + [each for each in findings.remembered if not self._is_spur(each)]
        messages: list[Message] = []
        changes = []
        self._alerts.observe(reception)
        self._newcomers.observe(reception)
        harm = self._watch.harm(findings, reports, others)
        for report in sorted(reports, key=lambda each: (each.start_s, each.offset_hz)):
            emission, threats = self._consider(report, measured[report.key], harm.get(report.key), others, reception)
            messages += self._announce(emission, report, now)
            for threat in threats:
                changes += self._alerts.see(threat, emission.id, emission.group)
        changes += self._alerts.step(self._watch.floor(findings))
        messages += [self._alert(change, now) for change in changes]
        return messages + [
            self._emission(self._open.pop(each.key), "end", each, now) for each in reports if each.is_over
        ]

    def _end_if_now_ignored(self, report: EmissionReport) -> EmissionReport:
        is_ignored = report.key in self._before_amendment and self._is_spur(report)
        self._before_amendment.discard(report.key)
        return replace(report, is_over=True) if is_ignored else report

    def _is_spur(self, report: EmissionReport) -> bool:
        return any(selects(spur, report, Tags(), self._center_hz, wholly=True) for spur in self._settings.ignored)

    def _consider(
        self,
        report: EmissionReport,
        measurement: Measurement,
        harm: Harm | None,
        others: list[EmissionReport],
        reception: Reception,
    ) -> tuple[_Open, list[Threat]]:
        assert self._watch is not None
        settings, center_hz = self._settings, self._center_hz
        if report.key not in self._open:
            self._open[report.key] = _Open(next(self._ids), Trail(self._site), reception.epoch_s)
        emission = self._open[report.key]
        emission.measurement = measurement
        if report.evidence:
            emission.trail.add_evidence(report.evidence)
            self._evidence[emission.id] = report.evidence
            self._evidence.move_to_end(emission.id)
            if len(self._evidence) > _EVIDENCE_KEPT:
                self._evidence.popitem(last=False)

        facts = Facts(report, reception, measurement, harm is not None)
        emission.trail.identify(facts, is_urgent=is_settled(report) or bool(harm or self._site.taught))
        emission.taught = emission.trail.taught_name(report)
        if harm:
            threat: Threat | None = of_harm(report, harm, emission.taught, center_hz)
        else:
            threat = None if emission.taught else self._watch.unknown(report, others, center_hz)
        is_new_jammer = harm and report.jamming and report.jamming.label == UNKNOWN
        is_unknown = (report.waveform and report.waveform.label == UNKNOWN) or is_new_jammer
        has_group = not emission.taught and (is_unknown or emission.trail.resembles_a_group(report))
        emission.group = emission.trail.group(report, is_settled(report), reception.epoch_s) if has_group else None
        threats = [threat] if threat else []
        if settings.rules or settings.new_emitter_rules or (threat and settings.allowed):
            labels = labels_of(report, emission.taught, emission.group)
            power_dbm = to_dbm(report.power_dbfs, self._dbm_offset_db)
            tags = Tags(labels, measurement.protocol, emission.trail.emitter_name, power_dbm)
            threats += broken_rules(report, emission.taught, tags, center_hz, settings)
            threats += self._newcomers.threats(emission.trail, report, tags, emission.taught)
            # A known jammer is not excused for looking like an allowed group.
            tags = tags._replace(labels=labels_of(report, emission.taught, emission.group if is_unknown else None))
            if threats and any(selects(each, report, tags, center_hz, wholly=True) for each in settings.allowed):
                threats = []
        return emission, threats

    def _announce(self, emission: _Open, report: EmissionReport, now: Moment) -> list[Message]:
        """`start` for a new emission; `update` when a label or another name of it changes, and each second."""
        labels = (
            emission.taught or (report.waveform.label if report.waveform else None),
            report.jamming.label if report.jamming else None,
            emission.group,
            emission.measurement.protocol,
            emission.measurement.station,
            emission.trail.emitter_name,
        )
        is_new = not emission.sent
        is_stale = labels != emission.sent or now.stream_s - emission.sent_s >= _UPDATE_EVERY_S
        if not is_new and (report.is_over or not is_stale):
            return []
        emission.sent_s, emission.sent = now.stream_s, labels
        return [self._emission(emission, "start" if is_new else "update", report, now)]

    def _emission(self, emission: _Open, state: EmissionState, report: EmissionReport, now: Moment) -> Emission:
        waveform, jamming = report.waveform, report.jamming
        if emission.taught and waveform and jamming:
            waveform = msgspec.structs.replace(waveform, label=emission.taught)
            if jamming.label == UNKNOWN:
                jamming = msgspec.structs.replace(jamming, label=emission.taught)
        return Emission(
            **self.envelope(now),
            id=emission.id,
            state=state,
            start_s=report.start_s,
            stop_s=report.stop_s,
            offset_hz=report.offset_hz,
            center_hz=None if self._center_hz is None else self._center_hz + report.offset_hz,
            bandwidth_hz=report.bandwidth_hz,
            power_dbfs=report.power_dbfs,
            power_dbm=to_dbm(report.power_dbfs, self._dbm_offset_db),
            snr_db=report.snr_db,
            waveform=waveform,
            jamming=jamming,
            group=emission.group,
            merges=report.merges,
            protocol=emission.measurement.protocol,
            protocol_evidence=emission.measurement.evidence,
            station=emission.measurement.station,
            parameters=emission.measurement.parameters,
            emitter=emission.trail.emitter_name,
            pause_s=emission.trail.pause_s,
            start_time=timestamp(emission.epoch_s, report.start_s),
        )

    def _alert(self, change: Change, now: Moment) -> Alert:
        alert = change.alert
        return Alert(
            **self.envelope(now),
            id=alert.id,
            kind=alert.kind,
            state=change.state,
            emission=alert.emission,
            message=alert.message,
            center_hz=alert.center_hz,
            offset_hz=alert.offset_hz,
            bandwidth_hz=alert.bandwidth_hz,
            power_dbfs=alert.power_dbfs,
            power_dbm=alert.power_dbm,
            label=alert.label,
        )
