"""Questions about a source. None of them blocks: monitoring goes on behind."""

import re
from collections.abc import Callable
from pathlib import Path

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtWidgets import (
    QCheckBox,
    QComboBox,
    QDialog,
    QDialogButtonBox,
    QFileDialog,
    QFormLayout,
    QLineEdit,
    QListWidget,
    QPushButton,
    QWidget,
)

from gui.panels.tuner import parse_center, parse_gains, parse_rate
from gui.state.dial import Dial, parse_frequency, typed_band
from gui.state.session import Session
from gui.widgets.label import Plain
from monitor.core.errors import InputError
from monitor.core.units import typed_hz
from monitor.schema.control import Failed, FindRadios, Radios
from monitor.schema.options import SourceOptions

_FORMATS = {
    "cu8": "8-bit unsigned, as from rtl_sdr",
    "cs8": "8-bit signed, as from hackrf_transfer",
    "cs16": "16-bit signed",
    "cf32": "32-bit float, as from GNU Radio",
    "sc16q11": "12 bits in 16, as from a bladeRF",
}
# Raw samples can have any name, so the filter that hides nothing comes first.
_FILE_FILTERS = (
    "All files (*)",
    "SigMF, WAV and SDRangel (*.sigmf-meta *.sigmf *.wav *.sdriq)",
    "NumPy and MATLAB (*.npy *.mat)",
    "Compressed (*.gz *.xz *.zst)",
)
_RATE_HINT = "in MS/s, or with a unit: 2.4 or 250k"


def _parse_converter_offset(typed: str) -> SourceOptions:
    return SourceOptions(converter_offset_hz=typed_hz(typed, bare_mhz=True))


def _parse_dbm_offset(typed: str) -> SourceOptions:
    try:
        return SourceOptions(
            dbm_offset_db=float(typed.strip().lower().removesuffix("db").replace("\N{MINUS SIGN}", "-"))
        )
    except ValueError:
        raise InputError(f"{typed[:40]!r} is not a dBm offset. Give a number of dB, such as -36.5.") from None


class Form(QDialog):
    """It stays open, and shows the complaint, if `submit` raises InputError."""

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent)
        self.setWindowTitle(title)
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(520)
        self.form = QFormLayout(self)
        self.complaint = Plain(wrap=True)

    def submit(self) -> None:
        raise NotImplementedError

    def accept(self) -> None:
        try:
            self.submit()
        except InputError as error:
            self.complaint.setText(str(error))
            return
        super().accept()

    def add_buttons(self, verb: str) -> None:
        buttons = QDialogButtonBox()
        buttons.addButton(verb, QDialogButtonBox.ButtonRole.AcceptRole)
        buttons.addButton(QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        self.form.addRow(self.complaint)
        self.form.addRow(buttons)


class ScanDialog(Form):
    def __init__(self, parent: QWidget, session: Session, dial: Dial) -> None:
        super().__init__(parent, "Scan a range")
        self._dial, scan = dial, session.pulse.scan
        self.ranges = QLineEdit(", ".join(map(typed_band, scan.ranges_hz)) if scan else "")
        self.ranges.setPlaceholderText("in MHz, such as 400 to 470, or 144 to 146, 433.92")
        self.ranges.selectAll()
        self.form.addRow("Ranges", self.ranges)
        self.add_buttons("Scan")

    def submit(self) -> None:
        changes = parse_frequency(self.ranges.text()) if self.ranges.text().strip() else SourceOptions()
        if changes.scan_hz is None:
            raise InputError("Give a range, such as 400 to 470, or several frequencies with commas between them.")
        changes.check()
        self._dial.tune(changes)


class _SourceDialog(Form):
    """`chosen` carries the source and its options."""

    chosen = pyqtSignal(str, object)

    def __init__(self, parent: QWidget, title: str) -> None:
        super().__init__(parent, title)
        self.swap_iq = QCheckBox("Swap I and Q, where the spectrum is mirrored")
        self._fields: list[tuple[QLineEdit, Callable[[str], SourceOptions]]] = []

    def submit(self) -> None:
        source, options = self._choice()
        for field, parse in self._fields:
            options = options.merged(parse(field.text())) if field.text().strip() else options
        options = options.merged(SourceOptions(swap_iq=self.swap_iq.isChecked() or None))
        options.check()
        self._check(options)
        self.chosen.emit(source, options)

    def _choice(self) -> tuple[str, SourceOptions]:
        raise NotImplementedError

    def _check(self, options: SourceOptions) -> None:
        pass

    def _field(self, title: str, hint: str, parse: Callable[[str], SourceOptions]) -> QLineEdit:
        field = QLineEdit()
        field.setPlaceholderText(hint)
        self._fields.append((field, parse))
        self.form.addRow(title, field)
        return field

    def _finish(self) -> None:
        self.converter_offset = self._field(
            "Converter offset", "in MHz, such as -125; leave empty for none", _parse_converter_offset
        )
        self.dbm_offset = self._field(
            "dBm offset", "dB to add to dBFS at this gain; leave empty for none", _parse_dbm_offset
        )
        self.form.addRow("", self.swap_iq)
        self.add_buttons("Open")


class RawFileDialog(_SourceDialog):
    """Asks for what a raw file's name leaves out."""

    def __init__(self, parent: QWidget, question: Failed) -> None:
        super().__init__(parent, "Describe the recording")
        assert question.request is not None
        self._request, self._needs = question.request, question.needs
        lacking = "sample format" if question.needs == "format" else "sample rate"
        self.form.addRow(Plain(f"{Path(self._request.source).name} does not say its {lacking}.", wrap=True))
        self.format = QComboBox(self)
        self.format.setVisible(False)
        if question.needs == "format":
            for name, meaning in _FORMATS.items():
                self.format.addItem(f"{name}: {meaning}", name)
            self.form.addRow("Format", self.format)
            self.format.show()
        self.rate = self._field("Sample rate", _RATE_HINT, parse_rate)
        self.center = self._field("Centre frequency", "in MHz, such as 433.92; leave empty if unknown", parse_center)
        self._finish()

    def _choice(self) -> tuple[str, SourceOptions]:
        return self._request.source, self._request.options.merged(SourceOptions(format=self.format.currentData()))

    def _check(self, options: SourceOptions) -> None:
        if self._needs == "rate" and options.sample_rate_hz is None:
            raise InputError("Give the rate that it was recorded at. bandwatch never guesses one.")


class RadioDialog(_SourceDialog):
    """Searches only when asked to: a search wakes every driver, and takes seconds."""

    def __init__(self, parent: QWidget, session: Session) -> None:
        super().__init__(parent, "Open a radio")
        self._session = session
        self._radios: Radios | None = None
        session.radios = None
        self.address = QLineEdit()
        self.address.setPlaceholderText("soapy:driver=rtlsdr, rtl_tcp://HOST:PORT or zmq://HOST:PORT")
        self.find_button = QPushButton("Find radios")
        self.find_button.setAutoDefault(False)
        self.find_button.setToolTip("Asks the SoapySDR driver named above, or else all that stay off the network")
        self.found = QListWidget()
        self.found.setVisible(False)
        self.found.setMaximumHeight(6 * self.fontMetrics().height())
        self.form.addRow("Radio", self.address)
        self.form.addRow("", self.find_button)
        self.form.addRow(self.found)
        self.center = self._field(
            "Frequency", "in MHz, such as 433.92, or a range to scan: 400 to 470", parse_frequency
        )
        self.rate = self._field("Sample rate", _RATE_HINT, parse_rate)
        self.gain = self._field("Gain", "in dB, or auto; leave empty for a fixed default", parse_gains)
        self._finish()
        self.find_button.clicked.connect(self._find)
        self.found.currentRowChanged.connect(self._pick)
        self.startTimer(100)

    def timerEvent(self, event: object) -> None:
        if (radios := self._session.radios) is not self._radios and radios is not None:
            self._radios = radios
            self.find_button.setEnabled(True)
            self.complaint.setText(radios.note)
            self.found.clear()
            self.found.addItems(description for description, _ in radios.found)
            self.found.setVisible(bool(radios.found))
            self.found.setCurrentRow(0)

    def _find(self) -> None:
        self.find_button.setEnabled(False)
        self.complaint.setText("Searching…")
        named = re.search(r"[:,]driver=(\w+)", self.address.text())
        self._session.send(FindRadios(named[1] if named else None))

    def _pick(self, row: int) -> None:
        if self._radios and row >= 0:
            self.address.setText(self._radios.found[row][1])

    def _choice(self) -> tuple[str, SourceOptions]:
        if not self.address.text().strip():
            raise InputError("Type the radio's address, or press Find radios.")
        return self.address.text().strip(), SourceOptions()


def ask_for_file(parent: QWidget, folder: Path, chosen: Callable[[Path], None]) -> None:
    dialog = QFileDialog(parent, "Open a recording", str(folder))
    dialog.setFileMode(QFileDialog.FileMode.ExistingFile)
    dialog.setNameFilters(_FILE_FILTERS)
    _ask(dialog, chosen)


def ask_where_to_save(parent: QWidget, title: str, suggestion: Path, chosen: Callable[[Path], None]) -> None:
    """A picture may be replaced once the user agrees. A recording never is, so that is not offered."""
    dialog = QFileDialog(parent, title, str(suggestion.parent), f"*{suggestion.suffix}")
    dialog.setAcceptMode(QFileDialog.AcceptMode.AcceptSave)
    dialog.setDefaultSuffix(suggestion.suffix)
    dialog.setOption(QFileDialog.Option.DontConfirmOverwrite, suggestion.suffix != ".png")
    dialog.selectFile(suggestion.name)
    _ask(dialog, chosen)


def _ask(dialog: QFileDialog, chosen: Callable[[Path], None]) -> None:
    dialog.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
    dialog.fileSelected.connect(lambda name: chosen(Path(name)))
    dialog.open()
