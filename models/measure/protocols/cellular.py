"""The OFDM symbols that LTE and NR share (3GPP TS 36.211 and 38.211)."""

from dataclasses import dataclass

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Array
from models.measure.excerpt import Excerpt
from models.measure.ofdm import Timing, find_timing, resource_grid

BASE_SPACING_HZ, SYMBOLS_PER_HALF_MS = 15e3, 7
_SIZES = (64, 128, 256, 512, 768, 1024, 1536, 2048, 3072, 4096, 8192)
# Of 2048: each prefix, and what the first of each half millisecond has in addition at 15 kHz.
_PREFIX, _EXTRA = 144 / 2048, 16 / 2048
# NR's synchronisation blocks come every 20 ms.
_MOST_S, _MOST_SAMPLES = 0.021, 160_000


@dataclass(frozen=True)
class Carrier:
    """
    Attributes:
        grid: [symbols, subcarriers]. It has an unknown number of subcarriers below the carrier's first.
        steps: Each subcarrier times the conjugate of the one below, which a channel or a timing error hardly changes.
            Their sizes are compressed to those of the subcarriers.
    """

    timing: Timing
    grid: IQ
    steps: IQ


def find_carrier(excerpt: Excerpt, spacing_hz: float) -> Carrier | None:
    """None unless the emission has the normal prefix for this spacing."""
    width_hz, scale = 1.15 * excerpt.bandwidth_hz, round(spacing_hz / BASE_SPACING_HZ)
    # Both spacings share one cut.
    size = next((size for size in _SIZES if size * BASE_SPACING_HZ >= width_hz), _SIZES[-1]) // scale
    x = excerpt.cut(size * spacing_hz, width_hz, min(_MOST_S, _MOST_SAMPLES / (size * spacing_hz))).samples
    prefixes = [size * (_PREFIX + _EXTRA * scale * (symbol == 0)) for symbol in range(SYMBOLS_PER_HALF_MS * scale)]
    timing = find_timing(x, size, prefixes, excerpt.bandwidth_hz / (size * spacing_hz))
    if timing is None or not len(timing.starts):
        return None
    grid = resource_grid(x, timing, size, int(size * _PREFIX / 2))
    steps = grid[:, 1:] * grid[:, :-1].conj()
    return Carrier(timing, grid, steps / np.sqrt(np.abs(steps) + np.float32(1e-12)))


def holds_sequence(steps: IQ, sequences: Array, least: float, least_rows: int = 1) -> bool:
    """Whether one of these rows of subcarriers, or its mirror image, lies at one place in so many rows of `steps`.

    `least` is the correlation that counts.
    """
    known = np.concatenate((sequences, sequences[:, ::-1].conj()))
    known = np.unique((known[:, 1:] * known[:, :-1].conj()).round(4), axis=0)
    length, width = known.shape[1], steps.shape[1]
    if width < length:
        return False
    power = np.cumsum(np.pad(np.abs(steps) ** 2, ((0, 0), (1, 0))), axis=1, dtype=np.float64)
    power = power[:, length:] - power[:, :-length]
    # Where the emission is off there may be something else.
    least_sums = least * np.sqrt(np.maximum(power, 0.1 * power.mean()) * np.count_nonzero(known[0]))
    size = fft.next_fast_len(width)
    spectra = fft.fft(steps, size)
    for row in known:
        sums = np.abs(fft.ifft(spectra * fft.fft(row.astype(np.complex64), size).conj())[:, : width - length + 1])
        if (sums > least_sums).sum(axis=0).max() >= least_rows:
            return True
    return False


def parameters(spacing_hz: float) -> dict[str, float]:
    symbols = SYMBOLS_PER_HALF_MS * spacing_hz / BASE_SPACING_HZ
    return {"subcarrier_spacing_hz": spacing_hz, "symbol_rate_hz": symbols / 0.0005}
