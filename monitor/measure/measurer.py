"""Cutting the emissions that are due out of the history, and measuring them."""

from collections import deque
from collections.abc import Sequence

from models.measure import Excerpt, Measurement, measure_excerpt
from models.measure.rds import GROUP_S
from monitor.classify.report import EmissionReport, Findings, Key
from monitor.core.iq_history import Segment
from monitor.measure.budget import LISTENING_CAPACITY, MEASURING_CAPACITY, Budget
from monitor.measure.memory import Memory
from monitor.measure.progress import Progress

# Half of what the history holds, which leaves room for a step.
_HELD_SAMPLES, _HELD_S = 1 << 22, 60.0
# An emission's start and end are known to a row of the spectrogram, or for packets to a short row.
_MARGIN_S, _MARGIN_SAMPLES, _PACKET_MARGIN_S = 0.0005, 256, 40e-6
_STEADY_DUTY, _SURE, _WEAK_DB = 0.97, 0.8, 8.0


def _excerpt(segments: Sequence[Segment], report: EmissionReport, since_s: float, is_repeat: bool) -> Excerpt | None:
    """What the emission sent after `since_s`, from the segment that holds most of it."""
    rate_hz = segments[-1].facts.sample_rate_hz
    margin_s = _PACKET_MARGIN_S if report.is_brief else max(_MARGIN_S, _MARGIN_SAMPLES / rate_hz)
    start_s, stop_s = max(since_s, report.start_s - margin_s), report.stop_s + margin_s
    spans = [
        (max(each.index_at(start_s), each.start), min(each.index_at(stop_s), each.stop), each) for each in segments
    ]
    start, stop, segment = max(spans, key=lambda span: span[1] - span[0])
    if stop <= start:
        return None
    return Excerpt(
        lambda first, last: segment.read(start + first, start + last),
        stop - start,
        rate_hz,
        report.offset_hz,
        report.bandwidth_hz,
        has_pauses=report.duty < _STEADY_DUTY or report.is_narrow,
        prefers_latest=is_repeat,
    )


class Measurer:
    """Call `measure` with the findings of each step, in order."""

    def __init__(self) -> None:
        self._budget, self._listening_budget = Budget(MEASURING_CAPACITY), Budget(LISTENING_CAPACITY)
        self._memory = Memory()
        # The track and the protocol of the latest emissions that ended with one.
        self._ended: deque[tuple[int, str]] = deque(maxlen=64)
        self._open: dict[Key, Progress] = {}

    def measure(self, findings: Findings) -> dict[Key, Measurement]:
        """What is known so far of each emission that the step reports."""
        self._budget.earn(findings)
        self._listening_budget.earn(findings)
        reception, reports = findings.reception, findings.reports
        center_hz = reception.tuning.center_hz or 0.0
        held_s = min(_HELD_SAMPLES / reception.tuning.sample_rate_hz, _HELD_S)
        self._open |= {report.key: Progress() for report in reports if report.key not in self._open}
        due = [each for each in reports if self._open[each.key].is_due(each, reception.stream_s, held_s)]
        # Where the budget does not reach, the weak and the already measured go without.
        for report in sorted(due, key=lambda each: (not self._open[each.key].is_new, -each.power_dbfs)):
            self._look(report, findings, center_hz)
        measured = {}
        for report in reports:
            progress = self._open[report.key]
            if progress.is_listening_due(report, held_s) and not self._listening_budget.is_spent:
                self._listen(report, findings.segments)
            measured[report.key] = progress.final(report)
            if report.is_over:
                self._end(report, center_hz)
        return measured

    def _end(self, report: EmissionReport, center_hz: float) -> None:
        progress = self._open.pop(report.key)
        if not (progress.is_new or progress.is_inherited):
            self._memory.note(report, center_hz, progress.measurement)
        if progress.measurement.protocol:
            self._ended.append((report.key[0], progress.measurement.protocol))

    def _look(self, report: EmissionReport, findings: Findings, center_hz: float) -> None:
        progress, waveform = self._open[report.key], report.waveform
        if progress.may_inherit and waveform and not self._budget.is_ample:
            progress.may_inherit = False
            if (known := self._memory.recall(report, center_hz)) is not None:
                progress.note(report, known, is_inherited=True)
                return
        can_wait = report.snr_db < _WEAK_DB or not (progress.is_new or report.is_over)
        if self._budget.is_spent or (can_wait and not self._budget.has_spare):
            if progress.has_changed(report):
                self._open[report.key] = Progress()
        elif excerpt := _excerpt(findings.segments, report, 0.0, progress.has_full_look):
            found = measure_excerpt(excerpt, waveform.label if waveform and waveform.confidence > _SURE else None)
            self._budget.spend(excerpt.work)
            # What shows through a jammer is its victim's.
            is_victims = report.drowned and (report.key[0], found.protocol) in self._ended
            # And what is measured of a victim is its jammer's, unless a protocol vouches for it.
            is_jammers = not found.protocol and any(report.interference_from(each) > 1 for each in findings.reports)
            progress.note(report, Measurement() if is_victims or is_jammers else found)

    def _listen(self, report: EmissionReport, segments: Sequence[Segment]) -> None:
        progress = self._open[report.key]
        if excerpt := _excerpt(segments, report, progress.listened_to_s - GROUP_S, True):
            progress.station.listen(excerpt)
            self._listening_budget.spend(excerpt.work)
            progress.note_listening(report, excerpt.duration_s)
