"""The small files that lie beside a recording and describe it."""

from pathlib import Path

from monitor.core.errors import InputError
from monitor.core.units import parse_hz
from monitor.formats.layout import Facts

_PORTAPACK_SUFFIXES = (".c8", ".c16")
_MAX_SIDE_BYTES = 4096


def partner(path: Path, suffix: str) -> Path | None:
    """The other file of a pair, with its extension in lower or upper case."""
    candidates = (path.with_suffix(suffix), path.with_suffix(suffix.upper()))
    return next((candidate for candidate in candidates if candidate.is_file()), None)


def read_side_file(path: Path) -> Facts:
    """A PortaPack writes `sample_rate=` and `center_frequency=`, in hertz, to a .TXT beside each capture."""
    side = partner(path, ".txt") if path.suffix.lower() in _PORTAPACK_SUFFIXES else None
    if side is None:
        return Facts("no side file")
    with side.open(encoding="utf-8-sig", errors="replace") as file:
        lines = (line.partition("=") for line in file.read(_MAX_SIDE_BYTES).splitlines())
    values = {key.strip().lower(): value for key, _, value in lines}

    def hertz(key: str) -> float | None:
        try:
            return (parse_hz(values[key]) or None) if key in values else None
        except InputError as error:
            raise InputError(f"{key} in {side}: {error}") from None

    return Facts("the .TXT side file", None, hertz("sample_rate"), hertz("center_frequency"))
