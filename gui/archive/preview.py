"""A clip's spectrogram, with a box around its emission."""

import numpy as np
import pyqtgraph as pg
from PyQt5.QtCore import QRectF, Qt

from gui import theme
from gui.state import text
from monitor.schema.frames import Picture
from monitor.schema.messages import Emission


class Preview(pg.PlotWidget):
    def __init__(self) -> None:
        super().__init__(background=theme.PLOT)
        self.picture: Picture | None = None
        self.setMenuEnabled(False)
        self.hideButtons()
        self.setMinimumHeight(170)
        self._image = pg.ImageItem()
        self.addItem(self._image)
        self._box = self.plot(pen=pg.mkPen(theme.SELECTED, style=Qt.PenStyle.DashLine))
        for side in ("left", "bottom"):
            self.getAxis(side).setPen(theme.GRID)
            self.getAxis(side).setTextPen(theme.DIM)
            self.getAxis(side).enableAutoSIPrefix(False)
        self.setLabel("bottom", "Seconds into the clip")

    def draw(self, picture: Picture | None, emission: Emission | None, colour_map: str) -> None:
        self.picture = picture
        self.getPlotItem().setVisible(picture is not None)
        if picture is None:
            return
        per_hz, unit = text.frequency_unit(max(abs(picture.low_hz), abs(picture.high_hz)))
        low, high, length_s = picture.low_hz / per_hz, picture.high_hz / per_hz, picture.stop_s - picture.start_s
        least, most = np.quantile(picture.codes, (0.2, 0.9999))
        self._image.setColorMap(colour_map)
        self._image.setImage(picture.codes, levels=(max(least, most - 70), max(most, least + 20)))
        self._image.setRect(QRectF(0, low, length_s, high - low))
        self.setLabel("left", unit if picture.center_hz is not None else f"Offset, {unit}")
        self.setLimits(xMin=0, xMax=length_s, yMin=low, yMax=high)
        self.setRange(xRange=(0, length_s), yRange=(low, high), padding=0)
        self._box.setVisible(emission is not None)
        if emission:
            left = emission.start_s - picture.start_s
            right = emission.stop_s - picture.start_s if emission.state == "end" else length_s
            middle = ((picture.center_hz or 0.0) + emission.offset_hz) / per_hz
            half = 0.55 * emission.bandwidth_hz / per_hz + (high - low) / 50
            self._box.setData([left, right, right, left, left], middle + half * np.array([-1, -1, 1, 1, -1]))
