"""Chooses which emissions in view get a box, where there are too many for all to have one."""

import numpy as np
from numpy.typing import NDArray

from gui.state.tags import Rect
from gui.state.viewport import Viewport
from gui.state.watch import Watch
from monitor.client.columns import Columns, Slots
from monitor.client.entry import ORDINARY, Entry

MOST_ORDINARY = 250
"""With more ordinary emissions in view, their boxes would hide the waterfall, and only a sample gets one."""

MOST_FLAGGED = 250
"""Boxes for jamming and unknown emissions, whatever the number of ordinary ones."""

_THINNED_UNTIL = 200
"""Lower than `MOST_ORDINARY`, so that a count near the limit does not make the boxes flicker."""

_SAMPLE_ACROSS, _SAMPLE_DOWN = 6, 5
_MARGIN = 2


class Crowd:
    """
    Attributes:
        left_out: How many emissions in view got no box at the last `choose`.
        flagged_left_out: How many of those are jamming or unknown.
    """

    def __init__(self) -> None:
        self.left_out = self.flagged_left_out = 0
        self._is_thinned = False
        self._size = (1, 1)

    def choose(self, watch: Watch, width: int, height: int) -> list[tuple[Entry, Rect]]:
        """The emissions to draw and their boxes. The selected one comes first, then the rest by importance."""
        columns, view, self._size = watch.emissions.columns, watch.view, (width, height)
        slots = columns.within(view.low_hz, view.high_hz, view.bottom_s, view.top_s)
        is_flagged = columns.rank[slots] < ORDINARY
        flagged, ordinary = slots[is_flagged], slots[~is_flagged]
        self.flagged_left_out = max(len(flagged) - MOST_FLAGGED, 0)
        if self.flagged_left_out:
            order = np.lexsort((-columns.id[flagged], -columns.on_air[flagged], columns.rank[flagged]))
            flagged = flagged[order[:MOST_FLAGGED]]
        self._is_thinned = len(ordinary) > (_THINNED_UNTIL if self._is_thinned else MOST_ORDINARY)
        if self._is_thinned:
            ordinary = _sample(columns, ordinary, view)
        selected = slots[columns.id[slots] == watch.selected] if watch.selected is not None else slots[:0]
        chosen = np.unique(np.concatenate([selected, flagged, ordinary]))
        keys = (columns.id[chosen], -columns.on_air[chosen], columns.rank[chosen], ~np.isin(chosen, selected))
        chosen = chosen[np.lexsort(keys)]
        self.left_out = len(slots) - len(chosen)
        boxes = zip(*self._boxes(columns, chosen, view).tolist(), strict=True)
        return list(zip(columns.entries[chosen], boxes, strict=True))

    def at(self, watch: Watch, x: int, y: int, slack: int) -> Entry | None:
        """The smallest emission within `slack` pixels of a point, whether or not it was given a box."""
        columns, view = watch.emissions.columns, watch.view
        slots = columns.within(view.low_hz, view.high_hz, view.bottom_s, view.top_s)
        left, top, right, bottom = self._boxes(columns, slots, view)
        (hits,) = np.nonzero((left - slack <= x) & (x <= right + slack) & (top - slack <= y) & (y <= bottom + slack))
        if not len(hits):
            return None
        area, off_centre = (right - left) * (bottom - top), np.hypot(left + right - 2 * x, top + bottom - 2 * y)
        entry: Entry = columns.entries[slots[hits[np.lexsort((off_centre[hits], area[hits]))[0]]]]
        return entry

    def _boxes(self, columns: Columns, slots: Slots, view: Viewport) -> NDArray[np.intp]:
        """Pixels [side, emission], with the sides in the order of `Rect`."""
        width, height = self._size
        per_hz, per_s = width / view.width_hz, height / view.span_s
        middle_hz, half_hz = columns.middle_hz[slots] - view.low_hz, columns.width_hz[slots] / 2
        stop_s = columns.stop_s[slots]
        stop_s = np.where(columns.on_air[slots], np.maximum(stop_s, view.now_s), stop_s)
        # The sides stay on screen, so that a jammer as wide as the span still has a frame.
        sides = (
            np.maximum((middle_hz - half_hz) * per_hz - _MARGIN, 0),
            np.maximum((view.top_s - stop_s) * per_s - _MARGIN, -5),
            np.minimum((middle_hz + half_hz) * per_hz + _MARGIN, width - 1),
            np.minimum((view.top_s - columns.start_s[slots]) * per_s + _MARGIN, height + 5),
        )
        return np.array(sides).astype(np.intp)


def _sample(columns: Columns, slots: Slots, view: Viewport) -> Slots:
    """The oldest judged emission in each cell of a grid. Those that stay on air have a row of cells to themselves.

    The grid is fixed in frequency and stream time, so the choice holds while the waterfall moves.
    """
    slots = slots[columns.rank[slots] == ORDINARY]
    cell_hz, cell_s = view.width_hz / _SAMPLE_ACROSS, view.span_s / _SAMPLE_DOWN
    across = np.floor(columns.middle_hz[slots] / cell_hz) - np.floor(view.low_hz / cell_hz)
    down = np.floor(view.top_s / cell_s) - np.floor(columns.stop_s[slots] / cell_s)
    is_lasting = (columns.on_air[slots] == 1) & (columns.start_s[slots] < view.top_s - cell_s / 4)
    down = np.where(is_lasting, -1, np.maximum(down, 0))
    cells = ((down + 1) * (_SAMPLE_ACROSS + 1) + np.clip(across, 0, _SAMPLE_ACROSS)).astype(np.intp)
    ids, oldest = columns.id[slots], np.full(cells.max(initial=0) + 1, np.inf)
    np.minimum.at(oldest, cells, ids)
    # A cell that is leaving the screen loses its oldest in each frame, and its box would jump about.
    is_leaving = down >= _SAMPLE_DOWN
    return slots[(ids == oldest[cells]) & ~is_leaving]
