"""Frequency-shift and on-off keying, as sensors, remotes, pagers, transponders and digital voice send them."""

import numpy as np
from scipy import ndimage, signal

from models.core.arrays import IQ, Array, Rng
from models.simulation.basics import (
    WIDTH,
    amplitude,
    chance,
    filtered,
    hold,
    log_uniform,
    low_pass,
    oscillator,
    phasor,
    pick,
    runs,
    sawtooth,
    smooth,
    tone,
    wander,
)
from models.simulation.framing import slots, symbols
from models.simulation.single_carrier import raised_cosine


def _manchester(bits: Array) -> Array:
    return np.stack((bits, 1 - bits), axis=1).ravel()


def _held_exactly(levels: Array, count: int, per_symbol: float) -> Array:
    """A sample that two symbols share takes its part of each, so that every symbol turns the phase as far."""
    levels = np.resize(levels, int(count / per_symbol) + 2)
    turned = np.interp(np.arange(count + 1) / per_symbol, np.arange(len(levels) + 1), np.append(0, np.cumsum(levels)))
    return (np.diff(turned) * per_symbol).astype(np.float32)


def fsk(rng: Rng, count: int) -> IQ:
    """2, 4 and 8 levels; abrupt, Gaussian or raised-cosine shifts; from MSK to tones far apart."""
    order = pick(rng, (2, 2, 2, 2, 2, 2, 4, 4, 4, 8))
    if order == 2:
        index = pick(
            rng, (0.5, 0.5, 0.5, 0.5, 1.0, rng.uniform(0.28, 1), log_uniform(rng, 0.7, 4), log_uniform(rng, 2, 24))
        )
    else:
        index = pick(rng, (rng.uniform(0.22, 0.35), rng.uniform(0.22, 0.35), 1.0, log_uniform(rng, 0.3, 2.5)))
    index = min(index, count / 130 / (order - 1))
    per_symbol = (index * (order - 1) + 0.9) / WIDTH
    total = int(count / per_symbol * 1.2) + 2
    data = symbols(rng, total, order)
    if order == 2 and chance(rng, 0.12):
        data = _manchester(data)
    elif index == 0.5 and chance(rng, 0.25):
        # Each group of data bits picks one rotation of a chip sequence, as in 802.15.4.
        chips = rng.integers(2, size=32)
        data = chips[(np.arange(32) + 4 * symbols(rng, total // 32 + 1, 8)[:, None]) % 32].ravel()
    levels = (data - (order - 1) / 2).astype(np.float32)
    shaping = pick(
        rng, ("abrupt", "gaussian", "gaussian", "cosine" if order > 2 else pick(rng, ("abrupt", "gaussian")))
    )
    if shaping == "cosine":
        per_symbol = round(per_symbol)
        track = _as_large_as(raised_cosine(levels, per_symbol, 0.2, chance(rng, 0.6)).real[:count], levels)
    else:
        track = _held_exactly(levels, count, per_symbol)
    if shaping == "gaussian":
        sigma = 0.1325 * per_symbol / pick(rng, (0.3, 0.35, 0.5, 0.5, 1.0, 2.0))
        track = ndimage.gaussian_filter1d(track, sigma) if sigma < 4 else smooth(track, sigma * 2.45)
    if chance(rng, 0.2):
        track[: int(count * log_uniform(rng, 0.005, 0.2))] = pick(rng, (0, -0.5))
    # A digital modulator keeps its index exactly; an analogue one misses it a little.
    x = oscillator(track * index * pick(rng, (1, 1, rng.uniform(0.95, 1.05))) / per_symbol)
    if shaping == "abrupt" and index >= 1 and chance(rng, 0.15):
        x *= hold(phasor(rng.random(order))[data], count, per_symbol)
    return slots(rng, x, 60 * per_symbol) if chance(rng, 0.3) else x


def wide_fsk(rng: Rng, count: int) -> IQ:
    """A pulled crystal or two oscillators: tones far apart, of unequal level, which settle after each shift."""
    per_symbol = log_uniform(rng, 20, max(20, min(400, count / 30)))
    bits = symbols(rng, int(count / per_symbol) + 2, 2)
    bits = hold((_manchester(bits) if chance(rng, 0.5) else bits).astype(np.float32), count, per_symbol)
    track = smooth(bits, per_symbol * log_uniform(rng, 0.01, 0.25))
    settling = (track - smooth(track, per_symbol * rng.uniform(0.2, 1))) * rng.normal(0, 0.12)
    level = 1 + (amplitude(rng.uniform(-6, 6)) - 1) * track
    level *= 1 - rng.uniform(0, 3.6) * track * (1 - track)
    x = oscillator((track - 0.5 + settling) * WIDTH * 0.85) * level
    return slots(rng, x, 40 * per_symbol) if chance(rng, 0.4) else x


def _as_large_as(shaped: Array, levels: Array) -> Array:
    """Bring a filtered symbol stream back to the size of its levels."""
    return shaped * np.float32(levels.std() / max(float(shaped.std()), 1e-9))


def _transmitter(rng: Rng, gate: Array, shortest: float) -> IQ:
    """A cheap keyed oscillator: it rises slowly, leaks when off, and its frequency pulls while it settles."""
    envelope = smooth(gate, shortest * log_uniform(rng, 0.03, 0.4))
    if chance(rng, 0.15):
        envelope += log_uniform(rng, 0.02, 0.3)
    x = envelope.astype(np.complex64)
    if chance(rng, 0.4):
        settling = envelope - smooth(envelope, shortest * rng.uniform(0.5, 4))
        drift = wander(rng, len(x), len(x) / log_uniform(rng, 1, 20))
        x *= oscillator((settling * rng.normal(0, 0.6) + drift * log_uniform(rng, 0.01, 0.5)) / shortest)
    if chance(rng, 0.5):
        pulse_number = np.cumsum(np.diff(gate > 0, prepend=False) & (gate > 0))
        x *= phasor(rng.random(pulse_number[-1] + 1))[pulse_number]
    return filtered(x, low_pass(0.2, 4))


def _frames(rng: Rng, count: int, step: float) -> Array:
    """The gate of repeated frames in pulse-width, pulse-distance, Manchester or plain code, or of Morse."""
    bits = symbols(rng, int(log_uniform(rng, 16, 400)), 2)
    ones = np.ones(len(bits))
    coding = pick(rng, ("width", "distance", "manchester", "plain", "plain", "morse"))
    if coding in ("manchester", "plain"):
        levels = _manchester(bits) if coding == "manchester" else bits
        levels[:8] = (1, 0) * 4
        lengths = np.ones(len(levels))
    else:
        ratio = rng.uniform(2, 3.2)
        on, off = {
            "width": (1 + (ratio - 1) * bits, ratio - (ratio - 1) * bits if chance(rng, 0.7) else ones),
            "distance": (ones, rng.uniform(1.5, 4) * (1 + bits)),
            "morse": (1.0 + 2 * bits, rng.choice([1, 1, 1, 3, 7], len(bits))),
        }[coding]
        levels, lengths = np.tile([1, 0], len(bits)), np.stack((on, off), axis=1).ravel()
    if chance(rng, 0.7):
        levels, lengths = (
            np.append(levels, 0),
            np.append(lengths, log_uniform(rng, 3, max(4, min(300, count / step / 4)))),
        )
    repeats = int(count / step / lengths.sum()) + 1
    levels, lengths = np.tile(levels, repeats), np.tile(lengths, repeats)
    if coding == "plain" and chance(rng, 0.5):
        levels[8:] = rng.integers(2, size=len(levels) - 8)
    if chance(rng, 0.15):
        lengths[0] = min(log_uniform(rng, 4, 120), count / step / 4)
    return runs(levels.astype(np.float32), lengths * step, count)


def ook(rng: Rng, count: int) -> IQ:
    step = log_uniform(rng, 5, max(8, min(160, count / 40)))
    return _transmitter(rng, _frames(rng, count, step), step)


def _lagging(x: Array, samples: float) -> Array:
    """A first-order low-pass filter with this time constant."""
    keep = np.float32(np.exp(-1 / samples))
    return signal.lfilter(np.array([1 - keep]), np.array([1, -keep], np.float32), x)


def remote(rng: Rng, count: int) -> IQ:
    """A free-running LC transmitter, close to the receiver.

    It chirps as it warms within each pulse and each frame, rings down slowly, and drives the receiver into limiting.
    Between its pulses there can be a steady line: its own leak, or a spur that it suppresses while it is on.
    """
    step = log_uniform(rng, 12, max(12, min(250, count / 40)))
    gate = _frames(rng, count, step)
    envelope = _lagging(gate, step * log_uniform(rng, 0.01, 0.35))
    if chance(rng, 0.5):
        envelope = np.tanh(envelope ** pick(rng, (1, 3)) * log_uniform(rng, 1, 20))
    if chance(rng, 0.4):
        envelope *= 1 - rng.uniform(0, 0.6) * _lagging(gate, step * log_uniform(rng, 0.2, 30))
    pull = WIDTH * log_uniform(rng, 0.01, 0.8)
    warmth = [_lagging(gate, step * log_uniform(rng, *times)) * rng.normal(0, pull) for times in ((0.05, 1), (1, 40))]
    track = warmth[0] + warmth[1] * chance(rng, 0.6)
    x = envelope * oscillator(np.clip(track - track @ envelope / envelope.sum(), -0.17, 0.17))
    if chance(rng, 0.5):
        apart = rng.uniform(-WIDTH, WIDTH)
        line = tone(rng, count, apart) * np.float32(log_uniform(rng, 0.03, 0.45) * envelope.max())
        x = (x + line * (1 - rng.random() * envelope / envelope.max())) * tone(rng, count, -apart / 2)
    return filtered(x, low_pass(0.3, 6))


def transponders(rng: Rng, count: int) -> IQ:
    """Pulse-position replies from many senders, each at its own level and a little off frequency."""
    step, gap = log_uniform(rng, 3.5, 9), log_uniform(rng, 10, 3000)
    scatter = log_uniform(rng, 1e-4, 0.03)
    x, start = np.zeros(count, np.complex64), 0
    while start < count:
        preamble = [1, 0, 1, 0, 0, 0, 0, 1, 0, 1, 0, 0, 0, 0, 0, 0]
        chips = np.concatenate((preamble, _manchester(rng.integers(2, size=pick(rng, (56, 112))))))
        length = min(int(len(chips) * step), count - start)
        sender = phasor(np.arange(length) * rng.normal(0, scatter) + rng.random()) * log_uniform(rng, 0.3, 1)
        x[start : start + length] = hold(chips, length, step) * sender
        start += length + int(step * gap * rng.exponential())
    return filtered(x, low_pass(rng.uniform(0.5, 1.2) / step, 3))


def time_signal(rng: Rng, count: int) -> IQ:
    """A carrier that dips once a second, for a length that carries the bit."""
    second = count / log_uniform(rng, 2, max(2, min(30, count / 2000)))
    dips = rng.choice(pick(rng, ([0.1, 0.2], [0.2, 0.5, 0.8])), int(count / second) + 3)
    lengths = np.stack((dips, 1 - dips), axis=1).ravel() * second
    gate = runs(np.tile([rng.uniform(0, 0.3), 1], len(dips)), lengths, count + int(second))
    x = smooth(gate[int(rng.uniform(0, second)) :][:count], log_uniform(rng, 2, second / 200 + 3)).astype(np.complex64)
    if chance(rng, 0.5):
        x *= phasor(smooth(hold(rng.choice([-0.04, 0.04], 512), count, max(4, second / 650)), 2))
    return x


def pulse_train(rng: Rng, count: int) -> IQ:
    """Equal rectangular or Gaussian pulses of a carrier at a steady rate: a plain radar, or a pulse jammer."""
    length = log_uniform(rng, 8, max(8, min(300, count / 30)))
    period = min(length / log_uniform(rng, 0.03, 0.55), count / 4)
    position = sawtooth(rng, count, period) * period
    if chance(rng, 0.3):
        return np.exp(-0.5 * ((position - period / 2) / (length / 2.5)) ** 2).astype(np.complex64)
    return _transmitter(rng, (position < length).astype(np.float32), length)
