"""A SoapySDR device as a radio. The driver's return codes stop here."""

import contextlib
import time
from ctypes import byref, c_double, c_int, c_longlong, c_size_t, c_void_p
from dataclasses import replace

import numpy as np

from monitor.core.errors import InputError
from monitor.formats.samples import SampleFormat, parse_format
from monitor.schema.options import SourceOptions, check_rate
from monitor.sources.radio import Chunk, SourceLost
from monitor.sources.soapy import library as soapy
from monitor.sources.soapy.channel import Channel
from monitor.sources.soapy.controls import Controls
from monitor.sources.soapy.drivers import driver_for
from monitor.sources.soapy.library import RX, DriverError, Library
from monitor.sources.soapy.settings import BIAS_TEE_KEYS, is_on
from monitor.sources.soapy.timestamps import Timestamps

_READABLE_FORMATS = ("CS8", "CU8", "CS16", "CS32", "CF32")
_MAX_READ_SAMPLES = 1 << 20
_READ_S = 0.01
_MAX_ERRORS_IN_A_ROW = 20


class SoapyRadio:
    format_is_certain = True
    settle_s = 0.05

    def __init__(self, source: str, options: SourceOptions) -> None:
        arguments = _arguments(source)
        self._library = Library()
        drivers = self._library.drivers()
        if arguments["driver"] not in drivers:
            installed = f"It has {', '.join(drivers)}." if drivers else "It has none."
            raise InputError(f"SoapySDR has no driver {arguments['driver']!r}. {installed} {soapy.INSTALL_DRIVER}")
        # What a driver reports before it is tuned is a guess, or what the last program left.
        if options.center_hz is None and not options.scan_hz:
            raise InputError(f"{source} needs a frequency to tune to. Give one, such as --center 433.92M.")
        try:
            self._device = self._library.call("makeStrArgs", ",".join(map("=".join, arguments.items())))
        except DriverError as error:
            raise InputError(
                f"Cannot open {source} ({error}). Check that the radio is plugged in and that no other program has it; "
                "`bandwatch devices` lists radios."
            ) from error
        self._stream: int | None = None
        self._hop_stream_arguments: dict[str, str] = {}
        self._errors_in_a_row = self._sequence_errors = 0
        # A bias tee stays on after the program that switched it on has gone.
        default = SourceOptions(bias_tee=any(is_on(arguments.get(key, "")) for key in BIAS_TEE_KEYS))
        try:
            self._start(arguments, default.merged(options))
        except (DriverError, InputError) as error:
            self.close()
            if isinstance(error, InputError):
                raise
            raise InputError(f"Cannot start {source} ({error}). Check its settings, or plug it in again.") from error

    def read(self, timeout_s: float) -> Chunk:
        flags, time_ns = c_int(0), c_longlong(0)
        try:
            count = self._library.call(
                "readStream",
                *(self._device, self._stream, self._pointers, self._read_samples),
                *(byref(flags), byref(time_ns), round(timeout_s * 1e6)),
            )
        except DriverError as error:
            raise SourceLost(f"the driver failed ({error})") from error
        if count > 0:
            self._errors_in_a_row = 0
            lost = self._timestamps.lost_before(time_ns.value if flags.value & soapy.HAS_TIME else None, count)
            is_spliced = self._library.sequence_errors != self._sequence_errors
            self._sequence_errors = self._library.sequence_errors
            return Chunk(self._buffer.data[: count * self.sample_format.sample_bytes], lost > 0 or is_spliced, lost)
        if count == soapy.OVERFLOW:
            return Chunk(gap=True)
        # Some drivers return at once when they have nothing, which would spin a core.
        time.sleep(min(timeout_s, 0.001))
        if count in (0, soapy.TIMEOUT):
            return Chunk()
        self._errors_in_a_row += 1
        if self._errors_in_a_row >= _MAX_ERRORS_IN_A_ROW:
            raise SourceLost(f"the driver keeps reporting {self._library.error_name(count)}")
        return Chunk(gap=True)

    def apply(self, changes: SourceOptions) -> None:
        if changes.channel not in (None, self._channel):
            raise InputError("The channel cannot change while the radio runs. Open it again with --channel.")
        try:
            if pause := self._controls.needs_pause(changes):
                self._library.call("deactivateStream", self._device, self._stream, 0, 0)
            try:
                self._controls.change(changes, paused=pause)
            finally:
                self._read_back()
                if pause:
                    self._activate()
        except DriverError as error:
            raise SourceLost(f"the driver failed during a retune ({error})") from error

    def prepare_to_hop(self) -> None:
        if not (arguments := self._hop_stream_arguments):
            return
        self._hop_stream_arguments = {}
        try:
            self._library.call("deactivateStream", self._device, self._stream, 0, 0)
            stream, self._stream = self._stream, None
            self._library.call("closeStream", self._device, stream)
            self._set_up_stream(arguments)
        except DriverError as error:
            raise SourceLost(f"the driver failed as a scan began ({error})") from error

    def hop(self, center_hz: float) -> None:
        self._controls.hop(center_hz)

    def close(self) -> None:
        calls: list[tuple[object, ...]] = [("unmake", self._device)]
        if self._stream is not None:
            calls[:0] = [
                ("deactivateStream", self._device, self._stream, 0, 0),
                ("closeStream", self._device, self._stream),
            ]
        for name, *arguments in calls:
            # An unplugged radio fails these, and each later one still frees something.
            with contextlib.suppress(DriverError):
                self._library.call(str(name), *arguments)

    def _start(self, arguments: dict[str, str], options: SourceOptions) -> None:
        self._channel = options.channel or 0
        channels = self._library.call("getNumChannels", self._device, RX)
        if self._channel >= max(channels, 1):
            raise InputError(f"The radio has {channels} receive channel(s), counted from 0. Give a lower --channel.")
        keys = (self._library.text(name, self._device) for name in ("getDriverKey", "getHardwareKey"))
        driver = driver_for(arguments, *keys)
        self._controls = Controls(Channel(self._library, self._device, self._channel), driver, options)
        # Behind SoapyRemote, samples also queue on the network.
        self.hop_s = None if arguments["driver"] == "remote" else driver.hop_s
        self._hop_stream_arguments = dict(driver.hop_stream_arguments)
        self._set_up_stream({})

    def _set_up_stream(self, arguments: dict[str, str]) -> None:
        format_name, self.sample_format = self._native_format()
        channel, kwargs = c_size_t(self._channel), soapy.as_kwargs(arguments)
        self._stream = self._library.call(
            "setupStream", self._device, RX, format_name, byref(channel), 1, byref(kwargs)
        )
        self.in_flight_samples = min(self._library.call("getStreamMTU", self._device, self._stream), _MAX_READ_SAMPLES)
        self._buffer = np.empty(_MAX_READ_SAMPLES * self.sample_format.sample_bytes, np.uint8)
        self._pointers = (c_void_p * 1)(self._buffer.ctypes.data)
        self._read_back()
        self._activate()

    def _native_format(self) -> tuple[str, SampleFormat]:
        channel = (self._device, RX, self._channel)
        full_scale = c_double(0)
        name = self._library.text("getNativeStreamFormat", *channel, byref(full_scale))
        if name not in _READABLE_FORMATS or name not in self._library.strings("getStreamFormats", *channel):
            return "CF32", parse_format("cf32")
        sample_format = parse_format(name)
        return name, replace(sample_format, full_scale=full_scale.value) if full_scale.value > 0 else sample_format

    def _read_back(self) -> None:
        self.tuning = self._controls.read_back()
        rate_hz = self.tuning.sample_rate_hz
        check_rate(rate_hz, "the radio")
        self._read_samples = min(max(self.in_flight_samples, round(rate_hz * _READ_S), 1), _MAX_READ_SAMPLES)
        self._timestamps = Timestamps(rate_hz, proof_samples=4 * self._read_samples)

    def _activate(self) -> None:
        if code := self._library.call("activateStream", self._device, self._stream, 0, 0, 0):
            raise DriverError(f"activateStream gave {self._library.error_name(code)}")
        self._controls.confirm()


def _arguments(source: str) -> dict[str, str]:
    pairs = (item.partition("=") for item in source.partition(":")[2].lstrip("/").split(","))
    arguments = {key.strip(): value.strip() for key, _, value in pairs if key.strip()}
    # With no driver named, SoapySDR asks every one, and some of them search the network.
    if not arguments.get("driver"):
        raise InputError(
            f"{source} names no driver. Write it like soapy:driver=rtlsdr; `bandwatch devices` lists radios."
        )
    return arguments
