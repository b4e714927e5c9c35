"""Keep all the settings of one receive channel, and write them in an order that drivers accept."""

from msgspec.structs import replace

from monitor.core.errors import InputError
from monitor.schema.options import RadioState, SourceOptions
from monitor.sources.radio import SourceLost, usable_width_hz
from monitor.sources.soapy.channel import Channel, choose
from monitor.sources.soapy.drivers import Driver
from monitor.sources.soapy.gain import Gain
from monitor.sources.soapy.settings import Settings
from monitor.sources.soapy.tuner import Tuner

_EVERYTHING = frozenset(SourceOptions.__struct_fields__)


class Controls:
    """Writes every setting when built. Raises InputError if the radio refuses one."""

    def __init__(self, channel: Channel, driver: Driver, options: SourceOptions) -> None:
        self._channel, self._driver = channel, driver
        self._settings, self._tuner, self._gain = (
            Settings(channel, driver),
            Tuner(channel, driver),
            Gain(channel, driver),
        )
        default = SourceOptions(sample_rate_hz=self._tuner.default_rate_hz(for_scan=bool(options.scan_hz)))
        self._options = default.merged(self._settings.spell(options))
        if options.scan_hz:
            # Some settings can be written only to a radio that is tuned.
            center_hz = self._tuner.nearest_center_hz(options.scan_hz[0][0], self._options.driver_settings or {})
            self._options = self._options.merged(SourceOptions(center_hz=center_hz))
        self._write(self._options, _EVERYTHING)

    def hop(self, center_hz: float) -> None:
        self._tuner.hop(center_hz)

    def needs_pause(self, changes: SourceOptions) -> bool:
        """Not every driver can change its rate, or a setting of its own, while it streams."""
        new_rate = changes.sample_rate_hz not in (None, self._options.sample_rate_hz, self._tuner.rate_hz())
        return new_rate or bool(changes.driver_settings)

    def change(self, changes: SourceOptions, *, paused: bool) -> None:
        """Raises InputError, with the earlier settings back in place, if one is refused.

        A pause or a new rate resets other settings in some radios, so after a pause all are written again.
        """
        changes = self._settings.spell(changes)
        names = _EVERYTHING if paused else frozenset(changes.given() - {"sample_rate_hz"})
        before, wanted = self._options, self._options.merged(changes)
        if changes.antenna is not None or changes.ppm is not None:
            state = self.read_back()
            before = replace(before, antenna=state.antenna if state.antennas else None, ppm=state.ppm)
        try:
            self._write(wanted, names)
        except InputError:
            try:
                self._write(before, names)
            except InputError as error:
                raise SourceLost(f"its settings could not be put back after a refused retune ({error})") from error
            raise
        self._options = wanted

    def confirm(self) -> None:
        """Call once the stream runs.

        The HackRF driver switches its amplifier only then, and may have cut the bias tee by reopening the radio.
        """
        self._write(self._options, frozenset({"gain", "bias_tee"} if self._options.bias_tee else {"gain"}))

    def read_back(self) -> RadioState:
        channel, tuner = self._channel, self._tuner
        gain, stage_gains_db = self._gain.read()
        rate_hz, filter_hz = tuner.rate_hz(), tuner.filter_hz()
        return RadioState(
            sample_rate_hz=rate_hz,
            center_hz=tuner.center_hz() or None,
            gain=gain,
            stage_gains_db=stage_gains_db,
            antenna=channel.text("getAntenna") or None,
            bandwidth_hz=filter_hz,
            ppm=channel.get("getFrequencyCorrection") if channel.get("hasFrequencyCorrection") else None,
            usable_hz=usable_width_hz(rate_hz, filter_hz, self._driver.usable_share, self._options.bandwidth_hz),
            antennas=tuple(channel.strings("listAntennas")),
            gain_range_db=self._gain.range_db,
            center_ranges_hz=tuner.center_ranges_hz(self._options.driver_settings or {}),
            rate_ranges_hz=channel.ranges("getSampleRateRange"),
        )

    def _write(self, options: SourceOptions, names: frozenset[str]) -> None:
        settings = options.driver_settings or {}
        if "bias_tee" in names:
            self._settings.write_bias_tee(on=bool(options.bias_tee))
        # Before the centre and the gain: direct sampling changes what can be tuned, and leaving it resets the tuner.
        if "driver_settings" in names:
            self._settings.write(settings)
        if "antenna" in names and options.antenna is not None:
            antenna = choose(options.antenna, self._channel.strings("listAntennas"), "antenna")
            self._channel.set(f"antenna {antenna}", "setAntenna", antenna)
        if "sample_rate_hz" in names and options.sample_rate_hz is not None:
            self._tuner.write_rate(options.sample_rate_hz)
        if "ppm" in names and options.ppm is not None:
            self._tuner.write_ppm(options.ppm)
        if "center_hz" in names and options.center_hz is not None:
            self._tuner.write_center(options.center_hz, settings)
        # After the centre: an RTL-SDR tunes again when its filter is set, and a LimeSDR's filter depends on it.
        if "bandwidth_hz" in names:
            self._tuner.write_filter(options.bandwidth_hz)
        if names & {"gain", "stage_gains_db"}:
            self._gain.write(options.gain, options.stage_gains_db or {})
