"""The remote sensors that the window watches, each with its present run, and the one whose spectrum is shown."""

from collections.abc import Sequence

from gui.state.preferences import Preferences
from gui.state.watch import Watch
from gui.state.waterfall import Waterfall
from monitor.client.fleet import Fleet, Member
from monitor.schema.frames import Frame
from monitor.transport.subscriber import Received

MOST_WATERFALLS = 4
"""Only the sensors that were shown most recently keep a waterfall, which takes up to 96 MB."""


class Sensors:
    """
    Attributes:
        watches: By the sensor's title, the one on show first, and then in order of when they were shown or heard.
    """

    def __init__(self, endpoints: Sequence[str], preferences: Preferences) -> None:
        self.endpoints = list(dict.fromkeys(endpoints))
        self.fleet = Fleet()
        self.watches: dict[str, Watch] = {}
        self._preferences = preferences

    @property
    def shown(self) -> Member | None:
        return self.fleet.members.get(next(iter(self.watches))) if self.watches else None

    @property
    def name(self) -> str:
        """Of the one on show. One alone is known by its address."""
        return self.shown.title if self.shown and self.are_several else ", ".join(self.endpoints)

    @property
    def are_several(self) -> bool:
        return len(self.endpoints) > 1

    def show(self, title: str) -> None:
        if title in self.watches:
            self.watches = {title: self.watches[title]} | self.watches
            for watch in list(self.watches.values())[MOST_WATERFALLS : MOST_WATERFALLS + 1]:
                watch.waterfall, watch.frame, watch.panorama = Waterfall(), None, None

    def take(self, item: Received | Frame) -> None:
        member = self.fleet.of_run(item.run) if isinstance(item, Frame) else self.fleet.take(item.message)
        if member is None:
            return
        watch = self.watches.get(member.title)
        if watch is None or watch.run != member.run:
            watch = self.watches[member.title] = Watch(member.run, self._preferences.span_s)
            # One address is one sensor, under whatever name it comes back.
            if not self.are_several:
                for other in [each for each in self.fleet.members.values() if each is not member]:
                    self.fleet.forget(other)
                self.watches = {member.title: watch}
        if isinstance(item, Received):
            watch.missed_messages += item.missed
            watch.take_message(item.message)
        elif member.title in list(self.watches)[:MOST_WATERFALLS]:
            watch.take_frame(item)

    def check(self) -> Member | None:
        """Gives each sensor that has gone silent its alert, which its next status clears. Returns the one on show."""
        raised = self.fleet.check()
        self.watches = {title: watch for title, watch in self.watches.items() if title in self.fleet.members}
        for title, watch in self.watches.items() if raised else ():
            if (silence := self.fleet.members[title].silence) in raised and silence:
                watch.alerts.update(silence)
        return self.shown
