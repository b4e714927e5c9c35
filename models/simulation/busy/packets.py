"""The 2.4 GHz band: Wi-Fi exchanges, Bluetooth links that hop across them, and 802.15.4."""

from collections import defaultdict

import numpy as np

from models.core.arrays import IQ, Rng
from models.simulation.basics import chance, log_uniform, pick
from models.simulation.busy.band import USABLE, Band, Mode, Scene
from models.simulation.busy.modes import PER_SYMBOL, gfsk, ofdm, ramped
from models.simulation.single_carrier import psk_points, qam_points

_SAMPLES = 2_400_000
_WIFI = Mode("wifi", "ofdm", 20e6, filter_hz=18.5e6)
_BLUETOOTH = Mode("bluetooth", "fsk", 1e6 * PER_SYMBOL)
_ZIGBEE = Mode("802.15.4", "fsk", 2e6 * PER_SYMBOL)
_WIFI_SYMBOL_S, _SIFS_S, _DIFS_S = 4e-6, 16e-6, 34e-6
_BLUETOOTH_SLOT_S = 625e-6


def wifi_packet(rng: Rng, symbols: int, order: int) -> IQ:
    """802.11a/g: 16 µs of training, a header symbol, and `symbols` of data."""
    carriers = np.arange(53) - 26
    short = psk_points(4)[carriers // 4 % 3] * (carriers % 4 == 0) * 2
    long, header = rng.choice([-1.0, 1.0], (2, 53))
    data = qam_points(order)[rng.integers(order, size=(symbols, 53))]
    data[:, np.abs(carriers) % 14 == 7] = rng.choice([-1.0, 1.0], (symbols, 1))
    grid = np.vstack((short, short, long, long, header, data)) * (carriers != 0)
    return ofdm(grid, 64, np.array([32, 0, 32, 0] + [16] * (symbols + 1)))


def _wifi(rng: Rng, band: Band, offset_hz: float) -> None:
    """An access point and a station take turns, and each acknowledges the other's packets in 28 µs."""
    bursts: tuple[list[tuple[float, IQ]], ...] = ([], [])
    idle_s, order = log_uniform(rng, 0.5e-3, 3e-3), pick(rng, (4, 16, 64))
    now_s = rng.uniform(0, idle_s)
    while now_s < band.duration_s:
        sender = int(chance(rng, 0.3))
        packet = wifi_packet(rng, round(log_uniform(rng, 60e-6, 2e-3) / _WIFI_SYMBOL_S), order)
        reply, reply_s = wifi_packet(rng, 2, 4), now_s + len(packet) / _WIFI.rate_hz + _SIFS_S
        bursts[sender].append((now_s, packet))
        bursts[1 - sender].append((reply_s, reply))
        now_s = reply_s + len(reply) / _WIFI.rate_hz + _DIFS_S + rng.exponential(idle_s)
    for own in bursts:
        band.add(_WIFI, own, offset_hz, rng.uniform(12, 25))


def _bluetooth(rng: Rng, band: Band) -> None:
    """Packets of one, three or five slots, each on any of 79 channels. Those outside the span are not heard."""
    generate, load = gfsk(0.32, 0.5), rng.uniform(0.4, 0.9)
    by_channel: dict[int, list[tuple[float, IQ]]] = defaultdict(list)
    now_s = rng.uniform(0, _BLUETOOTH_SLOT_S)
    while now_s < band.duration_s:
        slots, length_s = pick(rng, ((1, 126e-6), (1, 366e-6), (1, 366e-6), (3, 1622e-6), (5, 2870e-6)))
        channel = int(rng.integers(-39, 40))
        if chance(rng, load) and (abs(channel) + 0.5) * 1e6 <= USABLE / 2 * band.sample_rate_hz:
            by_channel[channel].append((now_s, ramped(generate(rng, _BLUETOOTH.count(length_s)))))
        now_s += slots * _BLUETOOTH_SLOT_S
    transmitter, snr_db = band.new_transmitter(), rng.uniform(18, 32)
    for channel, bursts in by_channel.items():
        band.add(_BLUETOOTH, bursts, channel * 1e6, snr_db + rng.uniform(-3, 3), transmitter)


def _zigbee(rng: Rng, band: Band, offset_hz: float) -> None:
    generate, bursts = gfsk(0.5, 2.0), []
    now_s = rng.uniform(0, 0.02)
    while now_s < band.duration_s:
        length_s = rng.uniform(0.6e-3, 4.2e-3)
        bursts.append((now_s, ramped(generate(rng, _ZIGBEE.count(length_s)))))
        now_s += length_s + rng.uniform(5e-3, 30e-3)
    band.add(_ZIGBEE, bursts, offset_hz, rng.uniform(12, 28))


def packets(rng: Rng) -> Scene:
    """Packets from 28 µs to 4 ms long at 25 to 40 MS/s. The systems do not hear each other, and so collide."""
    rate_hz = pick(rng, (25e6, 30e6, 40e6))
    band = Band(rng, rate_hz, _SAMPLES / rate_hz, 2441e6)
    side, edge_hz = pick(rng, (-1, 1)), USABLE / 2 * rate_hz
    _wifi(rng, band, side * rng.uniform(0.5, 1) * (edge_hz - 9e6))
    for _ in range(rng.integers(1, 3)):
        _bluetooth(rng, band)
    if chance(rng, 0.6):
        _zigbee(rng, band, -side * (edge_hz - rng.uniform(1.5e6, 4e6)))
    return band.scene()
