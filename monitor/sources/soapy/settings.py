"""Write a driver's own settings, of which the bias tee is one."""

from msgspec.structs import replace

from monitor.core.errors import InputError
from monitor.schema.options import SourceOptions
from monitor.sources.soapy.channel import Channel, choose
from monitor.sources.soapy.drivers import Driver

# RTL-SDR and Airspy, HackRF, SDRplay, bladeRF.
BIAS_TEE_KEYS = ("biastee", "bias_tx", "biasT_ctrl", "biastee_rx")


def is_on(value: str) -> bool:
    return value.lower() in ("true", "1")


class Settings:
    def __init__(self, channel: Channel, driver: Driver) -> None:
        self._channel = channel
        self._may_lack_bias_tee = driver.bias_tee_may_be_absent
        self._keys = channel.setting_keys()
        self._bias_tee_key = next((key for key in BIAS_TEE_KEYS if key in self._keys), None)

    def spell(self, options: SourceOptions) -> SourceOptions:
        """The same options with keys as the driver spells them, and the bias tee's own key turned into `bias_tee`."""
        settings = {
            choose(key, self._keys, "setting") if self._keys else key: value
            for key, value in (options.driver_settings or {}).items()
        }
        bias_tee = options.bias_tee
        if self._bias_tee_key in settings:
            bias_tee = is_on(settings.pop(self._bias_tee_key))
        return replace(options, bias_tee=bias_tee, driver_settings=settings or None)

    def write(self, settings: dict[str, str]) -> None:
        for key, value in settings.items():
            self._channel.write_setting(key, value)

    def write_bias_tee(self, *, on: bool) -> None:
        if on and self._bias_tee_key is None:
            raise InputError("The driver lists no bias tee. Leave out --bias-tee, or use its own key with --setting.")
        if self._bias_tee_key is None:
            return
        try:
            self._channel.write_setting(self._bias_tee_key, "true" if on else "false")
        except InputError:
            if on or not self._may_lack_bias_tee:
                raise
            self._bias_tee_key = None
