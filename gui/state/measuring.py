"""Measurements with the markers and cursors, and their read-out."""

import math
from collections.abc import Collection

import numpy as np

from gui.state import markers, text
from gui.state.history import BandPower
from gui.state.preferences import Trace
from gui.state.traces import UNOBSERVED
from gui.state.watch import Watch
from monitor.client.entry import Entry
from monitor.schema.settings import Band

_FEW_BINS = 8
_LEAST_ROOM_HZ = 2e3
_CHANNEL_HZ = 12.5e3
_SIGNAL_DB = 10.0


def search(watch: Watch, shown: Collection[Trace], *, onwards: bool) -> bool:
    """Moves the marker to the highest peak in view, or `onwards` to the next. False if there is none."""
    traces = watch.traces()
    peaks = markers.peaks_hz(traces, shown, watch.view.low_hz, watch.view.high_hz) if traces else []
    if peaks:
        watch.markers.marker_hz = markers.next_peak_hz(peaks, watch.markers.marker_hz if onwards else None)
    return bool(peaks)


def emission_at(watch: Watch, at_hz: float, slack_hz: float) -> Entry | None:
    """The most important emission in view at this frequency, and of several the strongest."""
    columns, view = watch.emissions.columns, watch.view
    top_s = view.top_s if view.held else math.inf
    entries = columns.entries[columns.within(at_hz - slack_hz, at_hz + slack_hz, view.bottom_s, top_s)]
    return min(entries, key=lambda entry: (entry.rank, -entry.message.power_dbfs), default=None)


def peak_at(watch: Watch, shown: Collection[Trace], at_hz: float, slack_hz: float) -> float | None:
    """The highest point of the marked trace near this frequency, if it stands well above most of the view."""
    if (traces := watch.traces()) is None:
        return None
    edges_hz = ((at_hz - slack_hz, at_hz + slack_hz), (watch.view.low_hz, watch.view.high_hz))
    near, in_view = (slice(*traces.frequencies_hz.searchsorted(each)) for each in edges_hz)
    near_db, view_db = (traces.level_db(markers.marked_trace(shown), bins) for bins in (near, in_view))
    view_db = view_db[view_db > UNOBSERVED]
    if not len(view_db) or near_db.max(initial=UNOBSERVED) < np.median(view_db) + _SIGNAL_DB:
        return None
    return float(traces.frequencies_hz[near][near_db.argmax()])


def band_around(middle_hz: float, width_hz: float = _CHANNEL_HZ) -> Band:
    """With room for a signal of that width to drift, and with edges that are round numbers."""
    half_hz = max(0.6 * width_hz, _LEAST_ROOM_HZ)
    round_hz = 10 ** math.floor(math.log10(half_hz / 2))
    low, high = math.floor((middle_hz - half_hz) / round_hz), math.ceil((middle_hz + half_hz) / round_hz)
    return float(max(low, 0) * round_hz), float(high * round_hz)


def first_cursors_hz(watch: Watch) -> Band:
    """Just outside the selected emission, or else around the middle of the view."""
    view, entry = watch.view, watch.emissions.get(watch.selected)
    if entry is None:
        return view.low_hz + 0.4 * view.width_hz, view.low_hz + 0.6 * view.width_hz
    half_hz = max(0.6 * entry.message.bandwidth_hz, view.width_hz / 200)
    return entry.middle_hz - half_hz, entry.middle_hz + half_hz


def first_cursors_s(watch: Watch) -> tuple[float, float]:
    """At the ends of the selected emission if both are in view, or else around the middle of the time in view."""
    view, entry = watch.view, watch.emissions.get(watch.selected)
    start_s = max(view.bottom_s, view.earliest_s)
    if entry and not entry.on_air and start_s <= entry.message.start_s < entry.message.stop_s <= view.top_s:
        return entry.message.start_s, entry.message.stop_s
    return 0.6 * start_s + 0.4 * view.top_s, 0.4 * start_s + 0.6 * view.top_s


def measured_s(watch: Watch) -> tuple[float, float]:
    """The time that band power is the mean of: that between the time cursors, or else that in view."""
    view = watch.view
    return watch.markers.cursors_s or (max(view.bottom_s, view.earliest_s), view.top_s)


def band_power(watch: Watch) -> BandPower | None:
    band_hz, time_s = watch.markers.cursors_hz, measured_s(watch)
    if band_hz is None or watch.frame is None:
        return None
    if watch.exact_power and watch.exact_power[:2] == (band_hz, time_s):
        return watch.exact_power[2]
    fine = band_hz[1] - band_hz[0] < _FEW_BINS * watch.frame.picture.bin_hz
    return watch.waterfall.band_power(band_hz, *time_s, fine=fine)


def read_out(watch: Watch, shown: Collection[Trace]) -> str:
    return "    ".join(filter(None, (_of_markers(watch, shown), _of_time_cursors(watch), _of_band(watch))))


def _of_markers(watch: Watch, shown: Collection[Trace]) -> str:
    placed, traces = watch.markers, watch.traces()
    level_db = markers.level_db(traces, shown, placed.marker_hz)
    if traces is None or placed.marker_hz is None or level_db is None:
        return ""
    words = f"▼ {text.frequency(placed.marker_hz, traces.bin_hz, tuned=watch.tuned)} {watch.scale().density(level_db)}"
    if placed.reference_hz is None:
        return words
    reference_db = markers.level_db(traces, shown, placed.reference_hz)
    apart = text.frequency(placed.marker_hz - placed.reference_hz, traces.bin_hz, tuned=False)
    return f"{words}    Δ {apart}" + ("" if reference_db is None else f" {level_db - reference_db:+.1f} dB")


def _of_time_cursors(watch: Watch) -> str:
    start_s, stop_s = watch.markers.cursors_s or (0.0, 0.0)
    return f"Δt {text.length(stop_s - start_s)} ({text.width(1 / (stop_s - start_s))})" if stop_s > start_s else ""


def _of_band(watch: Watch) -> str:
    if (band_hz := watch.markers.cursors_hz) is None:
        return ""
    width, power = text.width(band_hz[1] - band_hz[0]), band_power(watch)
    if power is None:
        return f"Band of {width}: not observed whole in this time"
    level, length = watch.scale(measured_s(watch)[0]).power(power.dbfs), text.length(power.length_s)
    return f"Band {level} in {width} {'sampled ' if power.sampled else ''}over {length}"
