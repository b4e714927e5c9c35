"""The window's link to an engine, its own or remote ones. No call here waits for the engine."""

import time
from collections import deque
from pathlib import Path
from typing import Literal

from msgspec.structs import replace

from gui.state.landmarks import Landmarks
from gui.state.preferences import Preferences
from gui.state.refiner import Refiner
from gui.state.sensors import Sensors
from gui.state.watch import Watch
from monitor.client.archive import Archive
from monitor.client.engine_process import EngineProcess
from monitor.schema import control
from monitor.schema.frames import Frame
from monitor.schema.options import SourceOptions
from monitor.schema.settings import Launch
from monitor.transport.subscriber import Subscriber

SILENT_S = 5.0
"""How long an engine may say nothing before the window reports it."""

_POLL_BUDGET_S = 0.012

Health = Literal["starting", "well", "silent", "dead"]


class Session:
    """Call `poll` for each screen frame, and draw the attributes.

    Attributes:
        watch: The run on show.
        sensors: The remote ones, where the window has no engine of its own.
        sounds: What the engine has played, until it is taken.
        archive: The data folder, if there is one to browse and teach in.
        opening: The source asked for and not yet open.
        question: A source that opens only once the user gives its rate or format.
        problem: The latest error, with its remedy.
        notes: Confirmations waiting to be shown.
    """

    def __init__(
        self, target: Launch | str | list[str], preferences: Preferences, data_dir: Path | None = None
    ) -> None:
        """`target` is an engine to start, or the endpoint of each sensor to watch."""
        target = [target] if isinstance(target, str) else target
        self.watch = Watch("", preferences.span_s)
        launch = self._launch = target if isinstance(target, Launch) else None
        self.sensors = None if isinstance(target, Launch) else Sensors(target, preferences)
        self.engine: EngineProcess | None = None
        self.archive = Archive(data_dir, launch) if data_dir else None
        settings = launch.settings if launch else None
        self.landmarks = Landmarks(preferences, self.archive, settings, lambda why: setattr(self, "problem", why))
        self.health: Health = "starting"
        self.opening: control.Open | None = None
        self.opened: control.Opened | None = None
        self.play = control.Play()
        self.pulse = control.Pulse()
        self.overview: control.Overview | None = None
        self.evidence: control.Evidence | None = None
        self.radios: control.Radios | None = None
        self.question: control.Failed | None = None
        self.problem: str | None = None
        self.notes: deque[str] = deque(maxlen=1)
        self.sounds: deque[control.Sound] = deque(maxlen=control.QUEUE_LIMIT)
        self._preferences = preferences
        self._past_runs: deque[str] = deque(maxlen=64)
        self._refiner = Refiner(self.send)
        self._before = self.watch.view
        self._evidence_asked: object = None
        self._connect()

    @property
    def remote(self) -> str | None:
        """What to call the remote sensor on show."""
        return self.sensors.name if self.sensors else None

    @property
    def watches(self) -> dict[str, Watch]:
        """The runs whose alerts count, by their sensor's title."""
        return self.sensors.watches if self.sensors and self.sensors.watches else {"": self.watch}

    @property
    def running(self) -> bool:
        return self.opened is not None and not self.watch.ended and self.health != "dead"

    @property
    def can_name(self) -> bool:
        """Whether the selected emission has an emitter, a group or samples to teach from."""
        entry = self.watch.emissions.get(self.watch.selected)
        known = entry and (entry.message.emitter or entry.message.group or (self.evidence and self.evidence.samples))
        return bool(self.archive and known)

    @property
    def can_disown(self) -> bool:
        """Whether the selected emission's emitter carries a taught name."""
        entry = self.watch.emissions.get(self.watch.selected)
        return bool(self.archive and entry and entry.is_taught and entry.message.emitter)

    @property
    def position_s(self) -> float:
        """Where the replay is within its recording."""
        duration_s = self.opened.duration_s if self.opened else None
        if self.opened is None or duration_s is None:
            return 0.0
        return duration_s if self.watch.ended else max(self.watch.view.now_s, self.opened.request.start_s) % duration_s

    def poll(self) -> None:
        """Takes in what has arrived, for a few milliseconds at most."""
        deadline = time.monotonic() + _POLL_BUDGET_S
        dead = self.engine is not None and self.engine.exit_code is not None
        if self.engine:
            for event in self.engine.events():
                self._hear()
                self._take(event)
        while (item := self._subscriber.receive(0)) is not None:
            self._hear()
            if self.sensors:
                self.sensors.take(item)
            elif watch := self._watch_of(item.run if isinstance(item, Frame) else item.message.run):
                if isinstance(item, Frame):
                    watch.take_frame(item)
                else:
                    watch.missed_messages += item.missed
                    watch.take_message(item.message)
            if time.monotonic() > deadline:
                break
        if self.sensors and (shown := self.sensors.check()):
            self.watch, self._heard_at, self.health = self.sensors.watches[shown.title], shown.heard_at, "well"
        if dead:
            self.health, self.opening, self.pulse = "dead", None, control.Pulse()
        elif time.monotonic() - self._heard_at > SILENT_S and (self.remote or self.health == "well"):
            self.health = "silent"
        self.watch.persist = "persistence" in self._preferences.traces
        self.watch.view.glide()
        self._ask_for_evidence()
        if self.archive:
            self.archive.poll()
            self.landmarks.poll()

    def show(self, sensor: str) -> None:
        if self.sensors:
            self.sensors.show(sensor)
            self.poll()

    def refine(self, width: int, height: int) -> None:
        """Asks for whatever would show more in a waterfall of this many pixels."""
        if self.engine and self.health == "well":
            self._refiner.update(self.watch, width, height, resting=self.play.paused)

    def send(self, request: control.Request) -> None:
        if self.engine is None:
            return
        if self.health == "starting":
            self._waiting[type(request)] = request
        elif not self.engine.send(request) and self.health == "well":
            self.problem = "The engine is too busy to take that request. Try again in a moment."

    def open(self, source: str, options: SourceOptions, start_s: float = 0.0) -> None:
        if self.health in ("dead", "silent"):
            self._restart()
        self.opening = control.Open(source, options, replace(self.play, paused=False), start_s)
        self.problem = None
        self.send(self.opening)

    def seek(self, position_s: float) -> None:
        """Plays on from there, as a new run."""
        if self.opened and self.opened.duration_s:
            request = self.opened.request
            self.open(request.source, request.options, min(max(position_s, 0.0), 0.999 * self.opened.duration_s))

    def set_play(self, play: control.Play) -> None:
        self.play = play
        self.send(play)

    def toggle_play(self) -> None:
        if self.running:
            self.set_play(replace(self.play, paused=not self.play.paused))
        elif self.opened:
            self.open(self.opened.request.source, self.opened.request.options)

    def export(self, path: Path) -> None:
        """Saves the selected emission."""
        if entry := self.watch.emissions.get(self.watch.selected):
            self.send(control.Export(str(path), entry.message, self.evidence))

    def restart(self) -> None:
        """Replaces a dead or stuck engine, and opens the same source again."""
        request = self.opened.request if self.opened else None
        position_s = 0.0 if self.watch.ended else self.position_s
        self._restart()
        if request:
            self.open(request.source, request.options, position_s)

    def close(self) -> None:
        if self.archive:
            self.archive.close()
        if self.engine:
            self.engine.close()
        self._subscriber.close()

    def _connect(self) -> None:
        self.engine = EngineProcess(self._launch) if self._launch else None
        endpoints = [self.engine.endpoint] if self.engine else self.sensors.endpoints if self.sensors else []
        self._subscriber = Subscriber(endpoints, with_frames=True)
        self._waiting: dict[type, control.Request] = {}
        self._heard_at = time.monotonic()
        self.health = "starting"

    def _restart(self) -> None:
        if self.engine:
            self.engine.close(grace_s=0)
        self._subscriber.close()
        self.problem = None
        self._connect()

    def _hear(self) -> None:
        self._heard_at, self.health = time.monotonic(), "well"
        while self._waiting:
            self.send(self._waiting.pop(next(iter(self._waiting))))

    def _watch_of(self, run: str) -> Watch | None:
        """Events and messages come by two sockets, so either may bring the first news of a run, or the last."""
        if run in self._past_runs:
            return None
        if run != self.watch.run:
            self._past_runs.append(self.watch.run)
            self._before, self.watch = self.watch.view, Watch(run, self._preferences.span_s)
            self._refiner = Refiner(self.send)
            self.evidence = None
        return self.watch

    def _take(self, event: control.Event) -> None:
        match event:
            case control.Pulse():
                self.pulse = event
            case control.Opened():
                self._take_opened(event)
            case control.Failed():
                if event.request == self.opening:
                    self.opening = None
                if event.request and event.needs:
                    self.question = event
                else:
                    self.problem = event.message
            case control.Saved():
                self.notes.append(event.message)
            case control.Sound():
                self.sounds.append(event)
            case control.Overview():
                self.overview = event
            case control.Radios():
                self.radios = event
            case control.Magnified() if event.run == self.watch.run:
                self._refiner.take_magnified(self.watch, event.picture)
            case control.Detail():
                self._refiner.take_detail(self.watch, event)
            # Samples already on show stay, even once the engine has let go of them.
            case control.Evidence() if (event.run, event.emission) == (self.watch.run, self.watch.selected):
                if event.samples or self.evidence is None:
                    self.evidence = event

    def _take_opened(self, opened: control.Opened) -> None:
        request, before = opened.request, self.opened
        if request == self.opening:
            self.opening = None
        self.opened, self.play = opened, replace(self.play, paused=False)
        self._preferences.remember(request.source, request.options)
        same = before is not None and (before.request.source, before.request.options) == (
            request.source,
            request.options,
        )
        if not same:
            self.overview = None
        if watch := self._watch_of(opened.run):
            if opened.duration_s:
                watch.view.fit(opened.duration_s)
            if same:
                watch.view.zoom_like(self._before)

    def _ask_for_evidence(self) -> None:
        entry = self.watch.emissions.get(self.watch.selected)
        if self.evidence and self.evidence.emission != self.watch.selected:
            self.evidence = None
        wanted = entry and (self.watch.run, entry.message.id, entry.message.seq)
        if entry and wanted != self._evidence_asked:
            self.send(control.AskEvidence(entry.message.id))
        self._evidence_asked = wanted
