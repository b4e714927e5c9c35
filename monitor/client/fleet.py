"""Which sensors there are, the run of each, and which have gone silent. `listen`, the window and the hub use it."""

import hashlib
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from monitor.core.stream import timestamp
from monitor.schema.messages import Alert, AlertState, Message, Status
from monitor.schema.settings import SILENT_S

MOST_SENSORS = 5000
"""Beyond so many, the one that was heard longest ago is forgotten."""

_PAST_RUNS = 16


@dataclass
class Member:
    """
    Attributes:
        title: Its name or, where two running sensors share one, its name and the beginning of its run.
        heard_at: On the monotonic clock.
        status: The latest of its present run.
        silence: The `silent` alert, while that stands.
    """

    title: str
    name: str
    run: str
    heard_at: float
    status: Status | None = None
    silence: Alert | None = None
    past_runs: deque[str] = field(default_factory=lambda: deque(maxlen=_PAST_RUNS))

    @property
    def health(self) -> str:
        """`silent`, or its status's `state`."""
        return "silent" if self.silence else self.status.state if self.status else "running"

    @property
    def quiet_s(self) -> float:
        return time.monotonic() - self.heard_at


class Fleet:
    """Give it each message, and call `check` about once a second or more often."""

    def __init__(self, silent_s: float = SILENT_S, clock: Callable[[], float] = time.monotonic) -> None:
        self.members: dict[str, Member] = {}
        self._silent_s, self._clock = silent_s, clock
        self._by_run: dict[str, Member] = {}
        self._changes: list[Alert] = []
        self._checked_at = self._listening_since = clock()

    def of_run(self, run: str) -> Member | None:
        return self._by_run.get(run)

    def take(self, message: Message) -> Member | None:
        """Its sensor, or None for a message of a run that is not the sensor's present one.

        Only a status changes a sensor's run, since other messages may be old ones that are sent on from a history.
        """
        candidates = filter(None, (self.members.get(message.sensor), self._by_run.get(message.run)))
        known = (each for each in candidates if (each.name, each.run) == (message.sensor, message.run))
        if (member := next(known, None) or self._place(message)) is None:
            return None
        if isinstance(message, Status):
            member.status = message
        member.heard_at = self._clock()
        self._end_silence(member)
        return member

    def check(self) -> list[Alert]:
        """The `silent` alerts that have been raised or cleared since the last call."""
        now = self._clock()
        # While the caller was suspended or held up, it heard nothing through no fault of the sensors.
        if now - self._checked_at > self._silent_s / 2:
            self._listening_since = now
        self._checked_at = now
        for member in list(self.members.values()):
            if now - max(member.heard_at, self._listening_since) <= self._silent_s or member.silence:
                continue
            if member.health != "ended":
                member.silence = _silence(member, "raised", self._silent_s)
                self._changes.append(member.silence)
            elif member.title != member.name:
                self.forget(member)
        changes, self._changes = self._changes, []
        return changes

    def forget(self, member: Member) -> None:
        self._end_silence(member)
        del self.members[member.title]
        self._by_run.pop(member.run, None)

    def _place(self, message: Message) -> Member | None:
        name, run = message.sensor, message.run
        member = self.members.get(name)
        if member and not isinstance(message, Status):
            return None
        if member and run not in member.past_runs:
            # A second sensor of this name that has stopped, or gone silent, may be the one that has started again.
            for twin in [each for each in self.members.values() if each.name == name and each is not member]:
                if twin.health in ("ended", "silent"):
                    self.forget(twin)
            member.past_runs.append(member.run)
            self._by_run.pop(member.run, None)
            member.run = run
        else:
            # A run that was taken to be over has spoken again, so two sensors have this name.
            title = f"{name} ({run[:4]})" if member else name
            if len(self.members) >= MOST_SENSORS:
                self.forget(min(self.members.values(), key=lambda each: each.heard_at))
            member = self.members[title] = Member(title, name, run, self._clock())
        self._by_run[run] = member
        return member

    def _end_silence(self, member: Member) -> None:
        if member.silence:
            self._changes.append(_silence(member, "cleared", self._silent_s))
            member.silence = None


def _silence(member: Member, state: AlertState, silent_s: float) -> Alert:
    """It belongs to a run of its own, since the sensor did not send it. Its `id` is the Unix time in milliseconds."""
    now_s, raised = time.time(), member.silence
    now_ms = round(now_s * 1e3)
    return Alert(
        sensor=member.name,
        run=hashlib.sha256(f"silent {member.title}".encode()).hexdigest()[:12],
        seq=max(now_ms, raised.seq + 1) if raised else now_ms,
        stream_s=member.status.stream_s if member.status else 0.0,
        time=timestamp(now_s, 0.0),
        id=raised.id if raised else now_ms,
        kind="silent",
        state=state,
        emission=None,
        message=f"Nothing has come from {member.title} for {silent_s:g} s. Check its power, its network and bandwatch.",
    )
