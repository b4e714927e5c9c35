"""The pages that list the emitters, the groups of unknowns, and the classes that the user has taught."""

from collections.abc import Callable
from datetime import UTC, datetime
from functools import partial

from PyQt5.QtCore import Qt, pyqtSignal
from PyQt5.QtWidgets import QHBoxLayout, QMessageBox, QPushButton, QVBoxLayout, QWidget

from gui import theme
from gui.panels.naming import BandDialog, NameDialog, band_words
from gui.state import text
from gui.widgets.label import Plain
from gui.widgets.listing import Listing
from monitor import site
from monitor.client.archive import Archive
from monitor.client.entry import signal_name
from monitor.emitters import Emitter
from monitor.emitters.wording import signal_words, timing_words

_TIME = "%Y-%m-%d %H:%M:%S"
MOST_EMISSIONS = 1_000_000


class _Page(QWidget):
    """`sought` carries a label to look for in the history."""

    sought = pyqtSignal(str)

    def __init__(self, archive: Archive, say: Callable[[str], object], listing: Listing, hint: str, verb: str) -> None:
        super().__init__()
        self._archive, self._say = archive, say
        self.list = listing
        self._buttons: list[QPushButton] = []
        row = self._row = QHBoxLayout()
        row.addWidget(Plain(hint, wrap=True), 1)
        self.find_button, self.act_button = self._add_button("Show in the history"), self._add_button(verb)
        layout = QVBoxLayout(self)
        layout.addLayout(row)
        layout.addWidget(listing)
        listing.currentItemChanged.connect(self._enable_buttons)
        self.find_button.clicked.connect(self._find)

    def _add_button(self, title: str) -> QPushButton:
        """One that acts on the chosen row."""
        self._buttons.append(button := QPushButton(title))
        self._row.addWidget(button)
        button.setEnabled(False)
        return button

    def _find(self) -> None:
        if chosen := self.list.chosen:
            self.sought.emit(chosen.name)

    def _enable_buttons(self) -> None:
        for button in self._buttons:
            button.setEnabled(self.list.chosen is not None)


class EmittersPage(_Page):
    def __init__(self, archive: Archive, say: Callable[[str], object]) -> None:
        headings = ("Emitter", "Signal", "Frequency", "Heard", "First seen (UTC)", "Last seen", "Measured")
        hint = f"The transmitters of all runs, from the latest {MOST_EMISSIONS:,} stored emissions."
        super().__init__(archive, say, Listing("Emitters", headings), hint, "Name…")
        self.find_button.hide()
        self.act_button.clicked.connect(self._name)

    def reload(self) -> None:
        self._archive.ask(partial(self._archive.emitters, MOST_EMISSIONS), self._fill, self._say, "emitters")

    def _fill(self, emitters: list[Emitter]) -> None:
        self.list.fill(
            ((each.sensor, each.id), each, _emitter_cells(each), theme.WARNING if each.is_unknown else theme.TEXT)
            for each in emitters
        )
        self._enable_buttons()

    def _name(self) -> None:
        if (chosen := self.list.chosen) and chosen.latest.emitter:
            NameDialog(self, self._archive, chosen.latest.group, None, self._say, chosen.latest.emitter).open()
        else:
            self._say("These emissions were stored with no emitter. Name one of them in the History tab.")


class GroupsPage(_Page):
    def __init__(self, archive: Archive, say: Callable[[str], object]) -> None:
        headings = ("Group", "Emissions", "First seen (UTC)", "Last seen", "Frequency", "Width", "Named")
        hint = "Unknown signals that look alike. Name a group, and its kind is recognised from then on."
        super().__init__(archive, say, Listing("Unknown groups", headings), hint, "Name…")
        self.act_button.clicked.connect(self._name)
        self.list.itemActivated.connect(self._name)

    def reload(self) -> None:
        self._archive.ask(partial(site.list_groups, self._archive.folder), self._fill, self._say, "groups")

    def _fill(self, groups: list[site.Group]) -> None:
        latest_first = sorted(groups, key=lambda group: group.last_seen, reverse=True)
        self.list.fill(
            (each.name, each, _cells(each), theme.DIM if each.taught else theme.TEXT) for each in latest_first
        )
        self._enable_buttons()

    def _name(self) -> None:
        if group := self.list.chosen:
            NameDialog(self, self._archive, group.name, None, self._say).open()


class ClassesPage(_Page):
    def __init__(self, archive: Archive, say: Callable[[str], object]) -> None:
        headings = ("Name", "Examples", "Band", "Emitters", "Excluded", "Taught (UTC)")
        listing: Listing[site.TaughtClass] = Listing("Taught classes", headings)
        hint = "The names that you have taught. To copy them to another sensor, use bandwatch teach --export."
        super().__init__(archive, say, listing, hint, "Remove…")
        self.band_button = self._add_button("Band…")
        self.band_button.clicked.connect(self._ask_for_band)
        self.act_button.clicked.connect(self._confirm)

    def reload(self) -> None:
        self._archive.ask(partial(site.list_classes, self._archive.folder), self._fill, self._say, "classes")

    def _fill(self, classes: list[site.TaughtClass]) -> None:
        self.list.fill((each.name, each, _class_cells(each), theme.TEXT) for each in classes)
        self._enable_buttons()

    def _ask_for_band(self) -> None:
        if taught := self.list.chosen:
            BandDialog(self, self._archive, taught, self._say).open()

    def _confirm(self) -> None:
        if (taught := self.list.chosen) is None:
            return
        question = QMessageBox(self)
        question.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        question.setWindowTitle("Remove a taught class")
        question.setTextFormat(Qt.TextFormat.PlainText)
        question.setText(f"Remove {taught.name} and its {taught.examples} example(s)? This cannot be undone.")
        remove = question.addButton("Remove", QMessageBox.ButtonRole.DestructiveRole)
        question.setDefaultButton(question.addButton(QMessageBox.StandardButton.Cancel))
        question.buttonClicked.connect(lambda button: self._remove(taught.name) if button is remove else None)
        question.open()

    def _remove(self, name: str) -> None:
        removal = partial(site.remove_class, self._archive.folder, name)
        self._archive.ask(removal, lambda _: self._say(f"Removed {name}."), self._say)


def _cells(group: site.Group) -> tuple[str, ...]:
    middle_hz = group.offset_hz if group.center_hz is None else group.center_hz
    return (
        group.name,
        f"{group.count:,}",
        f"{group.first_seen:{_TIME}}",
        f"{group.last_seen:{_TIME}}",
        text.frequency(middle_hz, 100.0, tuned=group.center_hz is not None),
        text.width(group.bandwidth_hz),
        group.taught or "",
    )


def _emitter_cells(emitter: Emitter) -> tuple[str, ...]:
    return (
        emitter.latest.emitter or "",
        signal_name(emitter.label, emitter.protocol, emitter.station),
        text.frequency(emitter.frequency_hz, 100.0, tuned=emitter.center_hz is not None),
        timing_words(emitter),
        *(f"{datetime.fromtimestamp(at_s, UTC):{_TIME}}" for at_s in (emitter.first_s, emitter.last_s)),
        signal_words(emitter),
    )


def _class_cells(taught: site.TaughtClass) -> tuple[str, ...]:
    band = band_words(taught.band_hz) if taught.band_hz else "any"
    emitters = ", ".join(taught.emitters)
    return taught.name, str(taught.examples), band, emitters, str(taught.excluded), f"{taught.taught_at:{_TIME}}"
