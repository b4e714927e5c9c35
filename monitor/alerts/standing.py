"""One cause, one alert: when a threat raises an alert, renews one, and lets it clear.

Timers run in observed time: an alert ages only while samples come from its part of the spectrum.
"""

import itertools
from collections import deque
from dataclasses import dataclass

import msgspec

from monitor.alerts.threats import Threat
from monitor.classify.report import Reception
from monitor.core.calibration import format_power, to_dbm
from monitor.schema.messages import AlertKind, AlertState, OpenAlert
from monitor.schema.settings import Band

_FLOOR_RISE_S = 0.2
# How long an alert stands after its cause was last seen. A cause that comes back makes it stand longer.
_HOLD_S: dict[AlertKind, float] = {
    "unknown": 60.0,
    "jamming": 10.0,
    "rule": 10.0,
    "new-emitter": 10.0,
    "floor-rise": 1.0,
    "overload": 10.0,
    "overrun": 10.0,
}
_LONGEST_HOLD_S = 3600.0
_MOST_REMEMBERED = 256
# A group in a second band may be a second transmitter. In yet more, it is one that wanders.
_MOST_PER_GROUP = 2


@dataclass(frozen=True)
class Change:
    alert: OpenAlert
    state: AlertState


def _is_same_band(one: Band, other: Band) -> bool:
    shared = min(one[1], other[1]) - max(one[0], other[0])
    return shared > 0.4 * (max(one[1], other[1]) - min(one[0], other[0]))


@dataclass(eq=False)
class _Cause:
    """`seen_s` is in observed time. `watched_hz` must be in the span for it to age; None is in any."""

    alert: OpenAlert
    threat: Threat
    seen_s: float
    hold_s: float
    emission: int | None
    group: str | None
    watched_hz: float | None

    def matches(self, threat: Threat, emission: int | None, group: str | None) -> bool:
        if (threat.kind, threat.rule) != (self.threat.kind, self.threat.rule):
            return False
        if (
            threat.band_hz is None
            or self.threat.band_hz is None
            or (emission is not None and emission == self.emission)
        ):
            return True
        if threat.kind in ("jamming", "floor-rise"):
            # One attack is one alert, though it is reported in pieces.
            return min(threat.band_hz[1], self.threat.band_hz[1]) > max(threat.band_hz[0], self.threat.band_hz[0])
        return group == self.group and _is_same_band(threat.band_hz, self.threat.band_hz)


class Alerts:
    """For each step call `observe`, then `see` for each threat, and then `step`."""

    def __init__(self) -> None:
        self._ids = itertools.count(1)
        self._standing: list[_Cause] = []
        self._past: deque[_Cause] = deque(maxlen=_MOST_REMEMBERED)
        self._faults: dict[AlertKind, OpenAlert] = {}
        self._risen_s = self._observed_s = 0.0
        self._reception: Reception | None = None
        self._crowded_out: str | None = None

    @property
    def standing(self) -> tuple[OpenAlert, ...]:
        return (*(cause.alert for cause in self._standing), *self._faults.values())

    def observe(self, reception: Reception) -> None:
        if self._reception and self._reception.tuning != reception.tuning:
            self._risen_s = 0.0
        self._reception = reception
        self._observed_s += reception.duration_s
        for cause in self._standing:
            if not self._is_in_view(cause):
                cause.seen_s += reception.duration_s

    def step(self, floor: Threat | None) -> list[Change]:
        """The receiver's own alerts after a step, and those that have run out."""
        assert self._reception is not None
        changes, reception, now_s = [], self._reception, self._observed_s
        self._risen_s = self._risen_s + reception.duration_s if floor else 0.0
        if floor and self._risen_s >= _FLOOR_RISE_S:
            changes += self.see(floor)
        if reception.is_clipped:
            text = f"{reception.clipped_share:.1%} of the samples are clipped, so results are suspect. Lower the gain."
            changes += self.see(Threat("overload", text))
        if text_of_overrun := reception.overrun or self._crowded_out:
            changes += self.see(Threat("overrun", text_of_overrun))
        self._crowded_out = None

        expired = [cause for cause in self._standing if now_s - cause.seen_s > cause.hold_s]
        self._standing = [cause for cause in self._standing if cause not in expired]
        self._past.extend(expired)
        return changes + [Change(cause.alert, "cleared") for cause in expired]

    def fault(self, kind: AlertKind, problem: str | None, now_s: float) -> list[Change]:
        """An alert that stands until None clears it. A source's new problem replaces the old; a disk's does not."""
        before = self._faults.get(kind)
        if before and problem is not None and (kind == "storage" or problem == before.message):
            return []
        changes = [Change(self._faults.pop(kind), "cleared")] if before else []
        if problem is not None:
            self._faults[kind] = OpenAlert(next(self._ids), kind, round(now_s, 7), None, problem)
            changes.append(Change(self._faults[kind], "raised"))
        return changes

    def see(self, threat: Threat, emission: int | None = None, group: str | None = None) -> list[Change]:
        assert self._reception is not None
        now_s, watched_hz = self._observed_s, self._watched_hz(threat)
        group = group if threat.kind == "unknown" else None
        # A cause that is wider than the span is met again at other tunings.
        near = self._standing if threat.band_hz else filter(self._is_in_view, self._standing)
        cause = next((cause for cause in near if cause.matches(threat, emission, group)), None)
        if cause is None and group:
            fellows = [cause for cause in self._standing if cause.group == group]
            cause = min(fellows, key=lambda each: each.seen_s) if len(fellows) >= _MOST_PER_GROUP else None
        if cause:
            cause.hold_s = max(cause.hold_s, min(3 * (now_s - cause.seen_s), _LONGEST_HOLD_S))
            cause.seen_s, cause.threat, cause.emission, cause.group = now_s, threat, emission, group
            cause.watched_hz = watched_hz
            return []
        # Counted by kind, so that a busy rule cannot crowd out a jammer.
        if sum(cause.threat.kind == threat.kind for cause in self._standing) >= _MOST_REMEMBERED:
            self._crowded_out = f"{_MOST_REMEMBERED} {threat.kind} alerts stand already, so no more are raised."
            return []
        away_s = min(
            (
                now_s - cause.seen_s
                for cause in self._past
                if threat.band_hz and (cause.matches(threat, emission, group) or (group and cause.group == group))
            ),
            default=0,
        )
        hold_s = max(_HOLD_S[threat.kind], 3 * away_s if 3 * away_s <= _LONGEST_HOLD_S else 0)
        text = f"{threat.text} It is in the group {group}." if group else threat.text
        alert = OpenAlert(next(self._ids), threat.kind, round(self._reception.stream_s, 7), emission, text)
        if subject := threat.subject:
            center_hz = self._reception.tuning.center_hz
            center_hz = None if center_hz is None else center_hz + subject.offset_hz
            power_dbm = to_dbm(subject.power_dbfs, self._reception.tuning.front_end.dbm_offset_db)
            if subject.power_dbfs is not None and (power_dbm is not None or threat.kind == "rule"):
                text += f" Its power is {format_power(subject.power_dbfs, power_dbm, 0)}."
            facts = subject._asdict() | {"center_hz": center_hz, "power_dbm": power_dbm}
            alert = msgspec.structs.replace(alert, message=text, **facts)
        self._standing.append(_Cause(alert, threat, now_s, hold_s, emission, group, watched_hz))
        return [Change(alert, "raised")]

    def _watched_hz(self, threat: Threat) -> float | None:
        """An overload or overrun is the sensor's, wherever it is tuned. A rise of the floor belongs to the span."""
        span_hz = self._reception.tuning.span_hz if self._reception else None
        if span_hz is None or threat.kind in ("overload", "overrun"):
            return None
        return min(max(sum(threat.band_hz or span_hz) / 2, span_hz[0]), span_hz[1])

    def _is_in_view(self, cause: _Cause) -> bool:
        span_hz = self._reception.tuning.span_hz if self._reception else None
        return cause.watched_hz is None or (span_hz is not None and span_hz[0] <= cause.watched_hz <= span_hz[1])
