"""Carriers that several handsets share slot by slot, each at its own level: GSM, TETRA and DMR."""

from dataclasses import dataclass

import numpy as np

from models.core.arrays import Rng
from models.simulation.basics import pick
from models.simulation.busy import modes
from models.simulation.busy.band import USABLE, Band, Scene


@dataclass(frozen=True)
class _System:
    modem: modes.Modem
    spacing_hz: float
    slots: int
    slot_s: float
    burst_s: float
    center_hz: float
    rates_hz: tuple[float, ...]
    duration_s: float


_SYSTEMS = (
    _System(modes.GSM, 200e3, 8, 15e-3 / 26, 148 * 48 / 13e6, 902e6, (4e6, 5e6, 8e6), 0.25),
    _System(modes.TETRA, 25e3, 4, 85e-3 / 6, 231 / 18e3, 382e6, (500e3, 1e6, 2e6), 1.0),
    _System(modes.DMR, 12.5e3, 2, 30e-3, 27.5e-3, 446e6, (250e3, 1e6, 2e6), 1.0),
)


def tdma(rng: Rng) -> Scene:
    """Four to seven carriers of one system. The first is a base station that never pauses."""
    system = pick(rng, _SYSTEMS)
    (mode, generate), rate_hz = system.modem, pick(rng, system.rates_hz)
    band = Band(rng, rate_hz, system.duration_s, system.center_hz)
    room, carriers = int(USABLE * rate_hz / system.spacing_hz), int(rng.integers(4, 8))
    places = rng.integers(room - 2 * carriers + 1) + rng.choice(2 * carriers, carriers, replace=False)
    base_hz, *shared_hz = (places + 0.5 - room / 2) * system.spacing_hz
    band.add(mode, [(band.first_s, generate(rng, mode.count(band.whole_s)))], base_hz, rng.uniform(15, 30))
    frame_s = system.slots * system.slot_s
    for offset_hz in shared_hz:
        frames_s = np.arange(-rng.uniform(0, frame_s), band.duration_s, frame_s)
        for slot in rng.choice(system.slots, rng.integers(1, min(3, system.slots) + 1), replace=False):
            call_s = frames_s[int(len(frames_s) * max(0, rng.uniform(-0.5, 0.5))) :] + slot * system.slot_s
            bursts = [(start_s, modes.ramped(generate(rng, mode.count(system.burst_s)))) for start_s in call_s]
            band.add(mode, bursts, offset_hz, rng.uniform(12, 32))
    return band.scene()
