"""Asks what to call an emission or a group, and teaches it."""

from collections.abc import Callable
from functools import partial

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QDialog, QDialogButtonBox, QLineEdit, QRadioButton, QVBoxLayout, QWidget

from gui.widgets.label import Plain, literal
from gui.widgets.present import present
from monitor.client.archive import Archive

Teach = Callable[[str], str]


class NameDialog(QDialog):
    """Teaches the `group`, or the one emission that `alone` teaches. With both, the user chooses."""

    def __init__(
        self, parent: QWidget, archive: Archive, group: str | None, alone: Teach | None, told: Callable[[str], object]
    ) -> None:
        super().__init__(parent)
        self.setWindowTitle("Name this signal")
        self.setAttribute(Qt.WidgetAttribute.WA_DeleteOnClose)
        self.setMinimumWidth(440)
        self._archive, self._told = archive, told
        self._is_closed = False
        self.name = QLineEdit()
        self.name.setPlaceholderText("such as doorbell")
        self.name.setAccessibleName("Name")
        self.complaint = Plain(wrap=True)
        self.ways: dict[QRadioButton, Teach] = {}
        if group:
            self.ways[QRadioButton(literal(f"From the group {group}"))] = partial(archive.teach_group, group=group)
        if alone:
            self.ways[QRadioButton("From this emission alone")] = alone
        next(iter(self.ways)).setChecked(True)
        buttons = QDialogButtonBox()
        self.teach_button = present(buttons.addButton("Teach", QDialogButtonBox.ButtonRole.AcceptRole))
        buttons.addButton(QDialogButtonBox.StandardButton.Cancel)
        buttons.accepted.connect(self.accept)
        buttons.rejected.connect(self.reject)
        layout = QVBoxLayout(self)
        promise = Plain("Signals like it will carry this name from now on, and raise no unknown alert.", wrap=True)
        for widget in (promise, self.name, *self.ways, self.complaint, buttons):
            layout.addWidget(widget)

    def accept(self) -> None:
        if self.teach_button.isEnabled():
            teach = next(teach for button, teach in self.ways.items() if button.isChecked())
            self.teach_button.setEnabled(False)
            self.complaint.setText("Teaching…")
            self._archive.ask(partial(teach, self.name.text()), self._succeed, self._fail)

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
