"""Channels side by side on a raster: land mobile radio, the airband and FM broadcasting."""

from dataclasses import dataclass

import numpy as np

from models.core.arrays import Rng
from models.core.errors import ModelError
from models.simulation.basics import chance, pick
from models.simulation.busy import modes
from models.simulation.busy.band import USABLE, Band, Scene

_SAMPLES = 2_400_000
_LONGEST_S = 2.0


@dataclass(frozen=True)
class _Plan:
    """`steady` is the share of the transmitters that are on throughout."""

    spacing_hz: float
    center_hz: float
    modems: tuple[modes.Modem, ...]
    rates_hz: tuple[float, ...]
    steady: float


_MOBILE = (modes.VOICE_FM, modes.VOICE_FM, modes.DMR)
_WIDE_MOBILE = _Plan(12.5e3, 460e6, _MOBILE, (10e6, 16e6, 20e6), 0.7)
_PLANS = (
    _WIDE_MOBILE,
    _WIDE_MOBILE,
    _Plan(12.5e3, 460e6, _MOBILE, (500e3, 1e6, 2.4e6), 0.6),
    _Plan(25e3, 125e6, (modes.VOICE_AM,), (1e6, 2.4e6), 0.3),
    _Plan(200e3, 98e6, (modes.BROADCAST_FM,), (8e6, 10e6), 1.0),
)


def raster(
    rng: Rng, channels: int | None = None, *, sample_rate_hz: float | None = None, duration_s: float | None = None
) -> Scene:
    """One transmitter on each of `channels` channels, 12 to 35 dB above the noise, most of them next to another.

    Given `channels` or `sample_rate_hz`, the raster is 12.5 kHz, by default at 10 to 20 MS/s. Otherwise the service
    is drawn too. The default is 12 to 24 channels.

    Raises:
        ModelError: The channels do not fit.
    """
    plan = pick(rng, _PLANS) if channels is None and sample_rate_hz is None else _WIDE_MOBILE
    rate_hz = sample_rate_hz or pick(rng, plan.rates_hz)
    room = int(USABLE * rate_hz / plan.spacing_hz)
    if channels is None:
        channels = min(room, int(rng.integers(12, 25)))
    if not 1 <= channels <= room:
        raise ModelError(
            f"A rate of {rate_hz:g} Hz holds 1 to {room} channels, not {channels}. Change the count or the rate."
        )
    band = Band(rng, rate_hz, duration_s or min(_LONGEST_S, _SAMPLES / rate_hz), plan.center_hz)
    block = min(room, round(channels * rng.uniform(1, 1.5)))
    places = rng.integers(room - block + 1) + np.sort(rng.choice(block, channels, replace=False))
    for place, own in zip(places, rng.spawn(channels), strict=True):
        mode, generate = pick(own, plan.modems)
        start_s, length_s = band.first_s, band.whole_s
        if not chance(own, plan.steady):
            start_s, length_s = band.duration_s * own.uniform(-0.2, 0.5), band.duration_s * own.uniform(0.45, 0.9)
        call = modes.ramped(generate(own, mode.count(length_s)), mode.count(0.002))
        offset_hz = (place + 0.5 - room / 2 + own.uniform(-0.02, 0.02)) * plan.spacing_hz
        band.add(mode, [(start_s, call)], offset_hz, own.uniform(12, 35))
    return band.scene()
