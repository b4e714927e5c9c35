"""The sections of a configuration file."""

from typing import Any

from monitor.config.table import DECIBELS, SECONDS, Table
from monitor.core.units import format_hz
from monitor.formats.samples import parse_format
from monitor.schema.options import MAX_CENTER_HZ, MAX_RATE_HZ, MAX_WAIT_S, MIN_RATE_HZ, SourceOptions, parse_gain
from monitor.schema.settings import GNSS_BANDS_HZ, Band, Selector, Settings

TOP_KEYS = (
    *("version", "sensor", "data_dir", "publish", "metrics_port", "device", "models"),
    *("novelty_threshold", "baseline", "protect_gnss"),
)
MOST_SECTIONS = 1000

_SOURCE_KEYS = (
    *("address", "rate", "center", "format", "gain", "channel", "antenna", "bandwidth"),
    *("ppm", "bias_tee", "settings", "settle_s", "stall_s"),
)
_PLACE_KEYS = ("name", "band", "frequency", "width")
_CONDITION_KEYS = (
    *("offset", "label", "min_power_dbfs", "max_power_dbfs", "min_snr_db"),
    *("min_duration_s", "max_duration_s", "min_bandwidth", "max_bandwidth"),
)
_SPUR_WIDTH_HZ = 10e3
_LONGEST_S = 1e9


def _within(table: Table, key: str, low_hz: float, high_hz: float, least_bare_hz: float = 1000) -> float | None:
    hz = table.frequency(key, least_bare_hz)
    if hz is not None and not low_hz <= hz <= high_hz:
        table.fail(key, f"It is {format_hz(hz)}. Give a value from {format_hz(low_hz)} to {format_hz(high_hz)}.")
    return hz


def _address(table: Table, key: str) -> str | None:
    address = table.text(key)
    is_path = address and address not in ("demo", "-", "soapy") and "://" not in address and address[:6] != "soapy:"
    return str(table.path(key)) if is_path else address


def read_source(top: Table) -> tuple[str | None, SourceOptions]:
    if isinstance(top.values.get("source"), str):
        return _address(top, "source"), SourceOptions()
    table = top.table("source")
    table.only(*_SOURCE_KEYS, outer=TOP_KEYS)
    gain, stage_gains_db = None, None
    if (typed := table.values.get("gain")) is not None:
        text = ",".join(f"{stage}={db}" for stage, db in typed.items()) if isinstance(typed, dict) else str(typed)
        gain, stage_gains_db = table.checked("gain", lambda: parse_gain(text))
        table.checked("gain", SourceOptions(gain=gain, stage_gains_db=stage_gains_db).check)
    if sample_format := table.text("format"):
        table.checked("format", lambda: parse_format(sample_format))
    driver = table.table("settings").values
    return _address(table, "address"), SourceOptions(
        sample_rate_hz=_within(table, "rate", MIN_RATE_HZ, MAX_RATE_HZ, 4000),
        center_hz=_within(table, "center", 0, MAX_CENTER_HZ, 10_000),
        format=sample_format,
        gain=gain,
        stage_gains_db=stage_gains_db,
        antenna=table.text("antenna"),
        channel=table.whole("channel", 0, 255),
        bandwidth_hz=_within(table, "bandwidth", 1, MAX_RATE_HZ),
        ppm=table.number("ppm", -1000, 1000, {"ppm": 1}),
        bias_tee=table.flag("bias_tee") or None,
        driver_settings={k: str(v).lower() if isinstance(v, bool) else str(v) for k, v in driver.items()} or None,
        settle_s=table.number("settle_s", 0, MAX_WAIT_S, SECONDS),
        stall_s=table.number("stall_s", 0.1, MAX_WAIT_S, SECONDS),
    )


def _place(table: Table, usual_width_hz: float | None) -> tuple[Band | None, Band | None]:
    """The band in radio frequencies and the one in offsets. At most one is given."""
    given = [key for key in ("band", "frequency", "offset") if key in table.values]
    if len(given) > 1:
        table.fail(given[1], f"It cannot go with {given[0]}. Keep one of the two.")
    width_hz = _within(table, "width", 1, MAX_CENTER_HZ)
    if given in ([], ["band"]):
        if width_hz is not None:
            table.fail("width", "It is the width around a frequency. Add frequency, or remove it.")
        return table.band("band"), None
    if (width_hz := width_hz or usual_width_hz) is None:
        table.fail("width", f'It is missing. Say how wide the band around {given[0]} is, such as "200 kHz".')
    frequency_hz = _within(table, "frequency", 0, MAX_CENTER_HZ, 10_000)
    middle_hz = (_within(table, "offset", -MAX_RATE_HZ, MAX_RATE_HZ) or 0) if frequency_hz is None else frequency_hz
    band = (middle_hz - width_hz / 2, middle_hz + width_hz / 2)
    return (None, band) if frequency_hz is None else (band, None)


def _selector(table: Table, name: str, usual_width_hz: float | None = None) -> Selector:
    table.only(*_PLACE_KEYS, *_CONDITION_KEYS, outer=TOP_KEYS)
    band_hz, offsets_hz = _place(table, usual_width_hz)
    limits: dict[str, Any] = {"min_snr_db": table.number("min_snr_db", -50, 200, DECIBELS)}
    for end in ("min", "max"):
        limits[f"{end}_power_dbfs"] = table.number(f"{end}_power_dbfs", -300, 200, DECIBELS)
        limits[f"{end}_duration_s"] = table.number(f"{end}_duration_s", 0, _LONGEST_S, SECONDS)
        limits[f"{end}_bandwidth_hz"] = _within(table, f"{end}_bandwidth", 0, MAX_RATE_HZ)
    for quantity in ("power_dbfs", "duration_s", "bandwidth_hz"):
        least, most, key = limits[f"min_{quantity}"], limits[f"max_{quantity}"], quantity.removesuffix("_hz")
        if least is not None and most is not None and least > most:
            table.fail(f"min_{key}", f"It is above max_{key}, so nothing can match. Swap the two.")
    selector = Selector(
        name=table.text("name") or name, band_hz=band_hz, offsets_hz=offsets_hz, labels=table.texts("label"), **limits
    )
    if selector == Selector(name=selector.name):
        table.fail("", "It would match every signal. Give it a band, a label, a level or a duration.")
    return selector


def _protected(table: Table) -> Band:
    table.only(*_PLACE_KEYS, outer=TOP_KEYS)
    table.text("name")
    return _place(table, None)[0] or table.fail("band", 'It is missing. Give one, such as "433.05 to 434.79 MHz".')


def _spur(table: Table, name: str) -> Selector:
    table.only(*_PLACE_KEYS, "offset", "max_power_dbfs", outer=TOP_KEYS)
    if not {"band", "frequency", "offset"} & set(table.values):
        table.fail("frequency", "It is missing. Say where the spur is, with frequency, offset or band.")
    return _selector(table, name, _SPUR_WIDTH_HZ)


def read_settings(top: Table) -> Settings:
    def sections(key: str) -> list[tuple[Table, str]]:
        if len(tables := top.tables(key)) > MOST_SECTIONS:
            top.fail(key, f"There are {len(tables)} of these sections. Keep at most {MOST_SECTIONS}.")
        return [(table, f"{key}[{number}]") for number, table in enumerate(tables, 1)]

    defaults = Settings()
    gnss = () if top.flag("protect_gnss") is False else GNSS_BANDS_HZ
    return Settings(
        sensor=top.text("sensor") or defaults.sensor,
        novelty_threshold=top.number("novelty_threshold", 0.5, 1) or defaults.novelty_threshold,
        protected_bands_hz=(*(_protected(table) for table, _ in sections("protect")), *gnss),
        ignored=tuple(_spur(*section) for section in sections("ignore")),
        allowed=tuple(_selector(*section) for section in sections("allow")),
        rules=tuple(_selector(*section) for section in sections("rule")),
        baseline=top.flag("baseline"),
    )
