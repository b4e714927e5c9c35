"""How far one emission has been measured, and when it is due again."""

from dataclasses import replace

from models.measure import Measurement
from models.measure.parameters import LEAST_TIME_BANDWIDTH, TIME_BANDWIDTH
from models.measure.protocols import fm_broadcast
from models.measure.rds import MOST_S, StationName
from monitor.classify.report import EmissionReport

# The first look comes when the emission is long enough for its width, but within these times.
_SOONEST_S, _LATEST_S = 0.2, 1.0
# The next comes when it is so many times as old or, at its end, at least so many.
_GROWTH, _LAST_GROWTH = 4.0, 1.2
# A narrow signal has its sync words further apart.
_MOST_FULL_LOOKS, _MOST_NARROW_LOOKS, _NARROW_HZ = 2, 3, 50e3
_CHANGED_WIDTH_RATIO = 2.0
_PLAIN_LABELS = ("carrier", "noise")
# A station sends its whole name about once a second.
_MOST_LISTENING_S = 6.0


class Progress:
    """
    Attributes:
        may_inherit: It has been neither measured nor looked for among earlier emissions.
        is_inherited: Its measurement is that of earlier emissions like it.
        has_full_look: It has been measured over as many samples as a measurement takes.
        listened_to_s: The stream time up to which its RDS has been read.
    """

    def __init__(self) -> None:
        self.measurement = Measurement()
        self.may_inherit, self.is_inherited = True, False
        self.listened_to_s = 0.0
        self.station = StationName()
        self._age_s = self._listened_s = 0.0
        self._full_looks = 0
        self._label: str | None = None
        self._bandwidth_hz = 0.0

    @property
    def is_new(self) -> bool:
        return not self._age_s

    @property
    def has_full_look(self) -> bool:
        return self._full_looks > 0

    def has_changed(self, report: EmissionReport) -> bool:
        """Whether its label or its width is no longer what was measured, so that it may be another signal."""
        label, ratio = report.waveform and report.waveform.label, report.bandwidth_hz / (self._bandwidth_hz or 1)
        is_relabelled = self._label is not None and label != self._label
        return not self.is_new and (is_relabelled or not 1 / _CHANGED_WIDTH_RATIO < ratio < _CHANGED_WIDTH_RATIO)

    def is_due(self, report: EmissionReport, now_s: float, held_s: float) -> bool:
        """`held_s` is how long samples are sure to stay in the history."""
        age_s, width_hz = report.duration_s, report.bandwidth_hz
        if age_s * width_hz < LEAST_TIME_BANDWIDTH:
            return False
        if self.is_new:
            first_s = min(max(TIME_BANDWIDTH / width_hz, _SOONEST_S), _LATEST_S, held_s)
            return report.is_over or now_s - report.start_s >= first_s
        is_ending = report.is_over or now_s - report.stop_s > held_s / 2
        if self.has_changed(report):
            return is_ending or age_s >= _LAST_GROWTH * self._age_s
        is_plain = self._label in _PLAIN_LABELS and not is_ending
        is_known = self.measurement.protocol or (self.has_full_look and self.measurement.is_conclusive)
        most = _MOST_NARROW_LOOKS if width_hz < _NARROW_HZ else _MOST_FULL_LOOKS
        if self.is_inherited or is_plain or is_known or self._full_looks >= most:
            return False
        return age_s >= (_LAST_GROWTH if is_ending else _GROWTH) * self._age_s

    def note(self, report: EmissionReport, found: Measurement, *, is_inherited: bool = False) -> None:
        """A later look replaces an earlier one, unless it found less of the same signal."""
        if self.has_changed(report):
            self.measurement, self._full_looks = Measurement(), 0
        before = self.measurement.parameters
        if found.protocol or len(found.parameters) >= len(before):
            self.measurement = found
        self._age_s, self._bandwidth_hz, self.is_inherited = report.duration_s, report.bandwidth_hz, is_inherited
        self._label, self.may_inherit = report.waveform.label if report.waveform else None, False
        self._full_looks += report.duration_s * report.bandwidth_hz >= TIME_BANDWIDTH

    def is_listening_due(self, report: EmissionReport, held_s: float) -> bool:
        """Whether it is an FM station that has not given its name, and has sent enough since it was last read."""
        if self.measurement.protocol != fm_broadcast.MATCHER.name or self.measurement.station is not None:
            return False
        new_s = report.stop_s - max(self.listened_to_s, report.start_s)
        return self._listened_s < _MOST_LISTENING_S and (report.is_over or new_s >= min(MOST_S / 2, held_s))

    def note_listening(self, report: EmissionReport, duration_s: float) -> None:
        self.listened_to_s, self._listened_s = report.stop_s, self._listened_s + duration_s
        self.measurement = replace(self.measurement, station=self.station.text or None)

    def final(self, report: EmissionReport) -> Measurement:
        """Without a count of bursts, unless the look that made it saw them all."""
        parameters = self.measurement.parameters
        if "bursts" in parameters and report.duration_s > self._age_s:
            return replace(self.measurement, parameters={k: v for k, v in parameters.items() if k != "bursts"})
        return self.measurement
