"""What LTE and NB-IoT handsets send besides data on wide allocations: control, random access and narrow grants."""

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Rng
from models.simulation.basics import WIDTH, chance, filtered, hold, log_uniform, low_pass, oscillator, phasor, pick
from models.simulation.framing import slots
from models.simulation.multicarrier import modulate
from models.simulation.single_carrier import zadoff_chu

_BLOCK = 12


def _flat_sequence(rng: Rng, length: int) -> IQ:
    """The best of a few QPSK sequences by peak power, which is how LTE's short reference sequences were chosen."""
    candidates = phasor((rng.integers(4, size=(40, length)) + 0.5) / 4)
    return candidates[np.abs(fft.ifft(candidates, 4 * length)).max(axis=1).argmin()]


def _sent(rng: Rng, x: IQ, count: int, least_samples: float) -> IQ:
    x = filtered(np.resize(x, count), low_pass(rng.uniform(0.15, 0.4), 6))
    return slots(rng, x, least_samples) if chance(rng, 0.5) else x


def narrow_uplink(rng: Rng, count: int) -> IQ:
    """One block or a part of one: PUCCH's shifted sequences, or DFT-spread data with a reference in each slot."""
    is_control = chance(rng, 0.55)
    used = _BLOCK if is_control else pick(rng, (3, 6, 12, 12, 24))
    size = max(14, used * 14 // 12)
    rows = count // (3 * size) + 1
    shifts = phasor(np.outer(rng.integers(used, size=rows), np.arange(used)) / used)
    grid = _flat_sequence(rng, used) * shifts * phasor(rng.integers(4, size=(rows, 1)) / 4)
    if not is_control:
        data = fft.fft(phasor((rng.integers(4, size=(rows, used)) + 0.5) / 4), norm="ortho")
        grid = np.where(np.arange(rows)[:, None] % 7 == 3, grid, data)
    return _sent(rng, modulate(grid, size, np.array([size / 14])), count, 7 * 3 * size)


def random_access(rng: Rng, count: int) -> IQ:
    """PRACH: a Zadoff-Chu sequence on close subcarriers, behind a long prefix. NPRACH: groups on one tone that hops."""
    if chance(rng, 0.5):
        length = 839 if count > 6000 else 139
        sequence = fft.fft(zadoff_chu(length, int(rng.integers(length // 8, length - length // 8))), norm="ortho")
        size = length * 4 // 3
        preamble = modulate(sequence[None], size, np.array([size * pick(rng, (0.13, 0.25, 0.85))]))
        return np.resize(np.pad(preamble, (0, int(len(preamble) * log_uniform(rng, 0.1, 4)))), count)
    group = _BLOCK / WIDTH * rng.uniform(5.25, 6)
    first = rng.integers(_BLOCK, size=int(count / group / 4) + 1)
    tones = np.stack((first, first ^ 1, ((first ^ 1) + 6) % _BLOCK, ((first + 6) % _BLOCK)), axis=1).ravel()
    phases = hold(phasor(rng.random(len(tones))), count, group)
    return oscillator(hold(tones - 5.5, count, group) * WIDTH / _BLOCK) * phases
