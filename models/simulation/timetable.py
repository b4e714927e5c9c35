"""A scene as a list of transmissions, rendered a second at a time. Only those on the air are held in memory."""

from collections import deque
from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Rng
from models.simulation.basics import amplitude, chance, resample, tone
from models.simulation.links import Link
from models.simulation.scene import Receiver, receive

# Low enough that the strongest jammer stays below full scale.
_NOISE_DBFS = -65.0
# Resampling wraps round, so this many baseband zeros keep a transmission's end from its start.
_PADDING = 32


@dataclass(frozen=True)
class Burst:
    """One transmission: a packet, an over, or a link that never pauses. `snr_db` is in the link's band."""

    link: Link
    offset_hz: float
    start_s: float
    duration_s: float
    snr_db: float

    @property
    def stop_s(self) -> float:
        return self.start_s + self.duration_s


def any_receiver(rng: Rng, sample_rate_hz: float) -> Receiver:
    """Half have a DC offset, and half a filter's roll-off."""
    dc_dbfs, edge = _NOISE_DBFS - 8 if chance(rng, 0.5) else None, 0.47 if chance(rng, 0.5) else None
    return Receiver(sample_rate_hz, _NOISE_DBFS, dc_dbfs, edge)


@dataclass(frozen=True)
class Timetable:
    """
    Attributes:
        bursts: They must lie where the receiver's filter is flat, because only the noise passes through it.
        seed: Of the noise and of what the bursts carry.
        gain_steps: (time_s, gain_db) in order of time: the receiver's gain from then on.
    """

    receiver: Receiver
    duration_s: float
    bursts: tuple[Burst, ...]
    seed: int
    gain_steps: tuple[tuple[float, float], ...] = ()

    def power_dbfs(self, burst: Burst) -> float:
        share = burst.link.bandwidth_hz / self.receiver.sample_rate_hz
        return float(self.receiver.noise_dbfs + 10 * np.log10(share) + burst.snr_db)

    def alone(self, number: int) -> IQ:
        """The samples of `bursts[number]` from its start, without noise."""
        burst, rate_hz = self.bursts[number], self.receiver.sample_rate_hz
        rng = np.random.default_rng([self.seed, number + 1])
        x = burst.link.generate(rng, round(burst.duration_s * burst.link.rate_hz))
        if (ratio := rate_hz / burst.link.rate_hz) != 1:
            size = fft.next_fast_len(round((len(x) + _PADDING) * ratio))
            x = resample(np.pad(x, (0, round(size / ratio) - len(x))), size)[: round(len(x) * ratio)]
        return x * tone(rng, len(x), burst.offset_hz / rate_hz) * np.float32(amplitude(self.power_dbfs(burst)))

    def blocks(self) -> Iterator[IQ]:
        """What the receiver delivers. Each call gives the same samples."""
        rng, rate_hz = np.random.default_rng([self.seed, 0]), self.receiver.sample_rate_hz
        count, step = round(self.duration_s * rate_hz), round(rate_hz)
        waiting = deque(sorted((round(burst.start_s * rate_hz), number) for number, burst in enumerate(self.bursts)))
        on_air: list[tuple[int, IQ]] = []
        for first in range(0, count, step):
            stop = min(first + step, count)
            while waiting and waiting[0][0] < stop:
                at, number = waiting.popleft()
                on_air.append((at, self.alone(number)))
            block = receive(rng, np.zeros(stop - first, np.complex64), self.receiver)
            for at, x in on_air:
                part = x[max(0, first - at) : stop - at]
                block[max(0, at - first) :][: len(part)] += part
            on_air = [(at, x) for at, x in on_air if at + len(x) > stop]
            yield self._amplified(block, first)

    def samples(self) -> IQ:
        return np.concatenate(list(self.blocks()))

    def _amplified(self, block: IQ, first: int) -> IQ:
        gains = np.ones(len(block), np.float32)
        for time_s, gain_db in self.gain_steps:
            gains[max(0, round(time_s * self.receiver.sample_rate_hz) - first) :] = amplitude(gain_db)
        return block * gains
