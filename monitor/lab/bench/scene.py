"""The benchmark's recordings: one second of a band that repeats without a seam."""

import itertools
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Array, Rng
from models.simulation.basics import amplitude, phasor, pick, power, tone, white
from models.simulation.busy.modes import gfsk, ramped
from models.simulation.busy.packets import wifi_packet
from models.simulation.scene import Receiver, Transmission, Truth, scatter, transmit

# Every other emitter is always on. The rest send one burst each second, of 0.3 to 0.55 s.
_STEADY = ("steady-qpsk", "wide-fm", "steady-ofdm", "steady-gmsk")
_BURSTS = ("steady-ofdm", "steady-gmsk", "lora", "steady-qpsk")
_SNR_DB, _NOISE_DBFS = 20.0, -35.0
# The second is made in this many interleaved parts, which bounds the memory that it takes.
_PARTS = 16
# At higher rates a steady emitter repeats within the second, since making it would take minutes.
_MOST_FRESH_SAMPLES = 20e6
BUSY_RATE_HZ = 20e6
_KEYED_WIDTHS_HZ, _KEYED_S, _KEYED_EVERY_S = (50e3, 900e3), 0.1, 0.2
_WIFI_PER_S, _WIFI_HZ, _BLE_EVERY_S, _BLE_HZ = 150, 16.6e6, 0.01, 1.1e6


@dataclass(frozen=True)
class Scene:
    """
    Attributes:
        second: int16 [samples, 2].
        bursts: Those of the first second, but for packets that collide.
    """

    name: str
    sample_rate_hz: float
    emitters: int
    second: Array
    bursts: list[Truth]

    def write(self, path: Path, seconds: int) -> None:
        with path.open("wb") as file:
            for _ in range(seconds):
                self.second.tofile(file)


def make_scene(rng: Rng, sample_rate_hz: float, emitters: int, all_steady: bool = False) -> Scene:
    """The rate is rounded down to a multiple of 16 samples a second."""
    sent = [
        replace(each, start_s=0.0, duration_s=1.0) if all_steady or index % 2 else each
        for index, each in enumerate(scatter(rng, _kinds(emitters), sample_rate_hz, 1.0, _SNR_DB))
    ]
    return Scene("steady" if all_steady else "mixed", sample_rate_hz, emitters, *_mixed(rng, sample_rate_hz, sent))


def keyed_scene(rng: Rng) -> Scene:
    """Eight emitters of 50 to 900 kHz. Four are steady, and each of the others sends five bursts of 100 ms a second."""
    sent, widths_hz = [], rng.permutation(np.geomspace(*_KEYED_WIDTHS_HZ, 8)).tolist()
    for index, each in enumerate(scatter(rng, _kinds(8), BUSY_RATE_HZ, 1.0, _SNR_DB)):
        each = replace(each, bandwidth_hz=widths_hz[index], start_s=0.0, duration_s=1.0)
        starts_s = np.arange(rng.uniform(0, _KEYED_EVERY_S - _KEYED_S), 1, _KEYED_EVERY_S).tolist()
        sent += [each] if index % 2 else [replace(each, start_s=start_s, duration_s=_KEYED_S) for start_s in starts_s]
    return Scene("keyed", BUSY_RATE_HZ, 8, *_mixed(rng, BUSY_RATE_HZ, sent))


def packet_scene(rng: Rng) -> Scene:
    """Two Wi-Fi stations, and three BLE links that hop over them: 450 packets a second, some of which collide."""
    air, truths = white(rng, int(BUSY_RATE_HZ)) * np.float32(amplitude(_NOISE_DBFS)), []

    def send(x: IQ, kind: str, waveform: str, start_s: float, offset_hz: float, width_hz: float, snr_db: float) -> None:
        power_dbfs = _NOISE_DBFS + 10 * math.log10(width_hz / BUSY_RATE_HZ) + snr_db
        x = x * tone(rng, len(x), offset_hz / BUSY_RATE_HZ) * np.float32(amplitude(power_dbfs) / power(x) ** 0.5)
        air[round(start_s * BUSY_RATE_HZ) :][: len(x)] += x
        stop_s = start_s + len(x) / BUSY_RATE_HZ
        truths.append(Truth(kind, waveform, None, start_s, stop_s, offset_hz, width_hz, power_dbfs, snr_db))

    for slot in range(_WIFI_PER_S):
        packet = wifi_packet(rng, int(rng.integers(20, 200)), pick(rng, (4, 16, 64)))
        send(packet, "wifi", "ofdm", (slot + rng.uniform(0, 0.8)) / _WIFI_PER_S, 0.0, _WIFI_HZ, pick(rng, (14, 20)))
    generate = gfsk(0.5, 0.5, per_symbol=round(BUSY_RATE_HZ / 1e6))
    for snr_db in (18, 24, 30):
        for start_s in np.arange(rng.uniform(0, 0.9 * _BLE_EVERY_S), 1, _BLE_EVERY_S).tolist():
            packet = ramped(generate(rng, round(pick(rng, (200e-6, 376e-6)) * BUSY_RATE_HZ)))
            send(packet, "ble", "fsk", start_s, 2e6 * int(rng.integers(-4, 4)) + 1e6, _BLE_HZ, snr_db)
    alone = [a for a in truths if sum(a.start_s < b.stop_s and b.start_s < a.stop_s for b in truths) == 1]
    return Scene("packets", BUSY_RATE_HZ, 5, _codes(air), alone)


def _kinds(count: int) -> list[str]:
    return list(itertools.islice(itertools.cycle(sum(zip(_BURSTS, _STEADY, strict=True), ())), count))


def _codes(x: IQ) -> Array:
    return np.clip(np.rint(x.view(np.float32) * 32768), -32768, 32767).astype(np.int16).reshape(-1, 2)


def _mixed(rng: Rng, sample_rate_hz: float, transmissions: list[Transmission]) -> tuple[Array, list[Truth]]:
    """The second and its bursts. What lasts the whole second is steady."""
    size = int(sample_rate_hz) // _PARTS
    lines, bursts = [], []
    for sent in transmissions:
        # Each is made at a rate of its own, and then placed by its spectrum.
        is_steady = sent.duration_s == 1
        repeats = math.ceil(sample_rate_hz / _MOST_FRESH_SAMPLES) if is_steady else 1
        count = fft.next_fast_len(int(1.6 * sent.bandwidth_hz / repeats))
        channel = Receiver(count * repeats, _NOISE_DBFS + 10 * np.log10(count * repeats / sample_rate_hz))
        x, truth = transmit(rng, replace(sent, offset_hz=0.0, duration_s=sent.duration_s / repeats), channel)
        spectrum = fft.fftshift(fft.fft(np.pad(x, (round(sent.start_s * count), 0)), count, norm="forward"))
        lines.append(((np.arange(count) - count // 2) * repeats + round(sent.offset_hz), spectrum))
        if not is_steady:
            bursts.append(replace(truth, offset_hz=truth.offset_hz + sent.offset_hz))

    second = np.empty((size, _PARTS, 2), np.int16)
    for part in range(_PARTS):
        folded = np.zeros(size, np.complex64)
        for frequencies, spectrum in lines:
            np.add.at(folded, frequencies % size, spectrum * phasor(frequencies * (part / size / _PARTS)))
        second[:, part] = _codes(
            fft.ifft(folded, norm="forward") + white(rng, size) * np.float32(amplitude(_NOISE_DBFS))
        )
    return second.reshape(-1, 2), bursts
