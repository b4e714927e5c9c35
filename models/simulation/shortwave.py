"""The slow modes of the HF bands: Morse, multi-tone FSK and keyboard PSK."""

import numpy as np

from models.core.arrays import IQ, Rng
from models.simulation.basics import WIDTH, chance, hold, log_uniform, oscillator, phasor, pick, runs, smooth, wander


def morse(rng: Rng, count: int) -> IQ:
    """Dots, dashes and the three lengths of pause, from a keyer or from an uneven hand."""
    dot = log_uniform(rng, 8, max(8, min(1500, count / 14)))
    elements = int(count / dot / 2) + 4
    on = rng.choice([1.0, rng.uniform(2.7, 3.5)], elements)
    off = rng.choice([1, 3, 7, 25], elements, p=[0.66, 0.24, 0.09, 0.01])
    lengths = np.stack((on, off), axis=1).ravel() * rng.lognormal(0, pick(rng, (0, 0, 0.12)), 2 * elements)
    gate = runs(np.tile([1.0, 0.0], elements), lengths * dot, count)
    envelope = smooth(gate, max(2, dot * log_uniform(rng, 0.02, 0.3)))
    return envelope * phasor(wander(rng, count, count / log_uniform(rng, 0.5, 6)) * log_uniform(rng, 0.01, 3))


def mfsk(rng: Rng, count: int) -> IQ:
    """One of 4 to 65 tones at a time, spaced by the symbol rate or a small multiple, as in FT8, WSPR and JT65."""
    order, spacing = pick(rng, (4, 4, 4, 8, 8, 9, 9, 16, 32, 65)), pick(rng, (1, 1, 1, 1, 2))
    order = min(order, max(4, int(count * WIDTH / spacing / 16)))
    per_symbol = order * spacing / WIDTH
    tones = rng.integers(order, size=int(count / per_symbol) + 2)
    if order % 2:
        # The lowest tone carries a synchronising pattern.
        tones[rng.random(len(tones)) < (0.5 if order > 9 else 0.2)] = 0
    track = hold(tones - (order - 1) / 2, count, per_symbol) * spacing / per_symbol
    track = smooth(track, per_symbol * pick(rng, (0, 0.16, 0.16, 0.3)))
    drift = wander(rng, count, count / log_uniform(rng, 0.3, 3)) * pick(rng, (0, 0.1, 0.5)) / per_symbol
    return oscillator(track + drift)


def keyboard_psk(rng: Rng, count: int) -> IQ:
    """PSK31 and its kin: each reversal is a cosine, and an idle station sends only reversals, which are two tones."""
    per_symbol = rng.uniform(5, 9)
    total = int(count / per_symbol) + 2
    turns = (rng.random(total) < rng.uniform(0.4, 0.65)) / 2 if chance(rng, 0.85) else rng.integers(4, size=total) / 4
    turns[wander(rng, total, log_uniform(rng, 5, 40)) > rng.uniform(0, 2)] = 0.5
    points, position = phasor(np.cumsum(turns)), np.arange(count) / per_symbol
    blend = (0.5 - 0.5 * np.cos(np.pi * (position % 1))).astype(np.float32)
    return points[position.astype(np.intp)] * (1 - blend) + points[position.astype(np.intp) + 1] * blend
