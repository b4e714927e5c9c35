"""Pictures finer than the frames, computed from raw samples: for zooming in, and for a recording's overview."""

import math
from collections.abc import Callable
from dataclasses import replace
from itertools import takewhile

import numpy as np
import scipy.fft
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from monitor.core.stream import Block
from monitor.display.framing import FRAME_S, ROW_S, peak_rows
from monitor.schema.frames import Picture, pack_rows, pack_trace
from monitor.sources import Recording, playback
from monitor.sources.screening import usable

OVERVIEW_BINS = 128
LONGEST_FFT = 1 << 18

_SHORTEST_FFT = 16
_LONGEST_LIVE_ROW_S = 0.1
_OVERVIEW_ROWS = 1024
_OVERVIEW_READ = 1 << 16

Band = tuple[float, float]


def picture_of(block: Block, band_hz: Band, size: int, hop: int, rows: int, *, overlap: bool = False) -> Picture | None:
    """A Hann-windowed spectrogram of the part of `band_hz` that the block covers, in at most `rows` rows.

    `band_hz` is in radio frequency, or in offsets where the tuning is unknown. None if nothing of it is covered.
    With `overlap`, each row holds the peak over twice its own time.
    """
    rate_hz = block.sample_rate_hz
    bin_hz = rate_hz / size
    edge_hz = -(size + 1) / 2 * bin_hz
    low, high = ((hz - (block.center_hz or 0.0) - edge_hz) / bin_hz for hz in band_hz)
    first, stop = max(math.floor(low), 0), min(math.ceil(high), size)
    if first >= stop or len(block.samples) < size:
        return None
    window = np.hanning(size + 1)[:-1].astype(np.float32)
    window /= math.sqrt(rate_hz * float(window @ window))
    spectra = scipy.fft.fft(sliding_window_view(block.samples, size)[::hop] * window, overwrite_x=True)
    wanted = spectra.take(np.arange(first, stop) - size // 2, axis=1)
    density = wanted.real**2 + wanted.imag**2
    peaks = _overlapping_peaks(density, rows) if overlap else peak_rows(density, rows)
    return Picture(
        start_s=block.start_s + (size - hop) / 2 / rate_hz,
        row_s=len(density) * hop / rate_hz / len(peaks),
        center_hz=block.center_hz,
        low_offset_hz=edge_hz + first * bin_hz,
        bin_hz=bin_hz,
        bins=stop - first,
        rows=pack_rows(peaks),
        mean=pack_trace(density.mean(axis=0)),
        peak=pack_trace(peaks.max(axis=0)),
    )


def _overlapping_peaks(density: NDArray[np.float32], rows: int) -> NDArray[np.float32]:
    """The filter against aliasing in time, which keeps the level of a brief burst.

    A sweep that repeats in under two rows would seem to run backwards, like a wheel in a film. It now fills each row.
    """
    if rows >= len(density):
        return density
    halves = peak_rows(density, 2 * rows)
    padded = np.pad(halves, ((1, 1), (0, 0)), "edge")
    return peak_rows(np.maximum(np.maximum(padded[:-2], padded[2:]), halves), rows)


def fitted_picture(block: Block, band_hz: Band, width: int, height: int) -> Picture | None:
    """The whole block for a view of so many pixels, blurred equally in time and frequency where both cannot be met."""
    count = len(block.samples)
    for_width = width * block.sample_rate_hz / (band_hz[1] - band_hz[0])
    for_height = 2 * count / height
    size = _fft_size(min(for_width, math.sqrt(for_width * for_height), count / 4))
    hop = max(min(size // 2, count // height), size // 16)
    return picture_of(block, band_hz, size, hop, height, overlap=True)


class Magnifier:
    """Follows a stream with an FFT long enough to put about `width` bins across a narrow band."""

    def __init__(self, band_hz: Band, width: int) -> None:
        self._band_hz = band_hz
        self._width = width
        self._held: list[Block] = []

    def add(self, block: Block, speed: float = 1.0) -> Picture | None:
        rate_hz = block.sample_rate_hz
        if self._held and not block.continues(self._held[-1]):
            self._held = []
        self._held.append(block)
        wanted = self._width * rate_hz / (self._band_hz[1] - self._band_hz[0])
        size = _fft_size(min(wanted, 2 * _LONGEST_LIVE_ROW_S * rate_hz))
        hop = size // 2
        hops = sum(len(held.samples) for held in self._held) // hop - 1
        if hops * hop < FRAME_S * speed * rate_hz:
            return None
        whole = replace(self._held[0], samples=np.concatenate([held.samples for held in self._held]))
        used = hops * hop
        self._held = [replace(whole.part(used, len(whole.samples)), epoch_s=block.epoch_s)]
        return picture_of(whole, self._band_hz, size, hop, math.ceil(used / rate_hz / (ROW_S * speed)))


def stretch(recording: Recording, start_s: float, stop_s: float) -> Block | None:
    """The samples from a stream time in any pass, as far as `stop_s` or the next gap or retune."""
    count = round((stop_s - start_s) * recording.segment_at(start_s % recording.duration_s).sample_rate_hz)
    block = next(playback.play(recording, count, start_s=start_s, loop=True), None) if count > 0 else None
    if block is None or block.start_s >= stop_s:
        return None
    return replace(block, samples=np.where(usable(block.samples), block.samples, 0))


def overview(recording: Recording, wanted: Callable[[], bool] = lambda: True) -> NDArray[np.uint8]:
    """Peak codes [time, frequency] of a whole recording, 0 in its gaps. It gives up once no longer `wanted`.

    Up to 67 million samples, every one is seen. Of a longer recording, evenly spaced excerpts are.
    """
    total_s = recording.duration_s
    rows = max(min(_OVERVIEW_ROWS, recording.samples // OVERVIEW_BINS), 1)
    codes = np.zeros((rows, OVERVIEW_BINS), np.uint8)
    for row in takewhile(lambda _: wanted(), range(rows)):
        rate_hz = recording.segment_at(row * total_s / rows).sample_rate_hz
        # Each excerpt runs one window into the next, so that a burst on the boundary is not lost in the taper.
        length_s = min(total_s / rows, _OVERVIEW_READ / rate_hz) + OVERVIEW_BINS / rate_hz
        block = stretch(recording, row * total_s / rows, row * total_s / rows + length_s)
        if block and (part := picture_of(block, (-1e15, 1e15), OVERVIEW_BINS, OVERVIEW_BINS // 2, 1)):
            codes[row] = part.codes[0]
    return codes[:, OVERVIEW_BINS // 2 :] if recording.one_sided else codes


def _fft_size(wanted: float) -> int:
    return int(min(2 ** round(math.log2(max(wanted, _SHORTEST_FFT))), LONGEST_FFT))
