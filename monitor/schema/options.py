"""What a user can say about a source, the limits on it, and what a radio answers."""

import math
from typing import Literal

import msgspec

from monitor.core.errors import InputError
from monitor.core.stream import FrontEnd
from monitor.schema.scan import Band, tidy_ranges

MIN_RATE_HZ = 100.0
MAX_RATE_HZ = 10e9
MAX_CENTER_HZ = 1e12
MAX_WAIT_S = 60.0
MAX_DBM_OFFSET_DB = 300.0
LEAST_DWELL_S = 0.001


class MissingRate(InputError):
    """Neither the source nor an option gives the sample rate."""


class MissingFormat(InputError):
    """Neither the source nor an option gives the sample format."""


class SourceOptions(msgspec.Struct, frozen=True, kw_only=True, omit_defaults=True, forbid_unknown_fields=True):
    """None leaves a value to the file or the radio.

    Attributes:
        format: `cu8`, `cs8`, `cs16`, `sc16q11`, `cf32` or a SigMF datatype.
        gain: The overall gain in dB, or `auto` for the radio's AGC.
        stage_gains_db: Gains by the driver's name for each stage, set after the overall gain.
        driver_settings: SoapySDR settings, by key.
        settle_s: How much is discarded after a change of settings.
        stall_s: How long a live source may be silent before it counts as lost.
        swap_iq: Exchange I and Q, for a source whose spectrum is mirrored.
        converter_offset_hz: Added to the radio's tuning to give the frequency at the antenna.
        dbm_offset_db: Added to dBFS to give dBm, at the gain with which the source is opened.
        scan_hz: The ranges to scan, in place of `center_hz`.
        dwell_s: The length of a scan's quick visit to each hop.
    """

    sample_rate_hz: float | None = None
    center_hz: float | None = None
    format: str | None = None
    gain: float | Literal["auto"] | None = None
    stage_gains_db: dict[str, float] | None = None
    antenna: str | None = None
    channel: int | None = None
    bandwidth_hz: float | None = None
    ppm: float | None = None
    bias_tee: bool | None = None
    driver_settings: dict[str, str] | None = None
    settle_s: float | None = None
    stall_s: float | None = None
    swap_iq: bool | None = None
    converter_offset_hz: float | None = None
    dbm_offset_db: float | None = None
    scan_hz: tuple[Band, ...] | None = None
    dwell_s: float | None = None

    def given(self) -> set[str]:
        """The names of the fields that are set."""
        return {name for name in self.__struct_fields__ if getattr(self, name) is not None}

    def merged(self, changes: "SourceOptions") -> "SourceOptions":
        """These options, with every field that `changes` sets taken from there."""
        values = {name: getattr(changes, name) for name in changes.given()}
        if changes.gain is not None:
            values["stage_gains_db"] = changes.stage_gains_db
        elif changes.stage_gains_db:
            values["stage_gains_db"] = {**(self.stage_gains_db or {}), **changes.stage_gains_db}
            values["gain"] = None if self.gain == "auto" else self.gain
        if changes.center_hz is not None or changes.scan_hz is not None:
            values |= {"center_hz": changes.center_hz, "scan_hz": changes.scan_hz}
        if changes.driver_settings:
            values["driver_settings"] = {**(self.driver_settings or {}), **changes.driver_settings}
        return msgspec.structs.replace(self, **values)

    def check(self) -> None:
        """Raise InputError for a value that no source could take."""
        if self.sample_rate_hz is not None:
            check_rate(self.sample_rate_hz, "--rate")
        if self.center_hz is not None:
            check_center(self.center_hz, "--center")
        if self.scan_hz is not None:
            check_center(tidy_ranges(self.scan_hz)[-1][1], "--scan")
            if self.center_hz is not None:
                raise InputError("--scan takes the place of --center. Give one of the two.")
        limits = [
            ("--gain", None if self.gain == "auto" else self.gain, -200, 200),
            *(("--gain", gain_db, -200, 200) for gain_db in (self.stage_gains_db or {}).values()),
            ("--channel", self.channel, 0, 255),
            ("--bandwidth", self.bandwidth_hz, 1, MAX_RATE_HZ),
            ("--converter-offset", self.converter_offset_hz, -MAX_CENTER_HZ, MAX_CENTER_HZ),
            ("--dbm-offset", self.dbm_offset_db, -MAX_DBM_OFFSET_DB, MAX_DBM_OFFSET_DB),
            ("--ppm", self.ppm, -1000, 1000),
            ("--settle", self.settle_s, 0, MAX_WAIT_S),
            ("--dwell", self.dwell_s, LEAST_DWELL_S, MAX_WAIT_S),
            ("--stall", self.stall_s, 0.1, MAX_WAIT_S),
        ]
        for option, value, low, high in limits:
            if value is not None and not low <= value <= high:
                raise InputError(f"{option} is {value}. Give a value from {low:g} to {high:g}.")
        if self.dbm_offset_db is not None and self.gain == "auto":
            raise InputError("--dbm-offset holds at one gain, and the gain is auto. Give --gain in dB, or no offset.")


class RadioState(msgspec.Struct, frozen=True, kw_only=True):
    """A radio's settings as read back, and the choices that it offers. None or empty: it does not say.

    Attributes:
        usable_hz: The width that its filters pass, where that is less than the sample rate.
        refused: Why the latest `tune` was not carried out. The settings before it still stand.
    """

    sample_rate_hz: float
    center_hz: float | None = None
    gain: float | Literal["auto"] | None = None
    stage_gains_db: dict[str, float] = {}
    antenna: str | None = None
    bandwidth_hz: float | None = None
    ppm: float | None = None
    usable_hz: float | None = None
    antennas: tuple[str, ...] = ()
    gain_range_db: tuple[float, float] | None = None
    center_ranges_hz: tuple[tuple[float, float], ...] = ()
    rate_ranges_hz: tuple[tuple[float, float], ...] = ()
    refused: str | None = None


def front_end_of(settings: SourceOptions | RadioState) -> FrontEnd:
    """Under AGC the stages' gains are only what the radio chose for a moment, and are left out."""
    stages = () if settings.gain == "auto" else tuple(sorted((settings.stage_gains_db or {}).items()))
    usable_hz = settings.usable_hz if isinstance(settings, RadioState) else None
    offset_db = settings.dbm_offset_db if isinstance(settings, SourceOptions) else None
    return FrontEnd(settings.gain, stages, settings.antenna, settings.bandwidth_hz, settings.ppm, usable_hz, offset_db)


def check_rate(rate_hz: float, origin: str) -> None:
    if not MIN_RATE_HZ <= rate_hz <= MAX_RATE_HZ:
        raise InputError(
            f"The sample rate from {origin} is {rate_hz:g} S/s, outside the limits of 100 S/s to 10 GS/s. "
            "Give the true rate with its unit, such as --rate 2.4M."
        )


def check_center(center_hz: float, origin: str) -> None:
    if not math.isfinite(center_hz) or not 0 <= center_hz <= MAX_CENTER_HZ:
        raise InputError(
            f"The centre frequency from {origin} is {center_hz:g} Hz, outside the limits of 0 Hz to 1000 GHz. "
            "Give the true one, such as --center 433.92M."
        )


def parse_gain(text: str) -> tuple[float | Literal["auto"] | None, dict[str, float] | None]:
    """The overall gain and the stages' gains in `30`, `30 dB`, `auto` or `LNA=24,VGA=20`."""
    if text.strip().lower() in ("auto", "agc"):
        return "auto", None
    try:
        if "=" not in text:
            return _decibels(text), None
        stages = [item.split("=") for item in text.split(",")]
        gains_db = {name.strip(): _decibels(value) for name, value in stages}
    except ValueError:
        raise InputError(f"--gain {text!r} is not a gain. Write it like 30, 29.7, auto or LNA=24,VGA=20.") from None
    if len({name.casefold() for name in gains_db}) < len(stages):
        raise InputError(f"--gain {text!r} names a stage twice. Give each stage once.")
    return None, gains_db


def _decibels(text: str) -> float:
    return float(text.strip().lower().removesuffix("db"))
