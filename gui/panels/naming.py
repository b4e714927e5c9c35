"""Teaching from the window: a name, the band in which it applies, and "not this one"."""

from collections.abc import Callable
from functools import partial

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QCheckBox, QDialog, QDialogButtonBox, QLineEdit, QRadioButton, QVBoxLayout, QWidget

from gui import theme
from gui.state import text
from gui.state.session import Session
from gui.widgets.label import Plain, literal
from gui.widgets.present import present
from monitor import site
from monitor.client.archive import Archive
from monitor.core.errors import InputError
from monitor.schema.settings import Band
from monitor.store.filters import parse_band

Teach = Callable[[str], str]

_LEAST_MARGIN_HZ, _MARGIN_PPM = 1e3, 200
"""A cheap remote's frequency wanders by about 100 ppm with the weather and its battery."""


class _TeachingDialog(QDialog):
    """It stays open until the change has been made, and shows why if that is refused."""

    def __init__(self, parent: QWidget, title: str, verb: str, archive: Archive, told: Callable[[str], object]) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(440)
        self._archive, self._told = archive, told
        self._is_closed = False
        self.tied, self.band = QCheckBox("Only in this band"), QLineEdit()
        self.tied.setStyleSheet(theme.TOGGLES)
        self.tied.toggled.connect(self.band.setEnabled)
        self.band.setPlaceholderText("such as 433.8 to 434.0 MHz")
        self.band.setAccessibleName("Band")
        self.band.setEnabled(False)
        self.complaint = Plain(wrap=True)
        self._buttons = QDialogButtonBox()
        self.teach_button = present(self._buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole))
        self._buttons.addButton(QDialogButtonBox.StandardButton.Cancel)
        self._buttons.accepted.connect(self.accept)
        self._buttons.rejected.connect(self.reject)

    def _lay_out(self, *widgets: QWidget) -> None:
        layout = QVBoxLayout(self)
        for widget in (*widgets, self.tied, self.band, self.complaint, self._buttons):
            layout.addWidget(widget)

    def _change(self, band_hz: Band | None) -> Callable[[], str]:
        """What to do on the archive's thread. It returns the words for the user."""
        raise NotImplementedError

    def accept(self) -> None:
        if not self.teach_button.isEnabled():
            return
        try:
            band_hz = _typed_band(self.band.text()) if self.tied.isChecked() else None
        except InputError as error:
            self._fail(str(error))
            return
        self.teach_button.setEnabled(False)
        self.complaint.setText("Teaching…")
        self._archive.ask(self._change(band_hz), self._succeed, self._fail)

    def done(self, result: int) -> None:
        self._is_closed = True
        super().done(result)

    def _succeed(self, words: str) -> None:
        self._told(words)
        if not self._is_closed:
            super().accept()

    def _fail(self, problem: str) -> None:
        if self._is_closed:
            self._told(problem)
        else:
            self.complaint.setText(problem)
            self.teach_button.setEnabled(True)


class NameDialog(_TeachingDialog):
    """Teaches the `group`, the one emission that `alone` teaches, or the `emitter`. Of several, the user chooses."""

    def __init__(
        self,
        parent: QWidget,
        archive: Archive,
        group: str | None,
        alone: Teach | None,
        told: Callable[[str], object],
        emitter: str | None = None,
    ) -> None:
        super().__init__(parent, "Name this signal", "Teach", archive, told)
        self.name = QLineEdit()
        self.name.setPlaceholderText("such as doorbell")
        self.name.setAccessibleName("Name")
        self.ways: dict[QRadioButton, Teach] = {}
        if group:
            self.ways[QRadioButton(literal(f"For signals like those of the group {group}"))] = partial(
                archive.teach_group, group=group
            )
        if alone:
            self.ways[QRadioButton("For signals like this emission")] = alone
        if emitter:
            only = QRadioButton(literal(f"For {emitter} only, and not for others like it"))
            # A band limits what is learnt from examples, and an emitter has its own frequency anyway.
            only.toggled.connect(self.tied.setHidden)
            only.toggled.connect(self.band.setHidden)
            only.toggled.connect(lambda: self.tied.setChecked(False))
            self.ways[only] = partial(archive.teach_emitter, emitter=emitter)
        promise = Plain("It will carry this name from now on, and raise no unknown alert.", wrap=True)
        self._lay_out(promise, self.name, *self.ways)
        list(self.ways)[0 if group else -1].setChecked(True)

    def _change(self, band_hz: Band | None) -> Callable[[], str]:
        teach, name = next(teach for button, teach in self.ways.items() if button.isChecked()), self.name.text()
        return lambda: teach(name) + (f" {_tie(self._archive, name, band_hz)}" if band_hz else "")


class BandDialog(_TeachingDialog):
    def __init__(
        self, parent: QWidget, archive: Archive, taught: site.TaughtClass, told: Callable[[str], object]
    ) -> None:
        super().__init__(parent, "Tie a name to a band", "Apply", archive, told)
        self._name = taught.name
        self.tied.setChecked(True)
        self.band.setText(band_words(taught.band_hz) if taught.band_hz else "")
        self._lay_out(Plain(f"Signals outside the band are not called {taught.name}, however alike.", wrap=True))
        self.band.setFocus()

    def _change(self, band_hz: Band | None) -> Callable[[], str]:
        return partial(_tie, self._archive, self._name, band_hz)


def ask_for_name(parent: QWidget, session: Session) -> None:
    """Of the selected emission."""
    archive, evidence, emissions = session.archive, session.evidence, session.watch.emissions
    if not (archive and session.can_name and (entry := emissions.get(session.watch.selected))):
        return
    emission, alone = entry.message, None
    if evidence and evidence.samples:
        alone = partial(archive.teach_evidence, emission=emission, evidence=evidence)
    dialog = NameDialog(parent, archive, emission.group, alone, session.notes.append, emission.emitter)
    if emission.center_hz is None:
        dialog.tied.setEnabled(False)
    else:
        emitter, middle_hz, width_hz = emissions.emitter_of(entry), emission.center_hz, emission.bandwidth_hz
        if emitter and emitter.hop_span_hz:
            middle_hz, width_hz = emitter.frequency_hz, emitter.hop_span_hz
        reach_hz = width_hz / 2 + max(middle_hz * _MARGIN_PPM * 1e-6, _LEAST_MARGIN_HZ)
        dialog.band.setText(band_words((max(middle_hz - reach_hz, 0), middle_hz + reach_hz)))
    dialog.open()


def disown(session: Session) -> None:
    """Takes its taught name from the selected emission's emitter."""
    archive, entry = session.archive, session.watch.emissions.get(session.watch.selected)
    if archive and entry and entry.message.waveform and (emitter := entry.message.emitter):
        name = entry.message.waveform.label
        archive.ask(
            partial(site.exclude_emitter, archive.folder, name, emitter),
            lambda _: session.notes.append(f"From now on, {emitter} is not called {name}. Name it so to undo this."),
            lambda problem: setattr(session, "problem", problem),
        )


def band_words(band_hz: Band) -> str:
    return " to ".join(text.frequency(edge_hz, (band_hz[1] - band_hz[0]) / 100) for edge_hz in band_hz)


def _typed_band(typed: str) -> Band:
    low_hz, high_hz = parse_band(typed, bare_mhz=True)
    if low_hz == high_hz:
        raise InputError("A band has two edges. Write it like 433.8 to 434.0 MHz.")
    return low_hz, high_hz


def _tie(archive: Archive, name: str, band_hz: Band | None) -> str:
    taught = site.tie_to_band(archive.folder, name, band_hz)
    return f"{taught.name} applies {f'from {band_words(band_hz)}' if band_hz else 'at any frequency'}."
