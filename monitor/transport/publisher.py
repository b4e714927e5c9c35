"""The ZeroMQ socket that a run's messages and frames leave by."""

import errno
import socket
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Self

import zmq

from monitor.core.errors import InputError
from monitor.core.folders import locked
from monitor.schema import frames, messages
from monitor.schema.messages import Message
from monitor.schema.settings import DEFAULT_ENDPOINT

QUEUE_LIMIT = 4000
"""For each subscriber. Beyond it ZeroMQ drops the newest, which the subscriber counts from the holes in `seq`."""

_SETTLE_S = 0.25
_LINGER_MS = 2000
_LONGEST_SUBSCRIPTION = 1024


class Publisher:
    def __init__(self, endpoints: Sequence[str]) -> None:
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.XPUB)
        self._socket.sndhwm = QUEUE_LIMIT
        self._socket.maxmsgsize = _LONGEST_SUBSCRIPTION
        self._subscriptions: set[bytes] = set()
        self.endpoints: list[str] = []
        for endpoint in endpoints:
            try:
                self._bind(endpoint)
            except (zmq.ZMQError, OSError) as error:
                self.close()
                raise InputError(_explain(endpoint, error.errno or errno.EINVAL)) from None
            self.endpoints.append(self._socket.getsockopt_string(zmq.LAST_ENDPOINT))

    def send(self, message: Message) -> None:
        self._socket.send_multipart([messages.topic(message).encode(), messages.encode(message)])

    def send_frame(self, frame: frames.Frame) -> None:
        self._socket.send_multipart([frames.TOPIC.encode(), frames.encode(frame)])

    def send_other(self, topic: str, payload: bytes) -> None:
        self._socket.send_multipart([topic.encode(), payload])

    def wants_frames(self) -> bool:
        self._read_subscriptions(0)
        return any(frames.TOPIC.encode().startswith(prefix) for prefix in self._subscriptions)

    def wait_for_subscriber(self, stopped: Callable[[], bool]) -> None:
        while not self._subscriptions and not stopped():
            self._read_subscriptions(100)
        # A subscriber's topics arrive one at a time, and nothing says which is its last.
        time.sleep(_SETTLE_S)

    def close(self) -> None:
        """Gives what is queued two seconds to leave."""
        self._context.destroy(linger=_LINGER_MS)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _bind(self, endpoint: str) -> None:
        """ZeroMQ deletes whatever is at an `ipc://` path before it binds there, even another run's socket."""
        # A name that begins with @ is no file, and the system itself refuses a second socket of that name.
        if not endpoint.startswith("ipc://") or endpoint.startswith("ipc://@"):
            self._socket.bind(endpoint)
            return
        path = Path(endpoint.removeprefix("ipc://"))
        # Without the lock, two runs that start together would both find the path free.
        with locked(path.parent):
            if path.exists() and not path.is_socket():
                raise zmq.ZMQError(errno.EEXIST)
            if path.exists() and _is_listening(path):
                raise zmq.ZMQError(errno.EADDRINUSE)
            self._socket.bind(endpoint)

    def _read_subscriptions(self, timeout_ms: int) -> None:
        while self._socket.poll(timeout_ms):
            event = self._socket.recv()
            if event[:1] == b"\x01":
                self._subscriptions.add(event[1:])
            elif event[:1] == b"\x00":
                self._subscriptions.discard(event[1:])
            timeout_ms = 0


def _is_listening(path: Path) -> bool:
    """False for the socket that a killed run has left behind."""
    with socket.socket(socket.AF_UNIX) as probe:
        probe.setblocking(False)
        return probe.connect_ex(str(path)) not in (errno.ECONNREFUSED, errno.ENOENT)


def _explain(endpoint: str, code: int) -> str:
    if code == errno.EADDRINUSE:
        what, form = ("path", "ipc://PATH") if endpoint.startswith("ipc://") else ("port", "tcp://127.0.0.1:PORT")
        return (
            f"{endpoint} is already in use, perhaps by another bandwatch. "
            f"Stop that program, or choose another {what} with --publish {form}."
        )
    return (
        f"Cannot publish on {endpoint}: {zmq.strerror(code)}. "
        f"Give --publish an address of this machine, such as {DEFAULT_ENDPOINT}."
    )
