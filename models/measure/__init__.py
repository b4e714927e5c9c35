"""Measuring an emission in hertz and seconds: its parameters and its protocol. See docs/protocols.md."""

from dataclasses import replace

from models.core.arrays import IQ
from models.measure.excerpt import Excerpt
from models.measure.measurement import Measurement
from models.measure.parameters import LEAST_TIME_BANDWIDTH, measure_parameters
from models.measure.protocols import fm_broadcast, identify
from models.measure.rds import StationName

__all__ = ["Excerpt", "Measurement", "measure", "measure_excerpt"]

_DIGITS = 6
_OF_TRAFFIC = ("duty", "bursts")


def measure_excerpt(excerpt: Excerpt) -> Measurement:
    """All but a station's name."""
    if excerpt.duration_s * excerpt.bandwidth_hz < LEAST_TIME_BANDWIDTH:
        return Measurement()
    parameters = measure_parameters(excerpt)
    found = identify(excerpt, parameters)
    if found.protocol:
        parameters = found.parameters | {name: parameters[name] for name in _OF_TRAFFIC if name in parameters}
    rounded = {name: value if isinstance(value, int) else float(f"{value:.{_DIGITS}g}") for name, value in parameters.items()}
    return replace(found, parameters=rounded)


def measure(samples: IQ, sample_rate_hz: float, offset_hz: float, bandwidth_hz: float) -> Measurement:
    """Measure the emission in this band of the samples, which should start a little before it does."""
    excerpt = Excerpt.of(samples, sample_rate_hz, offset_hz, bandwidth_hz)
    found = measure_excerpt(excerpt)
    if found.protocol != fm_broadcast.MATCHER.name:
        return found
    name = StationName()
    name.listen(excerpt)
    return replace(found, station=name.text or None)
