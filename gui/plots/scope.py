"""The spectrum above the waterfall, with their read-outs."""

from collections.abc import Callable

from PyQt5.QtCore import Qt
from PyQt5.QtWidgets import QHBoxLayout, QSplitter, QVBoxLayout, QWidget

from gui.plots.spectrum import SpectrumPlot
from gui.plots.waterfall import WaterfallPlot
from gui.state import measuring, text
from gui.state.crowd import Crowd
from gui.state.landmarks import Landmark
from gui.state.preferences import Preferences
from gui.state.watch import Watch
from gui.widgets.label import Line


class Scope(QWidget):
    def __init__(self, watch: Watch, preferences: Preferences) -> None:
        super().__init__()
        self._preferences = preferences
        self.can_park: Callable[[], bool] = lambda: False
        self.spectrum = SpectrumPlot(watch, preferences)
        self.waterfall = WaterfallPlot(watch, preferences)
        self.measurement, self.pointer = Line(), Line(Qt.AlignmentFlag.AlignRight)
        self.crowd_note = Line()
        self.crowd_note.setContentsMargins(6, 2, 6, 2)
        self.splitter = QSplitter(Qt.Orientation.Vertical)
        self.splitter.setChildrenCollapsible(False)
        self.splitter.setHandleWidth(2)
        for plot, share in ((self.spectrum, 3), (self.waterfall, 7)):
            self.splitter.addWidget(plot)
            self.splitter.setStretchFactor(self.splitter.count() - 1, share)
            plot.pointed.connect(self.pointer.setText)
        self.splitter.setSizes([300, 700])
        self.pointer.setFixedWidth(self.fontMetrics().horizontalAdvance("2400.000 MHz   00:00:00.000   -100 dBFS/Hz"))
        read_outs = QHBoxLayout()
        read_outs.setContentsMargins(6, 2, 6, 2)
        read_outs.addWidget(self.measurement, 1)
        read_outs.addWidget(self.pointer)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(0)
        layout.addLayout(read_outs)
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
