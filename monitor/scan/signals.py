"""One emission as a scan keeps it from visit to visit, in radio frequency."""

import math
from dataclasses import dataclass, field, replace
from typing import NamedTuple

from models.core.labels import UNKNOWN
from monitor.alerts.watch import TuningWatch
from monitor.capture.plan import View
from monitor.classify.report import EmissionReport, Key, Reception
from monitor.schema.scan import Band

_VOICE_HZ = 25e3
_MOST_SHIFT, _MOST_WIDENING = 0.35, 2.5
# Fading moves a signal's level by this much between visits. One with another label must keep it more closely.
_SAME_LEVEL_DB, _SAME_LEVEL_RELABELLED_DB = 10.0, 3.0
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
        is_carried: It has outlasted a visit.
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
    is_carried: bool = False
    ceiling: float = 0.0
    misses: int = 0
    long_misses: int = 0
    visits: int = 0
    _votes: dict[str, tuple[float, EmissionReport]] = field(default_factory=dict)

    @property
    def band_hz(self) -> Band:
        return self.sight.band_hz

    @property
    def is_in_doubt(self) -> bool:
        report = self._labelled(self.sight.report)
        if report.waveform is None or not report.is_sure:
            return True
        is_disputed = report.waveform.label != self.sight.label
        return is_disputed or report.waveform.label == UNKNOWN or report.waveform.confidence < _SURE_CONFIDENCE

    def see(self, sight: Sight, watch: TuningWatch, reception: Reception) -> None:
        """A voice that pauses for a whole visit keeps its band."""
        if sight.label == "carrier" and self._labelled(sight.report) is not sight.report:
            sight = sight._replace(band_hz=self.band_hz, report=replace(sight.report, bandwidth_hz=self.sight.width_hz))
        if sight.view is self.sight.view is View.CUT:
            low_hz, high_hz = zip(sight.band_hz, self.band_hz, strict=True)
            sight = sight._replace(band_hz=(min(low_hz), max(high_hz)))
        if sight.view >= self.sight.view or watch is self.watch:
            if sight.view > self.sight.view:
                self._votes.clear()
            self.sight, self.watch, self.reception = (
                sight._replace(report=replace(sight.report, evidence=None)),
                watch,
                reception,
            )

    def hear(self, stop_s: float) -> None:
        self.heard_s, self.misses = max(self.heard_s, stop_s), 0

    def vote(self) -> None:
        """A long visit has ended. Each sees little, so the labels are those that the visits agree on."""
        self.visits += 1
        report = self.sight.report
        self._votes = {label: (_VOTE_MEMORY * weight, each) for label, (weight, each) in self._votes.items()}
        if report.waveform:
            weight = self._votes.get(report.waveform.label, (0.0,))[0]
            self._votes[report.waveform.label] = weight + _weight(report), report

    def forget_votes(self) -> None:
        self._votes.clear()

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
