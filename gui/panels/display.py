"""The controls of the plots: traces, markers, colours and levels."""

import typing
from collections.abc import Callable

from PyQt5.QtCore import QSize, Qt
from PyQt5.QtGui import QColor, QIcon, QPixmap
from PyQt5.QtWidgets import QAction, QCheckBox, QComboBox, QSpinBox, QToolBar, QToolButton

from gui import theme
from gui.plots import colours
from gui.plots.spectrum import TRACE_COLOURS
from gui.state import measuring
from gui.state.preferences import ColourMap, Preferences, Trace
from gui.state.session import Session

_TRACES: dict[Trace, tuple[str, str]] = {
    "live": ("Live", "The mean of the latest frame"),
    "average": ("Average", "Power averaged over about a second"),
    "max-hold": ("Max hold", "The highest level since it was cleared"),
    "persistence": ("Persistence", "How often each level was reached in the last seconds"),
    "floor": ("Floor", "The noise floor that the detector uses"),
}


class DisplayBar(QToolBar):
    """`commands` holds its actions by title."""

    def __init__(self, session: Session, preferences: Preferences) -> None:
        super().__init__("Display")
        self.setMovable(False)
        self.setStyleSheet(theme.TOGGLES)
        self.setIconSize(QSize(12, 12))
        self.commands: dict[str, QAction] = {}
        self._session, self._preferences = session, preferences
        for name in _TRACES:
            self._add_trace(name)
        self._add("Clear", "C", "Start max hold, average and persistence afresh", lambda _: session.watch.clear_holds())
        self.addSeparator()
        self._add("Peak", "P", "Put the marker on the highest peak in view", lambda _: self._search(onwards=False))
        self._add("Next", "N", "Move the marker to the next lower peak", lambda _: self._search(onwards=True))
        self._add("Delta", "D", "Measure from where the marker is now", self._delta, checkable=True)
        self._add("Band power", "B", "Measure the power between two cursors", self._cursors, checkable=True)
        self._add("Time", "T", "Measure the time between two cursors", self._time_cursors, checkable=True)
        self.addSeparator()
        boxes = self._add("Boxes", "L", "Draw boxes and labels", lambda on: setattr(preferences, "boxes", on), True)
        boxes.setChecked(preferences.boxes)
        self.colour_map = QComboBox()
        self.colour_map.setToolTip("Waterfall colours")
        self.colour_map.setIconSize(QSize(32, 10))
        for name in typing.get_args(ColourMap):
            swatch = QPixmap.fromImage(colours.image_of(colours.ramp(name)[None])).scaled(32, 10)
            self.colour_map.addItem(QIcon(swatch), name)
        self.colour_map.setCurrentText(preferences.colour_map)
        self.colour_map.currentTextChanged.connect(lambda name: setattr(preferences, "colour_map", name))
        self.auto = QCheckBox("Auto levels")
        self.auto.setChecked(preferences.auto_levels)
        self.auto.toggled.connect(lambda on: setattr(preferences, "auto_levels", on))
        self.low, self.high = QSpinBox(), QSpinBox()
        for level, end in ((self.low, "darkest"), (self.high, "brightest")):
            level.setRange(-200, 60)
            level.setKeyboardTracking(False)
            level.setToolTip(f"The {end} colour, in the unit of the spectrum's axis")
        self.high.setPrefix("to ")
        self.high.setSuffix(" dB")
        for widget in (self.colour_map, self.auto, self.low, self.high):
            self.addWidget(widget)
        self.refresh()
        for level in (self.low, self.high):
            level.valueChanged.connect(self._set_levels)

    def refresh(self) -> None:
        markers = self._session.watch.markers
        self.commands["Delta"].setChecked(markers.reference_hz is not None)
        self.commands["Band power"].setChecked(markers.cursors_hz is not None)
        self.commands["Time"].setChecked(markers.cursors_s is not None)
        self._offset_db = offset_db = round(self._session.watch.scale().offset_db)
        for level, value_db in ((self.low, self._preferences.low_db), (self.high, self._preferences.high_db)):
            if level.value() != value_db + offset_db and not level.hasFocus():
                level.blockSignals(True)
                level.setRange(-200 + offset_db, 60 + offset_db)
                level.setValue(value_db + offset_db)
                level.blockSignals(False)

    def _add(self, title: str, key: str, tip: str, done: Callable[[bool], None], checkable: bool = False) -> QAction:
        action = self.commands[title] = QAction(title, self)
        action.setCheckable(checkable)
        action.setToolTip(f"{tip} ({key})")
        action.setShortcut(key)
        action.triggered.connect(done)
        self.addAction(action)
        return action

    def _add_trace(self, name: Trace) -> None:
        (title, tip), shown = _TRACES[name], self._preferences.traces
        key = str(list(_TRACES).index(name) + 1)
        action = self._add(title, key, tip, lambda on: shown.add(name) if on else shown.discard(name), checkable=True)
        swatch = QPixmap(12, 4)
        swatch.fill(QColor(TRACE_COLOURS[name]))
        action.setIcon(QIcon(swatch))
        action.setIconVisibleInMenu(False)
        action.setChecked(name in shown)
        typing.cast(QToolButton, self.widgetForAction(action)).setToolButtonStyle(
            Qt.ToolButtonStyle.ToolButtonTextBesideIcon
        )

    def _search(self, *, onwards: bool) -> None:
        if not measuring.search(self._session.watch, self._preferences.traces, onwards=onwards):
            self._session.notes.append("No peak in view stands 6 dB above its surroundings.")

    def _delta(self, on: bool) -> None:
        markers = self._session.watch.markers
        if on and markers.marker_hz is None:
            self._search(onwards=False)
        markers.reference_hz = markers.marker_hz if on else None

    def _cursors(self, on: bool) -> None:
        watch = self._session.watch
        watch.markers.cursors_hz = measuring.first_cursors_hz(watch) if on else None

    def _time_cursors(self, on: bool) -> None:
        """They stay with their rows, so the view is held."""
        watch = self._session.watch
        watch.markers.cursors_s = measuring.first_cursors_s(watch) if on else None
        watch.view.held |= on

    def _set_levels(self) -> None:
        self.auto.setChecked(False)
        self._preferences.low_db, self._preferences.high_db = (
            level.value() - self._offset_db for level in (self.low, self.high)
        )
