"""The demo: an endless band with ordinary signals, then a jammer, then something that no model has seen."""

from dataclasses import replace

import numpy as np

from models.core.arrays import IQ, Array
from models.simulation.basics import amplitude, white
from models.simulation.scene import Receiver, Transmission, transmit

_RATE_HZ = 2_000_000
_RECEIVER = Receiver(_RATE_HZ, noise_dbfs=-42)
_CYCLE_S = 20
_NOISE_SAMPLES = 1 << 20
_PAGE_SAMPLES = 1 << 16

# Each clip is made once, from its own seed, and played at each of its start times within the cycle.
_STEADY = (
    (1, Transmission("wide-fm", -640e3, 150e3, 0, 1.0, 24)),
    (2, Transmission("qam", 330e3, 110e3, 0, 0.5, 18)),
    (3, Transmission("am", -330e3, 10e3, 0, 2.0, 26)),
)
_BURSTS = (
    (4, Transmission("fsk", -160e3, 60e3, 0, 0.08, 22), np.arange(0.4, 20, 1.25)),
    (5, Transmission("steady-ofdm", 680e3, 240e3, 0, 0.15, 17), np.arange(0.9, 19.5, 2.0)),
    (6, Transmission("ook", 90e3, 20e3, 0, 0.5, 22), np.arange(1.5, 19, 4.0)),
    (7, Transmission("lora", -450e3, 62.5e3, 0, 0.35, 16), np.arange(2.6, 19, 5.0)),
    (8, Transmission("linear-sweep", 330e3, 300e3, 0, 0.5, 27), np.arange(8, 11.5, 0.5)),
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

    def _clip(self, number: int, sent: Transmission) -> IQ:
        """A whole number of carrier cycles fits a clip, so one that repeats has no seam."""
        offset_hz = round(sent.offset_hz * sent.duration_s) / sent.duration_s
        return transmit(np.random.default_rng([self._seed, number]), replace(sent, offset_hz=offset_hz), _RECEIVER)[0]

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
