"""Why the selected emission got its label."""

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import QRectF, Qt
from PyQt5.QtWidgets import QGridLayout, QHBoxLayout, QPushButton, QStackedWidget, QVBoxLayout, QWidget

from gui import theme
from gui.panels.scores import Scores, Verdict
from gui.state import text
from gui.state.evidence import Views, reason, views_of
from gui.state.listing import frequency_of
from gui.state.session import Session
from gui.widgets.label import Line, Plain
from monitor.client.entry import Entry
from monitor.display.cutout import SHORTEST
from monitor.schema.control import Evidence
from monitor.schema.merges import SPARKS, is_sparks, merge_reasons

_RANGE_DB = 45


class _Axis(pg.AxisItem):
    """Few ticks, to suit a small plot."""

    def tickSpacing(self, minVal: float, maxVal: float, size: float) -> list[tuple[float, float]]:
        if self.orientation == "left":
            return [(text.round_step(max(maxVal, 1e-9) / (2.5 if size > 80 else 1.1)), 0)]
        return [(text.round_step(max(maxVal - minVal, 1e-9) * 48 / max(size, 1)), 0)]


class _Plot(QWidget):
    def __init__(self) -> None:
        super().__init__()
        self.caption = Line()
        self.plot = pg.PlotWidget(background=theme.PLOT, axisItems={side: _Axis(side) for side in ("left", "bottom")})
        self.plot.setMenuEnabled(False)
        self.plot.hideButtons()
        self.plot.setMouseEnabled(x=True, y=False)
        self.plot.setMinimumSize(100, 50)
        self.plot.setToolTip("Scroll to zoom in time; drag to pan")
        self.plot.getAxis("left").setWidth(self.fontMetrics().horizontalAdvance("-0.05") + 9)
        for side in ("left", "bottom"):
            self.plot.getAxis(side).setPen(theme.GRID)
            self.plot.getAxis(side).setTextPen(theme.DIM)
            self.plot.getAxis(side).setStyle(tickLength=3, hideOverlappingLabels=side == "bottom")
        self.plot.getPlotItem().layout.setContentsMargins(0, 6, 2, 0)
        layout = QVBoxLayout(self)
        layout.setContentsMargins(0, 0, 0, 0)
        layout.setSpacing(1)
        layout.addWidget(self.caption)
        layout.addWidget(self.plot, 1)


class EvidencePanel(QStackedWidget):
    def __init__(self) -> None:
        super().__init__()
        self.heading, self.reason, self.merges = Line(), Line(), Line()
        bold = self.heading.font()
        bold.setBold(True)
        self.heading.setFont(bold)
        self.export_button = QPushButton("Export…")
        self.export_button.setToolTip("Save the whole emission as SigMF")
        self.name_button = QPushButton("Name…")
        self.name_button.setToolTip("Teach a name for signals like this one")
        self.waveform = Scores("Waveform", "What kind of signal it is. Novelty says how unlike the known ones it is.")
        self.jamming = Scores("Jammer shape", "Which jammer it resembles. A shape alone raises no alert.")
        self.absence = Plain(wrap=True)
        self.views: Views | None = None
        self._plots = [_Plot() for _ in range(3)]
        self._image = pg.ImageItem(axisOrder="col-major")
        self._units = (1.0, 1.0)
        self._plots[0].plot.addItem(self._image)
        self._view = self._plots[0].plot.getViewBox()
        self._view.sigXRangeChanged.connect(self._draw_spectrogram)
        self._view.sigResized.connect(self._draw_spectrogram)
        self._envelope, self._frequency = (
            each.plot.plot(pen=colour, connect="finite")
            for each, colour in zip(self._plots[1:], ("#9be564", "#7fd4ff"), strict=True)
        )
        for each in self._plots[1:]:
            each.plot.setDownsampling(auto=True, mode="peak")
            each.plot.setClipToView(True)
        self._plots[2].plot.setXLink(self._plots[1].plot)
        self._pictures = QStackedWidget()
        self._evidence: Evidence | None = None
        self._colour_map = ""
        self._lay_out()

    def refresh(self, session: Session, colour_map: str) -> None:
        entry, evidence = session.watch.emissions.get(session.watch.selected), session.evidence
        self.setCurrentIndex(int(entry is not None))
        if entry is None:
            return
        message, status = entry.message, session.watch.status
        self.heading.setText(f"#{message.id}  {entry.label}  {frequency_of(entry)}")
        self.reason.setText(reason(entry))
        self.merges.setText(f"Pieces merged: {merge_reasons(message)}")
        self.merges.setVisible(bool(message.merges))
        self._show_scores(entry, evidence, status.novelty_threshold if status else None)
        if colour_map != self._colour_map:
            self._colour_map = colour_map
            self._image.setColorMap(colour_map)
        if evidence != self._evidence:
            self._evidence = evidence
            self._draw(evidence)
        self.name_button.setVisible(session.archive is not None)
        self.name_button.setEnabled(session.can_name)
        self.export_button.setEnabled(session.remote is None)
        self._pictures.setCurrentIndex(int(self.views is not None))
        self.absence.setText(_absence(session, entry))

    def _show_scores(self, entry: Entry, evidence: Evidence | None, threshold: float | None) -> None:
        of_waveform = of_jamming = None
        if waveform := entry.message.waveform:
            shares = (evidence.waveform_probabilities if evidence else {}) or {waveform.nearest: waveform.confidence}
            own_score = f"forest score {waveform.forest_score:.2f}"
            of_waveform = Verdict(waveform.label, shares, waveform.novelty, threshold, own_score)
        if jamming := entry.message.jamming:
            shares = (evidence.jamming_probabilities if evidence else {}) or {jamming.nearest: jamming.confidence}
            own_score = f"prototype score {jamming.prototype_score:.2f}"
            of_jamming = Verdict(jamming.label, shares, jamming.novelty, threshold, own_score)
        absent = SPARKS if is_sparks(entry.message) else "unjudged"
        self.waveform.show_verdict(of_waveform, absent)
        self.jamming.show_verdict(of_jamming, absent)

    def _draw(self, evidence: Evidence | None) -> None:
        samples = np.frombuffer(evidence.samples if evidence else b"", "<c8")
        if evidence is None or len(samples) < SHORTEST:
            self.views = None
            return
        views = self.views = views_of(samples, evidence.sample_rate_hz)
        length_s = len(samples) / evidence.sample_rate_hz
        per_hz, hz = text.frequency_unit(evidence.sample_rate_hz)
        per_s, seconds = (1.0, "s") if length_s > 5 else (1e-3, "ms") if length_s > 2e-3 else (1e-6, "µs")
        half, length, times = evidence.sample_rate_hz / 2 / per_hz, length_s / per_s, views.times_s / per_s
        self._units = (per_s, per_hz)
        self._envelope.setData(times, views.envelope)
        self._frequency.setData(times, views.frequency_hz / per_hz)
        # The axis ends on a round value, so that its three labels are as far apart as they can be.
        reach = text.round_step(max(views.swing_hz / per_hz, half / 100))
        legible, close_up = (np.divide(each_s, per_s) for each_s in (views.legible_s, views.close_up_s))
        for each, caption, across, up in (
            (self._plots[0], f"Spectrogram, {hz} over {seconds}", legible, (-half, half)),
            (self._plots[1], f"Envelope over {seconds}, close up", close_up, (0, 1.05)),
            (self._plots[2], f"Instantaneous frequency, {hz}", close_up, (-reach, reach)),
        ):
            each.caption.setText(caption)
            each.plot.setLimits(xMin=0, xMax=length, minXRange=SHORTEST / len(samples) * length)
            each.plot.setRange(xRange=across, yRange=up, padding=0)
        self._draw_spectrogram()

    def _draw_spectrogram(self) -> None:
        """Computed for the time in view and for the plot's pixels."""
        (per_s, per_hz), (start, stop) = self._units, self._view.viewRange()[0]
        pixels = (int(self._view.width()), int(self._view.height()))
        if not (self.views and (picture := self.views.spectrogram(start * per_s, stop * per_s, *pixels))):
            return
        peak = int(picture.codes.max())
        self._image.setImage(picture.codes, levels=(peak - _RANGE_DB, peak))
        sizes = ((picture.stop_s - picture.start_s) / per_s, (picture.high_hz - picture.low_hz) / per_hz)
        self._image.setRect(QRectF(picture.start_s / per_s, picture.low_hz / per_hz, *sizes))

    def _lay_out(self) -> None:
        hint = Plain("Select an emission, in the waterfall or the table, to see why it got its label.", wrap=True)
        for label in (hint, self.absence):
            label.setAlignment(Qt.AlignmentFlag.AlignCenter)
        plots, page = QWidget(), QWidget()
        grid = QGridLayout(plots)
        grid.setContentsMargins(0, 0, 0, 0)
        grid.setVerticalSpacing(2)
        grid.addWidget(self._plots[0], 0, 0, 2, 1)
        grid.addWidget(self._plots[1], 0, 1)
        grid.addWidget(self._plots[2], 1, 1)
        self._pictures.addWidget(self.absence)
        self._pictures.addWidget(plots)
        top, scores = QHBoxLayout(), QHBoxLayout()
        top.addWidget(self.heading, 1)
        top.addWidget(self.name_button)
        top.addWidget(self.export_button)
        scores.setSpacing(16)
        scores.addWidget(self.waveform)
        scores.addWidget(self.jamming)
        layout = QVBoxLayout(page)
        layout.setContentsMargins(6, 2, 6, 2)
        layout.setSpacing(3)
        layout.addLayout(top)
        layout.addWidget(self.reason)
        layout.addWidget(self.merges)
        layout.addWidget(self._pictures, 1)
        layout.addLayout(scores)
        self.addWidget(hint)
        self.addWidget(page)


def _absence(session: Session, entry: Entry) -> str:
    if session.remote:
        return "A remote sensor publishes its scores, but keeps its samples."
    if session.evidence is None:
        return "Fetching its samples…"
    if entry.message.waveform is None:
        return "No samples were cut out for it."
    return "The engine no longer holds its samples. In a recording, seek back and play it again."
