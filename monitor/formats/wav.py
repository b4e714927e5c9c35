"""WAV and RF64 files, including those whose size fields are wrong."""

import re
import struct
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import BinaryIO

import numpy as np

from monitor.core.errors import InputError
from monitor.formats.content import Content
from monitor.formats.layout import Extents, Facts, Layout
from monitor.formats.samples import SampleFormat, parse_format
from monitor.formats.signatures import WAV, identify

MAX_CHUNKS = 2_000_000
MAX_METADATA_BYTES = 65536

_SMALL_CHUNKS, _MIN_MEAN_CHUNK_BYTES = 1000, 128
_UNKNOWN_SIZE = 0xFFFFFFFF
_PROBE_FRAMES = 4096
_WRAP = 1 << 32
_PCM, _FLOAT, _EXTENSIBLE = 1, 3, 0xFFFE
_DATATYPES = {
    (_PCM, 1): "u8",
    (_PCM, 2): "i16_le",
    (_PCM, 3): "i24_le",
    (_PCM, 4): "i32_le",
    (_FLOAT, 4): "f32_le",
    (_FLOAT, 8): "f64_le",
}
_CHUNK_NAME = re.compile(rb"[A-Za-z_][A-Za-z0-9_ ]{3}")
# A tag that a media player appends, or padding, is shorter than this.
_MAX_STRAY_BYTES = 512


def read_wav(content: Content, override: SampleFormat | None) -> Layout:
    path = content.path
    notes: list[str] = []
    with content.open() as file:
        if identify(file.read(12)) != WAV:
            raise InputError(f"{path} does not begin with a WAV header. If it is raw IQ, give --format and --rate.")
        metadata, extents = _walk(file, content, notes)
    if len(metadata.get(b"fmt ", b"")) < 16:
        raise InputError(f"{path} has no complete WAV format chunk: its header is cut or damaged. Copy it again.")
    sample_format, rate_hz = _read_fmt(metadata[b"fmt "], path)
    center_hz, start_time, assumed_zone = _read_auxi(metadata.get(b"auxi", b""))
    channels = 1
    if override is None and sample_format.is_complex and _channels_are_equal(content, extents, sample_format):
        notes.append("Both WAV channels hold the same signal, so it is read as real-valued, not as I and Q.")
        sample_format, channels = replace(sample_format, name="r" + sample_format.name[1:], is_complex=False), 2
    facts = Facts("the WAV header", sample_format, rate_hz, center_hz, start_time, assumed_zone)
    return Layout("wav", content, extents, facts, channels, notes=notes)


def _walk(file: BinaryIO, content: Content, notes: list[str]) -> tuple[dict[bytes, bytes], Extents]:
    """Collect the chunks that describe the samples, and the byte range of every data chunk."""
    path, file_size = content.path, content.size
    metadata: dict[bytes, bytes] = {}
    extents = Extents()
    position = 12
    for count in range(MAX_CHUNKS):
        if count > _SMALL_CHUNKS + position // _MIN_MEAN_CHUNK_BYTES:
            raise InputError(f"{path} is a mass of tiny WAV chunks, which no recorder writes. Copy it again.")
        file.seek(position)
        header = file.read(8)
        if len(header) < 8 or not _CHUNK_NAME.fullmatch(header[:4]):
            return metadata, extents
        name, size = struct.unpack("<4sI", header)
        start = position + 8
        if name == b"data":
            if size == _UNKNOWN_SIZE and len(metadata.get(b"ds64", b"")) >= 16:
                size = int.from_bytes(metadata[b"ds64"][8:16], "little")
            size = _true_data_size(file, start, size, file_size, notes, first=not extents.total_bytes)
            extents.add(start, size)
        elif name in (b"fmt ", b"auxi", b"ds64"):
            metadata.setdefault(name, file.read(min(size, MAX_METADATA_BYTES)))
        position = start + size
        # Chunks are padded to an even length, but not by every writer.
        if size % 2 and not _chunk_follows(file, position, file_size):
            position += 1
    raise InputError(f"{path} has more than {MAX_CHUNKS:,} WAV chunks, which is the limit. Split the recording.")


def _true_data_size(file: BinaryIO, start: int, size: int, file_size: int, notes: list[str], *, first: bool) -> int:
    remaining = file_size - start
    if size > remaining:
        if size != _UNKNOWN_SIZE or remaining < _WRAP:
            notes.append("The WAV header promises more samples than the file holds; it is read to its end.")
        return remaining
    if not first:
        return size
    if remaining - size >= _WRAP:
        size += (remaining - size) // _WRAP * _WRAP
        notes.append("The WAV size field wrapped at 4 GiB; the true size is used.")
    end = start + size
    if _chunk_follows(file, end, file_size) or (size % 2 and _chunk_follows(file, end + 1, file_size)):
        return size
    if size and file_size - end <= _MAX_STRAY_BYTES:
        return size
    notes.append("The WAV size field was not finished, as after an interrupted recording; the file is read to its end.")
    return remaining


def _chunk_follows(file: BinaryIO, position: int, file_size: int) -> bool:
    file.seek(position)
    header = file.read(8)
    if len(header) < 8 or not _CHUNK_NAME.fullmatch(header[:4]):
        return False
    # Samples can spell four letters, but seldom a size that also fits.
    size = int.from_bytes(header[4:], "little")
    return header[:4] in (b"data", b"LIST", b"auxi") or size <= min(file_size - position - 8, 1 << 24)


def _channels_are_equal(content: Content, extents: Extents, sample_format: SampleFormat) -> bool:
    """Audio programs often save a mono signal as stereo. Read as IQ, it would show with its mirror image."""
    if len(extents.file_offsets) != 1:
        return False
    frame = sample_format.sample_bytes
    frames = extents.total_bytes // frame
    pieces = []
    with content.open() as file:
        for first in range(0, frames, max(frames // 16, _PROBE_FRAMES)):
            file.seek(extents.file_offsets[0] + first * frame)
            pieces.append(file.read(min(_PROBE_FRAMES, frames - first) * frame))
    samples = sample_format.decode(b"".join(pieces))
    return bool((samples.real == samples.imag).all() and len(np.unique(samples.real)) > 4)


def _read_fmt(chunk: bytes, path: Path) -> tuple[SampleFormat, float | None]:
    encoding, channels, rate_hz, _, _, bits = struct.unpack_from("<HHIIHH", chunk)
    if encoding == _EXTENSIBLE and len(chunk) >= 26:
        encoding = int.from_bytes(chunk[24:26], "little")
    if channels not in (1, 2):
        raise InputError(f"{path} has {channels} channels. Save it with two (I and Q) or one (a real signal).")
    datatype = _DATATYPES.get((encoding, (bits + 7) // 8))
    if datatype is None:
        raise InputError(
            f"{path} is compressed or of an unusual type (WAV encoding {encoding}, {bits} bits). "
            "Save it as 8, 16, 24 or 32-bit PCM, or as floats."
        )
    sample_format = parse_format(("c" if channels == 2 else "r") + datatype)
    if datatype == "u8":
        sample_format = replace(sample_format, zero=128.0)
    return sample_format, float(rate_hz) or None


def _read_auxi(chunk: bytes) -> tuple[float | None, datetime | None, str | None]:
    """The centre, start time and assumed zone of what SDR programs add, in binary or as SDR Console's XML."""
    text = chunk.decode("utf-16-le", errors="replace").lstrip("\ufeff")
    if text.startswith("<"):
        center = re.search(r'RadioCenterFreq="([0-9]{1,13})"', text)
        seconds = re.search(r'UTCSeconds="([0-9]{1,10})"', text)
        return (
            (float(center[1]) or None) if center else None,
            datetime.fromtimestamp(int(seconds[1]), UTC) if seconds else None,
            None,
        )
    if len(chunk) < 36:
        return None, None, None
    year, month, _, day, hour, minute, second, millisecond = struct.unpack_from("<8H", chunk)
    try:
        start_time = datetime(year, month, day, hour, minute, second, millisecond * 1000, UTC)
    except ValueError:
        start_time = None
    return float(int.from_bytes(chunk[32:36], "little")) or None, start_time, "UTC"
