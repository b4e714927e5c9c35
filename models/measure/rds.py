"""The name of an FM station, from the Radio Data System (IEC 62106). Nothing else in it is decoded."""

import numpy as np

from models.core.arrays import Array
from models.measure.excerpt import Excerpt
from models.measure.protocols.fm_broadcast import MULTIPLEX_RATE_HZ, PILOT_HZ, multiplex
from models.measure.protocols.sync import remainder
from models.measure.series import block_means, moving_mean, sampled, turning

GROUP_S = 104 * 16 / PILOT_HZ
"""Each group that holds a part of the name holds two of its eight characters."""
MOST_S = 1.5

_THINNING, _PER_BIT = 12, 16
_BLOCK, _POLYNOMIAL = 26, 0x5B9
_OFFSET_A, _OFFSET_B, _OFFSET_D = 0x0FC, 0x198, 0x1B4
_REMAINDERS = np.array([remainder(row, _POLYNOMIAL) for row in np.eye(_BLOCK, dtype=int)])
# Codes 0x20 to 0x9F. It differs from ASCII in four places.
_CHARACTERS = "".join(map(chr, range(0x20, 0x7F))).translate(str.maketrans("$^`~", "¤―‖¯")) + (
    " áàéèíìóòúùÑÇŞß¡Ĳâäêëîïôöûüñçşğıĳ"
)


def _bits(sound: Array) -> Array:
    """The data on the 57 kHz subcarrier: BPSK in biphase symbols, differentially encoded."""
    x = sound * turning(-3 * PILOT_HZ / MULTIPLEX_RATE_HZ, len(sound))
    x = moving_mean(block_means(moving_mean(x, _THINNING), _THINNING), 3)
    halves = moving_mean(x, _PER_BIT // 2 - 1)
    x = halves[: -_PER_BIT // 2] - halves[_PER_BIT // 2 :]
    phase = np.unwrap(np.angle(moving_mean(block_means(x * x, _PER_BIT), 33))) / 2
    # A clock error of 100 ppm moves the bits by a sixth of their length in all, so each timing is tried with a drift.
    count = len(phase) - 2
    trials = np.arange(_PER_BIT)[:, None, None] + np.arange(count) * _PER_BIT * (1 + np.array([[-1e-4], [0], [1e-4]]))
    symbols = (sampled(x, trials.reshape(-1, count)) * np.exp(-1j * phase[:count])).real
    return np.diff(symbols[np.abs(symbols).sum(axis=1).argmax()] > 0).astype(int)


def _character(bits: Array) -> str:
    code = int(np.packbits(bits)[0]) - 0x20
    return _CHARACTERS[code] if 0 <= code < len(_CHARACTERS) else "\N{REPLACEMENT CHARACTER}"


class StationName:
    """Collects the four parts of a name. `text` is None until all have been heard."""

    def __init__(self) -> None:
        self._parts: dict[int, str] = {}

    @property
    def text(self) -> str | None:
        return "".join(self._parts[place] for place in range(4)).strip() if len(self._parts) == 4 else None

    def listen(self, excerpt: Excerpt) -> None:
        """Take in up to `MOST_S` of the station. A group counts only if the check words of three blocks hold."""
        if excerpt.duration_s < 1.2 * GROUP_S:
            return
        bits = _bits(multiplex(excerpt, MOST_S))
        offsets = np.bitwise_xor.reduce(np.lib.stride_tricks.sliding_window_view(bits, _BLOCK) * _REMAINDERS, axis=1)
        for start in np.flatnonzero(offsets[: -3 * _BLOCK] == _OFFSET_A):
            _, second, _, fourth = bits[start : start + 4 * _BLOCK].reshape(4, _BLOCK)
            is_whole = offsets[start + _BLOCK] == _OFFSET_B and offsets[start + 3 * _BLOCK] == _OFFSET_D
            if is_whole and not second[:4].any() and self.text is None:
                place, part = int(2 * second[14] + second[15]), _character(fourth[:8]) + _character(fourth[8:16])
                # A station that scrolls text through its name has moved on.
                if self._parts.get(place, part) != part:
                    self._parts.clear()
                self._parts[place] = part
