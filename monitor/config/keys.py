"""Every key of the configuration file, declared once with the reader of its value."""

import re
from functools import partial
from typing import Any

from monitor.config import fleet
from monitor.config.table import DECIBELS, MEGABYTES, SECONDS, Key, Table
from monitor.core.units import FREQUENCY, RATE, WIDTH, Quantity, format_hz
from monitor.formats.samples import parse_format
from monitor.schema.options import (
    LEAST_DWELL_S,
    MAX_CENTER_HZ,
    MAX_DBM_OFFSET_DB,
    MAX_RATE_HZ,
    MAX_WAIT_S,
    MIN_RATE_HZ,
    SourceOptions,
    parse_gain,
)
from monitor.schema.scan import Band, parse_ranges

VERSION = 1
MOST_SECTIONS = 1000

_LONGEST_S = 1e9


def _number(low: float, high: float, units: dict[str, float] | None = None) -> Key:
    return Key(partial(Table.number, low=low, high=high, units=units))


def _whole(low: int, high: int) -> Key:
    return Key(partial(Table.whole, low=low, high=high))


def _hz(field: str, low_hz: float, high_hz: float, quantity: Quantity) -> Key:
    def read(table: Table, key: str) -> float | None:
        hz = table.frequency(key, quantity)
        if hz is not None and not low_hz <= hz <= high_hz:
            table.fail(key, f"It is {format_hz(hz)}. Give a value from {format_hz(low_hz)} to {format_hz(high_hz)}.")
        return hz

    return Key(read, field)


def _matching(pattern: str, wanted: str) -> Key:
    def read(table: Table, key: str) -> str | None:
        if (text := table.text(key)) and not re.fullmatch(pattern, text):
            table.fail(key, f"It is {text!r}. Give {wanted}.")
        return text

    return Key(read)


def _version(table: Table, key: str) -> None:
    if (version := table.whole(key, 1, 1_000_000) or VERSION) > VERSION:
        table.fail(key, f"It is {version}, and this bandwatch reads {VERSION}. Upgrade bandwatch.")


def _address(table: Table, key: str) -> str | None:
    address = table.text(key)
    is_path = address and address not in ("demo", "-", "soapy") and "://" not in address and address[:6] != "soapy:"
    return str(table.path(key)) if is_path else address


def _format(table: Table, key: str) -> str | None:
    if name := table.text(key):
        table.checked(key, lambda: parse_format(name))
    return name


def _gain(table: Table, key: str) -> SourceOptions:
    if (typed := table.values.get(key)) is None:
        return SourceOptions()
    text = ",".join(f"{stage}={db}" for stage, db in typed.items()) if isinstance(typed, dict) else str(typed)
    gain, stage_gains_db = table.checked(key, lambda: parse_gain(text))
    table.checked(key, (options := SourceOptions(gain=gain, stage_gains_db=stage_gains_db)).check)
    return options


def _driver_settings(table: Table, key: str) -> dict[str, str] | None:
    values = table.table(key).values
    return {
        name: str(value).lower() if isinstance(value, bool) else str(value) for name, value in values.items()
    } or None


def _source(top: Table, key: str) -> tuple[str | None, SourceOptions]:
    if isinstance(top.values.get(key), str):
        return _address(top, key), SourceOptions()
    values: dict[str, Any] = top.table(key).read(SOURCE, outer=TOP)
    address, gains = values.pop("address"), values.pop("gain")
    return address, SourceOptions(**values).merged(gains)


def _ranges(table: Table, key: str) -> tuple[Band, ...] | None:
    """One text as for `--scan`, or a list of texts, frequencies and pairs of frequencies."""
    if (value := table.values.get(key)) is None:
        return None
    items = value if isinstance(value, list) else [value]
    text = ",".join(":".join(map(str, each)) if isinstance(each, list) else str(each) for each in items)
    return table.checked(key, lambda: parse_ranges(text))


def _sections(top: Table, key: str) -> list[Table]:
    if len(tables := top.tables(key)) > MOST_SECTIONS:
        top.fail(key, f"There are {len(tables)} of these sections. Keep at most {MOST_SECTIONS}.")
    return tables


_TEXT, _FLAG, _PATH = Key(Table.text), Key(Table.flag), Key(Table.path)
_POWER, _DURATION = _number(-300, 200, DECIBELS), _number(0, _LONGEST_S, SECONDS)

VERSION_KEY = {"version": Key(_version)}
TOP = VERSION_KEY | {
    "sensor": _TEXT,
    "position": Key(fleet.position),
    "data_dir": _PATH,
    "publish": _matching(r"tcp://.+:(\d+|\*)|ipc://.+", 'an endpoint, such as "tcp://127.0.0.1:5580"'),
    "mqtt": Key(fleet.secret),
    "metrics_port": _whole(0, 65535),
    "device": _matching("auto|cpu|cuda", "auto, cpu or cuda"),
    "models": _PATH,
    "novelty_threshold": _number(0.5, 1),
    "baseline": _FLAG,
    "protect_gnss": _FLAG,
}
SOURCE = {
    "address": Key(_address),
    "rate": _hz("sample_rate_hz", MIN_RATE_HZ, MAX_RATE_HZ, RATE),
    "center": _hz("center_hz", 0, MAX_CENTER_HZ, FREQUENCY),
    "converter_offset": _hz("converter_offset_hz", -MAX_CENTER_HZ, MAX_CENTER_HZ, FREQUENCY),
    "dbm_offset": Key(_number(-MAX_DBM_OFFSET_DB, MAX_DBM_OFFSET_DB, {"db": 1}).read, "dbm_offset_db"),
    "swap_iq": _FLAG,
    "format": Key(_format),
    "gain": Key(_gain),
    "channel": _whole(0, 255),
    "antenna": _TEXT,
    "bandwidth": _hz("bandwidth_hz", 1, MAX_RATE_HZ, WIDTH),
    "ppm": _number(-1000, 1000, {"ppm": 1}),
    "bias_tee": _FLAG,
    "settings": Key(_driver_settings, "driver_settings"),
    "settle_s": _number(0, MAX_WAIT_S, SECONDS),
    "stall_s": _number(0.1, MAX_WAIT_S, SECONDS),
}
STORAGE = {"history_mb": _number(1, 1e9, MEGABYTES), "clips_mb": _number(0, 1e9, MEGABYTES)}
SCAN = {
    "ranges": Key(_ranges, "scan_hz"),
    "dwell_s": _number(LEAST_DWELL_S, MAX_WAIT_S, SECONDS),
    "csv": _PATH,
    "csv_interval_s": _number(1, _LONGEST_S, SECONDS),
}
SECTIONS = {
    "scan": Key(lambda top, key: top.table(key).read(SCAN, outer=TOP)),
    "source": Key(_source),
    "storage": Key(lambda top, key: top.table(key).read(STORAGE, outer=TOP)),
    "hub": Key(fleet.hub),
    "notify": Key(lambda top, key: tuple(map(fleet.notify, _sections(top, key)))),
} | dict.fromkeys(("protect", "ignore", "allow", "rule", "new_emitter"), Key(_sections))

# The keys of [[protect]], then of [[allow]] and [[rule]], then of [[ignore]] and of [[new_emitter]].
PLACE = {
    "name": _TEXT,
    "band": Key(Table.band, "band_hz"),
    "frequency": _hz("frequency_hz", 0, MAX_CENTER_HZ, FREQUENCY),
    "width": _hz("width_hz", 1, MAX_CENTER_HZ, WIDTH),
}
SELECTOR = PLACE | {
    "offset": _hz("offset_hz", -MAX_RATE_HZ, MAX_RATE_HZ, WIDTH),
    "label": Key(Table.texts, "labels"),
    "protocol": Key(Table.texts, "protocols"),
    "emitter": Key(Table.texts, "emitters"),
    "min_power_dbm": _number(-300, 200, {"dbm": 1}),
    "max_power_dbm": _number(-300, 200, {"dbm": 1}),
    "min_power_dbfs": _POWER,
    "max_power_dbfs": _POWER,
    "min_snr_db": _number(-50, 200, DECIBELS),
    "min_duration_s": _DURATION,
    "max_duration_s": _DURATION,
    "min_bandwidth": _hz("min_bandwidth_hz", 0, MAX_RATE_HZ, WIDTH),
    "max_bandwidth": _hz("max_bandwidth_hz", 0, MAX_RATE_HZ, WIDTH),
}
SPUR = {key: SELECTOR[key] for key in (*PLACE, "offset", "max_power_dbfs")}
NEW_EMITTER = {key: SELECTOR[key] for key in SELECTOR if key != "emitter"} | {"learn_s": _DURATION}
