"""LoRa: a preamble of equal chirps, each of which sweeps a standard bandwidth B in 2^SF / B seconds."""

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
_LEAST_WIDTH, _MOST_WIDTH = 0.65, 1.5
_LEAST_CHIRPS, _SEARCHED_CHIRPS = 5, 24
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


def _evidence(rows: IQ, chirp: IQ, is_all: bool) -> str | None:
    size = len(chirp)
    bins, shares = _tones(rows, chirp)
    is_chirp = shares > max(0.08, 20 / size) if size > 32 else shares > 0.6
    apart = np.abs((bins[:, None] - bins + size // 2) % size - size // 2)
    alike = (apart <= 2) & is_chirp & is_chirp[:, None]
    run = np.flatnonzero(alike[alike.sum(axis=1).argmax()])
    run = run[: int(np.argmax(np.append(np.diff(run), 2) > 1)) + 1]
    if len(run) < _LEAST_CHIRPS:
        return None
    # Two chirps of sync word and two that fall come next.
    following = rows[run[-1] + 2 : run[-1] + 6]
    if len(following) and _tones(following, chirp.conj())[1].max() > 0.6 * np.median(shares[run]):
        return "preamble and down-chirps"
    is_bare = is_all and len(rows) <= _MOST_BARE_CHIRPS and size >= 2**_LEAST_BARE_FACTOR
    return "preamble" if is_bare else None


def _match(excerpt: Excerpt) -> Match | None:
    for bandwidth_hz in _BANDWIDTHS_HZ:
        if not _LEAST_WIDTH < excerpt.bandwidth_hz / bandwidth_hz < _MOST_WIDTH:
            continue
        most_s = _SEARCHED_CHIRPS * 2 ** _FACTORS[-1] / bandwidth_hz
        signal = excerpt.cut(2 * bandwidth_hz, 1.35 * bandwidth_hz, most_s, from_start=True)
        # At one sample a chip a frequency error only shifts the tones, since the chirp wraps round the band.
        x = signal.samples[::2]
        for factor in _FACTORS:
            count = min(len(x) >> factor, _SEARCHED_CHIRPS)
            if count < _LEAST_CHIRPS:
                break
            rows, period_s = x[: count << factor].reshape(count, -1), 2**factor / bandwidth_hz
            for sign, chirp in ((1, _chirp(factor)), (-1, _chirp(factor).conj())):
                if evidence := _evidence(rows, chirp, signal.is_whole):
                    return f"LoRa {evidence}, SF{factor} in {bandwidth_hz / 1e3:.4g} kHz", {
                        "symbol_rate_hz": 1 / period_s,
                        "sweep_period_s": period_s,
                        "sweep_rate_hz_per_s": sign * bandwidth_hz / period_s,
                    }
    return None


MATCHER = Matcher(
    "lora", _match, (_LEAST_WIDTH * min(_BANDWIDTHS_HZ), _MOST_WIDTH * max(_BANDWIDTHS_HZ)), 0.0002, family="sweep"
)
