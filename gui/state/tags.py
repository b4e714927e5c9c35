"""Finds each box's label a place where it touches its box and covers no other label."""

from collections import defaultdict
from collections.abc import Iterator

Rect = tuple[int, int, int, int]
"""Left, top, right and bottom, in pixels."""

_CELL = 4
_MOST_STEPS = 12
_REPEAT_GAP = 90
_SMALL = 40


class TagLayout:
    """One frame's labels, placed first come, first served."""

    def __init__(self, width: int, height: int) -> None:
        self._width, self._height = width, height
        # One bit for each pixel across, in bands a few pixels tall: testing a place takes a handful of ANDs.
        self._taken = [0] * (height // _CELL + 1)
        self._bursts = self._taken.copy()
        self._labelled: defaultdict[str, list[Rect]] = defaultdict(list)

    def spare(self, box: Rect) -> None:
        """Keeps labels off a small box where they can go elsewhere. A large one shows around them anyway."""
        left, top, right, bottom = box
        if bottom - top < _SMALL or (bottom - top < 3 * _SMALL and right - left < _SMALL):
            bits = _bits(left, right)
            for band in self._bands(top, bottom):
                self._bursts[band] |= bits

    def place(
        self, text: str, box: Rect, width: int, height: int, *, always: bool = False, reach: int = 0
    ) -> tuple[int, int] | None:
        """The label's top left corner, or None where there is no room.

        Unless `always`, also None for a burst just like one labelled nearby, since a column of equal labels hides
        the band and says no more than one. Nearby is above or below it, or up to `reach` pixels to either side.
        """
        left, top, right = box[0] - reach, box[1], box[2] + reach
        alike = self._labelled[text]
        if not always and any(a < right and left < c and abs(b - top) < _REPEAT_GAP for a, b, c, _ in alike):
            return None
        found = None
        for x, y in self._candidates(box, width, height):
            bits, bands = _bits(x, x + width), self._bands(y, y + height - 1)
            if 0 <= x <= self._width - width and not any(self._taken[band] & bits for band in bands):
                clear = not any(self._bursts[band] & bits for band in bands)
                if clear or found is None:
                    found = (x, y, bits, bands)
                if clear:
                    break
        if found is None:
            return None
        x, y, bits, bands = found
        for band in bands:
            self._taken[band] |= bits
        alike.append(box)
        return x, y

    def _bands(self, top: int, bottom: int) -> range:
        return range(max(top, 0) // _CELL, min(bottom // _CELL + 1, len(self._taken)))

    def _candidates(self, box: Rect, width: int, height: int) -> Iterator[tuple[int, int]]:
        left, top, right, bottom = box
        lowest = max(self._height - height, 0)
        first = min(max(min(top, (top + bottom - height) // 2), 0), lowest)
        step = -(-height // _CELL) * _CELL
        for y in range(first, max(min(bottom - height, lowest), first) + 1, step)[:_MOST_STEPS]:
            if right - left > 3 * width and bottom - top > 2 * height:
                yield max(left, 0) + 1, y
            yield right + 1, y
            yield left - width - 1, y
            no_room_beside = left <= width and right + width >= self._width
            if right - left > width or no_room_beside:
                yield min(max(left, 0) + 1, self._width - width), y


def _bits(left: int, right: int) -> int:
    return (1 << max(right + 1, 0)) - (1 << max(left, 0))
