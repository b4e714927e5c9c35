"""Records a stream as SigMF while it is being monitored."""

import contextlib
import queue
import threading
from dataclasses import dataclass
from datetime import datetime, timedelta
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


@dataclass
class _Position:
    """Where in the stream the recording began, and has got to."""

    sample_rate_hz: float
    center_hz: float | None
    first_s: float
    stop_s: float


class Recorder:
    """Writes cf32 from a thread of its own, so a slow disk never holds up the engine.

    Each gap or retune starts a new capture. The metadata is kept up to date, so a power cut leaves a readable pair.

    Attributes:
        problem: Why the recording stopped taking samples, if it has.
    """

    def __init__(self, path: Path, start_time: datetime | None) -> None:
        self.meta_path = sigmf_out.meta_path(path)
        self.data_path = self.meta_path.with_suffix(".sigmf-data")
        self.samples = 0
        self.dropped_samples = 0
        self.problem: str | None = None
        self._start_time = start_time
        self._position: _Position | None = None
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
        before = self._position
        if before and block.sample_rate_hz != before.sample_rate_hz:
            self.problem = "The recording stopped because the sample rate changed. Start another for the new rate."
            return
        if (self.samples - self._written + len(block.samples)) * _SAMPLE_BYTES > QUEUE_BYTES:
            self.dropped_samples += len(block.samples)
            return
        first_s = before.first_s if before else block.start_s
        continues = (
            before is not None
            and not (block.gap or block.retuned)
            and block.center_hz == before.center_hz
            and abs(block.start_s - before.stop_s) * block.sample_rate_hz < 0.5
        )
        self._queue.put((block, None if continues else self._capture(block, first_s)))
        self._position = _Position(block.sample_rate_hz, block.center_hz, first_s, block.stop_s)
        self.samples += len(block.samples)

    def close(self) -> None:
        """Waits for the disk. A recording that never got a sample leaves no file."""
        self._queue.put(None)
        self._thread.join()
        with contextlib.suppress(OSError):  # Each block is flushed, so this can only repeat what `problem` says.
            self._file.close()
        if not self.samples:
            self.data_path.unlink(missing_ok=True)

    def summary(self) -> str:
        if not self.samples:
            return "No samples came, so nothing was recorded."
        lost = f" The disk was too slow for {self.dropped_samples:,} more." if self.dropped_samples else ""
        return f"Recorded {self.samples:,} samples as {self.meta_path}.{lost}"

    def _capture(self, block: Block, first_s: float) -> dict[str, Any]:
        moment = self._start_time and self._start_time + timedelta(seconds=block.start_s)
        capture = sigmf_out.capture(self.samples, block.center_hz, moment)
        capture["core:global_index"] = max(round((block.start_s - first_s) * block.sample_rate_hz), self.samples)
        return capture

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
