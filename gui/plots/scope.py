"""The spectrum above the waterfall, with their read-outs."""

from collections.abc import Callable

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QSplitter, QVBoxLayout, QWidget

from gui.plots.spectrum import SpectrumPlot
from gui.plots.waterfall import WaterfallPlot
from gui.state import measuring, text
from gui.state.crowd import Crowd
from gui.state.landmarks import Landmark
from gui.state.preferences import Preferences
from gui.state.watch import Watch
from gui.widgets.label import Line, Plain


class Scope(QWidget):
    def __init__(self, watch: Watch, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        self.can_park: Callable[[], bool] = lambda: False
        self.spectrum = SpectrumPlot(watch, preferences)
        self.waterfall = WaterfallPlot(watch, preferences)
        self.measurement, self.pointer, self.crowd_note = Plain(wrap=True), Plain(), Line()
        for read_out in (self.measurement, self.pointer, self.crowd_note):
            read_out.setContentsMargins(6, 2, 6, 2)
        self.pointer.setParent(self.waterfall)
        self.pointer.setAutoFillBackground(True)
        self.pointer.setAttribute(Qt.WidgetAttribute.WA_TransparentForMouseEvents)
        self.pointer.hide()
        self.splitter = QSplitter(Qt.Orientation.Vertical)
        self.splitter.setChildrenCollapsible(False)
        self.splitter.setHandleWidth(2)
        for plot, share in ((self.spectrum, 3), (self.waterfall, 7)):
            self.splitter.addWidget(plot)
            self.splitter.setStretchFactor(self.splitter.count() - 1, share)
            plot.pointed.connect(self._point)
        self.splitter.setSizes([300, 700])
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addWidget(self.measurement)
        layout.addWidget(self.splitter, 1)
        layout.addWidget(self.crowd_note)

    def refresh(self, watch: Watch) -> None:
        self.spectrum.watch = self.waterfall.watch = watch
        self.spectrum.refresh()
        self.waterfall.refresh()

    def refresh_read_out(self, watch: Watch, landmarks: list[Landmark]) -> None:
        self.spectrum.landmarks = landmarks
        self.measurement.setText(measuring.read_out(watch, self._preferences.traces) or _hint(watch, self.can_park()))
        crowd = self.waterfall.boxes.crowd
        self.crowd_note.setText(_crowd_note(crowd))
        self.crowd_note.setVisible(self._preferences.boxes and crowd.left_out > 0)

    def _point(self, words: str) -> None:
        """In the waterfall's lower right corner, where it hides only the oldest rows."""
        self.pointer.setText(words)
        self.pointer.adjustSize()
        self.pointer.move(self.waterfall.rect().bottomRight() - self.pointer.rect().bottomRight())
        self.pointer.setVisible(bool(words))


def _crowd_note(crowd: Crowd) -> str:
    flagged = f"{crowd.flagged_left_out:,} of them unknown or jamming" if crowd.flagged_left_out else "all ordinary"
    return f"{crowd.left_out:,} emissions in view have no box, {flagged}. Zoom in, or click one."


def _hint(watch: Watch, can_park: bool) -> str:
    view = watch.view
    if view.held:
        behind = f" {text.length(view.now_s - view.top_s)} back" if view.now_s > view.top_s else ""
        return f"View held{behind}. Space returns to the present; Home also zooms out."
    if watch.sweeping:
        return ("Click a signal to park on it. " if can_park else "") + "Scroll to zoom. Right-click for more."
    return "Scroll to zoom, Ctrl+scroll for time. Drag up to look back. Right-click for more."
