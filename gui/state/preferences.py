"""The layout and settings that the window remembers."""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import msgspec
import platformdirs

from models.core.atomic import write_atomically
from monitor.core.errors import InputError
from monitor.schema.options import SourceOptions

VERSION = 2
"""Version 1 had no bookmarks. It reads as it is."""
RECENT_LIMIT = 8

ColourMap = Literal["viridis", "inferno", "magma", "plasma", "cividis"]
Trace = Literal["live", "average", "max-hold", "persistence", "floor"]
Level = Annotated[int, msgspec.Meta(ge=-200, le=60)]

_log = logging.getLogger(__name__)


class Recent(msgspec.Struct, frozen=True):
    source: str
    options: SourceOptions


class Bookmark(msgspec.Struct, frozen=True, order=True):
    frequency_hz: float
    name: str = ""


class Preferences(msgspec.Struct, kw_only=True):
    """`layout` holds Qt's own saved state for the window and each splitter."""

    version: int = VERSION
    colour_map: ColourMap = "viridis"
    auto_levels: bool = True
    low_db: Level = -120
    high_db: Level = -60
    traces: set[Trace] = msgspec.field(default_factory=lambda: {"live", "max-hold", "floor"})
    span_s: Annotated[float, msgspec.Meta(gt=0)] = 10.0
    boxes: bool = True
    sound: bool = False
    volume: Annotated[int, msgspec.Meta(ge=0, le=100)] = 80
    step_hz: Annotated[float, msgspec.Meta(gt=0)] = 100e3
    recent: list[Recent] = []
    bookmarks: list[Bookmark] = []
    layout: dict[str, bytes] = {}

    def remember(self, source: str, options: SourceOptions) -> None:
        """Power on the antenna port is never remembered: another antenna may be plugged in next time."""
        if source in ("demo", "-"):
            return
        options = msgspec.structs.replace(options, bias_tee=None, driver_settings=None)
        others = [recent for recent in self.recent if recent.source != source]
        self.recent = [Recent(source, options), *others][:RECENT_LIMIT]


class _Versioned(msgspec.Struct):
    version: int


def default_path() -> Path:
    return platformdirs.user_config_path("bandwatch") / "gui.json"


def load(path: Path) -> Preferences:
    """The defaults, where the file is missing, damaged or of another version."""
    try:
        if not _is_newer(path):
            return _read(path)
        _log.warning("%s is from a newer bandwatch. It is left alone, and the defaults apply.", path)
    except FileNotFoundError:
        pass
    except (OSError, msgspec.DecodeError) as error:
        _log.warning("Cannot read %s (%s). The defaults apply.", path, error)
    return Preferences()


def save(preferences: Preferences, path: Path) -> None:
    """The file's own bookmarks stay, since another window may have changed them."""
    try:
        change_bookmarks(preferences, path, lambda bookmarks: bookmarks)
    except InputError as error:
        _log.warning("%s", error)


def change_bookmarks(preferences: Preferences, path: Path, change: Callable[[list[Bookmark]], list[Bookmark]]) -> None:
    """Saves at once, so that no crash loses one. A damaged file is kept beside the new one, to be mended."""
    try:
        if _is_newer(path):
            raise InputError(f"{path} is from a newer bandwatch, so nothing is saved in it. Upgrade, or move it away.")
        try:
            stored = _read(path).bookmarks
        except FileNotFoundError:
            stored = preferences.bookmarks
        except msgspec.DecodeError:
            stored = preferences.bookmarks
            path.replace(path.with_name(f"{path.name}.damaged"))
        changed = msgspec.structs.replace(preferences, bookmarks=sorted(set(change(stored))))
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically({path: msgspec.json.format(msgspec.json.encode(changed))})
    except OSError as error:
        raise InputError(f"Cannot save the window's settings to {path}: {error.strerror}. Check the disk.") from error
    preferences.bookmarks = changed.bookmarks


def _read(path: Path) -> Preferences:
    return msgspec.structs.replace(msgspec.json.decode(path.read_bytes(), type=Preferences), version=VERSION)


def _is_newer(path: Path) -> bool:
    try:
        return msgspec.json.decode(path.read_bytes(), type=_Versioned).version > VERSION
    except (FileNotFoundError, msgspec.DecodeError):
        return False
