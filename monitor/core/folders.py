"""Folders that only their owner may read, and that several processes take turns in."""

import fcntl
import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

PRIVATE_FOLDER, PRIVATE_FILE = 0o700, 0o600


def make_private(*folders: Path) -> None:
    """Makes each one that is missing, in this order. One that exists keeps the permissions that its owner gave it."""
    for folder in folders:
        folder.mkdir(PRIVATE_FOLDER, parents=True, exist_ok=True)


def touch_private(path: Path) -> None:
    """A file that exists is not opened, since closing it would release every lock that SQLite holds on it."""
    with suppress(FileExistsError):
        path.touch(PRIVATE_FILE, exist_ok=False)


@contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Waits until no other thread or process holds this folder. The lock leaves no file, and a kill releases it."""
    descriptor = os.open(folder, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)
