"""What each protocol's file declares."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass

from models.measure.excerpt import Excerpt

Match = tuple[str, dict[str, float]]
"""The evidence in a few words, and the standard's values of the parameters that it confirms."""

_TOLERANCE = 0.03


@dataclass(frozen=True)
class Matcher:
    """
    Attributes:
        bandwidths_hz: The least and the most that an emission of it measures. A part of a wide signal may be narrow.
        least_s: The shortest emission that can hold its evidence.
        symbol_rates_hz, spacings_hz: Its symbol rates and its OFDM subcarrier spacings.
    """

    name: str
    match: Callable[[Excerpt], Match | None]
    bandwidths_hz: tuple[float, float]
    least_s: float
    symbol_rates_hz: tuple[float, ...] = ()
    spacings_hz: tuple[float, ...] = ()

    def fits(self, bandwidth_hz: float, parameters: Mapping[str, float]) -> bool:
        """Whether an emission with these measurements may be of this protocol."""
        if not self.bandwidths_hz[0] <= bandwidth_hz <= self.bandwidths_hz[1]:
            return False
        if "subcarrier_spacing_hz" in parameters:
            return _is_among(parameters["subcarrier_spacing_hz"], self.spacings_hz)
        return "levels" not in parameters or _is_among(parameters["symbol_rate_hz"], self.symbol_rates_hz)


def _is_among(value: float, choices: tuple[float, ...]) -> bool:
    return any(abs(value / choice - 1) < _TOLERANCE for choice in choices)
