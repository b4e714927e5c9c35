"""Signals whose rates and periods are known exactly, at one sample a second. Each gives its samples and its truth."""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from models.core.arrays import IQ, Array, Rng
from models.simulation.basics import filtered, hold, log_uniform, low_pass, oscillator, pick, resample, sawtooth, smooth
from models.simulation.multicarrier import modulate
from models.simulation.single_carrier import psk_points, raised_cosine

Known = tuple[IQ, dict[str, float]]

SYMBOLS = 500
_PER_SYMBOL = 8


def _stretched(rng: Rng, x: IQ, per_symbol: float, truth: dict[str, float]) -> Known:
    """Resampled, so that a symbol is no whole number of samples."""
    count = round(len(x) * rng.uniform(1, 1.7))
    scale = len(x) / count
    scaled = {name: value * scale if name.endswith("_hz") else value for name, value in truth.items()}
    return resample(x, count), scaled | {"symbol_rate_hz": scale / per_symbol}


def psk(rng: Rng) -> Known:
    """2, 4 or 8 phases, in root-raised-cosine pulses or, one time in four, in filtered rectangular ones."""
    order = pick(rng, (2, 4, 8))
    points = psk_points(order)[rng.integers(order, size=SYMBOLS)]
    if rng.random() < 0.25:
        x = filtered(np.repeat(points, 2 * _PER_SYMBOL), low_pass(rng.uniform(0.8, 2.5) / (2 * _PER_SYMBOL), 4))
        return _stretched(rng, x, 2 * _PER_SYMBOL, {"levels": order})
    x = raised_cosine(points, _PER_SYMBOL, rng.uniform(0.2, 0.5))[: SYMBOLS * _PER_SYMBOL]
    return _stretched(rng, x, _PER_SYMBOL, {"levels": order})


def fsk(rng: Rng) -> Known:
    """Two tones with an index of 0.5 to 4, or four with 0.27 to 2. The shifts are abrupt or Gaussian."""
    order = pick(rng, (2, 2, 4))
    index = pick(rng, (0.5, 1.0, log_uniform(rng, 0.5, 4))) if order == 2 else log_uniform(rng, 0.27, 2)
    per_symbol = round(_PER_SYMBOL * max(1, index * (order - 1) / 1.5))
    track: Array = np.repeat(rng.integers(order, size=SYMBOLS) - (order - 1) / 2, per_symbol)
    if time_bandwidth := pick(rng, (0, 0, 0.5, 0.3 if order == 2 else 1.0)):
        track = ndimage.gaussian_filter1d(track, 0.1325 * per_symbol / time_bandwidth)
    truth = {"levels": order, "deviation_hz": index * (order - 1) / 2 / per_symbol}
    return _stretched(rng, oscillator(track * index / per_symbol), per_symbol, truth)


def ofdm(rng: Rng) -> Known:
    size, share = pick(rng, (64, 128, 256, 1024)), pick(rng, (4, 8, 16))
    grid = psk_points(4)[rng.integers(4, size=(40, round(size * 0.8)))]
    x = modulate(grid, size, np.array([size / share]))
    per_symbol = len(x) / len(grid)
    x, truth = _stretched(rng, x, per_symbol, {})
    return x, {"subcarrier_spacing_hz": truth["symbol_rate_hz"] * (1 + 1 / share)}


def sweep(rng: Rng) -> Known:
    """Five to twenty periods of a sawtooth, which rises or falls, or of a triangle."""
    period, width = log_uniform(rng, 100, 20000), rng.uniform(0.1, 0.4)
    position = sawtooth(rng, round(period * rng.uniform(5, 20)), period)
    slope = pick(rng, (1, -1, 2))
    position = 1 - np.abs(2 * position - 1) if slope == 2 else position * slope % 1
    truth = {"sweep_period_s": period, "sweep_rate_hz_per_s": slope * width / period}
    return oscillator(width * (position - 0.5)), truth


def pulses(rng: Rng) -> Known:
    """Ten to forty pulses of a carrier, at a duty of 2% to 50%."""
    width = log_uniform(rng, 20, 300)
    period = width / log_uniform(rng, 0.02, 0.5)
    is_on = sawtooth(rng, round(period * rng.uniform(10, 40)), period) < width / period
    truth = {"pulse_period_s": period, "pulse_width_s": width, "duty": width / period}
    return smooth(is_on, width / 10).astype(np.complex64), truth


def hopper(rng: Rng) -> Known:
    """Fifty to two hundred hops of a carrier among 10 to 50 channels."""
    dwell, channels, hops = log_uniform(rng, 100, 3000), int(rng.integers(10, 51)), int(rng.integers(50, 201))
    track = hold(rng.integers(channels, size=hops) / channels - 0.5, int(dwell * hops), dwell)
    return oscillator(0.3 * track), {"hop_dwell_s": dwell}


SIGNALS: dict[str, Callable[[Rng], Known]] = {each.__name__: each for each in (psk, fsk, ofdm, sweep, pulses, hopper)}
