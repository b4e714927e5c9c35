"""Turning what the analysis finds into emission and alert messages."""

import itertools
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import msgspec

from models.labels import UNKNOWN
from monitor.alerts import Alerts, Change
from monitor.analysis.floor import Floor
from monitor.analysis.sighting import Evidence, Sighting
from monitor.analysis.stretch import CLIPPED_SHARE, Findings
from monitor.messages import Alert, AlertKind, Emission, EmissionState, Message, OpenAlert
from monitor.selection import labels_of, selects, warn_of_idle
from monitor.settings import Settings
from monitor.site import Site
from monitor.site.floor_watch import FloorWatch
from monitor.site.naming import Trail
from monitor.sources.options import SourceOptions, Tuning
from monitor.stream import Block, StreamInfo
from monitor.threats import Threat, broken_rules, is_settled, of_emission, of_floor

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
        tuning: Callable[[], Tuning | SourceOptions | None],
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
        sightings = [each for each in findings.sightings if each.key in self._open or not self._is_spur(each)]
        messages: list[Message] = []
        changes = []
        for sighting in sorted(sightings, key=lambda each: (each.start_s, each.offset_hz)):
            emission, threats = self._consider(sighting, sightings)
            messages += self._announce(emission, sighting, now_s)
            for threat in threats:
                changes += self._alerts.see(threat, now_s, emission.id, emission.group)
        rise = self._floor_watch.step(floor, findings.floor_rise_db, findings.clipped_share > CLIPPED_SHARE, now_s)
        changes += self._alerts.step(findings, of_floor(findings, rise, self._center_hz), now_s)
        messages += map(self._alert, changes)
        return messages + [self._emission(self._open.pop(each.key), "end", each) for each in sightings if each.is_over]

    def _is_spur(self, sighting: Sighting) -> bool:
        return any(selects(spur, sighting, (), self._center_hz, wholly=True) for spur in self._settings.ignored)

    def _consider(self, sighting: Sighting, others: list[Sighting]) -> tuple[_Open, list[Threat]]:
        settings, center_hz = self._settings, self._center_hz
        if sighting.key not in self._open:
            self._open[sighting.key] = _Open(next(self._ids), Trail(self._site, self._info.start_time, center_hz))
        emission = self._open[sighting.key]
        if sighting.evidence:
            emission.trail.look(sighting.evidence)
            self._evidence[emission.id] = sighting.evidence
            self._evidence.move_to_end(emission.id)
            if len(self._evidence) > _EVIDENCE_KEPT:
                self._evidence.popitem(last=False)

        emission.taught = emission.trail.taught_name(sighting)
        threat = of_emission(sighting, emission.taught, others, center_hz, settings)
        is_unknown = (sighting.waveform and sighting.waveform.label == UNKNOWN) or (threat and threat.kind == "unknown")
        has_group = not emission.taught and (is_unknown or emission.trail.resembles_a_group(sighting))
        emission.group = emission.trail.group(sighting, is_settled(sighting)) if has_group else None
        threats = [threat] if threat else []
        if settings.rules or (threat and settings.allowed):
            labels = labels_of(sighting, emission.taught, emission.group)
            threats += broken_rules(sighting, emission.taught, labels, center_hz, settings)
            # A known jammer is not excused for looking like an allowed group.
            labels = labels_of(sighting, emission.taught, emission.group if is_unknown else None)
            if threats and any(selects(each, sighting, labels, center_hz, wholly=True) for each in settings.allowed):
                threats = []
        return emission, threats

    def _announce(self, emission: _Open, sighting: Sighting, now_s: float) -> list[Message]:
        """`start` for a new emission; `update` when a label or the group changes, and each second."""
        labels = (
            emission.taught or (sighting.waveform.label if sighting.waveform else None),
            sighting.jamming.label if sighting.jamming else None,
            emission.group,
        )
        is_new = not emission.sent
        is_stale = labels != emission.sent or now_s - emission.sent_s >= _UPDATE_EVERY_S
        if not is_new and (sighting.is_over or not is_stale):
            return []
        emission.sent_s, emission.sent = now_s, labels
        return [self._emission(emission, "start" if is_new else "update", sighting)]

    def _emission(self, emission: _Open, state: EmissionState, sighting: Sighting) -> Emission:
        waveform, jamming = sighting.waveform, sighting.jamming
        if emission.taught and waveform and jamming:
            waveform = msgspec.structs.replace(waveform, label=emission.taught)
            if jamming.label == UNKNOWN:
                jamming = msgspec.structs.replace(jamming, label=emission.taught)
        return Emission(
            **self._envelope(),
            id=emission.id,
            state=state,
            start_s=sighting.start_s,
            stop_s=sighting.stop_s,
            offset_hz=sighting.offset_hz,
            center_hz=None if self._center_hz is None else self._center_hz + sighting.offset_hz,
            bandwidth_hz=sighting.bandwidth_hz,
            power_dbfs=sighting.power_dbfs,
            snr_db=sighting.snr_db,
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
