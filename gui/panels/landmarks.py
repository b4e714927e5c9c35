"""The dialogs that add a bookmark or mark a band, and the one that lists them."""

from collections.abc import Callable

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QDialog, QDialogButtonBox, QLineEdit, QVBoxLayout, QWidget

from gui.panels.dialogs import Form
from gui.plots.landmarks import COLOURS
from gui.state.dial import Dial, parse_frequency, typed_band
from gui.state.landmarks import TITLES, Kind, Landmark, Landmarks
from gui.widgets.label import Plain
from gui.widgets.listing import Listing
from gui.widgets.present import present
from monitor.config.marked import LONGEST_NAME
from monitor.core.errors import InputError
from monitor.schema.settings import Band

_EFFECTS: dict[Kind, str] = {
    "bookmark": "The frequency is shown on the spectrum, and listed in the Tune menu.",
    "protect": "A strong signal here that is not a link or a voice will raise a jamming alert. "
    "A scan visits the band more often.",
    "allow": "Signals that lie within the band will still be listed and stored, and will raise no alert, "
    "even if they jam.",
    "ignore": "Signals that lie within the band will not be listed or stored, and will raise no alert. "
    "Use it for the receiver's own spurs.",
}


class LandmarkDialog(Form):
    def __init__(self, parent: QWidget, kind: Kind, band_hz: Band, added: Callable[[Landmark], None]) -> None:
        super().__init__(parent, "Add a bookmark" if kind == "bookmark" else f"{kind.capitalize()} a band")
        self._kind, self._added = kind, added
        self.band, self.name = QLineEdit(typed_band(band_hz)), QLineEdit()
        self.name.setMaxLength(LONGEST_NAME)
        self.name.setPlaceholderText("optional")
        self.form.addRow(Plain(_EFFECTS[kind], wrap=True))
        self.form.addRow("Frequency" if kind == "bookmark" else "Band", self.band)
        self.form.addRow("Name", self.name)
        self.add_buttons(kind.capitalize())
        self.name.setFocus()

    def submit(self) -> None:
        typed = parse_frequency(self.band.text())
        typed.check()
        if self._kind == "bookmark":
            if typed.center_hz is None:
                raise InputError("Give one frequency, such as 433.92.")
            band_hz = (typed.center_hz, typed.center_hz)
        elif typed.scan_hz is None or len(typed.scan_hz) > 1:
            raise InputError("Give one band, such as 433.05 to 434.79.")
        else:
            band_hz = typed.scan_hz[0]
        self._added(Landmark(band_hz, self._kind, " ".join(self.name.text().split())))


class LandmarkList(QDialog):
    def __init__(self, parent: QWidget, landmarks: Landmarks, dial: Dial) -> None:
        super().__init__(parent)
        self.setWindowTitle("Bookmarks and bands")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.resize(640, 360)
        self._landmarks, self._dial = landmarks, dial
        self.list: Listing[Landmark] = Listing("Bookmarks and bands", ("What", "Frequency", "Name", "Kept in"))
        buttons = QDialogButtonBox(QDialogButtonBox.StandardButton.Close)
        self.go_button = present(buttons.addButton("Go there", QDialogButtonBox.ButtonRole.ActionRole))
        self.remove_button = present(buttons.addButton("Remove", QDialogButtonBox.ButtonRole.ActionRole))
        layout = QVBoxLayout(self)
        for widget in (self.list, Plain("Bands from the configuration can be changed only there."), buttons):
            layout.addWidget(widget)
        buttons.rejected.connect(self.reject)
        self.go_button.clicked.connect(self._go)
        self.list.itemDoubleClicked.connect(self._go)
        self.remove_button.clicked.connect(lambda: landmarks.remove(present(self.list.chosen)))
        self.list.itemSelectionChanged.connect(self._refresh)
        self._refresh()
        self.startTimer(100)

    def timerEvent(self, event: object) -> None:
        self._refresh()

    def _refresh(self) -> None:
        if (landmarks := self._landmarks.all()) != self.list.things:
            self.list.fill((each, each, _cells(each), COLOURS[each.kind]) for each in landmarks)
        chosen = self.list.chosen if self.list.selectedItems() else None
        self.go_button.setEnabled(chosen is not None)
        self.remove_button.setEnabled(chosen is not None and not chosen.configured)

    def _go(self) -> None:
        if chosen := self.list.chosen:
            self._dial.go_to(chosen.band_hz)


def _cells(landmark: Landmark) -> tuple[str, ...]:
    place = "the window's settings" if landmark.kind == "bookmark" else "the data folder"
    kept = "the configuration" if landmark.configured else place
    return TITLES[landmark.kind], typed_band(landmark.band_hz), landmark.name, kept
