"""MATLAB's level 5 .mat files, as `save -v6` and `-v7`, Octave and SciPy write them.

`scipy.io.loadmat` holds a whole variable in memory, so the samples are streamed from their data elements here.
"""

import math
import struct
import zlib
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.core.errors import InputError
from monitor.formats.arrays import PIECE_VALUES, format_of, interleaved, pair_axis, real_vector_notes
from monitor.formats.content import PIECE_BYTES, Content, check_expansion, unpacked
from monitor.formats.layout import Facts, Layout, contiguous
from monitor.formats.samples import SampleFormat

MAX_VARIABLES = 1000

_HEADER_BYTES = 128
_BYTE_ORDERS = {b"\0\1IM": "<", b"\1\0MI": ">"}
_MATRIX, _COMPRESSED = 14, 15
_COMPLEX_FLAG, _LOGICAL_FLAG = 0x800, 0x200
_CLASSES = {6: "f8", 7: "f4", 8: "i1", 9: "u1", 10: "i2", 11: "u2", 12: "i4", 13: "u4", 14: "i8", 15: "u8"}
# MATLAB stores whole numbers in the smallest type that holds them, whatever the variable's class.
_STORED_TYPES = {1: "i1", 2: "u1", 3: "i2", 4: "u2", 5: "i4", 6: "u4", 7: "f4", 9: "f8", 12: "i8", 13: "u8"}
_MAX_FIELD_BYTES = 4096
_MOST_LISTED = 8


class _Cursor:
    """Reads forwards through the variable whose element begins at `offset`. Raises ValueError where it is damaged."""

    def __init__(self, content: Content, order: str, offset: int) -> None:
        self._content, self._order = content, order
        kind, size = struct.unpack(order + "II", content.read(offset, 8))
        self.stop = offset + 8 + size
        if kind not in (_MATRIX, _COMPRESSED) or self.stop > content.size:
            raise ValueError("not a whole variable")
        self._held = bytearray()
        self._pieces = content.pieces(offset + 8, size, 1 << 16)
        if kind == _COMPRESSED:
            self._pieces = self._inflated(self._pieces)
            self._read(8)

    def field(self) -> bytes:
        """One of the short elements that come before the values."""
        _, size, padding = self._tag()
        if size > _MAX_FIELD_BYTES:
            raise ValueError("an overlong field")
        return self._read(size + padding)[:size]

    def plane(self, count: int) -> Iterator[NDArray[Any]]:
        """The real values and, when called again, the imaginary ones."""
        kind, size, padding = self._tag()
        if (
            kind not in _STORED_TYPES
            or size != count * (stored := np.dtype(self._order + _STORED_TYPES[kind])).itemsize
        ):
            raise ValueError("values that do not fit the shape")
        for first in range(0, count, PIECE_VALUES):
            yield np.frombuffer(self._read(min(PIECE_VALUES, count - first) * stored.itemsize), stored)
        self._read(padding)

    def finish(self) -> None:
        """Read to the end, where zlib verifies its checksum."""
        for _ in self._pieces:
            pass

    def _tag(self) -> tuple[int, int, int]:
        """The type, size and padding of the next element. One of up to 4 bytes has a tag of half the length."""
        (word,) = struct.unpack(self._order + "I", self._read(4))
        if word >> 16:
            return word & 0xFFFF, word >> 16, -(word >> 16) % 4
        (size,) = struct.unpack(self._order + "I", self._read(4))
        return word, size, -size % 8

    def _read(self, size: int) -> bytes:
        while len(self._held) < size:
            if (piece := next(self._pieces, None)) is None:
                raise ValueError("a variable ends early")
            self._held += piece
        data = bytes(self._held[:size])
        del self._held[:size]
        return data

    def _inflated(self, pieces: Iterator[bytes]) -> Iterator[bytes]:
        inflater, packed_bytes, total_bytes = zlib.decompressobj(), 0, 0
        for data in pieces:
            packed_bytes += len(data)
            while not inflater.eof and (piece := inflater.decompress(data, PIECE_BYTES)):
                data, total_bytes = inflater.unconsumed_tail, total_bytes + len(piece)
                check_expansion(self._content.path, packed_bytes, total_bytes)
                yield piece


@dataclass(frozen=True)
class _Variable:
    offset: int
    name: str
    shape: tuple[int, ...]
    value: np.dtype[Any]
    is_complex: bool


def read_mat(content: Content, override: SampleFormat | None) -> Layout:
    path, order = content.path, _BYTE_ORDERS.get(content.read(_HEADER_BYTES - 4, 4))
    if order is None:
        raise InputError(f"{path} is not a MATLAB file of version 5 to 7. Save it again with save(..., '-v7').")
    try:
        variable = _choose(list(_numeric_variables(content, order)), content)
        axis = pair_axis(variable.shape, variable.is_complex, path)
        sample_format = format_of(variable.value, variable.is_complex or axis is not None, override, path)
        samples = unpacked(content, lambda _: _samples(content, order, variable, is_in_columns=axis == -1))
    except (ValueError, struct.error, zlib.error) as error:
        raise InputError(f"{path} is a cut or damaged MATLAB file. Copy it again.") from error
    facts = Facts(f"the MATLAB variable {variable.name}", sample_format)
    return Layout("mat", samples, contiguous(0, samples.size), facts, notes=real_vector_notes(sample_format, override))


def _numeric_variables(content: Content, order: str) -> Iterator[_Variable]:
    offset = _HEADER_BYTES
    for _ in range(MAX_VARIABLES + 1):
        if offset + 8 > content.size:
            return
        cursor = _Cursor(content, order, offset)
        (flags,) = struct.unpack_from(order + "I", cursor.field())
        if flags & 0xFF in _CLASSES and not flags & _LOGICAL_FLAG:
            shape = tuple(np.frombuffer(cursor.field(), order + "i4").tolist())
            # The array with no name is MATLAB's own store of objects.
            if name := "".join(filter(str.isprintable, cursor.field().decode("latin-1")))[:63]:
                yield _Variable(offset, name, shape, np.dtype(_CLASSES[flags & 0xFF]), bool(flags & _COMPLEX_FLAG))
        offset = cursor.stop
    raise InputError(f"{content.path} has more than {MAX_VARIABLES} variables, the limit. Save the samples alone.")


def _choose(variables: list[_Variable], content: Content) -> _Variable:
    """The only complex array or, where there is none, the only real one."""
    arrays = [each for each in variables if math.prod(each.shape) > 2]
    arrays = [each for each in arrays if each.is_complex] or arrays
    if len(arrays) == 1:
        return arrays[0]
    names = ", ".join(each.name for each in arrays[:_MOST_LISTED])
    found = f"several arrays ({names})" if arrays else "no numeric array outside a struct or a cell"
    raise InputError(f"{content.path} holds {found}. Save the samples alone, as in save('iq.mat', 'x').")


def _samples(content: Content, order: str, variable: _Variable, *, is_in_columns: bool) -> Iterator[bytes]:
    """With I and Q in turn. MATLAB stores all of I first, so a second cursor runs ahead to Q."""
    count = math.prod(variable.shape)

    def values(skipped_planes: int) -> Iterator[NDArray[Any]]:
        cursor = _Cursor(content, order, variable.offset)
        for _ in ("flags", "shape", "name"):
            cursor.field()
        for _ in range(skipped_planes):
            for _ in cursor.plane(count):
                pass
        yield from cursor.plane(count)
        if skipped_planes or not variable.is_complex:
            cursor.finish()

    if is_in_columns:
        return interleaved([_part(values(0), first, count // 2) for first in (0, count // 2)], variable.value)
    return interleaved([values(0), values(1)] if variable.is_complex else [values(0)], variable.value)


def _part(pieces: Iterator[NDArray[Any]], first: int, count: int) -> Iterator[NDArray[Any]]:
    """`count` values from `first` on, again in pieces of PIECE_VALUES."""
    held, position = None, 0
    for piece in pieces:
        wanted = piece[max(first - position, 0) : max(first + count - position, 0)]
        held, position = wanted if held is None else np.concatenate([held, wanted]), position + len(piece)
        if len(held) >= PIECE_VALUES:
            yield held[:PIECE_VALUES]
            held = held[PIECE_VALUES:]
    if held is not None and len(held):
        yield held
