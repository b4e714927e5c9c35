"""What the supervisor and the capture process say to each other: JSON lines over a socket pair."""

import select
import socket
import threading
from collections import deque
from typing import Generic, TypeVar

import msgspec

from monitor.capture.plan import Plan
from monitor.schema.options import RadioState, SourceOptions


class _Tagged(msgspec.Struct, frozen=True, tag=True):
    pass


class Open(_Tagged, frozen=True):
    """Open a source and write its blocks to the ring. `origin_s` is the monotonic clock at stream time 0, if begun."""

    source: str
    options: SourceOptions
    ring_descriptor: int
    slots: int
    slot_samples: int
    origin_s: float | None
    parked_hz: float | None = None


class Tune(_Tagged, frozen=True):
    """`scan_hz` starts a scan, or lets it go on. During one, `center_hz` parks it."""

    changes: SourceOptions


class Look(_Tagged, frozen=True):
    """Make a long visit to this place of the scan's plan."""

    place: int
    duration_s: float


class Favour(_Tagged, frozen=True):
    """From now on, make extra quick visits to these places in turn."""

    places: tuple[int, ...]


class Discover(_Tagged, frozen=True):
    """List the radios of one driver, or of all that are not in `skip`."""

    driver: str | None
    skip: tuple[str, ...]


class Opened(_Tagged, frozen=True):
    format: str
    tuning: RadioState
    plan: Plan | None = None


class Progress(_Tagged, frozen=True):
    """Data is arriving, even if it is being discarded. The ring holds `written` blocks."""

    written: int
    origin_s: float | None


class Tuned(_Tagged, frozen=True):
    """With a `plan`, the centre is where the scan is parked, and None while it sweeps. So it is in `Opened`."""

    tuning: RadioState
    plan: Plan | None = None


class Changed(_Tagged, frozen=True):
    """A condition begins, or ends if `message` is None."""

    name: str
    message: str | None


class Failed(_Tagged, frozen=True):
    message: str


class Searching(_Tagged, frozen=True):
    driver: str


class Found(_Tagged, frozen=True):
    details: dict[str, str]


class Searched(_Tagged, frozen=True):
    skipped: tuple[str, ...]


Request = Open | Tune | Look | Favour | Discover
Event = Opened | Progress | Tuned | Changed | Failed | Searching | Found | Searched

Incoming = TypeVar("Incoming")


class Link(Generic[Incoming]):
    """One end of the conversation."""

    def __init__(self, connection: socket.socket, decoder: msgspec.json.Decoder[Incoming]) -> None:
        self._connection = connection
        self._decoder = decoder
        self._poll = select.poll()
        self._poll.register(connection, select.POLLIN)
        self._sending = threading.Lock()
        self._unfinished = b""
        self._lines: deque[bytes] = deque()

    def send(self, message: Request | Event) -> None:
        """Any thread may call it. It does nothing if the other side has gone, which `receive` reports."""
        try:
            with self._sending:
                self._connection.sendall(msgspec.json.encode(message) + b"\n")
        except OSError:
            return

    def receive(self, timeout_s: float | None) -> Incoming | None:
        """None on timeout. Raises EOFError once the other side has gone."""
        while not self._lines:
            if not self._poll.poll(None if timeout_s is None else timeout_s * 1000):
                return None
            try:
                data = self._connection.recv(1 << 16)
            except OSError as error:
                raise EOFError from error
            if not data:
                raise EOFError
            *lines, self._unfinished = (self._unfinished + data).split(b"\n")
            self._lines += lines
        return self._decoder.decode(self._lines.popleft())

    def close(self) -> None:
        self._connection.close()
