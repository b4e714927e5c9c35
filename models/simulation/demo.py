"""The demo: an endless band with ordinary signals, then a jammer, then something that no model has seen."""

from dataclasses import replace

import numpy as np

from models.core.arrays import IQ, Array
from models.simulation.agile import sweep
from models.simulation.basics import amplitude, resample, tone, white
from models.simulation.fm_station import RATE_HZ as STATION_RATE_HZ
from models.simulation.fm_station import fm_station
from models.simulation.links import Link, lora
from models.simulation.neighbourhood import Remote
from models.simulation.scene import Receiver, Transmission, transmit
from models.simulation.timetable import Burst

_RATE_HZ = 2_000_000
_RECEIVER = Receiver(_RATE_HZ, noise_dbfs=-42)
_CYCLE_S, _STATION_S = 20, 2
_NOISE_SAMPLES = 1 << 20
_PAGE_SAMPLES = 1 << 16

_STATION = Link("wide-fm", STATION_RATE_HZ, 150e3, lambda rng, _: fm_station(rng, "DEMO FM", _STATION_S))
_THERMOMETER = Remote(250e-6, ((1, 3), (3, 1)), (1, 0, 1, 1, 0, 0, 1, 0, 1, 0, 0, 1), 31).link()
_JAMMER = Link("linear-sweep", 600e3, 300e3, lambda _, count: sweep(np.arange(count) % 120 / 120, 1, 0.5))
_LORA = lora(np.random.default_rng(0), 62.5e3)

# Each clip is made once, from its own seed, and played at each of its start times within the cycle. The bursts'
# periods divide the cycle, so each keeps its beat for ever.
_STEADY = (
    (1, Burst(_STATION, -640e3, 0, _STATION_S, 24)),
    (2, Transmission("qam", 330e3, 110e3, 0, 0.5, 18)),
    (3, Transmission("am", -330e3, 10e3, 0, 2.0, 26)),
)
_BURSTS = (
    (4, Transmission("fsk", -160e3, 60e3, 0, 0.08, 22), np.arange(0.4, 20, 1.25)),
    (5, Transmission("steady-ofdm", 680e3, 240e3, 0, 0.15, 17), np.arange(0.9, 19.5, 2.0)),
    (6, Burst(_THERMOMETER, 90e3, 0, 0.5, 26), np.arange(1.5, 19, 4.0)),
    (7, Burst(_LORA, -450e3, 0, 0.35, 16), np.arange(2.6, 19, 5.0)),
    (8, Burst(_JAMMER, 330e3, 0, 0.5, 27), np.arange(8, 11.5, 0.5)),
    (9, Transmission("rotor", -30e3, 110e3, 0, 0.5, 24), np.arange(14.1, 16.5, 0.5)),
)


class DemoBand:
    """Any stretch of the band, the same whenever and in whatever pieces it is read."""

    sample_rate_hz = float(_RATE_HZ)
    center_hz = 433.92e6

    def __init__(self, seed: int = 0) -> None:
        self._seed = seed
        self._noise = white(np.random.default_rng(seed), _NOISE_SAMPLES) * np.float32(amplitude(_RECEIVER.noise_dbfs))
        steady = [(number, sent, np.arange(0, _CYCLE_S, sent.duration_s)) for number, sent in _STEADY]
        self._clips = [
            (self._clip(number, sent), np.rint(starts_s * _RATE_HZ).astype(int))
            for number, sent, starts_s in (*steady, *_BURSTS)
        ]

    def _clip(self, number: int, sent: Transmission | Burst) -> IQ:
        """A whole number of carrier cycles fits a clip, so one that repeats has no seam."""
        rng = np.random.default_rng([self._seed, number])
        offset_hz = round(sent.offset_hz * sent.duration_s) / sent.duration_s
        if isinstance(sent, Transmission):
            return transmit(rng, replace(sent, offset_hz=offset_hz), _RECEIVER)[0]
        link, count = sent.link, round(sent.duration_s * _RATE_HZ)
        x = resample(link.generate(rng, round(sent.duration_s * link.rate_hz)).astype(np.complex64), count)
        level = amplitude(_RECEIVER.noise_dbfs + sent.snr_db) * np.sqrt(link.bandwidth_hz / _RATE_HZ)
        return x * tone(rng, count, offset_hz / _RATE_HZ) * np.float32(level)

    def _page(self, number: int) -> IQ:
        """Two stretches of a noise table at random places, summed: fresh enough, and far cheaper than drawing it."""
        a, b = np.random.default_rng([self._seed, 0, number]).integers(_NOISE_SAMPLES - _PAGE_SAMPLES, size=2)
        x: Array = (self._noise[a : a + _PAGE_SAMPLES] + self._noise[b : b + _PAGE_SAMPLES][::-1]) * np.float32(
            np.sqrt(0.5)
        )
        first = number * _PAGE_SAMPLES % (_CYCLE_S * _RATE_HZ)
        for clip, starts in self._clips:
            starts = np.concatenate((starts, starts + _CYCLE_S * _RATE_HZ)) - first
            for start in starts[(starts < _PAGE_SAMPLES) & (starts + len(clip) > 0)]:
                part = clip[max(0, -start) : _PAGE_SAMPLES - start]
                x[max(0, start) :][: len(part)] += part
        return x

    def read(self, first_sample: int, count: int) -> IQ:
        page, skip = divmod(first_sample, _PAGE_SAMPLES)
        pages = [self._page(page + n) for n in range((skip + count - 1) // _PAGE_SAMPLES + 1)]
        return np.concatenate(pages or [self._noise[:0]])[skip : skip + count]
