"""Window, FFT, power and average in one pass over the samples, so that no frame leaves the cache.

A frame of N = 256 R samples is read as x[256 a + 16 b + lane]. Transforms over a, over b and, after a transpose, over
the lanes give the bin c + R d + 16 R e. Each is the same arithmetic in all 16 lanes.
"""

from collections.abc import Sequence
from functools import cache

import numpy as np

from models.core.arrays import IQ, Array
from models.dsp.kernels.butterflies import Complex, load, load_samples, transform, transposed, twiddles
from models.dsp.kernels.vectors import LANES, Function, address, aligned, interleave, machine_code

LEAST_BINS = LANES**2


@cache
def _twiddle_table(rows: int, columns: int) -> Array:
    """[vector of columns, row, real or imaginary, lane]."""
    table = twiddles(rows, columns, rows * columns)
    return aligned(np.stack((table.real, table.imag)).reshape(2, rows, -1, LANES).transpose(2, 1, 0, 3))


@machine_code
def _kernel(bins: int, frames_per_row: int) -> Function:
    radix, vectors = bins // LANES**2, bins // LANES
    kernel = Function(arrays=5, numbers=1)
    row_starts, window, outer_twiddles, inner_twiddles, out = kernel.arrays
    # One spare vector in each group keeps the groups from sharing a set of the cache.
    group = 2 * LANES + 1
    halfway, sums = kernel.scratch(radix * group), kernel.scratch(vectors)

    with kernel.loop(kernel.numbers[0]) as row:
        with kernel.loop(vectors) as index:
            sums.skip(index, 1)[0] = kernel.constant(0)
        with kernel.loop(frames_per_row) as frame:
            # Two vectors hold 16 samples, and frames overlap by half.
            start = row_starts.follow(row).skip(frame, vectors)
            with kernel.loop(LANES) as b:
                source, weights, target = start.skip(b, 2), window.skip(b, 1), halfway.skip(b, 2)
                column = []
                for a in range(radix):
                    x, weight = load_samples(source.skip(2 * LANES * a)), weights[LANES * a]
                    column.append(Complex(x.real * weight, x.imag * weight))
                turns = outer_twiddles.skip(b, 2 * radix)
                for c, value in enumerate(transform(column)):
                    value = value * load(turns, c) if c else value
                    target[group * c], target[group * c + 1] = value.real, value.imag
            with kernel.loop(radix) as counter:
                source, target = halfway.skip(counter, group), sums.skip(counter, LANES)
                # The first transform's strides hide from the processor that the next frame follows this one.
                for i in range(LANES):
                    start.skip(counter, LANES).prefetch(2 * vectors + i)
                by_d = transform([load(source, i) for i in range(LANES)])
                by_d = [value * load(inner_twiddles, d) if d else value for d, value in enumerate(by_d)]
                for e, value in enumerate(transform(transposed(by_d))):
                    target[e] = target[e] + value.real * value.real + value.imag * value.imag
        with kernel.loop(LANES) as counter:
            source, target = sums.skip(counter, 1), out.skip(row, vectors).skip(counter, radix)
            for i, powers in enumerate(interleave([source[LANES * c] for c in range(radix)])):
                target[i] = powers * (1 / frames_per_row)
    return kernel


def fused_rows(runs: Sequence[IQ], window: Array, frames_per_row: int) -> Array:
    """float32 [rows, bins]: the mean power spectrum of each `frames_per_row` half-overlapping frames of each run.

    The `window`'s length is the number of bins: a power of two from `LEAST_BINS`.
    """
    runs, bins = [np.ascontiguousarray(run, np.complex64) for run in runs], len(window)
    if bins < LEAST_BINS or bins & (bins - 1):
        raise ValueError(f"no kernel for {bins} bins")
    # One call for all, since each return has to take Python's lock from the worker.
    row_starts: list[int] = []
    for run in runs:
        first, row_bytes = address(run), frames_per_row * bins // 2 * run.itemsize
        row_starts += range(first, first + (len(run) // (bins // 2) - 1) // frames_per_row * row_bytes, row_bytes)
    out = np.empty((len(row_starts), bins), np.float32)
    if len(out):
        kernel = _kernel(bins, frames_per_row)
        tables = _twiddle_table(bins // LANES**2, LANES**2), _twiddle_table(LANES, LANES)
        kernel(np.array(row_starts, np.uintp), np.ascontiguousarray(window, np.float32), *tables, out, len(out))
    return out
