"""The names of groups, and those that a user may give."""

import re
import unicodedata

from models.core.labels import JAMMERS, UNKNOWN, WAVEFORMS
from monitor.core.errors import InputError
from monitor.core.text import folded

LONGEST_NAME = 64
BUILT_IN = frozenset((*WAVEFORMS, *JAMMERS, UNKNOWN))

_GROUP = re.compile(rf"{UNKNOWN}-([0-9]{{1,15}})")


def group_name(number: int) -> str:
    return f"{UNKNOWN}-{number}"


def group_number(name: str) -> int | None:
    match = _GROUP.fullmatch(folded(name))
    return int(match[1]) if match else None


def checked_name(typed: str) -> str:
    name = " ".join(unicodedata.normalize("NFC", typed).split())
    if not name:
        raise InputError("The name is empty. Give one, such as doorbell.")
    if len(name) > LONGEST_NAME:
        raise InputError(f"The name has {len(name)} characters. Give one of at most {LONGEST_NAME}.")
    # Persian and emoji need the two joiners.
    if not re.sub("[\u200c\u200d]", "", name).isprintable():
        raise InputError(f"The name {name!a} holds a character that cannot be shown. Give one without it.")
    if folded(name) in BUILT_IN:
        raise InputError(f"{name!r} is a built-in label. Give a name of your own, such as 'garden {name}'.")
    if group_number(name) is not None:
        raise InputError(f"{name!r} is how groups are named. Give a name of your own; --group picks the group.")
    return name
