"""What the user has put on the frequency axis: bookmarks, and the bands that are protected, allowed or ignored."""

import time
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import astuple

from gui.state import preferences as stored
from gui.state.preferences import Bookmark, Preferences
from monitor.client.archive import Archive
from monitor.config import marked
from monitor.config.marked import MarkedBand, Treatment
from monitor.core.errors import InputError
from monitor.schema.settings import GNSS_BANDS_HZ, Band, Selector, Settings

Kind = Treatment | Literal["bookmark"]
TITLES: dict[Kind, str] = {"bookmark": "Bookmark", "protect": "Protected", "allow": "Allowed", "ignore": "Ignored"}

_READ_EVERY_S = 2.0


class Landmark(NamedTuple):
    """A bookmark's band has no width. One that is `configured` can be changed only in the configuration."""

    band_hz: Band
    kind: Kind
    name: str = ""
    configured: bool = False

    @property
    def middle_hz(self) -> float:
        return sum(self.band_hz) / 2

    @property
    def label(self) -> str:
        title = TITLES[self.kind].lower()
        return (self.name or title) if self.kind == "bookmark" else f"{title}: {self.name}".removesuffix(": ")


class Landmarks:
    """Bookmarks are in the window's settings. Bands are in the data folder, where a sensor finds them."""

    def __init__(
        self,
        preferences: Preferences,
        archive: Archive | None,
        settings: Settings | None,
        failed: Callable[[str], object],
    ) -> None:
        self._preferences, self._archive, self._failed = preferences, archive, failed
        self._configured = _configured(settings) if settings else []
        self._marked: list[MarkedBand] = []
        self._read_at = -_READ_EVERY_S
        self._problem = ""

    @property
    def can_mark_bands(self) -> bool:
        return self._archive is not None

    def all(self) -> list[Landmark]:
        """From the lowest frequency up."""
        bookmarks = (Landmark((hz, hz), "bookmark", name) for hz, name in map(astuple, self._preferences.bookmarks))
        bands = (Landmark(each.band_hz, each.treatment, each.name) for each in self._marked)
        return sorted([*bookmarks, *bands, *self._configured])

    def poll(self) -> None:
        """Another window may mark bands in the same folder."""
        if self._archive and time.monotonic() - self._read_at >= _READ_EVERY_S:
            self._read_at = time.monotonic()
            self._archive.ask(partial(marked.read, self._archive.folder), self._take, self._fail_once, "bands")

    def add(self, landmark: Landmark) -> None:
        self._change(landmark, marked.add, lambda bookmarks, bookmark: [*bookmarks, bookmark])

    def remove(self, landmark: Landmark) -> None:
        self._change(landmark, marked.remove, lambda bookmarks, gone: [each for each in bookmarks if each != gone])

    def _change(
        self,
        landmark: Landmark,
        of_bands: Callable[[Path, MarkedBand], list[MarkedBand]],
        of_bookmarks: Callable[[list[Bookmark], Bookmark], list[Bookmark]],
    ) -> None:
        if landmark.kind == "bookmark":
            bookmark = Bookmark(landmark.middle_hz, landmark.name)
            try:
                stored.change_bookmarks(
                    self._preferences, stored.default_path(), lambda old: of_bookmarks(old, bookmark)
                )
            except InputError as error:
                self._failed(str(error))
        elif self._archive:
            band = MarkedBand(landmark.kind, landmark.band_hz, landmark.name)
            self._read_at = time.monotonic()
            self._archive.ask(partial(of_bands, self._archive.folder, band), self._take, self._failed)

    def _take(self, bands: list[MarkedBand]) -> None:
        self._marked, self._problem = bands, ""

    def _fail_once(self, problem: str) -> None:
        if problem != self._problem:
            self._problem = problem
            self._failed(problem)


def _configured(settings: Settings) -> list[Landmark]:
    """Those that have a band in radio frequency. A section's other conditions are not shown."""
    selectors: dict[Kind, tuple[Selector, ...]] = {"allow": settings.allowed, "ignore": settings.ignored}
    protected = [
        Landmark(band_hz, "protect", "GNSS" if band_hz in GNSS_BANDS_HZ else "", configured=True)
        for band_hz in settings.protected_bands_hz
    ]
    return protected + [
        Landmark(each.band_hz, kind, each.name, configured=True)
        for kind, section in selectors.items()
        for each in section
        if each.band_hz
    ]
