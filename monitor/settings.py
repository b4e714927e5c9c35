"""What a user can set about the engine's decisions."""

import socket

import msgspec

Band = tuple[float, float]

# Lower L band (L5, E5, B2), L2 and GLONASS G2, E6 and B3, and upper L band (B1, L1, E1, G1).
GNSS_BANDS_HZ: tuple[Band, ...] = ((1164e6, 1215e6), (1215e6, 1254e6), (1260e6, 1300e6), (1559e6, 1610e6))


class Settings(msgspec.Struct, frozen=True, kw_only=True):
    """
    Attributes:
        sensor: The name that each message carries.
        novelty_threshold: A label becomes `unknown` above this novelty. Lower says unknown more readily.
        protected_bands_hz: Where any strong signal with a jammer's shape counts as jamming.
    """

    sensor: str = msgspec.field(default_factory=socket.gethostname)
    novelty_threshold: float = 0.99
    protected_bands_hz: tuple[Band, ...] = GNSS_BANDS_HZ
