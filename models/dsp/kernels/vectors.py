"""Writing a function on vectors of 16 floats, and compiling it for this processor.

llvmlite's wheel holds the compiler. It maps a vector to one AVX-512 register, two of AVX or four of NEON.
"""

import ctypes
import hashlib
import os
import threading
from collections.abc import Callable, Hashable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from functools import cache, reduce
from pathlib import Path
from typing import Any

import llvmlite
import numpy as np
import platformdirs
from llvmlite import binding, ir

from models.core.arrays import Array
from models.core.atomic import write_atomically

LANES = 16
# numba's settings for compiling as for another processor hold here too.
_CPU = os.environ.get("NUMBA_CPU_NAME") or binding.get_host_cpu_name()
_FEATURES = os.environ.get("NUMBA_CPU_FEATURES", binding.get_host_cpu_features().flatten())
HAS_WIDE_VECTORS = "+avx512f" in _FEATURES

_INTEGER, _VECTOR = ir.IntType(64), ir.VectorType(ir.FloatType(), LANES)
_FLOATS = ir.FloatType().as_pointer()
# Lets a product and a sum become one instruction.
_FLAGS = ("contract",)
# LLVM's context is shared, and kernels are first used from several threads.
_compiling = threading.Lock()


def address(array: Array) -> int:
    """The buffer's way is three times as quick, which counts where a kernel takes microseconds."""
    is_plain = array.flags.carray and array.size
    return ctypes.addressof(ctypes.c_char.from_buffer(array.data)) if is_plain else array.ctypes.data


def aligned_empty(count: int) -> Array:
    """float32, in which no vector straddles two lines of the cache."""
    spare = np.empty(count + LANES, np.float32)
    return spare[-address(spare) // 4 % LANES :][:count]


def aligned(values: Array) -> Array:
    out = aligned_empty(values.size)
    out[:] = values.ravel()
    return out


@dataclass(frozen=True)
class Vector:
    """Arithmetic on it appends instructions to the function being written."""

    builder: Any
    value: Any

    def __add__(self, other: "Vector") -> "Vector":
        return Vector(self.builder, self.builder.fadd(self.value, other.value, flags=_FLAGS))

    def __sub__(self, other: "Vector") -> "Vector":
        return Vector(self.builder, self.builder.fsub(self.value, other.value, flags=_FLAGS))

    def __neg__(self) -> "Vector":
        return Vector(self.builder, self.builder.fneg(self.value))

    def __mul__(self, other: "Vector | float") -> "Vector":
        factor = other.value if isinstance(other, Vector) else _VECTOR([float(other)] * LANES)
        return Vector(self.builder, self.builder.fmul(self.value, factor, flags=_FLAGS))

    def maximum(self, other: "Vector") -> "Vector":
        is_larger = self.builder.fcmp_ordered(">", self.value, other.value)
        return Vector(self.builder, self.builder.select(is_larger, self.value, other.value))

    def pair_sums(self, other: "Vector") -> "Vector":
        """Of neighbouring lanes, in the two vectors laid end to end."""
        return self.pick(other, range(0, 2 * LANES, 2)) + self.pick(other, range(1, 2 * LANES, 2))

    def pick(self, other: "Vector", lanes: Sequence[int]) -> "Vector":
        """These lanes of the two vectors laid end to end."""
        mask = ir.VectorType(ir.IntType(32), LANES)(list(lanes))
        return Vector(self.builder, self.builder.shuffle_vector(self.value, other.value, mask))


def interleave(vectors: list[Vector]) -> list[Vector]:
    """The first lane of each vector, then the second of each, and so on. Of 16 vectors, that is their transpose."""
    low = [lane // 2 + LANES * (lane % 2) for lane in range(LANES)]
    high, half = [lane + LANES // 2 for lane in low], len(vectors) // 2
    for _ in range(half.bit_length()):
        vectors = [vectors[i].pick(vectors[i + half], lanes) for i in range(half) for lanes in (low, high)]
    return vectors


def lane_sums(vectors: list[Vector]) -> Vector:
    """Of n vectors laid end to end, the sum of each n lanes in a row."""
    while len(vectors) > 1:
        vectors = [first.pair_sums(second) for first, second in zip(vectors[::2], vectors[1::2], strict=True)]
    return vectors[0]


@dataclass(frozen=True)
class Memory:
    """An array of vectors. Nothing checks its bounds."""

    builder: Any
    pointer: Any

    def _product(self, factors: Sequence[Any]) -> Any:
        return reduce(self.builder.mul, [_INTEGER(each) if isinstance(each, int) else each for each in factors])

    def skip(self, *factors: Any) -> "Memory":
        """By the product of these numbers and counters, in vectors."""
        return Memory(self.builder, self.builder.gep(self.pointer, [self._product(factors)]))

    def skip_floats(self, *factors: Any) -> "Memory":
        floats = self.builder.gep(self.builder.bitcast(self.pointer, _FLOATS), [self._product(factors)])
        return Memory(self.builder, self.builder.bitcast(floats, self.pointer.type))

    def spread(self, index: int) -> Vector:
        """The float of this index, in every lane."""
        value = self.builder.load(self.builder.bitcast(self.skip_floats(index).pointer, _FLOATS), align=4)
        first = Vector(self.builder, self.builder.insert_element(_VECTOR(None), value, _INTEGER(0)))
        return first.pick(first, [0] * LANES)

    def follow(self, counter: Any) -> "Memory":
        """Read as an array of addresses."""
        addresses = self.builder.bitcast(self.pointer, self.pointer.type.as_pointer())
        return Memory(self.builder, self.builder.load(self.builder.gep(addresses, [counter])))

    def integers(self, index: int, bits: int, is_signed: bool) -> Vector:
        """Read as an array of vectors of integers."""
        stored = self.builder.bitcast(self.pointer, ir.VectorType(ir.IntType(bits), LANES).as_pointer())
        value = self.builder.load(self.builder.gep(stored, [_INTEGER(index)]), align=1)
        return Vector(self.builder, (self.builder.sitofp if is_signed else self.builder.uitofp)(value, _VECTOR))

    def prefetch(self, index: int) -> None:
        """Only a hint, so it may point past the end."""
        address, number = self.builder.gep(self.pointer, [_INTEGER(index)]), ir.IntType(32)
        signature = ir.FunctionType(ir.VoidType(), [address.type, number, number, number])
        function = self.builder.module.declare_intrinsic("llvm.prefetch.p0", fnty=signature)
        self.builder.call(function, [address, number(0), number(3), number(1)])

    def __getitem__(self, index: int) -> Vector:
        return Vector(self.builder, self.builder.load(self.builder.gep(self.pointer, [_INTEGER(index)]), align=4))

    def __setitem__(self, index: int, vector: Vector) -> None:
        self.builder.store(vector.value, self.builder.gep(self.pointer, [_INTEGER(index)]), align=4)


class Function:
    """Takes some contiguous `arrays` and then some `numbers`, and returns nothing. It runs without Python's lock."""

    def __init__(self, arrays: int, numbers: int) -> None:
        self._module = ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [_VECTOR.as_pointer()] * arrays + [_INTEGER] * numbers)
        function = ir.Function(self._module, signature, "kernel")
        self._builder = ir.IRBuilder(function.append_basic_block())
        self.arrays = [Memory(self._builder, pointer) for pointer in function.args[:arrays]]
        self.numbers = function.args[arrays:]

    def constant(self, value: float) -> Vector:
        return Vector(self._builder, _VECTOR([float(value)] * LANES))

    def scratch(self, vectors: int) -> Memory:
        """On the stack. Ask for it before any loop."""
        return Memory(self._builder, self._builder.alloca(_VECTOR, vectors))

    @contextmanager
    def loop(self, times: Any) -> Iterator[Any]:
        """Gives the counter. The body runs at least once."""
        builder = self._builder
        before, body, after = builder.block, builder.append_basic_block(), builder.append_basic_block()
        builder.branch(body)
        builder.position_at_end(body)
        counter = builder.phi(_INTEGER)
        counter.add_incoming(_INTEGER(0), before)
        yield counter
        following = builder.add(counter, _INTEGER(1))
        counter.add_incoming(following, builder.block)
        limit = _INTEGER(times) if isinstance(times, int) else times
        builder.cbranch(builder.icmp_signed("<", following, limit), body, after)
        builder.position_at_end(after)

    @contextmanager
    def carrying(self, times: Any, values: list[Vector]) -> Iterator[Any]:
        """A loop whose body may replace the `values` in the list. Each turn starts from those of the turn before."""
        builder, before = self._builder, self._builder.block
        with self.loop(times) as counter:
            carried = [builder.phi(_VECTOR) for _ in values]
            for index, phi in enumerate(carried):
                phi.add_incoming(values[index].value, before)
                values[index] = Vector(builder, phi)
            yield counter
            for phi, value in zip(carried, values, strict=True):
                phi.add_incoming(value.value, builder.block)

    def compiled(self) -> bytes:
        """The numbers of arrays and of numbers, a byte each, and then an object file."""
        self._builder.ret_void()
        code: bytes = _machine().emit_object(binding.parse_assembly(str(self._module)))
        return bytes((len(self.arrays), len(self.numbers))) + code


def _machine() -> Any:
    binding.initialize_native_target()
    binding.initialize_native_asmprinter()
    target = binding.Target.from_triple(binding.get_process_triple())
    return target.create_target_machine(cpu=_CPU, features=_FEATURES, jit=True)


@cache
def _folder() -> Path:
    """Its name covers all that the machine code depends on."""
    digest = hashlib.sha256(f"{llvmlite.__version__} {_CPU} {_FEATURES}".encode())
    for source in sorted(Path(__file__).parent.glob("*.py")):
        digest.update(source.read_bytes())
    return platformdirs.user_cache_path("bandwatch") / "kernels" / digest.hexdigest()[:16]


def _kept(name: str, write: Callable[[], Function]) -> bytes:
    """A damaged file would crash the process, so each has a checksum. A read-only home costs only the compiling."""
    path = _folder() / hashlib.sha256(name.encode()).hexdigest()[:16]
    with suppress(OSError):
        if (stored := path.read_bytes())[:32] == hashlib.sha256(stored[32:]).digest():
            return stored[32:]
    code = write().compiled()
    with suppress(OSError):
        path.parent.mkdir(parents=True, exist_ok=True)
        write_atomically({path: hashlib.sha256(code).digest() + code})
    return code


def machine_code(write: Callable[..., Function]) -> Callable[..., Callable[..., None]]:
    """For a function that writes a kernel: compile it once for each set of arguments, and keep it in the user's cache.

    The kernel takes an array, or its `address`, for each of its arrays.
    """

    @cache
    def load(*settings: Hashable) -> Callable[..., None]:
        with _compiling:
            code = _kept(f"{write.__module__}.{write.__name__}{settings}", lambda: write(*settings))
            engine = binding.create_mcjit_compiler(binding.parse_assembly(""), _machine())
            engine.add_object_file(binding.ObjectFileRef.from_data(code[2:]))
            engine.finalize_object()
        signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * code[0], *[ctypes.c_int64] * code[1])
        function: Any = signature(engine.get_function_address("kernel"))
        # The machine code lives as long as its engine.
        function.engine = engine
        return lambda *arguments: function(*[address(x) if isinstance(x, np.ndarray) else x for x in arguments])

    return load
