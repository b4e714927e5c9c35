"""The connected sensors and their health. Choosing one shows its spectrum and its emitters."""

from PyQt5.QtWidgets import QVBoxLayout, QWidget

from gui import theme
from gui.state import text
from gui.state.session import Session
from gui.state.watch import Watch
from gui.widgets.label import Plain
from gui.widgets.listing import Listing
from gui.widgets.present import present
from monitor.client.fleet import Member
from monitor.core.text import printable

_HEADINGS = ("Sensor", "Health", "Alerts", "Tuning", "Rate", "Dropped", "Clipping")
_COLOURS = {"running": theme.TEXT, "ended": theme.DIM}

Row = tuple[str, str, tuple[str, ...], str]


class SensorList(QWidget):
    def __init__(self, session: Session) -> None:
        super().__init__()
        self._session, self._sensors = session, present(session.sensors)
        self.list: Listing[str] = Listing("Sensors", _HEADINGS)
        self.missing = Plain(wrap=True)
        self.missing.setStyleSheet(f"color: {theme.WARNING}")
        self._rows: list[Row] = []
        layout = QVBoxLayout(self)
        layout.setContentsMargins(4, 4, 4, 2)
        layout.addWidget(self.missing)
        layout.addWidget(self.list)
        self.list.currentItemChanged.connect(self._show)

    def title(self) -> str:
        running = sum(member.health == "running" for member in self._sensors.fleet.members.values())
        return f"Sensors ({running} of {max(len(self._sensors.endpoints), len(self._rows))} running)"

    def refresh(self) -> None:
        sensors, scroll = self._sensors, present(self.list.verticalScrollBar())
        rows = [_row(sensors.fleet.members[title], watch) for title, watch in sorted(sensors.watches.items())]
        if rows != self._rows:
            self._rows, top = rows, scroll.value()
            self.list.fill(rows)
            scroll.setValue(top)
        if (shown := sensors.shown) and shown.title != self.list.chosen:
            self.list.setCurrentItem(self.list.topLevelItem(self.list.things.index(shown.title)))
        missing = len(sensors.endpoints) - len(rows)
        self.missing.setVisible(missing > 0)
        self.missing.setText(f"Nothing has come yet from {missing} of these: {', '.join(sensors.endpoints)}")

    def _show(self) -> None:
        if self.list.chosen is not None:
            self._session.show(self.list.chosen)


def _row(member: Member, watch: Watch) -> Row:
    standing = sum(record.standing for record in watch.alerts.records.values())
    cells = [printable(member.title), member.health, f"{standing} standing" if standing else "none"]
    if status := member.status:
        tuning = "unknown" if status.center_hz is None else text.frequency(status.center_hz, 1e3)
        cells += ["scanning" if status.scan else tuning, text.rate(status.sample_rate_hz)]
        cells += [f"{status.dropped_samples:,}", f"{status.clipped_fraction:.1%}"]
    colour = theme.WARNING if standing and member.health == "running" else _COLOURS.get(member.health, theme.DANGER)
    return member.title, member.title, tuple(cells), colour
