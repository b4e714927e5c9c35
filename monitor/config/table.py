"""Reading the values of a TOML table, so that every mistake names its key."""

import difflib
import math
import re
import unicodedata
from collections.abc import Callable, Collection, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NoReturn, TypeVar

from monitor.core.errors import InputError
from monitor.core.text import without_secrets
from monitor.core.units import FREQUENCY, Quantity, band_edges, format_hz, typed_hz
from monitor.schema.settings import Band

T = TypeVar("T")

_QUANTITY = re.compile(r"([+-]?[0-9]*\.?[0-9]+(?:e[+-]?[0-9]+)?)\s*([a-z]*)")

SECONDS = {"s": 1.0, "ms": 1e-3, "us": 1e-6, "min": 60.0, "h": 3600.0}
MEGABYTES = {"mb": 1.0, "kb": 1e-3, "gb": 1e3}
DECIBELS = {"db": 1.0, "dbfs": 1.0}


def _shown(value: Any) -> str:
    text = "a table" if isinstance(value, dict) else str(value).lower() if isinstance(value, bool) else repr(value)
    text = without_secrets(text)
    return text if len(text) <= 60 else text[:57] + "..."


@dataclass(frozen=True)
class Key:
    """How a key's value is read, and the field that takes it if that has another name."""

    read: Callable[["Table", str], Any]
    field: str | None = None


class Table:
    """Each reader returns None for a key that is not there."""

    def __init__(self, values: dict[str, Any], file: Path, prefix: str = "") -> None:
        self.values, self.file, self._prefix = values, file, prefix

    @property
    def name(self) -> str:
        return self._prefix.rstrip(".")

    def read(self, keys: Mapping[str, Key], outer: Collection[str] = ()) -> dict[str, Any]:
        """The value of each of these keys, by its field. Any other key is refused."""
        self.only(keys, outer)
        return {key.field or name: key.read(self, name) for name, key in keys.items()}

    def fail(self, key: str, problem: str) -> NoReturn:
        raise InputError(f"{self.file}: {(self._prefix + key).rstrip('.')}: {problem}")

    def only(self, keys: Collection[str], outer: Collection[str] = ()) -> None:
        """Refuse any other key. `outer` ones belong to the top of the file, and end up here if written lower down."""
        for key in self.values:
            if key in keys:
                continue
            if key in outer:
                self.fail(key, "This key belongs at the top of the file, above the first [section].")
            near = difflib.get_close_matches(key.lower(), keys, 1) or [each for each in keys if each in key.lower()]
            remedy = f"Did you mean {near[0]}?" if near else f"The keys here are {', '.join(keys)}."
            self.fail(key, f"There is no such key. {remedy}")

    def _get(self, key: str, types: tuple[type, ...], wanted: str) -> Any:
        value = self.values.get(key)
        if value is not None and type(value) not in types:
            self.fail(key, f"It is {_shown(value)}. Give {wanted}.")
        return value

    def checked(self, key: str, read: Callable[[], T]) -> T:
        """For readers that the command line shares, whose errors name an option."""
        try:
            return read()
        except InputError as error:
            self.fail(key, re.sub(r"--(?=[a-z])", "", str(error)))

    def text(self, key: str) -> str | None:
        """Empty text counts as none."""
        value: str = self._get(key, (str,), "text in quotes") or ""
        if any(unicodedata.category(character) == "Cc" for character in value):
            self.fail(key, f"It is {_shown(value)}. Give one line of text, and put a path with \\ in 'single quotes'.")
        return value.strip() or None

    def texts(self, key: str) -> tuple[str, ...]:
        value = self._get(key, (str, list), 'a name or a list of names, such as ["fsk", "ook"]')
        values = [] if value is None else [value] if isinstance(value, str) else value
        if value == [] or not all(isinstance(each, str) and each.strip() for each in values):
            self.fail(key, f'It is {_shown(value)}. Give a name or a list of names, such as ["fsk", "ook"].')
        return tuple(each.strip() for each in values)

    def flag(self, key: str) -> bool | None:
        value: bool | None = self._get(key, (bool,), "true or false, without quotes")
        return value

    def path(self, key: str) -> Path | None:
        """Relative to the file, since a service's working folder is anywhere."""
        text = self.text(key)
        try:
            return None if text is None else self.file.absolute().parent / Path(text).expanduser()
        except RuntimeError:
            self.fail(key, f"{text} begins with a home folder that does not exist. Give the whole path.")

    def number(self, key: str, low: float, high: float, units: dict[str, float] | None = None) -> float | None:
        """A number, which may also be text with one of the `units`."""
        wanted = f"a number from {low:g} to {high:g}"
        if (value := self._get(key, (int, float, str), wanted)) is None:
            return None
        scales = {"": 1.0, **(units or {})}
        match = _QUANTITY.fullmatch(str(value).strip().lower().replace("\u2212", "-"))
        number = float(match[1]) * scales[match[2]] if match and match[2] in scales else math.nan
        if not low <= number <= high:
            self.fail(key, f"It is {_shown(value)}. Give {wanted}.")
        return number

    def whole(self, key: str, low: int, high: int) -> int | None:
        number = self.number(key, low, high)
        if number is not None and number != int(number):
            self.fail(key, f"It is {number:g}. Give a whole number.")
        return None if number is None else int(number)

    def _hz(self, key: str, value: Any, quantity: Quantity = FREQUENCY) -> float:
        return self.checked(key, lambda: typed_hz(str(value), quantity))

    def frequency(self, key: str, quantity: Quantity) -> float | None:
        value = self._get(key, (int, float, str), 'a frequency, such as "433.92 MHz"')
        return None if value is None else self._hz(key, value, quantity)

    def band(self, key: str) -> Band | None:
        wanted = 'two frequencies, such as "433.05 to 434.79 MHz" or ["433.05 MHz", "434.79 MHz"]'
        if (value := self._get(key, (str, list), wanted)) is None:
            return None
        edges = self.checked(key, lambda: band_edges(value)) if isinstance(value, str) else value
        if len(edges) != 2:
            self.fail(key, f"It is {_shown(value)}. Give {wanted}.")
        low_hz, high_hz = (self._hz(key, edge) for edge in edges)
        if not 0 <= low_hz < high_hz:
            self.fail(key, f"It runs from {format_hz(low_hz)} to {format_hz(high_hz)}. Give the lower edge first.")
        return low_hz, high_hz

    def table(self, key: str) -> "Table":
        values = self._get(key, (dict,), f"a section that begins with [{self._prefix}{key}]")
        return Table(values or {}, self.file, f"{self._prefix}{key}.")

    def tables(self, key: str) -> list["Table"]:
        """Counted from 1 in messages, as a reader counts them."""
        wanted = f"sections that each begin with [[{key}]]"
        value = self._get(key, (list, dict), wanted)
        values = [value] if isinstance(value, dict) else value or []
        if not all(isinstance(each, dict) for each in values):
            self.fail(key, f"It is {_shown(value)}. Give {wanted}.")
        return [Table(each, self.file, f"{key}[{number}].") for number, each in enumerate(values, 1)]
