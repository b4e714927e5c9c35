"""The parameters of any signal, with no knowledge of its protocol."""

from typing import Literal, NamedTuple

import numpy as np

from models.measure.excerpt import Baseband, Excerpt
from models.measure.levels import keying_parameters
from models.measure.ofdm import ofdm_parameters
from models.measure.pulses import Gate, find_gate, is_unmodulated, pulse_parameters
from models.measure.series import TINY, power_of
from models.measure.sweeps import is_slow, sweep_parameters
from models.measure.symbols import find_clock, is_shaped

TIME_BANDWIDTH = 8192
"""The length of signal that is measured, times its bandwidth. Slow sweeps, hops and pulses get more."""
LEAST_TIME_BANDWIDTH = 16

# Four samples in 1 / bandwidth leave room for the line of the fastest symbol rate, and the filter keeps the skirts.
_RATE_PER_WIDTH, _FILTER_PER_WIDTH = 4.0, 1.7
_SLOW_TIME_BANDWIDTH, _SLOW_RATE_PER_WIDTH = 131072, 2.0
_ENOUGH_PULSES = 6
# The mean fourth power over the squared mean power: 1 for a steady amplitude, 1.4 for SC-FDMA, 2 for noise and OFDM.
_LEAST_OFDM_KURTOSIS = 1.35


Family = Literal["keyed", "sweep", "ofdm", "symbols"]


class Description(NamedTuple):
    """`family` is set only where the parameters leave no doubt of it. "keyed" is a carrier switched on and off."""

    parameters: dict[str, float]
    family: Family | None = None


def _cut(excerpt: Excerpt, rate_per_width: float, time_bandwidth: float) -> Baseband:
    width_hz = excerpt.bandwidth_hz
    # A rate in a simple ratio to the receiver's gives transforms of fast sizes.
    octaves = 2 ** np.floor(np.log2(rate_per_width * width_hz / excerpt.sample_rate_hz)) * excerpt.sample_rate_hz
    rate_hz = float(
        octaves * min(k for k in (1, 1.125, 1.25, 1.5, 1.75, 2) if k * octaves >= rate_per_width * width_hz)
    )
    return excerpt.cut(rate_hz, _FILTER_PER_WIDTH * width_hz, time_bandwidth / width_hz)


def _describe(signal: Baseband, bandwidth_hz: float, gate: Gate | None) -> Description:
    is_keyed = gate is not None and len(gate.starts) > 2 and is_unmodulated(signal, gate, bandwidth_hz)
    found = pulse_parameters(gate, signal, is_keyed) if gate else {}
    if is_keyed:
        return Description(found, "keyed" if "pulse_width_s" in found else None)
    mask = gate.mask(2 * signal.rate_hz / bandwidth_hz) if gate else None
    power = power_of(signal.samples if mask is None else signal.samples[mask > 0])
    if len(power) < LEAST_TIME_BANDWIDTH:
        return Description(found)
    if sweep := sweep_parameters(signal, bandwidth_hz, mask):
        return Description(found | sweep, "sweep" if "sweep_rate_hz_per_s" in sweep else None)
    is_noisy = float(power @ power) * len(power) > _LEAST_OFDM_KURTOSIS * float(power.sum()) ** 2 + TINY
    # A single carrier that repeats its frames can seem to have a prefix.
    if is_noisy and (ofdm := ofdm_parameters(signal, bandwidth_hz)) and not is_shaped(signal, bandwidth_hz, mask):
        return Description(found | ofdm, "ofdm")
    if clock := find_clock(signal, bandwidth_hz, mask):
        keying = keying_parameters(signal, bandwidth_hz, clock, mask)
        return Description(found | keying, "symbols" if "levels" in keying else None)
    return Description(found)


def describe(excerpt: Excerpt) -> Description:
    width_hz = excerpt.bandwidth_hz
    signal = _cut(excerpt, _RATE_PER_WIDTH, TIME_BANDWIDTH)
    gate = find_gate(signal, width_hz)
    found = _describe(signal, width_hz, gate)
    if signal.is_whole or found.parameters.keys() & {"symbol_rate_hz", "sweep_period_s", "hop_dwell_s"}:
        return found
    if len(gate.starts) < _ENOUGH_PULSES if gate else is_slow(signal, width_hz):
        signal = _cut(excerpt, _SLOW_RATE_PER_WIDTH, _SLOW_TIME_BANDWIDTH)
        longer = _describe(signal, width_hz, find_gate(signal, width_hz))
        return longer if longer.parameters else found
    return found
