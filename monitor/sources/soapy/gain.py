"""Write a channel's gain mode and all of its gain stages, so that nothing is left from an earlier program."""

from typing import Literal

from monitor.core.errors import InputError
from monitor.sources.soapy.channel import Channel, choose
from monitor.sources.soapy.drivers import Driver
from monitor.sources.soapy.ladder import Ladder


class Gain:
    def __init__(self, channel: Channel, driver: Driver) -> None:
        self._channel = channel
        self._default_db = driver.default_gain_db
        # Asked only once: a bladeRF answers by switching its AGC on and off.
        self._has_mode = bool(channel.get("hasGainMode"))
        self._names = channel.strings("listGains")
        limits = {stage: self._limits(stage.name) for stage in driver.stages if stage.name in self._names}
        is_known = limits and len(limits) == len(driver.stages) and all(high > low for low, high in limits.values())
        self._ladder = Ladder(limits) if is_known else None
        self._is_auto = False
        self._written: dict[str, float] = {}

    @property
    def range_db(self) -> tuple[float, float] | None:
        low, high = self._ladder.range_db if self._ladder else self._limits()
        return (low, high) if high > low else None

    def write(self, gain: float | Literal["auto"] | None, stage_gains_db: dict[str, float]) -> None:
        """The overall gain or its default, and over that the stages that are named."""
        if gain == "auto" and not self._has_mode:
            raise InputError("The radio has no automatic gain. Give --gain in dB.")
        # AGC drives only some stages of an Airspy or an SDRplay, so the rest need a gain even then.
        overall_db = self._default() if gain is None or gain == "auto" else _checked(gain, self.range_db, "gain")
        stages = self._ladder.share(overall_db) if self._ladder and overall_db is not None else {}
        for typed, value in stage_gains_db.items():
            name = choose(typed, self._names, "gain stage")
            _checked(value, self._limits(name), f"{name} gain")
            stages[name] = self._ladder.snap(name, value) if self._ladder else value

        if self._has_mode:
            self._channel.set("a fixed gain", "setGainMode", False)
        if not self._ladder and overall_db is not None:
            self._channel.set(f"a gain of {overall_db:g} dB", "setGain", overall_db)
        for name, value in stages.items():
            self._channel.set(f"{value:g} dB at {name}", "setGainElement", name, value)
        if gain == "auto":
            self._channel.set("automatic gain", "setGainMode", True)
        self._is_auto, self._written = gain == "auto", stages

    def read(self) -> tuple[float | Literal["auto"] | None, dict[str, float]]:
        """The overall gain, or None if the radio has none, and the stages' gains."""
        if self._ladder:
            overall_db, stages = self._ladder.total(self._written), self._written
        else:
            overall_db = self._channel.get("getGain")
            stages = {name: self._channel.get("getGainElement", name) for name in self._names}
        # UHD never reports its AGC as on, and an Airspy HF+ with old firmware cannot switch it off.
        if self._is_auto or (self._has_mode and self._channel.get("getGainMode")):
            return "auto", stages
        return overall_db if self.range_db or overall_db else None, stages

    def _default(self) -> float | None:
        if (range_db := self.range_db) is None:
            return None
        low, high = range_db
        return min(max(round((low + high) / 2) if self._default_db is None else self._default_db, low), high)

    def _limits(self, stage: str | None = None) -> tuple[float, float]:
        found = self._channel.get("getGainElementRange", stage) if stage else self._channel.get("getGainRange")
        return found.minimum, found.maximum


def _checked(gain_db: float, limits: tuple[float, float] | None, what: str) -> float:
    low, high = limits or (0, 0)
    if high > low and not low - 0.05 <= gain_db <= high + 0.05:
        raise InputError(f"The radio's {what} cannot be {gain_db:g} dB. Give {low:g} to {high:g} dB.")
    return gain_db
