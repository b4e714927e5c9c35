"""The emissions of a run, as last heard."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import chain
from typing import Literal

from monitor.schema.messages import AlertKind, Emission
from monitor.site.names import BUILT_IN

LIMIT = 5000
"""Ended emissions kept. The oldest ordinary one goes first, and `forgotten` counts it."""

_FLAGGED_LIMIT = 1000
_SILENT_S = 5.0

Kind = Literal["ordinary", "unknown", "jamming"]


@dataclass
class Entry:
    """
    Attributes:
        alerted: The gravest alert raised for it. This outlasts the alert, so the past stays marked.
    """

    message: Emission
    on_air: bool
    alerted: Kind = "ordinary"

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
    def is_taught(self) -> bool:
        return self.message.waveform is not None and self.message.waveform.label not in BUILT_IN

    @property
    def short_label(self) -> str:
        """Unknown and jamming carry a sign of their own, so they never depend on colour."""
        if self.kind != "ordinary":
            return "! jamming" if self.kind == "jamming" else f"? {self.message.group or 'unknown'}"
        return self.message.waveform.label if self.message.waveform else "unjudged"

    @property
    def label(self) -> str:
        """For a jammer, this adds its shape."""
        jamming = self.message.jamming
        return f"{self.short_label}: {jamming.label}" if jamming and self.alerted == "jamming" else self.short_label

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


class Emissions:
    """`revision` changes whenever anything does."""

    def __init__(self) -> None:
        self.forgotten = 0
        self.revision = 0
        self._on_air: dict[int, Entry] = {}
        self._ended: dict[int, Entry] = {}
        self._old_flagged: dict[int, Entry] = {}

    def __iter__(self) -> Iterator[Entry]:
        return chain(self._on_air.values(), self._ended.values(), self._old_flagged.values())

    def __len__(self) -> int:
        return len(self._on_air) + len(self._ended) + len(self._old_flagged)

    def get(self, emission_id: int | None) -> Entry | None:
        if emission_id is None:
            return None
        return self._on_air.get(emission_id) or self._ended.get(emission_id) or self._old_flagged.get(emission_id)

    def update(self, message: Emission) -> None:
        entry = self._on_air.get(message.id) or self._ended.pop(message.id, None) or Entry(message, True)
        entry.message, entry.on_air = message, True
        self._on_air[message.id] = entry
        self.revision += 1
        if message.state == "end":
            self._end(entry)

    def flag(self, emission_id: int | None, kind: AlertKind) -> None:
        entry = self.get(emission_id)
        if entry and (kind == "jamming" or kind == "unknown") and entry.alerted not in (kind, "jamming"):
            entry.alerted = kind
            self.revision += 1

    def end_silent(self, stream_s: float) -> None:
        """Ends those whose own `end` must have been lost: an open emission is repeated every second."""
        for entry in [entry for entry in self._on_air.values() if stream_s - entry.message.stream_s > _SILENT_S]:
            self._end(entry)

    def during(self, start_s: float, stop_s: float) -> Iterator[Entry]:
        """Those on air at some time in between: the open ones, then the latest to end first."""
        yield from (entry for entry in self._on_air.values() if entry.message.start_s <= stop_s)
        for entry in chain(reversed(self._ended.values()), reversed(self._old_flagged.values())):
            message = entry.message
            if message.stream_s < start_s and message.state == "end":
                return
            if message.start_s <= stop_s and message.stop_s >= start_s:
                yield entry

    def _end(self, entry: Entry) -> None:
        entry.on_air = False
        self._ended[entry.message.id] = self._on_air.pop(entry.message.id)
        self.revision += 1
        if len(self._ended) > LIMIT:
            oldest = self._ended.pop(next(iter(self._ended)))
            if oldest.alerted == "ordinary":
                self.forgotten += 1
            else:
                self._old_flagged[oldest.message.id] = oldest
        if len(self._old_flagged) > _FLAGGED_LIMIT:
            del self._old_flagged[next(iter(self._old_flagged))]
            self.forgotten += 1
