"""A band that transmitters are added to one by one, and the scene that a receiver makes of it."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Rng
from models.dsp.bands import occupied_bins
from models.simulation.basics import amplitude, chance, low_pass, power
from models.simulation.scene import Receiver, Truth, receive

# The share of the sample rate over which the receiver's filter is flat to 0.3 dB.
USABLE = 0.8

_NOISE_DBFS = -42.0
# Transforms wrap round, so this share of the duration is made before and after the scene, and then cut off.
_MARGIN = 0.025
# A burst of which the scene holds fewer baseband samples than this has no band to speak of, and is not sent.
_LEAST_SAMPLES = 64


@dataclass(frozen=True)
class Sent(Truth):
    """One transmission: a packet, a slot, a call. `power_dbfs` is its mean from start to stop, before any clipping."""

    transmitter: int


@dataclass(frozen=True, eq=False)
class Scene:
    samples: IQ
    sample_rate_hz: float
    center_hz: float
    truths: list[Sent]

    @property
    def duration_s(self) -> float:
        return len(self.samples) / self.sample_rate_hz


@dataclass(frozen=True)
class Mode:
    """
    Attributes:
        rate_hz: The sample rate of its baseband.
        nominal_hz: Its true width if most of its power can lie in a carrier. Otherwise the 99% band is measured.
        filter_hz: The 3 dB width of the transmitter's filter, for modulations that have none built in.
    """

    kind: str
    waveform: str
    rate_hz: float
    nominal_hz: float | None = None
    filter_hz: float | None = None

    def count(self, duration_s: float) -> int:
        return round(duration_s * self.rate_hz)


class Band:
    """Transmitters are summed as spectra, so that each costs in proportion to its own width, not the band's.

    A signal that is on throughout starts at `first_s`, before the scene does, and lasts `whole_s`.
    """

    def __init__(self, rng: Rng, sample_rate_hz: float, duration_s: float, center_hz: float) -> None:
        self._rng, self._center_hz = rng, center_hz
        self._count = round(duration_s * sample_rate_hz)
        self._lead = round(_MARGIN * self._count)
        self._spectrum = np.zeros(fft.next_fast_len(self._count + 2 * self._lead), np.complex64)
        self._truths: list[Sent] = []
        self._transmitters = 0
        self.sample_rate_hz, self.duration_s = sample_rate_hz, self._count / sample_rate_hz
        self.first_s, self.whole_s = -self._lead / sample_rate_hz, len(self._spectrum) / sample_rate_hz

    def new_transmitter(self) -> int:
        self._transmitters += 1
        return self._transmitters

    def snr_db(self, power_dbfs: float, bandwidth_hz: float) -> float:
        return float(power_dbfs - _NOISE_DBFS - 10 * np.log10(bandwidth_hz / self.sample_rate_hz))

    def add(
        self,
        mode: Mode,
        bursts: Iterable[tuple[float, IQ]],
        offset_hz: float,
        snr_db: float,
        transmitter: int | None = None,
    ) -> None:
        """Send each (start_s, baseband) on one channel, at `snr_db` in its band. The bursts must not overlap.

        The offset is rounded to 1 / `whole_s`. A transmitter that uses several channels passes its number each time.
        """
        line, spans_s = self._line(mode, bursts)
        if not spans_s:
            return
        spectrum = fft.fftshift(fft.fft(line, norm="forward", overwrite_x=True))
        bins = np.arange(len(line)) - len(line) // 2
        if mode.filter_hz:
            spectrum *= low_pass(mode.filter_hz / 2 * self.whole_s, 24)(bins.astype(np.float32))
        if mode.nominal_hz:
            middle_hz, bandwidth_hz = 0.0, mode.nominal_hz
        else:
            low, high = occupied_bins(spectrum.real**2 + spectrum.imag**2)
            middle_hz, bandwidth_hz = ((low + high) / 2 - len(line) // 2) / self.whole_s, (high - low) / self.whole_s
        power_dbfs = snr_db - self.snr_db(0.0, bandwidth_hz)

        shift, size = round(offset_hz * self.whole_s), len(self._spectrum)
        at = int(bins[0]) + shift + size // 2
        first, stop = max(0, at), min(size, at + len(line))
        self._spectrum[first:stop] += spectrum[first - at : stop - at] * np.float32(amplitude(power_dbfs))
        where = (shift / self.whole_s + middle_hz, bandwidth_hz, power_dbfs, snr_db)
        who = transmitter or self.new_transmitter()
        self._truths += [Sent(mode.kind, mode.waveform, None, start, stop, *where, who) for start, stop in spans_s]

    def _line(self, mode: Mode, bursts: Iterable[tuple[float, IQ]]) -> tuple[IQ, list[tuple[float, float]]]:
        """The channel's baseband over `whole_s`, each burst at power 1 within the scene, and when each is in it."""
        line = np.zeros(mode.count(self.whole_s), np.complex64)
        rate_hz, spans_s = len(line) / self.whole_s, []
        opens, closes = (round((time_s - self.first_s) * rate_hz) for time_s in (0, self.duration_s))
        for start_s, x in bursts:
            at = round((start_s - self.first_s) * rate_hz)
            first, stop = max(at, opens), min(at + len(x), closes)
            if stop - first < _LEAST_SAMPLES:
                continue
            kept = x[max(0, -at) : len(line) - at]
            line[max(0, at) :][: len(kept)] = kept * np.float32(power(x[first - at : stop - at]) ** -0.5)
            spans_s.append(
                (max(0, first / rate_hz + self.first_s), min(self.duration_s, stop / rate_hz + self.first_s))
            )
        return line, spans_s

    def scene(self) -> Scene:
        """With noise, and in half of the scenes each a DC offset and a filter's roll-off."""
        rng = self._rng
        air = fft.ifft(fft.ifftshift(self._spectrum), norm="forward")[self._lead :][: self._count]
        dc_dbfs, edge = -50 if chance(rng, 0.5) else None, 0.47 if chance(rng, 0.5) else None
        samples = receive(rng, air, Receiver(self.sample_rate_hz, _NOISE_DBFS, dc_dbfs, edge))
        truths = sorted(self._truths, key=lambda truth: truth.start_s)
        return Scene(samples, self.sample_rate_hz, self._center_hz, truths)
