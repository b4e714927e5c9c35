"""The history's filters, as people type them."""

import re
import time
import typing
from collections.abc import Sequence
from datetime import UTC, datetime

from monitor.core.errors import InputError
from monitor.core.text import folded
from monitor.core.units import band_edges, typed_hz
from monitor.schema.messages import AlertKind
from monitor.store.history import Query
from monitor.store.records import Band, RecordType

KINDS: tuple[str, ...] = ("emission", "alert", *typing.get_args(AlertKind))

_AGO = re.compile(r"-?(\d{1,9}(?:\.\d+)?)\s*(s|m|min|h|d|w)(?:\s+ago)?", re.IGNORECASE | re.ASCII)
_SECONDS = {"s": 1, "m": 60, "min": 60, "h": 3600, "d": 86400, "w": 604800}
_MOST_NAMES = 50


def parse_moment(text: str) -> float:
    """The Unix time of `2026-05-04`, `2026-05-04 03:00`, `2026-05-04T03:00+02:00` or, that long ago, `12h`.

    Without a zone it is UTC, as every time that bandwatch shows is.
    """
    text = text.strip()
    if match := _AGO.fullmatch(text):
        return max(time.time() - float(match[1]) * _SECONDS[match[2].lower()], 0.0)
    try:
        moment = datetime.fromisoformat(text.upper().removesuffix("UTC").strip())
        return (moment if moment.tzinfo else moment.replace(tzinfo=UTC)).astimezone(UTC).timestamp()
    except (ValueError, OverflowError):
        raise InputError(
            f"{text[:40]!r} is not a time. Write it like 2026-05-04, 2026-05-04T03:00 (UTC), or 12h for 12 hours ago."
        ) from None


def parse_band(text: str, *, bare_mhz: bool = False) -> Band:
    """`433M:435M`, `433-435 MHz`, or one frequency that a signal must cover. `bare_mhz` is for the window."""
    try:
        edges_hz = [typed_hz(edge, bare_mhz=bare_mhz) for edge in band_edges(text)]
    except InputError as error:
        raise InputError(f"{text[:60]!r} is not a band like 433M:435M. {error}") from None
    if edges_hz[0] > edges_hz[-1]:
        raise InputError(f"{text[:60]!r} is not a band. Write its lower edge and then its upper, like 433M:435M.")
    return edges_hz[0], edges_hz[-1]


def make_query(
    since: str | None = None,
    until: str | None = None,
    band: str | None = None,
    labels: Sequence[str] = (),
    kinds: Sequence[str] = (),
    run: str | None = None,
    *,
    sensors: Sequence[str] = (),
    protocols: Sequence[str] = (),
    emitters: Sequence[str] = (),
    bare_mhz: bool = False,
) -> Query:
    """With labels, protocols or emitters, and no kinds, it selects emissions only."""
    since_s, until_s = (parse_moment(each) if each else None for each in (since, until))
    if since_s is not None and until_s is not None and since_s > until_s:
        raise InputError(f"The period begins ({since}) after it ends ({until}). Swap the two.")
    wanted = {kind.strip().lower() for each in kinds for kind in each.split(",")}
    if strange := wanted - set(KINDS):
        raise InputError(f"{min(strange)[:40]!r} is not a kind. Give one of {', '.join(KINDS)}.")
    if run and not re.fullmatch(r"[0-9a-fA-F]+", run.strip()):
        raise InputError(f"{run[:40]!r} is not a run. Give the beginning of its id, like 3fa9c2d1.")
    wanted = wanted or ({"emission"} if labels or protocols or emitters else {"emission", "alert"})
    types: list[RecordType] = ["emission"] if "emission" in wanted else []
    if wanted - {"emission"}:
        types.append("alert")
    return Query(
        since_s=since_s,
        until_s=until_s,
        band_hz=parse_band(band, bare_mhz=bare_mhz) if band else None,
        labels=_names(labels, "labels"),
        types=tuple(types),
        alert_kinds=() if "alert" in wanted else tuple(sorted(wanted - {"emission"})),
        run=run.strip().lower() if run else None,
        sensors=_names(sensors, "sensors"),
        protocols=tuple(map(folded, _names(protocols, "protocols"))),
        emitters=tuple(
            f"emitter-{each}" if each.isdigit() else each for each in map(folded, _names(emitters, "emitters"))
        ),
    )


def _names(typed: Sequence[str], what: str) -> tuple[str, ...]:
    if len(typed) > _MOST_NAMES:
        raise InputError(f"{len(typed)} {what} are over the limit of {_MOST_NAMES}. Give fewer.")
    return tuple(name.encode(errors="replace").decode() for name in typed)
