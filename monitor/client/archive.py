"""The window's way to the data folder. The work is done on other threads, so the window never waits for a disk."""

import heapq
import subprocess
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from models.core.children import start_module
from monitor import site
from monitor.core.errors import InputError
from monitor.emitters import Emitter, summarise_history
from monitor.schema.control import Evidence
from monitor.schema.frames import Picture
from monitor.schema.messages import Alert, Emission
from monitor.schema.settings import Launch
from monitor.store import Clip, Clips, History, Query
from monitor.store.preview import picture_of_clip
from monitor.store.records import Run
from monitor.store.stored import Stored

T = TypeVar("T")


@dataclass(frozen=True)
class Row:
    """`clip` is the one that this alert or emission set off."""

    run: Run
    message: Emission | Alert
    clip: Clip | None
    kept: bool

    @property
    def emission_id(self) -> int | None:
        return self.message.id if isinstance(self.message, Emission) else self.message.emission


@dataclass(frozen=True)
class Found:
    """`rows` has the latest first. `caveats` say what the history lacks."""

    rows: list[Row]
    caveats: list[str]


@dataclass(frozen=True)
class Details:
    """`clip` may also be another alert's, in which the emission shows."""

    emission: Emission | None
    clip: Clip | None
    picture: Picture | None


class Archive:
    """The window calls `ask` and `poll`, and passes the other methods to `ask`.

    Attributes:
        revision: Changes whenever something has been taught, removed or kept from here.
    """

    def __init__(self, folder: Path, launch: Launch | None = None) -> None:
        self.folder, self.revision = folder, 0
        self._clips, self._launch = Clips(folder), launch
        self._pool = ThreadPoolExecutor(2, "archive")
        self._jobs: list[tuple[str | None, Future[Any], Callable[[Any], object], Callable[[str], object]]] = []

    def ask(
        self,
        job: Callable[[], T],
        done: Callable[[T], object],
        failed: Callable[[str], object],
        topic: str | None = None,
    ) -> None:
        """A question replaces an unanswered one of the same `topic`. Without one, it is a change."""
        for earlier in [each for each in self._jobs if topic and each[0] == topic]:
            earlier[1].cancel()
            self._jobs.remove(earlier)
        self._jobs.append((topic, self._pool.submit(job), done, failed))

    def poll(self) -> None:
        for job in [each for each in self._jobs if each[1].done()]:
            if job not in self._jobs:
                continue
            self._jobs.remove(job)
            topic, future, done, failed = job
            self.revision += topic is None
            try:
                result = future.result()
            except InputError as error:
                failed(str(error))
            except OSError as error:
                failed(f"Cannot use {self.folder}: {error.strerror}. Check the disk and its permissions.")
            else:
                done(result)

    def close(self) -> None:
        """A change that was asked for is still made."""
        for topic, future, _, _ in self._jobs:
            if topic:
                future.cancel()
        self._pool.shutdown(wait=False)

    def search(self, query: Query, most: int, *, clips_only: bool = False) -> Found:
        clips, kept = self._clips.all(), self._clips.kept()
        by_alert = {(clip.run, clip.alert): clip for clip in clips}
        by_emission = {(clip.run, clip.emission): clip for clip in clips}

        def row(stored: Stored) -> Row:
            run, message = stored.run, stored.message()
            if isinstance(message, Emission):
                return Row(run, message, by_emission.get((run.id, message.id)), (run.id, message.id) in kept)
            return Row(run, message, by_alert.get((run.id, message.id)), (run.id, message.emission) in kept)

        with History(self.folder) as history:
            rows = map(row, history.find(query, None if clips_only else most))
            wanted = (each for each in rows if not clips_only or (each.clip and each.message.state == "raised"))
            latest = heapq.nlargest(most, wanted, key=lambda each: each.run.started_at(each.message))
            return Found(latest, history.caveats())

    def emitters(self, last: int) -> list[Emitter]:
        with History(self.folder) as history:
            return summarise_history(history, Query(), last).emitters()

    def details(self, row: Row) -> Details:
        if row.emission_id is None:
            return Details(None, None, None)
        query = Query(types=("emission", "on-air"), run=row.run.id, emission=row.emission_id)
        with History(self.folder) as history:
            found = [stored.message() for stored in history.find(query, last=1)]
        clip = row.clip or self._clips.of(row.run.id, row.emission_id)
        emission = next((each for each in found if isinstance(each, Emission)), None)
        if emission is None and row.clip:
            emission = row.clip.messages()[1]
        return Details(emission, clip, picture_of_clip(clip, emission) if clip else None)

    def keep(self, run: str, emission_id: int, kept: bool) -> None:
        self._clips.keep(run, emission_id, kept)

    def teach_group(self, name: str, group: str) -> str:
        taught = site.teach_group(self.folder, name, group)
        self._clips.keep_group(group)
        return _told(taught)

    def teach_emitter(self, name: str, emitter: str) -> str:
        return f"{emitter} is now called {site.teach_emitter(self.folder, name, emitter).name}."

    def teach_evidence(self, name: str, emission: Emission, evidence: Evidence) -> str:
        samples, rate_hz = np.frombuffer(evidence.samples, "<c8"), evidence.sample_rate_hz
        measured = (emission.snr_db, emission.bandwidth_hz, emission.parameters)
        taught = site.teach_samples(self.folder, name, samples, rate_hz, *measured)
        self._clips.keep(emission.run, emission.id)
        return _told(taught)

    def teach_stored(self, name: str, emission: Emission) -> str:
        """Cutting it out of its clip takes the recognisers, which the window's process does not load."""
        command = ["teach", "--data-dir", str(self.folder), "--device", "cpu"]
        if self._launch and self._launch.models:
            command += ["--models", self._launch.models]
        command += ["--emission", f"{emission.run}:{emission.id}", "--", site.checked_name(name)]
        return _run(command)

    def report(self, path: Path, options: dict[str, str]) -> None:
        """`options` are those of `bandwatch report`, which draws in a process of its own and so stalls no window."""
        _run(
            [
                "report",
                f"--data-dir={self.folder}",
                f"--out={path}",
                *(f"--{name}={value}" for name, value in options.items()),
            ]
        )


def _run(command: list[str]) -> str:
    """What a bandwatch command printed."""
    pipes = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    process = start_module("monitor", *command, **pipes, text=True, errors="replace")
    output, notes = process.communicate()
    if process.returncode:
        raise InputError(notes.strip().rpartition("\n")[2].removeprefix("bandwatch: ") or "It was stopped.")
    return " ".join(f"{notes} {output}".split())


def _told(taught: site.TaughtClass) -> str:
    return f"{taught.name} is now recognised, from {taught.examples} example(s)."
