"""What a file's header or name says: the facts of the recording, and which bytes are samples."""

from array import array
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime

from monitor.formats.content import Content
from monitor.formats.samples import SampleFormat


@dataclass(frozen=True)
class Facts:
    """The claims of one witness. `origin` names it in words that follow "from".

    `assumed_zone` is the zone that `start_time` was read in, where the witness does not say which it means.
    """

    origin: str
    format: SampleFormat | None = None
    sample_rate_hz: float | None = None
    center_hz: float | None = None
    start_time: datetime | None = None
    assumed_zone: str | None = None


@dataclass(frozen=True)
class Capture:
    """A stretch of samples with one tuning, as SigMF describes it."""

    first_sample: int
    center_hz: float | None = None
    global_index: int | None = None
    time: datetime | None = None
    sample_rate_hz: float | None = None


class Extents:
    """Byte ranges of a file that, end to end, are its samples."""

    def __init__(self) -> None:
        self.file_offsets = array("q")
        self.data_offsets = array("q")
        self.total_bytes = 0

    def add(self, file_offset: int, size: int) -> None:
        if size > 0:
            self.file_offsets.append(file_offset)
            self.data_offsets.append(self.total_bytes)
            self.total_bytes += size


@dataclass(frozen=True)
class Layout:
    """
    Attributes:
        container: `raw`, `wav`, `sigmf`, `sdriq`, `npy` or `mat`.
        content: The bytes that hold the samples.
        channels: How many streams are interleaved, sample by sample.
        metadata: Reads the SigMF metadata again. Its annotations can be large, so it is not kept.
        notes: Oddities that were met and worked around.
    """

    container: str
    content: Content
    extents: Extents
    facts: Facts
    channels: int = 1
    captures: tuple[Capture, ...] = ()
    notes: list[str] = field(default_factory=list)
    metadata: Callable[[], bytes] = bytes


def contiguous(file_offset: int, size: int) -> Extents:
    extents = Extents()
    extents.add(file_offset, size)
    return extents
