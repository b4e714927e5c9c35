"""The marker, its delta reference, the two cursors of a band power measurement, and the two time cursors."""

from collections.abc import Collection
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from gui.state.preferences import Trace
from gui.state.traces import UNOBSERVED, Traces

_EXCURSION_DB = 6.0
_STEADIEST_FIRST: tuple[Trace, ...] = ("max-hold", "average", "live")


@dataclass
class Markers:
    marker_hz: float | None = None
    reference_hz: float | None = None
    cursors_hz: tuple[float, float] | None = None
    cursors_s: tuple[float, float] | None = None


def marked_trace(shown: Collection[Trace]) -> Trace:
    """Markers ride on the steadiest trace that is shown."""
    return next((name for name in _STEADIEST_FIRST if name in shown), "live")


def level_db(traces: Traces | None, shown: Collection[Trace], at_hz: float | None) -> float | None:
    """The marked trace's level in the bin that holds `at_hz`, or None where there is none."""
    if traces is None or at_hz is None or not traces.low_hz <= at_hz < traces.high_hz:
        return None
    index = int((at_hz - traces.low_hz) / traces.bin_hz)
    level = float(traces.level_db(marked_trace(shown), slice(index, index + 1)).max(initial=UNOBSERVED))
    return None if level == UNOBSERVED else level


def peaks_hz(traces: Traces, shown: Collection[Trace], low_hz: float, high_hz: float) -> list[float]:
    """The marked trace's peaks within a band, highest first. Two count as two if it dips 6 dB between them."""
    inside = slice(*traces.frequencies_hz.searchsorted((low_hz, high_hz)))
    at_hz, levels = traces.frequencies_hz[inside], traces.level_db(marked_trace(shown), inside)
    # Only where the trace turns can it have a peak or a dip. The edge of what was observed is neither.
    (observed,) = np.nonzero(levels > UNOBSERVED)
    steps = np.diff(levels[observed])
    turns = observed[np.r_[True, steps[:-1] * steps[1:] <= 0, True][: len(observed)]]
    at_hz, levels = at_hz[turns], levels[turns]
    return [float(at_hz[index]) for index in sorted(_peak_indices(levels), key=lambda index: -levels[index])]


def next_peak_hz(peaks: list[float], marker_hz: float | None) -> float:
    """The peak after the one that the marker is nearest, going round to the highest after the last."""
    if marker_hz is None:
        return peaks[0]
    nearest = min(range(len(peaks)), key=lambda index: abs(peaks[index] - marker_hz))
    return peaks[(nearest + 1) % len(peaks)]


def _peak_indices(trace_db: NDArray[np.float32]) -> list[int]:
    levels = trace_db.tolist()
    found: list[int] = []
    best, valley = None, -np.inf
    for index, level in enumerate(levels):
        if best is None:
            valley = min(valley, level)
            if level - valley >= _EXCURSION_DB:
                best = index
        elif level > levels[best]:
            best = index
        elif levels[best] - level >= _EXCURSION_DB:
            found.append(best)
            best, valley = None, level
    return found if best is None else [*found, best]
