"""The Tune menu, and what a click or a right click on a plot does."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt5.QtCore import QPoint, Qt
from PyQt5.QtWidgets import QAction, QActionGroup, QMenu, QMenuBar, QWidget

from gui.panels.dialogs import ScanDialog
from gui.panels.landmarks import LandmarkDialog, LandmarkList
from gui.plots.scope import Scope
from gui.state import measuring, sweeps
from gui.state.dial import STEPS_HZ, Dial, typed_band
from gui.state.landmarks import Kind
from gui.state.preferences import Preferences
from gui.state.session import Session
from gui.widgets.label import literal
from gui.widgets.present import present
from monitor.client.entry import Entry
from monitor.core.units import format_hz, round_to_width
from monitor.schema.settings import Band

_TREATMENTS: tuple[Kind, ...] = ("protect", "allow", "ignore")
_SLACK_PIXELS = 6


class Hunt:
    def __init__(
        self,
        window: QWidget,
        session: Session,
        preferences: Preferences,
        action: Callable[[str, str, Callable[[], object]], QAction],
        ask_where: Callable[[str, str, str, Callable[[Path], None]], None],
    ) -> None:
        self._window, self._session, self._preferences = window, session, preferences
        self.dial = dial = Dial(session)
        self.scan = action("&Scan a range…", "Ctrl+F", lambda: ScanDialog(window, session, dial).open())
        self.park = action("&Go to the selected emission", "G", lambda: self._park_on(self._selected))
        self.resume = action("&Resume the scan", "R", dial.resume)
        save = partial(sweeps.export, session)
        self.export = action(
            "&Export the sweeps…", "", lambda: ask_where("Export as rtl_power CSV", "sweeps", ".csv", save)
        )
        self.steps = [
            action("Step &up", "Ctrl+Right", lambda: dial.step(preferences.step_hz)),
            action("Step &down", "Ctrl+Left", lambda: dial.step(-preferences.step_hz)),
            action("Next span", "Ctrl+Shift+Right", lambda: dial.step_span(1)),
            action("Previous span", "Ctrl+Shift+Left", lambda: dial.step_span(-1)),
        ]
        self.bookmark = action("Add a &bookmark…", "Ctrl+M", lambda: self._mark_chosen("bookmark"))
        self.treatments = [
            action(f"&{kind.capitalize()} a band…", "", partial(self._mark_chosen, kind)) for kind in _TREATMENTS
        ]
        self.list = action(
            "Bookmarks and ba&nds…", "Ctrl+B", lambda: LandmarkList(window, session.landmarks, dial).show()
        )
        self.bookmarks = QMenu("Go to a boo&kmark", window)
        self.bookmarks.aboutToShow.connect(self._list_bookmarks)

    @property
    def _selected(self) -> Entry | None:
        return self._session.watch.emissions.get(self._session.watch.selected)

    def fill(self, menus: QMenuBar) -> None:
        menu = present(menus.addMenu("&Tune"))
        menu.addActions([self.scan, self.park, self.resume, self.export])
        menu.addSeparator()
        menu.addActions(self.steps)
        present(menu.addMenu("Step si&ze")).addActions(self._step_sizes())
        menu.addSeparator()
        menu.addMenu(self.bookmarks)
        menu.addActions([self.bookmark, *self.treatments, self.list])

    def attach(self, scope: Scope) -> None:
        scope.can_park = lambda: self.dial.is_sweeping
        scope.spectrum.clicked.connect(self._click_spectrum)
        scope.waterfall.picked.connect(self._click_waterfall)
        for plot in (scope.spectrum, scope.waterfall):
            plot.menu_asked.connect(self._show_menu)

    def refresh(self) -> None:
        session, dial = self._session, self.dial
        self.scan.setEnabled(dial.can_scan)
        self.park.setEnabled(dial.can_tune and self._selected is not None)
        self.resume.setEnabled(dial.is_parked)
        self.export.setEnabled(session.watch.panorama is not None)
        self.bookmark.setEnabled(session.watch.tuned)
        self.bookmarks.setEnabled(bool(self._preferences.bookmarks))
        for action in self.steps:
            action.setEnabled(dial.center_hz is not None)
        for action in self.treatments:
            action.setEnabled(session.watch.tuned and session.landmarks.can_mark_bands)

    def _step_sizes(self) -> list[QAction]:
        group = QActionGroup(self._window)
        for step_hz in STEPS_HZ:
            action = QAction(format_hz(step_hz, 3), group)
            action.setCheckable(True)
            action.setChecked(step_hz == self._preferences.step_hz)
            action.setData(step_hz)
        group.triggered.connect(lambda action: setattr(self._preferences, "step_hz", action.data()))
        return group.actions()

    def _list_bookmarks(self) -> None:
        self.bookmarks.clear()
        for each in self._session.landmarks.all():
            if each.kind == "bookmark":
                _add(self.bookmarks, f"{typed_band(each.band_hz)}  {each.name}", partial(self.dial.go_to, each.band_hz))

    def _click_spectrum(self, at_hz: float, pixel_hz: float) -> None:
        """A click beside every signal does not stop a scan."""
        watch, slack_hz = self._session.watch, _SLACK_PIXELS * pixel_hz
        if not self.dial.is_sweeping:
            return
        if entry := measuring.emission_at(watch, at_hz, slack_hz):
            watch.selected, watch.markers.marker_hz = entry.message.id, entry.middle_hz
            self._park_on(entry)
        elif peak_hz := measuring.peak_at(watch, self._preferences.traces, at_hz, slack_hz):
            watch.markers.marker_hz = peak_hz
            self.dial.go_to(measuring.band_around(peak_hz))

    def _click_waterfall(self, emission_id: int | None) -> None:
        if self.dial.is_sweeping:
            self._park_on(self._session.watch.emissions.get(emission_id))

    def _park_on(self, entry: Entry | None) -> None:
        if entry:
            self.dial.go_to(entry.band_hz)

    def _show_menu(self, where: QPoint, at_hz: float, pixel_hz: float, entry: Entry | None) -> None:
        watch, landmarks, slack_hz = self._session.watch, self._session.landmarks, _SLACK_PIXELS * pixel_hz
        if not watch.tuned:
            self._session.notes.append("Bookmarks and bands need the centre frequency. Give it when you open a source.")
            return
        entry = entry or measuring.emission_at(watch, at_hz, slack_hz)
        place_hz, band_hz = _place(round_to_width(at_hz, 10 * pixel_hz), entry, watch.markers.cursors_hz)
        menu, place = QMenu(self._window), typed_band((place_hz, place_hz))
        menu.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        if self.dial.can_tune:
            verb = "Park on" if self._session.pulse.scan else "Tune to"
            _add(menu, f"{verb} {place}", partial(self.dial.go_to, entry.band_hz if entry else (place_hz, place_hz)))
        if self.dial.is_parked:
            menu.addAction(self.resume)
        _add(menu, f"Bookmark {place}…", partial(self._mark, "bookmark", place_hz, band_hz))
        for kind in _TREATMENTS if landmarks.can_mark_bands else ():
            _add(menu, f"{kind.capitalize()} {typed_band(band_hz)}…", partial(self._mark, kind, place_hz, band_hz))
        menu.addSeparator()
        for each in landmarks.all():
            if not each.configured and each.band_hz[0] - slack_hz <= at_hz <= each.band_hz[1] + slack_hz:
                undo = "Remove the bookmark" if each.kind == "bookmark" else f"No longer {each.kind}"
                _add(menu, f"{undo} {typed_band(each.band_hz)}", partial(landmarks.remove, each))
        menu.addAction(self.list)
        menu.popup(where)

    def _mark_chosen(self, kind: Kind) -> None:
        """From the keyboard, the place is that of the cursors, the selection, the marker or the tuning."""
        watch, entry = self._session.watch, self._selected
        placed, view = watch.markers, watch.view
        if placed.cursors_hz and kind != "bookmark":
            at_hz = sum(placed.cursors_hz) / 2
        elif placed.marker_hz is not None:
            at_hz = round_to_width(placed.marker_hz, view.width_hz / 100)
        else:
            at_hz = self.dial.center_hz or round_to_width(view.low_hz + view.width_hz / 2, view.width_hz / 10)
        self._mark(kind, *_place(at_hz, entry, placed.cursors_hz))

    def _mark(self, kind: Kind, place_hz: float, band_hz: Band) -> None:
        band_hz = (place_hz, place_hz) if kind == "bookmark" else band_hz
        LandmarkDialog(self._window, kind, band_hz, self._session.landmarks.add).open()


def _place(at_hz: float, entry: Entry | None, cursors_hz: Band | None) -> tuple[float, Band]:
    """The frequency and the band that the user means: the cursors' if they hold the place, or else the emission's."""
    place_hz = round_to_width(entry.middle_hz, entry.message.bandwidth_hz) if entry else at_hz
    if cursors_hz and cursors_hz[0] <= at_hz <= cursors_hz[1]:
        low_hz, high_hz = (round_to_width(edge_hz, (cursors_hz[1] - cursors_hz[0]) / 10) for edge_hz in cursors_hz)
        return place_hz, (low_hz, high_hz)
    if entry:
        return place_hz, measuring.band_around(entry.middle_hz, entry.message.bandwidth_hz)
    return place_hz, measuring.band_around(at_hz)


def _add(menu: QMenu, title: str, done: Callable[[], None]) -> None:
    present(menu.addAction(literal(title))).triggered.connect(lambda: done())
