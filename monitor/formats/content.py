"""The bytes of a recording: a file as it lies, or what had to be unpacked from one to be read at any position."""

import os
import shutil
import tempfile
import threading
import weakref
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from monitor.core.errors import InputError

PIECE_BYTES = 1 << 20
# Noise keeps a receiver's samples from shrinking much: 2-bit ones stored as doubles shrink about 30 times.
MAX_EXPANSION = 200
FREE_EXPANSION_BYTES = 256 << 20
SPARE_DISK_BYTES = 256 << 20


class Content:
    """A file on disk, which is open only while it is read.

    Attributes:
        path: The file that the user knows, for messages.
        notes: Oddities that were met in getting at the bytes.
    """

    def __init__(self, path: Path) -> None:
        self.path, self._absolute = path, path.absolute()
        status = path.stat()
        self.size = status.st_size
        self.identity: tuple[object, ...] = (self._absolute, status.st_ino, status.st_size, status.st_ctime_ns)
        self.notes: list[str] = []

    def descriptor(self) -> int:
        """A new descriptor for positioned reads, which the caller closes."""
        return os.open(self._absolute, os.O_RDONLY)

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with self._absolute.open("rb") as file:
            yield file

    def read(self, offset: int, size: int) -> bytes:
        descriptor = self.descriptor()
        try:
            return os.pread(descriptor, size, offset)
        finally:
            os.close(descriptor)

    def pieces(self, offset: int, size: int, piece_bytes: int = PIECE_BYTES) -> Iterator[bytes]:
        stop = min(offset + size, self.size)
        return (self.read(at, min(piece_bytes, stop - at)) for at in range(offset, stop, piece_bytes))


Pieces = Callable[[list[str]], Iterable[bytes]]


class Unpacked(Content):
    """A temporary file with no name, so the system frees it however the program ends."""

    def __init__(self, source: Content, identity: tuple[object, ...], pieces: Pieces) -> None:
        self.path, self.identity, self.size, self.notes = source.path, identity, 0, list(source.notes)
        self._position_lock = threading.Lock()
        # On many systems /tmp is memory.
        self._folder = os.environ.get("TMPDIR") or "/var/tmp"
        with self._writing():
            self._file = tempfile.TemporaryFile(dir=self._folder)  # noqa: SIM115
        close = weakref.finalize(self, self._file.raw.close)
        try:
            for piece in pieces(self.notes):
                self._append(piece)
        except BaseException:
            close()
            raise

    def descriptor(self) -> int:
        return os.dup(self._file.fileno())

    @contextmanager
    def open(self) -> Iterator[BinaryIO]:
        with self._position_lock, os.fdopen(self.descriptor(), "rb") as file:
            file.seek(0)
            yield file

    def _append(self, piece: bytes) -> None:
        with self._writing():
            is_due = self.size == 0 or self.size // PIECE_BYTES != (self.size + len(piece)) // PIECE_BYTES
            if is_due and shutil.disk_usage(self._folder).free < len(piece) + SPARE_DISK_BYTES:
                raise OSError(0, f"less than {SPARE_DISK_BYTES >> 20} MiB would be left")
            self._file.write(piece)
            self._file.flush()
        self.size += len(piece)

    @contextmanager
    def _writing(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            raise InputError(
                f"Cannot unpack {self.path} in {self._folder}: {error.strerror}. "
                "Make room there, or set TMPDIR to a folder on a larger disk."
            ) from error


_in_use: weakref.WeakValueDictionary[tuple[object, ...], Unpacked] = weakref.WeakValueDictionary()


def unpacked(source: Content, pieces: Pieces) -> Content:
    """What `pieces` makes of `source`; it may add to the notes that it is given. All who open a file share one copy."""
    identity = (*source.identity, "unpacked")
    content = _in_use.get(identity) or Unpacked(source, identity, pieces)
    _in_use[identity] = content
    return content


def check_expansion(path: Path, packed_bytes: int, unpacked_bytes: int) -> None:
    """Call it with the totals so far, so that a small file cannot fill a disk."""
    if unpacked_bytes > FREE_EXPANSION_BYTES + MAX_EXPANSION * packed_bytes:
        raise InputError(
            f"{path} unpacks to more than {MAX_EXPANSION} times its size, which is the limit. "
            "If it is a recording, unpack it or save it without compression."
        )
