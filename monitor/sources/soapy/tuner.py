"""Write and read back a channel's rate, centre and filter."""

import contextlib
import logging
import math

from monitor.core.errors import InputError
from monitor.core.units import format_hz
from monitor.sources.radio import DEFAULT_RATE_HZ
from monitor.sources.soapy.channel import Channel, Ranges
from monitor.sources.soapy.drivers import Driver
from monitor.sources.soapy.library import DriverError, as_kwargs

# Radios round a rate to what their clock can divide. Further off than this, it was not rounded but refused.
_RATE_TOLERANCE = 0.1
# The RTL-SDR and SDRplay drivers list their ppm correction as a stage of tuning. Left to itself, SoapySDR would reset
# it at every retune and add it to the frequency that it reports.
_CORRECTION = "CORR"

logger = logging.getLogger(__name__)


class Tuner:
    def __init__(self, channel: Channel, driver: Driver) -> None:
        self._channel, self._driver = channel, driver
        self._components = channel.strings("listFrequencies")
        self._hints = as_kwargs({_CORRECTION: "IGNORE"} if _CORRECTION in self._components else {})

    def default_rate_hz(self, *, for_scan: bool) -> float:
        scan_rate_hz = self._driver.scan_rate_hz if for_scan else None
        wanted_hz = scan_rate_hz or max(DEFAULT_RATE_HZ, self._driver.aliases_below_hz)
        return _nearest(wanted_hz, self._channel.ranges("getSampleRateRange"))

    def nearest_center_hz(self, center_hz: float, settings: dict[str, str]) -> float:
        return _nearest(center_hz, self.center_ranges_hz(settings))

    def rate_hz(self) -> float:
        return float(self._channel.get("getSampleRate"))

    def center_hz(self) -> float:
        if _CORRECTION not in self._components:
            return float(self._channel.get("getFrequency"))
        names = (name for name in self._components if name != _CORRECTION)
        return float(sum(self._channel.get("getFrequencyComponent", name) for name in names))

    def filter_hz(self) -> float | None:
        """None if the radio does not say, which a LimeSDR shows as -1."""
        width_hz = float(self._channel.get("getBandwidth"))
        return width_hz if width_hz > 0 else None

    def center_ranges_hz(self, settings: dict[str, str]) -> Ranges:
        if self._driver.direct_sampling_hz and settings.get("direct_samp", "0") != "0":
            return (self._driver.direct_sampling_hz,)
        ranges = self._channel.ranges("getFrequencyRange")
        if ranges and (lowest_hz := self._driver.lowest_center_hz) is not None:
            return ((min(lowest_hz, ranges[0][0]), ranges[0][1]), *ranges[1:])
        return ranges

    def write_rate(self, rate_hz: float) -> None:
        ranges = self._channel.ranges("getSampleRateRange")
        what, remedy = f"a rate of {format_hz(rate_hz, unit='S/s')}", _offer(ranges, "S/s")
        if (written_hz := self._rate_to_write(rate_hz, ranges)) is None:
            raise InputError(f"The radio refused {what}. {remedy}")
        self._channel.set(what, "setSampleRate", written_hz, remedy=remedy)
        actual_hz = self.rate_hz()
        if not abs(actual_hz / rate_hz - 1) <= _RATE_TOLERANCE:
            raise InputError(f"The radio refused {what} and runs at {format_hz(actual_hz, unit='S/s')}. {remedy}")
        if abs(actual_hz / rate_hz - 1) > 1e-4:
            logger.warning("The radio rounded %s to %s.", what, format_hz(actual_hz, unit="S/s"))
        if actual_hz < self._driver.aliases_below_hz:
            least = format_hz(self._driver.aliases_below_hz, unit="S/s")
            logger.warning("Below %s, this radio also shows signals from outside its span. Raise --rate.", least)

    def write_center(self, center_hz: float, settings: dict[str, str]) -> None:
        ranges = self.center_ranges_hz(settings)
        what, remedy = f"a centre of {format_hz(center_hz)}", _offer(ranges, "Hz")
        # Many radios tune beyond their stated range, so it binds only those that would hide a failure.
        if self._driver.accepts_any_center and _nearest(center_hz, ranges) != center_hz:
            raise InputError(f"The radio cannot reach {what}. {remedy}")
        self.hop(center_hz, remedy)
        actual_hz = self.center_hz()
        if not abs(actual_hz - center_hz) <= self.rate_hz() / 4:
            raise InputError(f"The radio refused {what} and is at {format_hz(actual_hz)}. {remedy}")

    def hop(self, center_hz: float, remedy: str = "") -> None:
        self._channel.set(f"a centre of {format_hz(center_hz)}", "setFrequency", center_hz, self._hints, remedy=remedy)

    def write_ppm(self, ppm: float) -> None:
        if not self._channel.get("hasFrequencyCorrection"):
            raise InputError("The radio has no frequency correction. Leave out --ppm.")
        if ppm != self._channel.get("getFrequencyCorrection"):
            self._channel.set(f"a correction of {ppm:g} ppm", "setFrequencyCorrection", ppm)

    def write_filter(self, width_hz: float | None) -> None:
        """None fits it to the rate. A radio that refuses that keeps its own filter, which is then the one reported."""
        if width_hz is not None:
            self._channel.set(f"a bandwidth of {format_hz(width_hz)}", "setBandwidth", width_hz)
        elif (fitting_hz := self._fitting_filter_hz()) is not None:
            try:
                self._channel.set(f"a filter of {format_hz(fitting_hz)}", "setBandwidth", fitting_hz)
            except InputError:
                logger.warning("The radio refused a filter of %s, and keeps its own.", format_hz(fitting_hz))

    def _rate_to_write(self, rate_hz: float, ranges: Ranges) -> float | None:
        if self._driver.only_listed_rates:
            listed_hz = _nearest(rate_hz, ranges)
            return listed_hz if abs(listed_hz / rate_hz - 1) <= _RATE_TOLERANCE else None
        # A list of single rates is often only a choice of examples, with those between them working too.
        if ranges and all(low == high for low, high in ranges):
            ranges = ((min(ranges)[0], max(ranges)[1]),)
        return rate_hz if self._driver.takes_unlisted_rates or abs(_nearest(rate_hz, ranges) - rate_hz) <= 1 else None

    def _fitting_filter_hz(self) -> float | None:
        """The widest that is no wider than wanted, or else the narrowest. None if there is no choice."""
        ranges: Ranges = (self._driver.filter_range_hz,) if self._driver.filter_range_hz else ()
        # UHD answers with its transmitter's range, and so throws on a board that only receives.
        with contextlib.suppress(DriverError):
            ranges = ranges or self._channel.ranges("getBandwidthRange")
        # Rounded up, so that a rate which reads back just short of a listed width still gets that width.
        wanted_hz = math.ceil(self._driver.filter_share * self.rate_hz())
        widths_hz = [min(max(wanted_hz, low), high) for low, high in ranges if high > 0]
        return max((each for each in widths_hz if each <= wanted_hz), default=min(widths_hz, default=None))


def _nearest(value: float, ranges: Ranges) -> float:
    """The value itself if there are no ranges."""
    candidates = (min(max(value, low), high) for low, high in ranges if high > 0)
    return min(candidates, key=lambda each: abs(each - value), default=value)


def _offer(ranges: Ranges, unit: str) -> str:
    choices = [" to ".join(format_hz(value, unit=unit) for value in sorted({low, high})) for low, high in ranges[:24]]
    return f"It offers {', '.join(choices)}." if choices else "Give another value."
