"""Work that is kept on disk, so that an interrupted experiment resumes."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from models import modelfile
from models.arrays import Array

# In the name of the work folder. Raise it with any change that would alter what is kept.
VERSION = 1

Advance = Callable[[int], None]
Stage = Callable[[str, int], Advance]
Arrays = dict[str, Array]
Result = dict[str, Any]


def kept(path: Path, make: Callable[[], Arrays]) -> Arrays:
    if not path.exists():
        modelfile.write(path, make(), {})
    return modelfile.read(path)[0]
