"""A converter's codes to floats, and their peak, in one pass."""

from typing import Any

import numpy as np

from models.core.arrays import Array
from models.dsp.kernels.vectors import LANES, Function, aligned_empty, machine_code

# Below this, the time saved would never repay the compiling.
_LEAST_CODES = 1 << 18
_AT_ONCE = 4


def has_kernel(dtype: np.dtype[Any], count: int) -> bool:
    is_plain = dtype.kind in "iu" and dtype.itemsize <= 2 and dtype.isnative
    return is_plain and count >= _LEAST_CODES and count % (_AT_ONCE * LANES) == 0


@machine_code
def _compiled(dtype: np.dtype[Any], zero: float, scale: float) -> Function:
    kernel = Function(arrays=3, numbers=1)
    (codes, out, peaks), largest = kernel.arrays, [kernel.constant(0)] * _AT_ONCE
    with kernel.carrying(kernel.numbers[0], largest) as index:
        source, target = codes.skip(index, dtype.itemsize), out.skip(index, _AT_ONCE)
        for k in range(_AT_ONCE):
            value = (source.integers(k, 8 * dtype.itemsize, dtype.kind == "i") - kernel.constant(zero)) * scale
            target[k], largest[k] = value, value.maximum(-value).maximum(largest[k])
    for k, vector in enumerate(largest):
        peaks[k] = vector
    return kernel


def scaled_with_peak(codes: Array, zero: float, scale: float) -> tuple[Array, float]:
    """`(codes - zero) * scale` in float32, and the largest size of those."""
    if not has_kernel(codes.dtype, len(codes)):
        raise ValueError(f"no kernel for {len(codes)} of {codes.dtype}")
    out, peaks = aligned_empty(len(codes)), np.empty(_AT_ONCE * LANES, np.float32)
    _compiled(codes.dtype, zero, scale)(np.ascontiguousarray(codes), out, peaks, len(codes) // len(peaks))
    return out, float(peaks.max())
