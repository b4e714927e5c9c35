"""The seven known waveforms and the two unknown ones of section IV, at complex baseband.

A generator takes the bandwidth as a share of the sample rate, and gives the 65536 samples that the FFT reads.
"""

from collections.abc import Callable

import numpy as np
from scipy import fft, ndimage

from models.core.arrays import IQ, Array, Rng
from models.core.labels import WAVEFORMS
from models.dsp.cutout import FFT_SAMPLES
from models.simulation import interferers, unseen
from models.simulation.basics import band_noise, chance, oscillator, phasor, pick, unit, white

KNOWN = WAVEFORMS[:7]
UNKNOWN = ("ble", "white-noise")
# Beyond the paper: the monitor's held-out kinds, as one more class of the test.
OTHERS = "other-kinds"
CLASSES = (*KNOWN, *UNKNOWN, OTHERS)
RATE_HZ = 100e6
BLE_RATE_HZ = 125e6
BANDWIDTHS_HZ = (25e6, 50e6, 60e6, 75e6, 80e6, 100e6)
SPACINGS_HZ = (15e3, 30e3, 60e3)
PREFIX_SHARE = 144 / 2048
BARKER = ("+++-+", "+++--+-", "+++---+--+-", "+++++--++-+-+")

_INDEX = np.arange(FFT_SAMPLES)


def _psk(order: int) -> Array:
    return phasor(np.arange(order) / order)


def _qam(order: int) -> Array:
    levels = np.linspace(-1, 1, round(order**0.5))
    return unit((levels[:, None] + 1j * levels).ravel().astype(np.complex64))


CONSTELLATIONS = (*map(_psk, (2, 4, 16, 64)), *map(_qam, (4, 16, 64, 256)))


def _symbols(rng: Rng, *shape: int) -> IQ:
    points = pick(rng, CONSTELLATIONS)
    return points[rng.integers(len(points), size=shape)]


def single_carrier(rng: Rng, width: float) -> IQ:
    """Root-raised-cosine pulses whose skirts end at the bandwidth."""
    # Transforms of this many symbols are fast, and the roll-off takes up the difference.
    count = fft.next_fast_len(round(FFT_SAMPLES * width / (1 + rng.uniform(0.2, 0.35))))
    half = int(FFT_SAMPLES * width / 2)
    bins = np.arange(-half, half)
    gain = np.sin(np.pi / 2 * np.minimum((half - np.abs(bins, dtype=np.float32)) / (2 * half - count), 1))
    spectrum = np.zeros(FFT_SAMPLES, np.complex64)
    spectrum[bins] = fft.fft(_symbols(rng, count))[bins % count] * gain
    return np.roll(fft.ifft(spectrum), rng.integers(FFT_SAMPLES))


def _multicarrier(rng: Rng, width: float, is_spread: bool) -> IQ:
    size = round(RATE_HZ / pick(rng, SPACINGS_HZ))
    used, prefix = int(size * width) // 12 * 12, round(size * PREFIX_SHARE)
    symbols = _symbols(rng, FFT_SAMPLES // (size + prefix) + 2, used)
    grid = np.zeros((len(symbols), size), np.complex64)
    grid[:, np.arange(used) - used // 2] = fft.fft(symbols) if is_spread else symbols
    bodies = fft.ifft(grid, overwrite_x=True)
    return np.hstack((bodies[:, -prefix:], bodies)).ravel()[rng.integers(size + prefix) :][:FFT_SAMPLES]


def sc_fdma(rng: Rng, width: float) -> IQ:
    return _multicarrier(rng, width, True)


def ofdm(rng: Rng, width: float) -> IQ:
    return _multicarrier(rng, width, False)


def _pulse_train(rng: Rng, pulse: IQ) -> IQ:
    period = np.pad(pulse, (0, round(len(pulse) / rng.uniform(0.1, 0.5)) - len(pulse)))
    return np.resize(np.roll(period, rng.integers(len(period))), FFT_SAMPLES)


def lfm(rng: Rng, width: float) -> IQ:
    """Pulses of 2 to 50 microseconds that sweep the band up or down."""
    length = round(rng.uniform(2e-6, 50e-6) * RATE_HZ)
    return _pulse_train(rng, oscillator(pick(rng, (-1, 1)) * np.linspace(-width / 2, width / 2, length)))


def frank(order: int) -> IQ:
    return phasor(np.outer(np.arange(order), np.arange(order)).ravel() / order)


def zadoff_chu(length: int, root: int) -> IQ:
    """For a prime length."""
    return phasor(-root * np.arange(length) * np.arange(1, length + 1) / (2 * length))


def barker(signs: str) -> IQ:
    return np.array([1 if sign == "+" else -1 for sign in signs], np.complex64)


def phase_coded(rng: Rng, width: float) -> IQ:
    """Pulses of square chips, whose rate is the bandwidth."""
    length = pick(rng, (13, 31, 61, 127))
    codes = (
        barker(pick(rng, BARKER)),
        frank(int(rng.integers(3, 9))),
        zadoff_chu(length, int(rng.integers(1, length))),
    )
    code = pick(rng, codes)
    return _pulse_train(rng, code[(np.arange(round(len(code) / width)) * width).astype(np.intp)])


def _message(rng: Rng, highest: float) -> Array:
    """Real Gaussian noise of power 1, flat up to this frequency."""
    return band_noise(rng, FFT_SAMPLES, 2 * highest).real * np.float32(np.sqrt(2))


def am(rng: Rng, width: float) -> IQ:
    """Both sidebands and the carrier, with a peak taken as three standard deviations; or one sideband alone."""
    if chance(rng, 0.5):
        return (1 + np.float32(rng.uniform(0.5, 1) / 3) * _message(rng, width / 2)).astype(np.complex64)
    return band_noise(rng, FFT_SAMPLES, width) * phasor(_INDEX * pick(rng, (-1, 1)) * width / 2)


def fm(rng: Rng, width: float) -> IQ:
    """The bandwidth is Carson's, with a peak deviation taken as three standard deviations."""
    index = rng.uniform(1, 5)
    highest = width / 2 / (1 + index)
    return oscillator(_message(rng, highest) * (index * highest / 3))


def ble_packet(rng: Rng, bits: int) -> IQ:
    """LE 1M: Gaussian FSK at 1 Mbit/s, with a bandwidth-time product and a modulation index of 0.5."""
    each, coarse = round(BLE_RATE_HZ / 1e6), 8
    levels = np.repeat(np.append(np.resize([1.0, -1.0], 8), rng.choice((-1.0, 1.0), bits - 8)), coarse)
    shaped = ndimage.gaussian_filter1d(levels, coarse * np.sqrt(np.log(2)) / np.pi)
    return oscillator(np.interp(np.arange(bits * each) * coarse / each, np.arange(len(shaped)), shaped) / (4 * each))


def ble(rng: Rng, width: float) -> IQ:
    """One to three devices. Each sends packets 150 microseconds apart, and hops among 40 channels between them."""
    out = np.zeros(FFT_SAMPLES, np.complex64)
    for _ in range(rng.integers(1, 4)):
        start = int(rng.integers(FFT_SAMPLES // 4))
        while start < FFT_SAMPLES:
            packet = ble_packet(rng, 8 * int(rng.integers(10, 48)))[: FFT_SAMPLES - start]
            channel = (2 * int(rng.integers(40)) - 39) * 1e6 / BLE_RATE_HZ
            out[start : start + len(packet)] += packet * phasor(_INDEX[: len(packet)] * channel + rng.random())
            start += len(packet) + round(150e-6 * BLE_RATE_HZ)
    return out


def white_noise(rng: Rng, width: float) -> IQ:
    return white(rng, FFT_SAMPLES)


def other_kind(rng: Rng, width: float) -> IQ:
    """At the width that the monitor's simulator gives it."""
    kinds = (*interferers.GENERATORS[:3], unseen.superregenerator, *interferers.GENERATORS[3:])
    return pick(rng, kinds)(rng, FFT_SAMPLES).astype(np.complex64)


GENERATORS: dict[str, Callable[[Rng, float], IQ]] = {
    "sc": single_carrier,
    "sc-fdma": sc_fdma,
    "ofdm": ofdm,
    "lfm": lfm,
    "am": am,
    "fm": fm,
    "phase-coded": phase_coded,
    "ble": ble,
    "white-noise": white_noise,
    OTHERS: other_kind,
}


def sample_rate_hz(name: str, bandwidth_hz: float) -> float:
    if name == "ble":
        return BLE_RATE_HZ
    return max(RATE_HZ, 2 * bandwidth_hz) if name in ("am", "fm") else RATE_HZ
