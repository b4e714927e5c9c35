"""The format, rate, centre and start time that recording programs put in file names."""

import re
from datetime import UTC, datetime
from pathlib import PurePath

from monitor.core.units import parse_hz
from monitor.formats.layout import Facts
from monitor.formats.samples import parse_format

# URH counts the bits of I and Q together, so its complex16 is 8-bit.
_EXTENSIONS = {
    **{name: name for name in ("cu8", "cs8", "cu16", "cs16", "cs32", "cf32", "cf64", "sc16q11")},
    **dict.fromkeys(("u8", "complex16u"), "cu8"),
    **dict.fromkeys(("s8", "c8", "ci8", "sc8", "complex16s"), "cs8"),
    **dict.fromkeys(("s16", "c16", "ci16", "sc16", "complex32s"), "cs16"),
    **dict.fromkeys(("f32", "fc32", "cfile", "complex"), "cf32"),
    "complex32u": "cu16",
}
_SIGDIGGER_FORMATS = {"float32": "cf32", "unsigned8": "cu8", "signed8": "cs8", "signed16": "cs16"}

_FLAGS = re.IGNORECASE | re.ASCII
_GQRX = re.compile(r"gqrx_(\d{8})_(\d{6})_(\d{1,13})_(\d{1,11})_fc", _FLAGS)
_SIGDIGGER = re.compile(r"sigdigger_(?:(\d{8})_(\d{6})Z_)?(\d{1,11})_(\d{1,13})_([a-z]+\d+)_iq", _FLAGS)
_KIWI = re.compile(r"^(\d{8})T(\d{6})Z_(\d{4,8})_(?:.*_)?iq", _FLAGS)
_FLOAT = r"(\d{1,13}(?:\.\d{1,9})?(?:e\+?\d{1,2})?)"
_OSMOCOM = re.compile(rf"-f{_FLOAT}-s{_FLOAT}-t(\d{{14}})(?!\d)", _FLAGS)
_URH = re.compile(r"-(\d{1,12}(?:_\d{1,9})?[kmg]?)Hz-(\d{1,12}(?:_\d{1,9})?[kmg]?)Sps", _FLAGS)

_NUMBER = r"(?<![a-z0-9.,])(\d{1,13}(?:\.\d{1,9})?)"
_END = r"(?![a-z0-9])"
_CENTER = re.compile(rf"{_NUMBER} ?([kmg]?)Hz{_END}", _FLAGS)
# In 433_92MHz the underscore may be a decimal point or a separator.
_SPLIT_DECIMAL = re.compile(r"(?<![a-z0-9])\d{1,4}_\d{1,6}[mg](?:Hz|sps)", _FLAGS)
_RATE = re.compile(rf"{_NUMBER} ?([kmg]?)sps{_END}", _FLAGS)
_RTL_433 = re.compile(rf"{_NUMBER}M_(\d{{1,6}}(?:\.\d{{1,3}})?)k{_END}", _FLAGS)

_COMPACT_TIME = re.compile(r"(?<!\d)(\d{8})[_T](\d{6})(Z?)(?!\d)", _FLAGS)
_SATDUMP_TIME = re.compile(r"(\d{4}-\d\d-\d\d_\d\d-\d\d-\d\d)(?:-\d{3})?_\d+SPS", _FLAGS)
_SDRPP_TIME = re.compile(r"Hz_(\d\d-\d\d-\d\d_\d\d-\d\d-\d{4})", _FLAGS)
_SDR_CONSOLE_TIME = re.compile(r"\d\d-[a-z]{3}-\d{4} \d{6}", _FLAGS)
_LOCAL = "this computer's time zone"


def read_name(name: str) -> Facts:
    """What `name` states. A number without a unit counts only inside a known program's pattern."""
    path = PurePath(name)
    format_name = _EXTENSIONS.get(path.suffix[1:].lower())
    rate_hz: float | None
    center_hz: float | None
    if match := _GQRX.search(name):
        format_name = format_name or "cf32"
        center_hz, rate_hz = float(match[3]), float(match[4])
        start = _time(match[1] + match[2], "%Y%m%d%H%M%S", utc=True)
    elif match := _OSMOCOM.search(name):
        center_hz, rate_hz = float(match[1]), float(match[2])
        start = _time(match[3], "%Y%m%d%H%M%S", utc=False)
    elif match := _SIGDIGGER.search(name):
        format_name = format_name or _SIGDIGGER_FORMATS.get(match[5].lower())
        rate_hz, center_hz = float(match[3]), float(match[4])
        start = _start_time(name)
    else:
        center_hz, rate_hz = _center_and_rate(path.stem)
        start = _start_time(name)
    sample_format = parse_format(format_name) if format_name else None
    return Facts("the file name", sample_format, rate_hz, center_hz or None, *start)


def _center_and_rate(stem: str) -> tuple[float | None, float | None]:
    if match := _URH.search(stem):
        return parse_hz(match[1].replace("_", ".")), parse_hz(match[2].replace("_", "."))
    if match := _RTL_433.search(stem):
        return parse_hz(match[1] + "M"), parse_hz(match[2] + "k")
    if match := _KIWI.search(stem):
        return float(match[3]), None
    # A bare "20MHz" is as likely a bandwidth. Recorders that state the centre also state the time or the rate.
    if not any(pattern.search(stem) for pattern in (_COMPACT_TIME, _SDRPP_TIME, _SDR_CONSOLE_TIME, _RATE)):
        return None, None
    return _only_value(_CENTER, stem), _only_value(_RATE, stem)


def _only_value(pattern: re.Pattern[str], stem: str) -> float | None:
    """Two different frequencies in a name could be centre and bandwidth in either order, so neither is used."""
    if _SPLIT_DECIMAL.search(stem):
        return None
    values = {parse_hz(number + prefix) for number, prefix in pattern.findall(stem)}
    return values.pop() if len(values) == 1 else None


def _start_time(name: str) -> tuple[datetime | None, str | None]:
    if match := _SATDUMP_TIME.search(name):
        return _time(match[1], "%Y-%m-%d_%H-%M-%S", utc=True)
    if match := _SDRPP_TIME.search(name):
        return _time(match[1], "%H-%M-%S_%d-%m-%Y", utc=False)
    # URH writes local time. Other names without a Z do not say which zone they mean.
    if (match := _COMPACT_TIME.search(name)) and (match[3] or _URH.search(name)):
        return _time(match[1] + match[2], "%Y%m%d%H%M%S", utc=bool(match[3]))
    return None, None


def _time(text: str, pattern: str, *, utc: bool) -> tuple[datetime | None, str | None]:
    """The time, and the zone that had to be assumed for it."""
    try:
        time = datetime.strptime(text, pattern)
        return (time.replace(tzinfo=UTC), None) if utc else (time.astimezone(UTC), f"{_LOCAL} ({time.astimezone():%z})")
    except (ValueError, OverflowError, OSError):
        return None, None
