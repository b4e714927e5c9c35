"""The main window: lays the parts out, and redraws them from the session on a timer."""

from pathlib import Path

from PyQt5.QtCore import Qt, QTimer
from PyQt5.QtGui import QCloseEvent, QDragEnterEvent, QDropEvent
from PyQt5.QtWidgets import (
    QApplication,
    QMainWindow,
    QSplitter,
    QStackedWidget,
    QTabWidget,
    QToolBar,
    QVBoxLayout,
    QWidget,
)

from gui import theme
from gui.commands import Commands
from gui.panels.alerts import AlertBanner, AlertList, Posted
from gui.panels.dialogs import RawFileDialog
from gui.panels.display import DisplayBar
from gui.panels.emitter import EmitterPanel
from gui.panels.emitter_tabs import SelectionTabs
from gui.panels.evidence import EvidencePanel
from gui.panels.naming import disown
from gui.panels.replay import ReplayBar
from gui.panels.sensors import SensorList
from gui.panels.sound import SoundBar
from gui.panels.start import StartPage
from gui.panels.status import StatusBar
from gui.panels.table import EmitterTable
from gui.panels.trouble import TroubleBanner
from gui.panels.tuner import TunerBar
from gui.plots.scope import Scope
from gui.state import emitter_rows
from gui.state.preferences import Preferences
from gui.state.session import Session
from gui.widgets.present import present

FRAME_MS = 28
_FRAMES_PER_PANEL_UPDATE = 8


class Window(QMainWindow):
    def __init__(self, session: Session, preferences: Preferences) -> None:
        super().__init__()
        self.session, self.preferences = session, preferences
        watch = session.watch
        self.scope = Scope(watch, preferences)
        self.table = EmitterTable(watch)
        self.alert_list = AlertList()
        self.banner = AlertBanner()
        self.evidence = EvidencePanel()
        self.emitter = EmitterPanel()
        self.sound = SoundBar(session, preferences)
        self.selection = SelectionTabs(self.emitter, self.evidence, self.sound)
        self.sensor_list = SensorList(session) if session.sensors and session.sensors.are_several else None
        self.trouble = TroubleBanner(session)
        self.replay = ReplayBar(session)
        self.display = DisplayBar(session, preferences)
        self.status = StatusBar()
        self.commands = Commands(self, session, preferences)
        self.tuner = TunerBar(session, preferences, self.commands.hunt.dial)
        history = {self.commands.history: "Past alerts and names"}
        self.start = StartPage(self.commands.starters | (history if session.archive else {}))
        self.tabs = QTabWidget()
        self.tabs.setDocumentMode(True)
        self.pages = QStackedWidget()
        self._ticks = 0
        self._announced: dict[str, int] = {}
        self._lay_out()
        self._connect()
        self.timer = QTimer(self)
        self.timer.setTimerType(Qt.TimerType.PreciseTimer)
        self.timer.setInterval(FRAME_MS)
        self.timer.timeout.connect(self.tick)
        self.timer.start()
        self.refresh_panels()

    def tick(self) -> None:
        session, area = self.session, self.scope.waterfall.area
        session.poll()
        self.sound.tick()
        session.refine(area.width(), area.height())
        if not self.isMinimized():
            self.scope.refresh(session.watch)
        self._ticks += 1
        if self._ticks % _FRAMES_PER_PANEL_UPDATE == 0:
            self.refresh_panels()

    def refresh_panels(self) -> None:
        """Text changes a few times a second: faster, nobody could read it."""
        session, watch, colour_map = self.session, self.session.watch, self.preferences.colour_map
        watching = bool(session.remote or session.opened or session.opening)
        if self.pages.currentIndex() != watching:
            self.pages.setCurrentIndex(int(watching))
            # Left to Qt, the focus lands in the table's filter, which would swallow the single-key commands.
            (self.scope.waterfall if watching else self.start.buttons[0]).setFocus()
        self._main_bar.setVisible(watching)
        self.display.setVisible(watching)
        self.start.refresh(self.preferences.recent)
        self.scope.refresh_read_out(watch, session.landmarks.all())
        self.table.refresh(watch)
        self.tabs.setTabText(0, emitter_rows.title(watch))
        self.alert_list.refresh(session.watches)
        self.banner.refresh(session.watches)
        if self.sensor_list:
            self.sensor_list.refresh()
            self.tabs.setTabText(self.tabs.indexOf(self.sensor_list), self.sensor_list.title())
        self.selection.follow(self.table.is_emitter_chosen(watch))
        self.emitter.refresh(session)
        self.sound.refresh()
        self.evidence.refresh(session, colour_map)
        self.trouble.refresh()
        self.display.refresh()
        self.commands.refresh()
        self.status.refresh(session)
        self._replay_slot.setVisible(session.opened is not None and not session.opened.live)
        self.replay.refresh(colour_map)
        self._tuner_slot.setVisible(session.pulse.tuning is not None)
        if session.pulse.tuning:
            self.tuner.refresh(session.pulse.tuning)
        self._announce_alerts()
        if question := session.question:
            session.question = None
            dialog = RawFileDialog(self, question)
            dialog.chosen.connect(self.commands.open)
            dialog.open()

    def closeEvent(self, event: QCloseEvent | None) -> None:
        self.timer.stop()
        self.sound.listen.setChecked(False)
        if self.commands.archive_window:
            self.commands.archive_window.close()
        self.preferences.layout = {name: splitter.saveState().data() for name, splitter in self._splitters.items()}
        self.preferences.layout["window"] = self.saveGeometry().data()

    def dragEnterEvent(self, event: QDragEnterEvent | None) -> None:
        if event and _dropped_file(event):
            event.acceptProposedAction()

    def dropEvent(self, event: QDropEvent | None) -> None:
        if event and (path := _dropped_file(event)):
            self.commands.open_file(path)

    def _lay_out(self) -> None:
        self._main_bar = QToolBar("Source")
        self._main_bar.setMovable(False)
        self._main_bar.setStyleSheet(theme.TOGGLES)
        self.commands.fill(present(self.menuBar()), self._main_bar, list(self.display.commands.values()))
        self._replay_slot = present(self._main_bar.addWidget(self.replay))
        self._tuner_slot = present(self._main_bar.addWidget(self.tuner))
        self.addToolBar(self._main_bar)
        self.addToolBarBreak()
        self.addToolBar(self.display)
        self.setStatusBar(self.status)
        self.setContextMenuPolicy(Qt.ContextMenuPolicy.NoContextMenu)
        self.setAcceptDrops(self.session.remote is None)
        self.tabs.addTab(self.table, "Emitters")
        self.tabs.addTab(self.alert_list, "Alerts")
        if self.sensor_list:
            self.tabs.addTab(self.sensor_list, "Sensors")
        side = _split(Qt.Orientation.Vertical, self.tabs, self.selection)
        across = _split(Qt.Orientation.Horizontal, self.scope, side)
        side_width = self.table.natural_width()
        across.setSizes([1366 - side_width, side_width])
        side.setSizes([450, 550])
        self.pages.addWidget(self.start)
        self.pages.addWidget(_stack(self.banner, across))
        self.setCentralWidget(_stack(self.trouble, self.pages))
        self._splitters = {"side": side, "across": across, "plots": self.scope.splitter}
        self.resize(1366, 768)
        self.restoreGeometry(self.preferences.layout.get("window", b""))
        for name, splitter in self._splitters.items():
            splitter.restoreState(self.preferences.layout.get(name, b""))

    def _connect(self) -> None:
        self.scope.waterfall.picked.connect(self._select)
        self.commands.hunt.attach(self.scope)
        self.tuner.sent.connect(self.scope.waterfall.setFocus)
        self.table.picked.connect(self._select_and_reveal)
        self.table.activated.connect(lambda emission_id: self.session.watch.jump_to(emission_id))
        for alerts in (self.banner, self.alert_list):
            alerts.shown.connect(self._show_alert)
        self.alert_list.sound.setChecked(self.preferences.sound)
        self.alert_list.sound.toggled.connect(lambda on: setattr(self.preferences, "sound", on))
        self.evidence.export_button.clicked.connect(self.commands.export)
        self.evidence.name_button.clicked.connect(self.commands.name.trigger)
        self.emitter.name_button.clicked.connect(self.commands.name.trigger)
        self.emitter.disown_button.clicked.connect(lambda: disown(self.session))
        self.start.chosen.connect(lambda recent: self.commands.open(recent.source, recent.options))

    def _select(self, emission_id: int | None) -> None:
        self.session.watch.selected = emission_id
        self.table.refresh(self.session.watch)

    def _select_and_reveal(self, emission_id: int | None) -> None:
        watch = self.session.watch
        watch.selected = emission_id
        if entry := watch.emissions.get(emission_id):
            watch.view.reveal(entry.middle_hz, entry.message.start_s, entry.stop_s(watch.view.now_s))

    def _show_alert(self, posted: Posted) -> None:
        self.session.show(posted.sensor)
        watch, record = posted.watch, posted.record
        if watch.frame:
            watch.jump_to(record.emission, record.raised_s, record.band_hz)
        else:
            watch.selected = record.emission

    def _announce_alerts(self) -> None:
        watches, opened = self.session.watches.values(), self.session.opened
        waiting = sum(not record.acknowledged for watch in watches for record in watch.alerts.records.values())
        self.tabs.setTabText(1, f"Alerts ({waiting} new)" if waiting else "Alerts")
        name = opened.name if opened else self.session.remote
        self.setWindowTitle(f"{name} - bandwatch" if name else "bandwatch")
        before, self._announced = self._announced, {watch.run: watch.alerts.raised for watch in watches}
        if any(count > before.get(run, 0) for run, count in self._announced.items()):
            QApplication.alert(self)
            if self.preferences.sound:
                QApplication.beep()


def _dropped_file(event: QDropEvent) -> Path | None:
    return next((Path(url.toLocalFile()) for url in present(event.mimeData()).urls() if url.isLocalFile()), None)


def _split(orientation: Qt.Orientation, *widgets: QWidget) -> QSplitter:
    splitter = QSplitter(orientation)
    for widget in widgets:
        splitter.addWidget(widget)
    splitter.setCollapsible(0, False)
    return splitter


def _stack(top: QWidget, rest: QWidget) -> QWidget:
    both = QWidget()
    layout = QVBoxLayout(both)
    layout.setContentsMargins(0, 0, 0, 0)
    layout.setSpacing(0)
    layout.addWidget(top)
    layout.addWidget(rest, 1)
    return both
