"""The pieces of an FFT kernel: complex vectors, and a short transform that is the same arithmetic in all lanes."""

import cmath
from dataclasses import dataclass

import numpy as np

from models.core.arrays import Array
from models.dsp.kernels.vectors import LANES, Memory, Vector, interleave


@dataclass(frozen=True)
class Complex:
    real: Vector
    imag: Vector

    def __add__(self, other: "Complex") -> "Complex":
        return Complex(self.real + other.real, self.imag + other.imag)

    def __sub__(self, other: "Complex") -> "Complex":
        return Complex(self.real - other.real, self.imag - other.imag)

    def __mul__(self, other: "Complex | complex") -> "Complex":
        return Complex(self.real * other.real - self.imag * other.imag, self.real * other.imag + self.imag * other.real)

    def turned(self, steps: int, of: int) -> "Complex":
        """Times exp(-2 pi j steps / of)."""
        if 4 * steps == of:
            return Complex(self.imag, -self.real)
        return self * cmath.exp(-2j * cmath.pi * steps / of) if steps else self


def load(memory: Memory, index: int) -> Complex:
    """From a vector of real parts, followed by one of imaginary parts."""
    return Complex(memory[2 * index], memory[2 * index + 1])


def load_samples(memory: Memory) -> Complex:
    """From an array of complex numbers, one in each lane."""
    first, second = memory[0], memory[1]
    return Complex(*(first.pick(second, range(part, 2 * LANES, 2)) for part in (0, 1)))


def spread(memory: Memory, index: int) -> Complex:
    """One of an array of complex numbers, in every lane."""
    return Complex(memory.spread(2 * index), memory.spread(2 * index + 1))


def transform(x: list[Complex]) -> list[Complex]:
    """Unrolled: by halves, and an odd length by the definition."""
    if len(x) % 2:
        terms = [[value.turned(j * k % len(x), len(x)) for j, value in enumerate(x)] for k in range(len(x))]
        return [sum(rest, first) for first, *rest in terms]
    even = transform(x[::2])
    odd = [value.turned(k, len(x)) for k, value in enumerate(transform(x[1::2]))]
    return [a + b for a, b in zip(even, odd, strict=True)] + [a - b for a, b in zip(even, odd, strict=True)]


def transposed(x: list[Complex]) -> list[Complex]:
    return list(map(Complex, interleave([each.real for each in x]), interleave([each.imag for each in x])))


def twiddles(rows: int, columns: int, size: int) -> Array:
    return np.exp(-2j * np.pi / size * np.outer(np.arange(rows), np.arange(columns)))
