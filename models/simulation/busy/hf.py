"""A crowded slice of an HF amateur band: Morse, PSK31 and slow MFSK, fading, under distant lightning."""

from dataclasses import replace

import numpy as np

from models.core.arrays import IQ, Rng
from models.dsp.bands import occupied_band
from models.simulation.basics import amplitude, log_uniform, pick, runs, smooth, white
from models.simulation.busy.band import USABLE, Band, Mode, Scene
from models.simulation.busy.modes import PER_SYMBOL, gfsk, ramped
from models.simulation.impairments import fading
from models.simulation.single_carrier import raised_cosine

_DURATION_S = 15.0
_CRASHES_PER_S = 0.3


def morse(rng: Rng, duration_s: float) -> tuple[Mode, IQ]:
    """14 to 32 words a minute. The width is five times the rate of dots, the rule for Morse on a fading path."""
    dot_s = 1.2 / rng.uniform(14, 32)
    mode = Mode("morse", "ook", 1000.0, nominal_hz=5 / dot_s)
    elements = int(duration_s / dot_s / 2) + 1
    marks, spaces = rng.choice([1, 3], elements), rng.choice([1, 3, 7], elements, p=(0.68, 0.25, 0.07))
    lengths = np.stack((marks, spaces), axis=1).ravel() * dot_s * mode.rate_hz
    gate = np.trim_zeros(runs(np.tile([1.0, 0.0], elements), lengths, mode.count(duration_s)))
    return mode, smooth(gate, 0.005 * mode.rate_hz).astype(np.complex64)


def _psk31(rng: Rng, duration_s: float) -> tuple[Mode, IQ]:
    """It opens with a second of phase reversals, which shows as two lines."""
    mode = Mode("psk31", "sc", 31.25 * PER_SYMBOL)
    reverses = rng.random(int(duration_s * 31.25) + 1) < 0.45
    reverses[:32] = True
    points = np.cumprod(np.where(reverses, -1.0, 1.0))
    return mode, raised_cosine(points, PER_SYMBOL, 1.0, root=False)[: mode.count(duration_s)]


def _mfsk(rng: Rng, duration_s: float) -> tuple[Mode, IQ]:
    """The tones and symbol rates of FT8, FT4 and WSPR, which is 6 Hz wide."""
    tones, baud = pick(rng, ((8, 6.25), (8, 6.25), (8, 6.25), (4, 125 / 6), (4, 375 / 256)))
    per_symbol = 8 * tones
    mode = Mode("mfsk", "fsk", baud * per_symbol)
    return mode, gfsk(1.0, 2.0, tones, per_symbol)(rng, mode.count(duration_s))


def _lightning(rng: Rng, count: int, rate_hz: float) -> IQ:
    """Crashes of a few strokes. Each stroke is white noise that starts at -30 to -14 dBFS and dies in milliseconds."""
    x = np.zeros(count, np.complex64)
    for crash_s in rng.uniform(0, count / rate_hz, 1 + rng.poisson(_CRASHES_PER_S * count / rate_hz)):
        for stroke_s in crash_s + np.cumsum(rng.exponential(0.05, rng.integers(1, 5))):
            decay = log_uniform(rng, 1e-3, 10e-3) * rate_hz
            place = x[round(stroke_s * rate_hz) :][: round(6 * decay)]
            place += white(rng, len(place)) * np.exp(-np.arange(len(place)) / decay) * amplitude(rng.uniform(-30, -14))
    return x


def hf(rng: Rng) -> Scene:
    """Up to 20 stations, 15 to 150 Hz from edge to edge, at 4 to 12 kS/s. Lightning is not in the truth."""
    rate_hz = pick(rng, (4e3, 8e3, 12e3))
    band = Band(rng, rate_hz, _DURATION_S, pick(rng, (3.57e6, 7.04e6, 14.07e6)))
    edge_hz = rng.uniform(-USABLE / 2 * rate_hz, USABLE / 2 * rate_hz - 3e3)
    for own in rng.spawn(int(rng.integers(14, 21))):
        start_s, length_s = own.uniform(-4, 6), own.uniform(9, 20)
        mode, x = pick(own, (morse, _psk31, _mfsk))(own, length_s)
        low, high = occupied_band(x)
        width_hz = mode.nominal_hz or (high - low) * mode.rate_hz
        if edge_hz + width_hz > USABLE / 2 * rate_hz:
            break
        x = x * fading(own, len(x), log_uniform(own, 1, 6) * mode.rate_hz, own.uniform(0, 10))
        band.add(mode, [(start_s, ramped(x, 4))], edge_hz + width_hz / 2, own.uniform(12, 32))
        edge_hz += width_hz + log_uniform(own, 15, 150)
    scene = band.scene()
    return replace(scene, samples=scene.samples + _lightning(rng, len(scene.samples), rate_hz))
