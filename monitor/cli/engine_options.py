"""Options of the commands that run the engine."""

from pathlib import Path
from typing import Annotated

import typer

from monitor.errors import InputError
from monitor.settings import Settings

Device = Annotated[str, typer.Option("--device", metavar="auto|cpu|cuda", help="Where the networks run.")]
Models = Annotated[
    Path | None, typer.Option("--models", metavar="DIR", help="Use the models that `train` wrote there.")
]
Sensor = Annotated[
    str | None, typer.Option("--sensor", metavar="NAME", help="The name in each message. [default: the host's]")
]
NoveltyThreshold = Annotated[
    float | None,
    typer.Option(
        "--novelty-threshold",
        metavar="SHARE",
        help="Say unknown above this novelty; lower says it more readily, 1 never. "
        f"[default: {Settings().novelty_threshold}]",
    ),
]


def make_settings(sensor: str | None, novelty_threshold: float | None) -> Settings:
    defaults = Settings()
    if novelty_threshold is None:
        novelty_threshold = defaults.novelty_threshold
    if not 0.5 <= novelty_threshold <= 1:
        raise InputError(f"--novelty-threshold must lie between 0.5 and 1, as in 0.95, not {novelty_threshold}.")
    return Settings(sensor=sensor or defaults.sensor, novelty_threshold=novelty_threshold)
