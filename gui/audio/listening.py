"""Keeps the engine playing the selected emission, and then the later ones of its emitter. It does not use Qt."""

from typing import NamedTuple

import numpy as np

from gui.state.session import Session
from gui.state.watch import Watch
from models.audio.channel import Mode
from monitor.client.entry import Entry
from monitor.schema import control


class Setting(NamedTuple):
    """None leaves the choice to the engine."""

    mode: Mode | None = None
    deemphasis_s: float | None = None


class Listening:
    """
    Attributes:
        turn: Changes whenever the user asks for something else, so that what is still to be played can be dropped.
        heard: The engine's last word on the present request.
    """

    def __init__(self) -> None:
        self.turn = 0
        self.heard: control.Sound | None = None
        self._wish: object = None
        self._request: control.Listen | None = None
        self._requests = 0
        self._since_s = 0.0

    def update(self, session: Session, setting: Setting | None) -> bytes:
        """Returns the sound that has come. With no `setting`, or no selection, the engine stops playing."""
        watch = session.watch
        selected = watch.emissions.get(watch.selected)
        wish = setting and selected and (watch.run, watch.selected, setting)
        if wish != self._wish:
            self._wish, self._since_s, self.turn = wish, watch.view.now_s, self.turn + 1
            if selected and setting:
                self._ask(session, selected, setting, from_start=not selected.on_air)
            elif self._request:
                self._request = self.heard = None
                session.send(control.StopListening())
        sounds = [each for each in session.sounds if self._request and each.turn == self._request.turn]
        session.sounds.clear()
        self.heard = sounds[-1] if sounds else self.heard
        if setting and (request := self._request) and (entry := watch.emissions.get(request.emission.id)):
            if self.heard and self.heard.state != "playing":
                if later := self._later(watch, entry):
                    self._ask(session, later, setting, from_start=True)
            elif entry.message is not request.emission:
                self._request = control.Listen(request.turn, entry.message, request.from_start, *setting)
                session.send(self._request)
        return b"".join(each.pcm for each in sounds)

    def _ask(self, session: Session, entry: Entry, setting: Setting, *, from_start: bool) -> None:
        self._requests += 1
        self._request, self.heard = control.Listen(self._requests, entry.message, from_start, *setting), None
        session.send(self._request)

    def _later(self, watch: Watch, played: Entry) -> Entry | None:
        """The newest emission of the same emitter that has been on air since the user began to listen."""
        columns = watch.emissions.columns
        is_new = (columns.id > played.message.id) & ((columns.on_air == 1) | (columns.stop_s > self._since_s))
        slots = np.flatnonzero(is_new & (columns.emitter == columns.number_of(played.emitter)))
        return columns.entries[slots[columns.id[slots].argmax()]] if len(slots) else None
