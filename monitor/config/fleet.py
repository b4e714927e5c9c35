"""The keys of `[[notify]]` and `[hub]`, and a sensor's position. No error quotes a URL, which may hold a secret."""

import re
import typing
from functools import partial
from typing import Any

from monitor.config.table import SECONDS, Key, Table
from monitor.core.errors import InputError
from monitor.schema.messages import AlertKind, Position
from monitor.schema.settings import HubSettings, Notify

_DEGREES = r"([+-]?[0-9]{1,3}(?:\.[0-9]+)?)\s*\u00b0?\s*"
_POSITION = re.compile(
    rf"{_DEGREES}([NS]?)\s*[,; ]\s*{_DEGREES}([EW]?)(?:\s*[,; ]\s*(-?[0-9]{{1,5}}(?:\.[0-9]+)?)\s*M?)?"
)


def parse_position(text: str) -> Position:
    """`48.2082, 16.3738`, `33.87 S 151.21 E`, or either with an altitude in metres after it."""
    text = text.strip().upper().replace("\u2212", "-")
    # `48,2 16` is either two numbers with a decimal comma, or three.
    if (match := _POSITION.fullmatch(text)) and not (match[5] and "," in text and "." not in text):
        latitude, longitude = float(match[1]), float(match[3])
        is_signed_twice = (match[2] and latitude < 0) or (match[4] and longitude < 0)
        if abs(latitude) <= 90 and abs(longitude) <= 180 and not is_signed_twice:
            latitude, longitude = (
                -latitude if match[2] == "S" else latitude,
                -longitude if match[4] == "W" else longitude,
            )
            return Position(latitude, longitude, float(match[5]) if match[5] else None)
    raise InputError(
        f"--position {text[:60]!r} is not a position. Give degrees of latitude and longitude, like 48.2082,16.3738."
    )


def position(table: Table, key: str) -> Position | None:
    if (value := table.values.get(key)) is None:
        return None
    text = " ".join(map(str, value)) if isinstance(value, list) else str(value)
    return table.checked(key, lambda: parse_position(text))


def secret(table: Table, key: str) -> str | None:
    value = table.values.get(key)
    if value is not None and not isinstance(value, str):
        table.fail(key, "Give one text in quotes.")
    return (value or "").strip() or None


def _kinds(table: Table, key: str) -> tuple[str, ...] | None:
    kinds, known = tuple(kind.lower() for kind in table.texts(key)), typing.get_args(AlertKind)
    if strange := [kind for kind in kinds if kind not in known]:
        table.fail(key, f"{strange[0][:40]!r} is not a kind of alert. Give some of {', '.join(known)}.")
    return kinds or None


def _given(values: dict[str, Any]) -> dict[str, Any]:
    return {name: value for name, value in values.items() if value is not None}


NOTIFY = {
    "url": Key(secret),
    "kinds": Key(_kinds),
    "cleared": Key(Table.flag),
    "limit": Key(partial(Table.whole, low=1, high=1_000_000)),
    "per_s": Key(partial(Table.number, low=1, high=7 * 86400, units=SECONDS)),
}
HUB = {
    "sources": Key(Table.texts),
    "database": Key(secret),
    "bind": Key(Table.text),
    "port": Key(partial(Table.whole, low=0, high=65535)),
    "token": Key(secret),
    "silent_s": Key(partial(Table.number, low=2, high=86400, units=SECONDS)),
    "keep_days": Key(partial(Table.number, low=0.01, high=36500)),
}


def notify(table: Table) -> Notify:
    values = _given(table.read(NOTIFY))
    if "url" not in values:
        table.fail("url", 'It is missing. Give an Apprise URL, such as "ntfys://ntfy.sh/TOPIC".')
    return Notify(**values)


def hub(top: Table, key: str) -> HubSettings:
    return HubSettings(**_given(top.table(key).read(HUB)))
