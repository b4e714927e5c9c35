"""A radio's frequency, rate and gain, showing what the radio reads back."""

import math
import time
from collections.abc import Callable

from PyQt5.QtWidgets import QHBoxLayout, QLineEdit, QWidget

from gui.state.session import Session
from gui.widgets.label import Line, Plain
from monitor.core.errors import InputError
from monitor.core.units import RATE, format_hz, typed_hz
from monitor.schema.control import Tune
from monitor.schema.options import RadioState, SourceOptions, parse_gain

_ANSWER_S = 2.0


def parse_center(typed: str) -> SourceOptions:
    return SourceOptions(center_hz=typed_hz(typed, bare_mhz=True))


def parse_rate(typed: str) -> SourceOptions:
    return SourceOptions(sample_rate_hz=typed_hz(typed, RATE, bare_mhz=True))


def parse_gains(typed: str) -> SourceOptions:
    gain, stage_gains_db = parse_gain(typed)
    return SourceOptions(gain=gain, stage_gains_db=stage_gains_db)


class TunerBar(QWidget):
    """Enter sends a field. It then goes back to the radio's own value, so it never shows a mere wish."""

    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session = session
        self._refused: str | None = None
        self._retell_at = math.inf
        self._row = QHBoxLayout(self)
        self._row.setContentsMargins(4, 0, 4, 0)
        self.center = self._field(
            "Frequency", "2400.000000 MHz", "In MHz, or with a unit, such as 433.92 or 198k", parse_center
        )
        self.rate = self._field("Rate", "2.048000 MS/s", "In MS/s, or with a unit, such as 2.4 or 250k", parse_rate)
        self.gain = self._field("Gain", "00.0 dB auto", "In dB, auto, or by stage, such as LNA=24,VGA=20", parse_gains)
        self.stages = Line()
        self._row.addWidget(self.stages, 1)

    def refresh(self, tuning: RadioState) -> None:
        gain = f"{tuning.gain:g} dB" if isinstance(tuning.gain, float | int) else tuning.gain or ""
        for field, value in (
            (self.center, "" if tuning.center_hz is None else format_hz(tuning.center_hz, 10)),
            (self.rate, format_hz(tuning.sample_rate_hz, unit="S/s")),
            (self.gain, gain),
        ):
            if not (field.isModified() and field.hasFocus()) and field.text() != value:
                field.setText(value)
        self.stages.setText("  ".join(f"{name} {gain_db:g} dB" for name, gain_db in tuning.stage_gains_db.items()))
        # The same refusal twice looks like no news, so one that still stands a while after a request is told again.
        if time.monotonic() > self._retell_at:
            self._refused, self._retell_at = None, math.inf
        if tuning.refused and tuning.refused != self._refused:
            self._session.problem = tuning.refused
        self._refused = tuning.refused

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
        self._session.problem = None
        self._retell_at = time.monotonic() + _ANSWER_S
        field.setModified(False)
        self._session.send(Tune(changes))
