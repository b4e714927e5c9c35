"""What only the user can say in a report: who measured, where, with what, and by which clock."""

import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from zoneinfo import ZoneInfo, available_timezones

from monitor.core.errors import InputError

MOST_CHARACTERS = 20_000

_OFFSET = re.compile(r"(?:UTC|GMT)?\s*([+-])([01]?\d)(?::?([0-5]\d))?", re.IGNORECASE | re.ASCII)


@dataclass(frozen=True)
class Particulars:
    zone: tzinfo = UTC
    operator: str = ""
    place: str = ""
    antenna: str = ""
    notes: str = ""

    def __post_init__(self) -> None:
        if (count := sum(map(len, (self.operator, self.place, self.antenna, self.notes)))) > MOST_CHARACTERS:
            raise InputError(
                f"The notes have {count:,} characters, over the limit of {MOST_CHARACTERS:,}. Shorten them."
            )

    def moment(self, at_s: float, dated: bool = True, timespec: str = "seconds") -> str:
        """A local time names its zone, since one hour comes twice a year. Undated, it counts from the start."""
        if not dated:
            return f"{at_s:.3f} s"
        moment = datetime.fromtimestamp(at_s, self.zone)
        clock = moment.replace(tzinfo=None).isoformat(" ", timespec)
        return clock if self.zone is UTC else f"{clock} {moment:%Z}"


def parse_zone(text: str | None) -> tzinfo:
    """`Europe/Berlin` in any case, `UTC`, `+02:00` or `UTC-5`."""
    name = (text or "").strip().replace("\u2212", "-")
    if name.upper() in ("", "UTC", "ETC/UTC", "Z"):
        return UTC
    if match := _OFFSET.fullmatch(name):
        offset = timedelta(hours=int(match[2]), minutes=int(match[3] or 0))
        return timezone(-offset if match[1] == "-" else offset)
    if known := {each.lower(): each for each in available_timezones()}.get(name.replace(" ", "_").lower()):
        return ZoneInfo(known)
    raise InputError(f"{name[:60]!r} is not a time zone that this system knows. Write it like Europe/Berlin or +02:00.")


def in_zone(typed: str | None, zone: tzinfo) -> str | None:
    """A typed time that names no zone, with this one added. Any other text stays as it is."""
    try:
        moment = datetime.fromisoformat((typed or "").strip().upper())
    except ValueError:
        return typed
    return typed if moment.tzinfo else moment.replace(tzinfo=zone).isoformat()
