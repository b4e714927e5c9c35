"""The emission table's columns, order and filter."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal

from gui.state import text
from gui.state.watch import Watch
from monitor.client.emissions import Entry

Scope = Literal["All", "On air", "Unknown or jamming", "In view"]


@dataclass(frozen=True)
class Column:
    """`widest` is the longest text that the column expects."""

    title: str
    tip: str
    widest: str
    key: Callable[[Entry], Any]
    cell: Callable[[Entry, Watch], str]


def frequency_of(entry: Entry) -> str:
    resolution_hz = 100.0 if abs(entry.middle_hz) >= 1e6 else 10.0
    return text.frequency(entry.middle_hz, resolution_hz, tuned=entry.message.center_hz is not None)


def _length_s(entry: Entry) -> float:
    return entry.message.stop_s - entry.message.start_s


def _last_seen(entry: Entry, watch: Watch) -> str:
    places = 0 if watch.epoch else 3 if entry.message.stop_s < 10 else 1
    return "on air" if entry.on_air else text.moment(entry.message.stop_s, watch.epoch, places)


COLUMNS = (
    Column("Label", "The waveform, or the alert", "", lambda e: e.label, lambda e, _: e.short_label),
    Column("Frequency", "The middle of its band", "2400.0000 MHz", lambda e: e.middle_hz, lambda e, _: frequency_of(e)),
    Column(
        "Width",
        "The band that holds 99% of its power",
        "20.0 MHz",
        lambda e: e.message.bandwidth_hz,
        lambda e, _: text.width(e.message.bandwidth_hz),
    ),
    Column(
        "dBFS", "Power while on", "-100.0", lambda e: e.message.power_dbfs, lambda e, _: f"{e.message.power_dbfs:.1f}"
    ),
    Column(
        "SNR", "In dB, within its band", "-00.0", lambda e: e.message.snr_db, lambda e, _: f"{e.message.snr_db:.0f}"
    ),
    Column("Length", "How long it lasted", "00.0 min", _length_s, lambda e, _: text.length(_length_s(e))),
    Column(
        "Seen",
        "When it was last on air",
        "00:00:00",
        lambda e: (e.on_air, -e.message.id if e.on_air else e.message.stop_s),
        _last_seen,
    ),
)


def listed(watch: Watch, scope: Scope, words: str, column: int, *, descending: bool) -> list[Entry]:
    """The emissions in `scope` whose label or frequency holds any of the `words`."""
    view = watch.view
    entries = list(watch.emissions)
    match scope:
        case "On air":
            entries = [entry for entry in entries if entry.on_air]
        case "Unknown or jamming":
            entries = [entry for entry in entries if entry.kind != "ordinary"]
        case "In view":
            during = watch.emissions.during(view.bottom_s, view.top_s)
            entries = [entry for entry in during if entry.band_hz[0] < view.high_hz and entry.band_hz[1] > view.low_hz]
    if wanted := words.lower().split():
        entries = [entry for entry in entries if any(_matches(entry, word) for word in wanted)]
    return sorted(entries, key=COLUMNS[column].key, reverse=descending)


def _matches(entry: Entry, word: str) -> bool:
    return word in (
        frequency_of(entry) if word.lstrip("+-")[:1].isdigit() else f"{entry.label} {entry.message.group or ''}".lower()
    )
