"""The bands that were protected, allowed or ignored in the window.

They are kept in the data folder and added to the configuration's, so that the user's own file is never written.
"""

import logging
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Literal

import msgspec

from models.core.atomic import write_atomically
from monitor.core.errors import InputError
from monitor.core.folders import PRIVATE_FILE, locked, make_private
from monitor.core.units import format_hz
from monitor.schema.options import MAX_CENTER_HZ
from monitor.schema.settings import Band, Selector, Settings

FILE_NAME = "bands.json"
VERSION = 1
MOST_BANDS = 256
LONGEST_NAME = 100

Treatment = Literal["protect", "allow", "ignore"]

logger = logging.getLogger(__name__)


class MarkedBand(msgspec.Struct, frozen=True):
    """It acts as the configuration's section `[[treatment]]` with this `band`."""

    treatment: Treatment
    band_hz: Band
    name: Annotated[str, msgspec.Meta(max_length=LONGEST_NAME)] = ""

    def __post_init__(self) -> None:
        if not 0 <= self.band_hz[0] < self.band_hz[1] <= MAX_CENTER_HZ:
            raise ValueError("a band must rise from its lower edge, within 0 Hz to 1000 GHz")

    def __str__(self) -> str:
        return f"{self.treatment} {format_hz(self.band_hz[0])} to {format_hz(self.band_hz[1])}"


class _Versioned(msgspec.Struct, frozen=True):
    version: int


class _File(_Versioned, frozen=True):
    bands: Annotated[list[MarkedBand], msgspec.Meta(max_length=MOST_BANDS)]


def read(folder: Path) -> list[MarkedBand]:
    path = folder / FILE_NAME
    try:
        text = path.read_text("utf-8-sig")
        if msgspec.json.decode(text, type=_Versioned).version > VERSION:
            raise InputError(f"{path} is from a newer bandwatch. Upgrade, or use another --data-dir.")
        return msgspec.json.decode(text, type=_File).bands
    except FileNotFoundError:
        return []
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check its permissions.") from error
    except (msgspec.DecodeError, UnicodeDecodeError) as error:
        raise InputError(f"{path} is damaged: {error}. Mend it, or delete it and mark the bands again.") from error


def add(folder: Path, band: MarkedBand) -> list[MarkedBand]:
    """Returns all that are marked now."""
    return _change(folder, lambda bands: bands if band in bands else [*bands, band])


def remove(folder: Path, band: MarkedBand) -> list[MarkedBand]:
    """Returns all that are marked now."""
    return _change(folder, lambda bands: [each for each in bands if each != band])


def _change(folder: Path, change: Callable[[list[MarkedBand]], list[MarkedBand]]) -> list[MarkedBand]:
    make_private(folder)
    with locked(folder):
        bands = change(read(folder))
        if len(bands) > MOST_BANDS:
            raise InputError(f"{MOST_BANDS} bands are marked already. Remove one first.")
        content = msgspec.json.format(msgspec.json.encode(_File(VERSION, bands)))
        write_atomically({folder / FILE_NAME: content}, PRIVATE_FILE)
    return bands


class MarkedSettings:
    """A sensor's settings with its folder's marked bands. A file that cannot be read is refused only at the start."""

    def __init__(self, configured: Settings, folder: Path | None) -> None:
        self._configured, self._folder = configured, folder
        self._bands = read(folder) if folder else []
        self._problem = ""
        if self._bands:
            logger.warning("These bands were marked in the window, and apply: %s.", "; ".join(map(str, self._bands)))

    def current(self) -> Settings:
        """Reads the file again."""
        try:
            self._bands, self._problem = read(self._folder) if self._folder else [], ""
        except InputError as error:
            if str(error) != self._problem:
                logger.warning("%s Meanwhile the bands stay as they were.", error)
            self._problem = str(error)
        settings = self._configured
        return msgspec.structs.replace(
            settings,
            protected_bands_hz=(*settings.protected_bands_hz, *(each.band_hz for each in self._of("protect"))),
            allowed=(*settings.allowed, *map(_selector, self._of("allow"))),
            ignored=(*settings.ignored, *map(_selector, self._of("ignore"))),
        )

    def _of(self, treatment: Treatment) -> list[MarkedBand]:
        return [band for band in self._bands if band.treatment == treatment]


def _selector(band: MarkedBand) -> Selector:
    return Selector(name=band.name or f"{band.treatment} in {FILE_NAME}", band_hz=band.band_hz)
