"""What transmitters, the channel and receivers do to a signal. Frequencies are in cycles per sample."""

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Array, Rng
from models.simulation.basics import (
    amplitude,
    filtered,
    log_uniform,
    low_pass,
    phasor,
    pick,
    power,
    tone,
    unit,
    wander,
    white,
)


def compress(x: IQ, backoff_db: float) -> IQ:
    """A solid-state amplifier (Rapp's model) that saturates `backoff_db` above the mean power."""
    drive = (x.real**2 + x.imag**2) / np.float32(max(power(x), 1e-30) * 10 ** (backoff_db / 10))
    return x / np.sqrt(np.sqrt(1 + drive**2))


def phase_noise(rng: Rng, x: IQ, linewidth: float) -> IQ:
    """A free-running oscillator, whose line is `linewidth` wide at half power."""
    steps = rng.standard_normal(len(x), dtype=np.float32) * np.float32(np.sqrt(linewidth / (2 * np.pi)))
    return x * phasor(np.cumsum(steps))


def multipath(rng: Rng, x: IQ, delay_spread: float, direct_db: float) -> IQ:
    """Echoes `delay_spread` samples late on average, which together lie `direct_db` below the direct path."""
    echoes = 6
    delays = rng.exponential(delay_spread, echoes)
    gains = white(rng, echoes) * amplitude(-direct_db) / np.sqrt(echoes)
    axis = np.linspace(-0.5, 0.5, 2049)
    response = (1 + phasor(-np.outer(axis, delays)) @ gains).astype(np.complex64)
    return filtered(x, lambda f: response[((f + 0.5) * 2048 + 0.5).astype(np.intp)])


def fading(rng: Rng, count: int, coherence_samples: float, direct_db: float) -> IQ:
    """A Rician gain of mean power 1; Rayleigh when `direct_db` is far below zero."""
    scatter = np.column_stack([wander(rng, count, coherence_samples) for _ in "IQ"]).view(np.complex64).ravel()
    direct = amplitude(direct_db)
    return (direct + scatter * 0.5**0.5) * (1 + direct**2) ** -0.5


def roll_off(x: IQ, edge: float, order: float) -> IQ:
    """The receiver's filter, 3 dB down at `edge`."""
    return filtered(x, low_pass(edge, order))


def spur_forest(rng: Rng, count: int) -> IQ:
    """What digital circuits leak into a receiver, at power 1: clock combs, stray lines, drifting humps or ticks."""
    style = pick(rng, ("comb", "lines", "humps", "ticks"))
    if style == "comb":
        pattern = white(rng, int(log_uniform(rng, 8, 3000)))
        x = np.resize(fft.ifft(pattern * np.abs(pattern) ** rng.uniform(0, 3)), count) * tone(rng, count, rng.random())
    elif style == "ticks":
        # A switching supply: each tick is a burst of noise, or rings the same way as the last.
        period = log_uniform(rng, 10, min(40_000, count))
        times = (np.arange(int(count / period) + 1) + rng.random()) * period
        times += np.cumsum(rng.normal(0, period * log_uniform(rng, 1e-4, 0.03), len(times)))
        length = int(log_uniform(rng, 1, min(200, period / 2)))
        ringing = white(rng, length * pick(rng, (1, len(times)))).reshape(-1, length)
        x = np.zeros(count, np.complex64)
        x[(times.astype(int)[:, None] + np.arange(length)) % count] = ringing
        x *= tone(rng, count, rng.random())
    else:
        spectrum = np.zeros(count, np.complex64)
        lines = int(log_uniform(rng, 3, 300) if style == "lines" else rng.integers(1, 14))
        each = 1 if style == "lines" else int(log_uniform(rng, 5, count / 20))
        scatter = rng.laplace(0, each / 2, (lines, each)).astype(int)
        levels = white(rng, lines * each).reshape(lines, each) * rng.lognormal(0, 0.7, (lines, 1))
        spectrum[(rng.integers(count, size=(lines, 1)) + scatter) % count] = levels
        x = fft.ifft(spectrum)
    return unit(x.astype(np.complex64))


def gain_ripple(rng: Rng, x: IQ, depth: float) -> IQ:
    """Clocks and supplies move a receiver's gain a little, at a steady rate and its harmonics."""
    rate = pick(rng, (rng.uniform(0.01, 0.5), log_uniform(rng, 1e-4, 0.2)))
    harmonics = [tone(rng, len(x), rate * (k + 1)).real * np.float32(rng.random()) for k in range(pick(rng, (1, 2, 5)))]
    return x * (1 + np.float32(depth) * np.sum(harmonics, axis=0))


def iq_imbalance(x: IQ, image_db: float) -> IQ:
    return x + np.float32(amplitude(image_db)) * x.conj()


def automatic_gain(x: IQ, samples: int, strength: float) -> IQ:
    """A gain that follows the level of the `samples` before; strength 1 levels it fully."""
    blocks = len(x) // samples + 1
    level = np.resize(x.real**2 + x.imag**2, (blocks, samples)).mean(axis=1)
    gain = np.roll((level / level.mean() + 0.05) ** (-strength / 2), 1)
    return x * np.interp(np.arange(len(x)) / samples, np.arange(blocks), gain).astype(np.float32)


def clip(x: IQ, level: float) -> IQ:
    parts: Array = np.clip(np.ascontiguousarray(x, np.complex64).view(np.float32), -float(level), float(level))
    return parts.view(np.complex64)


def quantise(x: IQ, step: float) -> IQ:
    """A converter with no code at zero, as an RTL-SDR's."""
    parts: Array = (
        np.floor(np.ascontiguousarray(x, np.complex64).view(np.float32) / np.float32(step)) + 0.5
    ) * np.float32(step)
    return parts.view(np.complex64)


def ionosphere(rng: Rng, x: IQ) -> IQ:
    """Watterson's HF channel: two Rayleigh paths that fade apart, so that notches wander through the signal."""
    count, coherence = len(x), max(600, len(x) / log_uniform(rng, 0.5, 25))
    echo = np.roll(x, int(log_uniform(rng, 1, 24))) * np.float32(amplitude(rng.uniform(-12, 0)))
    return x * fading(rng, count, coherence, rng.uniform(-20, 3)) + echo * fading(rng, count, coherence, -40)


def crashes(rng: Rng, count: int) -> IQ:
    """Lightning or a switch: a few bursts of noise that die away, at a mean power of 1."""
    x, typical = np.zeros(count, np.complex64), log_uniform(rng, 2, max(3, count / 60))
    for start in rng.integers(count, size=int(log_uniform(rng, 1, 30))):
        length = min(count - start, int(3 * typical * rng.lognormal(0, 0.5)) + 1)
        x[start : start + length] += white(rng, length) * np.exp(np.linspace(0, -3, length)) * rng.lognormal(0, 0.8)
    return unit(x)


def hum(rng: Rng, count: int, depth: float) -> Array:
    """A gain that follows the rectified mains, smoothly or in steps."""
    cycle = tone(rng, count, log_uniform(rng, 1.5, 60) / count).real
    return 1 + np.float32(depth) * np.tanh(log_uniform(rng, 1, 30) * (cycle + np.float32(rng.uniform(-0.8, 0.8))))


def few_bits(rng: Rng, x: IQ) -> IQ:
    """One or two bits behind an AGC, as in a GNSS front end, or a receiver at so little gain that it uses as few."""
    step = power(x) ** 0.5 * rng.uniform(0.5, 1.6)
    offset = tone(rng, 1, 0) * step * rng.random() * (rng.random() < 0.5)
    x = clip(quantise(x + offset, step), step * pick(rng, (0.5, 1.5, 1.5, 9)))
    return x - x.mean()
