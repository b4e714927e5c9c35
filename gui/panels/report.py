"""Asks what a report is to be about, and makes it."""

from collections.abc import Callable
from functools import partial
from pathlib import Path

from PyQt5.QtCore import QTimeZone, QUrl
from PyQt5.QtGui import QDesktopServices
from PyQt5.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFormLayout,
    QLineEdit,
    QPlainTextEdit,
    QWidget,
)

from gui.state.session import Session
from gui.widgets.label import Plain
from gui.widgets.present import present
from monitor.core.errors import InputError
from monitor.core.units import format_hz, round_to_width
from monitor.report.particulars import Particulars, parse_zone
from monitor.store.filters import parse_band

THIS_RUN = "This run"
_PERIODS = {THIS_RUN: "", "The last hour": "1h", "The last 24 hours": "24h", "The last 7 days": "7d", "All": ""}
# By the name of each one's option.
_FIELDS = {
    "band": ("Band", "in MHz, such as 433 to 435"),
    "label": ("Label", "such as fsk, unknown-3 or a taught name"),
    "protocol": ("Protocol", "such as dmr"),
    "emitter": ("Emitter", "such as emitter-12"),
    "time-zone": ("Time zone", "such as Europe/Berlin or +02:00; leave empty for UTC"),
    "operator": ("Operator", "who measured"),
    "place": ("Place", "where the antenna stood"),
    "antenna": ("Antenna", "its kind, height and cable"),
}

AskWhere = Callable[[Callable[[Path], None]], None]


class ReportDialog(QDialog):
    """It lasts as long as the window, so that the particulars are typed once."""

    def __init__(self, parent: QWidget, session: Session, ask_where: AskWhere) -> None:
        super().__init__(parent)
        self.setWindowTitle("Make a report")
        self.setMinimumWidth(520)
        self._session, self._ask_where = session, ask_where
        self.period = QComboBox()
        self.period.addItems(_PERIODS)
        self.fields = {name: QLineEdit() for name in _FIELDS}
        self.fields["time-zone"].setText(bytes(QTimeZone.systemTimeZoneId().data()).decode())
        self.notes = QPlainTextEdit()
        self.notes.setTabChangesFocus(True)
        self.notes.setMaximumHeight(5 * self.fontMetrics().lineSpacing())
        self.opens = QCheckBox("Open it in the browser")
        self.opens.setChecked(True)
        self.complaint = Plain(wrap=True)
        buttons = QDialogButtonBox()
        self.save_button = present(buttons.addButton("Save…", QDialogButtonBox.ButtonRole.AcceptRole))
        buttons.addButton(QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        form = QFormLayout(self)
        hint = "Each emitter that a band, label, protocol or name chooses is shown with its picture and measurements."
        form.addRow(Plain(hint, wrap=True))
        form.addRow("Period", self.period)
        for name, (title, example) in _FIELDS.items():
            self.fields[name].setPlaceholderText(example)
            form.addRow(title, self.fields[name])
        form.addRow("Notes", self.notes)
        form.addRow("", self.opens)
        form.addRow(self.complaint)
        form.addRow(buttons)

    def ask(self) -> None:
        """It proposes the selected emission's emitter, or else the band between the cursors."""
        watch = self._session.watch
        entry, band_hz, emitter = watch.emissions.get(watch.selected), watch.markers.cursors_hz, None
        if entry and not (emitter := entry.message.emitter) and (center_hz := entry.message.center_hz):
            band_hz = (center_hz - entry.message.bandwidth_hz / 2, center_hz + entry.message.bandwidth_hz / 2)
        edges_hz = sorted(band_hz) if band_hz and watch.tuned and not emitter else []
        edges = (format_hz(round_to_width(each, edges_hz[1] - edges_hz[0]), 12) for each in edges_hz)
        for name, words in {"band": " to ".join(edges), "label": "", "protocol": "", "emitter": emitter or ""}.items():
            self.fields[name].setText(words)
        if not watch.run and self.period.currentText() == THIS_RUN:
            self.period.setCurrentIndex(self.period.count() - 1)
        self.complaint.setText("")
        self.open()

    def accept(self) -> None:
        try:
            options = self._options()
        except InputError as error:
            self.complaint.setText(str(error))
            return
        if self.save_button.isEnabled():
            self._ask_where(partial(self._make, options))

    def _options(self) -> dict[str, str]:
        """As `bandwatch report` takes them."""
        options = {name: field.text().strip() for name, field in self.fields.items()}
        options["notes"] = self.notes.toPlainText().strip()
        Particulars(
            parse_zone(options["time-zone"]), *(options[name] for name in ("operator", "place", "antenna", "notes"))
        )
        if options["band"]:
            options["band"] = "{!r}Hz:{!r}Hz".format(*parse_band(options["band"], bare_mhz=True))
        options["since"] = _PERIODS[self.period.currentText()]
        options["run"] = self._session.watch.run if self.period.currentText() == THIS_RUN else ""
        return {name: value.replace("\0", "") for name, value in options.items() if value}

    def _make(self, options: dict[str, str], path: Path) -> None:
        archive = present(self._session.archive)
        self.save_button.setEnabled(False)
        self.complaint.setText("Making the report…")
        archive.ask(partial(archive.report, path, options), lambda _: self._succeed(path), self._fail)

    def _succeed(self, path: Path) -> None:
        self.save_button.setEnabled(True)
        self._session.notes.append(f"Saved the report as {path}.")
        if self.isVisible():
            super().accept()
            if self.opens.isChecked():
                QDesktopServices.openUrl(QUrl.fromLocalFile(str(path)))

    def _fail(self, problem: str) -> None:
        self.save_button.setEnabled(True)
        self.complaint.setText(problem)
        if not self.isVisible():
            self._session.problem = problem
