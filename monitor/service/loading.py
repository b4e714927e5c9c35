"""Loads the recognisers for a process that shares its cores with a radio's reader and a window."""

from pathlib import Path
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

_REHEARSED_SAMPLES = 1 << 18


def load_for_service(device: str, models: str | None) -> "Recognisers":
    from models.recognition.recognisers import load_recognisers

    recognisers = load_recognisers(device, Path(models) if models else None)
    _rehearse(recognisers)
    return recognisers


def _rehearse(recognisers: "Recognisers") -> None:
    """Compiling kernels and starting a GPU take longer than a fast radio's ring lasts, so they come before it opens."""
    import numpy as np

    from models.simulation.basics import tone, white
    from monitor.offline import analyze_samples

    rng = np.random.default_rng(0)
    analyze_samples(white(rng, _REHEARSED_SAMPLES) + tone(rng, _REHEARSED_SAMPLES, 0.1), 2e6, recognisers)
