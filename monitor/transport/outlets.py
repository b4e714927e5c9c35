"""Where a run's messages and frames go."""

from typing import Protocol

from monitor.schema.frames import Frame
from monitor.schema.messages import Message


class Outlet(Protocol):
    """No method waits."""

    def send(self, message: Message) -> None: ...

    def send_frame(self, frame: Frame) -> None: ...

    def wants_frames(self) -> bool: ...


class Outlets:
    """Several as one."""

    def __init__(self, *outlets: Outlet) -> None:
        self._outlets = outlets

    def send(self, message: Message) -> None:
        for outlet in self._outlets:
            outlet.send(message)

    def send_frame(self, frame: Frame) -> None:
        for outlet in self._outlets:
            outlet.send_frame(frame)

    def wants_frames(self) -> bool:
        return any(outlet.wants_frames() for outlet in self._outlets)
