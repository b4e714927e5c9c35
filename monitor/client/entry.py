"""One emission, and how it is shown."""

from dataclasses import dataclass
from typing import Literal

from monitor.core.text import printable
from monitor.schema.merges import SPARKS, is_sparks
from monitor.schema.messages import Emission
from monitor.site.names import BUILT_IN

Kind = Literal["ordinary", "unknown", "jamming"]

JAMMING, ALERTED, UNKNOWN, ORDINARY, UNJUDGED = range(5)
"""The values of `Entry.rank`, the most important first. `ALERTED` is an unknown that has raised an alert."""

_LONGEST_STATION = 24


@dataclass(slots=True)
class Entry:
    """
    Attributes:
        alerted: The gravest alert raised for it. This outlasts the alert, so the past stays marked.
        emitter: Its emitter's id in the summary, once it has one.
    """

    message: Emission
    on_air: bool
    alerted: Kind = "ordinary"
    emitter: str | None = None

    @property
    def kind(self) -> Kind:
        waveform = self.message.waveform
        # The user has named it since its alert.
        if self.alerted == "unknown" and self.is_taught:
            return "ordinary"
        if self.alerted == "ordinary" and waveform is not None and waveform.label == "unknown":
            return "unknown"
        return self.alerted

    @property
    def rank(self) -> int:
        match self.kind:
            case "jamming":
                return JAMMING
            case "unknown":
                return UNKNOWN if self.alerted == "ordinary" else ALERTED
        return ORDINARY if self.message.waveform or is_sparks(self.message) else UNJUDGED

    @property
    def is_taught(self) -> bool:
        return self.message.waveform is not None and self.message.waveform.label not in BUILT_IN

    @property
    def short_label(self) -> str:
        """Unknown and jamming carry a sign of their own, so they never depend on colour."""
        if self.kind != "ordinary":
            return "! jamming" if self.kind == "jamming" else f"? {self.message.group or 'unknown'}"
        message = self.message
        if message.waveform:
            return signal_name(message.waveform.label, message.protocol, message.station)
        return message.protocol or (SPARKS if is_sparks(message) else "unjudged")

    @property
    def label(self) -> str:
        """For a jammer, this adds its shape or, if it has no known shape, its waveform, as its alert does."""
        waveform, jamming = self.message.waveform, self.message.jamming
        if self.alerted != "jamming" or jamming is None:
            return self.short_label
        return f"{self.short_label}: {waveform.label if waveform and jamming.label == 'unknown' else jamming.label}"

    @property
    def middle_hz(self) -> float:
        """As on the frequency axis: radio frequency, or the offset where the tuning is unknown."""
        return self.message.offset_hz if self.message.center_hz is None else self.message.center_hz

    @property
    def band_hz(self) -> tuple[float, float]:
        middle_hz, half_hz = self.middle_hz, self.message.bandwidth_hz / 2
        return middle_hz - half_hz, middle_hz + half_hz

    def stop_s(self, now_s: float) -> float:
        """One that is on air reaches the present, though its messages come only each second."""
        return max(self.message.stop_s, now_s) if self.on_air else self.message.stop_s


def signal_name(label: str, protocol: str | None, station: str | None) -> str:
    """The most telling of them. A name that the user has taught comes first."""
    if station and label in BUILT_IN:
        return f"{label} {printable(station.strip()[:_LONGEST_STATION])}"
    return protocol if protocol and label in BUILT_IN else label
