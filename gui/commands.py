"""What the menus and the main toolbar do."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from PyQt5.QtWidgets import QAction, QActionGroup, QMenu, QMenuBar, QToolBar, QToolButton, QWidget

from gui.archive.window import ArchiveWindow
from gui.hunt import Hunt
from gui.panels import dialogs
from gui.panels.naming import ask_for_name
from gui.panels.report import ReportDialog
from gui.panels.start import describe
from gui.state.markers import Markers
from gui.state.preferences import Preferences
from gui.state.session import Session
from gui.state.viewport import Viewport
from gui.widgets.label import literal
from gui.widgets.present import present
from monitor.schema.control import HoldSamples, Record, SaveRecent
from monitor.schema.options import SourceOptions
from monitor.sources.kind import is_path

SPANS_S = (1.0, 3.0, 10.0, 30.0, 60.0)
DEMO_SCAN = SourceOptions(scan_hz=((400e6, 470e6),))


class Commands:
    def __init__(self, window: QWidget, session: Session, preferences: Preferences) -> None:
        self._window, self._session, self._preferences = window, session, preferences
        self._folder = Path.cwd()
        self.radio = self._action("Open a &radio…", "Ctrl+R", self._ask_for_radio)
        self.file = self._action("&Open a recording…", "Ctrl+O", self._ask_for_file)
        self.demo = self._action("Play the &demo", "Ctrl+D", lambda: self.open("demo", SourceOptions()))
        self.scanned_demo = self._action("S&can the demo", "Ctrl+Shift+D", lambda: self.open("demo", DEMO_SCAN))
        self.hunt = Hunt(window, session, preferences, self._action, self._ask_where)
        self.record = self._action("Record &IQ", "Ctrl+I", self._record, "Record the samples as SigMF")
        self.export_action = self._action("&Export the emission…", "Ctrl+E", self.export)
        self.save_recent = self._action("Save the &last ten seconds…", "Ctrl+L", self._save_recent)
        self.name = self._action("&Name the emission…", "F2", lambda: ask_for_name(window, session))
        self.history = self._action("Histor&y", "Ctrl+H", self._show_history, "Stored records, groups and names")
        self.report_dialog = ReportDialog(
            window, session, partial(self._ask_where, "Save the report", "report", ".html")
        )
        self.report = self._action("Re&port…", "Ctrl+P", self.report_dialog.ask, "One HTML page, to print or to send")
        self.archive_window: ArchiveWindow | None = None
        self.picture = self._action("&Save picture…", "Ctrl+S", self._ask_for_picture, "Save the window as PNG")
        self.hold = self._action("&Hold view", "Space", self._hold, "Stop the picture while monitoring goes on")
        self.home = self._action("&Reset view", "Home", lambda: self._view.go_home(), "The whole span, and the present")
        self.record.setCheckable(True)
        self.hold.setCheckable(True)
        self.recent = QMenu("Re&cent", window)
        self.recent.aboutToShow.connect(self._list_recent)
        self.starters = {
            self.radio: "SoapySDR, rtl_tcp or GNU Radio",
            self.file: "SigMF, WAV, .npy, .mat or raw IQ",
            self.demo: "A simulated band; no hardware",
            self.scanned_demo: "Hunt in 400 to 470 MHz; no hardware",
        }

    @property
    def _view(self) -> Viewport:
        return self._session.watch.view

    def fill(self, menus: QMenuBar, bar: QToolBar, display: list[QAction]) -> None:
        sources = QMenu("Open", self._window)
        file, view, spectrum = (present(menus.addMenu(title)) for title in ("&File", "&View", "&Spectrum"))
        if self._session.remote is None:
            for menu in (sources, file):
                menu.addActions(self.starters)
                menu.addMenu(self.recent)
            file.addSeparator()
            file.addActions([self.record, self.save_recent, self.export_action])
            button = QToolButton()
            button.setText("Open  ")
            button.setPopupMode(QToolButton.ToolButtonPopupMode.InstantPopup)
            button.setMenu(sources)
            bar.addWidget(button)
            bar.addAction(self.record)
        if self._session.archive:
            file.addActions([self.name, self.history, self.report])
            bar.addAction(self.history)
        file.addActions([self.picture, self._action("&Quit", "Ctrl+Q", self._window.close)])
        bar.addAction(self.picture)
        bar.addSeparator()
        bar.addActions([self.hold, self.home])
        bar.addSeparator()
        view.addActions([self.hold, self.home, *self._moves()])
        present(view.addMenu("Waterfall &length")).addActions(self._spans())
        spectrum.addActions([*display, self._action("Clear markers and selection", "Esc", self._clear)])
        self.hunt.fill(menus)

    def refresh(self) -> None:
        session = self._session
        self.hunt.refresh()
        self.hold.setEnabled(session.watch.frame is not None)
        self.hold.setChecked(self._view.held)
        self.record.setChecked(session.pulse.recorded_bytes is not None)
        self.record.setEnabled(session.running)
        self.save_recent.setEnabled(session.watch.frame is not None)
        self.export_action.setEnabled(session.watch.selected is not None)
        self.name.setEnabled(session.can_name)
        if self.archive_window:
            self.archive_window.refresh()
        self.recent.setEnabled(bool(self._preferences.recent))

    def open(self, source: str, options: SourceOptions) -> None:
        """A path is made absolute, so that it is still right among the recent ones next time."""
        self._session.open(str(Path(source).absolute()) if is_path(source) else source, options)

    def open_file(self, path: Path) -> None:
        self.open(str(path.absolute()), SourceOptions())

    def export(self) -> None:
        self._session.send(HoldSamples())
        self._ask_where("Export the emission as SigMF", "emission", ".sigmf-meta", self._session.export)

    def _save_recent(self) -> None:
        send = self._session.send
        send(HoldSamples())
        self._ask_where("Save the last ten seconds", "iq", ".sigmf-meta", lambda path: send(SaveRecent(str(path))))

    def _action(self, title: str, key: str, done: Callable[[], object], tip: str = "") -> QAction:
        action = QAction(title, self._window)
        action.setShortcut(key)
        action.setToolTip(f"{tip} ({key})" if tip else "")

        def run() -> None:
            done()

        action.triggered.connect(run)
        return action

    def _moves(self) -> list[QAction]:
        def zoom(factor: float) -> None:
            view, marker_hz = self._view, self._session.watch.markers.marker_hz
            in_view = marker_hz is not None and view.low_hz < marker_hz < view.high_hz
            view.zoom_frequency(factor, marker_hz if marker_hz and in_view else view.low_hz + view.width_hz / 2)

        def pan(across: float, up: float) -> None:
            self._view.pan_frequency(across * self._view.width_hz)
            self._view.pan_time(up * self._view.span_s)

        return [
            self._action("Zoom in", "+", lambda: zoom(0.5)),
            self._action("Zoom out", "-", lambda: zoom(2.0)),
            self._action("Lower frequencies", "Alt+Left", lambda: pan(-0.25, 0)),
            self._action("Higher frequencies", "Alt+Right", lambda: pan(0.25, 0)),
            self._action("Earlier", "Alt+Down", lambda: pan(0, -0.5)),
            self._action("Later", "Alt+Up", lambda: pan(0, 0.5)),
        ]

    def _spans(self) -> list[QAction]:
        def choose(action: QAction) -> None:
            self._preferences.span_s = self._view.home_span_s = self._view.span_s = action.data()

        group = QActionGroup(self._window)
        for span_s in SPANS_S:
            action = QAction(f"{span_s:g} s", group)
            action.setCheckable(True)
            action.setChecked(span_s == self._preferences.span_s)
            action.setData(span_s)
        group.triggered.connect(choose)
        return group.actions()

    def _hold(self) -> None:
        self._view.hold(not self._view.held)

    def _clear(self) -> None:
        self._session.watch.markers, self._session.watch.selected = Markers(), None

    def _list_recent(self) -> None:
        self.recent.clear()
        for recent in self._preferences.recent:
            action = present(self.recent.addAction(literal(describe(recent))))
            action.triggered.connect(lambda _, recent=recent: self.open(recent.source, recent.options))

    def _show_history(self) -> None:
        if self.archive_window is None:
            self.archive_window = ArchiveWindow(self._window, present(self._session.archive), self._preferences)
            self.archive_window.records.play_button.setVisible(self._session.remote is None)
            self.archive_window.records.play.connect(self.open_file)
        self.archive_window.show()
        self.archive_window.raise_()
        self.archive_window.activateWindow()

    def _ask_for_radio(self) -> None:
        dialog = dialogs.RadioDialog(self._window, self._session)
        dialog.chosen.connect(self.open)
        dialog.open()

    def _ask_for_file(self) -> None:
        folders = (Path(recent.source).parent for recent in self._preferences.recent if is_path(recent.source))
        dialogs.ask_for_file(self._window, next(folders, self._folder), self.open_file)

    def _record(self) -> None:
        session = self._session
        if session.pulse.recorded_bytes is not None:
            session.send(Record(None))
        else:
            self._ask_where("Record IQ as SigMF", "iq", ".sigmf-meta", lambda path: session.send(Record(str(path))))

    def _ask_for_picture(self) -> None:
        # Taken now: by the time that a name is chosen, the signal has scrolled away.
        picture = self._window.grab()

        def save(path: Path) -> None:
            if picture.save(str(path), "PNG"):
                self._session.notes.append(f"Saved the picture as {path}.")
            else:
                self._session.problem = f"Cannot write {path}. Choose another folder."

        self._ask_where("Save a picture", "bandwatch", ".png", save)

    def _ask_where(self, title: str, stem: str, suffix: str, chosen: Callable[[Path], None]) -> None:
        def remember(path: Path) -> None:
            self._folder = path.parent
            chosen(path)

        name = f"{stem}_{datetime.now(UTC):%Y%m%d_%H%M%S}Z{suffix}"
        dialogs.ask_where_to_save(self._window, title, self._folder / name, remember)
