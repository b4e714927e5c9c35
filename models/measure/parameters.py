"""The parameters of any signal, with no knowledge of its protocol."""

from dataclasses import replace
from typing import Literal, NamedTuple

import numpy as np

from models.core.arrays import Array
from models.measure.excerpt import Baseband, Excerpt
from models.measure.levels import keying_parameters
from models.measure.ofdm import ofdm_parameters
from models.measure.pulses import Gate, find_gate, is_hopping, is_unmodulated, pulse_parameters
from models.measure.series import TINY, levelled, power_of
from models.measure.sweeps import lengthening, sweep_parameters
from models.measure.symbols import find_clock

TIME_BANDWIDTH = 8192
"""The length of signal that is measured, times its bandwidth. Slow sweeps, hops and pulses get more."""
LEAST_TIME_BANDWIDTH = 16

# Four samples in 1 / bandwidth leave room for the line of the fastest symbol rate, and the filter keeps the skirts.
_RATE_PER_WIDTH, _FILTER_PER_WIDTH = 4.0, 1.7
_MOST_LENGTHENING, _SLOW_RATE_PER_WIDTH = 12, 1.75
_ENOUGH_PULSES, _PLAIN_CLOCK = 6, 60.0
_ANALOGUE_LABELS, _OFDM_LABELS = ("am", "fm"), ("ofdm", "sc-fdma")
_CLOCKLESS_LABELS = (*_OFDM_LABELS, "lfm", "carrier", "noise")
# Fading and changes of power are taken out over this time, times the bandwidth.
_LEVELLING = 64
_LEAST_OFDM_KURTOSIS, _MOST_OFDM_KURTOSIS, _PLAIN_SYMBOLS = 1.7, 2.1, 24


Family = Literal["keyed", "sweep", "ofdm", "symbols", "analogue"]


class Description(NamedTuple):
    """`family` is set only where the parameters leave no doubt of it. "keyed" is a carrier switched on and off.

    `kurtosis` is the mean fourth power over the squared mean power, while the signal is on: 1 for a steady amplitude,
    1.4 for SC-FDMA, and 2 for noise and OFDM.
    """

    parameters: dict[str, float]
    family: Family | None = None
    kurtosis: float | None = None


def _cut(excerpt: Excerpt, rate_per_width: float, time_bandwidth: float) -> Baseband:
    width_hz = excerpt.bandwidth_hz
    # A rate in a simple ratio to the receiver's gives transforms of fast sizes.
    octaves = 2 ** np.floor(np.log2(rate_per_width * width_hz / excerpt.sample_rate_hz)) * excerpt.sample_rate_hz
    rate_hz = float(
        octaves * min(k for k in (1, 1.125, 1.25, 1.5, 1.75, 2) if k * octaves >= rate_per_width * width_hz)
    )
    return excerpt.cut(rate_hz, min(_FILTER_PER_WIDTH, 0.8 * rate_per_width) * width_hz, time_bandwidth / width_hz)


def _modulation(
    signal: Baseband, bandwidth_hz: float, mask: Array | None, kurtosis: float, label: str | None
) -> tuple[dict[str, float], Family | None]:
    if label in _ANALOGUE_LABELS:
        return {}, "analogue"
    if sweep := sweep_parameters(signal, bandwidth_hz, mask):
        return sweep, "sweep" if "sweep_rate_hz_per_s" in sweep else None
    ofdm = ofdm_parameters(signal, bandwidth_hz) if kurtosis > _LEAST_OFDM_KURTOSIS or label in _OFDM_LABELS else {}
    clock = None if label in _CLOCKLESS_LABELS else find_clock(signal, bandwidth_hz, mask)
    # A single carrier that repeats its frames can seem to have a prefix.
    if ofdm and not (clock and clock.rate * signal.rate_hz > bandwidth_hz / 3 and clock.strength > _PLAIN_CLOCK):
        # Pilots and preambles mimic other spacings, with long prefixes or in few symbols.
        is_plain = ofdm["subcarrier_spacing_hz"] < 1.27 * ofdm["symbol_rate_hz"] and kurtosis < _MOST_OFDM_KURTOSIS
        symbols = ofdm["symbol_rate_hz"] * len(signal.samples) / signal.rate_hz * (1 if mask is None else mask.mean())
        return ofdm, "ofdm" if is_plain and symbols > _PLAIN_SYMBOLS else None
    keying = keying_parameters(signal, bandwidth_hz, clock, mask) if clock else {}
    return keying, "symbols" if "levels" in keying else "sweep" if label == "lfm" else None


def _describe(signal: Baseband, bandwidth_hz: float, gate: Gate | None, label: str | None) -> Description:
    is_keyed = gate is not None and len(gate.starts) > 2 and is_unmodulated(signal, gate, bandwidth_hz)
    found = pulse_parameters(gate, signal, is_keyed) if gate else {}
    if gate and "pulse_period_s" in found and is_hopping(signal, gate, bandwidth_hz):
        return Description(found | {"hop_dwell_s": found["pulse_period_s"]})
    if is_keyed:
        return Description(found, "keyed" if "pulse_width_s" in found else None)
    mask = gate.mask(2 * signal.rate_hz / bandwidth_hz) if gate else None
    signal = replace(signal, samples=levelled(signal.samples, round(_LEVELLING * signal.rate_hz / bandwidth_hz)))
    power = power_of(signal.samples if mask is None else signal.samples[mask > 0])
    if len(power) < LEAST_TIME_BANDWIDTH:
        return Description(found)
    kurtosis = float(power @ power) * len(power) / (float(power.sum()) ** 2 + TINY)
    modulation, family = _modulation(signal, bandwidth_hz, mask, kurtosis, label)
    return Description(found | modulation, family, kurtosis)


def describe(excerpt: Excerpt, label: str | None = None) -> Description:
    """`label` is the waveform that it surely has, if that is known. Speech and pilots can look like symbols."""
    width_hz = excerpt.bandwidth_hz
    signal = _cut(excerpt, _RATE_PER_WIDTH, TIME_BANDWIDTH)
    gate = None if label == "am" else find_gate(signal, width_hz)
    found = _describe(signal, width_hz, gate, label)
    is_short = excerpt.duration_s * width_hz < 1.5 * TIME_BANDWIDTH
    is_known = found.family in ("symbols", "analogue")
    if is_short or is_known or found.parameters.keys() & {"sweep_period_s", "hop_dwell_s", "subcarrier_spacing_hz"}:
        return found
    is_sparse = gate is not None and len(gate.starts) < _ENOUGH_PULSES and gate.mask().mean() < 0.7
    times = (
        _MOST_LENGTHENING if is_sparse and "symbol_rate_hz" not in found.parameters else lengthening(signal, width_hz)
    )
    if times <= 1:
        return found
    signal = _cut(excerpt, _SLOW_RATE_PER_WIDTH, min(max(times, 2), _MOST_LENGTHENING) * TIME_BANDWIDTH)
    longer = _describe(signal, width_hz, find_gate(signal, width_hz), label)
    # A fast clock would have shown in the first cut, so here it is an alias.
    return longer if longer.parameters and longer.parameters.get("symbol_rate_hz", 0) < width_hz / 20 else found
