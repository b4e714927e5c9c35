"""Play, pause, speed, loop, and an overview of the whole recording to seek on."""

import numpy as np
from msgspec.structs import replace
from numpy.typing import NDArray
from PyQt5.QtCore import QRect, QSize, Qt, pyqtSignal
from PyQt5.QtGui import QColor, QKeyEvent, QMouseEvent, QPainter, QPaintEvent
from PyQt5.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QPushButton, QWidget

from gui import theme
from gui.plots import colours
from gui.state import text
from gui.state.session import Session
from gui.widgets.label import Plain
from monitor.schema.control import Overview
from monitor.schema.frames import CODE_ZERO_DB

SPEEDS = (0.01, 0.1, 0.25, 0.5, 1.0, 2.0, 4.0, 10.0)

_KEY_STEP = 0.05


class OverviewStrip(QWidget):
    """Time runs to the right. `sought` carries a share of the recording's length."""

    sought = pyqtSignal(float)

    def __init__(self) -> None:
        super().__init__()
        self.overview: Overview | None = None
        self._colour_map = ""
        self._image: NDArray[np.uint32] | None = None
        self._share = 0.0
        self._dragged: float | None = None
        self.setMinimumSize(QSize(120, 30))
        self.setCursor(Qt.CursorShape.PointingHandCursor)
        self.setFocusPolicy(Qt.FocusPolicy.StrongFocus)
        self.setToolTip("The whole recording. Click to play from there.")
        self.setAccessibleName("Position in the recording")

    def refresh(self, overview: Overview | None, share: float, colour_map: str) -> None:
        if overview is not self.overview or colour_map != self._colour_map:
            self.overview, self._colour_map, self._image = overview, colour_map, None
            self.update()
        if share != self._share:
            self._share = share
            self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        painter = QPainter(self)
        painter.fillRect(self.rect(), QColor(theme.PLOT))
        if self.overview:
            if self._image is None or self._image.shape != (self.height(), self.width()):
                self._image = self._render(self.overview)
            painter.drawImage(0, 0, colours.image_of(self._image))
        x = round((self._share if self._dragged is None else self._dragged) * (self.width() - 4))
        painter.fillRect(QRect(x, 0, 4, self.height()), QColor("#000000"))
        painter.fillRect(QRect(x + 1, 0, 2, self.height()), QColor("#ffffff"))

    def mouseMoveEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        self._dragged = min(max(event.x() / self.width(), 0.0), 1.0)
        self.update()

    def mouseReleaseEvent(self, event: QMouseEvent | None) -> None:
        assert event is not None
        self._dragged = None
        self.sought.emit(event.x() / self.width())

    def keyPressEvent(self, event: QKeyEvent | None) -> None:
        steps: dict[int, float] = {Qt.Key.Key_Left: -_KEY_STEP, Qt.Key.Key_Right: _KEY_STEP}
        if event and event.key() in steps:
            self.sought.emit(self._share + steps[event.key()])
        else:
            super().keyPressEvent(event)

    def _render(self, overview: Overview) -> NDArray[np.uint32]:
        codes = np.frombuffer(overview.codes, np.uint8).reshape(-1, overview.bins).T[::-1]
        for axis, pixels in enumerate((self.height(), self.width())):
            codes = np.maximum.reduceat(codes, np.arange(pixels) * codes.shape[axis] // pixels, axis=axis)
        low_db = float(np.quantile(codes[codes > 0], 0.2)) + CODE_ZERO_DB - 2 if codes.any() else 0.0
        high_db = max(int(codes.max()) + CODE_ZERO_DB, low_db + 20)
        return np.ascontiguousarray(colours.table(self._colour_map, low_db, high_db)[codes])


class ReplayBar(QWidget):
    """For recordings and the demo. The demo has no end, so it has no loop or overview."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self.play_button = QPushButton("Pause")
        self.play_button.setToolTip("Stop or start the replay itself (K)")
        self.play_button.setShortcut("K")
        self.speed = QComboBox()
        self.speed.setToolTip("Replay speed")
        self.speed.addItems(f"{speed:g}\N{MULTIPLICATION SIGN}" for speed in SPEEDS)
        self.speed.setCurrentIndex(SPEEDS.index(1.0))
        self.loop = QCheckBox("Loop")
        self.strip = OverviewStrip()
        self._position = Plain()
        self._position.setMinimumWidth(self.fontMetrics().horizontalAdvance("00.0 min of 00.0 min"))
        layout = QHBoxLayout(self)
        layout.setContentsMargins(4, 0, 4, 0)
        for widget in (self.play_button, self.speed, self.loop, self.strip, self._position):
            layout.addWidget(widget, int(widget is self.strip))
        layout.addStretch()
        self.play_button.clicked.connect(session.toggle_play)
        self.speed.currentIndexChanged.connect(lambda at: session.set_play(replace(session.play, speed=SPEEDS[at])))
        self.loop.toggled.connect(lambda loop: session.set_play(replace(session.play, loop=loop)))
        self.strip.sought.connect(self._seek)

    def refresh(self, colour_map: str) -> None:
        session = self._session
        duration_s = session.opened.duration_s if session.opened else None
        title = "Pause" if session.running and not session.play.paused else "Play"
        if title != self.play_button.text():
            self.play_button.setText(title)
            self.play_button.setShortcut("K")
        for widget in (self.loop, self.strip, self._position):
            widget.setVisible(duration_s is not None)
        if duration_s:
            self.strip.refresh(session.overview, session.position_s / duration_s, colour_map)
            self._position.setText(f"{text.length(session.position_s)} of {text.length(duration_s)}")

    def _seek(self, share: float) -> None:
        if self._session.opened:
            self._session.seek(share * (self._session.opened.duration_s or 0.0))
