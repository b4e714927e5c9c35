"""The benchmark's recordings: one second of a band that repeats without a seam."""

import itertools
import math
from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from scipy import fft

from models.core.arrays import Array, Rng
from models.simulation.basics import amplitude, phasor, white
from models.simulation.scene import Receiver, Truth, scatter, transmit

# Every other emitter is always on. The rest send one burst each second, of 0.3 to 0.55 s.
_STEADY = ("steady-qpsk", "wide-fm", "steady-ofdm", "steady-gmsk")
_BURSTS = ("steady-ofdm", "steady-gmsk", "lora", "steady-qpsk")
_SNR_DB, _NOISE_DBFS = 20.0, -35.0
# The second is made in this many interleaved parts, which bounds the memory that it takes.
_PARTS = 16
# At higher rates a steady emitter repeats within the second, since making it would take minutes.
_MOST_FRESH_SAMPLES = 20e6


@dataclass(frozen=True)
class Scene:
    """
    Attributes:
        second: int16 [samples, 2].
        bursts: Those of the first second.
    """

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
    size = int(sample_rate_hz) // _PARTS
    kinds = list(itertools.islice(itertools.cycle(sum(zip(_BURSTS, _STEADY, strict=True), ())), emitters))
    lines, bursts = [], []
    for index, sent in enumerate(scatter(rng, kinds, sample_rate_hz, 1.0, _SNR_DB)):
        # Each is made at a rate of its own, and then placed by its spectrum.
        is_steady = all_steady or index % 2
        repeats = math.ceil(sample_rate_hz / _MOST_FRESH_SAMPLES) if is_steady else 1
        count = fft.next_fast_len(int(1.6 * sent.bandwidth_hz / repeats))
        channel = Receiver(count * repeats, _NOISE_DBFS + 10 * np.log10(count * repeats / sample_rate_hz))
        sent = replace(sent, start_s=0.0, duration_s=1 / repeats) if is_steady else sent
        x, truth = transmit(rng, replace(sent, offset_hz=0.0), channel)
        spectrum = fft.fftshift(fft.fft(np.pad(x, (round(sent.start_s * count), 0)), count, norm="forward"))
        lines.append(((np.arange(count) - count // 2) * repeats + round(sent.offset_hz), spectrum))
        if not is_steady:
            bursts.append(replace(truth, offset_hz=truth.offset_hz + sent.offset_hz))

    second = np.empty((size, _PARTS, 2), np.int16)
    for part in range(_PARTS):
        folded = np.zeros(size, np.complex64)
        for frequencies, spectrum in lines:
            np.add.at(folded, frequencies % size, spectrum * phasor(frequencies * (part / size / _PARTS)))
        x = fft.ifft(folded, norm="forward") + white(rng, size) * np.float32(amplitude(_NOISE_DBFS))
        second[:, part] = np.clip(np.rint(x.view(np.float32) * 32768), -32768, 32767).reshape(-1, 2)
    return Scene(sample_rate_hz, emitters, second.reshape(-1, 2), bursts)
