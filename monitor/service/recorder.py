"""Records a stream as SigMF while it is being monitored."""

import contextlib
import os
import queue
import threading
from pathlib import Path
from typing import Any

from models.core.atomic import write_atomically
from monitor.core.errors import InputError
from monitor.core.outputs import refuse_existing
from monitor.core.stream import Block
from monitor.formats import sigmf_out

QUEUE_BYTES = 256 << 20
"""How far the disk may fall behind. A block that does not fit is dropped and counted, and leaves a marked gap."""

_SAMPLE_BYTES = 8


class Recorder:
    """Writes cf32 from a thread of its own, so a slow disk never holds up the engine.

    The metadata is kept up to date, so a power cut leaves a readable pair.

    Attributes:
        problem: Why the recording stopped taking samples, if it has.
    """

    def __init__(self, path: Path, epoch_s: float | None) -> None:
        """`epoch_s` dates the blocks that carry no time of their own."""
        self.meta_path = sigmf_out.meta_path(path)
        self.data_path = self.meta_path.with_suffix(".sigmf-data")
        self.samples = 0
        self.dropped_samples = 0
        self.problem: str | None = None
        self._divider = sigmf_out.Captures(epoch_s)
        self._captures: list[dict[str, Any]] = []
        self._written = 0
        self._queue: queue.SimpleQueue[tuple[Block, dict[str, Any] | None] | None] = queue.SimpleQueue()
        refuse_existing(self.meta_path, self.data_path)
        try:
            self._file = self.data_path.open("xb")
        except OSError as error:
            raise InputError(f"Cannot write {self.data_path}: {error.strerror}. Choose another folder.") from None
        self._thread = threading.Thread(target=self._write_all, name="recorder")
        self._thread.start()

    @property
    def size_bytes(self) -> int:
        return self.samples * _SAMPLE_BYTES

    def add(self, block: Block) -> None:
        if self.problem:
            return
        before = self._divider.latest
        if before and block.sample_rate_hz != before.sample_rate_hz:
            self.problem = "The recording stopped because the sample rate changed. Start another for the new rate."
            return
        if (self.samples - self._written + len(block.samples)) * _SAMPLE_BYTES > QUEUE_BYTES:
            self.dropped_samples += len(block.samples)
            return
        self._queue.put((block, self._divider.add(block)))
        self.samples += len(block.samples)

    def close(self) -> None:
        """Waits for the disk. A recording with no sample on the disk leaves no file."""
        self._queue.put(None)
        self._thread.join()
        with contextlib.suppress(OSError):  # Each block is flushed, so this can only repeat what `problem` says.
            self._file.close()
        if self._written < self.samples or not self.samples:
            with contextlib.suppress(OSError):
                self._keep_whole_samples()

    def summary(self) -> str:
        if not self.samples:
            return "No samples came, so nothing was recorded."
        lost = f" The disk was too slow for {self.dropped_samples:,} more." if self.dropped_samples else ""
        return f"Recorded {self.samples:,} samples as {self.meta_path}.{lost}"

    def _keep_whole_samples(self) -> None:
        """A write that failed can have stopped anywhere."""
        self.samples = self.data_path.stat().st_size // _SAMPLE_BYTES
        if self.samples:
            os.truncate(self.data_path, self.size_bytes)
            return
        self.data_path.unlink()
        if self._captures:
            self.meta_path.unlink(missing_ok=True)

    def _write_all(self) -> None:
        try:
            while item := self._queue.get():
                block, capture = item
                if capture is not None:
                    self._captures.append(capture)
                    self._write_metadata(block.sample_rate_hz)
                self._file.write(block.samples.astype("<c8", copy=False).tobytes())
                self._file.flush()
                self._written += len(block.samples)
        except OSError as error:
            self.problem = f"The recording stopped: {error.strerror}. Make room in {self.data_path.parent}."

    def _write_metadata(self, sample_rate_hz: float) -> None:
        fields = {"core:datatype": "cf32_le", "core:sample_rate": sample_rate_hz}
        # Replaced whole, so that a full disk cannot leave the samples without their description.
        write_atomically({self.meta_path: sigmf_out.encode_metadata(fields, self._captures)})
