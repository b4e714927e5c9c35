"""SigMF pairs and archives. An archive's samples are read where they lie."""

import tarfile
from collections.abc import Callable
from dataclasses import replace
from datetime import UTC, datetime
from functools import partial
from itertools import islice, pairwise
from pathlib import Path, PurePosixPath
from typing import Annotated, BinaryIO, cast

import msgspec

from monitor.core.errors import InputError
from monitor.formats import signatures
from monitor.formats.compression import SUFFIXES, inner_path, open_content
from monitor.formats.content import Content
from monitor.formats.layout import Capture, Extents, Facts, Layout
from monitor.formats.samples import SampleFormat, parse_format
from monitor.formats.side_files import partner

META, DATA, ARCHIVE = ".sigmf-meta", ".sigmf-data", ".sigmf"
MAX_META_BYTES = 64 << 20
MAX_CAPTURES = 100_000
MAX_CHANNELS = 64
MAX_ARCHIVE_MEMBERS = 1000
MAX_ARCHIVE_HEADER_BYTES = 4 << 20

_Count = Annotated[int, msgspec.Meta(ge=0, le=2**62)]


class _Global(msgspec.Struct, rename=lambda name: f"core:{name}"):
    datatype: str | None = None
    sample_rate: float | None = None
    num_channels: Annotated[int, msgspec.Meta(ge=1, le=MAX_CHANNELS)] = 1
    offset: _Count = 0
    trailing_bytes: _Count = 0
    dataset: Annotated[str, msgspec.Meta(max_length=255)] | None = None
    metadata_only: bool = False
    rx_bits: int | None = msgspec.field(default=None, name="sdrangel:rx_bits")


class _Capture(msgspec.Struct, rename=lambda name: f"core:{name}"):
    sample_start: _Count = 0
    frequency: float | None = None
    datetime: str | None = None
    global_index: _Count | None = None
    header_bytes: _Count = 0
    sample_rate: float | None = msgspec.field(default=None, name="sdrangel:sample_rate")


class _Meta(msgspec.Struct):
    """The fields that say how to read the samples. The decoder skips the rest, annotations included."""

    recording: _Global = msgspec.field(name="global")
    captures: list[_Capture] = []


class _Outline(msgspec.Struct):
    captures: msgspec.Raw = msgspec.Raw()


class _HeaderReader:
    """`tarfile` reads into memory however much a header claims to be."""

    def __init__(self, file: BinaryIO) -> None:
        self._file, self._bytes_left = file, MAX_ARCHIVE_HEADER_BYTES
        self.seek, self.tell = file.seek, file.tell

    def read(self, size: int) -> bytes:
        if not 0 <= size <= self._bytes_left:
            raise tarfile.ReadError("its headers are too large")
        self._bytes_left -= size
        return self._file.read(size)


def other_half(path: Path, suffix: str) -> Path | None:
    """The other file of a pair. Either of the two may be compressed."""
    return next(filter(None, (partner(inner_path(path), suffix + packed) for packed in ("", *SUFFIXES))), None)


def read_pair(meta_path: Path, override: SampleFormat | None, data_path: Path | None = None) -> Layout:
    """`data_path` is the .sigmf-data file, where the user named that."""
    source = open_content(meta_path)
    _check_meta_size(source.size, meta_path)
    metadata = partial(source.read, 0, source.size)
    meta = _parse(metadata(), meta_path)
    if meta.recording.dataset:
        data_path = meta_path.parent / _dataset_name(meta.recording.dataset, meta_path)
        if data_path.is_file() and data_path.resolve().parent != meta_path.parent.resolve():
            raise InputError(f"{meta_path} names a dataset that links outside its folder. Copy the dataset beside it.")
    data_path = data_path or other_half(meta_path, DATA) or inner_path(meta_path).with_suffix(DATA)
    if not data_path.is_file():
        raise InputError(f"{meta_path} describes samples in {data_path.name}, which is missing. Put it in that folder.")
    content = open_content(data_path)
    return _layout(meta, metadata, meta_path, content, range(content.size), override)


def read_archive(content: Content, override: SampleFormat | None) -> Layout:
    path = content.path
    try:
        with content.open() as file, tarfile.open(fileobj=cast(BinaryIO, _HeaderReader(file)), mode="r:") as archive:
            members = list(islice(archive, MAX_ARCHIVE_MEMBERS + 1))
    except (tarfile.TarError, ValueError, OverflowError, IndexError, RecursionError) as error:
        raise InputError(
            f"{path} is not a whole SigMF archive ({error}). Unpack it and open its {META} file."
        ) from error
    if len(members) > MAX_ARCHIVE_MEMBERS:
        raise InputError(f"{path} holds more than {MAX_ARCHIVE_MEMBERS} files. Unpack it and open one {META} file.")
    # Links are left out, and so are the "._" companions that macOS adds to an archive.
    files = {
        PurePosixPath(member.name): member
        for member in members
        if member.isreg() and not member.issparse() and not PurePosixPath(member.name).name.startswith("._")
    }
    metas = [name for name in files if name.suffix.lower() == META]
    if not metas:
        is_iq_tar = any(".complex." in name.name or ".polar." in name.name for name in files)
        raise InputError(signatures.refusal(path, signatures.IQ_TAR if is_iq_tar else signatures.TAR))
    if len(metas) > 1:
        raise InputError(f"{path} holds {len(metas)} SigMF recordings, not one. Unpack it and open one {META} file.")
    _check_meta_size(files[metas[0]].size, path)
    metadata = partial(content.read, files[metas[0]].offset_data, max(files[metas[0]].size, 0))
    meta = _parse(metadata(), path)
    names = [metas[0].with_suffix(DATA), metas[0].with_suffix(DATA.upper())]
    if meta.recording.dataset:
        names.insert(0, metas[0].parent / _dataset_name(meta.recording.dataset, path))
    data = next((files[name] for name in names if name in files), None)
    if data is None:
        raise InputError(f"{path} holds no plain file {names[0].name} with the samples. Make the archive again.")
    return _layout(meta, metadata, path, content, range(data.offset_data, data.offset_data + data.size), override)


def _check_meta_size(size: int, path: Path) -> None:
    if size > MAX_META_BYTES:
        raise InputError(f"The metadata in {path} is over the limit of {MAX_META_BYTES >> 20} MiB. Remove annotations.")


def _parse(content: bytes, path: Path) -> _Meta:
    try:
        text = content.decode("utf-8-sig")
        if bytes(msgspec.json.decode(text, type=_Outline).captures).count(b"{") > MAX_CAPTURES:
            raise InputError(f"{path} has more than {MAX_CAPTURES:,} captures, which is the limit. Split it.")
        # Not strict: some writers quote their numbers, or write counts as 1024.0.
        meta = msgspec.json.decode(text, type=_Meta, strict=False)
    except UnicodeDecodeError as error:
        raise InputError(f"The metadata in {path} is not UTF-8 text, as SigMF requires. Save it as UTF-8.") from error
    except (msgspec.DecodeError, RecursionError) as error:
        raise InputError(f"The metadata in {path} is not valid SigMF: {error}. Correct it there.") from error
    if meta.recording.metadata_only:
        raise InputError(f"{path} is marked core:metadata_only and has no samples. Open the recording it describes.")
    return meta


def _dataset_name(name: str, path: Path) -> str:
    if name in (".", "..") or any(character in name for character in "/\\\0"):
        raise InputError(f"core:dataset in {path} is {name!r}. It must be the bare name of a file in the same folder.")
    return name


def _layout(
    meta: _Meta, metadata: Callable[[], bytes], path: Path, content: Content, span: range, override: SampleFormat | None
) -> Layout:
    """`span` is the part of `content` that the dataset takes."""
    recording = meta.recording
    if override is None and recording.datatype is None:
        raise InputError(f"{path} has no core:datatype. Add it, or give --format.")
    try:
        sample_format = override or parse_format(recording.datatype or "")
    except InputError as error:
        raise InputError(f"core:datatype in {path}: {error}") from error
    # SDRangel's 24-bit builds put their samples in the low end of 32 bits.
    if recording.rx_bits == 24 and (sample_format.kind, sample_format.width) == ("i", 4):
        sample_format = replace(sample_format, full_scale=2.0**23)
    entries = meta.captures or [_Capture()]
    if any(later.sample_start < earlier.sample_start for earlier, later in pairwise(entries)):
        raise InputError(f"The captures in {path} are not in order of core:sample_start. Sort them.")
    # Writers differ on whether sample_start includes core:offset. If it does, no capture starts before that.
    base = recording.offset if entries[0].sample_start >= recording.offset else 0
    starts = [entry.sample_start - base for entry in entries]

    frame_bytes = sample_format.sample_bytes * recording.num_channels
    end = span.stop - recording.trailing_bytes
    extents = Extents()
    position, previous = span.start, 0
    for start, entry in zip(starts, entries, strict=True):
        if entry.header_bytes:
            length = (start - previous) * frame_bytes
            extents.add(position, min(length, end - position))
            position, previous = position + length + entry.header_bytes, start
    extents.add(position, end - position)
    if not entries[0].header_bytes and (inside := signatures.identify(content.read(span.start, signatures.HEAD_BYTES))):
        raise InputError(f"The dataset of {path} is {inside.name}, not bare samples. Open that file by itself.")

    notes: list[str] = []
    times = [_time(entry.datetime, notes) for entry in entries]
    captures = tuple(
        Capture(start, entry.frequency, entry.global_index, time, entry.sample_rate or recording.sample_rate)
        for start, entry, (time, _) in zip(starts, entries, times, strict=True)
    )
    first = captures[0]
    zone = next(filter(None, (zone for _, zone in times)), None)
    facts = Facts("the SigMF metadata", sample_format, first.sample_rate_hz, first.center_hz, first.time, zone)
    return Layout("sigmf", content, extents, facts, recording.num_channels, captures, notes[:1], metadata)


def _time(text: str | None, notes: list[str]) -> tuple[datetime | None, str | None]:
    """The time, and the zone that had to be assumed for it."""
    if not text:
        return None, None
    try:
        time = datetime.fromisoformat(text.strip().upper())
        return (time.astimezone(UTC), None) if time.tzinfo else (time.replace(tzinfo=UTC), "UTC")
    except (ValueError, OverflowError):
        notes.append(f"core:datetime {text[:40]!r} is not an RFC 3339 time and is ignored.")
        return None, None
