"""A world that is wider than any receiver: stations at radio frequencies, heard through whatever tuning is asked for.

Each station is kept as the short-time spectra of a clip that repeats. A receiver adds the bins of those in its span,
and one inverse FFT a frame gives its samples, however many stations there are.
"""

import math
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy import fft

from models.core.arrays import IQ
from models.simulation.basics import amplitude, phasor, white
from models.simulation.scene import Receiver, Transmission, transmit

BIN_HZ = 625.0
"""A station's frequency is rounded to a multiple of this. A receiver's rate must be a multiple of twice this."""
NOISE_DBFS_PER_HZ = -106.0

_NOISE_SAMPLES = 1 << 20


@dataclass(frozen=True)
class Station:
    """It is on for `on_s` in each `period_s`, from `start_s`. `snr_db` is in its `bandwidth_hz`."""

    kind: str
    center_hz: float
    bandwidth_hz: float
    snr_db: float
    seed: int = 0
    start_s: float = 0.0
    on_s: float = math.inf
    period_s: float = math.inf
    clip_s: float = 0.8


# Something to hunt: from 12 s on, for 15 s in every 30, a sweeping jammer covers the data link at 452.6 MHz.
DEMO = (
    Station("wide-fm", 89.1e6, 150e3, 30, 1),
    Station("wide-fm", 98.3e6, 150e3, 24, 2),
    Station("wide-fm", 104.6e6, 150e3, 27, 3),
    Station("am", 124.35e6, 10e3, 26, 3, clip_s=2.0),
    Station("narrow-fm", 145.5e6, 12.5e3, 28, 1, clip_s=2.0),
    Station("steady-gmsk", 403.2e6, 25e3, 24, 1),
    Station("narrow-fm", 409.7625e6, 12.5e3, 30, 1, clip_s=2.0),
    Station("steady-qpsk", 421.325e6, 25e3, 26, 1),
    Station("steady-qpsk", 424.875e6, 25e3, 22, 2),
    Station("ook", 433.92e6, 20e3, 26, 6, start_s=3, on_s=2.4, period_s=11),
    Station("narrow-fm", 439.15e6, 12.5e3, 32, 2, start_s=6, on_s=9, period_s=25, clip_s=2.0),
    Station("narrow-fm", 446.09375e6, 12.5e3, 27, 3, start_s=12, on_s=6, period_s=31, clip_s=2.0),
    Station("qam", 452.6e6, 110e3, 20, 2),
    Station("steady-gmsk", 458.5e6, 50e3, 22, 2),
    Station("steady-ofdm", 464.1e6, 400e3, 18, 1, clip_s=0.4),
    Station("fast-sweep", 452.6e6, 300e3, 27, 1, start_s=12, on_s=15, period_s=30, clip_s=0.4),
    Station("steady-gmsk", 868.3e6, 60e3, 22, 3),
)


def _spectra(station: Station) -> IQ:
    """[frame, bin], lowest frequency first. Hann frames that overlap by half add up to the clip."""
    bins = 2 ** math.ceil(math.log2(2 * station.bandwidth_hz / BIN_HZ))
    rate_hz, frames = bins * BIN_HZ, 2 * round(station.clip_s * BIN_HZ)
    sent = Transmission(station.kind, 0, station.bandwidth_hz, 0, frames * bins / 2 / rate_hz, station.snr_db)
    receiver = Receiver(rate_hz, NOISE_DBFS_PER_HZ + 10 * math.log10(rate_hz))
    halves = transmit(np.random.default_rng([0, station.seed]), sent, receiver)[0].reshape(frames, -1)
    windowed = np.hstack((halves, np.roll(halves, -1, axis=0))) * np.hanning(bins + 1)[:-1].astype(np.float32)
    return np.asarray(fft.fftshift(fft.fft(windowed, norm="forward"), axes=1), np.complex64)


class WideWorld:
    """Any stretch of it is the same whenever, and in whatever pieces, it is read."""

    def __init__(self, stations: Sequence[Station] = DEMO) -> None:
        self._stations = [(station, _spectra(station)) for station in stations]
        rng = np.random.default_rng(0)
        self._noise_tables = white(rng, _NOISE_SAMPLES), white(rng, _NOISE_SAMPLES * 5 // 8 - 1)

    def read(self, center_hz: float, rate_hz: float, first_sample: int, count: int) -> IQ:
        """What a receiver with this tuning hears, counted from the world's time 0."""
        noise = self._noise_at(first_sample, count) * np.float32(amplitude(NOISE_DBFS_PER_HZ) * math.sqrt(rate_hz / 2))
        bins, center = round(rate_hz / BIN_HZ), round(center_hz / BIN_HZ)
        frames = np.arange(first_sample // (bins // 2) - 1, (first_sample + count - 1) // (bins // 2) + 1)
        spectra = None
        for station, clip in self._stations:
            middle = round(station.center_hz / BIN_HZ) - center
            low = middle - clip.shape[1] // 2
            heard = np.arange(max(low, -bins // 2), min(low + clip.shape[1], bins // 2))
            if not len(heard):
                continue
            age_s = frames / (2 * BIN_HZ) - station.start_s
            is_on = (age_s >= 0) & (np.fmod(age_s, station.period_s) < station.on_s)
            # An odd number of bins turns by half a cycle from one frame to the next.
            weights = (is_on * (1 - 2 * (frames * middle % 2))).astype(np.float32)
            spectra = np.zeros((len(frames), bins), np.complex64) if spectra is None else spectra
            spectra[:, heard] += clip[frames % len(clip), heard[0] - low : heard[-1] + 1 - low] * weights[:, None]
        if spectra is None:
            return noise
        halves = fft.ifft(spectra, norm="forward").reshape(len(frames), 2, -1)
        air = (halves[:-1, 1] + halves[1:, 0]).ravel()[first_sample % (bins // 2) :][:count]
        if rest_hz := center * BIN_HZ - center_hz:
            air = air * phasor((first_sample + np.arange(count)) * (rest_hz / rate_hz))
        return np.asarray(noise + air, np.complex64)

    def _noise_at(self, first_sample: int, count: int) -> IQ:
        """Two tables whose lengths share no factor, summed: fresh enough, and far cheaper than drawing it."""
        noise = np.zeros(count, np.complex64)
        for table in self._noise_tables:
            done = 0
            while done < count:
                part = table[(first_sample + done) % len(table) :][: count - done]
                noise[done : done + len(part)] += part
                done += len(part)
        return noise
