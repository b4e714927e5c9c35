"""LoRa: a preamble of equal chirps, each of which sweeps a standard bandwidth B in 2^SF / B seconds."""

from collections.abc import Iterator
from functools import cache

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Array
from models.measure.excerpt import Excerpt
from models.measure.protocols.matcher import Match, Matcher
from models.measure.series import TINY, power_of

_BANDWIDTHS_HZ = (*(500e3 / k for k in (64, 48, 32, 24, 16, 12, 8, 4, 2, 1)), *(1625e3 / k for k in (8, 4, 2, 1)))
_FACTORS = range(5, 13)
# Strong packets measure wider than their sweep, and weak ones narrower.
_LEAST_WIDTH, _MOST_WIDTH = 0.6, 1.7
_LEAST_CHIRPS, _SEARCHED_CHIRPS = 5, 32
_SCREENED_CHIPS, _SCREENED_CHIRPS = 8800, 6
# A preamble alone is a sawtooth like any other. It counts only if it is all there is, and too exact for chance.
_MOST_BARE_CHIRPS, _LEAST_BARE_FACTOR = 16, 7


@cache
def _chirp(factor: int) -> IQ:
    n = np.arange(2**factor)
    return np.exp(1j * np.pi * (n * n / 2**factor - n)).astype(np.complex64)


def _tones(rows: IQ, chirp: IQ) -> tuple[Array, Array]:
    """For each row with the chirp taken out: the strongest tone's bin, and its share of the power."""
    power = power_of(fft.fft(rows * chirp.conj()))
    bins = power.argmax(axis=1)
    # A symbol's two parts meet with a jump of phase, which splits the tone.
    near = np.take_along_axis(power, (bins[:, None] + np.arange(-2, 3)) % len(chirp), axis=1)
    return bins, near.sum(axis=1) / (power.sum(axis=1) + TINY)


def _least_share(size: int) -> float:
    """Noise puts less of its power in the strongest tone."""
    return max(0.08, 22 / size)


def _evidence(rows: IQ, chirp: IQ, is_all: bool) -> str | None:
    size = len(chirp)
    bins, shares = _tones(rows, chirp)
    is_chirp = shares > _least_share(size)
    apart = np.abs((bins[:, None] - bins + size // 2) % size - size // 2)
    alike = (apart <= (2 if size > 64 else 1)) & is_chirp & is_chirp[:, None]
    run = np.flatnonzero(alike[alike.sum(axis=1).argmax()])
    run = run[: int(np.argmax(np.append(np.diff(run), 2) > 1)) + 1]
    if len(run) < _LEAST_CHIRPS:
        return None
    # Two rising chirps of sync word come next, and then two that fall. A row may hold parts of two chirps.
    last, level = int(run[-1]), float(np.median(shares[run]))
    falls = _tones(rows, chirp.conj())[1]
    if np.median(falls[run]) > 0.5 * level:
        return None
    for row in range(last + 2, min(last + 6, len(rows))):
        if falls[row] > max(0.7 * level, 2 * shares[row]) and shares[last : row - 1].min() > 0.3 * level:
            return "preamble and down-chirps"
    is_bare = is_all and len(rows) <= _MOST_BARE_CHIRPS and size >= 2**_LEAST_BARE_FACTOR
    return "preamble" if is_bare else None


def _chips(excerpt: Excerpt, bandwidth_hz: float, chips: int, *, from_start: bool = False) -> tuple[IQ, bool]:
    """At one sample a chip a frequency error only shifts the tones, since the chirp wraps round the band."""
    signal = excerpt.cut(2 * bandwidth_hz, 1.35 * bandwidth_hz, chips / bandwidth_hz, from_start=from_start)
    return signal.samples[::2], signal.is_whole


def _in_rows(x: IQ, factor: int, most: int) -> IQ:
    count = min(len(x) >> factor, most)
    return x[: count << factor].reshape(count, 2**factor)


def _slopes(excerpt: Excerpt, bandwidth_hz: float) -> Iterator[tuple[int, int, IQ]]:
    """The spreading factors and directions whose slope a short stretch has, each with its chirp."""
    x = _chips(excerpt, bandwidth_hz, _SCREENED_CHIPS)[0]
    x = x[len(x) // 16 :]
    for factor in _FACTORS:
        if len(rows := _in_rows(x, factor, _SCREENED_CHIRPS)):
            for sign, chirp in ((1, _chirp(factor)), (-1, _chirp(factor).conj())):
                if np.mean(_tones(rows, chirp)[1] > _least_share(2**factor)) > 0.3:
                    yield factor, sign, chirp


def _match(excerpt: Excerpt) -> Match | None:
    for bandwidth_hz in sorted(_BANDWIDTHS_HZ, key=lambda each: abs(np.log(each / excerpt.bandwidth_hz))):
        if not _LEAST_WIDTH < excerpt.bandwidth_hz / bandwidth_hz < _MOST_WIDTH:
            continue
        for factor, sign, chirp in _slopes(excerpt, bandwidth_hz):
            x, is_whole = _chips(excerpt, bandwidth_hz, _SEARCHED_CHIRPS << factor, from_start=True)
            rows, period_s = _in_rows(x, factor, _SEARCHED_CHIRPS), 2**factor / bandwidth_hz
            if len(rows) >= _LEAST_CHIRPS and (evidence := _evidence(rows, chirp, is_whole)):
                sweep = {"sweep_period_s": period_s, "sweep_rate_hz_per_s": sign * bandwidth_hz / period_s}
                return f"LoRa {evidence}, SF{factor} in {bandwidth_hz / 1e3:.4g} kHz", sweep | {
                    "symbol_rate_hz": 1 / period_s
                }
    return None


MATCHER = Matcher(
    "lora", _match, (_LEAST_WIDTH * min(_BANDWIDTHS_HZ), _MOST_WIDTH * max(_BANDWIDTHS_HZ)), 0.0002, family="sweep"
)
