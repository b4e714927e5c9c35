"""A data folder remembers its quotas, or a window opened with no configuration would cut it to the defaults."""

from dataclasses import asdict
from pathlib import Path

import msgspec

from models.core.atomic import write_atomically
from monitor.core.errors import InputError
from monitor.schema.settings import Storage

FILE_NAME = "quota.json"
VERSION = 1


class Quotas(msgspec.Struct, frozen=True):
    history_mb: float = 1000.0
    clips_mb: float = 2000.0


class _Remembered(msgspec.Struct, frozen=True):
    version: int
    storage: Quotas


def resolve(folder: Path, stated: Storage) -> Quotas:
    """Each quota as stated, or else as the folder last had it, or else the default."""
    given = {name: value for name, value in asdict(stated).items() if value is not None}
    return Quotas(**given) if len(given) == len(asdict(stated)) else msgspec.structs.replace(_recall(folder), **given)


def _recall(folder: Path) -> Quotas:
    path = folder / FILE_NAME
    try:
        remembered = msgspec.json.decode(path.read_text("utf-8-sig"), type=_Remembered)
    except OSError:
        return Quotas()
    except (msgspec.DecodeError, ValueError) as error:
        raise InputError(f"{path} is damaged ({error}). Set both quotas in --config, or delete it.") from None
    if remembered.version > VERSION:
        raise InputError(f"{path} has format version {remembered.version}. Upgrade bandwatch, or set both quotas.")
    return remembered.storage


def remember(folder: Path, storage: Quotas) -> None:
    folder.mkdir(parents=True, exist_ok=True)
    write_atomically({folder / FILE_NAME: msgspec.json.encode(_Remembered(VERSION, storage))})
