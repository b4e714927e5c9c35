"""Colour maps as look-up tables from waterfall codes."""

from functools import cache, lru_cache

import numpy as np
import pyqtgraph as pg
from numpy.typing import NDArray
from PyQt5.QtGui import QColor, QImage

from gui import theme
from monitor.schema.frames import CODE_ZERO_DB

_HATCH_PITCH = 8


@cache
def ramp(name: str) -> NDArray[np.uint32]:
    """256 opaque colours as 0xAARRGGBB, dark to bright."""
    red, green, blue = pg.colormap.get(name).getLookupTable(nPts=256, alpha=False).astype(np.uint32).T
    return 0xFF000000 | red << 16 | green << 8 | blue


def table(name: str, low_db: float, high_db: float) -> NDArray[np.uint32]:
    """The colour of each code. Code 0, for no data, takes the background's."""
    share = (np.arange(256) + CODE_ZERO_DB - low_db) / max(high_db - low_db, 1)
    colours = ramp(name)[(np.clip(share, 0, 1) * 255).astype(int)]
    colours[0] = QColor(theme.PLOT).rgb()
    return colours


def coloured(table: NDArray[np.uint32], codes: NDArray[np.uint8], rows: NDArray[np.intp]) -> NDArray[np.uint32]:
    """What was not observed is hatched, since a plain dark would pass for a quiet band. `rows` place the hatching."""
    colours = table.take(codes)
    if not codes.all():
        colours[_hatching(codes.shape[1])[rows % _HATCH_PITCH] & (codes == 0)] = QColor(theme.GRID).rgb()
    return colours


@lru_cache(maxsize=1)
def _hatching(width: int) -> NDArray[np.bool_]:
    hatching: NDArray[np.bool_] = np.add.outer(np.arange(_HATCH_PITCH), np.arange(width)) % _HATCH_PITCH == 0
    return hatching


def image_of(colours: NDArray[np.uint32]) -> QImage:
    """A view, not a copy: the caller keeps the array alive."""
    height, width = colours.shape
    return QImage(colours.data, width, height, 4 * width, QImage.Format.Format_RGB32)  # type: ignore[call-overload]
