"""A data folder remembers its quotas, or a window opened with no configuration would cut it to the defaults."""

import os
from pathlib import Path

import msgspec

from monitor.config import Storage
from monitor.errors import InputError

FILE_NAME = "quota.json"
VERSION = 1


class _Remembered(msgspec.Struct, frozen=True):
    version: int
    storage: Storage


def recall(folder: Path) -> Storage:
    """Those that the last configured run had, or else the defaults."""
    path = folder / FILE_NAME
    try:
        remembered = msgspec.json.decode(path.read_text("utf-8-sig"), type=_Remembered)
    except OSError:
        return Storage()
    except (msgspec.DecodeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). Start with --config, or delete it for the defaults.") from None
    if remembered.version > VERSION:
        raise InputError(f"{path} has format version {remembered.version}. Upgrade bandwatch, or start with --config.")
    return remembered.storage


def remember(folder: Path, storage: Storage) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    draft = folder / f"{FILE_NAME}.{os.getpid()}.part"
    try:
        with draft.open("wb") as file:
            file.write(msgspec.json.encode(_Remembered(VERSION, storage)))
            file.flush()
            os.fsync(file.fileno())
        draft.replace(folder / FILE_NAME)
    finally:
        draft.unlink(missing_ok=True)
