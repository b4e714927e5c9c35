"""A receiver for one channel: IQ samples in, sound out."""

import math

import numpy as np
from numpy.typing import NDArray

from models.audio.channel import AUDIO_RATE_HZ, Channel
from models.audio.streams import Agc, Downconverter, Fir, LowPass, Resampler, phasor
from models.core.arrays import IQ, Array

Sound = NDArray[np.float32]
"""Mono, at `AUDIO_RATE_HZ`, within -1 to 1."""

_FRAME_S = 0.02
# The channel filter's skirt, and the furthest that it follows a drifting carrier, in half-widths of the channel.
_SKIRT, _PULL = 0.2, 0.5
_LEAST_SKIRT_HZ, _LEAST_WIDTH_HZ = 150.0, 8e3
_FOLLOWING_S = 0.3
# Broadcast sound ends at 15 kHz, short of the stereo pilot at 19 kHz.
_MOST_AUDIO_HZ = {"wfm": 15e3, "nfm": 10e3, "am": 10e3}
_VOICE_HZ = 4e3
_LOW_CUT_HZ = {"wfm": 20.0, "nfm": 100.0, "am": 60.0, "usb": 50.0, "lsb": 50.0, "cw": 50.0}
_REFERENCE_HZ = 1e3
_USUAL_DEPTH = 0.6


class Demodulator:
    """Works in frames of 20 ms, so the sizes of the pieces that it is fed do not change the sound.

    The sound keeps step with the samples: once `finish` is called, the two are equally long.
    """

    def __init__(self, rate_hz: float, channel: Channel) -> None:
        self.channel, half_hz = channel, channel.half_hz
        self._has_bfo = channel.mode in ("usb", "lsb", "cw")
        stop_hz = half_hz + max(_SKIRT * half_hz, _LEAST_SKIRT_HZ)
        self._pull_hz = _PULL * half_hz if channel.mode in ("nfm", "am") else 0.0
        self._down = Downconverter(rate_hz, channel.middle_hz, max(2 * (stop_hz + self._pull_hz), _LEAST_WIDTH_HZ))
        self._input_rate_hz, self._rate_hz = rate_hz, self._down.rate_hz
        self._frame = max(round(_FRAME_S * self._rate_hz), 1)
        self._channel_filter = LowPass(self._rate_hz, half_hz, stop_hz, self._frame)
        audio_hz = _audio_width_hz(channel)
        self._audio_filter = LowPass(self._rate_hz, audio_hz, 1.2 * audio_hz, self._frame)
        self._resampler = Resampler(self._rate_hz, AUDIO_RATE_HZ)
        self._tone_filter: Fir | None = None
        self._agc = Agc(*_peaks(channel), self._frame / self._rate_hz)
        self._waiting = np.empty(0, np.complex64)
        self._last = np.zeros(1, np.complex64)
        self._detected = 0
        self._drift_hz = self._mixer_cycles = 0.0
        self._delay_s = self._channel_filter.delay_s + (0 if self._has_bfo else self._audio_filter.delay_s)
        self._fed, self._made = 0, -round(self._delay_s * AUDIO_RATE_HZ)

    def feed(self, samples: IQ) -> Sound:
        self._fed += len(samples)
        return self._frames(self._down.feed(samples))

    def finish(self) -> Sound:
        """The sound that the filters still hold."""
        owed = round(self._fed / self._input_rate_hz * AUDIO_RATE_HZ) - max(self._made, 0)
        silence = np.zeros(math.ceil(self._delay_s * self._rate_hz) + self._frame + 32, np.complex64)
        return self._frames(silence)[:owed]

    def _frames(self, samples: IQ) -> Sound:
        samples = np.concatenate((self._waiting, samples))
        whole = len(samples) // self._frame * self._frame
        self._waiting = samples[whole:]
        frames = [self._hear(frame) for frame in samples[:whole].reshape(-1, self._frame)]
        return np.concatenate([np.empty(0), *frames], dtype=np.float32)

    def _hear(self, frame: IQ) -> Array:
        if self._has_bfo:
            baseband = self._resampler.feed(self._channel_filter.feed(frame))
            beat = (self.channel.middle_hz - self.channel.carrier_hz) / AUDIO_RATE_HZ
            sound = (baseband * phasor((self._made + np.arange(len(baseband))) * beat)).real
        else:
            sound = self._resampler.feed(self._audio_filter.feed(self._detect(frame))).real
        early, self._made = max(-self._made, 0), self._made + len(sound)
        if not len(sound := sound[early:]):
            return sound
        if self._tone_filter is None:
            # As if the carrier had always been on, or its start would thump.
            longest = math.ceil((self._frame + 1) / self._rate_hz * AUDIO_RATE_HZ) + 1
            self._tone_filter = Fir(_tone_taps(self.channel), longest, sound.mean())
        # The carrier of AM shows its strength also in a pause.
        carrier = float(sound.mean()) if self.channel.mode == "am" else 0.0
        return self._agc.feed(self._tone_filter.feed(sound).real, _USUAL_DEPTH * carrier)

    def _detect(self, frame: IQ) -> Array:
        """The envelope, or the frequency in Hz. It also keeps the filter centred on the carrier."""
        if self._pull_hz:
            step = self._drift_hz / self._rate_hz
            frame = frame * phasor(-self._mixer_cycles - step * np.arange(len(frame)))
            self._mixer_cycles = (self._mixer_cycles + step * len(frame)) % 1
        band = self._channel_filter.feed(frame)
        turns = band * np.concatenate((self._last, band[:-1])).conj()
        self._last, to_hz = band[-1:], self._rate_hz / (2 * np.pi)
        error_hz = float(np.angle(turns.sum())) * to_hz
        drift_hz = self._drift_hz + error_hz * _FRAME_S / _FOLLOWING_S
        self._drift_hz = min(max(drift_hz, -self._pull_hz), self._pull_hz)
        if self.channel.mode == "am":
            return np.abs(band)
        # Before the first sample and after the last, the filter only rings, which a discriminator would turn to clicks.
        first = round(self._channel_filter.delay_s * self._rate_hz) - self._detected
        self._detected += len(band)
        turns[: max(first + 1, 0)] = 1
        turns[max(first + int(self._fed / self._input_rate_hz * self._rate_hz), 0) :] = 1
        return np.angle(turns) * to_hz


def _audio_width_hz(channel: Channel) -> float:
    """Of AM and FM. A wide channel in a narrowband mode carries data, which gets more than a voice's band."""
    needed_hz = channel.half_hz if channel.mode == "am" else channel.half_hz / 3
    return min(max(needed_hz, _VOICE_HZ), _MOST_AUDIO_HZ.get(channel.mode, _VOICE_HZ))


def _tone_taps(channel: Channel) -> Array:
    """Take out the carrier's DC, and undo FM's pre-emphasis with a gain of 1 at 1 kHz."""
    high_pass = -_decay(1 / (2 * np.pi * _LOW_CUT_HZ[channel.mode]))
    high_pass[0] += 1
    if not channel.deemphasis_s:
        return high_pass
    # The zero makes up for the pole's images, which would lift 15 kHz by 1.4 dB.
    low_pass = np.convolve(_decay(channel.deemphasis_s), [1, 0.13])
    gain = abs(low_pass @ phasor(np.arange(len(low_pass)) * _REFERENCE_HZ / AUDIO_RATE_HZ))
    return np.convolve(high_pass, low_pass / gain)


def _decay(time_constant_s: float) -> Array:
    """The impulse response of one pole, until it is 80 dB down. Its sum is 1."""
    length = time_constant_s * AUDIO_RATE_HZ
    taps = np.exp(-np.arange(math.ceil(9.2 * length)) / length)
    return taps / taps.sum()


def _peaks(channel: Channel) -> tuple[float, float]:
    """The peak of the sound that the AGC expects, and the least that it makes up for.

    The size of FM says nothing about its loudness, so there the AGC only limits.
    """
    if channel.mode in ("nfm", "wfm"):
        return channel.half_hz / 2, channel.half_hz / 2
    expected = channel.amplitude * (_USUAL_DEPTH if channel.mode == "am" else 1.5)
    return expected, expected / 10
