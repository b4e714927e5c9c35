"""Spectrum frames: what a display needs, as it travels under the topic `spectrum`. docs/messages.md has the layout."""

import math

import msgspec
import numpy as np
from numpy.typing import NDArray

from monitor.schema.scan import Scan

TOPIC = "spectrum"
FRAME_SCHEMA = 1
CODE_ZERO_DB = -200.0
"""A waterfall code is the density in dBFS/Hz less this. Code 0 is never sent, so that a display can mean "no data"."""

_LEAST_DENSITY = 10 ** ((CODE_ZERO_DB + 1) / 10)


class Picture(msgspec.Struct, frozen=True, kw_only=True):
    """Power density over a rectangle of time and frequency.

    Attributes:
        low_offset_hz: The lower edge of the first bin, relative to the tuning.
        rows: uint8 codes [row, bin], oldest row and lowest frequency first. Each is the peak over its time.
        mean: Little-endian float16 [bin], dBFS/Hz, averaged as power over the whole picture. `peak` is its maximum.
    """

    start_s: float
    row_s: float
    center_hz: float | None
    low_offset_hz: float
    bin_hz: float
    bins: int
    rows: bytes
    mean: bytes
    peak: bytes

    def __post_init__(self) -> None:
        if not math.isfinite(self.start_s + self.row_s + self.low_hz + self.bin_hz):
            raise ValueError("a picture's times and frequencies must be finite")
        if not (self.bins > 0 and self.row_s > 0 and self.bin_hz > 0):
            raise ValueError("a picture needs bins and rows of a positive size")
        if not self.rows or len(self.rows) % self.bins or not len(self.mean) == len(self.peak) == 2 * self.bins:
            raise ValueError("a picture's arrays must match its number of bins")

    @property
    def codes(self) -> NDArray[np.uint8]:
        return np.frombuffer(self.rows, np.uint8).reshape(-1, self.bins)

    @property
    def stop_s(self) -> float:
        return self.start_s + len(self.rows) // self.bins * self.row_s

    @property
    def low_hz(self) -> float:
        """The lower edge as a radio frequency, or as an offset where the tuning is unknown."""
        return (self.center_hz or 0.0) + self.low_offset_hz

    @property
    def high_hz(self) -> float:
        return self.low_hz + self.bins * self.bin_hz


class Frame(msgspec.Struct, frozen=True, kw_only=True):
    """The newest stretch of the whole span. `index` counts the frames of a run; `floor` is laid out as `mean` is.

    While a scan sweeps, a frame has `scan`, and is one visit: a single row, cropped to the usable part of the hop.
    """

    schema: int = FRAME_SCHEMA
    sensor: str
    run: str
    index: int
    source: str
    load: float
    gap: bool
    floor: bytes
    picture: Picture
    scan: Scan | None = None

    def __post_init__(self) -> None:
        if self.schema != FRAME_SCHEMA or len(self.floor) != 2 * self.picture.bins:
            raise ValueError("not a spectrum frame of this version")


_decoder = msgspec.msgpack.Decoder(Frame)


def encode(frame: Frame) -> bytes:
    return msgspec.msgpack.encode(frame)


def decode(payload: bytes) -> Frame:
    """Raises `msgspec.DecodeError` for anything that is not a spectrum frame."""
    return _decoder.decode(payload)


def decibels(density: NDArray[np.floating]) -> NDArray[np.float32]:
    return (10 * np.log10(np.maximum(density, _LEAST_DENSITY))).astype(np.float32, copy=False)


def pack_trace(density: NDArray[np.floating]) -> bytes:
    return decibels(density).astype("<f2").tobytes()


def unpack_trace(packed: bytes) -> NDArray[np.float32]:
    """dBFS/Hz in each bin."""
    return np.frombuffer(packed, "<f2").astype(np.float32)


def pack_rows(density: NDArray[np.floating]) -> bytes:
    return np.minimum(decibels(density) + (0.5 - CODE_ZERO_DB), 255).astype(np.uint8).tobytes()
