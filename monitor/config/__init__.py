"""A sensor's TOML configuration. docs/configuration.md describes each key."""

import re
import tomllib
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec

from monitor.config.sections import TOP_KEYS, read_settings, read_source
from monitor.config.table import MEGABYTES, Table
from monitor.core.errors import InputError
from monitor.schema.options import SourceOptions
from monitor.schema.settings import Settings, Storage

__all__ = ["Config", "Storage", "load_config"]

VERSION = 1
MOST_BYTES = 1 << 20


@dataclass(frozen=True)
class Config:
    """None leaves a value to the command. Options override the file: `publish or config.publish`, and the methods.

    Attributes:
        options: Those of `source`.
    """

    settings: Settings = field(default_factory=Settings)
    source: str | None = None
    options: SourceOptions = field(default_factory=SourceOptions)
    data_dir: Path | None = None
    publish: str | None = None
    metrics_port: int | None = None
    device: str | None = None
    models: Path | None = None
    storage: Storage = field(default_factory=Storage)

    def settings_with(
        self, sensor: str | None, novelty_threshold: float | None, every_window: bool = False
    ) -> Settings:
        """The file's settings, under those of the command line."""
        if novelty_threshold is None:
            novelty_threshold = self.settings.novelty_threshold
        if not 0.5 <= novelty_threshold <= 1:
            raise InputError(f"--novelty-threshold must lie between 0.5 and 1, as in 0.95, not {novelty_threshold}.")
        return msgspec.structs.replace(
            self.settings,
            sensor=sensor or self.settings.sensor,
            novelty_threshold=novelty_threshold,
            every_window=every_window,
        )

    def source_with(self, source: str | None, options: SourceOptions) -> tuple[str | None, SourceOptions]:
        """The source to open and its options, given those of the command line.

        The file's options describe the file's source: a radio's rate must not override that of a recording.
        """
        if source and self.source and Path(source).resolve() != Path(self.source).resolve():
            return source, options
        return source or self.source, self.options.merged(options)

    def models_with(self, device: str, models: Path | None) -> tuple[str, Path | None]:
        """The device and the folder of models, under `--device` and `--models`."""
        return (self.device or device) if device == "auto" else device, models or self.models


def _parse(path: Path) -> dict[str, Any]:
    try:
        with path.open("rb") as file:
            content = file.read(MOST_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}. Check the path given to --config.") from error
    if len(content) > MOST_BYTES:
        raise InputError(f"{path} is over the limit of 1 MiB for a configuration. Check the path given to --config.")
    try:
        # A no-break space comes with text that was pasted from a web page.
        text = content.decode("utf-8-sig").replace("\u00a0", " ")
        return tomllib.loads(text)
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text, which TOML requires. Save it again as UTF-8.") from error
    except (ValueError, RecursionError) as error:
        number = re.search(r"at line (\d+)", str(error))
        line = text.split("\n")[int(number[1]) - 1] if number else text.rstrip().rpartition("\n")[2]
        raise InputError(
            f"{path} is not TOML: {error}, in {line.strip()[:80]!r}. "
            'Give each key once, and put text and values with a unit in plain quotes, as in center = "433.92 MHz".'
        ) from error


def load_config(path: Path | None) -> Config:
    """The defaults for None. Raises InputError, naming the key, for any mistake."""
    if path is None:
        return Config()
    top = Table(_parse(path), path)
    if (version := top.whole("version", 1, 1_000_000) or VERSION) > VERSION:
        top.fail("version", f"It is {version}, and this bandwatch reads {VERSION}. Upgrade bandwatch.")
    top.only(*TOP_KEYS, "source", "storage", "protect", "ignore", "allow", "rule")
    storage = top.table("storage")
    storage.only("history_mb", "clips_mb", outer=TOP_KEYS)
    history_mb, clips_mb = (
        storage.number("history_mb", 1, 1e9, MEGABYTES),
        storage.number("clips_mb", 0, 1e9, MEGABYTES),
    )
    if (device := top.text("device")) not in (None, "auto", "cpu", "cuda"):
        top.fail("device", f"It is {device!r}. Give auto, cpu or cuda.")
    if (publish := top.text("publish")) and not re.match(r"(tcp://.+:(\d+|\*)|ipc://.+)$", publish):
        top.fail("publish", f'It is {publish!r}. Give an endpoint, such as "tcp://127.0.0.1:5580".')
    source, options = read_source(top)
    return Config(
        settings=read_settings(top),
        source=source,
        options=options,
        data_dir=top.path("data_dir"),
        publish=publish,
        metrics_port=top.whole("metrics_port", 0, 65535),
        device=device,
        models=top.path("models"),
        storage=Storage(history_mb, clips_mb),
    )
