"""Which arrays are samples: what .npy and .mat files have in common."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.core.errors import InputError
from monitor.formats.samples import SampleFormat, parse_format

PIECE_VALUES = 1 << 17
_WIDTHS = {"f": (4, 8), "i": (1, 2, 4), "u": (1, 2, 4)}


def pair_axis(shape: tuple[int, ...], is_complex: bool, path: Path) -> int | None:
    """None for a vector. For two real rows or columns, the axis that tells I from Q: 0 or -1."""
    sizes = [size for size in shape if size != 1]
    if min(shape, default=0) >= 0:
        if len(sizes) <= 1:
            return None
        if len(sizes) == 2 and 2 in sizes and not is_complex:
            return -1 if sizes[1] == 2 else 0
    raise InputError(
        f"{path} holds an array of shape {shape}. Save one vector of samples, or I and Q as two real rows or columns."
    )


def format_of(value: np.dtype[Any], is_iq: bool, override: SampleFormat | None, path: Path) -> SampleFormat:
    """`value` is the type of one I, Q or real value. `override` may pair up or rescale values, but not retype them."""
    if value.itemsize not in _WIDTHS.get(value.kind, ()):
        raise InputError(
            f"{path} holds values of type {value.name}. Save complex64, complex128, floats of 32 or 64 bits, "
            "or integers of up to 32 bits."
        )
    order = "" if value.itemsize == 1 else "_be" if value.str[0] == ">" else "_le"
    stored = parse_format(f"{'c' if is_iq else 'r'}{value.kind}{8 * value.itemsize}{order}")
    if override and (override.dtype != value or (is_iq and not override.is_complex)):
        raise InputError(f"{path} says that it holds {stored.name}, not {override.name}. Leave --format out.")
    return override or stored


def real_vector_notes(sample_format: SampleFormat, override: SampleFormat | None) -> list[str]:
    if override or sample_format.is_complex:
        return []
    return [f"The array is read as a real signal. If I and Q alternate in it, give --format c{sample_format.name[1:]}."]


def interleaved(planes: Iterable[Iterable[NDArray[Any]]], value: np.dtype[Any]) -> Iterator[bytes]:
    """One value of each plane in turn. The planes come in pieces of equal length."""
    for parts in zip(*planes, strict=True):
        yield np.stack(parts, axis=1).astype(value, copy=False).tobytes()
