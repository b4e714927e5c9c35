"""HDLC frames in NRZI, as AX.25 and AIS send them."""

import re
from collections.abc import Iterator

import numpy as np

from models.core.arrays import Array
from models.measure.protocols.sync import remainder

_FLAG, _POLYNOMIAL, _CHECK_BITS = "01111110", 0x11021, 16
_FRAME = re.compile(f"(?<={_FLAG})(?:1{{0,5}}0)+?1{{0,5}}(?={_FLAG})")


def frames(levels: Array, least_octets: int) -> Iterator[tuple[int, Array]]:
    """Each frame whose check sequence holds: where it starts after its flag, and its bits."""
    text = (~np.diff(levels) + np.uint8(ord("0"))).tobytes().decode()
    for frame in _FRAME.finditer(text):
        if len(stuffed := frame[0]) >= 8 * least_octets + _CHECK_BITS:
            bits = np.frombuffer(stuffed.replace("111110", "11111").encode(), np.uint8) - ord("0")
            # The register starts as ones, and the check sequence is sent inverted.
            plain = bits.copy()
            plain[:_CHECK_BITS] ^= 1
            plain[-_CHECK_BITS:] ^= 1
            if len(bits) % 8 == 0 and remainder(plain, _POLYNOMIAL) == 0:
                yield frame.start(), bits
