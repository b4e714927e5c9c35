"""Writing a function on vectors of 16 floats, and compiling it for this processor.

llvmlite's wheel holds the compiler. It maps a vector to one AVX-512 register, two of AVX or four of NEON.
"""

import ctypes
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from llvmlite import binding, ir

LANES = 16

_INTEGER, _VECTOR = ir.IntType(64), ir.VectorType(ir.FloatType(), LANES)
# Lets a product and a sum become one instruction.
_FLAGS = ("contract",)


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


@dataclass(frozen=True)
class Memory:
    """An array of vectors. Nothing checks its bounds."""

    builder: Any
    pointer: Any

    def skip(self, counter: Any, vectors_each: int) -> "Memory":
        offset = self.builder.mul(counter, _INTEGER(vectors_each))
        return Memory(self.builder, self.builder.gep(self.pointer, [offset]))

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
    """Takes the addresses of some `arrays` and one `count`, and returns nothing. It runs without Python's lock."""

    def __init__(self, arrays: int) -> None:
        self._module = ir.Module()
        signature = ir.FunctionType(ir.VoidType(), [_VECTOR.as_pointer()] * arrays + [_INTEGER])
        function = ir.Function(self._module, signature, "kernel")
        self._builder = ir.IRBuilder(function.append_basic_block())
        *pointers, self.count = function.args
        self.arrays = [Memory(self._builder, pointer) for pointer in pointers]

    def zero(self) -> Vector:
        return Vector(self._builder, _VECTOR([0.0] * LANES))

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

    def compile(self) -> Callable[..., None]:
        self._builder.ret_void()
        binding.initialize_native_target()
        binding.initialize_native_asmprinter()
        machine = binding.Target.from_triple(binding.get_process_triple()).create_target_machine(
            cpu=binding.get_host_cpu_name(), features=binding.get_host_cpu_features().flatten(), jit=True
        )
        engine = binding.create_mcjit_compiler(binding.parse_assembly(str(self._module)), machine)
        engine.finalize_object()
        signature = ctypes.CFUNCTYPE(None, *[ctypes.c_void_p] * len(self.arrays), ctypes.c_int64)
        compiled: Any = signature(engine.get_function_address("kernel"))
        # The machine code lives as long as its engine.
        compiled.engine = engine
        return compiled
