"""Protocols, each known by something that its standard fixes. docs/protocols.md says how to add one."""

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
