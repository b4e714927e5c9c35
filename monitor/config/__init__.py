"""A sensor's TOML configuration. docs/configuration.md describes each key."""

import logging
import re
import tomllib
from collections.abc import Iterable
from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

import msgspec

from models.core.paths import PathLike
from monitor.config import fleet, keys
from monitor.config.selectors import new_emitter_rule, protected_band, selector, spur
from monitor.config.table import Table
from monitor.core.calibration import gain_setting
from monitor.core.errors import InputError
from monitor.core.text import without_secrets
from monitor.schema.options import SourceOptions, front_end_of
from monitor.schema.settings import GNSS_BANDS_HZ, HubSettings, Notify, Settings, Storage

__all__ = ["Config", "Storage", "load_config"]

MOST_BYTES = 1 << 20

logger = logging.getLogger(__name__)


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
    notify: tuple[Notify, ...] = field(default=(), repr=False)
    mqtt: str | None = field(default=None, repr=False)
    hub: HubSettings = field(default_factory=HubSettings, repr=False)
    csv: Path | None = None
    csv_interval_s: float | None = None

    def settings_with(
        self,
        sensor: str | None,
        novelty_threshold: float | None,
        every_window: bool = False,
        position: str | None = None,
    ) -> Settings:
        """The file's settings, under those of the command line."""
        if novelty_threshold is None:
            novelty_threshold = self.settings.novelty_threshold
        if not 0.5 <= novelty_threshold <= 1:
            raise InputError(f"--novelty-threshold must lie between 0.5 and 1, as in 0.95, not {novelty_threshold}.")
        return msgspec.structs.replace(
            self.settings,
            sensor=sensor or self.settings.sensor,
            position=fleet.parse_position(position) if position else self.settings.position,
            novelty_threshold=novelty_threshold,
            every_window=every_window,
        )

    def source_with(self, source: str | None, options: SourceOptions) -> tuple[str | None, SourceOptions]:
        """The source to open and its options, given those of the command line.

        The file's options describe the file's source: a radio's rate must not override that of a recording.
        """
        if source and self.source and Path(source).resolve() != Path(self.source).resolve():
            return source, options
        merged = self.options.merged(options)
        is_other_gain = gain_setting(front_end_of(merged)) != gain_setting(front_end_of(self.options))
        if is_other_gain and merged.dbm_offset_db != options.dbm_offset_db:
            logger.warning("The configuration's dbm_offset is for another gain or antenna, so levels are in dBFS.")
            merged = msgspec.structs.replace(merged, dbm_offset_db=None)
        return source or self.source, merged

    def notify_with(self, urls: Iterable[str] | None) -> tuple[Notify, ...]:
        """The file's services, and then those of the command line."""
        known = {each.url for each in self.notify}
        return (*self.notify, *(Notify(url=url) for url in dict.fromkeys(urls or ()) if url not in known))

    def models_with(self, device: str | None, models: Path | None) -> tuple[str, Path | None]:
        """The device and the folder of models, under `--device` and `--models`."""
        return device or self.device or "auto", models or self.models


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
            f"{path} is not TOML: {error}, in {without_secrets(line.strip())[:80]!r}. "
            'Give each key once, and put text and values with a unit in plain quotes, as in center = "433.92 MHz".'
        ) from error


def load_config(path: PathLike | None) -> Config:
    """The defaults for None. Raises InputError, naming the key, for any mistake."""
    if path is None:
        return Config()
    top = Table(_parse(Path(path)), Path(path))
    # A newer file is refused for its version, and not for a key that this version lacks.
    for name, key in keys.VERSION_KEY.items():
        key.read(top, name)
    values = top.read(keys.TOP | keys.SECTIONS)

    def given(names: Iterable[str]) -> dict[str, Any]:
        return {name: values[name] for name in names if name in keys.TOP and values[name] is not None}

    gnss = () if values["protect_gnss"] is False else GNSS_BANDS_HZ
    settings = Settings(
        **given(Settings.__struct_fields__),
        protected_bands_hz=(*map(protected_band, values["protect"]), *gnss),
        ignored=tuple(map(spur, values["ignore"])),
        allowed=tuple(map(selector, values["allow"])),
        rules=tuple(map(selector, values["rule"])),
        new_emitter_rules=tuple(map(new_emitter_rule, values["new_emitter"])),
    )
    source, options = values["source"]
    scan = values["scan"]
    if scan["scan_hz"] and options.center_hz is not None:
        top.fail("scan.ranges", "They take the place of source.center. Give one of the two.")
    options = options.merged(SourceOptions(scan_hz=scan["scan_hz"], dwell_s=scan["dwell_s"]))
    plain = given(each.name for each in fields(Config)) | {name: values[name] for name in ("notify", "hub")}
    plain |= {name: scan[name] for name in ("csv", "csv_interval_s")}
    return Config(settings=settings, source=source, options=options, storage=Storage(**values["storage"]), **plain)
