"""The page that searches the history, and shows each record's clip."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtWidgets import QCheckBox, QComboBox, QHBoxLayout, QLineEdit, QPushButton, QSplitter, QVBoxLayout, QWidget

from gui import theme
from gui.archive.preview import Preview
from gui.panels.naming import NameDialog
from gui.state import text
from gui.state.preferences import Preferences
from gui.widgets.label import Plain
from gui.widgets.listing import Listing
from monitor.client.archive import Archive, Details, Found, Row
from monitor.core.calibration import format_power
from monitor.core.errors import InputError
from monitor.schema.messages import Alert
from monitor.store import export
from monitor.store.filters import KINDS, make_query

MOST_ROWS = 1000

_WITH_CLIPS = "Alerts with a clip"
_CHOICES = {"Everything": (), "Emissions": ("emission",), "Alerts": ("alert",), _WITH_CLIPS: ("alert",)}
_CHOICES |= {f"Alerts: {kind}": (kind,) for kind in KINDS[2:]}
_NOTHING = Details(None, None, None)


class RecordsPage(QWidget):
    play = pyqtSignal(object)

    def __init__(self, archive: Archive, preferences: Preferences, say: Callable[[str], object]) -> None:
        super().__init__()
        self._archive, self._preferences, self._say = archive, preferences, say
        self.since = _field("From: 12h, 2026-05-04 03:00")
        self.until = _field("Until")
        self.label = _field("Label or group")
        self.band = _field("Band in MHz: 433:435")
        self.kind = QComboBox()
        self.kind.addItems(_CHOICES)
        self.search_button = QPushButton("Search")
        self.list: Listing[Row] = Listing("History", ("Time (UTC)", "What", "Evidence", "Details"))
        self.preview = Preview()
        self.about = Plain(wrap=True)
        self.about.setTextInteractionFlags(Qt.TextInteractionFlag.TextSelectableByMouse)
        self.keep = QCheckBox("Keep")
        self.keep.setToolTip("The quota never removes a kept emission, its alerts or its clip")
        self.keep.setStyleSheet(theme.TOGGLES)
        self.name_button = QPushButton("Name…")
        self.play_button = QPushButton("Play the clip")
        self.play_button.setToolTip("Opens it in the main window, in place of the present source")
        self.count = Plain(wrap=True)
        self.details = _NOTHING
        self._lay_out()
        for field in (self.since, self.until, self.label, self.band):
            field.returnPressed.connect(self.reload)
        self.kind.activated.connect(self.reload)
        self.search_button.clicked.connect(self.reload)
        self.list.currentItemChanged.connect(self._look)
        self.keep.clicked.connect(self._keep)
        self.name_button.clicked.connect(self._name)
        self.play_button.clicked.connect(self._play)
        self._show(_NOTHING)

    def reload(self) -> None:
        since, until, band, label = (each.text().strip() for each in (self.since, self.until, self.band, self.label))
        choice = self.kind.currentText()
        try:
            query = make_query(
                since, until, band, [label] if label else [], _CHOICES[choice] or KINDS[:2], bare_mhz=True
            )
        except InputError as error:
            self.count.setText(str(error))
            return
        if "emission" in query.types:
            query = replace(query, types=(*query.types, "on-air"))
        self.count.setText("Searching…")
        search = partial(self._archive.search, query, MOST_ROWS, clips_only=choice == _WITH_CLIPS)
        self._archive.ask(search, self._fill, self.count.setText, "records")

    def show_label(self, label: str) -> None:
        for field in (self.since, self.until, self.band):
            field.clear()
        self.label.setText(label)
        self.kind.setCurrentIndex(0)

    def _fill(self, found: Found) -> None:
        rows = found.rows
        self.list.fill(((row.run.id, row.message.seq), row, *_cells(row)) for row in rows)
        is_full = len(rows) >= MOST_ROWS
        count = f"The latest {len(rows):,}. Set Until to see earlier ones." if is_full else f"{len(rows):,} found."
        self.count.setText(" ".join([count, *found.caveats]))
        self._look()

    def _look(self) -> None:
        self._show(_NOTHING)
        if row := self.list.chosen:
            self._archive.ask(partial(self._archive.details, row), self._show, self.about.setText, "details")

    def _show(self, details: Details) -> None:
        row = self.list.chosen
        self.details = details = details if row else _NOTHING
        self.preview.draw(details.picture, details.emission, self._preferences.colour_map)
        self.about.setText(_about(row, details) if row else "Select a row to see its clip.")
        self.keep.setEnabled(row is not None and row.emission_id is not None)
        self.keep.setChecked(row is not None and row.kept)
        self.name_button.setEnabled(bool(details.emission and (details.clip or details.emission.group)))
        self.play_button.setEnabled(details.clip is not None)

    def _keep(self, kept: bool) -> None:
        if (row := self.list.chosen) and row.emission_id is not None:
            self._archive.ask(partial(self._archive.keep, row.run.id, row.emission_id, kept), lambda _: None, self._say)

    def _play(self) -> None:
        if self.details.clip:
            self.play.emit(self.details.clip.path)

    def _name(self) -> None:
        if emission := self.details.emission:
            alone = partial(self._archive.teach_stored, emission=emission) if self.details.clip else None
            NameDialog(self, self._archive, emission.group, alone, self._say).open()

    def _lay_out(self) -> None:
        filters, buttons, side = QHBoxLayout(), QHBoxLayout(), QVBoxLayout()
        for widget, stretch in ((self.since, 3), (self.until, 2), (self.label, 2), (self.band, 2)):
            filters.addWidget(widget, stretch)
        filters.addWidget(self.kind)
        filters.addWidget(self.search_button)
        for button in (self.keep, self.name_button, self.play_button):
            buttons.addWidget(button)
        self.about.setAlignment(Qt.AlignmentFlag.AlignTop)
        side.addWidget(self.about, 1)
        side.addLayout(buttons)
        lower = QWidget()
        row = QHBoxLayout(lower)
        row.setContentsMargins(0, 0, 0, 0)
        row.addWidget(self.preview, 3)
        row.addLayout(side, 2)
        splitter = QSplitter(Qt.Orientation.Vertical)
        splitter.addWidget(self.list)
        splitter.addWidget(lower)
        splitter.setSizes([330, 250])
        layout = QVBoxLayout(self)
        layout.addLayout(filters)
        layout.addWidget(self.count)
        layout.addWidget(splitter, 1)


def _field(hint: str) -> QLineEdit:
    field = QLineEdit()
    field.setPlaceholderText(hint)
    field.setAccessibleName(hint.partition(":")[0])
    field.setClearButtonEnabled(True)
    return field


def _cells(row: Row) -> tuple[tuple[str, ...], str]:
    message = row.message
    evidence = ", ".join(word for word, holds in (("clip", row.clip), ("kept", row.kept)) if holds)
    if isinstance(message, Alert):
        is_raised = message.state == "raised"
        what = f"! {message.kind} alert" if is_raised else f"{message.kind} cleared"
        colour = theme.KIND.get(message.kind, theme.WARNING) if is_raised else theme.DIM
        return (export.when(row.run, message), what, evidence, message.message), colour
    label, length = export.label_of(message), text.length(message.stop_s - message.start_s)
    details = (
        f"{export.frequency_of(message)}, {text.width(message.bandwidth_hz)} wide, "
        f"{length if message.state == 'end' else f'at least {length}'}, "
        f"{format_power(message.power_dbfs, message.power_dbm)}, {message.snr_db:.0f} dB SNR"
    )
    is_unknown = export.is_unknown(message)
    cells = (export.when(row.run, message), f"? {label}" if is_unknown else label, evidence, details)
    return cells, theme.WARNING if is_unknown else theme.TEXT


def _about(row: Row, details: Details) -> str:
    lines = [row.message.message] if isinstance(row.message, Alert) else []
    if emission := details.emission:
        shape = f", jammer shape {emission.jamming.label}" if emission.jamming else ""
        lines.append(f"Emission {export.reference(emission.run, emission.id)}: {export.label_of(emission)}{shape}.")
    elif isinstance(row.message, Alert) and (subject := export.subject_of(row.message)):
        lines.append(f"About: {subject}.")
    lines.append(f"From {row.run.source} on {row.run.sensor}.")
    if details is not _NOTHING:
        lines.append(f"Clip: {details.clip.path.name}" if details.clip else "There is no clip of it.")
    return "\n".join(lines)
