"""Set and read back the settings of one receive channel.

Drivers refuse a value by throwing, by only logging, or by ignoring it. Each setter checks for all three.
"""

import logging
import re
from collections.abc import Sequence
from typing import Any, Literal

from monitor.core.errors import InputError
from monitor.core.units import format_hz
from monitor.schema.options import RadioState, SourceOptions
from monitor.sources.radio import DEFAULT_RATE_HZ
from monitor.sources.soapy.library import LOG_ERROR, RX, DriverError, Library, as_kwargs

Ranges = tuple[tuple[float, float], ...]

# RTL-SDR and Airspy, HackRF, SDRplay, bladeRF.
BIAS_TEE_KEYS = ("biastee", "bias_tx", "biasT_ctrl", "biastee_rx")
# Radios round a rate to what their clock can divide. Further off than this, it was not rounded but refused.
_RATE_TOLERANCE = 0.1
# The RTL-SDR driver lists its ppm correction as a stage of tuning. Left to itself, SoapySDR would reset it at every
# retune and add it to the frequency that it reports.
_CORRECTION = "CORR"
_REFUSAL = re.compile(r"invalid|unable|fail|unsupported", re.IGNORECASE)

logger = logging.getLogger(__name__)


class Controls:
    def __init__(self, library: Library, device: int, channel: int) -> None:
        self._library = library
        self._device = device
        self._channel = (device, RX, channel)

    def default_rate_hz(self) -> float:
        ranges = self._library.ranges("getSampleRateRange", *self._channel)
        nearest = (min(max(DEFAULT_RATE_HZ, low), high) for low, high in ranges if high > 0)
        return min(nearest, key=lambda rate_hz: abs(rate_hz - DEFAULT_RATE_HZ), default=DEFAULT_RATE_HZ)

    def set(self, options: SourceOptions) -> None:
        """Raises InputError at the first refusal. Settings before it have been made."""
        if options.bias_tee is not None:
            self._set_bias_tee(on=options.bias_tee)
        # Before the frequency, since a setting such as direct sampling changes what can be tuned.
        for key, value in (options.driver_settings or {}).items():
            self._write_setting(key, value)
        if options.antenna is not None:
            antenna = _choose(options.antenna, self._library.strings("listAntennas", *self._channel), "antenna")
            self._set(f"antenna {antenna}", "setAntenna", *self._channel, antenna)
        if options.sample_rate_hz is not None:
            self._set_rate(options.sample_rate_hz)
        if options.bandwidth_hz is not None:
            bandwidth = f"a bandwidth of {format_hz(options.bandwidth_hz)}"
            self._set(bandwidth, "setBandwidth", *self._channel, options.bandwidth_hz)
        if options.ppm is not None:
            self._set_ppm(options.ppm)
        if options.center_hz is not None:
            self._set_center(options.center_hz)
        if options.gain is not None or options.stage_gains_db:
            self._set_gains(options.gain, options.stage_gains_db or {})

    def read_back(self) -> RadioState:
        library = self._library
        gain_range = self._get("getGainRange")
        automatic = self._get("hasGainMode") and self._get("getGainMode")
        stages = library.strings("listGains", *self._channel)
        return RadioState(
            sample_rate_hz=self._get("getSampleRate"),
            center_hz=self._center_hz() or None,
            gain="auto" if automatic else self._get("getGain"),
            stage_gains_db={stage: self._get("getGainElement", stage) for stage in stages},
            antenna=library.text("getAntenna", *self._channel) or None,
            bandwidth_hz=self._get("getBandwidth") or None,
            ppm=self._get("getFrequencyCorrection") if self._get("hasFrequencyCorrection") else None,
            antennas=tuple(library.strings("listAntennas", *self._channel)),
            gain_range_db=(gain_range.minimum, gain_range.maximum) if gain_range.maximum > gain_range.minimum else None,
            center_ranges_hz=library.ranges("getFrequencyRange", *self._channel),
            rate_ranges_hz=library.ranges("getSampleRateRange", *self._channel),
        )

    def _get(self, name: str, *arguments: Any) -> Any:
        return self._library.call(name, *self._channel, *arguments)

    def _set(self, what: str, name: str, *arguments: Any, remedy: str = "Give another value.") -> None:
        self._library.complaints.clear()
        try:
            self._library.call(name, *arguments)
        except DriverError as error:
            raise InputError(f"The radio refused {what} ({error}). {remedy}") from error
        for level, text in list(self._library.complaints):
            if level <= LOG_ERROR or _REFUSAL.search(text):
                raise InputError(f"The radio refused {what} ({text}). {remedy}")

    def _set_rate(self, rate_hz: float) -> None:
        ranges = self._library.ranges("getSampleRateRange", *self._channel)
        what, remedy = f"a rate of {format_hz(rate_hz, unit='S/s')}", _offer(ranges, "S/s")
        # A list of single rates is often only a choice of examples, with those between them working too.
        if ranges and all(low == high for low, high in ranges):
            ranges = ((min(ranges)[0], max(ranges)[1]),)
        if ranges and not any(low - 1 <= rate_hz <= high + 1 for low, high in ranges):
            raise InputError(f"The radio refused {what}. {remedy}")
        self._set(what, "setSampleRate", *self._channel, rate_hz, remedy=remedy)
        actual_hz = self._get("getSampleRate")
        if not abs(actual_hz / rate_hz - 1) <= _RATE_TOLERANCE:
            raise InputError(f"The radio refused {what} and runs at {format_hz(actual_hz, unit='S/s')}. {remedy}")
        if abs(actual_hz / rate_hz - 1) > 1e-4:
            logger.warning("The radio rounded %s to %s.", what, format_hz(actual_hz, unit="S/s"))

    def _set_center(self, center_hz: float) -> None:
        # Its stated range is not enforced: many radios tune beyond it.
        remedy = _offer(self._library.ranges("getFrequencyRange", *self._channel), "Hz")
        what = f"a centre of {format_hz(center_hz)}"
        hints = as_kwargs({_CORRECTION: "IGNORE"} if self._tunes_by_correction() else {})
        self._set(what, "setFrequency", *self._channel, center_hz, hints, remedy=remedy)
        actual_hz = self._center_hz()
        if not abs(actual_hz - center_hz) <= self._get("getSampleRate") / 4:
            raise InputError(f"The radio refused {what} and is at {format_hz(actual_hz)}. {remedy}")

    def _center_hz(self) -> float:
        correction = self._get("getFrequencyComponent", _CORRECTION) if self._tunes_by_correction() else 0
        return float(self._get("getFrequency") - correction)

    def _tunes_by_correction(self) -> bool:
        return _CORRECTION in self._library.strings("listFrequencies", *self._channel)

    def _set_ppm(self, ppm: float) -> None:
        if not self._get("hasFrequencyCorrection"):
            raise InputError("The radio has no frequency correction. Leave out --ppm.")
        if ppm != self._get("getFrequencyCorrection"):
            self._set(f"a correction of {ppm:g} ppm", "setFrequencyCorrection", *self._channel, ppm)

    def _set_gains(self, gain: float | Literal["auto"] | None, stage_gains_db: dict[str, float]) -> None:
        if self._get("hasGainMode"):
            self._set("the gain mode", "setGainMode", *self._channel, gain == "auto")
        elif gain == "auto":
            raise InputError("The radio has no automatic gain. Give --gain in dB.")
        if gain is not None and gain != "auto":
            _check_gain(gain, self._get("getGainRange"), "gain")
            self._set(f"a gain of {gain:g} dB", "setGain", *self._channel, gain)
        for name, gain_db in stage_gains_db.items():
            stage = _choose(name, self._library.strings("listGains", *self._channel), "gain stage")
            _check_gain(gain_db, self._get("getGainElementRange", stage), f"{stage} gain")
            self._set(f"{gain_db:g} dB at {stage}", "setGainElement", *self._channel, stage, gain_db)

    def _setting_keys(self) -> tuple[list[str], list[str]]:
        return (
            self._library.keys("getSettingInfo", self._device),
            self._library.keys("getChannelSettingInfo", *self._channel),
        )

    def _set_bias_tee(self, *, on: bool) -> None:
        device_keys, channel_keys = self._setting_keys()
        key = next((key for key in BIAS_TEE_KEYS if key in device_keys + channel_keys), None)
        if key is not None:
            self._write_setting(key, "true" if on else "false")
        elif on:
            raise InputError("The driver lists no bias tee. Leave out --bias-tee, or use its own key with --setting.")

    def _write_setting(self, key: str, value: str) -> None:
        device_keys, channel_keys = self._setting_keys()
        if device_keys or channel_keys:
            key = _choose(key, device_keys + channel_keys, "setting")
        if key in channel_keys:
            self._set(f"{key}={value}", "writeChannelSetting", *self._channel, key, value)
        else:
            self._set(f"{key}={value}", "writeSetting", self._device, key, value)


def _choose(name: str, choices: Sequence[str], what: str) -> str:
    """The driver's spelling of `name`. It would ignore any other in silence."""
    for choice in choices:
        if choice.lower() == name.lower():
            return choice
    remedy = f"Choose from {', '.join(choices)}." if choices else "It offers no choice; leave the option out."
    raise InputError(f"The radio has no {what} {name!r}. {remedy}")


def _check_gain(gain_db: float, limits: Any, what: str) -> None:
    if limits.maximum > limits.minimum and not limits.minimum - 0.05 <= gain_db <= limits.maximum + 0.05:
        raise InputError(
            f"The radio's {what} cannot be {gain_db:g} dB. Give {limits.minimum:g} to {limits.maximum:g} dB."
        )


def _offer(ranges: Ranges, unit: str) -> str:
    choices = [" to ".join(format_hz(value, unit=unit) for value in sorted({low, high})) for low, high in ranges[:24]]
    return f"It offers {', '.join(choices)}." if choices else "Give another value."
