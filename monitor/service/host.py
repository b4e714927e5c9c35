"""Carries out the desktop's requests, one run after another, in the engine's process."""

import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from pathlib import Path

from monitor.audio.player import Player
from monitor.capture.discovery import find_devices
from monitor.core.errors import InputError
from monitor.core.stream import Block
from monitor.display import detail
from monitor.feed import open_feed
from monitor.schema import control
from monitor.service.evidence import Saver, lookback
from monitor.service.recorder import Recorder
from monitor.service.runner import STEP_S, Runner
from monitor.service.sensor import Sensor
from monitor.sources import MissingFormat, MissingRate, Recording, open_recording
from monitor.sources.kind import is_path

MOST_JOBS = 16
"""Slow work waiting for a thread. A request beyond this is refused, and the window says so."""


class Host:
    """One thread calls everything here. Slow work goes to two others, so that a radio's samples never wait for it."""

    def __init__(self, sensor: Sensor, send: Callable[[control.Event], None]) -> None:
        self._sensor, self._send = sensor, send
        self._runner: Runner | None = None
        self._recording: Recording | None = None
        self._overview_of: object = None
        self._recorder: Recorder | None = None
        self._magnifier: detail.Magnifier | None = None
        self._player: Player | None = None
        self._saver: Saver | None = None
        lookback.compile_now()
        self._pool = ThreadPoolExecutor(2, "job")
        self._jobs: list[Future[control.Event | None]] = []

    def handle(self, request: control.Request) -> None:
        try:
            match request:
                case control.Open():
                    self._open(request)
                case control.Play():
                    self._play(request)
                case control.Tune():
                    self._running().feed.tune(request.changes)
                case control.Park():
                    self._running().feed.park(request.band_hz)
                case control.Resume():
                    self._running().feed.resume()
                case control.Record():
                    self._record(request.path)
                case control.Magnify():
                    self._magnifier = detail.Magnifier(request.band_hz, request.width) if request.band_hz else None
                case control.AskDetail():
                    self._detail(request)
                case control.AskEvidence():
                    self._evidence(request.emission)
                case control.HoldSamples() if self._saver:
                    self._saver.hold()
                case control.Export() if self._saver:
                    self._later(self._saver.emission(request))
                case control.SaveRecent() if self._saver:
                    self._later(self._saver.recent(Path(request.path)))
                case control.Listen():
                    self._listen(request)
                case control.StopListening():
                    self._player = None
                case control.FindRadios():
                    self._later(lambda: _find_radios(request.driver))
        except InputError as error:
            self._send(_failure(error, request if isinstance(request, control.Open) else None))

    def step(self) -> float:
        """Returns the seconds to wait before the next call."""
        self._collect_jobs()
        self._send_sound()
        runner = self._runner
        if runner is None or runner.done:
            return STEP_S / 5 if self._jobs else STEP_S
        wait_s = 0.0
        try:
            wait_s = runner.step()
        except InputError as error:
            self._send(_failure(error))
            runner.done = True
        if runner.done:
            self._end(runner)
        elif self._recorder and self._recorder.problem:
            self._record(None)
        return wait_s

    def pulse(self, dropped_events: int) -> control.Pulse:
        runner, recorder = self._runner, self._recorder
        return control.Pulse(
            tuning=runner.feed.tuning if runner and not runner.done else None,
            recorded_bytes=recorder.size_bytes if recorder else None,
            unrecorded_samples=recorder.dropped_samples if recorder else 0,
            dropped_events=dropped_events,
            scan=runner.engine.scan if runner and not runner.done else None,
        )

    def close(self) -> None:
        if self._runner and not self._runner.done:
            self._end(self._runner)
        self._overview_of = None
        self._pool.shutdown()

    def _open(self, request: control.Open) -> None:
        # A file is checked first, so that picking a bad one does not stop the monitoring.
        recording = open_recording(request.source, request.options) if is_path(request.source) else None
        store = self._sensor.store
        # A clip's alert is in the history already. Playing it must not count it again, nor push out other clips.
        is_clip = store and recording and recording.data_path.parent.resolve() == store.clips.folder.resolve()
        if self._runner and not self._runner.done:
            self._end(self._runner)
        # A recording always loops, and `_play` ends the run with the pass, so Loop can change without a new run.
        feed = open_feed(request.source, request.options, loop=recording is not None, start_s=request.start_s)
        self._recording, self._magnifier, self._player = recording, None, None
        self._runner = self._sensor.start_run(feed, stores=not is_clip)
        self._saver = Saver(self._runner.run, self._runner.info, recording)
        self._runner.on_block = self._take
        self._runner.stream_s = request.start_s
        self._play(request.play)
        duration_s = recording.duration_s if recording else None
        self._send(control.Opened(self._runner.run, request, feed.info.name, feed.live, duration_s))
        subject = (request.source, request.options, duration_s)
        if subject != self._overview_of:
            self._overview_of = subject
            if recording:
                self._later(lambda: self._overview(request.source, recording, subject))

    def _play(self, play: control.Play) -> None:
        if runner := self._runner:
            runner.play(play.speed, paused=play.paused)
            runner.stop_at_s = None
            if self._recording and not play.loop:
                pass_s = self._recording.duration_s
                runner.stop_at_s = (math.floor(runner.stream_s / pass_s) + 1) * pass_s

    def _end(self, runner: Runner) -> None:
        """The engine is kept, since its evidence can still be asked for."""
        runner.finish()
        runner.feed.close()
        self._record(None)

    def _running(self) -> Runner:
        if self._runner is None or self._runner.done:
            raise InputError("Nothing is playing. Open a source, or press Play.")
        return self._runner

    def _take(self, block: Block) -> None:
        if self._saver:
            self._saver.add(block)
        if self._recorder:
            self._recorder.add(block)
        if self._magnifier and self._runner and (picture := self._magnifier.add(block, self._runner.speed)):
            self._send(control.Magnified(self._runner.run, picture))

    def _record(self, path: str | None) -> None:
        if recorder := self._recorder:
            self._recorder = None
            self._jobs.append(self._pool.submit(_close_recording, recorder))
        if path is not None:
            self._recorder = Recorder(Path(path), self._running().info.epoch_s)

    def _detail(self, request: control.AskDetail) -> None:
        runner, recording = self._runner, self._recording
        if runner is None or runner.run != request.run:
            self._send(control.Detail(request, None))
            return
        recent = None if recording else runner.engine.recent(request.start_s, request.stop_s)

        def draw() -> control.Detail:
            block = detail.stretch(recording, request.start_s, request.stop_s) if recording else recent
            picture = detail.fitted_picture(block, request.band_hz, request.width, request.height) if block else None
            return control.Detail(request, picture)

        self._later(draw)

    def _evidence(self, emission_id: int) -> None:
        if (runner := self._runner) is None:
            return
        evidence = runner.engine.evidence(emission_id)
        if evidence is None:
            self._send(control.Evidence(runner.run, emission_id))
            return
        self._send(
            control.Evidence(
                runner.run,
                emission_id,
                evidence.samples.astype("<c8").tobytes(),
                float(evidence.sample_rate_hz),
                float(evidence.offset_hz),
                float(evidence.start_s),
                {label: float(share) for label, share in evidence.waveform_probabilities.items()},
                {label: float(share) for label, share in evidence.jamming_probabilities.items()},
            )
        )

    def _listen(self, request: control.Listen) -> None:
        runner, recording = self._runner, self._recording
        if runner and runner.run == request.emission.run and not (self._player and self._player.follow(request)):
            read = partial(detail.stretch, recording) if recording else runner.engine.recent
            self._player = Player(request, read, runner.stream_s, is_stored=recording is not None)

    def _send_sound(self) -> None:
        try:
            if self._player and self._runner and (sound := self._player.step(time.monotonic(), self._runner.stream_s)):
                self._send(sound)
        except InputError as error:
            self._player = None
            self._send(_failure(error))

    def _overview(self, source: str, recording: Recording, subject: object) -> control.Overview | None:
        codes = detail.overview(recording, lambda: self._overview_of == subject)
        return control.Overview(source, codes.shape[1], codes.tobytes()) if self._overview_of == subject else None

    def _later(self, job: Callable[[], control.Event | None]) -> None:
        if len(self._jobs) >= MOST_JOBS:
            raise InputError("The engine is still busy with earlier requests. Try again in a moment.")
        self._jobs.append(self._pool.submit(job))

    def _collect_jobs(self) -> None:
        for job in [job for job in self._jobs if job.done()]:
            self._jobs.remove(job)
            try:
                event = job.result()
            except InputError as error:
                event = _failure(error)
            if event is not None:
                self._send(event)


def _failure(error: InputError, request: control.Open | None = None) -> control.Failed:
    if isinstance(error, MissingRate):
        return control.Failed(str(error), request, "rate")
    return control.Failed(str(error), request, "format" if isinstance(error, MissingFormat) else None)


def _close_recording(recorder: Recorder) -> control.Event:
    recorder.close()
    return control.Failed(recorder.problem) if recorder.problem else control.Saved(recorder.summary())


def _find_radios(driver: str | None) -> control.Radios:
    try:
        found = find_devices(driver)
    except InputError as error:
        return control.Radios([], str(error))
    notes = [] if found.devices else ["No radios found. Check the cable, and that its SoapySDR driver is installed."]
    if found.skipped:
        notes.append(f"These drivers search the network, so are asked only if named above: {', '.join(found.skipped)}.")
    return control.Radios([(device.label, device.source) for device in found.devices], " ".join(notes))
