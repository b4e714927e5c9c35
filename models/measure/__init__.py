"""Measuring an emission in hertz and seconds: its parameters and its protocol. See docs/protocols.md."""

from dataclasses import replace

from models.core.arrays import IQ
from models.measure.excerpt import Excerpt
from models.measure.measurement import OF_TRAFFIC, Measurement
from models.measure.parameters import LEAST_TIME_BANDWIDTH, describe
from models.measure.protocols import MATCHERS, fm_broadcast
from models.measure.rds import StationName

__all__ = ["Excerpt", "Measurement", "measure", "measure_excerpt"]

_DIGITS = 6


def _rounded(parameters: dict[str, float]) -> dict[str, float]:
    return {
        name: value if name in ("levels", "bursts") else float(f"{value:.{_DIGITS}g}")
        for name, value in parameters.items()
    }


def measure_excerpt(excerpt: Excerpt, label: str | None = None) -> Measurement:
    """All but a station's name. What is measured first rules out most protocols."""
    if excerpt.duration_s * excerpt.bandwidth_hz < LEAST_TIME_BANDWIDTH:
        return Measurement()
    description = describe(excerpt, label)
    parameters = description.parameters
    traffic = {name: parameters[name] for name in OF_TRAFFIC if name in parameters}
    candidates = [matcher for matcher in MATCHERS if matcher.fits(excerpt.bandwidth_hz, description)]
    for matcher in candidates:
        if excerpt.duration_s >= matcher.least_s and (match := matcher.match(excerpt)):
            evidence, fixed = match
            return Measurement(_rounded(fixed | traffic), matcher.name, evidence, is_conclusive=True)
    is_described = len(parameters) > len(traffic) or description.family is not None
    return Measurement(_rounded(parameters), is_conclusive=is_described and not candidates)


def measure(
    samples: IQ, sample_rate_hz: float, offset_hz: float, bandwidth_hz: float, label: str | None = None
) -> Measurement:
    """Measure the emission in this band of the samples, which should start a little before it does.

    `label` is its waveform, such as "fm", where that is sure. It keeps tones in speech from being taken for symbols.
    """
    excerpt = Excerpt.of(samples, sample_rate_hz, offset_hz, bandwidth_hz)
    found = measure_excerpt(excerpt, label)
    if found.protocol != fm_broadcast.MATCHER.name:
        return found
    name = StationName()
    name.listen(excerpt)
    return replace(found, station=name.text or None)
