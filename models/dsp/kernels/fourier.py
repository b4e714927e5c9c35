"""Stockham's FFT in radix 16, for multiples of 256 with no prime factor above 7.

The first pass has neighbouring butterflies in its lanes, and transposes them. From then on each lane is a shorter
transform of its own. Between the passes, real and imaginary parts lie in separate vectors.
"""

from collections.abc import Callable
from functools import lru_cache

import numpy as np

from models.core.arrays import IQ, Array
from models.dsp.kernels.butterflies import Complex, load, load_samples, spread, transform, transposed, twiddles
from models.dsp.kernels.vectors import LANES, Function, address, aligned, aligned_empty, interleave, machine_code

SIZES = [LANES**2 * count for count in range(1, 4097) if 210**12 % count == 0]
_HAS_KERNEL = frozenset(SIZES)
_RADICES = (7, 5, 3, 16, 8, 4, 2)
# Rows go through all passes in groups that stay in the cache.
_GROUP_SAMPLES = 1 << 15


def has_kernel(rows: Array) -> bool:
    return rows.shape[-1] in _HAS_KERNEL and rows.dtype in (np.complex64, np.float32)


@machine_code
def _first_pass(is_real: bool) -> Function:
    kernel = Function(arrays=3, numbers=2)
    (samples, table, out), (rows, count) = kernel.arrays, kernel.numbers
    parts = 1 if is_real else 2
    with kernel.loop(rows) as row, kernel.loop(count) as index:
        source, column = samples.skip(row, count, parts * LANES).skip(index, parts), []
        for j in range(LANES):
            at = source.skip(count, parts * j)
            column.append(Complex(at[0], kernel.constant(0)) if is_real else load_samples(at))
        # Each twiddle is a product from two short tables, since a whole one would crowd the samples out of the cache.
        turns, target = table.skip(2 * LANES).skip(index, 2), out.skip(row, count, 2 * LANES).skip(index, 2 * LANES)
        turned = [
            value * (load(table, k) * spread(turns, k)) if k else value for k, value in enumerate(transform(column))
        ]
        for k, value in enumerate(transposed(turned)):
            target[2 * k], target[2 * k + 1] = value.real, value.imag
    return kernel


@machine_code
def _later_pass(radix: int, is_last: bool) -> Function:
    """From [rows, radix, count, stride] to [rows, count, radix, stride] complex vectors."""
    kernel = Function(arrays=3, numbers=3)
    (before, table, out), (rows, count, stride) = kernel.arrays, kernel.numbers
    with kernel.loop(rows) as row, kernel.loop(count) as index, kernel.loop(stride) as offset:
        source, target = (each.skip(row, count, stride, 2 * radix).skip(offset, 2) for each in (before, out))
        source, target = source.skip(index, stride, 2), target.skip(index, stride, 2 * radix)
        turns = table.skip_floats(index, 2 * radix)
        for k, value in enumerate(transform([load(source.skip(count, stride, 2 * j), 0) for j in range(radix)])):
            if k and not is_last:
                value = value * spread(turns, k)
            at = target.skip(stride, 2 * k)
            at[0], at[1] = interleave([value.real, value.imag]) if is_last else (value.real, value.imag)
    return kernel


class _Pass:
    def __init__(self, kernel: Callable[..., None], table: Array, *numbers: int) -> None:
        self.kernel, self.table, self.table_address, self.numbers = kernel, table, address(table), numbers


@lru_cache(maxsize=128)
def _passes(size: int, is_real: bool) -> list[_Pass]:
    by_lane, count = twiddles(LANES, LANES, size), size // LANES**2
    by_vector = twiddles(count, LANES, size // LANES).view(np.float64)
    table = aligned(np.append(np.stack((by_lane.real, by_lane.imag), axis=1), by_vector))
    passes = [_Pass(_first_pass(is_real), table, count)]
    left, stride = size // LANES, 1
    while left > 1:
        radix = next(each for each in _RADICES if left % each == 0)
        left //= radix
        table = aligned(twiddles(left, radix, left * radix).view(np.float64))
        passes.append(_Pass(_later_pass(radix, left == 1), table, left, stride))
        stride *= radix
    return passes


def transform_rows(rows: Array) -> IQ:
    if not has_kernel(rows):
        raise ValueError(f"no kernel for rows of {rows.shape[-1]} {rows.dtype}")
    rows, size = np.ascontiguousarray(rows), rows.shape[-1]
    count, passes = rows.size // size, _passes(size, rows.dtype == np.float32)
    group = max(1, min(count, _GROUP_SAMPLES // size))
    out, spare = aligned_empty(2 * rows.size), aligned_empty(2 * group * size)
    rows_at, out_at, spare_at = address(rows), address(out), address(spare)
    for first in range(0, count, group):
        source = rows_at + first * size * rows.itemsize
        for index, each in enumerate(passes):
            target = out_at + first * size * 2 * out.itemsize if (len(passes) - index) % 2 else spare_at
            each.kernel(source, each.table_address, target, min(group, count - first), *each.numbers)
            source = target
    return out.view(np.complex64).reshape(rows.shape)
