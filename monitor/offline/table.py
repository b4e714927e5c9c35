"""The table that `analyze` prints: a row as each emission ends, so that a long file needs no memory."""

from collections import Counter

from models.core.labels import UNKNOWN
from monitor.core.text import printable
from monitor.core.units import format_hz
from monitor.emitters import parameter_words
from monitor.schema.merges import SPARKS, is_sparks, merge_reasons
from monitor.schema.messages import Alert, Emission, Jamming, Message, Status, Waveform

_ROW = "{:>5} {:>10} {:>10} {:>15} {:>10} {:>7} {:>6}  {:<17} {:<20} {:<12} {}"


def _label(verdict: Waveform | Jamming | None) -> str:
    if verdict is None:
        return "-"
    return verdict.label if verdict.label != verdict.nearest else f"{verdict.label} {verdict.confidence:.0%}"


def _waveform(emission: Emission) -> str:
    if is_sparks(emission):
        return SPARKS
    if emission.group is None:
        return _label(emission.waveform)
    is_unknown = emission.waveform is None or emission.waveform.label == UNKNOWN
    return emission.group if is_unknown else f"{_label(emission.waveform)} ({emission.group})"


def _signal(emission: Emission) -> str:
    """The protocol with its evidence, which speaks of the parameters too, or else the parameters."""
    if emission.protocol is None:
        return parameter_words(emission.parameters, emission.bandwidth_hz)
    station = f' "{emission.station}"' if emission.station else ""
    evidence = emission.protocol_evidence or parameter_words(emission.parameters)
    return printable(f"{emission.protocol}{station} ({evidence})")


class Table:
    def __init__(self, *, with_merges: bool = False) -> None:
        self._with_merges = with_merges
        self._emissions = self._alerts = 0
        self._windows: Counter[str] = Counter()

    def lines(self, message: Message) -> list[str]:
        if isinstance(message, Alert) and message.state == "raised":
            self._alerts += 1
            about = "" if message.emission is None else f" (emission {message.emission})"
            return [f"ALERT {message.kind}{about}: {message.message}"]
        if isinstance(message, Status):
            self._windows.update(message.windows)
        if isinstance(message, Status) and message.state == "ended":
            lost = f"; {message.dropped_samples:,} samples lost in {message.gaps} gap(s)" if message.gaps else ""
            counts = ", ".join(f"{count:,} {label}" for label, count in self._windows.most_common())
            total = f"{self._emissions} emission(s) and {self._alerts} alert(s) in {message.stream_s:.6g} s{lost}."
            return [f"Windows: {counts}.", total] if counts else [total]
        if not isinstance(message, Emission) or message.state != "end":
            return []
        self._emissions += 1
        is_tuned = message.center_hz is not None
        heading = (
            "id",
            "start s",
            "length s",
            "frequency" if is_tuned else "offset",
            "bandwidth",
            "dBFS" if message.power_dbm is None else "dBm",
            "SNR dB",
            "waveform",
            "jammer shape",
            "emitter",
            "protocol and parameters",
        )
        row = _ROW.format(
            message.id,
            f"{message.start_s:.4f}",
            f"{message.stop_s - message.start_s:.4f}",
            format_hz(round(message.offset_hz if message.center_hz is None else message.center_hz), 8),
            format_hz(message.bandwidth_hz, 3),
            f"{message.power_dbfs if message.power_dbm is None else message.power_dbm:.1f}",
            f"{message.snr_db:.1f}",
            _waveform(message),
            _label(message.jamming),
            message.emitter or "-",
            _signal(message),
        ).rstrip()
        lines = [_ROW.format(*heading), row] if self._emissions == 1 else [row]
        if self._with_merges and message.merges:
            lines.append(f"{'':9}merged: {merge_reasons(message)}")
        return lines
