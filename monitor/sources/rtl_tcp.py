"""A client for rtl_tcp servers."""

import select
import socket
import struct

import msgspec

from monitor.core.errors import InputError
from monitor.formats.samples import parse_format
from monitor.schema.options import RadioState, SourceOptions
from monitor.sources.radio import DEFAULT_RATE_HZ, Chunk, SourceLost, host_and_port

DEFAULT_PORT = 1234
_TIMEOUT_S = 4.0
_GREETING_BYTES = 12
_FREQUENCY, _RATE, _MANUAL_GAIN, _GAIN, _PPM, _BIAS_TEE = 1, 2, 3, 4, 5, 14
_UNSUPPORTED = {
    "stage_gains_db": "gains by stage",
    "antenna": "--antenna",
    "channel": "--channel",
    "bandwidth_hz": "--bandwidth",
    "driver_settings": "--setting",
}


class RtlTcp:
    """The server acknowledges nothing, so `tuning` holds what was asked for."""

    sample_format = parse_format("cu8")
    format_is_certain = True
    # The server sends 131072 samples at a time, which take 0.58 s at the tuner's lowest rate.
    settle_s = 0.6
    in_flight_samples = 0

    def __init__(self, source: str, options: SourceOptions) -> None:
        address = host_and_port(source, DEFAULT_PORT)
        if options.format and parse_format(options.format) != self.sample_format:
            raise InputError("rtl_tcp always sends cu8. Leave out --format.")
        options = SourceOptions(sample_rate_hz=DEFAULT_RATE_HZ).merged(options)
        _commands(options)
        self.tuning = RadioState(sample_rate_hz=DEFAULT_RATE_HZ)
        self._buffer = memoryview(bytearray(1 << 18))
        try:
            self._socket = socket.create_connection(address, _TIMEOUT_S)
        except OSError as error:
            raise InputError(
                f"Cannot connect to {source}: {error.strerror or error}. Check that rtl_tcp is running there."
            ) from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._check_greeting(source)
        self.apply(options)

    def read(self, timeout_s: float) -> Chunk:
        if not select.select([self._socket], [], [], timeout_s)[0]:
            return Chunk()
        try:
            size = self._socket.recv_into(self._buffer)
        except OSError as error:
            raise SourceLost(f"the connection failed ({error.strerror or error})") from error
        if size == 0:
            raise SourceLost("the server closed the connection")
        return Chunk(self._buffer[:size])

    def apply(self, changes: SourceOptions) -> None:
        try:
            self._socket.sendall(b"".join(struct.pack(">BI", code, value) for code, value in _commands(changes)))
        except OSError as error:
            raise SourceLost(f"the connection failed ({error.strerror or error})") from error
        asked = changes.given() & {"sample_rate_hz", "center_hz", "gain", "ppm"}
        self.tuning = msgspec.structs.replace(self.tuning, **{name: getattr(changes, name) for name in asked})

    def close(self) -> None:
        self._socket.close()

    def _check_greeting(self, source: str) -> None:
        greeting = b""
        try:
            while len(greeting) < _GREETING_BYTES and (more := self._socket.recv(_GREETING_BYTES - len(greeting))):
                greeting += more
        except OSError as error:
            raise InputError(
                f"{source} sent no rtl_tcp greeting. Check the port, and that no other client is using the server."
            ) from error
        if len(greeting) < _GREETING_BYTES or not greeting.startswith(b"RTL0"):
            raise InputError(f"{source} does not answer as rtl_tcp does. Check the host and the port.")


def _commands(options: SourceOptions) -> list[tuple[int, int]]:
    for name, words in _UNSUPPORTED.items():
        if getattr(options, name):
            raise InputError(f"rtl_tcp has no command for {words}. Leave it out, or open the radio through SoapySDR.")
    commands = []
    if options.sample_rate_hz is not None:
        commands.append((_RATE, round(options.sample_rate_hz)))
    if options.ppm is not None:
        commands.append((_PPM, round(options.ppm) % 2**32))
    if options.center_hz is not None:
        commands.append((_FREQUENCY, round(options.center_hz)))
    if options.gain == "auto":
        commands.append((_MANUAL_GAIN, 0))
    elif options.gain is not None:
        commands += [(_MANUAL_GAIN, 1), (_GAIN, round(options.gain * 10) % 2**32)]
    if options.bias_tee is not None:
        commands.append((_BIAS_TEE, int(options.bias_tee)))
    if any(value >= 2**32 for _, value in commands):
        raise InputError("rtl_tcp cannot carry a frequency or rate over 4.29 GHz. Give a lower one.")
    return commands
