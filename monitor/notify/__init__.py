"""Sends alerts to people, through Apprise. docs/notifications.md describes what they get.

A service's URL holds its secret, so no URL is ever shown, and neither is anything that Apprise says.
"""

import time
from collections.abc import Sequence
from typing import Self

from monitor.notify.courier import Courier
from monitor.notify.service import services
from monitor.schema.messages import Alert, Message
from monitor.schema.settings import Notify

_CLOSE_S = 5.0


class Notifier:
    """`take` never waits. Each service has a thread of its own, so one that is down delays no other."""

    def __init__(self, targets: Sequence[Notify]) -> None:
        self._couriers = [Courier(*pair) for pair in zip(targets, services(targets), strict=True)]

    def take(self, message: Message) -> None:
        if isinstance(message, Alert):
            for courier in self._couriers:
                courier.take(message)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        """What still waits gets one more attempt."""
        deadline = time.monotonic() + _CLOSE_S
        for courier in self._couriers:
            courier.stop()
        for courier in self._couriers:
            courier.join(deadline - time.monotonic())
