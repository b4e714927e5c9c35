"""Protocols, each known by something that its standard fixes. docs/protocols.md says how to add one."""

from collections.abc import Mapping

from models.measure.excerpt import Excerpt
from models.measure.measurement import Measurement
from models.measure.protocols import (
    adsb,
    ble,
    dab,
    dmr,
    dpmr,
    drm,
    fm_broadcast,
    gsm,
    ieee802154,
    lora,
    lte,
    nr,
    nxdn,
    p25,
    sarsat,
    wifi,
)
from models.measure.protocols.matcher import Matcher

# They are tried in this order: those with the longest fixed pattern and the cheapest search first.
_MODULES = (wifi, ieee802154, ble, gsm, adsb, dmr, p25, dpmr, nxdn, sarsat, fm_broadcast, lte, nr, dab, drm, lora)
MATCHERS: tuple[Matcher, ...] = tuple(module.MATCHER for module in _MODULES)


def candidates(bandwidth_hz: float, parameters: Mapping[str, float]) -> list[Matcher]:
    return [matcher for matcher in MATCHERS if matcher.fits(bandwidth_hz, parameters)]


def identify(excerpt: Excerpt, parameters: Mapping[str, float]) -> Measurement:
    """The protocol, with the parameters that it fixes. `parameters` are those measured, which rule some out."""
    for matcher in candidates(excerpt.bandwidth_hz, parameters):
        if excerpt.duration_s >= matcher.least_s and (match := matcher.match(excerpt)):
            evidence, fixed = match
            return Measurement(fixed, matcher.name, evidence)
    return Measurement()
