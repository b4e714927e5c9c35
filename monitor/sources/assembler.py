"""Gather bytes as they arrive into blocks."""

from collections.abc import Iterator

from monitor.core.stream import Block, Tuning
from monitor.formats import signatures
from monitor.formats.misread import misread_warning
from monitor.formats.samples import SampleFormat
from monitor.sources.screening import Condition

BLOCK_S = 0.04
_PROBE_BYTES = 1 << 16


class Assembler:
    """Holds bytes until they fill a block. A sample split between two reads is joined."""

    def __init__(self, sample_format: SampleFormat, tuning: Tuning, max_block_samples: int) -> None:
        self._format = sample_format
        self._max_block_samples = max_block_samples
        self._held = bytearray()
        self.tuning = tuning
        self._start_s, self._position = 0.0, 0
        self._gap, self._dropped, self._retuned = False, 0, False

    @property
    def stop_s(self) -> float:
        """The stream time of the next sample to leave."""
        return self._start_s + self._position / self.tuning.sample_rate_hz

    @property
    def received_s(self) -> float:
        """The stream time at which the samples added so far end."""
        return self.stop_s + len(self._held) / self._format.sample_bytes / self.tuning.sample_rate_hz

    def add(self, data: bytes | memoryview) -> Iterator[Block]:
        self._held += data
        block_samples = max(min(round(BLOCK_S * self.tuning.sample_rate_hz), self._max_block_samples), 1)
        while len(self._held) >= block_samples * self._format.sample_bytes:
            yield self._block(block_samples)

    def flush(self) -> Iterator[Block]:
        if samples := len(self._held) // self._format.sample_bytes:
            yield self._block(samples)

    def discard(self, data: bytes | memoryview) -> None:
        """Drop everything held and `data`, but keep track of where the next sample begins."""
        self._held += data
        del self._held[: len(self._held) - len(self._held) % self._format.sample_bytes]

    def realign(self) -> None:
        """The next byte begins a sample."""
        self._held.clear()

    def jump(self, start_s: float, dropped_samples: int = 0) -> None:
        """Mark a gap, after which stream time goes on from `start_s`. Flush first."""
        self._start_s, self._position = start_s, 0
        self._gap = True
        self._dropped += dropped_samples

    def postpone(self, lost_s: float) -> None:
        """Time was lost before the blocks that have just left, so all that follows lies that much later."""
        self._start_s += lost_s

    def retune(self, tuning: Tuning) -> None:
        """Flush first."""
        self._start_s, self._position = self.stop_s, 0
        self.tuning = tuning
        self._retuned = True

    def _block(self, samples: int) -> Block:
        size = samples * self._format.sample_bytes
        block = Block(
            self._format.decode(self._held[:size]),
            self.tuning.sample_rate_hz,
            self.stop_s,
            self.tuning.center_hz,
            gap=self._gap,
            dropped_samples=self._dropped,
            retuned=self._retuned,
            clip_level=self._format.clip_level,
            front_end=self.tuning.front_end,
        )
        del self._held[:size]
        self._position += samples
        self._gap, self._dropped, self._retuned = False, 0, False
        return block


class FormatCheck:
    """Judges from the start of a stream whether it is read in the right format."""

    def __init__(self, sample_format: SampleFormat) -> None:
        self._format = sample_format
        self._probe = b""

    def add(self, data: bytes | memoryview) -> Iterator[Condition]:
        if len(self._probe) < _PROBE_BYTES:
            self._probe += data[: _PROBE_BYTES - len(self._probe)]
            if len(self._probe) < _PROBE_BYTES:
                return
            if container := signatures.identify(self._probe):
                yield Condition("format", f"What comes is {container.name}, not bare samples. Send those alone.")
            elif warning := misread_warning(self._probe, self._format):
                yield Condition("format", warning)
