"""Loads the recognisers for a process that shares its cores with a radio's reader and a window."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from models.recognisers import Recognisers


def load_for_service(device: str, models: Path | None) -> "Recognisers":
    # By default torch's threads spin while they wait for each other, which on busy cores costs many times the work
    # itself. OpenMP reads this once, as torch is imported.
    os.environ.setdefault("OMP_WAIT_POLICY", "PASSIVE")
    from models.recognisers import load_recognisers

    return load_recognisers(device, models)
