"""Everything that a running sensor writes. Two threads do the writing, so that the engine never waits for a disk."""

import logging
import math
import os
import tempfile
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Self

from monitor.schema.settings import Storage
from monitor.site import Site
from monitor.store import database, quota
from monitor.store.clips import SPARE_BYTES, Clips, clip_name
from monitor.store.cutting import MOST_SAMPLES, Cut, held_bytes
from monitor.store.history import refuse_newer
from monitor.store.ranks import rank_of
from monitor.store.trouble import Trouble, explain
from monitor.store.writer import Writer

CLIP_BACKLOG_BYTES = 256 << 20
"""The samples of clips that wait for the disk. Beyond it, the newest of the lowest rank is dropped and counted."""
ROUND_S = 1.0

_STUCK_S = 60.0
_CLOSE_S = 5.0
_TOO_SLOW = TimeoutError("the disk is too slow, or another program has locked the history")

logger = logging.getLogger(__name__)


class Store:
    """The history has a thread to itself, since messages wait for it. The other saves clips and the site.

    Attributes:
        clip_samples: The most in one clip, which takes no more than a quarter of the quota. 0 saves none.
    """

    def __init__(self, folder: Path, storage: Storage | None = None) -> None:
        """`storage` sets the folder's quotas. Those that it leaves out stay as they were last set."""
        refuse_newer(folder)
        quotas = quota.resolve(folder, storage or Storage())
        self._unsaved_quotas = None if storage in (None, Storage()) else quotas
        self.folder, self.site = folder, Site(folder)
        self.clips = Clips(folder)
        self.history_quota = round(quotas.history_mb * 1e6)
        self.writer = Writer(folder, self.history_quota, self.clips.kept)
        self.dropped_clips = 0
        self._clip_quota = round(quotas.clips_mb * 1e6)
        self.clip_samples = min(self._clip_quota // 32, MOST_SAMPLES)
        self._cuts: dict[str, Cut] = {}
        self._errors: dict[str, Exception] = {}
        self._refusal: Exception | None = None
        self._trouble = Trouble()
        self._wake, self._closing = threading.Event(), False
        self._progress_at = time.monotonic()
        self._thread = threading.Thread(target=self._do_chores, name="clips", daemon=True)
        self._thread.start()

    def problem(self) -> str | None:
        """What the `storage` alert should say now, if anything. For the engine's thread."""
        now = time.monotonic()
        is_slow = self.writer.is_late or (bool(self._cuts) and now - self._progress_at > _STUCK_S)
        if refusal := self._refusal:
            self._refusal = None
        error = self.writer.error or refusal or next(iter(self._errors.copy().values()), _TOO_SLOW if is_slow else None)
        return self._trouble.update(explain(error, self.folder) if error else None, now)

    def save_clip(self, cut: Cut) -> None:
        if not self._cuts:
            self._progress_at = time.monotonic()
        waiting = self._cuts.copy() | {(name := clip_name(datetime.now(UTC), cut.alert)): cut}
        while held_bytes(each.segment for each in waiting.values()) > CLIP_BACKLOG_BYTES:
            least = _in_order(waiting)[-1]
            del waiting[least]
            self._cuts.pop(least, None)
            self.dropped_clips += 1
            self._trouble.update(self.problem() or explain(_TOO_SLOW, self.folder), time.monotonic())
        if name in waiting:
            self._cuts[name] = cut
            self._wake.set()

    def sizes(self) -> dict[str, int]:
        """The bytes that each quota counts. For any thread."""
        return quota.used_bytes(self.folder)

    def close(self) -> None:
        """Gives the disk a few seconds, more while it is saving clips, and then says what is lost."""
        self._closing, self._progress_at = True, time.monotonic()
        self._wake.set()
        while self._thread.is_alive() and time.monotonic() - self._progress_at < _CLOSE_S:
            self._thread.join(0.1)
        self.writer.close(_CLOSE_S)
        records = self.writer.dropped + self.writer.accepted - self.writer.stored
        clips = self.dropped_clips + len(self._cuts)
        if records or clips:
            logger.warning("%d record(s) and %d clip(s) could not be stored in %s.", records, clips, self.folder)
        if error := self._errors.get("site"):
            logger.warning("What was last learned of the site could not be stored in %s: %s.", self.folder, error)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _do_chores(self) -> None:
        logged, is_tidy = None, False
        while True:
            self._wake.clear()
            is_last = self._closing
            if (quotas := self._unsaved_quotas) and self._attempt(
                "quota", partial(quota.remember, self.folder, quotas)
            ):
                self._unsaved_quotas = None
            if self.clip_samples and not is_tidy:
                is_tidy = self._attempt("tidy", lambda: self.clips.tidy(self._clip_quota))
            self._attempt("clips", self._save_clips)
            self._attempt("site", partial(self.site.sync, is_last=is_last))
            if is_last:
                return
            if (problem := self._trouble.problem) or "room" in self._errors:
                self._attempt("room", self._check_room)
            if problem != logged:
                logger.warning("%s", problem or f"Storing in {self.folder} has resumed.")
                logged = problem
            self._wake.wait(ROUND_S)

    def _attempt(self, chore: str, work: Callable[[], object]) -> bool:
        try:
            work()
        # Whatever the cause, it must become an alert: a thread that died would lose the evidence in silence.
        except Exception as error:
            self._errors[chore] = error.with_traceback(None)
            return False
        self._errors.pop(chore, None)
        return True

    def _save_clips(self) -> None:
        """A clip that the disk refuses waits, and smaller ones are tried. One that can never be saved is dropped."""
        waiting, failure, refused_bytes = self._cuts.copy(), None, math.inf
        for name in _in_order(waiting):
            cut = waiting[name]
            if cut.size_bytes >= refused_bytes or name not in self._cuts:
                continue
            try:
                self.clips.save(name, cut.size_bytes, cut.encode, self._clip_quota)
            except OSError as error:
                failure, refused_bytes = error, cut.size_bytes
                continue
            except Exception as error:
                self._refusal = error.with_traceback(None)
                self.dropped_clips += 1
            self._cuts.pop(name, None)
            self._progress_at = time.monotonic()
        if failure:
            raise failure

    def _check_room(self) -> None:
        """A full disk still takes a few small writes, which must not clear the alert."""
        size_bytes = 0
        with suppress(FileNotFoundError):
            size_bytes = (self.folder / database.FILE_NAME).stat().st_size
        with tempfile.TemporaryFile(dir=self.folder) as file:
            os.pwrite(file.fileno(), bytes(SPARE_BYTES), size_bytes)
            os.pwrite(file.fileno(), b"\0", size_bytes + SPARE_BYTES)


def _in_order(cuts: dict[str, Cut]) -> list[str]:
    """The highest rank first, and within a rank the first to have come."""
    return sorted(cuts, key=lambda name: -rank_of(cuts[name].alert.kind))
