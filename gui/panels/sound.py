"""The controls for listening to the selected emission."""

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QAction, QComboBox, QHBoxLayout, QSlider, QToolButton, QWidget

from gui import theme
from gui.audio.listening import Listening, Setting
from gui.audio.speaker import NoSound, Speaker
from gui.state.preferences import Preferences
from gui.state.session import Session
from gui.widgets.label import Plain

SETTINGS = {
    "Auto": Setting(),
    "NFM": Setting("nfm"),
    "WFM": Setting("wfm"),
    "WFM 75 µs": Setting("wfm", 75e-6),
    "AM": Setting("am"),
    "USB": Setting("usb"),
    "LSB": Setting("lsb"),
    "CW": Setting("cw"),
}
_REMOTE = "A connected sensor sends no samples, so there is nothing to hear. On the sensor, use `bandwatch audio`."
_GONE = "The engine no longer holds this emission's samples. Its emitter's next emission will be played."


class SoundBar(QWidget):
    """`note` says why nothing is heard. Its owner gives it a place."""

    def __init__(self, session: Session, preferences: Preferences) -> None:
        super().__init__()
        self._session, self._preferences = session, preferences
        self.listening = Listening()
        self.speaker: Speaker | None = None
        self.listen = self._toggle("Listen", "A", "Play the selected emission, and then its emitter's later ones")
        self.mute = self._toggle("Mute", "M", "Silence the sound, which goes on playing")
        self.mode = QComboBox()
        self.mode.addItems(SETTINGS)
        self.mode.setAccessibleName("Mode")
        self.mode.setToolTip("The mode. Auto chooses it from the label and the spectrum.")
        self.mode.setMinimumContentsLength(7)
        self.volume = QSlider(Qt.Orientation.Horizontal)
        self.volume.setRange(0, 100)
        self.volume.setValue(preferences.volume)
        self.volume.setFixedWidth(80)
        self.volume.setAccessibleName("Volume")
        self.volume.setToolTip("Volume")
        self.note = Plain(wrap=True)
        self.note.setStyleSheet(f"color: {theme.WARNING}")
        self.note.setContentsMargins(6, 2, 6, 2)
        self._trouble = ""
        self._trouble_at: int | None = None
        self.setStyleSheet(theme.TOGGLES)
        row = QHBoxLayout(self)
        row.setContentsMargins(0, 0, 4, 0)
        row.setSpacing(4)
        for widget in (_button(self.listen), self.mode, self.volume, _button(self.mute)):
            row.addWidget(widget)
        self.listen.toggled.connect(self._switch)
        self.volume.valueChanged.connect(lambda value: setattr(preferences, "volume", value))

    def tick(self) -> None:
        turn = self.listening.turn
        pcm = self.listening.update(
            self._session, SETTINGS[self.mode.currentText().partition(":")[0]] if self.speaker else None
        )
        if self.speaker:
            if turn != self.listening.turn:
                self.speaker.discard()
            try:
                # Loudness goes roughly as the cube root of the amplitude.
                self.speaker.play(pcm, 0.0 if self.mute.isChecked() else (self._preferences.volume / 100) ** 3)
            except NoSound as error:
                self._refuse(str(error))

    def refresh(self) -> None:
        heard, selected = self.listening.heard, self._session.watch.selected
        if self.speaker and heard and self.mode.currentIndex() == 0:
            self.mode.setItemText(0, f"Auto: {heard.mode.upper()}")
        elif not self.speaker or selected is None or self.mode.currentIndex():
            self.mode.setItemText(0, "Auto")
        if selected != self._trouble_at:
            self._trouble = ""
        note = self._trouble
        if self.speaker:
            note = (
                "Select an emission to hear it."
                if selected is None
                else _GONE
                if heard and heard.state == "gone"
                else ""
            )
        self.note.setText(note)
        self.note.setVisible(bool(note))

    def _toggle(self, title: str, key: str, tip: str) -> QAction:
        action = QAction(title, self)
        action.setCheckable(True)
        action.setShortcut(key)
        action.setToolTip(f"{tip} ({key})")
        return action

    def _switch(self, is_on: bool) -> None:
        if self.speaker:
            self.speaker.close()
        self.speaker, self._trouble = None, ""
        try:
            if is_on and self._session.remote:
                raise NoSound(_REMOTE)
            self.speaker = Speaker() if is_on else None
        except NoSound as error:
            self._refuse(str(error))

    def _refuse(self, why: str) -> None:
        self.listen.setChecked(False)
        self._trouble, self._trouble_at = why, self._session.watch.selected


def _button(action: QAction) -> QToolButton:
    button = QToolButton()
    button.setDefaultAction(action)
    return button
