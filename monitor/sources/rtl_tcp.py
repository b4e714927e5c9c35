"""A client for rtl_tcp servers, and for SDRplay's rsp_tcp."""

import contextlib
import logging
import select
import socket
import struct

from msgspec.structs import replace

from monitor.core.errors import InputError
from monitor.core.units import format_hz
from monitor.formats.misread import misread_warning
from monitor.formats.samples import SampleFormat, parse_format
from monitor.schema.options import RadioState, SourceOptions
from monitor.sources.radio import DEFAULT_RATE_HZ, Chunk, SourceLost, host_and_port, usable_width_hz
from monitor.sources.rtl_tcp_servers import RSP_TCP, SERVERS, Server

DEFAULT_PORT = 1234
# The R820T and the E4000 both have a step here. The E4000 ignores a gain between its steps.
DEFAULT_GAIN_DB = 29.0
_TIMEOUT_S = 4.0
_GREETING = struct.Struct(">4sII")
# `rsp_tcp -E` goes on with 45 more bytes, of which only the sample format matters here.
_RSP_MAGIC, _RSP_GREETING = b"RSP0", struct.Struct(">20xI21x")
_CU8, _CS16 = parse_format("cu8"), parse_format("cs16")
_RSP_FORMATS = {1: _CU8, 2: _CS16}
_PROBE_BYTES = 1 << 15
_HIGHEST_HZ = 2**32 - 1
_FREQUENCY, _RATE, _MANUAL_GAIN, _GAIN, _PPM, _BIAS_TEE = 1, 2, 3, 4, 5, 14
_UNSUPPORTED = {
    "stage_gains_db": "gains by stage",
    "antenna": "--antenna",
    "channel": "--channel",
    "driver_settings": "--setting",
}

logger = logging.getLogger(__name__)


class RtlTcp:
    """The server acknowledges nothing, so `tuning` holds what was sent."""

    # The server sends 131072 samples at a time, which take 0.58 s at the tuner's lowest rate.
    settle_s = 0.6
    in_flight_samples = 0
    hop_s: float | None = None

    def __init__(self, source: str, options: SourceOptions) -> None:
        address = host_and_port(source, DEFAULT_PORT)
        stated = parse_format(options.format) if options.format else None
        if stated not in (None, _CU8, _CS16):
            raise InputError("An rtl_tcp server sends cu8, or cs16 if it is rsp_tcp -b 16. Leave out --format.")
        self._options = SourceOptions(sample_rate_hz=DEFAULT_RATE_HZ, gain=DEFAULT_GAIN_DB).merged(options)
        _commands(self._options)
        self._buffer = memoryview(bytearray(1 << 18))
        self._unread = b""
        try:
            self._socket = socket.create_connection(address, _TIMEOUT_S)
        except OSError as error:
            raise InputError(
                f"Cannot connect to {source}: {error.strerror or error}. Check that rtl_tcp is running there."
            ) from error
        self._socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        self._server, announced = self._read_greeting(source)
        if announced and stated not in (None, announced):
            raise InputError(f"{source} sends {announced.name}. Leave out --format.")
        self.apply(self._options)
        self.sample_format = announced or stated or self._probe_format()
        self.format_is_certain = announced is not None or (
            self.sample_format == _CU8 and not self._server.may_send_cs16
        )

    def read(self, timeout_s: float) -> Chunk:
        size, sample_bytes = len(self._unread), self.sample_format.sample_bytes
        self._buffer[:size] = self._unread
        while size < sample_bytes and select.select([self._socket], [], [], timeout_s)[0]:
            try:
                received = self._socket.recv_into(self._buffer[size:])
            except OSError as error:
                raise SourceLost(f"the connection failed ({error.strerror or error})") from error
            if received == 0:
                raise SourceLost("the server closed the connection")
            size += received
        whole = size - size % sample_bytes
        self._unread = bytes(self._buffer[whole:size])
        return Chunk(self._buffer[:whole])

    def prepare_to_hop(self) -> None:
        """The server's buffers are its own."""

    def hop(self, center_hz: float) -> None:
        self._command(SourceOptions(center_hz=center_hz))

    def apply(self, changes: SourceOptions) -> None:
        server = self._server
        if server.gain_range_db and changes.gain is not None and changes.gain != "auto":
            # rsp_tcp would read a negative gain as its highest.
            changes = replace(changes, gain=min(max(changes.gain, server.gain_range_db[0]), server.gain_range_db[1]))
        self._command(changes)
        _warn_if_out_of_reach(changes.center_hz, server)
        sent = self._options = self._options.merged(changes)
        rate_hz = sent.sample_rate_hz or DEFAULT_RATE_HZ
        filter_hz = server.filter_hz(rate_hz)
        passed_hz = min(filter_hz or rate_hz, sent.bandwidth_hz or rate_hz)
        self.tuning = RadioState(
            sample_rate_hz=rate_hz,
            center_hz=sent.center_hz,
            gain=sent.gain,
            bandwidth_hz=filter_hz,
            ppm=sent.ppm,
            usable_hz=usable_width_hz(rate_hz, passed_hz, server.usable_share, sent.bandwidth_hz),
            gain_range_db=server.gain_range_db,
            center_ranges_hz=(server.center_range_hz or (0, _HIGHEST_HZ),),
        )

    def close(self) -> None:
        self._socket.close()

    def _command(self, changes: SourceOptions) -> None:
        try:
            self._socket.sendall(b"".join(struct.pack(">BI", code, value) for code, value in _commands(changes)))
        except OSError as error:
            raise SourceLost(f"the connection failed ({error.strerror or error})") from error

    def _peek(self, size: int) -> bytes:
        """The next `size` bytes, or as many as come before silence or the end. `read` still gets them."""
        with contextlib.suppress(OSError):
            while len(self._unread) < size and (more := self._socket.recv(size - len(self._unread))):
                self._unread += more
        return self._unread

    def _take(self, size: int) -> bytes:
        data, self._unread = self._peek(size), b""
        return data

    def _read_greeting(self, source: str) -> tuple[Server, SampleFormat | None]:
        """The kind of server, and its sample format if it names one."""
        if not (greeting := self._take(_GREETING.size)):
            raise InputError(
                f"{source} sent no rtl_tcp greeting. Check the port, and that no other client is using the server."
            )
        if len(greeting) < _GREETING.size or not greeting.startswith(b"RTL0"):
            raise InputError(f"{source} does not answer as rtl_tcp does. Check the host and the port.")
        if self._peek(len(_RSP_MAGIC)) != _RSP_MAGIC:
            return SERVERS.get(_GREETING.unpack(greeting)[1:], Server()), None
        more = self._take(_RSP_GREETING.size)
        if len(more) < _RSP_GREETING.size or (code := _RSP_GREETING.unpack(more)[0]) not in _RSP_FORMATS:
            raise InputError(f"{source} names no known sample format. Start rsp_tcp with -b 8 or -b 16.")
        return RSP_TCP, _RSP_FORMATS[code]

    def _probe_format(self) -> SampleFormat:
        """Without -E, only its samples show that rsp_tcp was started with -b 16."""
        if not self._server.may_send_cs16:
            return _CU8
        probe = self._peek(_PROBE_BYTES)
        return _CS16 if misread_warning(probe, _CU8) and not misread_warning(probe, _CS16) else _CU8


def _warn_if_out_of_reach(center_hz: float | None, server: Server) -> None:
    if center_hz is not None and server.center_range_hz:
        low_hz, high_hz = server.center_range_hz
        if not low_hz <= center_hz <= high_hz:
            logger.warning(
                "The server's tuner reaches %s to %s. At %s it hears nothing, unless it samples directly or converts.",
                *map(format_hz, (low_hz, high_hz, center_hz)),
            )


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
    if any(value > _HIGHEST_HZ for _, value in commands):
        raise InputError("rtl_tcp cannot carry a frequency or rate over 4.29 GHz. Give a lower one.")
    return commands
