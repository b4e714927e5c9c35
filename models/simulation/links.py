"""Transmitters that keep their parameters from one transmission to the next, unlike the kinds, which draw new ones."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from models.core.arrays import IQ, Rng
from models.dsp.bands import occupied_band
from models.simulation import agile, analog
from models.simulation.basics import WIDTH, Generator, hold, pick, smooth, unit
from models.simulation.busy.modes import PER_SYMBOL, gfsk, ramped
from models.simulation.multicarrier import modulate
from models.simulation.single_carrier import psk_points, qam_points, raised_cosine

_PROBE_SAMPLES = 8192


@dataclass(frozen=True)
class Link:
    """
    Attributes:
        rate_hz: The sample rate of its baseband.
        bandwidth_hz: Its 99% band, or its channel if it carries speech or Morse.
        generate: One transmission, centred, with a mean power of 1 from its start to its end.
    """

    kind: str
    rate_hz: float
    bandwidth_hz: float
    generate: Generator


# From a stream of random numbers and a bandwidth in hertz.
Make = Callable[[Rng, float], Link]


def keyed(kind: str, generate: Generator, rate_hz: float, bandwidth_hz: float) -> Link:
    return Link(kind, rate_hz, bandwidth_hz, lambda rng, count: unit(ramped(generate(rng, count))))


def _at_width(rng: Rng, kind: str, generate: Generator, bandwidth_hz: float) -> Link:
    low, high = occupied_band(ramped(generate(rng, _PROBE_SAMPLES)))
    return keyed(kind, generate, bandwidth_hz / (high - low), bandwidth_hz)


def psk(rng: Rng, bandwidth_hz: float) -> Link:
    """BPSK, QPSK, 8PSK, 16QAM or 64QAM with root-raised-cosine pulses."""
    points = pick(rng, (psk_points(2), psk_points(4), psk_points(4), psk_points(8), qam_points(16), qam_points(64)))
    roll_off = rng.uniform(0.2, 0.5)

    def generate(rng: Rng, count: int) -> IQ:
        return raised_cosine(points[rng.integers(len(points), size=count // 4 + 1)], 4, roll_off)[:count]

    return _at_width(rng, "psk", generate, bandwidth_hz)


def fsk(rng: Rng, bandwidth_hz: float) -> Link:
    """Two or four levels, from GMSK to tones that lie twice the symbol rate apart."""
    index, order = pick(rng, ((0.5, 2), (0.5, 2), (1.0, 2), (rng.uniform(0.6, 2), 2), (0.27, 4)))
    return _at_width(rng, "fsk", gfsk(index, pick(rng, (0.3, 0.5, 1.0)), order), bandwidth_hz)


def ofdm(rng: Rng, bandwidth_hz: float) -> Link:
    size, points = pick(rng, (64, 128, 256)), qam_points(pick(rng, (4, 16, 64)))
    used, prefix = round(size * rng.uniform(0.6, 0.82)), size // pick(rng, (4, 8, 16))

    def generate(rng: Rng, count: int) -> IQ:
        grid = points[rng.integers(len(points), size=(count // (2 * size) + 1, used))]
        return modulate(grid, size, np.array([prefix]))[:count]

    return _at_width(rng, "ofdm", generate, bandwidth_hz)


def remote(rng: Rng, bandwidth_hz: float) -> Link:
    """On-off keying in the pulse-width, pulse-distance or Manchester code of one make."""
    codes = pick(rng, (((1, 0, 0), (1, 1, 0)), ((1, 0, 0, 0), (1, 1, 1, 0)), ((1, 0), (1, 0, 0, 0)), ((1, 0), (0, 1))))
    edge = pick(rng, (2, 3, 4))

    def generate(rng: Rng, count: int) -> IQ:
        chips = [chip for bit in rng.integers(2, size=count // (2 * PER_SYMBOL) + 1) for chip in codes[bit]]
        return smooth(hold(np.array([1, 0, 1, 0, *chips]), count, PER_SYMBOL), edge).astype(np.complex64)

    return _at_width(rng, "ook", generate, bandwidth_hz)


def lora(rng: Rng, bandwidth_hz: float) -> Link:
    """Spreading factor 7 to 9: preamble, sync word, two and a quarter down-chirps, then shifted chirps."""
    chips = 2 ** int(rng.integers(7, 10))
    ramp = np.arange(chips / WIDTH) * WIDTH / chips
    head = np.concatenate((*[ramp] * 8, (ramp + 24 / chips) % 1, (ramp + 32 / chips) % 1, 1 - ramp, 1 - ramp))

    def generate(rng: Rng, count: int) -> IQ:
        data = (ramp + rng.integers(chips, size=(count // len(ramp) + 1, 1)) / chips) % 1
        return agile.sweep(np.concatenate((head, 1 - ramp[: len(ramp) // 4], data.ravel()))[:count], 1)

    return keyed("lora", generate, bandwidth_hz / WIDTH, bandwidth_hz)


def narrow_fm(rng: Rng, bandwidth_hz: float) -> Link:
    return keyed("narrow-fm", analog.narrow_fm, bandwidth_hz / WIDTH, bandwidth_hz)
