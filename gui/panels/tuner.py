"""A radio's frequency, rate and gain, showing what the radio reads back."""

import time
from collections.abc import Callable

from PyQt5.QtCore import QEvent, QObject, Qt, pyqtSignal
from PyQt5.QtGui import QKeyEvent, QWheelEvent
from PyQt5.QtWidgets import QHBoxLayout, QLineEdit, QPushButton, QWidget

from gui.state.dial import ANSWER_S, Dial, parse_frequency, typed_band
from gui.state.preferences import Preferences
from gui.state.session import Session
from gui.widgets.label import Line, Plain
from monitor.core.errors import InputError
from monitor.core.units import RATE, format_hz, typed_hz
from monitor.schema.options import RadioState, SourceOptions, parse_gain

_NOTCH = 120
_STEP_KEYS = {Qt.Key.Key_Up: 1, Qt.Key.Key_Down: -1}


def parse_center(typed: str) -> SourceOptions:
    return SourceOptions(center_hz=typed_hz(typed, bare_mhz=True))


def parse_rate(typed: str) -> SourceOptions:
    return SourceOptions(sample_rate_hz=typed_hz(typed, RATE, bare_mhz=True))


def parse_gains(typed: str) -> SourceOptions:
    gain, stage_gains_db = parse_gain(typed)
    return SourceOptions(gain=gain, stage_gains_db=stage_gains_db)


class TunerBar(QWidget):
    """Enter sends a field. It then goes back to the radio's own value, so it never shows a mere wish."""

    sent = pyqtSignal()

    def __init__(self, session: Session, preferences: Preferences, dial: Dial) -> None:
        super().__init__()
        self._session, self._preferences, self._dial = session, preferences, dial
        self._turned = 0
        self._refused: str | None = None
        self._retold_at = dial.asked_at
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(4, 0, 4, 0)
        tip = "Such as 433.92 or 198k, or a range to scan, such as 400 to 470. Up, Down and the wheel step it"
        self.center = self._field("Frequency", "2400.000000 MHz", tip, parse_frequency)
        self.center.installEventFilter(self)
        self.resume_button = QPushButton("Resume scan")
        self.resume_button.setToolTip("While the scan is parked, the rest of its range is not watched (R)")
        self.resume_button.setFocusPolicy(Qt.FocusPolicy.NoFocus)
        self.resume_button.clicked.connect(dial.resume)
        self._row.addWidget(self.resume_button)
        self.rate = self._field("Rate", "2.048000 MS/s", "In MS/s, or with a unit, such as 2.4 or 250k", parse_rate)
        self.gain = self._field("Gain", "00.0 dB auto", "In dB, auto, or by stage, such as LNA=24,VGA=20", parse_gains)
        self.stages = Line()
        self._row.addWidget(self.stages, 1)

    def refresh(self, tuning: RadioState) -> None:
        gain = f"{tuning.gain:g} dB" if isinstance(tuning.gain, float | int) else tuning.gain or ""
        for field, value in (
            (self.center, self._place()),
            (self.rate, format_hz(tuning.sample_rate_hz, unit="S/s")),
            (self.gain, gain),
        ):
            if not (field.isModified() and field.hasFocus()) and field.text() != value:
                field.setText(value)
                field.setCursorPosition(0)
        self.resume_button.setVisible(self._dial.is_parked)
        self.stages.setText("  ".join(f"{name} {gain_db:g} dB" for name, gain_db in tuning.stage_gains_db.items()))
        # The same refusal twice looks like no news, so one that still stands a while after a request is told again.
        if self._retold_at < self._dial.asked_at < time.monotonic() - ANSWER_S:
            self._refused, self._retold_at = None, self._dial.asked_at
        if tuning.refused and tuning.refused != self._refused:
            self._session.problem = tuning.refused
        self._refused = tuning.refused

    def eventFilter(self, watched: QObject | None, event: QEvent | None) -> bool:
        """Steps the frequency. A touchpad turns the wheel by parts of a notch, which add up."""
        if isinstance(event, QWheelEvent):
            turned = self._turned + event.angleDelta().y()
            steps = int(turned / _NOTCH)
            self._turned = turned - steps * _NOTCH
        elif isinstance(event, QKeyEvent) and event.type() == QEvent.Type.KeyPress and event.key() in _STEP_KEYS:
            steps = _STEP_KEYS[Qt.Key(event.key())]
        else:
            return False
        if steps:
            self.center.setModified(False)
            self._dial.step(steps * self._preferences.step_hz)
        return True

    def _place(self) -> str:
        scan, center_hz = self._session.pulse.scan, self._dial.center_hz
        if scan and center_hz is None:
            return ", ".join(map(typed_band, scan.ranges_hz))
        return "" if center_hz is None else format_hz(center_hz, 10)

    def _field(self, title: str, widest: str, tip: str, parse: Callable[[str], SourceOptions]) -> QLineEdit:
        field = QLineEdit()
        field.setToolTip(f"{tip}. Enter applies it.")
        field.setAccessibleName(title)
        field.setFixedWidth(self.fontMetrics().horizontalAdvance(widest) + 16)
        field.returnPressed.connect(lambda: self._send(field, parse))
        self._row.addWidget(Plain(title))
        self._row.addWidget(field)
        return field

    def _send(self, field: QLineEdit, parse: Callable[[str], SourceOptions]) -> None:
        try:
            changes = parse(field.text())
            changes.check()
        except InputError as error:
            self._session.problem = str(error)
            return
        field.setModified(False)
        self._dial.tune(changes)
        self.sent.emit()
