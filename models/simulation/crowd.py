"""Several ordinary transmitters in one box, which a detector has failed to tell apart."""

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Rng
from models.simulation import impairments
from models.simulation.basics import WIDTH, amplitude, chance, log_uniform, pick, smooth, unit
from models.simulation.kinds import KINDS, Kind

# Tones side by side are a multitone jammer, so a bare carrier is never the strongest of a crowd.
LEADERS = (
    *("morse", "morse", "mfsk", "mfsk", "keyboard-psk", "sideband", "sideband"),
    *("fsk", "fsk", "psk", "ook", "narrow-fm", "am", "ofdm", "downlink"),
)
_FELLOWS = (*LEADERS, "single-tone", "single-tone")


def _member(rng: Rng, kind: Kind, count: int) -> IQ:
    x = unit(kind.generate(rng, max(count, 1024))[:count].astype(np.complex64))
    if chance(rng, 0.4):
        x = x * impairments.fading(rng, count, count / log_uniform(rng, 0.5, 8), rng.uniform(-10, 10))
    if chance(rng, 0.35):
        start, length = rng.uniform(-0.3, 0.7) * count, rng.uniform(0.5, 0.9) * count
        x = x * smooth(np.abs(np.arange(count) - start - length / 2) < length / 2, 4)
    return unit(x)


def crowd(rng: Rng, leader: Kind, count: int) -> IQ:
    """The leader is the strongest, and the next is at most 9 dB weaker. Each has a part of the band to itself."""
    members = int(log_uniform(rng, 2, max(2.1, min(14, count / 700))))
    is_alike, narrower = chance(rng, 0.55), log_uniform(rng, 1.05, max(1.1, min(10, count / members / 400)))
    room = rng.dirichlet(np.full(members, pick(rng, (3, 50))))
    centers = WIDTH * (np.cumsum(room) - room / 2 - 0.5)
    levels_db = np.concatenate(([0, rng.uniform(-9, -0.5)], rng.uniform(-18, -0.5, members - 2)))
    spectrum = np.zeros(count, np.complex64)
    for rank, place in enumerate(rng.permutation(members)):
        kind = leader if is_alike or not rank else KINDS[pick(rng, _FELLOWS)]
        size = fft.next_fast_len(max(32, int(count * room[place] / narrower)))
        middle = centers[place] + WIDTH * room[place] * (1 - 1 / narrower) * rng.uniform(-0.5, 0.5)
        bins = np.rint(fft.fftfreq(size) * size).astype(np.intp) + round(middle * count)
        spectrum[bins] += fft.fft(_member(rng, kind, size)) * np.float32(amplitude(levels_db[rank]) / size)
    return fft.ifft(spectrum)


def crowded(leader: Kind) -> Kind:
    return Kind("crowd", lambda rng, count: crowd(rng, leader, count), leader.waveform, None, skywave=0)
