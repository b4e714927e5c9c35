"""One emission's samples, from which each measurement cuts the band, the rate and the length that it needs."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
from scipy import fft

from models.core.arrays import IQ
from models.dsp import decimation
from models.measure.series import TINY, power_of

# A cut's filter is flat over this share of its width.
_FLAT_SHARE = 0.8
# Where thinning out costs more than the rest, it keeps a band this many times the emission's, to serve later cuts too.
_COSTLY_FACTOR, _THINNED_WIDTHS = 32, 3.0
_FADE_SAMPLES = 8
_MOST_PROBES, _PROBE_BINS, _MOST_PROBED_SAMPLES = 512, 4, 1 << 18
_BUSY_SHARE = 0.7
# What a cut and the work on it cost, in samples of a cut: for the call, for each sample that is only thinned
# out, and for each unit of the thinning filter's length.
_CALL_WORK, _THINNING_WORK, _FILTER_WORK = 6000, 1 / 30, 6


@dataclass(frozen=True)
class Baseband:
    """Samples with a mean power of 1, centred on the emission.

    Attributes:
        span_hz: The rate of the samples that they were cut from.
        is_whole: They cover all of the excerpt.
    """

    samples: IQ
    rate_hz: float
    span_hz: float
    is_whole: bool


class _Thinned(NamedTuple):
    """One in `factor` of the samples from `start` to `stop`. The band lies at an alias of its frequency."""

    samples: IQ
    start: int
    stop: int
    factor: int


class Excerpt:
    """A stretch of wideband samples, and the band of the emission in it.

    Attributes:
        work: What the cuts so far have cost, in samples. It follows from their sizes alone.
    """

    def __init__(
        self,
        read: Callable[[int, int], IQ],
        count: int,
        sample_rate_hz: float,
        offset_hz: float,
        bandwidth_hz: float,
        *,
        has_pauses: bool = True,
        prefers_latest: bool = False,
    ) -> None:
        """
        Args:
            read: Gives a range of the `count` samples.
            has_pauses: A cut that is shorter than the excerpt must first find where the emission is on.
            prefers_latest: Such a cut is taken as late as it can be, and otherwise as early.
        """
        self.sample_rate_hz, self.offset_hz, self.bandwidth_hz = sample_rate_hz, offset_hz, bandwidth_hz
        self.duration_s, self.work = count / sample_rate_hz, 0.0
        self._read, self._count = read, count
        self._has_pauses, self._prefers_latest = has_pauses, prefers_latest
        self._thinned: _Thinned | None = None
        self._cuts: dict[tuple[float, float, int, int], Baseband] = {}

    @classmethod
    def of(cls, samples: IQ, sample_rate_hz: float, offset_hz: float, bandwidth_hz: float) -> Self:
        return cls(lambda start, stop: samples[start:stop], len(samples), sample_rate_hz, offset_hz, bandwidth_hz)

    def cut(self, rate_hz: float, width_hz: float, most_s: float, *, from_start: bool = False) -> Baseband:
        """The band of `width_hz` around the emission, resampled to `rate_hz`, for at most `most_s`."""
        length = min(self._count, math.ceil(most_s * self.sample_rate_hz))
        start = 0 if from_start else self._busiest(length)
        key = (rate_hz, min(width_hz, rate_hz), start, start + length)
        if key not in self._cuts:
            self._cuts[key] = self._resampled(*key)
        return self._cuts[key]

    def _thin(self, start: int, stop: int, width_hz: float) -> _Thinned:
        def most_factor(width_hz: float) -> int:
            return int(
                fft.prev_fast_len(max(1, int(decimation.CLEAN_SHARE * self.sample_rate_hz / width_hz)), real=True)
            )

        kept = self._thinned
        if not (kept and kept.start <= start and stop <= kept.stop and kept.factor <= most_factor(width_hz)):
            if (factor := most_factor(width_hz)) > _COSTLY_FACTOR:
                factor = most_factor(max(width_hz, _THINNED_WIDTHS * self.bandwidth_hz))
            if factor == 1 or stop - start < 64 * factor:
                return _Thinned(self._read(start, stop), start, stop, 1)
            samples = decimation.decimate(self._read, start, stop, self.offset_hz / self.sample_rate_hz, factor)
            kept = self._thinned = _Thinned(samples, start, stop, factor)
            self.work += (stop - start) * _THINNING_WORK + factor * _FILTER_WORK
        first, last = ((each - kept.start) // kept.factor for each in (start, stop))
        return _Thinned(kept.samples[first:last], start, stop, kept.factor)

    def _resampled(self, rate_hz: float, width_hz: float, start: int, stop: int) -> Baseband:
        samples, _, _, factor = self._thin(start, stop, width_hz)
        old_rate_hz = self.sample_rate_hz / factor
        # The two transforms' sizes stand in the ratio of the rates.
        ratio = Fraction(rate_hz / old_rate_hz).limit_denominator(max(2048, math.ceil(old_rate_hz / rate_hz)))
        multiple = fft.next_fast_len(len(samples) // ratio.denominator + 1)
        size, new_size = ratio.denominator * multiple, ratio.numerator * multiple
        padded = np.zeros(size, np.complex64)
        padded[: len(samples)] = samples
        # Cut off square, a strong neighbour would click across the band.
        if fade := min(round(_FADE_SAMPLES * old_rate_hz / width_hz), len(samples) // 16):
            ramp = np.sin(np.linspace(0, np.pi / 2, fade, dtype=np.float32)) ** 2
            padded[:fade] *= ramp
            padded[len(samples) - fade : len(samples)] *= ramp[::-1]
        spectrum = fft.fft(padded, norm="forward", overwrite_x=True)

        bin_hz = old_rate_hz / size
        middle, edge = round(self.offset_hz / bin_hz), width_hz / 2 / bin_hz
        reach, span = min(int(edge), (new_size - 1) // 2), (size * factor - 1) // 2
        steps = np.arange(max(-reach, -span - middle), min(reach, span - middle) + 1)
        gain = np.minimum((1 - np.abs(steps).astype(np.float32) / edge) / (1 - _FLAT_SHARE), 1)
        kept = np.zeros(new_size, np.complex64)
        kept[steps] = spectrum.take(steps + middle % size, mode="wrap") * gain
        out = fft.ifft(kept, norm="forward", overwrite_x=True)[: max(1, int(len(samples) * ratio))]
        out /= np.float32(max(float(np.abs(out).max()), TINY))
        out /= np.float32(max(float(np.linalg.norm(out)) / len(out) ** 0.5, TINY))
        self.work += _CALL_WORK + size / 4 + new_size
        return Baseband(out, float(old_rate_hz * ratio), self.sample_rate_hz, stop - start == self._count)

    @cached_property
    def _probes(self) -> tuple[int, float, IQ]:
        """The emission's power at even steps through the excerpt: the first sample, the step, and the powers."""
        length = min(self._count, round(_MOST_PROBED_SAMPLES * self.sample_rate_hz / self.bandwidth_hz / 4))
        start = self._count - length if self._prefers_latest else 0
        samples, _, _, factor = self._thin(start, start + length, self.bandwidth_hz)
        rate_hz = self.sample_rate_hz / factor
        bins = min(len(samples), max(32, 2 ** math.ceil(math.log2(_PROBE_BINS * rate_hz / self.bandwidth_hz))))
        hop = max(bins, len(samples) // _MOST_PROBES)
        frames = np.lib.stride_tricks.sliding_window_view(samples, bins)[::hop] * np.hanning(bins).astype(np.float32)
        distance_hz = np.abs((fft.fftfreq(bins) - self.offset_hz / rate_hz + 0.5) % 1 - 0.5) * rate_hz
        self.work += _CALL_WORK + frames.size / 4
        return start, hop * factor, power_of(fft.fft(frames)) @ (distance_hz <= self.bandwidth_hz / 2)

    def _busiest(self, length: int) -> int:
        """Where a stretch of this length starts that holds about as much of the emission as any."""
        spare = self._count - length
        if not (spare and self._has_pauses):
            return spare if self._prefers_latest else 0
        first, step, powers = self._probes
        # By amplitude, so that one crash of static does not outweigh a whole packet.
        sums = np.convolve(np.sqrt(powers), np.ones(min(len(powers), max(1, round(length / step)))), "valid")
        busy = np.flatnonzero(sums >= sums.min() + _BUSY_SHARE * np.ptp(sums) - 0.1 * sums.min())
        # The first such stretch ends inside a burst, so go on to where it holds most, and leave room for a preamble.
        near = busy[busy >= busy[-1] - length / step] if self._prefers_latest else busy[busy <= busy[0] + length / step]
        best = near[np.argmax(sums[near] >= 0.95 * sums[near].max())]
        return int(np.clip(first + (best - 1) * step, 0, spare))
