"""A band of transmitters with habits: who sent each burst is known, and so is each one's period."""

from dataclasses import dataclass

import numpy as np

from models.core.arrays import IQ, Array, Rng
from models.simulation import links
from models.simulation.basics import log_uniform, oscillator, pick, smooth
from models.simulation.links import Link
from models.simulation.scene import Receiver
from models.simulation.timetable import Burst, Timetable

RATE_HZ = 250e3

_SAMPLES_PER_UNIT = 24
_CHANNEL_HZ = 18e3
# What is always on is made in pieces of this length, to bound the memory.
_PIECE_S = 8.0
_HOP_CHANNELS, _HOP_SPACING_HZ = 8, 8e3


@dataclass(frozen=True)
class Remote:
    """One make of on-off keyed sensor or remote control. It sends a frame several times over.

    Attributes:
        unit_s: Its shortest pulse.
        symbols: The lengths on and off, in units, of a 0 and of a 1. None is Manchester code.
        address: The bits that begin each frame. As many again are data.
        frame_gap: In units.
        clock_error: The standard deviation of its clock from one transmission to the next, as a share.
        pull_hz: How far its oscillator's frequency moves as a pulse begins.
    """

    unit_s: float
    symbols: tuple[tuple[float, float], tuple[float, float]] | None
    address: tuple[int, ...]
    frame_gap: float
    clock_error: float = 0.0
    pull_hz: float = 0.0

    @classmethod
    def any(cls, rng: Rng) -> "Remote":
        ratio, gap = pick(rng, (2.0, 3.0, rng.uniform(2, 3))), pick(rng, (2.0, 4.0, rng.uniform(1.5, 4)))
        symbols = pick(rng, (((1, ratio), (ratio, 1)), ((1, gap), (ratio, gap)), ((1, gap), (1, 2 * gap)), None))
        return cls(
            log_uniform(rng, 200e-6, 700e-6),
            symbols,
            tuple(rng.integers(2, size=rng.integers(10, 24)).tolist()),
            rng.uniform(12, 32),
            pick(rng, (0.0005, 0.007)),
            pick(rng, (0.0, rng.normal(0, 1500))),
        )

    def link(self) -> Link:
        return Link("ook", _SAMPLES_PER_UNIT / self.unit_s, 3 / self.unit_s, self._generate)

    def _frame(self, rng: Rng) -> Array:
        """The lengths on and off in turn."""
        bits = np.append(self.address, rng.integers(2, size=len(self.address)))
        if self.symbols:
            return np.append(np.array(self.symbols)[bits].ravel(), (1, self.frame_gap))
        chips = np.concatenate(([1, 0], np.stack((bits, 1 - bits), axis=1).ravel(), [1]))
        return np.append(np.diff(np.flatnonzero(np.diff(chips, prepend=0, append=0))), self.frame_gap)

    def _generate(self, rng: Rng, count: int) -> IQ:
        """Its pulses have a power of 1."""
        frame = self._frame(rng) * _SAMPLES_PER_UNIT * rng.normal(1, self.clock_error)
        edges = np.cumsum(np.tile(frame, int(count / frame.sum()) + 1))
        envelope = smooth(np.searchsorted(edges, np.arange(count)) % 2 == 0, _SAMPLES_PER_UNIT / 5)
        settling = envelope - smooth(envelope, _SAMPLES_PER_UNIT)
        return envelope * oscillator(settling * self.pull_hz * self.unit_s / _SAMPLES_PER_UNIT)


@dataclass(frozen=True)
class Neighbour:
    """`period_s` is None for one that is always on or sends at random. A hopper has several `offsets_hz`."""

    link: Link
    offsets_hz: tuple[float, ...]
    snr_db: float
    length_s: float
    period_s: float | None = None
    mean_pause_s: float | None = None

    def bursts(self, rng: Rng, duration_s: float) -> list[Burst]:
        """Each differs a little in level and frequency, as from a cheap transmitter through still air."""
        if self.period_s:
            starts_s = np.arange(0.3 + rng.uniform(0, self.period_s), duration_s - self.length_s - 0.3, self.period_s)
            starts_s += rng.normal(0, 0.002, len(starts_s))
        elif self.mean_pause_s:
            count = int(2 * duration_s / self.mean_pause_s) + 5
            starts_s = np.cumsum(self.length_s + 1 + rng.exponential(self.mean_pause_s, count))
            starts_s = starts_s[starts_s < duration_s - 2 * self.length_s]
        else:
            pieces_s = np.arange(0, duration_s, _PIECE_S).tolist()
            return [Burst(self.link, self.offsets_hz[0], start_s, _PIECE_S, self.snr_db) for start_s in pieces_s]
        return [
            Burst(
                self.link,
                pick(rng, self.offsets_hz) + rng.normal(0, 150),
                float(start_s),
                self.length_s * (1 if self.period_s else rng.uniform(0.4, 1.3)),
                self.snr_db + rng.normal(0, 1),
            )
            for start_s in starts_s
        ]


def neighbours(rng: Rng) -> list[Neighbour]:
    """Twelve. The first two are remotes of two makes on one frequency and at one level, and the last hops.

    The next two are FSK sensors of two makes on another frequency.
    """
    channels_hz = (rng.permutation(9) * _CHANNEL_HZ - 107e3).tolist()
    hops_hz = tuple(52e3 + _HOP_SPACING_HZ * channel for channel in range(_HOP_CHANNELS))

    def periodic(link: Link, channel: int, length_s: float, snr_db: float | None = None) -> Neighbour:
        snr_db = snr_db or rng.uniform(16, 28)
        return Neighbour(link, (channels_hz[channel],), snr_db, length_s, round(log_uniform(rng, 5, 30), 2))

    def remote(low_s: float, high_s: float) -> Link:
        while not low_s <= (make := Remote.any(rng)).unit_s <= high_s:
            pass
        return make.link()

    first, second = remote(350e-6, 480e-6), remote(520e-6, 700e-6)
    same_level_db = 24 + 10 * np.log10(first.bandwidth_hz / second.bandwidth_hz)
    return [
        periodic(first, 0, 0.4, 24),
        periodic(second, 0, 0.5, float(same_level_db)),
        periodic(links.fsk(rng, 11e3), 1, 0.08),
        periodic(links.fsk(rng, 7e3), 1, 0.15),
        periodic(links.psk(rng, 10e3), 2, 0.3),
        periodic(links.ofdm(rng, 12e3), 3, 0.25),
        periodic(links.lora(rng, 10.4e3), 4, 0.9),
        periodic(links.fsk(rng, 9e3), 5, 0.05),
        Neighbour(remote(350e-6, 700e-6), (channels_hz[6],), rng.uniform(18, 28), 0.8, mean_pause_s=25),
        Neighbour(links.narrow_fm(rng, 9e3), (channels_hz[7],), rng.uniform(16, 28), 4, mean_pause_s=25),
        Neighbour(links.psk(rng, 8e3), (channels_hz[8],), rng.uniform(14, 24), 0),
        Neighbour(links.fsk(rng, 5e3), hops_hz, rng.uniform(18, 26), 0.1, round(rng.uniform(1, 3), 2)),
    ]


def timetable(rng: Rng, everyone: list[Neighbour], duration_s: float) -> tuple[Timetable, list[int]]:
    """The scene, and for each of its bursts the place of its sender among `everyone`."""
    sent = [(burst, number) for number, each in enumerate(everyone) for burst in each.bursts(rng, duration_s)]
    scene = Timetable(Receiver(RATE_HZ, -50), duration_s, tuple(burst for burst, _ in sent), int(rng.integers(1 << 30)))
    return scene, [number for _, number in sent]
