"""Measurements with the markers and cursors, and their read-out."""

from collections.abc import Collection

from gui.state import markers, text
from gui.state.preferences import Trace
from gui.state.watch import Watch


def search(watch: Watch, shown: Collection[Trace], *, onwards: bool) -> bool:
    """Moves the marker to the highest peak in view, or `onwards` to the next. False if there is none."""
    traces = watch.traces()
    peaks = markers.peaks_hz(traces, shown, watch.view.low_hz, watch.view.high_hz) if traces else []
    if peaks:
        watch.markers.marker_hz = markers.next_peak_hz(peaks, watch.markers.marker_hz if onwards else None)
    return bool(peaks)


def first_cursors_hz(watch: Watch) -> tuple[float, float]:
    """Just outside the selected emission, or else around the middle of the view."""
    view, entry = watch.view, watch.emissions.get(watch.selected)
    if entry is None:
        return view.low_hz + 0.4 * view.width_hz, view.low_hz + 0.6 * view.width_hz
    half_hz = max(0.6 * entry.message.bandwidth_hz, view.width_hz / 200)
    return entry.middle_hz - half_hz, entry.middle_hz + half_hz


def read_out(watch: Watch, shown: Collection[Trace]) -> str:
    placed, traces, parts = watch.markers, watch.traces(), []
    level_db = markers.level_db(traces, shown, placed.marker_hz)
    if traces and placed.marker_hz is not None and level_db is not None:
        at = text.frequency(placed.marker_hz, traces.bin_hz, tuned=watch.tuned)
        parts.append(f"▼ {at} {level_db:.1f} dBFS/Hz")
        if placed.reference_hz is not None:
            reference_db = markers.level_db(traces, shown, placed.reference_hz)
            apart = text.frequency(placed.marker_hz - placed.reference_hz, traces.bin_hz, tuned=False)
            parts.append(f"Δ {apart}" + ("" if reference_db is None else f" {level_db - reference_db:+.1f} dB"))
    if placed.cursors_hz and (covering := watch.traces(placed.cursors_hz)):
        power_dbfs = covering.band_power_dbfs(*placed.cursors_hz)
        if power_dbfs is not None:
            parts.append(f"Band {power_dbfs:.1f} dBFS in {text.width(placed.cursors_hz[1] - placed.cursors_hz[0])}")
    return "    ".join(parts)
