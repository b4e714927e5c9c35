"""How exactly parameters are measured, and whether a protocol is ever named for a signal that follows none.

Signals are measured directly, in a box that errs as the detector's do. That takes a tenth of the whole chain's time.
"""

from collections import Counter
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from models.core.arrays import IQ, Rng
from models.dsp.bands import occupied_band
from models.measure import Measurement, measure
from models.simulation.basics import amplitude, pick, tone, white
from monitor.lab.evaluation.harm import Stage
from monitor.lab.evaluation.measured_decoys import NEAR_MISSES, OTHER_KINDS, any_kind
from monitor.lab.evaluation.measured_signals import SIGNALS

SNR_DB = 12.0
TOLERANCES = {
    "symbol_rate_hz": 0.001,
    "levels": 0.0,
    "deviation_hz": 0.15,
    "subcarrier_spacing_hz": 0.01,
    "sweep_period_s": 0.01,
    "sweep_rate_hz_per_s": 0.1,
    "pulse_width_s": 0.1,
    "pulse_period_s": 0.01,
    "hop_dwell_s": 0.01,
    "duty": 0.1,
}
_RATE_HZ = 1e6


@dataclass(frozen=True)
class Size:
    per_family: int
    unnamed_s: int


FULL, QUICK = Size(400, 3600), Size(20, 180)


def measure_on_air(rng: Rng, x: IQ, rate_hz: float, snr_db: float) -> Measurement:
    """Off centre and in noise, with the SNR in its 99% band. The box is 85% to 110% of that, and up to 3% off."""
    low, high = occupied_band(x, 4096)
    width, power = max(high - low, 0.004), np.abs(x) ** 2
    x = np.pad(x / np.sqrt(power[power >= 0.1 * power.mean()].mean()), int(20 / width))
    offset = rng.uniform(-0.4, 0.4) * max(0, 0.5 - max(-low, high))
    x = x * tone(rng, len(x), offset) + white(rng, len(x)) * np.float32(amplitude(-snr_db) / width**0.5)
    center = offset + (low + high) / 2 + width * rng.uniform(-0.03, 0.03)
    return measure(x.astype(np.complex64), rate_hz, center * rate_hz, width * rng.uniform(0.85, 1.1) * rate_hz)


def _in_si_units(name: str, value: float) -> float:
    return value * _RATE_HZ ** (name.count("_hz") + name.endswith("_per_s") * 2 - name.endswith("_s"))


def accuracy(family: str, count: int, seed: int) -> dict[str, dict[str, float]]:
    """For each parameter, the share of signals for which it is within its tolerance, outside it, and not given."""
    tally: dict[str, Counter[str]] = {}
    for number in range(count):
        rng = np.random.default_rng([seed, 1, number])
        x, truth = SIGNALS[family](rng)
        found = measure_on_air(rng, x, _RATE_HZ, SNR_DB).parameters
        for name, value in truth.items():
            is_right = abs(found.get(name, 0) / _in_si_units(name, value) - 1) <= TOLERANCES[name]
            tally.setdefault(name, Counter())["right" if is_right else "wrong" if name in found else "not_given"] += 1
    return {
        name: {key: counts[key] / count for key in ("right", "wrong", "not_given")} for name, counts in tally.items()
    }


def false_names(seconds: float, seed: int, advance: Callable[[int], None]) -> dict[str, Any]:
    """Every third signal is a near miss. SNRs are from 6 to 30 dB."""
    heard_s, signals, named = 0.0, 0, []
    while heard_s < seconds:
        rng = np.random.default_rng([seed, 2, signals])
        kind = pick(rng, OTHER_KINDS) if signals % 3 else None
        x, rate_hz = any_kind(rng, kind) if kind else pick(rng, NEAR_MISSES)(rng)
        found = measure_on_air(rng, x, rate_hz, rng.uniform(6, 30))
        if found.protocol:
            named.append({"signal": signals, "kind": kind or "near miss", "evidence": found.evidence})
        # The few slow signals would otherwise make up most of the time.
        before_s, heard_s, signals = heard_s, heard_s + min(len(x) / rate_hz, 2.0), signals + 1
        advance(int(heard_s) - int(before_s))
    return {"seconds": round(heard_s), "signals": signals, "named": named}


def evaluate(size: Size, seed: int, stage: Stage) -> dict[str, Any]:
    advance, parameters = stage("Parameters", len(SIGNALS)), {}
    for family in SIGNALS:
        parameters[family] = accuracy(family, size.per_family, seed)
        advance(1)
    unnamed = false_names(size.unnamed_s, seed, stage("Signals of no protocol", size.unnamed_s))
    return {"seed": seed, "snr_db": SNR_DB, "tolerances": TOLERANCES, "parameters": parameters, "no_protocol": unnamed}
