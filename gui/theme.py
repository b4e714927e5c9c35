"""The window's colours."""

from PyQt5.QtGui import QColor, QPalette
from PyQt5.QtWidgets import QApplication

WINDOW = "#23272e"
PLOT = "#101317"
TEXT = "#e3e6ea"
DIM = "#9aa3ad"
GRID = "#454c56"
ACCENT = "#3d8fd9"
SELECTED = "#4de1ff"
WARNING = "#ffc233"
DANGER = "#ff6b61"
DANGER_FILL = "#c62828"
OVERRUN = "#ff9248"

KIND = {"ordinary": TEXT, "unknown": WARNING, "jamming": DANGER}

TOGGLES = """
    QToolButton:checked { background: #27608f; border: 1px solid #3d8fd9; border-radius: 3px; }
    QCheckBox::indicator:unchecked { border: 1px solid #9aa3ad; background: #171a1f; }
"""


def apply(app: QApplication) -> None:
    """Dark, so that the eye stays adapted to faint traces in the waterfall."""
    role = QPalette.ColorRole
    palette = QPalette(QColor("#333943"), QColor(WINDOW))
    for roles, colour in (
        ((role.WindowText, role.Text, role.ButtonText, role.ToolTipText), TEXT),
        ((role.Base, role.ToolTipBase), "#171a1f"),
        ((role.AlternateBase,), "#1d2127"),
        ((role.Highlight,), "#27608f"),
        ((role.HighlightedText,), "#ffffff"),
        ((role.PlaceholderText,), DIM),
    ):
        for each in roles:
            palette.setColor(each, QColor(colour))
    for each in (role.WindowText, role.Text, role.ButtonText):
        palette.setColor(QPalette.ColorGroup.Disabled, each, QColor("#69717c"))
    # Qt embosses disabled text in this colour, which on a dark window only smears it.
    palette.setColor(QPalette.ColorGroup.Disabled, role.Light, QColor(WINDOW))
    app.setStyle("Fusion")
    app.setPalette(palette)
