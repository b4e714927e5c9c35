"""Stored messages as lines for a person to read."""

from datetime import UTC, datetime

from models.core.labels import UNKNOWN
from monitor.core.calibration import format_power
from monitor.core.text import printable
from monitor.core.units import format_hz
from monitor.schema.merges import SPARKS, is_sparks
from monitor.schema.messages import Alert, Emission
from monitor.store.records import Run

_LINE = "{:<24} {:<15} {:<22} {:>14} {:>9} {:>9} {:>6} {:>6}"


def heading(message: Emission | Alert, before: str | None) -> str:
    """The one that this message's line needs, given the last. It changes where the levels' unit does."""
    if before and message.power_dbfs is None:
        return before
    unit = "dBFS" if message.power_dbm is None else "dBm"
    return _LINE.format("time (UTC)", "emission", "label", "frequency", "width", "length s", unit, "SNR dB")


def line(run: Run, message: Emission | Alert) -> str:
    level = message.power_dbfs if message.power_dbm is None else message.power_dbm
    power = "" if level is None else f"{level:.1f}"
    if isinstance(message, Alert):
        about = "" if message.emission is None else reference(run.id, message.emission)
        state = "ALERT" if message.state == "raised" else "cleared"
        columns = f"{when(run, message):<24} {about:<15}"
        if message.bandwidth_hz is not None:
            place = (frequency_of(message), format_hz(message.bandwidth_hz, 3))
            columns = _LINE.format(when(run, message), about, message.label or "", *place, "", power, "")
        return printable(f"{columns} {state} {message.kind}: {message.message}")
    return printable(
        _LINE.format(
            when(run, message),
            reference(run.id, message.id),
            label_of(message),
            frequency_of(message),
            format_hz(message.bandwidth_hz, 3),
            f"{message.stop_s - message.start_s:.4f}",
            power,
            f"{message.snr_db:.1f}",
        )
    )


def when(run: Run, message: Emission | Alert) -> str:
    """When it began: in UTC, or as the time into a recording that has no date."""
    if not run.dated:
        return f"{message.start_s if isinstance(message, Emission) else message.stream_s:.3f} s (undated)"
    return f"{datetime.fromtimestamp(run.started_at(message), UTC):%Y-%m-%d %H:%M:%S.%f}"[:-3]


def reference(run: str, emission_id: int) -> str:
    """What `bandwatch teach` and `bandwatch clips` take."""
    return f"{run[:8]}:{emission_id}"


def label_of(emission: Emission) -> str:
    """A group stands for `unknown`. A member that has a known label keeps it."""
    if is_sparks(emission):
        return SPARKS
    if emission.waveform is None or is_unknown(emission):
        return emission.group or (UNKNOWN if emission.waveform else "unjudged")
    return f"{emission.waveform.label} ({emission.group})" if emission.group else emission.waveform.label


def is_unknown(emission: Emission) -> bool:
    return emission.waveform is not None and emission.waveform.label == UNKNOWN


def frequency_of(message: Emission | Alert) -> str:
    """Empty for an alert that states none."""
    if message.center_hz is not None:
        return f"{message.center_hz / 1e6:.4f} MHz"
    if message.offset_hz is None:
        return ""
    return f"{'+' if message.offset_hz >= 0 else ''}{format_hz(round(message.offset_hz), 5)}"


def subject_of(alert: Alert) -> str:
    """What the alert states of its emission or band. Empty for a fault, and for an alert of an earlier release."""
    width = None if alert.bandwidth_hz is None else f"{format_hz(alert.bandwidth_hz, 3)} wide"
    power = None if alert.power_dbfs is None else format_power(alert.power_dbfs, alert.power_dbm)
    return ", ".join(filter(None, (alert.label, frequency_of(alert), width, power)))
