"""What earlier emissions measured, so that a transmitter's every burst need not be measured."""

from collections import deque
from dataclasses import dataclass, replace

from models.measure import Measurement
from models.measure.measurement import OF_TRAFFIC
from monitor.classify.report import EmissionReport

_MOST_KEPT = 512
_LEAST_SHARED_BAND, _MOST_LEVEL_DB = 0.75, 3.0
_TOLERANCE, _ROUGH_TOLERANCES = 0.03, {"deviation_hz": 0.15, "pulse_width_s": 0.15, "sweep_rate_hz_per_s": 0.1}
# After a measurement that differs, so many must agree before one is handed on. Otherwise one is enough.
_AGREEMENTS_AFTER_DOUBT = 4


@dataclass(eq=False)
class _Known:
    low_hz: float
    high_hz: float
    power_dbfs: float
    label: str
    measurement: Measurement
    agreements_needed: int


def _agree(one: Measurement, other: Measurement) -> bool:
    shared = one.parameters.keys() & other.parameters.keys()
    is_close = all(
        abs(one.parameters[name] / other.parameters[name] - 1) < _ROUGH_TOLERANCES.get(name, _TOLERANCE)
        for name in shared
    )
    return one.protocol == other.protocol and is_close and bool(shared) == bool(one.parameters or other.parameters)


class Memory:
    """Emissions are alike if they share their band, their level and their waveform label. It is not stored."""

    def __init__(self) -> None:
        self._known: deque[_Known] = deque(maxlen=_MOST_KEPT)

    def recall(self, report: EmissionReport, center_hz: float) -> Measurement | None:
        """What the latest emissions like this one agreed on. One that has drowned another is like none."""
        known = None if report.drowned else self._find(report, center_hz)
        return known.measurement if known and known.agreements_needed <= 0 else None

    def note(self, report: EmissionReport, center_hz: float, measurement: Measurement) -> None:
        if report.waveform is None or report.drowned:
            return
        lasting = {name: value for name, value in measurement.parameters.items() if name not in OF_TRAFFIC}
        measurement, needed = replace(measurement, parameters=lasting), 1
        if known := self._find(report, center_hz):
            self._known.remove(known)
            needed = known.agreements_needed - 1 if _agree(known.measurement, measurement) else _AGREEMENTS_AFTER_DOUBT
        low_hz, high_hz = center_hz + report.low_hz, center_hz + report.high_hz
        self._known.append(_Known(low_hz, high_hz, report.power_dbfs, report.waveform.label, measurement, needed))

    def _find(self, report: EmissionReport, center_hz: float) -> _Known | None:
        low_hz, high_hz = center_hz + report.low_hz, center_hz + report.high_hz
        for known in reversed(self._known):
            if known.low_hz < high_hz and low_hz < known.high_hz and report.waveform:
                shared_hz = min(high_hz, known.high_hz) - max(low_hz, known.low_hz)
                is_alike = shared_hz > _LEAST_SHARED_BAND * (max(high_hz, known.high_hz) - min(low_hz, known.low_hz))
                is_alike &= abs(report.power_dbfs - known.power_dbfs) < _MOST_LEVEL_DB
                if is_alike and report.waveform.label == known.label:
                    return known
        return None
