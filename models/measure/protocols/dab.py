"""DAB and DAB+ (ETSI EN 300 401, mode I): 1 ms symbols with a 246 µs prefix, in differential QPSK."""

import numpy as np

from models.measure.excerpt import Excerpt
from models.measure.ofdm import find_timing, resource_grid
from models.measure.protocols.matcher import VARYING, Match, Matcher
from models.measure.series import TINY

_RATE_HZ, _SIZE, _PREFIX = 2.048e6, 2048, 504
# The null symbol between frames moves the timing, so a longer stretch would not help.
_MOST_S = 0.02
# A clock error turns the phase across the band, so each group of carriers is judged alone.
_GROUP, _LEAST_GROUPS, _LEAST_QPSK = 256, 3, 6.0


def _match(excerpt: Excerpt) -> Match | None:
    x = excerpt.cut(_RATE_HZ, 1.25 * excerpt.bandwidth_hz, _MOST_S).samples
    timing = find_timing(x, _SIZE, [_PREFIX], excerpt.bandwidth_hz / _RATE_HZ)
    if timing is None or len(timing.starts) < 3:
        return None
    grid = resource_grid(x, timing, _SIZE, _PREFIX // 2)
    turns = grid[1:] * grid[:-1].conj()
    fourth = (np.abs(turns) * (turns / (np.abs(turns) + np.float32(TINY))) ** 4).reshape(len(turns), -1, _GROUP)
    energy = np.sum(np.abs(fourth) ** 2, axis=(0, 2))
    # By chance this is about 1.
    qpsk = np.abs(fourth.sum(axis=(0, 2))) ** 2 / (energy + TINY)
    if np.sort(qpsk)[-_LEAST_GROUPS] < _LEAST_QPSK or np.median(qpsk[energy >= 0.1 * energy.max()]) < _LEAST_QPSK:
        return None
    parameters = {"subcarrier_spacing_hz": _RATE_HZ / _SIZE, "symbol_rate_hz": _RATE_HZ / (_SIZE + _PREFIX)}
    return "1 kHz OFDM, DAB prefix and differential QPSK", parameters


MATCHER = Matcher("dab", _match, (0.4e6, 2.3e6), 0.005, spacings_hz=(_RATE_HZ / _SIZE,), kurtoses=VARYING)
