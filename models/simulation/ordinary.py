"""Long scenes of ordinary bands. Each holds something that could be taken for an attack, and none deserves an alert."""

from dataclasses import dataclass

from models.core.arrays import Rng
from models.core.errors import ModelError
from models.simulation import traffic
from models.simulation.basics import pick
from models.simulation.busy.band import USABLE
from models.simulation.timetable import Timetable, any_receiver
from models.simulation.traffic import Channel, Traffic

# A scene takes one of its band's rates that gives no more samples than this, or else the lowest.
_MOST_SAMPLES = 11_000_000


@dataclass(frozen=True)
class _Band:
    """`featured` has a channel each. Up to two more channels carry one of `others`."""

    featured: tuple[Traffic, ...]
    others: tuple[Traffic, ...] = (traffic.voice, traffic.packets)
    spacing_hz: float = 12.5e3
    rates_hz: tuple[float, ...] = (48e3, 48e3, 64e3, 96e3)
    has_gain_steps: bool = False


_UNLICENSED = (traffic.packets, traffic.remotes)

BANDS = {
    "voice": _Band((traffic.voice, traffic.voice)),
    "doubling": _Band((traffic.doubling,)),
    "data-links": _Band((traffic.fading_link, traffic.stepping_link), rates_hz=(48e3,)),
    "gain-steps": _Band((traffic.fading_link, traffic.voice), rates_hz=(48e3,), has_gain_steps=True),
    "shared-packets": _Band((traffic.shared_packets,), _UNLICENSED, 25e3, (64e3, 96e3, 125e3)),
    "remotes": _Band((traffic.remotes,), _UNLICENSED, 25e3, (64e3, 125e3, 250e3)),
    "voice-and-data": _Band((traffic.voice_and_data,)),
    "silent-carrier": _Band((traffic.silent_start,)),
    "morse-and-ssb": _Band((traffic.morse, traffic.sideband), (traffic.morse, traffic.sideband), 3.5e3, (24e3,)),
    "lora": _Band((traffic.lora,), (traffic.lora, traffic.packets), 40e3, (64e3, 125e3, 250e3)),
}


def _gain_steps(rng: Rng, duration_s: float) -> tuple[tuple[float, float], ...]:
    """Steps of 3 to 12 dB, every 5 to 15 s, that stay within 12 dB of the first gain."""
    steps, time_s, gain_db = [], 0.0, 0.0
    while (time_s := time_s + rng.uniform(5, 15)) < duration_s:
        step_db = pick(rng, (-1, 1)) * rng.uniform(3, 12)
        gain_db += step_db if abs(gain_db + step_db) <= 12 else -step_db
        steps.append((time_s, gain_db))
    return tuple(steps)


def ordinary(rng: Rng, name: str, duration_s: float) -> Timetable:
    """One scene of the band.

    Raises:
        ModelError: There is no such band.
    """
    if name not in BANDS:
        raise ModelError(f"There is no ordinary band {name!r}. Choose from: {', '.join(BANDS)}.")
    band = BANDS[name]
    rate_hz = pick(rng, [rate for rate in band.rates_hz if rate * duration_s <= _MOST_SAMPLES] or band.rates_hz[:1])
    room = int(USABLE * rate_hz / band.spacing_hz)
    users = [*band.featured, *(pick(rng, band.others) for _ in range(rng.integers(1, 3)))][:room]
    places = rng.choice(room, len(users), replace=False) + 0.5 - room / 2
    offsets_hz = places * band.spacing_hz + rng.uniform(-0.5, 0.5) * (USABLE * rate_hz - room * band.spacing_hz)
    bursts = [
        burst
        for user, offset_hz, own in zip(users, offsets_hz.tolist(), rng.spawn(len(users)), strict=True)
        for burst in user(own, Channel(offset_hz, band.spacing_hz, duration_s))
        if burst.start_s < duration_s
    ]
    bursts.sort(key=lambda burst: burst.start_s)
    steps = _gain_steps(rng, duration_s) if band.has_gain_steps else ()
    return Timetable(any_receiver(rng, rate_hz), duration_s, tuple(bursts), int(rng.integers(2**63)), steps)
