"""Sample formats: from bytes to numbers with a full scale of 1."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from monitor.core.errors import InputError

_SHORT_NAMES = {
    "cs8": "ci8",
    "cs16": "ci16_le",
    "cs32": "ci32_le",
    "cu16": "cu16_le",
    "cf32": "cf32_le",
    "cf64": "cf64_le",
    "sc8": "ci8",
    "sc16": "ci16_le",
    "fc32": "cf32_le",
    "sc16q11": "ci16_le",
}
# A bladeRF keeps its 12 bits in the low end of 16.
_FULL_SCALES = {"sc16q11": 2048.0}
_DATATYPE = re.compile(r"([cr])(f32|f64|i32|i24|i16|u32|u16|i8|u8)(?:_(le|be))?")


@dataclass(frozen=True)
class SampleFormat:
    """
    Attributes:
        kind: `i`, `u` or `f`, as in numpy.
        width: Bytes in one I, Q or real value.
        zero: The stored value that means 0.
        full_scale: The distance from `zero` that means 1.
    """

    name: str
    is_complex: bool
    kind: str
    width: int
    big_endian: bool
    zero: float
    full_scale: float

    @property
    def sample_bytes(self) -> int:
        return self.width * (2 if self.is_complex else 1)

    @property
    def datatype(self) -> str:
        """The SigMF name. SigMF has no 24-bit type, so that gives the 32-bit one."""
        bits = 32 if self.width == 3 else 8 * self.width
        order = "" if bits == 8 else "_be" if self.big_endian else "_le"
        return f"{'c' if self.is_complex else 'r'}{self.kind}{bits}{order}"

    @property
    def dtype(self) -> np.dtype[Any] | None:
        """Of a stored value. numpy has none of 24 bits."""
        return None if self.width == 3 else np.dtype(f"{'>' if self.big_endian else '<'}{self.kind}{self.width}")

    @property
    def clip_level(self) -> float | None:
        """The largest positive value as decoded, which the most negative one matches or passes in size."""
        if self.kind == "f":
            return None
        top = self.full_scale - (0.5 if self.zero % 1 else 1)
        # Wide formats often hold a 16-bit converter's codes, which never reach their own top.
        return min(top / self.full_scale, 32767 / 32768)

    def decode(self, data: bytes | bytearray | memoryview) -> NDArray[Any]:
        """A new array of the whole samples in `data`: complex64, or float32 for a real format."""
        raw = np.frombuffer(data, np.uint8)
        raw = raw[: len(raw) - len(raw) % self.sample_bytes]
        with np.errstate(over="ignore", invalid="ignore"):
            stored, scale = self._stored_values(raw), np.float32(1 / self.full_scale)
            if self.zero:
                values = np.subtract(stored, np.float32(self.zero), dtype=np.float32)
                values *= scale
            else:
                values = np.multiply(stored, scale, dtype=np.float32)
        return values.view(np.complex64) if self.is_complex else values

    def _stored_values(self, raw: NDArray[np.uint8]) -> NDArray[Any]:
        if self.dtype is not None:
            return raw.view(self.dtype)
        padded = np.zeros((len(raw) // 3, 4), np.uint8)
        padded[:, 1:] = raw.reshape(-1, 3)[:, :: -1 if self.big_endian else 1]
        return padded.view("<i4").ravel() >> 8


def parse_format(text: str) -> SampleFormat:
    """Read a short name (`cu8`, `cs8`, `cs16`, `cf32`, `sc16q11`) or a SigMF datatype, little-endian unless `_be`."""
    name = text.strip().lower()
    match = _DATATYPE.fullmatch(_SHORT_NAMES.get(name, name))
    if match is None:
        raise InputError(
            f"{text[:40]!r} is not a sample format. "
            "Use cu8, cs8, cs16, cf32, sc16q11 or a SigMF datatype such as ci16_be."
        )
    kind, bits = match[2][0], int(match[2][1:])
    full_scale = _FULL_SCALES.get(name, 1.0 if kind == "f" else 2.0 ** (bits - 1))
    # An unsigned converter's zero lies between its two middle codes.
    zero = full_scale - 0.5 if kind == "u" else 0.0
    return SampleFormat(name, match[1] == "c", kind, bits // 8, match[3] == "be", zero, full_scale)
