"""The selected emission's transmitter: what it sends, and its habits."""

from PyQt5.QtCore import QRectF, Qt
from PyQt5.QtGui import QColor, QPainter, QPaintEvent
from PyQt5.QtWidgets import QGridLayout, QHBoxLayout, QPushButton, QStackedWidget, QVBoxLayout, QWidget

from gui import theme
from gui.state.emitter_facts import facts, headline
from gui.state.listing import moment, name_of
from gui.state.session import Session
from gui.state.watch import Watch
from gui.widgets.label import Line, Plain
from gui.widgets.trend import draw_trend, level_range
from monitor.emitters import Emitter

_HEADINGS = ("Protocol", "Station", "Measured", "Power", "Heard", "Seen")
_LONGEST = 200


class Levels(QWidget):
    """Power over time."""

    def __init__(self) -> None:
        super().__init__()
        self.levels: list[tuple[float, float]] = []
        self._unit, self._ends = "", ("", "")
        self.setMinimumHeight(60)
        self.setAccessibleName("Power over time")

    def show_emitter(self, emitter: Emitter | None, watch: Watch) -> None:
        self.levels = []
        if emitter and emitter.levels:
            offset_db = 0.0 if emitter.power_dbm is None else emitter.power_dbm - emitter.power_dbfs
            self.levels = [(at_s, dbfs + offset_db) for at_s, dbfs in emitter.levels]
            self._unit = "dBFS" if emitter.power_dbm is None else "dBm"
            self._ends = (moment(self.levels[0][0], watch), moment(self.levels[-1][0], watch))
        self.update()

    def paintEvent(self, event: QPaintEvent | None) -> None:
        if not self.levels:
            return
        painter, metrics, align = QPainter(self), self.fontMetrics(), Qt.AlignmentFlag
        left, line = metrics.horizontalAdvance("-100.0") + 6, metrics.height()
        plot = QRectF(left, 0, self.width() - left, self.height() - line - 2)
        painter.fillRect(plot, QColor(theme.PLOT))
        painter.setPen(QColor(theme.DIM))
        scale, below = QRectF(0, 0, left - 6, plot.height()), QRectF(left, plot.bottom() + 2, plot.width(), line)
        low, high = level_range(self.levels)
        for area, flags, words in (
            (scale, align.AlignRight | align.AlignTop, f"{high:.1f}"),
            (scale, align.AlignRight | align.AlignBottom, f"{low:.1f}"),
            (below, align.AlignLeft, self._ends[0]),
            (below, align.AlignHCenter, f"Power in {self._unit}"),
            (below, align.AlignRight, self._ends[1]),
        ):
            painter.drawText(area, int(flags), words)
        draw_trend(painter, plot.adjusted(6, line / 2, -6, -line / 2), self.levels, theme.SELECTED, 4)


class EmitterPanel(QStackedWidget):
    def __init__(self) -> None:
        super().__init__()
        self.heading, self.sentence = Line(), Plain(wrap=True)
        bold = self.heading.font()
        bold.setBold(True)
        self.heading.setFont(bold)
        self.name_button, self.disown_button = QPushButton("Name…"), QPushButton("Not this one")
        self.name_button.setToolTip("Teach a name for signals like this one")
        self.disown_button.setToolTip("This emitter is not what its taught name says")
        self.facts = {heading: (Plain(heading), Plain(wrap=True)) for heading in _HEADINGS}
        self.levels = Levels()
        self._lay_out()

    def refresh(self, session: Session) -> None:
        watch = session.watch
        entry = watch.emissions.get(watch.selected)
        self.setCurrentIndex(int(entry is not None))
        if entry is None:
            return
        emitter = watch.emissions.emitter_of(entry)
        self.heading.setText(f"{entry.message.emitter or f'#{entry.message.id}'}  {name_of(entry, emitter)}")
        self.sentence.setText(headline(entry, emitter)[:_LONGEST])
        known = facts(watch, entry, emitter)
        for heading, (title, value) in self.facts.items():
            value.setText(known.get(heading, "")[:_LONGEST])
            for label in (title, value):
                label.setVisible(heading in known)
        self.levels.show_emitter(emitter, watch)
        self.name_button.setVisible(session.archive is not None)
        self.name_button.setEnabled(session.can_name)
        self.disown_button.setVisible(session.can_disown)

    def _lay_out(self) -> None:
        hint = Plain("Select an emitter in the table, or a box in the waterfall, to see what it sends.", wrap=True)
        hint.setAlignment(Qt.AlignmentFlag.AlignCenter)
        page, top, grid = QWidget(), QHBoxLayout(), QGridLayout()
        top.addWidget(self.heading, 1)
        top.addWidget(self.disown_button)
        top.addWidget(self.name_button)
        grid.setColumnStretch(1, 1)
        grid.setHorizontalSpacing(12)
        for row, (title, value) in enumerate(self.facts.values()):
            title.setStyleSheet(f"color: {theme.DIM}")
            grid.addWidget(title, row, 0, Qt.AlignmentFlag.AlignTop)
            grid.addWidget(value, row, 1)
        for label in (self.sentence, *(value for _, value in self.facts.values())):
            label.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
            # A long word from the air must not widen the window.
            label.setMinimumWidth(1)
        layout = QVBoxLayout(page)
        layout.setContentsMargins(6, 2, 6, 2)
        layout.setSpacing(4)
        layout.addLayout(top)
        layout.addWidget(self.sentence)
        layout.addLayout(grid)
        layout.addWidget(self.levels, 1)
        self.addWidget(hint)
        self.addWidget(page)
