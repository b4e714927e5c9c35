"""The pane about the selection: its emitter or its evidence, and the controls for listening to it."""

from PyQt5.QtWidgets import QHBoxLayout, QStackedWidget, QTabBar, QVBoxLayout, QWidget

from gui import theme
from gui.panels.sound import SoundBar

_TABS = f"""
    QTabBar::tab {{ padding: 4px 12px; color: {theme.DIM}; border-bottom: 2px solid transparent; }}
    QTabBar::tab:selected {{ color: {theme.TEXT}; border-bottom-color: {theme.ACCENT}; }}
"""


class SelectionTabs(QWidget):
    """It turns to the emitter when an emitter's row is chosen, and to the evidence when an emission is."""

    def __init__(self, emitter: QWidget, evidence: QWidget, sound: SoundBar) -> None:
        super().__init__()
        self.tabs, pages = QTabBar(), QStackedWidget()
        self.tabs.setDocumentMode(True)
        self.tabs.setDrawBase(False)
        self.tabs.setStyleSheet(_TABS)
        self.tabs.setExpanding(False)
        self.tabs.setUsesScrollButtons(False)
        for title, page in (("Emitter", emitter), ("Evidence", evidence)):
            self.tabs.addTab(title)
            pages.addWidget(page)
        self.tabs.currentChanged.connect(pages.setCurrentIndex)
        self._was_emitter: bool | None = None
        top = QHBoxLayout()
        top.addWidget(self.tabs)
        top.addStretch()
        top.addWidget(sound)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(2)
        layout.addLayout(top)
        layout.addWidget(sound.note)
        layout.addWidget(pages, 1)

    def follow(self, is_emitter: bool | None) -> None:
        """None stands for no selection. A tab that the user has turned to stays until the kind of choice changes."""
        if is_emitter is not None and is_emitter != self._was_emitter:
            self._was_emitter = is_emitter
            self.tabs.setCurrentIndex(0 if is_emitter else 1)
