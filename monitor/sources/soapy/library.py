"""The receiving half of SoapySDR 0.8's C API. Nothing here can transmit.

The Python binding is not on PyPI and is tied to the system's interpreter, so this uses ctypes.
"""

import ctypes
import ctypes.util
import logging
from collections import deque
from ctypes import POINTER, byref, c_bool, c_char_p, c_double, c_int, c_long, c_longlong, c_size_t, c_void_p
from typing import Any

from monitor.core.errors import InputError

RX = 1
HAS_TIME = 1 << 2
TIMEOUT, STREAM_ERROR, CORRUPTION, OVERFLOW = -1, -2, -3, -4
LOG_ERROR, LOG_WARNING, LOG_STREAM_STATUS = 3, 4, 9

INSTALL_DRIVER = (
    "Install the driver for your radio: on Debian or Ubuntu, "
    "sudo apt install soapysdr-module-rtlsdr (or -hackrf, -airspy, -uhd, or -all)."
)

logger = logging.getLogger(__name__)


class DriverError(Exception):
    """A call failed. The text is the driver's own."""


class Range(ctypes.Structure):
    _fields_ = (("minimum", c_double), ("maximum", c_double), ("step", c_double))


class _Kwargs(ctypes.Structure):
    _fields_ = (("size", c_size_t), ("keys", POINTER(c_char_p)), ("values", POINTER(c_char_p)))


class _ArgInfo(ctypes.Structure):
    _fields_ = (
        *((name, c_char_p) for name in ("key", "value", "name", "description", "units")),
        ("type", c_int),
        ("range", Range),
        ("option_count", c_size_t),
        ("options", c_void_p),
        ("option_names", c_void_p),
    )


_LogHandler = ctypes.CFUNCTYPE(None, c_int, c_char_p)
_CHANNEL = (c_void_p, c_int, c_size_t)
_LENGTH = POINTER(c_size_t)
_STRINGS = POINTER(c_char_p)

# Result type, then argument types. A c_void_p that stands for a returned string is ours to free.
_SIGNATURES: dict[str, tuple[Any, ...]] = {
    "_free": (None, c_void_p),
    "_errToStr": (c_char_p, c_int),
    "_registerLogHandler": (None, _LogHandler),
    "_loadModules": (None,),
    "_listModules": (_STRINGS, _LENGTH),
    "_getLoaderResult": (_Kwargs, c_char_p),
    "Strings_clear": (None, POINTER(_STRINGS), c_size_t),
    "Kwargs_clear": (None, POINTER(_Kwargs)),
    "KwargsList_clear": (None, POINTER(_Kwargs), c_size_t),
    "ArgInfoList_clear": (None, POINTER(_ArgInfo), c_size_t),
    "Device_lastStatus": (c_int,),
    "Device_lastError": (c_char_p,),
    "Device_enumerateStrArgs": (POINTER(_Kwargs), c_char_p, _LENGTH),
    "Device_makeStrArgs": (c_void_p, c_char_p),
    "Device_unmake": (c_int, c_void_p),
    "Device_getDriverKey": (c_void_p, c_void_p),
    "Device_getHardwareKey": (c_void_p, c_void_p),
    "Device_getNumChannels": (c_size_t, c_void_p, c_int),
    "Device_getNativeStreamFormat": (c_void_p, *_CHANNEL, POINTER(c_double)),
    "Device_getStreamFormats": (_STRINGS, *_CHANNEL, _LENGTH),
    "Device_setupStream": (c_void_p, c_void_p, c_int, c_char_p, POINTER(c_size_t), c_size_t, c_void_p),
    "Device_closeStream": (c_int, c_void_p, c_void_p),
    "Device_getStreamMTU": (c_size_t, c_void_p, c_void_p),
    "Device_activateStream": (c_int, c_void_p, c_void_p, c_int, c_longlong, c_size_t),
    "Device_deactivateStream": (c_int, c_void_p, c_void_p, c_int, c_longlong),
    "Device_readStream": (
        *(c_int, c_void_p, c_void_p, POINTER(c_void_p)),
        *(c_size_t, POINTER(c_int), POINTER(c_longlong), c_long),
    ),
    "Device_listAntennas": (_STRINGS, *_CHANNEL, _LENGTH),
    "Device_setAntenna": (c_int, *_CHANNEL, c_char_p),
    "Device_getAntenna": (c_void_p, *_CHANNEL),
    "Device_hasFrequencyCorrection": (c_bool, *_CHANNEL),
    "Device_setFrequencyCorrection": (c_int, *_CHANNEL, c_double),
    "Device_getFrequencyCorrection": (c_double, *_CHANNEL),
    "Device_listGains": (_STRINGS, *_CHANNEL, _LENGTH),
    "Device_hasGainMode": (c_bool, *_CHANNEL),
    "Device_setGainMode": (c_int, *_CHANNEL, c_bool),
    "Device_getGainMode": (c_bool, *_CHANNEL),
    "Device_setGain": (c_int, *_CHANNEL, c_double),
    "Device_getGain": (c_double, *_CHANNEL),
    "Device_getGainRange": (Range, *_CHANNEL),
    "Device_setGainElement": (c_int, *_CHANNEL, c_char_p, c_double),
    "Device_getGainElement": (c_double, *_CHANNEL, c_char_p),
    "Device_getGainElementRange": (Range, *_CHANNEL, c_char_p),
    "Device_setFrequency": (c_int, *_CHANNEL, c_double, POINTER(_Kwargs)),
    "Device_listFrequencies": (_STRINGS, *_CHANNEL, _LENGTH),
    "Device_getFrequencyComponent": (c_double, *_CHANNEL, c_char_p),
    "Device_getFrequency": (c_double, *_CHANNEL),
    "Device_getFrequencyRange": (POINTER(Range), *_CHANNEL, _LENGTH),
    "Device_setSampleRate": (c_int, *_CHANNEL, c_double),
    "Device_getSampleRate": (c_double, *_CHANNEL),
    "Device_getSampleRateRange": (POINTER(Range), *_CHANNEL, _LENGTH),
    "Device_setBandwidth": (c_int, *_CHANNEL, c_double),
    "Device_getBandwidth": (c_double, *_CHANNEL),
    "Device_getBandwidthRange": (POINTER(Range), *_CHANNEL, _LENGTH),
    "Device_getSettingInfo": (POINTER(_ArgInfo), c_void_p, _LENGTH),
    "Device_writeSetting": (c_int, c_void_p, c_char_p, c_char_p),
    "Device_getChannelSettingInfo": (POINTER(_ArgInfo), *_CHANNEL, _LENGTH),
    "Device_writeChannelSetting": (c_int, *_CHANNEL, c_char_p, c_char_p),
}


class Library:
    """The loaded library and its drivers. Methods take a function's name after `SoapySDRDevice_`.

    Attributes:
        complaints: The latest warnings and errors that drivers logged, as (level, text).
        sequence_errors: How often SoapyRemote has missed datagrams, which it tells only by logging `S`.
    """

    def __init__(self) -> None:
        library = _load()
        self._functions = {name: getattr(library, "SoapySDR" + name) for name in _SIGNATURES}
        for name, (result, *arguments) in _SIGNATURES.items():
            self._functions[name].restype, self._functions[name].argtypes = result, arguments
        self.complaints: deque[tuple[int, str]] = deque(maxlen=16)
        self.sequence_errors = 0
        self._handler = _LogHandler(self._on_log)
        self._functions["_registerLogHandler"](self._handler)
        self._functions["_loadModules"]()

    def drivers(self) -> list[str]:
        """The names of the drivers whose modules loaded."""
        length = c_size_t()
        names: list[str] = []
        for path in self._take_strings(self._functions["_listModules"](byref(length)), length.value):
            result = self._functions["_getLoaderResult"](path.encode())
            names += [name for name, error in _as_dict(result).items() if name and not error]
            self._functions["Kwargs_clear"](byref(result))
        return sorted(set(names))

    def enumerate(self, arguments: str) -> list[dict[str, str]]:
        length = c_size_t()
        found = self.call("enumerateStrArgs", arguments, byref(length))
        devices = [_as_dict(found[index]) for index in range(length.value)]
        self._functions["KwargsList_clear"](found, length)
        return devices

    def call(self, name: str, *arguments: Any) -> Any:
        """Raises DriverError if the driver threw."""
        result = self._functions["Device_" + name](
            *(each.encode() if isinstance(each, str) else each for each in arguments)
        )
        # The next call clears the error, so it is read at once.
        if self._functions["Device_lastStatus"]():
            raise DriverError(_text(self._functions["Device_lastError"]()) or f"{name} failed")
        return result

    def text(self, name: str, *arguments: Any) -> str:
        pointer = self.call(name, *arguments)
        text = _text(ctypes.cast(pointer, c_char_p).value)
        self._functions["_free"](pointer)
        return text

    def strings(self, name: str, *arguments: Any) -> list[str]:
        length = c_size_t()
        return self._take_strings(self.call(name, *arguments, byref(length)), length.value)

    def ranges(self, name: str, *arguments: Any) -> tuple[tuple[float, float], ...]:
        length = c_size_t()
        found = self.call(name, *arguments, byref(length))
        ranges = tuple((found[index].minimum, found[index].maximum) for index in range(length.value))
        self._functions["_free"](found)
        return ranges

    def keys(self, name: str, *arguments: Any) -> list[str]:
        length = c_size_t()
        found = self.call(name, *arguments, byref(length))
        keys = [_text(found[index].key) for index in range(length.value)]
        self._functions["ArgInfoList_clear"](found, length)
        return keys

    def error_name(self, code: int) -> str:
        return _text(self._functions["_errToStr"](code))

    def _take_strings(self, pointer: Any, length: int) -> list[str]:
        strings = [_text(pointer[index]) for index in range(length)]
        self._functions["Strings_clear"](byref(pointer), length)
        return strings

    def _on_log(self, level: int, message: bytes | None) -> None:
        if level <= LOG_WARNING:
            self.complaints.append((level, _text(message)))
            logger.warning("SoapySDR: %s", _text(message))
        elif level == LOG_STREAM_STATUS and _text(message) == "S":
            self.sequence_errors += 1


def as_kwargs(values: dict[str, str]) -> _Kwargs:
    strings = c_char_p * len(values)
    return _Kwargs(len(values), strings(*map(str.encode, values)), strings(*map(str.encode, values.values())))


def _load() -> ctypes.CDLL:
    path = ctypes.util.find_library("SoapySDR")
    if path is None:
        raise InputError(
            "The SoapySDR library is not installed. Install it with your radio's driver: on Debian or Ubuntu, "
            "sudo apt install libsoapysdr0.8 soapysdr-module-rtlsdr; on macOS, brew install soapyrtlsdr."
        )
    try:
        library = ctypes.CDLL(path)
    except OSError as error:
        raise InputError(f"The SoapySDR library does not load ({error}). Install it again.") from error
    library.SoapySDR_getAPIVersion.restype = c_char_p
    version = _text(library.SoapySDR_getAPIVersion())
    if tuple(map(int, version.split(".")[:2])) < (0, 8):
        raise InputError(f"SoapySDR {version} is too old. Install version 0.8 or newer.")
    return library


def _text(value: bytes | None) -> str:
    return (value or b"").decode(errors="replace").strip()


def _as_dict(kwargs: _Kwargs) -> dict[str, str]:
    return {_text(kwargs.keys[index]): _text(kwargs.values[index]) for index in range(kwargs.size)}
