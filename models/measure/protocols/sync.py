"""Finding sync words in a demodulated signal, whatever its frequency error and whichever way up its spectrum is."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from models.core.arrays import Array
from models.measure.excerpt import Excerpt
from models.measure.series import TINY, lagged, moving_mean, peaks_of, power_of

PER_SYMBOL = 5
# A word that is far weaker than the emission belongs to something else.
_LEAST_POWER = 0.25
_MOST_HITS = 256
_DIBIT_LEVELS = (1, 3, -1, -3)


class Hit(NamedTuple):
    """A word, where it starts in symbols, and the correlation with it. There the track is `offset + scale * word`."""

    word: int
    position: float
    likeness: float
    scale: float
    offset: float


@dataclass(frozen=True)
class Track:
    """A demodulated signal and its power, each averaged over a symbol, at `PER_SYMBOL` samples a symbol."""

    values: Array
    power: Array

    def find(self, words: Array, least: float) -> list[Hit]:
        """In order of time, the places whose correlation with one of these rows, or its negative, is over `least`."""
        length = words.shape[1]
        if len(self.values) < length * PER_SYMBOL + 2:
            return []
        centred = (words - words.mean(axis=1, keepdims=True)).astype(np.float32)
        norms = np.linalg.norm(centred, axis=1)
        count = len(self.values) - (length - 1) * PER_SYMBOL
        windows = np.stack([self.values[k * PER_SYMBOL :][:count] for k in range(length)])
        means = np.full(length, 1 / length, np.float32) @ windows
        spread = np.sqrt(np.maximum(np.einsum("ij,ij->j", windows, windows) - length * means**2, 0))
        sums = (centred / norms[:, None]) @ windows
        likeness = np.abs(sums).max(axis=0) / (spread + 1e-3 * np.abs(means) + np.float32(TINY))
        peaks = peaks_of(likeness, least)
        hits = []
        for peak in np.sort(peaks[np.argsort(-likeness[peaks])[:_MOST_HITS]]).tolist():
            if self.power[peak : peak + length * PER_SYMBOL].mean() > _LEAST_POWER:
                word = int(np.abs(sums[:, peak]).argmax())
                scale = float(sums[word, peak] / norms[word])
                offset = float(means[peak]) - scale * float(words[word].mean())
                hits.append(Hit(word, peak / PER_SYMBOL, float(likeness[peak]), scale, offset))
        return hits

    def symbols(self, hit: Hit, first: int, stop: int) -> Array:
        """The symbols from `first` to `stop` after a word's start, on its scale, as far as the track holds them."""
        places = round(hit.position * PER_SYMBOL) + PER_SYMBOL * np.arange(first, stop)
        return (self.values[places[(places >= 0) & (places < len(self.values))]] - hit.offset) / hit.scale

    def slicings(self) -> list[Array]:
        """Its symbols as bits, at each timing. The threshold lies midway between the two levels while it is on."""
        is_on = self.power > _LEAST_POWER
        middle = np.quantile(self.values[is_on], (0.1, 0.9)).mean() if is_on.any() else 0
        return [self.values[first::PER_SYMBOL] > middle for first in range(PER_SYMBOL)]

    def on_around(self, hit: Hit, length: int) -> tuple[float, float]:
        """From when to when the signal is on around a word of this length, in symbols after the word's start."""
        start = round(hit.position * PER_SYMBOL)
        level = self.power[start : start + length * PER_SYMBOL].mean()
        edges = np.concatenate(([-1], np.flatnonzero(self.power < 0.15 * level), [len(self.power)]))
        after = int(np.searchsorted(edges, start + length * PER_SYMBOL // 2))
        return (edges[after - 1] - start) / PER_SYMBOL, (edges[after] - start) / PER_SYMBOL

    def is_near_start(self, hit: Hit, symbols: int) -> bool:
        """Whether the signal was off within so many symbols before a word."""
        start = round(hit.position * PER_SYMBOL)
        before = self.power[max(0, start - symbols * PER_SYMBOL) : start + 2 * PER_SYMBOL + 1]
        return bool(before.min() < 0.15 * before[-1])


def frequency_track(
    excerpt: Excerpt, symbol_rate_hz: float, width_hz: float, most_s: float, *, is_differential: bool = False
) -> Track:
    """In hertz. For differential PSK it is the turn of phase from one symbol to the next, within half a cycle."""
    signal = excerpt.cut(PER_SYMBOL * symbol_rate_hz, width_hz, most_s)
    if is_differential:
        radians = np.angle(lagged(signal.samples, PER_SYMBOL)) / PER_SYMBOL
    else:
        radians = moving_mean(np.angle(lagged(signal.samples, 1)), PER_SYMBOL)
    power = moving_mean(power_of(signal.samples), PER_SYMBOL)
    return Track(radians * np.float32(signal.rate_hz / (2 * np.pi)), power[: len(radians)])


def bits_of(text: str) -> Array:
    """Noughts and ones as -1 and 1."""
    return np.array([2 * int(bit) - 1 for bit in text])


def manchester(bits: Array) -> Array:
    return np.stack((bits, -bits), axis=-1).reshape(*bits.shape[:-1], -1)


def dibits_of(*words: str) -> Array:
    """A row of 4FSK levels for each hexadecimal word: 01 is 3, 00 is 1, 10 is -1 and 11 is -3."""
    return np.array([[_DIBIT_LEVELS[half] for digit in word for half in divmod(int(digit, 16), 4)] for word in words])


def remainder(bits: Array, polynomial: int) -> int:
    """Of the bits, first highest, after division by a CRC's polynomial, which is given with its leading term."""
    value, top = 0, 1 << (polynomial.bit_length() - 1)
    for bit in bits.tolist():
        value = value << 1 | bit
        value ^= polynomial if value & top else 0
    return value


def in_step(hits: Sequence[Hit], frame: float, tolerance: float = 1.0) -> int:
    """The most hits that lie whole frames apart."""
    positions = np.array([hit.position for hit in hits])
    positions = positions[np.diff(positions, prepend=-np.inf) > 2 * tolerance]
    apart = (positions[:, None] - positions + frame / 2) % frame - frame / 2
    return int((np.abs(apart) <= tolerance).sum(axis=1).max(initial=0))
