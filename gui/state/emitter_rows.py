"""The table's rows: emitters, each opening to its emissions, in the chosen order and through the filter."""

import re
from collections.abc import Collection
from dataclasses import dataclass, field
from statistics import median_low
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gui.state.listing import COLUMNS, RECENT_S, SEEN, Column, Numbers, frequency_cell
from gui.state.watch import Watch
from monitor.client.columns import Columns, Slots
from monitor.client.entry import JAMMING, ORDINARY, Entry

Scope = Literal["All", "On air", "Unknown or jamming", "In view"]

# More than any id or stream time, so that one float can hold a class and a place within it.
_CLASS = 2.0**40


@dataclass(frozen=True)
class Query:
    """`opened` holds the row ids of the emitters whose emissions are listed."""

    scope: Scope = "All"
    words: str = ""
    column: int = SEEN
    descending: bool = True
    opened: Collection[float] = frozenset()


@dataclass(frozen=True)
class Rows:
    """An emission that has no emitter yet stands among the emitters.

    Attributes:
        entries: For an emitter, its leading emission: a recent alert's, or else one on air, or else the latest.
        ids: An emission's id, or for an emitter a negative number.
        is_child: Whether the row is listed under its emitter.
    """

    entries: list[Entry] = field(default_factory=list)
    ids: Numbers = field(default_factory=lambda: np.empty(0))
    is_child: NDArray[np.bool_] = field(default_factory=lambda: np.empty(0, bool))

    def row_of(self, row_id: float | None) -> int | None:
        found = [] if row_id is None else np.flatnonzero(self.ids == row_id).tolist()
        return found[0] if found else None

    def is_emitter(self, row: int) -> bool:
        return bool(self.ids[row] < 0)


def emitter_row_id(watch: Watch, entry: Entry) -> float | None:
    return -1 - watch.emissions.columns.number_of(entry.emitter) if entry.emitter else None


def title(watch: Watch) -> str:
    """Counts the recent jamming and unknown signals, whose rows may be scrolled out of sight."""
    columns = watch.emissions.columns
    flagged = np.flatnonzero(_is_recent(watch) & (columns.rank < ORDINARY))
    row_ids = _row_ids(columns, flagged)
    jamming = len(np.unique(row_ids[columns.rank[flagged] == JAMMING]))
    counts = {"jamming": jamming, "unknown": len(np.unique(row_ids)) - jamming}
    words = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return f"Emitters ({words})" if words else "Emitters"


def listed(watch: Watch, query: Query) -> Rows:
    """The emitters that have an emission in scope whose names or frequency hold any of the words."""
    columns, sign = watch.emissions.columns, -1 if query.descending else 1
    slots = _chosen(watch, query)
    ids, which = np.unique(_row_ids(columns, slots), return_inverse=True)
    is_recent, rank = _is_recent(watch)[slots], columns.rank[slots]
    urgency = np.where(is_recent, ORDINARY - np.minimum(rank, ORDINARY), 0)
    claims = (2 * urgency + columns.on_air[slots]) * _CLASS + columns.id[slots]
    best = np.full(len(ids), -np.inf)
    np.maximum.at(best, which, claims)
    leads = np.empty(len(ids), np.intp)
    (leading,) = np.nonzero(claims == best[which])
    leads[which[leading]] = leading
    column = COLUMNS[query.column]
    if query.column == SEEN:
        # Those that come and go keep their places, in the order in which they were first heard.
        within = np.where(is_recent[leads], -np.abs(ids) - (ids >= 0) * _CLASS / 2, columns.stop_s[slots[leads]])
        keys = (2 * urgency[leads] + is_recent[leads]) * _CLASS + within
    else:
        keys = _emitter_keys(watch, column, slots[leads], ids)
    order = np.lexsort((np.abs(ids), sign * keys))
    is_open = np.isin(ids, list(query.opened))
    children = np.flatnonzero(is_open[which])
    child_keys = sign * (column.key(columns, slots[children]) if column.key else columns.start_s[slots[children]])
    children = children[np.lexsort((columns.id[slots[children]], child_keys))]
    place = np.empty(len(ids), np.intp)
    place[order] = np.arange(len(ids))
    together = np.argsort(np.concatenate((place, place[which[children]])), kind="stable")
    shown = slots[np.concatenate((leads, children))[together]]
    row_ids = np.concatenate((ids, columns.id[slots[children]]))[together]
    return Rows(columns.entries[shown].tolist(), row_ids, together >= len(ids))


def scrolled(before: Rows, after: Rows, shown: range, selected: float | None) -> int:
    """The top row that keeps what was `shown` in its place: the selected row, or else most of the rows.

    A table at its top with no selection in sight stays there, and shows what is new.
    """
    was, now = before.row_of(selected), after.row_of(selected)
    if was is not None and now is not None and was in shown:
        return max(shown.start + now - was, 0)
    if shown.start == 0:
        return 0
    rows = zip(shown, map(after.row_of, before.ids[shown.start : shown.stop]), strict=False)
    moves = [now - was for was, now in rows if now is not None]
    return max(shown.start + median_low(moves or [0]), 0)


def _is_recent(watch: Watch) -> NDArray[np.bool_]:
    columns = watch.emissions.columns
    return (columns.on_air == 1) | (columns.stop_s > watch.view.now_s - RECENT_S)


def _row_ids(columns: Columns, slots: Slots) -> Numbers:
    """Of the rows at the top level that stand for these emissions."""
    emitters = columns.emitter[slots]
    return np.where(np.isnan(emitters), columns.id[slots], -1 - emitters)


def _emitter_keys(watch: Watch, column: Column, leads: Slots, ids: Numbers) -> Numbers:
    columns = watch.emissions.columns
    keys = column.key(columns, leads) if column.key else np.zeros(len(leads))
    if column.emitter_key:
        (rows,) = np.nonzero(ids < 0)
        for row, emitter in zip(rows, watch.emissions.emitters_lately(columns.entries[leads[rows]]), strict=True):
            if emitter:
                keys[row] = column.emitter_key(emitter)
    return keys


def _chosen(watch: Watch, query: Query) -> Slots:
    view, columns = watch.view, watch.emissions.columns
    match query.scope:
        case "All":
            slots = columns.used()
        case "On air":
            slots = np.flatnonzero(columns.on_air == 1)
        case "Unknown or jamming":
            slots = np.flatnonzero(columns.rank < ORDINARY)
        case "In view":
            slots = columns.within(view.low_hz, view.high_hz, view.bottom_s, view.top_s)
    words = query.words.lower().split()
    return slots[_matches(columns, slots, words, tuned=watch.tuned)] if words else slots


def _matches(columns: Columns, slots: Slots, words: list[str], *, tuned: bool) -> NDArray[np.bool_]:
    numbers = [word for word in words if word.lstrip("+-")[:1].isdigit()]
    found = np.zeros(len(slots), bool)
    # A numbered name is matched whole: emitter-1 is not emitter-12.
    if names := [
        re.escape(word) + r"(?!\d)" * bool(re.search(r"-\d+$", word)) for word in words if word not in numbers
    ]:
        labels, pattern = columns.labels[slots].tolist(), re.compile("|".join(names), re.IGNORECASE)
        fitting = set(filter(pattern.search, set(labels)))
        found = np.fromiter(map(fitting.__contains__, labels), bool, len(labels))
    if numbers:
        distinct_hz, which = np.unique(columns.middle_hz[slots], return_inverse=True)
        cells = [frequency_cell(hz, tuned) for hz in distinct_hz.tolist()]
        for number in numbers:
            found |= np.array([number in cell for cell in cells], bool)[which]
    return found
