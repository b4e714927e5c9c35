"""The emissions as arrays, so that a frame can search and sort thousands without a Python loop."""

import itertools
import math

import numpy as np
from numpy.typing import NDArray

from monitor.client.entry import Entry

Slots = NDArray[np.intp]
"""Indices into the arrays of `Columns`. They hold only until the next message, since a freed slot is used again."""

_FIRST_CAPACITY = 256
_FIELDS = 10


class Columns:
    """Each array has one element a slot. In a free slot the numbers are NaN, which no comparison selects.

    Attributes:
        entries: Each slot's `Entry`.
        labels: All that a filter by name may match, as one string that starts with its label.
        on_air: 1 or 0.
        emitter: A number for its emitter, in the order in which they were first heard. NaN where it has none.
    """

    def __init__(self) -> None:
        self.entries = np.empty(0, object)
        self.labels = np.empty(0, object)
        self._numbers = np.empty((_FIELDS, 0))
        self._slots: dict[int, int] = {}
        self._free: list[int] = []
        self._emitters: dict[str, int] = {}
        self._next_emitter = itertools.count()
        self._grow(_FIRST_CAPACITY)

    def get(self, emission_id: int) -> Entry | None:
        slot = self._slots.get(emission_id)
        return None if slot is None else self.entries[slot]

    def number_of(self, emitter: str | None) -> float:
        return math.nan if emitter is None else self._emitters.get(emitter, math.nan)

    def put(self, entry: Entry) -> None:
        """Adds an entry, or takes note of a change in it."""
        message = entry.message
        if (slot := self._slots.get(message.id)) is None:
            if not self._free:
                self._grow(len(self.entries))
            slot = self._slots[message.id] = self._free.pop()
        self.entries[slot] = entry
        self.labels[slot] = " ".join(filter(None, (entry.label, *_other_names(entry))))
        if entry.emitter and entry.emitter not in self._emitters:
            self._add_emitter(entry.emitter)
        self._numbers[:, slot] = (
            message.id,
            entry.rank,
            entry.on_air,
            entry.middle_hz,
            message.bandwidth_hz,
            message.start_s,
            message.stop_s,
            message.power_dbfs,
            message.snr_db,
            self.number_of(entry.emitter),
        )

    def drop(self, emission_id: int) -> None:
        slot = self._slots.pop(emission_id)
        self.entries[slot] = self.labels[slot] = None
        self._numbers[:, slot] = np.nan
        self._free.append(slot)

    def used(self) -> Slots:
        return np.flatnonzero(~np.isnan(self.id))

    def within(self, low_hz: float, high_hz: float, start_s: float, stop_s: float) -> Slots:
        """Those that touch this band at some time in between. One that is on air reaches the present."""
        in_band = np.abs(self.middle_hz - (low_hz + high_hz) / 2) <= (self.width_hz + (high_hz - low_hz)) / 2
        return np.flatnonzero(in_band & (self.start_s <= stop_s) & ((self.stop_s >= start_s) | (self.on_air == 1)))

    def _add_emitter(self, emitter: str) -> None:
        if len(self._emitters) >= 2 * len(self.entries):
            in_use = set(self.emitter.tolist())
            self._emitters = {name: number for name, number in self._emitters.items() if number in in_use}
        self._emitters[emitter] = next(self._next_emitter)

    def _grow(self, by: int) -> None:
        before = len(self.entries)
        self._free += reversed(range(before, before + by))
        self.entries = np.append(self.entries, np.empty(by, object))
        self.labels = np.append(self.labels, np.empty(by, object))
        self._numbers = np.hstack([self._numbers, np.full((_FIELDS, by), np.nan)])
        self.id, self.rank, self.on_air, self.middle_hz, self.width_hz = self._numbers[:5]
        self.start_s, self.stop_s, self.power_dbfs, self.snr_db, self.emitter = self._numbers[5:]


def _other_names(entry: Entry) -> tuple[str | None, ...]:
    message = entry.message
    return message.waveform.label if message.waveform else None, message.protocol, message.group, message.emitter
