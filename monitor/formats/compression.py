"""gzip, xz, zstd and bzip2 around any recording."""

import bz2
import gzip
import lzma
import zlib
from collections.abc import Callable, Iterator
from functools import partial
from pathlib import Path
from typing import Any, BinaryIO

import zstandard

from monitor.core.errors import InputError
from monitor.formats import signatures
from monitor.formats.content import PIECE_BYTES, Content, check_expansion, unpacked

SUFFIXES = (".gz", ".xz", ".zst", ".zstd", ".bz2")
# zstd's decoder returns all that its input holds, which can be 32,768 times as much.
_ZSTD_INPUT_BYTES = 1024
_XZ_INPUT_BYTES = 1 << 16
# A header can ask for a dictionary of 4 GiB. `xz -9` needs 65 MiB, and zstd has a limit of its own.
MAX_XZ_MEMORY_BYTES = 256 << 20


def _stream_pieces(opener: Callable[[BinaryIO], Any], file: BinaryIO) -> Iterator[bytes]:
    with opener(file) as stream:
        yield from iter(partial(stream.read1, PIECE_BYTES), b"")


def _xz_pieces(file: BinaryIO) -> Iterator[bytes]:
    """Stream by stream, since `lzma.open` takes no limit on memory. Zeros may pad a stream."""
    data = b""
    while data or (data := file.read(_XZ_INPUT_BYTES)):
        if not (data := data.lstrip(b"\0")):
            continue
        stream = lzma.LZMADecompressor(memlimit=MAX_XZ_MEMORY_BYTES)
        while not stream.eof:
            if stream.needs_input and not (data := data or file.read(_XZ_INPUT_BYTES)):
                raise EOFError
            yield stream.decompress(data, PIECE_BYTES)
            data = b""
        data = stream.unused_data


def _zstd_pieces(file: BinaryIO) -> Iterator[bytes]:
    """Frame by frame, since the library's stream reader takes a cut file for a whole one."""
    decoder = zstandard.ZstdDecompressor()
    frame = decoder.decompressobj()
    while data := (frame.eof and frame.unused_data) or file.read(_ZSTD_INPUT_BYTES):
        if frame.eof:
            frame = decoder.decompressobj()
        if piece := frame.decompress(data):
            yield piece
    if not frame.eof:
        raise EOFError


_DECODERS: dict[signatures.Container | None, Callable[[BinaryIO], Iterator[bytes]]] = {
    signatures.GZIP: partial(_stream_pieces, gzip.open),
    signatures.XZ: _xz_pieces,
    signatures.BZIP2: partial(_stream_pieces, bz2.open),
    signatures.ZSTD: _zstd_pieces,
}


def inner_path(path: Path) -> Path:
    """The path that the file would have once unpacked."""
    return path.with_suffix("") if path.suffix.lower() in SUFFIXES else path


def open_content(path: Path) -> Content:
    """The file's bytes, unpacked if they begin as a compressed file does."""
    content = Content(path)
    container = signatures.identify(content.read(0, signatures.HEAD_BYTES))
    if container in _DECODERS:
        return unpacked(content, partial(_pieces, content, _DECODERS[container]))
    if inner_path(path) != path and container is None:
        raise InputError(
            f"{path} is not compressed as its name says. Copy it again or, if it is unpacked, drop the {path.suffix}."
        )
    return content


def _pieces(content: Content, decode: Callable[[BinaryIO], Iterator[bytes]], notes: list[str]) -> Iterator[bytes]:
    total_bytes = 0
    with content.open() as file:
        try:
            for piece in decode(file):
                total_bytes += len(piece)
                check_expansion(content.path, file.tell(), total_bytes)
                yield piece
        except EOFError:
            if not total_bytes:
                raise InputError(f"{content.path} is cut short before its first sample. Copy it again.") from None
            notes.append("The compressed file is cut short; it is read as far as it goes.")
        except (OSError, zlib.error, lzma.LZMAError, zstandard.ZstdError) as error:
            raise InputError(f"Cannot unpack {content.path}: {error}. Copy it again, or unpack it first.") from error
