"""The table's columns: what each shows of an emitter and of an emission, and how it sorts them."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from numpy.typing import NDArray

from gui.state import text
from gui.state.watch import Watch
from monitor.client.columns import Columns, Slots
from monitor.client.entry import Entry, signal_name
from monitor.emitters import Emitter
from monitor.emitters.wording import parameter_words, signal_words

RECENT_S = 10.0
"""For so long after it was last heard, a signal keeps its place near the top."""

Numbers = NDArray[np.float64]


@dataclass(frozen=True)
class Column:
    """
    Attributes:
        widest: The longest text that it expects.
        need: Columns with a lower number get room first. Those with 0 are always shown.
        cell, key: For emissions. Without a `key`, they are in order of time.
        of_emitter, emitter_key: For an emitter. Without them, its leading emission stands for it.
    """

    title: str
    tip: str
    widest: str
    need: int
    cell: Callable[[Entry, Watch], str] = lambda entry, watch: ""
    key: Callable[[Columns, Slots], Numbers] | None = None
    of_emitter: Callable[[Emitter, Watch], str] | None = None
    emitter_key: Callable[[Emitter], float] | None = None


def frequency_of(entry: Entry) -> str:
    return frequency_cell(entry.middle_hz, entry.message.center_hz is not None)


@lru_cache(maxsize=1 << 15)
def frequency_cell(hz: float, tuned: bool) -> str:
    """Cached, since a filter by frequency reads that of every emission at each refresh."""
    return text.frequency(hz, 100.0 if abs(hz) >= 1e6 else 10.0, tuned=tuned)


def name_of(entry: Entry, emitter: Emitter | None) -> str:
    """An emitter has the sign of its leading emission, if that is unknown or jamming."""
    if emitter is None or entry.kind != "ordinary" or emitter.is_unknown or emitter.latest.waveform is None:
        return entry.short_label
    return signal_name(emitter.label, emitter.protocol, emitter.station)


def power_unit(watch: Watch) -> str:
    return "dBm" if watch.status and watch.status.dbm_offset_db is not None else "dBFS"


def moment(stream_s: float, watch: Watch) -> str:
    return text.moment(stream_s, watch.epoch, 0 if watch.epoch else 3 if stream_s < 10 else 1)


def _power(dbfs: float, dbm: float | None, watch: Watch) -> str:
    """A level that was heard without calibration has no place under a heading of dBm."""
    return f"{dbfs:.1f}" if power_unit(watch) == "dBFS" else "" if dbm is None else f"{dbm:.1f}"


def _label_order(columns: Columns, slots: Slots) -> Numbers:
    labels = columns.labels[slots].tolist()
    places = {label: place for place, label in enumerate(sorted(set(labels)))}
    return np.fromiter(map(places.__getitem__, labels), np.float64, len(labels))


COLUMNS = (
    Column("Signal", "A taught name, the station, the protocol or the waveform", "", 0, key=_label_order),
    Column(
        "Frequency",
        "The middle of its band",
        "2400.0000 MHz",
        0,
        lambda e, _: frequency_of(e),
        lambda c, slots: c.middle_hz[slots],
        lambda e, _: frequency_cell(e.frequency_hz, e.center_hz is not None),
        lambda e: e.frequency_hz,
    ),
    Column(
        "Width",
        "The band that holds 99% of its power",
        "20.0 MHz",
        0,
        lambda e, _: text.width(e.message.bandwidth_hz),
        lambda c, slots: c.width_hz[slots],
        lambda e, _: text.width(e.bandwidth_hz),
        lambda e: e.bandwidth_hz,
    ),
    Column(
        "Measured",
        "The parameters that were measured with confidence",
        "sweep of 300 kHz in 2.00 ms  ",
        3,
        lambda e, _: parameter_words(e.message.parameters, e.message.bandwidth_hz),
        of_emitter=lambda e, _: signal_words(e),
        emitter_key=lambda e: e.parameters.get("symbol_rate_hz", len(e.parameters)),
    ),
    Column(
        "dBFS",
        "Power while on",
        "-100.0",
        0,
        lambda e, watch: _power(e.message.power_dbfs, e.message.power_dbm, watch),
        lambda c, slots: c.power_dbfs[slots],
        lambda e, watch: _power(e.power_dbfs, e.power_dbm, watch),
        lambda e: e.power_dbfs,
    ),
    Column("Trend", "Its power, from its first sighting to its last", "00000000", 5, emitter_key=lambda e: e.peak_dbfs),
    Column(
        "SNR", "In dB, within its band", "-00.0", 6, lambda e, _: f"{e.message.snr_db:.0f}", lambda c, s: c.snr_db[s]
    ),
    Column(
        "Count",
        "How often an emitter was heard, or an emission's id",
        "#00000",
        1,
        lambda e, _: f"#{e.message.id}",
        of_emitter=lambda e, _: f"{e.count:,}",
        emitter_key=lambda e: e.count,
    ),
    Column(
        "Length",
        "How long one emission lasts",
        "00.0 min",
        2,
        lambda e, _: text.length(e.message.stop_s - e.message.start_s),
        lambda c, slots: c.stop_s[slots] - c.start_s[slots],
        lambda e, _: text.length(e.length_s),
        lambda e: e.length_s,
    ),
    Column(
        "Period",
        "From one transmission to the next, if that is regular",
        "00.0 min",
        1,
        of_emitter=lambda e, _: text.length(e.period_s) if e.period_s else "",
        emitter_key=lambda e: e.period_s or math.inf,
    ),
    Column(
        "Duty",
        "The share of the time that it is on air",
        "<0.1%",
        4,
        of_emitter=lambda e, _: text.share(e.duty),
        emitter_key=lambda e: e.duty,
    ),
    Column(
        "First",
        "When it was first heard in this run",
        "00:00:00",
        7,
        lambda e, watch: moment(e.message.start_s, watch),
        lambda c, slots: c.start_s[slots],
        lambda e, watch: moment(e.first_s, watch),
        lambda e: e.first_s,
    ),
    Column(
        "Seen",
        f"When it was last on air. Jamming and unknown signals stay on top for {RECENT_S:.0f} s.",
        "00:00:00",
        0,
        lambda e, watch: "on air" if e.on_air else moment(e.message.stop_s, watch),
        of_emitter=lambda e, watch: "on air" if e.is_on else moment(e.last_s, watch),
    ),
)
SIGNAL, MEASURED, POWER, TREND, SEEN = (
    [column.title for column in COLUMNS].index(title) for title in ("Signal", "Measured", "dBFS", "Trend", "Seen")
)
