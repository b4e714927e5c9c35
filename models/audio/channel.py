"""What a receiver is set to."""

from dataclasses import dataclass
from typing import Literal

Mode = Literal["nfm", "wfm", "am", "usb", "lsb", "cw"]

AUDIO_RATE_HZ = 48_000


@dataclass(frozen=True)
class Channel:
    """Frequencies are offsets from the middle of the sampled band.

    Attributes:
        low_hz, high_hz: The band that is heard.
        carrier_hz: The BFO for USB, LSB and CW: a signal there would be heard at 0 Hz. Otherwise the band's middle.
        amplitude: The signal's RMS size, from which the AGC starts.
        deemphasis_s: The time constant for FM, or 0 for none.
    """

    mode: Mode
    low_hz: float
    high_hz: float
    carrier_hz: float
    amplitude: float = 1.0
    deemphasis_s: float = 0.0

    @property
    def middle_hz(self) -> float:
        return (self.low_hz + self.high_hz) / 2

    @property
    def dial_hz(self) -> float:
        """What a radio's dial would read."""
        return self.middle_hz if self.mode == "cw" else self.carrier_hz

    @property
    def half_hz(self) -> float:
        return (self.high_hz - self.low_hz) / 2
