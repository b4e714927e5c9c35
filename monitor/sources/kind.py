"""Tells a recording from the other kinds of SOURCE."""

import re
from pathlib import Path

_STREAM = re.compile(r"(demo|-|soapy)\Z|soapy:|\w+://")


def is_path(source: str) -> bool:
    """Whether it names a file, one that need not exist. A named pipe is a stream, and is not one."""
    if _STREAM.match(source):
        return False
    try:
        return not Path(source).is_fifo()
    except OSError:
        return True
