"""The hub's answers in JSON. docs/fleet.md lists them."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from monitor.core.errors import InputError
from monitor.hub import searches
from monitor.hub.sensors import Sensors
from monitor.store import History, Query
from monitor.store.filters import make_query

Parameters = Mapping[str, Sequence[str]]

EMITTERS_FROM = 20_000
"""The latest emissions that are summed up, unless `last` says otherwise."""


@dataclass(frozen=True)
class Api:
    sensors: Sensors
    behind: Callable[[], set[str]]
    about: Callable[[], dict[str, object]]

    def answer(self, name: str, given: Parameters, history: Callable[[], History]) -> object | None:
        """None if there is no such thing. Raises InputError for a bad parameter."""
        match name:
            case "hub":
                return self.about()
            case "sensors":
                return self.sensors.describe(self.behind())
            case "spectrum":
                return self.sensors.spectrum(_one(given, "sensor") or "", _whole(given, "after", 0, 1 << 62))
            case "alerts":
                only_standing = _one(given, "standing") not in (None, "0", "false")
                return searches.alerts(
                    history(), _query(given).sensors, only_standing, _whole(given, "last", 500, 5000)
                )
            case "incidents":
                return searches.incidents(history(), _whole(given, "last", 200, 5000))
            case "history":
                return searches.history_page(history(), _query(given), _place(given), _whole(given, "last", 100, 5000))
            case "emitters":
                count = _whole(given, "last", EMITTERS_FROM, 5 * EMITTERS_FROM)
                return searches.emitters(history(), _query(given), count, self._is_running)
        return None

    def _is_running(self, run: str) -> bool:
        return (member := self.sensors.fleet.of_run(run)) is not None and member.health == "running"


def _query(given: Parameters) -> Query:
    since, until, band, run = (_one(given, name) for name in ("since", "until", "band", "run"))
    labels, kinds, sensors, protocols, emitters = (
        given.get(name, ()) for name in ("label", "kind", "sensor", "protocol", "emitter")
    )
    return make_query(
        since, until, band, labels, kinds, run, sensors=sensors, protocols=protocols, emitters=emitters, bare_mhz=True
    )


def _one(given: Parameters, name: str) -> str | None:
    return given[name][-1] if name in given else None


def _whole(given: Parameters, name: str, default: int, most: int) -> int:
    if (text := _one(given, name)) is None:
        return default
    if not (text.isascii() and text.isdigit() and len(text) < 20 and bool(default) <= int(text) <= most):
        raise InputError(f"{name} is {text[:20]!r}. Give a whole number up to {most:,}.")
    return int(text)


def _place(given: Parameters) -> searches.Place | None:
    if (text := _one(given, "before")) is None:
        return None
    at, _, row = text.partition(":")
    try:
        if math.isfinite(float(at)) and 0 <= int(row) < 1 << 63:
            return float(at), int(row)
    except ValueError:
        pass
    raise InputError("before is no place in the history. Give the one that came with the last page.")
