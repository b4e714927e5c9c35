"""Numbers as they appear on screen."""

import math
from datetime import datetime, timedelta

_UNITS = ((1e6, "MHz"), (1e3, "kHz"), (1.0, "Hz"))


def frequency_unit(hz: float) -> tuple[float, str]:
    """Radio people count in MHz well into the GHz."""
    return next((unit for unit in _UNITS if abs(hz) >= unit[0]), _UNITS[-1])


def decimals(step: float) -> int:
    """How many it takes to tell values `step` apart."""
    return max(math.ceil(-math.log10(step) - 1e-9), 0) if step > 0 else 0


def frequency(hz: float, resolution_hz: float, *, tuned: bool = True) -> str:
    """An offset, where not `tuned`, always shows its sign."""
    scale, unit = frequency_unit(hz)
    return f"{hz / scale:{'' if tuned else '+'}.{min(decimals(resolution_hz / scale), 6)}f} {unit}"


def width(hz: float) -> str:
    scale, unit = frequency_unit(hz)
    return f"{_three_figures(hz / scale)} {unit}"


def rate(samples_per_s: float) -> str:
    scale, unit = frequency_unit(samples_per_s)
    return f"{samples_per_s / scale:.6g} {unit.replace('Hz', 'S/s')}"


def length(seconds: float) -> str:
    if seconds >= 3600:
        return f"{seconds / 3600:.1f} h"
    if seconds >= 100:
        return f"{seconds / 60:.1f} min"
    scale, unit = (1.0, "s") if seconds >= 1 else (1e-3, "ms") if seconds >= 1e-3 else (1e-6, "µs")
    return f"{_three_figures(seconds / scale)} {unit}"


def share(part: float) -> str:
    return "<0.1%" if part < 0.001 else f"{part:.{1 if part < 0.0995 else 0}%}"


def moment(stream_s: float, epoch: datetime | None, places: int = 0) -> str:
    """The time of day in UTC, or the seconds into a stream that has no start time."""
    if epoch is None:
        return f"{stream_s:.{places}f} s"
    rounded = epoch + timedelta(seconds=stream_s + 0.5 * 10**-places)
    return rounded.strftime("%H:%M:%S.%f")[: 9 + places].rstrip(".")


def round_step(at_least: float) -> float:
    """The next of 1, 2, 5, 10, 20 and so on."""
    decade = 10.0 ** math.floor(math.log10(at_least))
    return next(decade * factor for factor in (1, 2, 5, 10) if decade * factor >= at_least * (1 - 1e-9))


def _three_figures(value: float) -> str:
    return f"{value:.{0 if value >= 99.95 else 1 if value >= 9.995 else 2}f}"
