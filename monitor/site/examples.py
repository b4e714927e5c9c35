"""The IQ that groups and taught classes are made of. It outlives any model."""

import hashlib
from typing import Annotated

import msgspec
import numpy as np

from models.core.arrays import IQ, Array
from models.dsp.cutout import FFT_SAMPLES, LEAST_SAMPLES
from models.recognition.embedding import example_vectors

LEAST_SNR_DB = 3.0

_Hertz = Annotated[float, msgspec.Meta(gt=0, le=1e12)]


class Example(msgspec.Struct, frozen=True):
    """One cut-out, with the spectrum as it was on the air.

    Attributes:
        codes: I and Q in turn as int8: 127 times the signed square root of each over the largest. The root keeps the
            noise between strong pulses, and the error is 43 dB down.
        bandwidth_hz: The emission's 99% band.
    """

    codes: Annotated[bytes, msgspec.Meta(min_length=2 * LEAST_SAMPLES, max_length=2 * FFT_SAMPLES)]
    sample_rate_hz: _Hertz
    bandwidth_hz: _Hertz
    snr_db: Annotated[float, msgspec.Meta(ge=-300, le=300)]

    @classmethod
    def of(cls, samples: IQ, sample_rate_hz: float, bandwidth_hz: float, snr_db: float) -> "Example":
        parts = np.ascontiguousarray(samples[:FFT_SAMPLES], np.complex64).view(np.float32)
        size = np.abs(parts)
        codes = np.rint(np.copysign(np.sqrt(size / max(float(size.max()), 1e-30)), parts) * 127).astype(np.int8)
        return cls(
            codes.tobytes(), float(sample_rate_hz), max(float(bandwidth_hz), 1.0), float(np.clip(snr_db, -300, 300))
        )

    @classmethod
    def from_row(cls, *columns: object) -> "Example":
        """From the database's `EXAMPLE_COLUMNS`. Raises `msgspec.ValidationError` if they are damaged."""
        return msgspec.convert(dict(zip(cls.__struct_fields__, columns, strict=True)), cls, builtin_types=[bytes])

    @property
    def samples(self) -> IQ:
        """At a mean power of 1."""
        parts = np.frombuffer(self.codes, np.int8, len(self.codes) // 2 * 2).astype(np.float32)
        parts *= np.abs(parts)
        return (parts / np.float32(np.sqrt(2 * np.mean(parts**2) + 1e-30))).view(np.complex64)

    @property
    def digest(self) -> str:
        """Of the samples, on which alone its vectors depend."""
        return hashlib.sha256(self.codes).hexdigest()[:32]

    def vectors(self) -> Array:
        return example_vectors(self.samples)
