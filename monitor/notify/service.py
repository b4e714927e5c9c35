"""The adapter to Apprise."""

import logging
import re
from collections.abc import Sequence
from typing import NamedTuple

from monitor.core.errors import InputError
from monitor.schema.settings import Notify


class Notification(NamedTuple):
    """`type` is Apprise's: info, success, warning or failure."""

    title: str
    body: str
    type: str


class Service:
    """`name` gives its place among the others and its scheme, which are no secret."""

    def __init__(self, url: str, number: int) -> None:
        import apprise

        # Its warnings quote URLs and replies.
        logging.getLogger("apprise").disabled = True
        scheme = re.match(r"\s*([a-z0-9]{1,20}://)", url, re.IGNORECASE)
        self.name = f"notification service {number}" + (f" ({scheme[1]}...)" if scheme else "")
        asset = apprise.AppriseAsset(app_id="bandwatch", app_desc="bandwatch", async_mode=False)
        self._apprise = apprise.Apprise(asset=asset)
        try:
            # Given as text, it would be split at commas and spaces, and a part could succeed for the whole.
            is_known = self._apprise.add([url.strip()])
        except (ValueError, TypeError):
            is_known = False
        if not is_known:
            raise InputError(
                f"Apprise does not accept the URL of {self.name}. Write it like json://HOST/PATH, ntfys://HOST/TOPIC "
                "or mailtos://USER:PASSWORD@HOST; `apprise --details` lists every form."
            )

    def send(self, notification: Notification) -> bool:
        """Whether the service took it. It goes as plain text, which Apprise escapes for a service that takes HTML."""
        title, body, notify_type = notification
        return bool(self._apprise.notify(body, title, notify_type, body_format="text"))


def services(targets: Sequence[Notify]) -> list[Service]:
    """Raises InputError for a URL that Apprise does not accept. Nothing is sent."""
    return [Service(target.url, number) for number, target in enumerate(targets, 1)]
