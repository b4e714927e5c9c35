"""Kinds that no training, outlier set, calibration or choice of a setting has seen. Only the final measure uses them.

Once a result on one of them has guided a change, it belongs in `studied`.
"""

import numpy as np
from scipy import fft, ndimage, signal

from models.core.arrays import IQ, Array, Rng
from models.simulation.basics import (
    WIDTH,
    band_noise,
    filtered,
    low_pass,
    oscillator,
    phasor,
    resample,
    runs,
    sawtooth,
    smooth,
    wander,
    white,
)


def whistlers(rng: Rng, count: int) -> IQ:
    """Impulses after a path through plasma, whose delay goes as 1 / sqrt(f): falling tones that overlap."""
    spread = rng.uniform(500, 1500)
    size = fft.next_fast_len(count + int(2 * spread))
    kicks = white(rng, size) * (rng.random(size) < rng.uniform(2, 4) / spread)
    kicks[0] = 1

    def path(f: Array) -> Array:
        above = np.maximum(f / WIDTH + 0.65, 0.05)
        return phasor(-spread * WIDTH * np.sqrt(above)) * low_pass(WIDTH / 2.1, 16)(f)

    return filtered(kicks, path)[:count]


def spectrum_painting(rng: Rng, count: int) -> IQ:
    """A picture drawn in the waterfall: each row of pixels sets the levels of many tones of random phase."""
    pixels = int(rng.integers(24, 56))
    rows, hop = count // (4 * pixels) + 2, 4 * pixels
    relief = ndimage.gaussian_filter(rng.standard_normal((rows, pixels)), rng.uniform(1.5, 3), mode="wrap")
    spectrum = np.zeros((rows, hop), np.complex64)
    strokes = np.abs(relief - np.median(relief)) < 0.35 * relief.std()
    spectrum[:, np.arange(pixels) - pixels // 2] = strokes * phasor(rng.random((rows, pixels)))
    lines, fade = fft.ifft(spectrum), np.sin(np.pi / 2 * np.arange(hop, dtype=np.float32) / hop)
    return (lines[1:] * fade + lines[:-1] * fade[::-1]).ravel()[:count]


def howling_repeater(rng: Rng, count: int) -> IQ:
    """A repeater that hears itself: a narrow sound comes round again and again, later, weaker and further off."""
    passes, delay, gain = int(rng.integers(6, 12)), int(rng.integers(60, 250)), rng.uniform(0.85, 0.95)
    talk = wander(rng, count, rng.uniform(150, 400))
    echo = band_noise(rng, count, WIDTH / passes * rng.uniform(0.2, 0.6)) * (np.maximum(talk - np.median(talk), 0))
    shift, x = phasor(np.arange(count) * WIDTH / passes) * np.float32(gain), np.zeros(count, np.complex64)
    for _ in range(passes):
        x += echo
        echo = np.roll(echo, delay) * shift
    return x * phasor(np.arange(count) * -WIDTH / 2 * (1 - 1 / passes))


def mri_scanner(rng: Rng, count: int) -> IQ:
    """Leakage from a scanner: an adiabatic inversion, a sinc pulse and its refocusing train, slice after slice."""
    along = np.linspace(-1, 1, int(rng.integers(70, 140)))
    sinc = np.sinc(3 * along) * np.cos(np.pi / 2 * along)
    slow = np.linspace(-5, 5, 3 * len(along))
    inversion = oscillator(np.tanh(slow) * WIDTH / 4) / np.cosh(slow)
    train = np.tile(np.pad(2j * sinc, (0, int(rng.integers(10, 80)))), int(rng.integers(2, 7)))
    shot = np.concatenate((inversion, sinc, train)).astype(np.complex64)
    slices = np.resize([-1, 0, 1, -0.5, 0.5], count // len(shot) + 1)[:, None] * 0.3 * WIDTH
    return (shot * phasor(slices * np.arange(len(shot)))).ravel()[:count]


def gate_stealer(rng: Rng, count: int) -> IQ:
    """A jammer against Doppler radar: false returns grow out of a cover tone, speed away both ways, and drop."""
    along = sawtooth(rng, count, rng.uniform(900, 4000))
    pull = np.clip((along - 0.15) / 0.75, 0, 1) ** rng.uniform(1, 2)
    x = np.zeros(count, np.complex64)
    for reach in (-0.5, 0.5, *rng.uniform(-0.4, 0.4, rng.integers(0, 3))):
        x += oscillator(WIDTH * reach * pull) * np.float32(rng.uniform(0.6, 1))
    return x * smooth(np.minimum(along / 0.15, 1) * (along < 0.9), 12) + np.float32(rng.uniform(0.3, 0.7))


def loose_contact(rng: Rng, count: int) -> IQ:
    """A carrier through a corroded joint that chatters: its gain and phase jump, in flurries of every length."""
    lengths = np.minimum(3 * (1 + rng.pareto(rng.uniform(0.8, 1.2), count // 3 + 1)), 200)
    gains = white(rng, len(lengths)) * rng.lognormal(0, 0.3, len(lengths)).astype(np.float32)
    return filtered(runs(gains, lengths, count), low_pass(WIDTH * 0.6))


def breathing_noise(rng: Rng, count: int) -> IQ:
    """A jammer that opens and shuts its noise bandwidth at constant power, between spot and barrage."""
    along = sawtooth(rng, count, rng.uniform(700, 3000))
    width = WIDTH * rng.uniform(0.03, 0.1) ** (0.5 + 0.5 * np.cos(2 * np.pi * along))
    # The noise is read from a store at a varying pace.
    place = np.cumsum(width, dtype=np.float64) * 16
    size = int(place[-1] / 16) + 2
    store = resample(white(rng, fft.next_fast_len(size)), 16 * fft.next_fast_len(size))
    return np.interp(place, np.arange(len(store)), store).astype(np.complex64)


def hunting_synthesiser(rng: Rng, count: int) -> IQ:
    """A loop that keeps losing lock: each slip sets its frequency ringing, across the skirts of the output filter."""
    period = rng.uniform(80, 250)
    slips = (rng.random(count) < 1 / (period * rng.uniform(2, 5))) * rng.choice([-1, 1], count)
    slips[0] = 1
    pole = np.exp((2j * np.pi - rng.uniform(0.3, 0.7)) / period)
    error = np.tanh(signal.lfilter([1], [1, -pole], slips).imag * 1.3)
    return oscillator(0.55 * WIDTH * error) / (1 + 1j * rng.uniform(1, 2) * (error - rng.uniform(-0.6, 0.6))).astype(
        np.complex64
    )


GENERATORS = (
    whistlers,
    spectrum_painting,
    howling_repeater,
    mri_scanner,
    gate_stealer,
    loose_contact,
    breathing_noise,
    hunting_synthesiser,
)
