"""Test signals, and measurements of what a feed delivers."""

import time

import numpy as np

from monitor.core.stream import Block, Notice

RATE_HZ = 250_000
OFFSET_HZ = 50_000
AMPLITUDE = 0.25
LEVEL_DBFS = 20 * np.log10(AMPLITUDE)


def noise(count, sigma=0.01, seed=0):
    return (sigma * np.random.default_rng(seed).standard_normal(2 * count)).astype(np.float32).view(np.complex64)


def tone(count, offset_hz=OFFSET_HZ):
    """A carrier in noise. It repeats without a step if `count` is a multiple of 5."""
    carrier = AMPLITUDE * np.exp(2j * np.pi * offset_hz / RATE_HZ * np.arange(count))
    return (carrier + noise(count)).astype(np.complex64)


def quantise(samples, dtype, scale, zero=0.0):
    values = samples.view(np.float32).astype(np.float64) * scale + zero
    if np.dtype(dtype).kind != "f":
        values = np.clip(np.round(values), np.iinfo(dtype).min, np.iinfo(dtype).max)
    return values.astype(dtype).tobytes()


def cu8(samples):
    return quantise(samples, "u1", 128, 127.5)


def cs16(samples):
    return quantise(samples, "<i2", 32768)


def blocks_of(items):
    return [item for item in items if isinstance(item, Block)]


def notices_of(items):
    return [item for item in items if isinstance(item, Notice)]


def samples_of(items):
    return np.concatenate([block.samples for block in blocks_of(items)])


def power_dbfs(samples):
    return 10 * np.log10(np.mean(np.abs(samples) ** 2))


def peak_hz(samples, rate_hz=RATE_HZ):
    return np.fft.fftfreq(len(samples), 1 / rate_hz)[np.abs(np.fft.fft(samples)).argmax()]


def assert_unbroken_tone(items, offset_hz=OFFSET_HZ, rate_hz=RATE_HZ):
    """One lost, repeated or misaligned sample would turn the phase, and so weaken the mean."""
    samples = samples_of(items)
    steady = samples * np.exp(-2j * np.pi * offset_hz / rate_hz * np.arange(len(samples)))
    assert abs(20 * np.log10(abs(steady.mean())) - LEVEL_DBFS) < 0.1
    assert np.abs(steady - steady.mean()).max() < 0.1


def read_until(feed, done, timeout_s=20):
    """Everything up to and including the first item for which `done` holds."""
    items = []
    deadline_s = time.monotonic() + timeout_s
    while time.monotonic() < deadline_s and not feed.ended:
        if (item := feed.read(0.1)) is not None:
            items.append(item)
            if done(item):
                return items
    raise AssertionError(f"never came; got {len(blocks_of(items))} blocks and {notices_of(items)}")


def read_for(feed, stream_s):
    """At least `stream_s` of samples, with any notices among them."""
    total_s = 0.0

    def enough(item):
        nonlocal total_s
        total_s += item.stop_s - item.start_s if isinstance(item, Block) else 0
        return total_s >= stream_s

    return read_until(feed, enough)


def notice(kind):
    return lambda item: isinstance(item, Notice) and item.kind == kind


def marked(flag):
    return lambda item: isinstance(item, Block) and getattr(item, flag)
