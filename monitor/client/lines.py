"""Messages as lines for a person to read, shared by `run` and `listen`."""

from monitor.core.calibration import format_power
from monitor.core.text import printable
from monitor.core.units import format_hz
from monitor.schema.merges import SPARKS, is_sparks
from monitor.schema.messages import Alert, Emission, Message, RunState, Shedding, Status
from monitor.schema.scan import describe_ranges

_EMISSIONS_REMEMBERED = 10_000
_RUNS_REMEMBERED = 1024


class Narrator:
    """Tells only what is news: an emission's first label, a change of label, its end, each alert, a run's state."""

    def __init__(self, *, with_sensor: bool = False) -> None:
        self._with_sensor = with_sensor
        self._labels: dict[tuple[str, int], str] = {}
        self._runs: dict[str, tuple[RunState, float, float | None, int, Shedding]] = {}

    def line(self, message: Message) -> str | None:
        match message:
            case Emission():
                body = self._emission(message)
            case Alert():
                body = _alert(message)
            case Status():
                body = self._status(message)
        if body is None:
            return None
        sensor = f"{message.sensor}  " if self._with_sensor else ""
        return printable(f"{sensor}{message.stream_s:9.3f} s  {body}")

    def _emission(self, emission: Emission) -> str | None:
        key = (emission.run, emission.id)
        label = emission.waveform.label if emission.waveform else SPARKS if is_sparks(emission) else "-"
        told = self._labels.pop(key, "-")
        if emission.state != "end":
            self._labels[key] = label
            _trim(self._labels, _EMISSIONS_REMEMBERED)
            if label == told:
                return None
        if emission.center_hz is None:
            frequency = f"{'+' if emission.offset_hz >= 0 else ''}{format_hz(round(emission.offset_hz), 5)}"
        else:
            frequency = f"{emission.center_hz / 1e6:.4f} MHz"
        state = f"lasted {emission.stop_s - emission.start_s:.4g} s" if emission.state == "end" else "on air"
        return (
            f"#{emission.id:<5} {label:<11} {frequency:>14} {format_hz(emission.bandwidth_hz, 3):>9} wide "
            f"{format_power(emission.power_dbfs, emission.power_dbm):>11}  SNR {emission.snr_db:4.1f} dB  {state}"
        )

    def _status(self, status: Status) -> str | None:
        now = (status.state, status.sample_rate_hz, status.center_hz, status.dropped_samples, status.shedding)
        before = self._runs.pop(status.run, None)
        self._runs[status.run] = now
        _trim(self._runs, _RUNS_REMEMBERED)
        if now == before:
            return None
        if status.state == "ended":
            return f"ended: {status.samples:,} samples analysed, {status.dropped_samples:,} dropped"
        tuning = "an unknown frequency" if status.center_hz is None else format_hz(status.center_hz)
        scan = status.scan if status.center_hz is None else None
        where = f"scanning {describe_ranges(scan.ranges_hz)}" if scan else f"at {tuning}"
        line = f"{status.state}: {format_hz(status.sample_rate_hz, unit='S/s')} {where}, on {status.device}"
        if status.dropped_samples:
            line += f", {status.dropped_samples:,} samples dropped"
        if status.shedding != "nothing":
            line += ", labelling new emissions late" if status.shedding == "new" else ", relabelling less often"
        if before is None:
            line += "".join(f"; standing ALERT {alert.kind}: {alert.message}" for alert in status.open_alerts)
        return line


def _alert(alert: Alert) -> str:
    about = "" if alert.emission is None else f" (#{alert.emission})"
    return f"{'ALERT' if alert.state == 'raised' else 'cleared'} {alert.kind}{about}: {alert.message}"


def _trim(recent: dict, limit: int) -> None:
    if len(recent) > limit:
        del recent[next(iter(recent))]
