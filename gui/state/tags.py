"""Finds each box's label a place where it touches its box and covers no other label."""

from collections import defaultdict
from collections.abc import Iterator

Rect = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""

_CELL = 4
_MOST_STEPS = 12
_REPEAT_GAP = 90


class TagLayout:
    """One frame's labels, placed first come, first served."""

    def __init__(self, width: int, height: int) -> None:
        self._width, self._height = width, height
        # One bit for each pixel across, in bands a few pixels tall: testing a place takes a handful of ANDs.
        self._taken = [0] * (height // _CELL + 1)
        self._labelled: defaultdict[str, list[Rect]] = defaultdict(list)

    def place(self, text: str, box: Rect, width: int, height: int, *, always: bool = False) -> tuple[int, int] | None:
        """The label's top left corner, or None where there is no room.

        Unless `always`, also None for a burst just like one labelled nearby, since a column of equal labels hides
        the band and says no more than one.
        """
        left, top, right, _ = box
        alike = self._labelled[text]
        if not always and any(a < right and left < c and abs(b - top) < _REPEAT_GAP for a, b, c, _ in alike):
            return None
        for x, y in self._candidates(box, width, height):
            if x < 0 or x + width > self._width:
                continue
            bits = ((1 << (width + 2)) - 1) << x
            bands = range(y // _CELL, min((y + height - 1) // _CELL + 1, len(self._taken)))
            if not any(self._taken[band] & bits for band in bands):
                for band in bands:
                    self._taken[band] |= bits
                alike.append(box)
                return x, y
        return None

    def _candidates(self, box: Rect, width: int, height: int) -> Iterator[tuple[int, int]]:
        left, top, right, bottom = box
        lowest = max(self._height - height, 0)
        first = min(max(min(top, (top + bottom - height) // 2), 0), lowest)
        step = -(-height // _CELL) * _CELL
        for y in range(first, max(min(bottom - height, lowest), first) + 1, step)[:_MOST_STEPS]:
            if right - left > 3 * width:
                yield max(left, 0) + 1, y
            yield right + 1, y
            yield left - width - 1, y
            if right - left > width:
                yield max(left, 0) + 1, y
