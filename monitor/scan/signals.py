"""One emission as a scan keeps it from visit to visit, in radio frequency."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from models.core.labels import UNKNOWN
from monitor.alerts.watch import TuningWatch
from monitor.capture.plan import View
from monitor.classify.report import EmissionReport, Key, Reception
from monitor.classify.takeover import VOICES
from monitor.schema.scan import Band

_VOICE_HZ = 25e3
_MOST_SHIFT, _MOST_WIDENING = 0.35, 2.5
# Fading moves a signal's level by this much between visits. One with another label must keep it more closely.
_SAME_LEVEL_DB, _SAME_LEVEL_RELABELLED_DB = 10.0, 3.0
_TAKEOVER_RATIO = 4.0
# A signal has ended once so many quick visits have missed it that it would have been on in three, or after so long.
_LEAST_MISSES, _EXPECTED_HITS, _SHORTEST_ABSENCE_S, _LONGEST_ABSENCE_S = 2, 3.0, 1.0, 10.0
_SURE_CONFIDENCE = 0.85
_VOTE_MEMORY = 0.8
_WEAK_VOTES = {UNKNOWN: 0.6, "carrier": 0.3}


def shared_hz(one: Band, other: Band) -> float:
    """Negative for bands that lie apart."""
    return min(one[1], other[1]) - max(one[0], other[0])


class Sight(NamedTuple):
    """A report, with its band as far as it is known to reach, and how well its visit shows that."""

    report: EmissionReport
    band_hz: Band
    view: View

    @property
    def width_hz(self) -> float:
        return max(self.band_hz[1] - self.band_hz[0], 1.0)

    @property
    def power(self) -> float:
        """Of the whole band, taking what lies outside the visit to be as dense as the rest."""
        return float(10 ** (self.report.power_dbfs / 10)) * self.width_hz / max(self.report.bandwidth_hz, 1.0)

    @property
    def label(self) -> str | None:
        return self.report.waveform.label if self.report.waveform else None

    def holds(self, part: "Sight") -> bool:
        """Whether the other is no more than a piece of it."""
        return shared_hz(self.band_hz, part.band_hz) > part.width_hz / 2 and part.power < 2 * self.power

    def has_overgrown(self, before: "Sight") -> bool:
        """Whether it is both far stronger and far wider than a steady signal was, which no fading explains."""
        is_wider = self.width_hz > max(_MOST_WIDENING * before.width_hz, _VOICE_HZ)
        is_whole = View.CUT not in (self.view, before.view) and not before.report.is_brief
        return is_whole and is_wider and self.power > _TAKEOVER_RATIO * before.power and before.report.duty > 0.9

    def is_like(self, other: "Sight") -> bool:
        """Whether the two may be one transmission, seen in different visits."""
        if bool(self.report.drowned) > bool(other.report.drowned):
            return False
        narrower_hz, wider_hz = sorted((self.width_hz, other.width_hz))
        is_relabelled = None not in (self.label, other.label) and self.label != other.label
        most = 10 ** ((_SAME_LEVEL_RELABELLED_DB if is_relabelled else _SAME_LEVEL_DB) / 10)
        ratio = self.power / other.power
        if View.CUT in (self.view, other.view):
            whole = other if self.view is View.CUT else self
            is_within = whole.view is View.CUT or whole.width_hz > wider_hz / _MOST_WIDENING
            ratio *= other.width_hz / self.width_hz
            return is_within and shared_hz(self.band_hz, other.band_hz) > 0 and 1 / 4 < ratio < 4
        shift_hz = abs(sum(self.band_hz) - sum(other.band_hz)) / 2
        # The band of a voice, or of a carrier, is whatever was sent just then.
        is_as_wide = wider_hz < max(_MOST_WIDENING * narrower_hz, _VOICE_HZ)
        return is_as_wide and shift_hz < max(_MOST_SHIFT * wider_hz, _VOICE_HZ / 10) and 1 / most < ratio < most


@dataclass(eq=False)
class Signal:
    """
    Attributes:
        key: What the reporter knows it by.
        sight: The latest of the best that any visit has had.
        watch, reception: Of that visit's tuning, at which it is reported between visits.
        tracks: Its key in each tuning that has tracked it.
        carried: Its sight when the latest long visit ended, if it has outlasted one.
        drowned: As in its reports, for one that took over a track between visits.
        ceiling: The most power that quick visits have lately found in its band.
        misses, long_misses: The quick visits since it was last heard, and the long ones since it was last tracked.
    """

    key: Key
    sight: Sight
    watch: TuningWatch
    reception: Reception
    start_s: float
    heard_s: float
    told_s: float = 0.0
    tracks: dict[TuningWatch, Key] = field(default_factory=dict)
    carried: Sight | None = None
    drowned: tuple[str, float] | None = None
    ceiling: float = 0.0
    misses: int = 0
    long_misses: int = 0
    visits: int = 0
    _votes: dict[str, tuple[float, EmissionReport]] = field(default_factory=dict)

    @property
    def band_hz(self) -> Band:
        return self.sight.band_hz

    @property
    def center_hz(self) -> float:
        """Of the tuning at which it is reported."""
        return self.reception.tuning.center_hz or 0.0

    @property
    def is_in_doubt(self) -> bool:
        report = self._labelled(self.sight.report)
        if report.waveform is None or not report.is_sure:
            return True
        is_disputed = report.waveform.label != self.sight.label
        return is_disputed or report.waveform.label == UNKNOWN or report.waveform.confidence < _SURE_CONFIDENCE

    def see(self, sight: Sight, watch: TuningWatch, reception: Reception, *, is_parked: bool) -> None:
        """Take in a track's report. A parked tuning sees enough to need no votes."""
        if sight.view < self.sight.view and watch is not self.watch:
            return
        if sight.view > self.sight.view or (is_parked and sight.report.is_sure):
            self._votes.clear()
        report, band_hz = replace(sight.report, evidence=None), sight.band_hz
        if sight.view is self.sight.view is View.CUT:
            band_hz = min(band_hz[0], self.band_hz[0]), max(band_hz[1], self.band_hz[1])
        elif (sight.label == "carrier" and self._labelled(report) is not report) or (
            sight.label in VOICES and 2 * sight.width_hz < self.sight.width_hz < _VOICE_HZ
        ):
            # A voice that pauses for most of a visit keeps its band.
            report, band_hz = replace(report, bandwidth_hz=self.sight.width_hz), self.band_hz
        self.sight, self.watch, self.reception = Sight(report, band_hz, sight.view), watch, reception

    def hear(self, stop_s: float) -> None:
        self.heard_s, self.misses = max(self.heard_s, stop_s), 0

    def is_absent(self, now_s: float) -> bool:
        absent_s = now_s - self.heard_s
        is_overdue = self.misses * self.sight.report.duty >= _EXPECTED_HITS or absent_s >= _LONGEST_ABSENCE_S
        return self.misses >= _LEAST_MISSES and absent_s >= _SHORTEST_ABSENCE_S and is_overdue

    def carry(self) -> None:
        """It has outlasted a long visit. Each sees little, so the labels are those that the visits agree on."""
        self.carried, self.ceiling, report = self.sight, max(self.ceiling, self.sight.power), self.sight.report
        self.visits += 1
        self._votes = {label: (_VOTE_MEMORY * weight, each) for label, (weight, each) in self._votes.items()}
        if report.waveform:
            weight = self._votes.get(report.waveform.label, (0.0,))[0]
            self._votes[report.waveform.label] = weight + _weight(report), report

    def told(self, report: EmissionReport, center_hz: float, *, is_over: bool) -> EmissionReport:
        """A report of it as the reporter is to get it, at a tuning with this centre."""
        sight, power_dbfs = self.sight, self.sight.report.power_dbfs
        if sight.view is View.CUT:
            power_dbfs = round(10 * math.log10(sight.power), 2)
        return replace(
            self._labelled(report),
            key=self.key,
            is_over=is_over,
            start_s=round(self.start_s, 7),
            stop_s=round(self.heard_s, 7),
            offset_hz=round(sum(sight.band_hz) / 2 - center_hz, 1),
            bandwidth_hz=round(sight.band_hz[1] - sight.band_hz[0], 1),
            power_dbfs=power_dbfs,
            drowned=report.drowned or self.drowned,
        )

    def _labelled(self, report: EmissionReport) -> EmissionReport:
        weight, leader = max(self._votes.values(), key=lambda each: each[0], default=(0.0, report))
        own = (
            self._votes.get(report.waveform.label, (0.0,))[0] + _VOTE_MEMORY * _weight(report) if report.waveform else 0
        )
        if own > weight or leader is report:
            return report
        return replace(
            report,
            waveform=leader.waveform,
            jamming=leader.jamming,
            is_sure=leader.is_sure,
            is_rejected=leader.is_rejected,
        )


def _weight(report: EmissionReport) -> float:
    """A known label that is sure outweighs what one poor snapshot, or a pause in speech, can give."""
    assert report.waveform is not None
    weight = _WEAK_VOTES.get(report.waveform.label, report.waveform.confidence)
    return weight if report.is_sure else weight / 3
