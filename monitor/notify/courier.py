"""The queue of one service: its retries, and its limit on rate."""

import logging
import threading
import time
from collections import Counter

from monitor.notify import wording
from monitor.notify.service import Notification, Service
from monitor.schema.messages import Alert, gravity
from monitor.schema.settings import Notify

MOST_WAITING = 1000
"""Beyond so many alerts, the least grave is only counted."""
FIRST_RETRY_S, LONGEST_RETRY_S = 1.0, 30.0

# A service may refuse one text and take the others, so an alert that has failed so often lets them go first.
_MOST_TRIES = 10

logger = logging.getLogger(__name__)


class Courier:
    """The limit is a bucket of `limit` notifications, which refills evenly in `per_s`. The last sums up the rest."""

    def __init__(self, target: Notify, service: Service) -> None:
        self._target, self._service = target, service
        self._waiting: list[Alert] = []
        self._only_counted: Counter[str] = Counter()
        self._tokens, self._filled_at = float(target.limit), time.monotonic()
        self._changed, self._stopping = threading.Condition(), False
        self._thread = threading.Thread(target=self._send_all, name="notify", daemon=True)
        self._thread.start()

    def take(self, alert: Alert) -> None:
        kinds = self._target.kinds
        if (kinds and alert.kind not in kinds) or (alert.state == "cleared" and not self._target.cleared):
            return
        with self._changed:
            self._waiting.append(alert)
            if len(self._waiting) > MOST_WAITING:
                least = min(reversed(range(len(self._waiting))), key=lambda at: gravity(self._waiting[at].kind))
                self._only_counted[self._waiting.pop(least).kind] += 1
            self._changed.notify()

    def stop(self) -> None:
        with self._changed:
            self._stopping = True
            self._changed.notify()

    def join(self, timeout_s: float) -> None:
        self._thread.join(timeout_s)
        if count := len(self._waiting) + self._only_counted.total():
            logger.warning("%d alert(s) did not reach %s. They are in the history.", count, self._service.name)

    def _send_all(self) -> None:
        failures = 0
        while True:
            with self._changed:
                self._changed.wait_for(lambda: self._waiting or self._stopping)
                retry_s = min(FIRST_RETRY_S * 2 ** min(failures - 1, 10), LONGEST_RETRY_S) if failures else 0.0
                self._changed.wait_for(lambda: self._stopping, max(retry_s, self._wait_for_token_s()))
                if not self._waiting:
                    return
                self._wait_for_token_s()
                is_last, counted = self._stopping, self._only_counted.copy()
                alerts = self._waiting[:] if self._tokens < 2 or counted else self._waiting[:1]
            is_one = len(alerts) == 1 and not counted
            if self._send(wording.of_alert(alerts[0]) if is_one else wording.of_many(alerts, counted)):
                if failures:
                    logger.warning("Sending to %s has resumed.", self._service.name)
                failures, self._tokens = 0, self._tokens - 1
                self._remove(alerts, counted)
            elif is_last:
                return
            else:
                failures += 1
                if failures == 1:
                    logger.warning("Cannot send to %s. Alerts wait, and are tried again.", self._service.name)
                if failures % _MOST_TRIES == 0:
                    with self._changed:
                        self._waiting.append(self._waiting.pop(0))

    def _send(self, notification: Notification) -> bool:
        try:
            return self._service.send(notification)
        # A thread that died would end the notifications in silence, and its traceback could show the URL.
        except Exception:
            return False

    def _wait_for_token_s(self) -> float:
        now, limit, each_s = time.monotonic(), self._target.limit, self._target.per_s / self._target.limit
        self._tokens, self._filled_at = min(self._tokens + (now - self._filled_at) / each_s, limit), now
        return max(1 - self._tokens, 0.0) * each_s

    def _remove(self, alerts: list[Alert], counted: Counter[str]) -> None:
        sent = set(map(id, alerts))
        with self._changed:
            self._waiting = [alert for alert in self._waiting if id(alert) not in sent]
            self._only_counted -= counted
