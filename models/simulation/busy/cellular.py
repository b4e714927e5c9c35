"""LTE downlinks with their neighbours: other operators beside them, other cells on top of them, and GSM."""

import numpy as np

from models.core.arrays import IQ, Rng
from models.simulation.basics import chance, pick
from models.simulation.busy.band import USABLE, Band, Mode, Scene
from models.simulation.busy.modes import GSM, ofdm
from models.simulation.single_carrier import qam_points

_DURATION_S = 0.1
_SUBCARRIER_HZ = 15e3
# The channel's width, the FFT size and the resource blocks (3GPP TS 36.104, table 5.6-1).
_CARRIERS = ((1.4e6, 128, 6), (3e6, 256, 15), (5e6, 512, 25), (5e6, 512, 25), (10e6, 1024, 50))
_GSM_ROOM_HZ = 400e3


def _downlink(rng: Rng, size: int, blocks: int, duration_s: float) -> IQ:
    """One cell's reference signals, control symbol, synchronisation and scheduled blocks, at a random load."""
    subframes, used, load = int(duration_s * 1000) + 2, 12 * blocks, pick(rng, (0.1, 0.3, 0.7, 1.0))
    symbol, subframe = np.arange(14 * subframes) % 14, np.arange(14 * subframes) // 14
    is_on = np.repeat(rng.random((subframes, blocks // 3 + 1)) < load, 36, axis=1)[subframe, :used]
    is_on[symbol == 0] = np.repeat(rng.random((subframes, used // 4)) < 0.2 + 0.7 * load, 4, axis=1)
    comb = (np.arange(used) + rng.integers(6) + 3 * (symbol % 7 == 4)[:, None]) % 6 == 0
    is_on |= comb & np.isin(symbol % 7, (0, 4))[:, None]
    is_on[(subframe % 5 == 0) & np.isin(symbol, (5, 6)), used // 2 - 31 : used // 2 + 31] = True
    is_on[(subframe % 10 == 0) & (symbol >= 7) & (symbol <= 10), used // 2 - 36 : used // 2 + 36] = True
    order = pick(rng, (4, 16, 64))
    grid = np.insert(qam_points(order)[rng.integers(order, size=is_on.shape)] * is_on, used // 2, 0, axis=1)
    x = ofdm(grid, size, size // 128 * np.array([10] + [9] * 6))
    return x[rng.integers(len(x) // subframes) :]


def cellular(rng: Rng) -> Scene:
    """Two or three carriers edge to edge, all on from the start. One has a second cell 3 to 12 dB below the first."""
    rate_hz = pick(rng, (11.52e6, 15.36e6, 23.04e6))
    band = Band(rng, rate_hz, _DURATION_S, pick(rng, (806e6, 942e6, 1842e6)))
    room_hz = USABLE * rate_hz - _GSM_ROOM_HZ
    carriers: list[tuple[float, int, int]] = []
    for spare_hz in (_CARRIERS[0][0], 0, 0):
        if fitting := [carrier for carrier in _CARRIERS if carrier[0] <= room_hz - spare_hz]:
            carriers.append(pick(rng, fitting))
            room_hz -= carriers[-1][0]
    edge_hz, shared = -USABLE / 2 * rate_hz + rng.uniform(0, room_hz), rng.integers(len(carriers))
    for number, (channel_hz, size, blocks) in enumerate(carriers):
        mode = Mode("lte", "ofdm", size * _SUBCARRIER_HZ, filter_hz=0.97 * channel_hz)
        snr_db = rng.uniform(15 if number == shared else 10, 25)
        for level_db in (snr_db, snr_db - rng.uniform(3, 12))[: 2 if number == shared else 1]:
            cell = _downlink(rng, size, blocks, band.whole_s)
            band.add(mode, [(band.first_s, cell)], edge_hz + channel_hz / 2, level_db)
        edge_hz += channel_hz
    if chance(rng, 0.6):
        mode, generate = GSM
        beacon = generate(rng, mode.count(band.whole_s))
        band.add(mode, [(band.first_s, beacon)], edge_hz + _GSM_ROOM_HZ / 2, rng.uniform(15, 32))
    return band.scene()
