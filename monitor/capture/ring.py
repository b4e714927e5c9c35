"""A preallocated ring of blocks between one writer and one reader, which may be in different processes."""

import math
import mmap
import os
import tempfile

import msgspec
import numpy as np

from monitor.core.stream import Block, FrontEnd, Visit, peak_of

# The counts are running totals, so that a reader who missed slots can tell exactly what went with them.
_HEADER = np.dtype(
    [
        ("length", "i8"),
        ("samples_before", "i8"),
        ("dropped", "i8"),
        ("gaps", "i8"),
        ("retunes", "i8"),
        ("one_sided", "i8"),
        ("start_s", "f8"),
        ("sample_rate_hz", "f8"),
        ("center_hz", "f8"),
        ("clip_level", "f8"),
        ("peak", "f8"),
        ("epoch_s", "f8"),
        ("front_end", "S2048"),
        ("visit", "S128"),
    ]
)
_COUNTER_BYTES = 64
_decode_visit = msgspec.json.Decoder(Visit | None).decode


def anonymous_file() -> int:
    """A descriptor for memory with no name, which the system frees when its last user ends, however that happens."""
    if hasattr(os, "memfd_create"):
        return os.memfd_create("bandwatch-ring")
    with tempfile.TemporaryFile() as file:
        return os.dup(file.fileno())


class Ring:
    """`put` never waits: it overwrites the oldest block, and `get` then counts and marks the loss.

    A writer that must lose nothing holds back while the ring is `full`. Neither side takes a lock, so a writer can be
    killed at any point and a new one carry on. Pass `descriptor` to share the ring with another process.
    """

    def __init__(self, slots: int, slot_samples: int, descriptor: int = -1) -> None:
        if slots < 4 or slot_samples < 1:
            raise ValueError(f"a ring cannot have {slots} slots of {slot_samples} samples")
        self.slots, self.slot_samples = slots, slot_samples
        samples_offset = _COUNTER_BYTES + slots * _HEADER.itemsize
        size = samples_offset + slots * slot_samples * 8
        if descriptor >= 0 and os.fstat(descriptor).st_size < size:
            os.ftruncate(descriptor, size)
        memory = mmap.mmap(descriptor, size)
        self._written = np.ndarray(1, np.int64, memory)
        self._read = np.ndarray(1, np.int64, memory, 8)
        self._headers = np.ndarray(slots, _HEADER, memory, _COUNTER_BYTES)
        self._samples = np.ndarray((slots, slot_samples), np.complex64, memory, samples_offset)
        self.taken = 0
        self._last_taken = np.zeros(1, _HEADER)[0]

    @property
    def written(self) -> int:
        """How many blocks have ever been put."""
        return int(self._written[0])

    @property
    def unread(self) -> int:
        return self.written - int(self._read[0])

    @property
    def full(self) -> bool:
        """Whether one more block would cost an unread one."""
        return self.unread >= self.slots - 1

    @property
    def stop_s(self) -> float:
        """The stream time at which the latest block ends."""
        latest = self._headers[(self.written - 1) % self.slots]
        return float(latest["start_s"] + latest["length"] / latest["sample_rate_hz"]) if self.written else 0.0

    def put(self, block: Block) -> None:
        written = self.written
        before = self._headers[(written - 1) % self.slots]
        slot = written % self.slots
        self._samples[slot, : len(block.samples)] = block.samples
        self._headers[slot] = (
            len(block.samples),
            before["samples_before"] + before["length"],
            before["dropped"] + block.dropped_samples,
            before["gaps"] + block.gap,
            before["retunes"] + block.retuned,
            block.one_sided,
            block.start_s,
            block.sample_rate_hz,
            math.nan if block.center_hz is None else block.center_hz,
            math.nan if block.clip_level is None else block.clip_level,
            peak_of(block.samples),
            math.nan if block.epoch_s is None else block.epoch_s,
            msgspec.json.encode(block.front_end),
            msgspec.json.encode(block.visit),
        )
        self._written[0] = written + 1

    def get(self) -> Block | None:
        """A copy of the oldest unread block, or None if there is none."""
        while self.taken < self.written:
            slot = self.taken % self.slots
            header = self._headers[slot].copy()
            samples = self._samples[slot, : header["length"]].copy()
            # Checked after the copy: the writer may have come round to this slot in the meantime.
            written = self.written
            if written - self.taken >= self.slots:
                # Half a ring of slack makes one long gap instead of many short ones.
                self.taken = written - self.slots // 2
                continue
            last, self._last_taken = self._last_taken, header
            self._read[0] = self.taken = self.taken + 1
            overwritten = int(header["samples_before"] - last["samples_before"] - last["length"])
            return Block(
                samples,
                float(header["sample_rate_hz"]),
                float(header["start_s"]),
                _optional(header["center_hz"]),
                gap=bool(overwritten or header["gaps"] > last["gaps"]),
                dropped_samples=overwritten + int(header["dropped"] - last["dropped"]),
                retuned=bool(header["retunes"] > last["retunes"]),
                clip_level=_optional(header["clip_level"]),
                one_sided=bool(header["one_sided"]),
                peak=float(header["peak"]),
                lent=False,
                front_end=msgspec.json.decode(header["front_end"], type=FrontEnd),
                epoch_s=_optional(header["epoch_s"]),
                visit=_decode_visit(header["visit"]),
            )
        return None


def _optional(value: float) -> float | None:
    return None if math.isnan(value) else float(value)
