"""Wi-Fi (IEEE 802.11): the training fields that open each OFDM packet, or the Barker code of 802.11b."""

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Array
from models.measure.excerpt import Excerpt
from models.measure.protocols.matcher import Match, Matcher
from models.measure.protocols.sync import bits_of
from models.measure.series import TINY, block_means, lagged, moving_mean, peaks_of, power_of, turning

_RATE_HZ, _SIZE, _MOST_S = 20e6, 64, 0.003
# Carriers -26 to 26 of the long training field.
_LONG = np.concatenate((bits_of("11001101011111100110101111"), [0], bits_of("10011010100000110010101111")))
_LONG_STEPS = _LONG[1:] * _LONG[:-1]
# In samples. The short field repeats every 16, and the long one every 64.
_FIELD, _SHORT_PERIOD, _BLOCK = 160, 16, 8
_LEAST_REPETITION, _MOST_PACKETS = 0.5, 6
_LEAST_LIKENESS, _LEAST_CARRIERS = 0.75, 16

_CHIP_RATE_HZ, _BARKER = 11e6, np.repeat(bits_of("10110111000"), 2).astype(np.complex64)
_BARKER_S, _BARKER_SYMBOLS, _LEAST_BARKER_PEAK = 0.0004, 48, 4.5


def _repetition(x: IQ, lag: int, length: int) -> Array:
    """For each block, the correlation of the `length` samples from there with those `lag` later."""
    blocks = length // _BLOCK
    products = moving_mean(block_means(lagged(x, lag), _BLOCK), blocks)[blocks // 2 :]
    power = moving_mean(block_means(power_of(x[lag:]) + power_of(x[:-lag]), _BLOCK), blocks)[blocks // 2 :]
    return products / np.maximum(power / 2, 0.1)


def _is_long_field(x: IQ, offset: float) -> bool:
    """Each carrier is held against the next, so that neither the channel nor the timing matters."""
    symbols = (x[: 2 * _SIZE] * turning(-offset, 2 * _SIZE)).reshape(2, _SIZE)
    steps = lagged(fft.fftshift(fft.fft(symbols.sum(axis=0))), 1)
    steps /= np.sqrt(np.abs(steps)) + TINY
    for known in (_LONG_STEPS, _LONG_STEPS[::-1]):
        sums = np.abs(np.correlate(steps, known, "full"))
        most = np.correlate(np.abs(steps), np.abs(known), "full")
        carriers = most**2 / (np.correlate(power_of(steps), np.abs(known), "full") + TINY)
        if ((sums > _LEAST_LIKENESS * most) & (carriers * (sums / (most + TINY)) ** 2 > _LEAST_CARRIERS)).any():
            return True
    return False


def _has_training(x: IQ) -> bool:
    if len(x) < 2 * _FIELD + 2 * _SIZE:
        return False
    short, long = np.abs(_repetition(x, _SHORT_PERIOD, 128)), _repetition(x, _SIZE, 80)
    field = _FIELD // _BLOCK
    count = min(len(long) - field, (len(x) - 2 * _FIELD) // _BLOCK)
    score = np.minimum(short[:count], np.abs(long[field:][:count])) - short[field:][:count] / 2
    starts = peaks_of(np.pad(score, 1), _LEAST_REPETITION - 0.1) - 1
    for start in starts[np.argsort(-score[starts])[:_MOST_PACKETS]]:
        offset = float(np.angle(long[start + field])) / (2 * np.pi * _SIZE)
        if _is_long_field(x[start * _BLOCK + _FIELD + _BLOCK :], offset):
            return True
    return False


def _has_barker(x: IQ) -> bool:
    """Whether the power after the code's matched filter peaks at one place in each microsecond."""
    length = len(_BARKER)
    rows = (len(x) - length) // (length * _BARKER_SYMBOLS)
    for offset_hz in (0, -0.6e6, 0.6e6) if rows > 0 else ():
        power = power_of(np.correlate(x, _BARKER * turning(offset_hz / _CHIP_RATE_HZ / 2, length)))
        profiles = power[: rows * _BARKER_SYMBOLS * length].reshape(rows, -1, length).mean(axis=1)
        if (profiles.max(axis=1) > _LEAST_BARKER_PEAK * np.maximum(profiles.mean(axis=1), 0.25 * power.mean())).any():
            return True
    return False


def _match(excerpt: Excerpt) -> Match | None:
    width_hz = 1.3 * excerpt.bandwidth_hz
    if _has_training(excerpt.cut(_RATE_HZ, width_hz, _MOST_S).samples):
        return "OFDM, 802.11 training fields", {"subcarrier_spacing_hz": _RATE_HZ / _SIZE, "symbol_rate_hz": 250e3}
    if _has_barker(excerpt.cut(2 * _CHIP_RATE_HZ, width_hz, _BARKER_S).samples):
        return "11 Mchip/s, 802.11b Barker code", {}
    return None


MATCHER = Matcher("wifi", _match, (5e6, 170e6), 22e-6, (_CHIP_RATE_HZ, 1e6), (_RATE_HZ / _SIZE, _RATE_HZ / _SIZE / 4))
