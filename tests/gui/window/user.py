"""Works the window as a person does, and waits as one does."""

import time

from PyQt5.QtCore import QPoint, QPointF, Qt
from PyQt5.QtGui import QMouseEvent, QWheelEvent
from PyQt5.QtWidgets import QApplication, QFileDialog, QLineEdit

from gui.window import Window
from monitor.schema.options import SourceOptions
from tests.monitor.service.commands import PATIENCE_S


class User:
    def __init__(self, qtbot, session, preferences):
        self.qtbot, self.session, self.preferences = qtbot, session, preferences
        self.window = Window(session, preferences)
        qtbot.addWidget(self.window)
        self.window.resize(1366, 768)
        self.window.show()
        self.window.activateWindow()
        self.waterfall, self.spectrum = self.window.scope.waterfall, self.window.scope.spectrum

    @property
    def watch(self):
        return self.session.watch

    def until(self, condition):
        """Returns what `condition` gave, once it is true and the panels show it."""
        deadline = time.monotonic() + PATIENCE_S
        while not (found := condition()):
            assert time.monotonic() < deadline, f"never happened; the window says {self.session.problem!r}"
            self.qtbot.wait(15)
        self.look()
        return found

    def look(self):
        self.window.tick()
        self.window.refresh_panels()
        QApplication.processEvents()

    def new_run(self, action):
        before = self.session.opened
        action()
        self.until(lambda: self.session.opened is not before and self.watch.frame)

    def open(self, source, start_s=0.0, **options):
        self.new_run(lambda: self.session.open(str(source), SourceOptions(**options), start_s))

    def click(self, widget, at=None):
        assert widget.isVisible() and widget.isEnabled()
        self.qtbot.mouseClick(widget, Qt.LeftButton, pos=at or widget.rect().center())
        self.look()

    def press(self, key, modifiers=Qt.NoModifier):
        self.window.activateWindow()
        self.until(self.window.isActiveWindow)
        self.qtbot.keyClick(self.window.focusWidget() or self.window, key, modifiers)
        self.look()

    def type(self, field, text, *, enter=False):
        field.setFocus()
        field.selectAll()
        self.qtbot.keyClicks(field, text)
        if enter:
            self.qtbot.keyClick(field, Qt.Key_Return)
        self.look()

    def scroll(self, widget, at, notches, modifiers=Qt.NoModifier):
        where = (QPointF(at), QPointF(widget.mapToGlobal(at)))
        turn = (QPoint(), QPoint(0, 120 * notches))
        QApplication.sendEvent(widget, QWheelEvent(*where, *turn, Qt.NoButton, modifiers, Qt.NoScrollPhase, False))
        self.look()

    def point(self, widget, at, buttons=Qt.NoButton):
        where = (QPointF(at), QPointF(widget.mapToGlobal(at)))
        QApplication.sendEvent(widget, QMouseEvent(QMouseEvent.MouseMove, *where, Qt.NoButton, buttons, Qt.NoModifier))

    def drag(self, widget, start, stop):
        self.point(widget, start)
        self.qtbot.mousePress(widget, Qt.LeftButton, pos=start)
        for at in ((start + stop) / 2, stop):
            # pyqtgraph drops moves that come faster than 100 a second.
            self.qtbot.wait(20)
            self.point(widget, at, Qt.LeftButton)
        self.qtbot.mouseRelease(widget, Qt.LeftButton, pos=stop)
        self.look()

    def dialog(self, kind):
        return self.until(lambda: next((each for each in self.window.findChildren(kind) if each.isVisible()), None))

    def choose_file(self, path):
        dialog = self.dialog(QFileDialog)
        dialog.findChild(QLineEdit, "fileNameEdit").setText(str(path))
        dialog.accept()
        self.look()

    def emission_near(self, hz):
        return next((entry for entry in self.watch.emissions if abs(entry.middle_hz - hz) < 10e3), None)

    def column(self, number):
        model = self.window.table.model
        return [model.index(row, number).data() for row in range(model.rowCount())]

    def trouble(self):
        banner = self.window.trouble
        return f"{banner.title.text()}: {banner.message.text()}" if banner.isVisible() else ""

    def status(self, name):
        field = self.window.status.fields[name]
        return field.text() if field.isVisible() else ""
