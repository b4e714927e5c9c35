"""Calls on one receive channel, with a driver's refusals turned into InputError."""

import re
from collections.abc import Sequence
from typing import Any

from monitor.core.errors import InputError
from monitor.sources.soapy.library import LOG_ERROR, RX, DriverError, Library

Ranges = tuple[tuple[float, float], ...]

_REFUSAL = re.compile(r"invalid|unable|fail|unsupported|error:", re.IGNORECASE)


class Channel:
    """Methods take a function's name after `SoapySDRDevice_`, and the arguments that follow the channel."""

    def __init__(self, library: Library, device: int, number: int) -> None:
        self._library = library
        self._device = device
        self._address = (device, RX, number)

    def get(self, name: str, *arguments: Any) -> Any:
        return self._library.call(name, *self._address, *arguments)

    def text(self, name: str) -> str:
        return self._library.text(name, *self._address)

    def strings(self, name: str) -> list[str]:
        return self._library.strings(name, *self._address)

    def ranges(self, name: str) -> Ranges:
        return self._library.ranges(name, *self._address)

    def set(self, what: str, name: str, *arguments: Any, remedy: str = "Give another value.") -> None:
        """`what` names the setting in the error."""
        self._write(what, name, (*self._address, *arguments), remedy)

    def setting_keys(self) -> list[str]:
        """Those of the device and those of the channel."""
        return self._library.keys("getSettingInfo", self._device) + self._own_keys()

    def write_setting(self, key: str, value: str) -> None:
        if key in self._own_keys():
            self.set(f"{key}={value}", "writeChannelSetting", key, value)
        else:
            self._write(f"{key}={value}", "writeSetting", (self._device, key, value), "Give another value.")

    def _own_keys(self) -> list[str]:
        return self._library.keys("getChannelSettingInfo", *self._address)

    def _write(self, what: str, name: str, arguments: tuple[Any, ...], remedy: str) -> None:
        """Some drivers refuse a value by throwing, and others only log it."""
        self._library.complaints.clear()
        try:
            self._library.call(name, *arguments)
        except DriverError as error:
            raise InputError(f"The radio refused {what} ({error}). {remedy}") from error
        for level, text in list(self._library.complaints):
            if level <= LOG_ERROR or _REFUSAL.search(text):
                raise InputError(f"The radio refused {what} ({text}). {remedy}")


def choose(name: str, choices: Sequence[str], what: str) -> str:
    """The driver's spelling of `name`. It would ignore any other in silence."""
    for choice in choices:
        if choice.lower() == name.lower():
            return choice
    remedy = f"Choose from {', '.join(choices)}." if choices else "It offers no choice; leave the option out."
    raise InputError(f"The radio has no {what} {name!r}. {remedy}")
