"""The folder of evidence clips, and the marks on what the user keeps.

The files are the only record of themselves, so a clip can be copied or deleted by hand, and outlives the history. A
clip's metadata appears last and goes first: where it is, the samples are whole.
"""

import errno
import json
import os
import re
import shutil
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import datetime
from functools import cached_property
from pathlib import Path
from typing import Any

import msgspec

from models.core.atomic import DRAFT_SUFFIX, write_atomically
from models.core.paths import PathLike
from monitor.core.errors import InputError
from monitor.core.folders import PRIVATE_FILE, locked, make_private
from monitor.schema.messages import Alert, Emission
from monitor.store.history import History, Query, parse_reference
from monitor.store.ranks import Rank, rank_of

VERSION = 1
SPARE_BYTES = 1 << 19
"""A clip leaves this much of the disk to the history."""

# Nothing that a user typed goes into a file's name, and no file of another name is ever removed.
_NAME = re.compile(r"(\d{8}T\d{6}Z)-([a-z-]+)-r([0-9a-f]+)-a(\d+)-e(\d+)")
_MARK = re.compile(r"([0-9a-f]+)-(\d+)")
_META, _DATA = ".sigmf-meta", ".sigmf-data"


class NoRoom(Exception):
    """The clips that the user keeps, and those of a higher rank, leave too little of the quota."""


class _Fields(msgspec.Struct, rename=lambda name: f"bandwatch:{name}"):
    start_s: float
    alert: Alert
    trigger: Emission


class _Metadata(msgspec.Struct):
    """What its readers rely on."""

    fields: _Fields = msgspec.field(name="global")
    annotations: list[dict[str, Any]]


@dataclass(frozen=True)
class Clip:
    """
    Attributes:
        path: Its SigMF metadata.
        alert, emission: The ids, within `run`, of the alert that saved it and of the emission that raised that.
    """

    path: Path
    saved: str
    kind: str
    run: str
    alert: int
    emission: int
    size_bytes: int
    kept: bool

    @cached_property
    def metadata(self) -> dict[str, Any]:
        try:
            document: dict[str, Any] = json.loads(self.path.read_bytes())
            if (version := document["global"]["bandwatch:clip_version"]) > VERSION:
                raise InputError(f"{self.path} has format version {version}. Upgrade bandwatch to read it.")
            msgspec.convert(document, _Metadata)
        except (OSError, ValueError, KeyError, TypeError, msgspec.ValidationError) as error:
            raise InputError(f"Cannot read the clip {self.path}: {error}. If it is damaged, delete it.") from None
        return document

    def messages(self) -> tuple[Alert, Emission]:
        """Its alert, and its emission as last published before the clip was saved."""
        fields = msgspec.convert(self.metadata, _Metadata).fields
        return fields.alert, fields.trigger

    def annotation(self, emission_id: int) -> dict[str, Any] | None:
        """Where an emission of its run lies in it. The edges are offsets if the capture has no `core:frequency`."""
        marked = (each for each in self.metadata["annotations"] if each.get("bandwatch:emission") == emission_id)
        return next(marked, None)


class Clips:
    """Any number of threads and processes may use one folder."""

    def __init__(self, data_folder: PathLike) -> None:
        self.folder = Path(data_folder, "clips")
        self._data_folder, self._marks = Path(data_folder), Path(data_folder, "kept")

    def all(self) -> list[Clip]:
        """Oldest first."""
        kept, clips = self.kept(), []
        for name in _names(self.folder):
            if name.endswith(_META) and (match := _NAME.fullmatch(name.removesuffix(_META))):
                path, run, emission = self.folder / name, match[3], int(match[5])
                with suppress(FileNotFoundError):
                    size = path.stat().st_size + path.with_suffix(_DATA).stat().st_size
                    is_kept = (run, emission) in kept
                    clips.append(Clip(path, match[1], match[2], run, int(match[4]), emission, size, is_kept))
        return sorted(clips, key=lambda clip: (clip.saved, clip.alert))

    def of(self, run: str, emission_id: int) -> Clip | None:
        """The clip that the emission's own alert saved, or else another that shows it."""
        clips = sorted((clip for clip in self.all() if clip.run == run), key=lambda clip: clip.emission != emission_id)
        for clip in clips:
            # Another alert's damaged clip must not stand in the way.
            with suppress(InputError):
                if clip.emission == emission_id or clip.annotation(emission_id):
                    return clip
        return None

    def resolve(self, reference: str) -> tuple[str, int]:
        """The run and the emission that `RUN:ID` or a clip's file name means, also if the history has lost it."""
        if match := _NAME.fullmatch(Path(reference).name.partition(".")[0]):
            reference = f"{match[3]}:{match[5]}"
        run, emission_id = parse_reference(reference)
        known = self.kept() | {(clip.run, clip.emission) for clip in self.all()}
        if len(found := [each for each in known if each[0].startswith(run) and each[1] == emission_id]) == 1:
            return found[0]
        with History(self._data_folder) as history:
            return history.emission(reference).run, emission_id

    def kept(self) -> set[tuple[str, int]]:
        """The run and id of each emission whose records and clips the quota must spare."""
        return {(match[1], int(match[2])) for name in _names(self._marks) if (match := _MARK.fullmatch(name))}

    def keep(self, run: str, emission_id: int, kept: bool = True) -> None:
        """Spares an emission, its alerts and the clip that `of` gives, also one that is yet to be saved."""
        if not _MARK.fullmatch(f"{run}-{emission_id}"):
            raise InputError(f"{run}:{emission_id} is not an emission of this sensor.")
        try:
            make_private(self._data_folder, self._marks)
            with self._locked():
                clip = self.of(run, emission_id) if kept else None
                for each in {emission_id, clip.emission if clip else emission_id}:
                    mark = self._marks / f"{run}-{each}"
                    mark.touch(PRIVATE_FILE) if kept else mark.unlink(missing_ok=True)
        except OSError as error:
            raise InputError(f"Cannot write in {self._marks}: {error.strerror}. Check the disk.") from None

    def keep_group(self, group: str) -> None:
        """Spares each clip that an emission of this group set off."""
        with History(self._data_folder) as history:
            for clip in self.all():
                query = Query(labels=(group,), types=("emission", "on-air", "alert"), run=clip.run)
                if any(history.find(replace(query, emission=clip.emission), last=1)):
                    self.keep(clip.run, clip.emission)

    def save(self, name: str, size_bytes: int, contents: Callable[[], tuple[bytes, bytes]], quota_bytes: int) -> None:
        """Makes room, then writes the samples and metadata that `contents` gives. `name` is from `clip_name`.

        Raises:
            NoRoom: The quota will not hold it. Nothing has been removed.
            OSError: The disk fails.
        """
        match = _NAME.fullmatch(name)
        with self._locked():
            self._make_room(size_bytes, quota_bytes, rank_of(match[2] if match else None))
            if shutil.disk_usage(self.folder).free < size_bytes + SPARE_BYTES:
                raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
            paths = [self.folder / f"{name}{suffix}" for suffix in (_DATA, _META)]
            write_atomically(dict(zip(paths, contents(), strict=True)), PRIVATE_FILE)

    def tidy(self, quota_bytes: int) -> None:
        """Removes what a killed sensor left unfinished, and what exceeds a quota that has been lowered."""
        if self.folder.is_dir():
            with self._locked():
                self._make_room(0, quota_bytes, max(Rank))

    def _make_room(self, size_bytes: int, quota_bytes: int, rank: Rank) -> None:
        """No clip goes for one of a lower rank."""
        names = set(_names(self.folder))
        for name in names:
            stem, _, suffix = name.partition(".")
            is_orphan = f".{suffix}" == _DATA and stem + _META not in names
            if _NAME.fullmatch(stem) and (is_orphan or name.endswith(DRAFT_SUFFIX)):
                (self.folder / name).unlink(missing_ok=True)
        clips = self.all()
        removable = [clip for clip in clips if not clip.kept and rank_of(clip.kind) <= rank]
        excess = sum(clip.size_bytes for clip in clips) + size_bytes - quota_bytes
        if size_bytes and excess > sum(clip.size_bytes for clip in removable):
            raise NoRoom
        for clip in sorted(removable, key=lambda clip: rank_of(clip.kind)):
            if excess > 0:
                clip.path.unlink(missing_ok=True)
                clip.path.with_suffix(_DATA).unlink(missing_ok=True)
                excess -= clip.size_bytes

    @contextmanager
    def _locked(self) -> Iterator[None]:
        make_private(self._data_folder, self.folder)
        with locked(self.folder):
            yield


def clip_name(saved: datetime, alert: Alert) -> str:
    return f"{saved:%Y%m%dT%H%M%S}Z-{alert.kind}-r{alert.run}-a{alert.id}-e{alert.emission}"


def _names(folder: Path) -> list[str]:
    try:
        return [path.name for path in folder.iterdir()]
    except (FileNotFoundError, NotADirectoryError):
        return []
