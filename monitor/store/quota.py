"""A data folder remembers its quotas, or a window opened with no configuration would cut it to the defaults."""

import logging
import math
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path
from typing import Annotated

import msgspec

from models.core.atomic import write_atomically
from monitor.core.errors import InputError
from monitor.core.folders import PRIVATE_FILE, make_private
from monitor.schema.settings import Storage
from monitor.store import database
from monitor.store.clips import Clips

FILE_NAME = "quota.json"
VERSION = 1

# The history is trimmed a little before it reaches its quota, to leave room for its log.
_HEADROOM = 1.05

logger = logging.getLogger(__name__)


class Quotas(msgspec.Struct, frozen=True):
    history_mb: Annotated[float, msgspec.Meta(gt=0, le=1e15)] = 1000.0
    clips_mb: Annotated[float, msgspec.Meta(ge=0, le=1e15)] = 2000.0


class _Versioned(msgspec.Struct, frozen=True):
    version: int


class _Remembered(_Versioned, frozen=True):
    storage: Quotas


def resolve(folder: Path, stated: Storage) -> Quotas:
    """Each quota as stated, or else as the folder last had it, or else the default.

    Where the folder's record is damaged, the default is raised to hold what the folder has, and takes its place.
    """
    given = {name: value for name, value in asdict(stated).items() if value is not None}
    if len(given) == len(asdict(stated)):
        return Quotas(**given)
    try:
        return msgspec.structs.replace(_recall(folder / FILE_NAME), **given)
    except (OSError, ValueError, msgspec.DecodeError) as error:
        quotas = msgspec.structs.replace(_large_enough(folder), **given)
        cause = error.strerror if isinstance(error, OSError) else "it is empty or damaged"
        logger.warning(
            "Cannot read %s: %s. The quotas are now history_mb = %g and clips_mb = %g. "
            "For others, set them under [storage] in --config.",
            *(folder / FILE_NAME, cause, quotas.history_mb, quotas.clips_mb),
        )
        if not isinstance(error, OSError):
            with suppress(OSError):
                remember(folder, quotas)
        return quotas


def remember(folder: Path, storage: Quotas) -> None:
    make_private(folder)
    write_atomically({folder / FILE_NAME: msgspec.json.encode(_Remembered(VERSION, storage))}, PRIVATE_FILE)


def used_bytes(folder: Path) -> dict[str, int]:
    """What each quota counts."""
    history = 0
    for path in folder.glob(f"{database.FILE_NAME}*"):
        # The log goes when its last reader does.
        with suppress(FileNotFoundError):
            history += path.stat().st_size
    return {"history": history, "clips": sum(clip.size_bytes for clip in Clips(folder).all())}


def _recall(path: Path) -> Quotas:
    try:
        text = path.read_text("utf-8-sig")
    except (FileNotFoundError, NotADirectoryError):
        return Quotas()
    if (version := msgspec.json.decode(text, type=_Versioned).version) > VERSION:
        raise InputError(f"{path} has format version {version}. Upgrade bandwatch, or set both quotas.")
    return msgspec.json.decode(text, type=_Remembered).storage


def _large_enough(folder: Path) -> Quotas:
    try:
        needed_mb = {part: math.ceil(size * _HEADROOM / 1e6) for part, size in used_bytes(folder).items()}
    except OSError:
        return Quotas()
    return Quotas(max(Quotas().history_mb, needed_mb["history"]), max(Quotas().clips_mb, needed_mb["clips"]))
