"""Chooses the mode and the channel for an emission, as an operator would from its box and its spectrum."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import fft

from models.audio.channel import Channel, Mode
from models.audio.sideband import find_carrier
from models.core.arrays import IQ, Array
from models.dsp.bands import mean_spectrum, occupied_bins

CW_PITCH_HZ = 700.0
TONE_PITCH_HZ = 1000.0
"""Where USB and LSB put a narrow signal that does not show its carrier."""
DEEMPHASIS_S = {"wfm": 50e-6, "nfm": 750e-6}
EXCERPT_WIDTH_HZ = 12e3
"""The width around the box's middle that an `Excerpt` must hold."""

_WIDE_FM_HZ = 60e3
_WIDEST_SSB_HZ, _WIDEST_CW_HZ = 5e3, 500.0
# A box holds 99% of the power, so that of a quiet talker is little more than the carrier.
_LEAST_HALF_HZ = {"wfm": 110e3, "nfm": 7e3, "am": 4e3, "cw": 200.0}
_MOST_HALF_HZ = {"wfm": 150e3, "nfm": 150e3, "am": 150e3, "cw": 450.0}
_HALF_PER_WIDTH = 0.65
_VOICE_HZ = (200.0, 3000.0)
_SPEECH_STARTS_HZ, _CORE_HZ = 250.0, 3200.0
# A suppressed carrier lies up to this far outside the core, or in its outer third where a neighbour has widened it.
_CARRIER_OUTSIDE_HZ = 700.0
_BIN_HZ, _LINE_HZ = 5.0, 25.0
_CARRIER_SHARE = 0.4


@dataclass(frozen=True)
class Excerpt:
    """A few seconds of an emission, with the middle of its box at 0 Hz. It may have no samples.

    Attributes:
        width_hz: That of its box.
        amplitude: Its RMS size.
    """

    samples: IQ
    rate_hz: float
    width_hz: float
    amplitude: float

    @cached_property
    def spectrum(self) -> tuple[Array, Array]:
        """Frequencies within the box, and the power at each."""
        bins = 2 * fft.next_fast_len(max(round(self.rate_hz / _BIN_HZ / 2), 8))
        frequencies_hz = (np.arange(bins) - bins // 2) * self.rate_hz / bins
        power = mean_spectrum(self.samples, bins) if len(self.samples) else np.zeros(bins)
        inside = np.abs(frequencies_hz) <= max(min(self.width_hz, EXCERPT_WIDTH_HZ) / 2, 2 * _LINE_HZ)
        return frequencies_hz[inside], power[inside]

    @cached_property
    def line_hz(self) -> float | None:
        """The frequency of a line that holds much of the power, as a carrier does."""
        frequencies_hz, power = self.spectrum
        near = np.abs(frequencies_hz - frequencies_hz[power.argmax()]) <= _LINE_HZ
        if power[near].sum() <= _CARRIER_SHARE * power.sum():
            return None
        return float(np.average(frequencies_hz[near], weights=power[near]))

    @cached_property
    def core_hz(self) -> tuple[float, float]:
        """The occupied band of the strongest stretch that one voice could fill. A box may also hold splatter."""
        frequencies_hz, power = self.spectrum
        bin_hz = frequencies_hz[1] - frequencies_hz[0]
        bins = min(round(_CORE_HZ / bin_hz), len(power))
        first = int(np.convolve(power, np.ones(bins), "valid").argmax())
        if not power.any():
            return frequencies_hz[0], frequencies_hz[-1]
        low, high = occupied_bins(power[first : first + bins])
        return frequencies_hz[first] + low * bin_hz, frequencies_hz[first] + high * bin_hz

    @cached_property
    def voice_carrier_hz(self) -> float | None:
        """The suppressed carrier, if this is SSB speech."""
        low_hz, high_hz = self.core_hz
        out_hz = np.arange(-(high_hz - low_hz) / 3, _CARRIER_OUTSIDE_HZ, 2.0)
        return find_carrier(
            self.samples, self.rate_hz, self.core_hz, np.concatenate((low_hz - out_hz, high_hz + out_hz))
        )

    def side_of(self, carrier_hz: float) -> int:
        """1 if the core lies above this frequency, and otherwise -1."""
        return 1 if sum(self.core_hz) / 2 > carrier_hz else -1


def choose_mode(waveform: str, excerpt: Excerpt) -> Mode:
    """`waveform` is one of the recogniser's classes."""
    width_hz = excerpt.width_hz
    if waveform == "fm" or (waveform in ("fsk", "lfm") and width_hz > _WIDEST_SSB_HZ):
        return "wfm" if width_hz > _WIDE_FM_HZ else "nfm"
    if waveform == "carrier" or (waveform != "am" and width_hz < _WIDEST_CW_HZ):
        return "cw"
    if excerpt.line_hz is not None and waveform in ("am", "ook"):
        return "cw" if waveform == "ook" and width_hz <= _WIDEST_SSB_HZ else "am"
    if width_hz <= EXCERPT_WIDTH_HZ and (carrier_hz := excerpt.voice_carrier_hz) is not None:
        return "usb" if excerpt.side_of(carrier_hz) > 0 else "lsb"
    if width_hz > _WIDEST_SSB_HZ:
        return "am"
    # Speech is strongest at its low pitches, which lie next to the carrier.
    frequencies_hz, power = excerpt.spectrum
    return "lsb" if waveform == "am" and (frequencies_hz - sum(excerpt.core_hz) / 2) @ power > 0 else "usb"


def choose_channel(
    mode: Mode, waveform: str, excerpt: Excerpt, carrier_hz: float | None = None, deemphasis_s: float | None = None
) -> Channel:
    """Its frequencies, and `carrier_hz`, are relative to the middle of the box. None leaves the choice here."""
    if mode in ("usb", "lsb"):
        side = 1 if mode == "usb" else -1
        carrier_hz = _suppressed_carrier_hz(side, excerpt) if carrier_hz is None else carrier_hz
        reach_hz = max(side * (edge_hz - carrier_hz) for edge_hz in excerpt.core_hz)
        highest_hz = min(max(reach_hz, _VOICE_HZ[1]), _WIDEST_SSB_HZ)
        low_hz, high_hz = sorted((carrier_hz + side * _VOICE_HZ[0], carrier_hz + side * highest_hz))
        return Channel(mode, low_hz, high_hz, carrier_hz, excerpt.amplitude)
    if carrier_hz is None:
        carrier_hz = (excerpt.line_hz or 0.0) if mode in ("am", "cw") else 0.0
    half_hz = min(max(_HALF_PER_WIDTH * excerpt.width_hz, _LEAST_HALF_HZ[mode]), _MOST_HALF_HZ[mode])
    if deemphasis_s is None or mode not in DEEMPHASIS_S:
        # Data is sent without pre-emphasis.
        deemphasis_s = 0.0 if waveform in ("fsk", "lfm") else DEEMPHASIS_S.get(mode, 0.0)
    bfo_hz = carrier_hz - CW_PITCH_HZ if mode == "cw" else carrier_hz
    return Channel(mode, carrier_hz - half_hz, carrier_hz + half_hz, bfo_hz, excerpt.amplitude, deemphasis_s)


def _suppressed_carrier_hz(side: int, excerpt: Excerpt) -> float:
    """`side` is 1 for USB and -1 for LSB."""
    if (line_hz := excerpt.line_hz) is not None:
        return line_hz if _has_sidebands(excerpt, line_hz) else line_hz - side * TONE_PITCH_HZ
    if (carrier_hz := excerpt.voice_carrier_hz) is not None and excerpt.side_of(carrier_hz) == side:
        return carrier_hz
    low_hz, high_hz = excerpt.core_hz
    return (low_hz + high_hz) / 2 - side * max((high_hz - low_hz) / 2 + _SPEECH_STARTS_HZ, TONE_PITCH_HZ)


def _has_sidebands(excerpt: Excerpt, line_hz: float) -> bool:
    """Whether there is sound on both sides of the line, as around the carrier of AM."""
    frequencies_hz, power = excerpt.spectrum
    above_noise = power - np.median(power)
    sides = [above_noise[side * (frequencies_hz - line_hz) > _VOICE_HZ[0]].sum() for side in (-1, 1)]
    return bool(min(sides) > 0.002 * power.sum())
