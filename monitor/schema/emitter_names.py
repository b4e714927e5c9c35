"""The names of emitters, as messages spell them and as people type them."""

import re

from monitor.core.errors import InputError

_EMITTER = re.compile(r"(?:emitter[- ]?)?([0-9]{1,15})")


def emitter_name(number: int) -> str:
    return f"emitter-{number}"


def emitter_number(typed: str) -> int:
    """Of `emitter-12`, or of `12`."""
    if not (match := _EMITTER.fullmatch(typed.strip().lower())):
        raise InputError(f"{typed[:40]!r} is not an emitter. Write it as `bandwatch emitters` does, like emitter-12.")
    return int(match[1])


def checked_emitter(typed: str) -> str:
    """As messages spell it."""
    return emitter_name(emitter_number(typed))
