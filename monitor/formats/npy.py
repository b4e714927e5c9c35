"""NumPy's .npy files. Only the header is parsed, so nothing is unpickled."""

import io
import math
from tokenize import TokenError

import numpy as np

from monitor.core.errors import InputError
from monitor.formats.arrays import PIECE_VALUES, format_of, interleaved, pair_axis, real_vector_notes
from monitor.formats.content import Content, unpacked
from monitor.formats.layout import Facts, Layout, contiguous
from monitor.formats.samples import SampleFormat
from monitor.formats.signatures import HEAD_BYTES


def read_npy(content: Content, override: SampleFormat | None) -> Layout:
    path, head = content.path, io.BytesIO(content.read(0, HEAD_BYTES))
    try:
        is_first_version = np.lib.format.read_magic(head) == (1, 0)
        read_header = np.lib.format.read_array_header_1_0 if is_first_version else np.lib.format.read_array_header_2_0
        shape, is_fortran, dtype = read_header(head)
    except (ValueError, TypeError, SyntaxError, TokenError, RecursionError) as error:
        raise InputError(f"{path} has no whole NumPy .npy header. Save it again with numpy.save.") from error
    is_complex = dtype.kind == "c"
    value = np.empty(0, dtype).real.dtype if is_complex else dtype
    axis = pair_axis(shape, is_complex, path)
    sample_format = format_of(value, is_complex or axis is not None, override, path)
    notes = real_vector_notes(sample_format, override)
    offset, size = head.tell(), math.prod(shape) * dtype.itemsize
    is_cut = offset + size > content.size
    if axis == (-1 if is_fortran else 0):
        if is_cut:
            raise InputError(f"{path} is shorter than its NumPy header says. Copy it again.")
        halves = [content.pieces(at, size // 2, PIECE_VALUES * value.itemsize) for at in (offset, offset + size // 2)]
        planes = [(np.frombuffer(piece, value) for piece in half) for half in halves]
        content, offset = unpacked(content, lambda _: interleaved(planes, value)), 0
    elif is_cut:
        notes.append("The NumPy header promises more samples than the file holds; it is read to its end.")
    extents = contiguous(offset, min(size, content.size - offset))
    return Layout("npy", content, extents, Facts("the NumPy header", sample_format), notes=notes)
