"""A layer of a network: a matrix product whose rows may overlap, as a convolution's do, with a bias and a ReLU.

For a few rows it is two to four times as fast as BLAS, which copies the rows and rearranges the weights at each call.
A row's result does not depend on the other rows.
"""

import numpy as np

from models.core.arrays import Array
from models.dsp.kernels.vectors import HAS_WIDE_VECTORS, LANES, Function, aligned, aligned_empty, machine_code

ROWS_AT_ONCE = 4
# As many sums as the registers hold.
_VECTORS = 2 if HAS_WIDE_VECTORS else 1


@machine_code
def _kernel(is_rectified: bool) -> Function:
    kernel = Function(arrays=3, numbers=5)
    (x, weights, out), (panels, groups, inputs, row_step, panel_step) = kernel.arrays, kernel.numbers
    with kernel.loop(panels) as panel, kernel.loop(groups) as group:
        bias = weights.skip(panel, panel_step)
        rows = [x.skip_floats(group, row_step, ROWS_AT_ONCE).skip_floats(row_step, k) for k in range(ROWS_AT_ONCE)]
        sums = [bias[column] for _ in rows for column in range(_VECTORS)]
        with kernel.carrying(inputs, sums) as index:
            taps = [bias.skip(index, _VECTORS)[_VECTORS + column] for column in range(_VECTORS)]
            values = [row.skip_floats(index).spread(0) for row in rows]
            sums[:] = [total + values[k // _VECTORS] * taps[k % _VECTORS] for k, total in enumerate(sums)]
        target = out.skip(group, panels, ROWS_AT_ONCE * _VECTORS).skip(panel, _VECTORS)
        for k, total in enumerate(sums):
            row = target.skip(panels, k // _VECTORS * _VECTORS)
            row[k % _VECTORS] = total.maximum(kernel.constant(0)) if is_rectified else total
    return kernel


class Layer:
    def __init__(self, weight: Array, bias: Array, is_rectified: bool) -> None:
        """`weight` is [inputs, outputs], and the outputs are a multiple of 32."""
        self.inputs, self.outputs = weight.shape
        panels = np.vstack((bias, weight)).reshape(
            self.inputs + 1, self.outputs // (_VECTORS * LANES), _VECTORS * LANES
        )
        self._weights = aligned(panels.transpose(1, 0, 2))
        self._is_rectified = is_rectified

    def __call__(self, x: Array, rows: int, row_step: int) -> Array:
        """[rows, outputs]. Row n is the `inputs` values from `n * row_step` on, in the order of `x`'s memory."""
        is_whole = rows > 0 and rows % ROWS_AT_ONCE == 0 and (rows - 1) * row_step + self.inputs <= x.size
        if not (is_whole and x.dtype == np.float32 and x.flags.c_contiguous):
            raise ValueError(f"{x.shape} of {x.dtype} does not hold {rows} rows of {self.inputs}")
        out, panels = aligned_empty(rows * self.outputs), self.outputs // (_VECTORS * LANES)
        _kernel(self._is_rectified)(
            x, self._weights, out, panels, rows // ROWS_AT_ONCE, self.inputs, row_step, (self.inputs + 1) * _VECTORS
        )
        return out.reshape(rows, self.outputs)
