"""Protocols, each known by something that its standard fixes. docs/protocols.md says how to add one."""

from models.measure.protocols import (
    adsb,
    ais,
    ax25,
    ble,
    dab,
    dmr,
    dpmr,
    drm,
    ert,
    fm_broadcast,
    ft8,
    gsm,
    ieee802154,
    lora,
    lte,
    navtex,
    nr,
    nxdn,
    p25,
    pocsag,
    sarsat,
    wifi,
    wspr,
)
from models.measure.protocols.matcher import Matcher

# They are tried in this order. dPMR and NXDN have frames of one length, and dPMR's sync word is the longer.
MATCHERS: tuple[Matcher, ...] = (
    *(each.MATCHER for each in (wifi, ieee802154, ble, gsm, adsb, ert, fm_broadcast)),
    *(each.MATCHER for each in (dmr, p25, dpmr, nxdn, pocsag, ais, ax25)),
    *(each.MATCHER for each in (sarsat, navtex, ft8, wspr)),
    *(each.MATCHER for each in (lte, nr, dab, drm, lora)),
)
