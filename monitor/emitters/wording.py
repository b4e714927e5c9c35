"""Emitters and their parameters in words."""

import re
from collections.abc import Mapping

from monitor.core.text import printable
from monitor.core.units import format_hz, round_to_width
from monitor.emitters.emitter import Emitter

_STEADY_DUTY = 0.97
_UNITS_S = ((172800, 86400, "days"), (7200, 3600, "h"), (180, 60, "min"), (1, 1, "s"), (1e-3, 1e-3, "ms"))


def format_s(seconds: float, digits: int = 3) -> str:
    """`2.00 ms`, to so many significant digits, with no digit of the whole part lost."""
    rounded = float(f"{seconds:.{digits}g}")
    _, size_s, unit = next((each for each in _UNITS_S if rounded >= each[0]), (0, 1e-6, "µs"))
    value = seconds / size_s
    return f"{value:.{max(0, digits - len(str(int(rounded / size_s + 1e-9))))}f} {unit}"


def parameter_words(parameters: Mapping[str, float], bandwidth_hz: float | None = None) -> str:
    """Such as `4.8 kBd, 4 levels, ±1.94 kHz`. With the bandwidth, a sweep is given with its extent."""
    get, words = parameters.get, []
    if period_s := get("sweep_period_s"):
        extent_hz = abs(get("sweep_rate_hz_per_s", 0)) * period_s or bandwidth_hz
        words.append(f"sweep{f' of {format_hz(extent_hz, 3)}' if extent_hz else ''} in {format_s(period_s)}")
    elif rate := get("sweep_rate_hz_per_s"):
        words.append(f"sweep at {format_hz(rate, 3, 'Hz/s')}")
    if rate := get("symbol_rate_hz"):
        words.append(format_hz(rate, 4, "Bd"))
    if levels := get("levels"):
        words.append(f"{levels:g} levels")
    if deviation_hz := get("deviation_hz"):
        words.append(f"±{format_hz(deviation_hz, 3)}")
    if spacing_hz := get("subcarrier_spacing_hz"):
        words.append(f"subcarriers {format_hz(spacing_hz, 4)} apart")
    width_s, period_s = get("pulse_width_s"), get("pulse_period_s")
    if width_s or period_s:
        words.append("pulses" + f" of {format_s(width_s or 0)}" * bool(width_s))
        words[-1] += f" every {format_s(period_s)}" if period_s else ""
    if dwell_s := get("hop_dwell_s"):
        words.append(f"hops of {format_s(dwell_s)}")
    return ", ".join(words)


def frequency_words(emitter: Emitter) -> str:
    """An offset, with its sign, where the tuning is unknown."""
    words = format_hz(round_to_width(emitter.frequency_hz, emitter.hop_span_hz or emitter.bandwidth_hz), 12)
    return f"+{words}" if emitter.center_hz is None and not words.startswith("-") else words


def signal_words(emitter: Emitter) -> str:
    """What it sends, beyond its label and protocol. Empty where nothing was measured."""
    hops = emitter.hop_span_hz and f"hopping over {format_hz(emitter.hop_span_hz, 3)}"
    station = emitter.station and f'"{emitter.station}"'
    parts = (station, parameter_words(emitter.parameters, emitter.bandwidth_hz), hops)
    return printable(", ".join(part for part in parts if part))


def timing_words(emitter: Emitter) -> str:
    """`1.5 s every 6.0 s, heard 21 times`."""
    length = format_s(emitter.length_s, 2)
    if emitter.count == 1:
        is_steady = emitter.is_on or emitter.duty >= _STEADY_DUTY
        return f"on for {length}{' so far' * emitter.is_on}" if is_steady else f"heard once, for {length}"
    if emitter.period_s:
        period = re.sub(r"(?<=\.\d)0 ", " ", format_s(emitter.period_s))
        return f"{length} every {period}, heard {emitter.count:,} times"
    if emitter.duty >= _STEADY_DUTY:
        return f"on all the time, heard for {format_s(emitter.on_air_s, 2)}"
    return f"about {length} at a time, heard {emitter.count:,} times"


def sentence(emitter: Emitter) -> str:
    """`433.95 MHz, sweep of 300 kHz in 2.00 ms, 1.5 s every 6.0 s, heard 21 times`."""
    is_plain_sweep = "sweep_period_s" in emitter.parameters and emitter.label == "lfm" and not emitter.protocol
    kind = "" if is_plain_sweep else f"{emitter.protocol or emitter.label}, {format_hz(emitter.bandwidth_hz, 3)} wide"
    parts = (frequency_words(emitter), kind, signal_words(emitter), timing_words(emitter))
    return printable(", ".join(part for part in parts if part))
