"""Window, FFT, power and average in one pass over the samples, so that no frame leaves the cache.

A frame of N = 256 R samples is read as x[256 a + 16 b + lane]. Transforms over a, over b and, after a transpose, over
the lanes give the bin c + R d + 16 R e. Each is the same arithmetic in all 16 lanes.
"""

import cmath
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache

import numpy as np

from models.arrays import IQ, Array
from monitor.kernels.vectors import LANES, Function, Memory, Vector, interleave

LEAST_BINS = 2 * LANES**2


@dataclass(frozen=True)
class _Complex:
    real: Vector
    imag: Vector

    def __add__(self, other: "_Complex") -> "_Complex":
        return _Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "_Complex") -> "_Complex":
        return _Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: "_Complex | complex") -> "_Complex":
        return _Complex(
            self.real * other.real - self.imag * other.imag, self.real * other.imag + self.imag * other.real
        )

    def turned(self, steps: int, of: int) -> "_Complex":
        """Times exp(-2 pi j steps / of)."""
        if 4 * steps == of:
            return _Complex(self.imag, -self.real)
        return self * cmath.exp(-2j * cmath.pi * steps / of) if steps else self


def _load(memory: Memory, index: int) -> _Complex:
    return _Complex(memory[2 * index], memory[2 * index + 1])


def _transform(x: list[_Complex]) -> list[_Complex]:
    """Radix 2, unrolled."""
    if len(x) == 1:
        return x
    even = _transform(x[::2])
    odd = [value.turned(k, len(x)) for k, value in enumerate(_transform(x[1::2]))]
    return [a + b for a, b in zip(even, odd, strict=True)] + [a - b for a, b in zip(even, odd, strict=True)]


def _aligned(values: Array) -> Array:
    """A float32 copy in which no vector straddles two lines of the cache."""
    spare = np.empty(len(values) + LANES, np.float32)
    out = spare[-spare.ctypes.data // 4 % LANES :][: len(values)]
    out[:] = values
    return out


def _twiddles(rows: int, columns: int) -> Array:
    """exp(-2 pi j row column / (rows columns)) as [vector of columns, row, real or imaginary, lane]."""
    table = np.exp(-2j * np.pi * np.outer(np.arange(rows), np.arange(columns)) / (rows * columns))
    parts = np.stack((table.real, table.imag)).reshape(2, rows, -1, LANES)
    return _aligned(parts.transpose(2, 1, 0, 3).ravel())


@cache
def _compiled(bins: int, frames_per_row: int) -> tuple[Callable[..., None], Array, Array]:
    radix, vectors = bins // LANES**2, bins // LANES
    kernel = Function(arrays=5)
    samples, window, outer_twiddles, inner_twiddles, out = kernel.arrays
    # One spare vector in each group keeps the groups from sharing a set of the cache.
    group = 2 * LANES + 1
    halfway, sums = kernel.scratch(radix * group), kernel.scratch(vectors)

    with kernel.loop(kernel.count) as row:
        with kernel.loop(vectors) as index:
            sums.skip(index, 1)[0] = kernel.zero()
        with kernel.loop(frames_per_row) as frame:
            # Two vectors hold 16 samples, and frames overlap by half.
            start = samples.skip(row, vectors * frames_per_row).skip(frame, vectors)
            with kernel.loop(LANES) as b:
                source, weights, target = start.skip(b, 2), window.skip(b, 1), halfway.skip(b, 2)
                column = []
                for a in range(radix):
                    first, second, weight = source[2 * LANES * a], source[2 * LANES * a + 1], weights[LANES * a]
                    column.append(_Complex(*(first.pick(second, range(i, 2 * LANES, 2)) * weight for i in (0, 1))))
                twiddles = outer_twiddles.skip(b, 2 * radix)
                for c, value in enumerate(_transform(column)):
                    value = value * _load(twiddles, c) if c else value
                    target[group * c], target[group * c + 1] = value.real, value.imag
            with kernel.loop(radix) as counter:
                source, target = halfway.skip(counter, group), sums.skip(counter, LANES)
                # The first transform's strides hide from the processor that the next frame follows this one.
                for i in range(LANES):
                    start.skip(counter, LANES).prefetch(2 * vectors + i)
                by_d = _transform([_load(source, i) for i in range(LANES)])
                by_d = [value * _load(inner_twiddles, d) if d else value for d, value in enumerate(by_d)]
                by_lane = map(_Complex, interleave([x.real for x in by_d]), interleave([x.imag for x in by_d]))
                for e, value in enumerate(_transform(list(by_lane))):
                    target[e] = target[e] + value.real * value.real + value.imag * value.imag
        with kernel.loop(LANES) as counter:
            source, target = sums.skip(counter, 1), out.skip(row, vectors).skip(counter, radix)
            for i, powers in enumerate(interleave([source[LANES * c] for c in range(radix)])):
                target[i] = powers * (1 / frames_per_row)
    return kernel.compile(), _twiddles(radix, LANES**2), _twiddles(LANES, LANES)


def fused_rows(samples: IQ, window: Array, frames_per_row: int) -> Array:
    """float32 [rows, bins]: the mean power spectrum of each `frames_per_row` half-overlapping frames.

    The `window`'s length is the number of bins: a power of two from `LEAST_BINS`.
    """
    samples, window = np.ascontiguousarray(samples, np.complex64), _aligned(window)
    bins = len(window)
    if bins < LEAST_BINS or bins & (bins - 1):
        raise ValueError(f"no kernel for {bins} bins")
    out = np.empty((max(0, len(samples) // (bins // 2) - 1) // frames_per_row, bins), np.float32)
    if len(out):
        kernel, *twiddles = _compiled(bins, frames_per_row)
        kernel(*(array.ctypes.data for array in (samples, window, *twiddles, out)), len(out))
    return out
