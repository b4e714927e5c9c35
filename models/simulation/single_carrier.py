"""Linear modulations on one carrier, and the phase codes of radar."""

import numpy as np
from scipy import fft, signal

from models.core.arrays import IQ, Array, Rng
from models.simulation.basics import chance, filtered, hold, log_uniform, low_pass, phasor, pick, smooth
from models.simulation.framing import slots, symbols

BARKER = {
    5: (1, 1, 1, -1, 1),
    7: (1, 1, 1, -1, -1, 1, -1),
    11: (1, 1, 1, -1, -1, -1, 1, -1, -1, 1, -1),
    13: (1, 1, 1, 1, 1, -1, -1, 1, 1, -1, 1, -1, 1),
}


def psk_points(order: int) -> IQ:
    return phasor((np.arange(order) + 0.5) / order)


def qam_points(order: int) -> IQ:
    """A square constellation of mean power 1."""
    side = round(order**0.5)
    axis = np.arange(side) - (side - 1) / 2
    points = (axis[:, None] + 1j * axis).ravel()
    return (points / np.sqrt(np.mean(np.abs(points) ** 2))).astype(np.complex64)


def zadoff_chu(length: int, root: int) -> IQ:
    n = np.arange(length)
    return phasor(-root * n * (n + length % 2) / (2 * length))


def raised_cosine(points: Array, per_symbol: int, roll_off: float, root: bool = True) -> IQ:
    size = fft.next_fast_len(len(points))
    spectrum = np.tile(fft.fft(points.astype(np.complex64), size), per_symbol)
    f = np.abs(fft.fftfreq(size * per_symbol)).astype(np.float32) * per_symbol
    gain = np.cos(np.float32(np.pi / 2) * np.clip((f - (1 - roll_off) / 2) / np.float32(roll_off), 0, 1))
    return fft.ifft(spectrum * (gain if root else gain**2))


def rectangular(rng: Rng, points: Array, count: int, per_symbol: float) -> IQ:
    x = hold(points.astype(np.complex64), count, per_symbol)
    return filtered(x, low_pass(min(0.2, log_uniform(rng, 0.8, 12) / per_symbol), pick(rng, (2, 4, 8))))


def _shaped(rng: Rng, points: Array, count: int, rectangular_share: float) -> IQ:
    if chance(rng, rectangular_share):
        return rectangular(rng, points, count, min(log_uniform(rng, 7, 40), max(7, count / 48)))
    roll_off = rng.uniform(0.12, 0.55) if chance(rng, 0.85) else rng.uniform(0.55, 1)
    return raised_cosine(points, 5, roll_off, chance(rng, 0.75))[:count]


def _data(rng: Rng, constellation: Array, count: int) -> Array:
    return constellation[symbols(rng, count // 5 + 1, len(constellation))]


def bpsk(rng: Rng, count: int) -> IQ:
    return _shaped(rng, _data(rng, psk_points(2), count), count, 0.5)


def qpsk(rng: Rng, count: int) -> IQ:
    return _shaped(rng, _data(rng, psk_points(4), count), count, 0.5)


def qam(rng: Rng, count: int) -> IQ:
    if chance(rng, 0.2):
        levels = pick(rng, (4, 4, 8))
        return _shaped(rng, _data(rng, (np.arange(levels) - (levels - 1) / 2).astype(np.complex64), count), count, 0.2)
    rings = np.concatenate((psk_points(4) * 0.4, psk_points(12) * 1.13))
    constellation = rings if chance(rng, 0.1) else qam_points(pick(rng, (16, 16, 64, 256)))
    x = _shaped(rng, _data(rng, constellation, count), count, 0.2)
    return slots(rng, x, 600) if chance(rng, 0.25) else x


def psk(rng: Rng, count: int) -> IQ:
    """The PSK family as links use it: differential, offset, spread and in bursts."""
    style = pick(rng, ("plain",) * 6 + ("pi/4",) * 4 + ("pi/2", "offset", "offset", "spread", "spread"))
    points: Array
    if style == "pi/4":
        points = phasor(np.cumsum(_data(rng, np.array([1, 3, -3, -1]), count)) / 8)
    elif style == "pi/2":
        points = phasor(np.cumsum(_data(rng, np.array([1, -1]), count)) / 4)
    elif style == "spread":
        points = np.outer(_data(rng, psk_points(pick(rng, (2, 4))), count // 11 + 5), BARKER[11]).ravel()
    else:
        points = _data(rng, psk_points(4 if style == "offset" else pick(rng, (2, 2, 4, 4, 8, 8, 16))), count)
    if style == "offset":
        x = raised_cosine(points, 6, rng.uniform(0.2, 0.6))[:count]
        x.imag = np.roll(x.imag, 3)
    else:
        if chance(rng, 0.15):
            # A bare carrier, or the two tones of a run of reversals, lets the receiver lock before the data.
            lead = int(count / 5 * log_uniform(rng, 0.03, 0.5))
            points[:lead] = np.resize(pick(rng, ([1], [1, -1])), lead)[: len(points)]
        x = _shaped(rng, points, count, 0.2)
    return slots(rng, x, 600) if chance(rng, 0.3) else x


def residual_carrier(rng: Rng, count: int) -> IQ:
    """Spacecraft and distress beacons: less than a quarter turn each way leaves a carrier for the receiver to lock to.

    The data are plain, in Manchester code or on a subcarrier, and may follow a stretch of bare carrier.
    """
    per_chip = log_uniform(rng, 6, max(6, min(30, count / 80)))
    chips = 2.0 * symbols(rng, int(count / per_chip) + 2, 2) - 1
    chips = np.outer(chips, np.resize([1, -1], pick(rng, (1, 2, 2, 2, 8)))).ravel()
    phase = smooth(hold(chips, count, per_chip), per_chip * log_uniform(rng, 0.05, 0.5)) * rng.uniform(0.7, 1.35)
    if chance(rng, 0.5):
        phase[: int(count * rng.uniform(0.05, 0.45))] = 0
    return filtered(phasor(phase / (2 * np.pi)), low_pass(min(0.2, log_uniform(rng, 0.7, 6) / per_chip), 4))


def phase_coded(rng: Rng, count: int) -> IQ:
    """One Barker, Frank, Zadoff-Chu or maximal-length code, sent again and again."""
    per_chip = log_uniform(rng, 6, 20)
    longest = max(16.0, count / per_chip / 4)
    family = pick(rng, ("barker", "barker", "frank", "zadoff-chu", "maximal"))
    if family == "barker":
        code = np.array(pick(rng, list(BARKER.values())), np.complex64)
    elif family == "frank":
        side = int(rng.integers(3, min(12, int(longest**0.5)) + 1))
        code = phasor(np.outer(np.arange(side), np.arange(side)).ravel() / side)
    elif family == "zadoff-chu":
        length = pick(rng, [n for n in (13, 17, 31, 37, 63, 64, 127, 139, 251) if n <= longest])
        code = zadoff_chu(length, pick(rng, [r for r in (1, 1, 2, 3, 5, 7, 25, 29) if np.gcd(r, length) == 1]))
    else:
        code = signal.max_len_seq(int(rng.integers(4, min(8, int(np.log2(longest))) + 1)))[0] * 2.0 - 1
    gap = 0 if chance(rng, 0.2) else int(len(code) * log_uniform(rng, 0.3, min(12, 2 * longest / len(code))))
    period = np.concatenate((code, np.zeros(gap)))
    x = rectangular(rng, np.roll(period, int(rng.integers(gap + 1))), count, per_chip)
    if gap and chance(rng, 0.3):
        x *= hold(phasor(rng.random(64)), count, per_chip * len(period))
    return x
