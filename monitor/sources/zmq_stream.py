"""Samples from GNU Radio's ZMQ PUB Sink."""

import struct

import zmq

from monitor.core.errors import InputError
from monitor.schema.options import RadioState, SourceOptions
from monitor.sources.radio import Chunk, host_and_port, stated_rate_and_format

MAX_MESSAGE_BYTES = 64 << 20
_QUEUED_MESSAGES = 256
_TAG_HEADER = struct.Struct("<HBQQ")
_TAGS_FAULT = "The ZeroMQ sender puts tag headers among its samples. Set Pass Tags to No in its ZMQ PUB Sink."


class ZmqStream:
    """ZeroMQ reconnects by itself. Each lost connection is a gap."""

    format_is_certain = False
    settle_s = 0.0
    in_flight_samples = 0

    def __init__(self, source: str, options: SourceOptions) -> None:
        host, port = host_and_port(source)
        rate_hz, self.sample_format = stated_rate_and_format(source, options, "cf32")
        self.tuning = RadioState(sample_rate_hz=rate_hz, center_hz=options.center_hz)
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.SUB)
        self._socket.subscribe(b"")
        self._socket.maxmsgsize = MAX_MESSAGE_BYTES
        self._socket.rcvhwm = _QUEUED_MESSAGES
        self._socket.ipv6 = ":" in host
        # A sender that loses power never closes its connection.
        self._socket.tcp_keepalive = 1
        self._socket.tcp_keepalive_idle = self._socket.tcp_keepalive_intvl = 2
        self._socket.tcp_keepalive_cnt = 3
        self._disconnections = self._socket.get_monitor_socket(zmq.EVENT_DISCONNECTED)
        self._poller = zmq.Poller()
        self._poller.register(self._socket, zmq.POLLIN)
        self._poller.register(self._disconnections, zmq.POLLIN)
        try:
            self._socket.connect(f"tcp://[{host}]:{port}" if ":" in host else f"tcp://{host}:{port}")
        except zmq.ZMQError as error:
            raise InputError(f"Cannot connect to {source}: {error}. Check the host and the port.") from error

    def read(self, timeout_s: float) -> Chunk:
        ready = dict(self._poller.poll(round(timeout_s * 1000)))
        if self._socket in ready:
            # A key, if the sender has one, is a frame before the samples.
            data = self._socket.recv_multipart()[-1]
            return Chunk(fault=_TAGS_FAULT) if _has_tag_header(data) else Chunk(data)
        if self._disconnections in ready:
            self._disconnections.recv_multipart()
            return Chunk(gap=True)
        return Chunk()

    def apply(self, changes: SourceOptions) -> None:
        raise InputError("A ZeroMQ stream cannot be tuned. Change the settings in its flowgraph.")

    def close(self) -> None:
        self._context.destroy(linger=0)


def _has_tag_header(data: bytes) -> bool:
    if len(data) < _TAG_HEADER.size:
        return False
    magic, version, _, tags = _TAG_HEADER.unpack_from(data)
    return bool((magic, version) == (0x5FF0, 1) and tags < len(data))
