"""The emission table's columns, order and filter."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import lru_cache
from statistics import median_low
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from gui.state import text
from gui.state.watch import Watch
from monitor.client.columns import Columns, Slots
from monitor.client.entry import JAMMING, ORDINARY, Entry

Scope = Literal["All", "On air", "Unknown or jamming", "In view"]
Keys = tuple[NDArray[np.float64], ...]
"""What to sort by. The last is the primary key, as in `np.lexsort`."""

_LEADS_S = 10.0


@dataclass(frozen=True)
class Column:
    """`widest` is the longest text that the column expects."""

    title: str
    tip: str
    widest: str
    keys: Callable[[Columns, Slots, Watch], Keys]
    cell: Callable[[Entry, Watch], str]


def frequency_of(entry: Entry) -> str:
    return _frequency(entry.middle_hz, entry.message.center_hz is not None)


@lru_cache(maxsize=1 << 15)
def _frequency(hz: float, tuned: bool) -> str:
    """Cached, since a filter by frequency reads that of every emission at each refresh."""
    return text.frequency(hz, 100.0 if abs(hz) >= 1e6 else 10.0, tuned=tuned)


def _last_seen(entry: Entry, watch: Watch) -> str:
    places = 0 if watch.epoch else 3 if entry.message.stop_s < 10 else 1
    return "on air" if entry.on_air else text.moment(entry.message.stop_s, watch.epoch, places)


def _label_order(columns: Columns, slots: Slots, _: Watch) -> Keys:
    labels = columns.labels[slots].tolist()
    places = {label: place for place, label in enumerate(sorted(set(labels)))}
    return (np.fromiter(map(places.__getitem__, labels), np.float64, len(labels)),)


def _leading(watch: Watch) -> NDArray[np.bool_]:
    columns = watch.emissions.columns
    return (columns.rank < ORDINARY) & ((columns.on_air == 1) | (columns.stop_s > watch.view.now_s - _LEADS_S))


def title(watch: Watch) -> str:
    """Counts the recent jamming and unknown emissions, whose rows may be scrolled out of sight."""
    is_jamming = watch.emissions.columns.rank[_leading(watch)] == JAMMING
    counts = {"jamming": is_jamming.sum(), "unknown": (~is_jamming).sum()}
    words = ", ".join(f"{count:,} {kind}" for kind, count in counts.items() if count)
    return f"Emissions ({words})" if words else "Emissions"


def _seen_order(columns: Columns, slots: Slots, watch: Watch) -> Keys:
    on_air, stop_s, rank = columns.on_air[slots], columns.stop_s[slots], columns.rank[slots]
    leads = _leading(watch)[slots]
    return np.where(on_air, -columns.id[slots], stop_s), on_air - 2 * np.where(leads, rank, ORDINARY)


COLUMNS = (
    Column("Label", "The waveform, or the alert", "", _label_order, lambda e, _: e.short_label),
    Column(
        "Frequency",
        "The middle of its band",
        "2400.0000 MHz",
        lambda c, slots, _: (c.middle_hz[slots],),
        lambda e, _: frequency_of(e),
    ),
    Column(
        "Width",
        "The band that holds 99% of its power",
        "20.0 MHz",
        lambda c, slots, _: (c.width_hz[slots],),
        lambda e, _: text.width(e.message.bandwidth_hz),
    ),
    Column(
        "dBFS",
        "Power while on",
        "-100.0",
        lambda c, slots, _: (c.power_dbfs[slots],),
        lambda e, _: f"{e.message.power_dbfs:.1f}",
    ),
    Column(
        "SNR",
        "In dB, within its band",
        "-00.0",
        lambda c, slots, _: (c.snr_db[slots],),
        lambda e, _: f"{e.message.snr_db:.0f}",
    ),
    Column(
        "Length",
        "How long it lasted",
        "00.0 min",
        lambda c, slots, _: (c.stop_s[slots] - c.start_s[slots],),
        lambda e, _: text.length(e.message.stop_s - e.message.start_s),
    ),
    Column(
        "Seen",
        f"When it was last on air. Jamming and unknown emissions stay on top for {_LEADS_S:.0f} s.",
        "00:00:00",
        _seen_order,
        _last_seen,
    ),
)


@dataclass(frozen=True)
class Rows:
    entries: list[Entry] = field(default_factory=list)
    ids: NDArray[np.float64] = field(default_factory=lambda: np.empty(0))

    def row_of(self, emission_id: float | None) -> int | None:
        found = [] if emission_id is None else np.flatnonzero(self.ids == emission_id).tolist()
        return found[0] if found else None


def listed(watch: Watch, scope: Scope, words: str, column: int, *, descending: bool) -> Rows:
    """The emissions in `scope` whose label or frequency holds any of the `words`. Equal ones are in order of id."""
    view, columns = watch.view, watch.emissions.columns
    match scope:
        case "All":
            slots = columns.used()
        case "On air":
            slots = np.flatnonzero(columns.on_air == 1)
        case "Unknown or jamming":
            slots = np.flatnonzero(columns.rank < ORDINARY)
        case "In view":
            slots = columns.within(view.low_hz, view.high_hz, view.bottom_s, view.top_s)
    if wanted := words.lower().split():
        slots = slots[_matches(columns, slots, wanted, tuned=watch.tuned)]
    keys = [-key if descending else key for key in COLUMNS[column].keys(columns, slots, watch)]
    slots = slots[np.lexsort((columns.id[slots], *keys))]
    return Rows(columns.entries[slots].tolist(), columns.id[slots])


def scrolled(before: Rows, after: Rows, shown: range, selected: int | None) -> int:
    """The top row that keeps what was `shown` in its place: the selected emission, or else most of the rows.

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


def _matches(columns: Columns, slots: Slots, words: list[str], *, tuned: bool) -> NDArray[np.bool_]:
    numbers = [word for word in words if word.lstrip("+-")[:1].isdigit()]
    names = [word for word in words if word not in numbers]
    labels = columns.labels[slots].tolist()
    fitting = {label for label in set(labels) if any(name in label.lower() for name in names)}
    found = np.fromiter(map(fitting.__contains__, labels), bool, len(labels))
    if numbers:
        distinct_hz, which = np.unique(columns.middle_hz[slots], return_inverse=True)
        cells = [_frequency(hz, tuned) for hz in distinct_hz.tolist()]
        for number in numbers:
            found |= np.array([number in cell for cell in cells], bool)[which]
    return found
