"""Options of the commands that run the engine."""

from pathlib import Path
from typing import Annotated

import platformdirs
import typer

from monitor.config import Config
from monitor.schema.settings import Settings

_DEVICE_HELP = "Where spectra and networks run."

Device = Annotated[str, typer.Option("--device", metavar="auto|cpu|cuda", help=_DEVICE_HELP)]
# For a command that takes --config, where `--device auto` is not the same as no option.
DeviceOverride = Annotated[
    str | None,
    typer.Option("--device", metavar="auto|cpu|cuda", help=f"{_DEVICE_HELP} [default: the configuration's, or auto]"),
]
Models = Annotated[
    Path | None, typer.Option("--models", metavar="DIR", help="Use the models that `train` wrote there.")
]
SensorName = Annotated[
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
EveryWindow = Annotated[
    bool,
    typer.Option("--every-window", help="Also run HAFRNet on every 1024 samples, and count its labels in each status."),
]
DataDir = Annotated[
    Path | None,
    typer.Option("--data-dir", metavar="DIR", help="Where history, clips and taught classes are kept."),
]
ConfigFile = Annotated[
    Path | None, typer.Option("--config", metavar="FILE", help="A TOML configuration. Options override it.")
]


def make_settings(sensor: str | None, novelty_threshold: float | None) -> Settings:
    """For a command that takes no configuration. The others call `config.settings_with`."""
    return Config().settings_with(sensor, novelty_threshold)


def data_folder(option: Path | None, config: Config) -> Path:
    """From `--data-dir`, or the configuration, or else the user's data folder. It may not exist yet."""
    return (option or config.data_dir or platformdirs.user_data_path("bandwatch", appauthor=False)).absolute()


def site_folder(option: Path | None, config_file: Path | None, config: Config) -> Path | None:
    """For a command that judges a recording: it reads a site only where the command line leads to one."""
    folder = data_folder(option, config)
    # A configuration can be tried before its sensor has ever run.
    return folder if option or (config_file and folder.exists()) else None
