"""Turns the failures of a disk into one alert."""

import errno
import math
import sqlite3
from pathlib import Path

from monitor.core.errors import InputError
from monitor.store.clips import NoRoom

CALM_S = 3.0
"""How long all must go well before the trouble is over. This doubles each time that it soon comes back."""

_LONGEST_CALM_S = 600.0


class Trouble:
    """`problem` keeps the words of the first failure until the last has been mended."""

    def __init__(self) -> None:
        self.problem: str | None = None
        self._calm_s = CALM_S
        self._seen_s = -math.inf

    def update(self, failure: str | None, now_s: float) -> str | None:
        if failure:
            if self.problem is None:
                is_relapse = now_s - self._seen_s < self._calm_s + _LONGEST_CALM_S
                self.problem, self._calm_s = failure, min(2 * self._calm_s, _LONGEST_CALM_S) if is_relapse else CALM_S
            self._seen_s = now_s
        elif now_s - self._seen_s >= self._calm_s:
            self.problem = None
        return self.problem


def explain(error: Exception, folder: Path) -> str:
    """The cause and the remedy."""
    if isinstance(error, NoRoom):
        return (
            f"A clip was not saved: clips of jamming and those that you keep fill the quota in {folder}. "
            "Raise storage.clips_mb, delete some, or let kept ones go with `bandwatch clips --release`."
        )
    if isinstance(error, InputError):
        return str(error)
    code = getattr(error, "sqlite_errorcode", 0) & 0xFF
    cause = error.strerror if isinstance(error, OSError) and error.strerror else str(error) or repr(error)
    if code == sqlite3.SQLITE_FULL or getattr(error, "errno", None) in (errno.ENOSPC, errno.EDQUOT):
        remedy = "Make room on the disk"
    elif code == sqlite3.SQLITE_BUSY:
        remedy = "Close the program that holds it"
    elif code in (sqlite3.SQLITE_CORRUPT, sqlite3.SQLITE_NOTADB):
        remedy = "Move the damaged file away"
    else:
        remedy = "Check the disk and the folder's permissions"
    return f"Cannot store in {folder}: {cause}. Monitoring goes on. {remedy}, and storing resumes by itself."
