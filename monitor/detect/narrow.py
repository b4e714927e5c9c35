"""Finding signals that are narrower, or closer together, than the bins: one long transform, and the peaks in it."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from scipy import fft, ndimage

from models.core.arrays import IQ, Array
from models.dsp.bands import occupied_bins
from models.dsp.cutout import tapered
from models.dsp.kernels.series import prominent_peaks
from models.dsp.transforms import long_fft

ZOOM = 8
"""So many fine bins make one bin."""

# In fine bins. Anything wider is resolved by the ordinary ones.
_WIDEST, _SURROUNDINGS = 6 * ZOOM, 24 * ZOOM
_LEAST_PROMINENCE_DB, _PROMINENCE_DEVIATIONS = 4.0, 6.5
_SKIRT = 10 ** (-25 / 10)
_TONE_SHARE = 0.75
_LEAST_CORRELATION, _CORRELATION_DEVIATIONS = 0.4, 4.0
_COHERENT_SHARE = 0.25
_CALM_NEPERS = 0.7
_LINKED_NEIGHBOURS = 3
_MOST_PEAKS = 1024


@dataclass(frozen=True)
class Peak:
    """Frequencies are in cycles per sample.

    Attributes:
        low, high: Its 99% band.
        power: Its mean over all the samples.
        snr: That, over the power of the noise around it in its band.
        is_modulated: False for a steady tone.
        first, last: The share of the samples that lie before it first comes on, and before it last goes off.
    """

    low: float
    high: float
    power: float
    snr: float
    is_modulated: bool
    first: float
    last: float


class FineSpectrum:
    def __init__(self, samples: IQ, fine_bins: int) -> None:
        """The number of `samples` must be a multiple of `fine_bins`."""
        self._lines = fft.fftshift(long_fft(tapered(samples))) * np.float32(1 / len(samples))
        self._per_bin = len(samples) // fine_bins
        self._calms: dict[tuple[int, int], Array] = {}
        self._line_power = np.square(np.abs(self._lines))
        self.power = self._line_power.reshape(fine_bins, -1).sum(axis=1) + np.float32(1e-30)

    def peaks(self, valid: slice, ignored: Sequence[tuple[float, float]] = ()) -> list[Peak]:
        """Lowest first. Peaks whose envelopes move with or against each other are one: sidebands, or FSK tones.

        `valid` and the `ignored` bands are in fine bins.
        """
        smooth = np.convolve(self.power, np.array([0.25, 0.5, 0.25], np.float32), "same")
        # A fine bin averages `_per_bin` independent powers, and smoothing makes that 2.7 times as many.
        prominence_db = max(_LEAST_PROMINENCE_DB, _PROMINENCE_DEVIATIONS * 4.34 / np.sqrt(2.7 * self._per_bin))
        tops, prominences = prominent_peaks(
            10 * np.log10(smooth[valid], dtype=float), float(prominence_db), _SURROUNDINGS // 2
        )
        if not 0 < len(tops) <= _MOST_PEAKS:
            return []
        tops = tops + valid.start
        valleys = [int(low + smooth[low:high].argmin()) for low, high in pairwise(tops)]
        reaches = []
        for top, first, stop, prominence in zip(
            tops, [valid.start, *valleys], [*valleys, valid.stop], prominences, strict=True
        ):
            if any(low <= top <= high for low, high in ignored):
                continue
            around = smooth[max(valid.start, top - _SURROUNDINGS // 2) : min(valid.stop, top + _SURROUNDINGS // 2)]
            noise = float(np.partition(around, len(around) // 5)[len(around) // 5]) * (1 + 0.5 / np.sqrt(self._per_bin))
            base = float(smooth[top]) / 10 ** (prominence / 10)
            is_low = smooth[first:stop] < max(1.4 * min(noise, 2 * base), 1.2 * base, _SKIRT * smooth[top])
            below, above = np.flatnonzero(is_low[: top - first]), np.flatnonzero(is_low[top - first :])
            reach = slice(first + (below[-1] + 1 if len(below) else 0), top + above[0] if len(above) else stop)
            if 0 < reach.stop - reach.start <= 2 * _WIDEST:
                reaches.append((reach, min(noise, float(smooth[top]) / 2)))
        peaks = [self._measured(reach, noise) for reach, noise in self._linked(reaches) if self._is_independent(reach)]
        return [peak for peak in peaks if (peak.high - peak.low) * len(self.power) <= _WIDEST]

    @cached_property
    def _cells(self) -> Array:
        """The power in each ordinary bin, [bins, instants]."""
        power = np.square(np.abs(fft.ifft(self._lines.reshape(-1, ZOOM * self._per_bin), norm="forward")))
        return (power.reshape(-1, 4) @ np.full(4, 0.25, np.float32)).reshape(len(power), -1)

    @cached_property
    def _total(self) -> Array:
        return self._cells.sum(axis=0)

    def _around(self, reach: slice) -> Array:
        return self._cells[max(0, (reach.start - _SURROUNDINGS) // ZOOM) : (reach.stop + _SURROUNDINGS) // ZOOM]

    def _calm(self, reach: slice, size: int) -> Array:
        """Which of so many instants are clear of the taper, and of lightning and AGC, which move every band at once."""
        if (is_calm := self._calms.get((reach.start, reach.stop))) is None:
            around = self._around(reach)
            noise = _median(around / around.mean(axis=1, keepdims=True)) + 1e-9
            is_calm = self._calms[reach.start, reach.stop] = np.abs(np.log(noise / _median(noise))) < _CALM_NEPERS
            edge = -(-len(is_calm) // 48)
            is_calm[:edge] = is_calm[-edge:] = False
        return is_calm[np.arange(size) * len(is_calm) // size]

    def _is_independent(self, reach: slice) -> bool:
        """False for a line in the spectrum of something stronger, which comes and goes with it or in turn with it."""
        instants = self._cells.shape[1]
        own = self._envelope(reach, instants * (reach.stop - reach.start)).reshape(instants, -1).mean(axis=1)
        itself, is_calm = (
            self._cells[reach.start // ZOOM : -(-reach.stop // ZOOM)].sum(axis=0),
            self._calm(reach, instants),
        )
        for others in (self._around(reach).sum(axis=0) - itself, self._total - itself):
            if others.var() > 0.1 * own.var() and _correlation(own, others, is_calm) > _LEAST_CORRELATION:
                return False
        return True

    def _linked(self, reaches: list[tuple[slice, float]]) -> list[tuple[slice, float]]:
        """Near ones that are one are joined. Far ones are the fine structure of something wide, and are dropped."""
        merged: list[tuple[slice, float]] = []
        dropped = set()
        for number, (reach, noise) in enumerate(reaches):
            own = reach
            for earlier, _ in reaches[max(0, number - _LINKED_NEIGHBOURS) : number]:
                if self._agreement(earlier, own) < _LEAST_CORRELATION:
                    continue
                if own.start - earlier.stop < _WIDEST:
                    while merged and merged[-1][0].stop > earlier.start:
                        reach = slice(merged.pop()[0].start, reach.stop)
                else:
                    weaker, stronger = sorted((earlier, own), key=lambda each: self.power[each].sum())
                    is_lopsided = 10 * self.power[weaker].sum() < self.power[stronger].sum()
                    dropped |= {weaker.start} if is_lopsided else {weaker.start, stronger.start}
            merged.append((reach, noise))
        return [each for each in merged if each[0].start not in dropped]

    def _band(self, reach: slice) -> IQ:
        return self._lines[reach.start * self._per_bin : reach.stop * self._per_bin]

    def _samples(self, reach: slice, size: int) -> IQ:
        return fft.ifft(self._band(reach), size, norm="forward")

    def _envelope(self, reach: slice, size: int) -> Array:
        """The power of a band at `size` instants."""
        return np.square(np.abs(self._samples(reach, size)))

    def _agreement(self, one: slice, other: slice) -> float:
        size = fft.next_fast_len(2 * max(each.stop - each.start for each in (one, other)) * self._per_bin)
        a, b = self._samples(one, size), self._samples(other, size)
        # The lines of a periodic signal wander as one, so the beat between them is purer than either.
        beat = _tone_share(fft.fft(a * b.conj()))
        if beat > _COHERENT_SHARE and beat > 3 * min(_tone_share(self._band(each)) for each in (one, other)):
            return 1.0
        return _correlation(np.abs(a), np.abs(b), self._calm(other, size))

    def _measured(self, reach: slice, noise: float) -> Peak:
        width = reach.stop - reach.start
        excess = self._line_power[reach.start * self._per_bin : reach.stop * self._per_bin] - noise / self._per_bin
        power = max(float(excess.sum()), 1e-30)
        low, high = (reach.start * self._per_bin + edge for edge in occupied_bins(excess))
        envelope = self._envelope(reach, fft.next_fast_len(len(excess)))
        level = ndimage.uniform_filter1d(envelope, max(8, len(envelope) // 32), mode="nearest") - noise * width
        on = np.flatnonzero(level > min(max(0.03 * float(level.max()), noise * width), 0.5 * float(level.max())))
        first, last = (on[0], on[-1] + 1) if len(on) else (0, len(level))
        # Without its strongest tone, a modulated signal still has power, and not in a few more tones.
        size = 1 + round(3 * len(level) / (last - first))
        tone = int(np.convolve(excess, np.ones(size), "same").argmax())
        rest = np.sort(np.delete(excess, np.s_[max(0, tone - size // 2) : tone + size // 2 + 1]))
        is_spread = rest[-max(2, min(len(rest) // 16, 8)) :].sum() < _TONE_SHARE * (
            rest.sum() + len(rest) * noise / self._per_bin
        )
        return Peak(
            low=low / len(self._lines) - 0.5,
            high=high / len(self._lines) - 0.5,
            power=power,
            snr=power / (noise * max((high - low) / self._per_bin, 1)),
            is_modulated=bool(rest.sum() > (1 - _TONE_SHARE) * power and is_spread),
            first=first / len(level),
            last=last / len(level),
        )


def _median(values: Array) -> Array:
    """Along the first axis. For short columns a sort is several times as fast as `np.median`."""
    ranked = np.sort(values, axis=0)
    return (ranked[len(ranked) // 2] + ranked[(len(ranked) - 1) // 2]) / 2


def _tone_share(lines: IQ) -> float:
    power = np.square(np.abs(lines.astype(np.complex128)))
    return float(np.convolve(power, np.ones(3)).max() / (power.sum() + 1e-300))


def _correlation(one: Array, other: Array, is_used: Array) -> float:
    """Its size, or 0 unless that is well beyond chance. Fading, and keying up together, are too slow to count."""
    if is_used.sum() < 8:
        return 0.0
    a, b = (fft.rfft((each - each[is_used].mean()) * is_used)[3:].astype(np.complex128) for each in (one, other))
    scale = float(np.linalg.norm(a) * np.linalg.norm(b)) + 1e-300
    # Bartlett's variance, which allows for envelopes that are slow or periodic.
    by_chance = float(np.sqrt(np.abs(a) ** 2 @ np.abs(b) ** 2 / 2)) / scale
    size = abs(float(np.vdot(a, b).real)) / scale
    return size if size > min(_CORRELATION_DEVIATIONS * by_chance, 0.85) else 0.0
