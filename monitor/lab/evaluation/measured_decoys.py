"""Signals that follow no protocol. Each gives its samples and their rate.

A near miss has a protocol's rate, modulation and timing, and random data where the standard has a fixed pattern.
"""

from collections.abc import Callable

import numpy as np
from scipy import ndimage

from models.core.arrays import IQ, Array, Rng
from models.dsp.bands import occupied_band
from models.simulation.basics import WIDTH, band_noise, hold, log_uniform, oscillator, phasor, pick, sawtooth, smooth
from models.simulation.kinds import KINDS
from models.simulation.multicarrier import modulate
from models.simulation.single_carrier import psk_points, raised_cosine

Signal = tuple[IQ, float]

# These have the frames or the pilots of a protocol, and follow it if they are played at its rate.
_IMITATIONS = {"lora", "wide-fm", "transponders", "downlink", "idle-blocks", "sync-block", "sc-fdma", "narrow-uplink"}
OTHER_KINDS = tuple(name for name in KINDS if name not in _IMITATIONS)
_LONGEST_S, _MOST_SAMPLES, _LEAST_SAMPLES = 2.0, 1 << 16, 4096

# The symbol rate, the levels, the outer deviation, the Gaussian filter's BT, and the symbols of a burst and its slot.
_FSK = (
    (4800, 4, 1944, 0.6, (132, 288)),
    (4800, 4, 1800, 0.6, None),
    (4800, 4, 2400, 0.6, None),
    (4800, 2, 1944, 0.5, None),
    (2400, 4, 1050, 0.6, None),
    (9600, 2, 2400, 0.4, (230, 512)),
    (1200, 2, 4500, 2.0, None),
    (100, 2, 85, 2.0, None),
    (6.25, 8, 21.875, 2.0, None),
    (12000 / 8192, 4, 2.197, 2.0, None),
    (1625e3 / 6, 2, 1625e3 / 24, 0.3, (148, 1250)),
    (1625e3 / 6, 2, 1625e3 / 24, 0.3, None),
    (1e6, 2, 250e3, 0.5, (376, 1250)),
    (2e6, 2, 500e3, 2.0, (2000, 4000)),
)
# The subcarrier spacing, the size of the transform, the carriers used, and the prefixes in samples.
_OFDM = (
    (15e3, 128, 72, (10, 9, 9, 9, 9, 9, 9)),
    (15e3, 512, 300, (40, 36, 36, 36, 36, 36, 36)),
    (30e3, 256, 200, (32,)),
    (312.5e3, 64, 52, (16,)),
    (1e3, 2048, 1536, (512,)),
    (46.875, 256, 206, (64,)),
)


def any_kind(rng: Rng, name: str) -> Signal:
    """One of the simulator's kinds, from 300 Hz to 20 MHz wide. Two in three are at most 25 kHz wide."""
    bandwidth_hz = log_uniform(rng, *pick(rng, ((300, 25e3), (4e3, 25e3), (25e3, 20e6))))
    count = int(np.clip(_LONGEST_S * bandwidth_hz / WIDTH, _LEAST_SAMPLES, _MOST_SAMPLES))
    x = KINDS[name].generate(rng, 1 << count.bit_length() - 1)
    return x, bandwidth_hz / (WIDTH if KINDS[name].has_carrier else max(float(np.ptp(occupied_band(x))), 0.02))


def _fsk(rng: Rng) -> Signal:
    rate_hz, order, deviation_hz, time_bandwidth, slots = pick(rng, _FSK)
    per_symbol = max(6, round(6 * deviation_hz / rate_hz))
    symbols = int(np.clip(_LONGEST_S * rate_hz, 80 if rate_hz < 50 else 400, 6000))
    levels: Array = np.repeat(rng.integers(order, size=symbols) * 2 / (order - 1) - 1, per_symbol)
    x = oscillator(
        ndimage.gaussian_filter1d(levels, 0.1325 * per_symbol / time_bandwidth) * deviation_hz / rate_hz / per_symbol
    )
    if slots:
        x *= smooth((np.arange(len(x)) / per_symbol - 20) % slots[1] < slots[0], per_symbol)
    return x, rate_hz * per_symbol


def _ofdm(rng: Rng) -> Signal:
    spacing_hz, size, used, prefixes = pick(rng, _OFDM)
    grid = psk_points(4)[rng.integers(4, size=(max(12, 20000 // size), used))]
    x = modulate(grid, size, np.array(prefixes))
    return x, spacing_hz * len(x) / len(grid) / (1 + np.mean(np.resize(prefixes, len(grid))) / size)


def _differential_qpsk(rng: Rng) -> Signal:
    points = phasor(np.cumsum(rng.choice([1, 3, -3, -1], 8000)) / 8)
    return raised_cosine(points, 4, 0.2), 4 * pick(rng, (4800, 6000))


def _sawtooth(rng: Rng) -> Signal:
    """A jammer with the slope and the period of a LoRa preamble, which never ends."""
    period = 2 * 2 ** int(rng.integers(5, 11))
    return oscillator((sawtooth(rng, 40 * period, period) - 0.5) / 2), 2 * pick(rng, (125e3, 250e3, 500e3))


def _pulse_positions(rng: Rng) -> Signal:
    bits = rng.integers(2, size=4000)
    return smooth(hold(np.stack((bits, 1 - bits), axis=1).ravel(), 32000, 4), 2).astype(np.complex64), 8e6


def _mono_fm(rng: Rng) -> Signal:
    return oscillator(band_noise(rng, 1 << 16, 30e3 / 400e3).real * 30e3 / 400e3), 400e3


NEAR_MISSES: tuple[Callable[[Rng], Signal], ...] = (
    *[_fsk] * len(_FSK),
    *[_ofdm] * len(_OFDM),
    _differential_qpsk,
    _sawtooth,
    _pulse_positions,
    _mono_fm,
)
