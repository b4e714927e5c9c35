"""What each protocol's file declares."""

import math
from collections.abc import Callable
from dataclasses import dataclass

from models.measure.excerpt import Excerpt
from models.measure.parameters import Description, Family

Match = tuple[str, dict[str, float]]
"""The evidence in a few words, and the standard's values of the parameters that it confirms."""

STEADY, VARYING = (0.0, 1.7), (1.08, math.inf)
"""The kurtoses of a steady amplitude with an SNR from 0 dB, and of a varying one."""

_TOLERANCE = 0.03


@dataclass(frozen=True)
class Matcher:
    """
    Attributes:
        bandwidths_hz: The least and the most that an emission of it measures. A part of a wide signal may be narrow.
        least_s: The shortest emission that can hold its evidence.
        symbol_rates_hz, spacings_hz: Its symbol rates and its OFDM subcarrier spacings.
        family: Set if it is a keyed carrier or a sweep.
        kurtoses: The range of its kurtosis, such as `STEADY` or `VARYING`.
    """

    name: str
    match: Callable[[Excerpt], Match | None]
    bandwidths_hz: tuple[float, float]
    least_s: float
    symbol_rates_hz: tuple[float, ...] = ()
    spacings_hz: tuple[float, ...] = ()
    family: Family | None = None
    kurtoses: tuple[float, float] = (0, math.inf)

    def fits(self, bandwidth_hz: float, description: Description) -> bool:
        """Whether an emission with these measurements is worth the search."""
        parameters, family, kurtosis = description
        is_envelope_right = kurtosis is None or self.kurtoses[0] <= kurtosis <= self.kurtoses[1]
        if not (self.bandwidths_hz[0] <= bandwidth_hz <= self.bandwidths_hz[1] and is_envelope_right):
            return False
        if family == "symbols":
            return _is_among(parameters["symbol_rate_hz"], self.symbol_rates_hz)
        if family == "ofdm":
            return _is_among(parameters["subcarrier_spacing_hz"], self.spacings_hz)
        # FSK is sometimes labelled FM, so that rules out only keyed carriers and sweeps.
        return self.family is None if family == "analogue" else family in (None, self.family)


def _is_among(value: float, choices: tuple[float, ...]) -> bool:
    return any(abs(value / choice - 1) < _TOLERANCE for choice in choices)
