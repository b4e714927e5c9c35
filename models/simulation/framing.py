"""What real transmitters do to a stream of symbols: preambles, sync words, idle fill, slots and packets."""

import numpy as np

from models.core.arrays import IQ, Array, Rng
from models.simulation.basics import chance, log_uniform, pick, runs, smooth


def symbols(rng: Rng, count: int, order: int) -> Array:
    """Symbol indices below `order`: random data, often in frames with parts that never change."""
    data = rng.integers(order, size=count)
    if chance(rng, 0.35):
        return data
    frame = max(16, int(log_uniform(rng, 48, 3000)))
    template = rng.integers(order, size=frame)
    fixed = np.zeros(frame, bool)
    fixed[: int(frame * rng.uniform(0.03, 0.15))] = True
    if chance(rng, 0.5):
        length = int(min(frame, count) * rng.uniform(0.03, 0.3))
        pattern = pick(rng, ([0, order - 1], [0, order - 1], [0, 0, order - 1, order - 1], [0]))
        template[:length], fixed[:length] = np.resize(pattern, length), True
    if chance(rng, 0.3):
        length = int(min(frame, count) * rng.uniform(0.05, 0.3))
        first = int(rng.integers(frame - length))
        template[first : first + length] = np.resize(rng.integers(order, size=pick(rng, (1, 4, 8, 9))), length)
        fixed[first : first + length] = True
    if chance(rng, 0.2):
        fixed |= rng.random(frame) < rng.uniform(0.3, 1.1)
    if chance(rng, 0.2):
        data[rng.random(count) < rng.uniform(0.05, 0.35)] = 0
    start = 0 if chance(rng, 0.5) else int(rng.integers(frame))
    return np.where(np.resize(np.roll(fixed, -start), count), np.resize(np.roll(template, -start), count), data)


def slots(rng: Rng, x: IQ, least_samples: float) -> IQ:
    """Send `x` in regular slots or irregular packets, none shorter than `least_samples`."""
    count = len(x)
    if count < 2 * least_samples:
        return x
    on = log_uniform(rng, max(least_samples, count / 60), count / 1.5)
    off = on * log_uniform(rng, 0.03, 4)
    bursts = int(count / (on + off)) * 2 + 2
    lengths = np.tile([on, off], bursts)
    levels = np.tile([1.0, 0.0], bursts)
    if chance(rng, 0.5):
        lengths *= rng.uniform(0.6, 1.8, len(lengths))
    if chance(rng, 0.3):
        levels *= 10 ** (rng.uniform(-12, 0, len(levels)) / 20)
    return x * smooth(runs(levels, lengths, count), log_uniform(rng, 1, on / 40))
