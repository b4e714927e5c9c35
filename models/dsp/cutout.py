"""Cut one emission out of a capture, so that the models see neither tuning nor sample rate nor level.

The worker and the training set both come through here. Frequencies are in cycles per sample of the capture.
"""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from models.core.arrays import IQ
from models.dsp import decimation
from models.dsp.transforms import fast_size, long_fft, size_near

RATE_PER_WIDTH = 2.0
WINDOW_SAMPLES = 1024
FFT_SAMPLES = 65536
LEAST_SAMPLES = 128

# The filter is flat to 0.65 widths from the centre and shut at 0.8, which leaves the emission's edges in view.
_FLAT, _SHUT = 0.65, 0.8
_MOST_WIDENING = 4.0
# In widths from the centre, the furthest that a cut-out sees.
MOST_REACH = _SHUT * _MOST_WIDENING


@dataclass(frozen=True)
class CutOut:
    """
    Attributes:
        samples: Mean power 1, the emission centred in about half of the band.
        rate: Samples out per sample in.
        skipped: The samples of the capture that lie before its first, and after its last.
        mirrored: The spectrum was flipped to lean upwards, so that a mirrored capture gives the same cut-out.
        snr_db: In the band that was asked for. Rejection compares like with like.
    """

    samples: IQ
    rate: float
    skipped: int
    mirrored: bool
    snr_db: float

    @property
    def upright(self) -> IQ:
        """The samples with the spectrum as it was on the air."""
        return self.samples.conj() if self.mirrored else self.samples


def fade_samples(count: int) -> int:
    return min(count // 64, 4096)


def tapered(samples: IQ, size: int = 0) -> IQ:
    """A copy that fades in and out, padded to `size`. Cut off square, a neighbour would click across the whole band."""
    out = np.empty(max(size, count := len(samples)), samples.dtype)
    out[:count], out[count:] = samples, 0
    if length := fade_samples(count):
        ramp = np.sin(np.arange(length, dtype=np.float32) * np.float32(np.pi / 2 / max(1, length - 1))) ** 2
        out[:length] *= ramp
        out[count - length : count] *= ramp[::-1]
    return out


def _widened(width: float, count: int) -> float:
    """A short, narrow burst is decimated less, to fill one window."""
    return max(width, min(1.05 * WINDOW_SAMPLES / RATE_PER_WIDTH / count, width * _MOST_WIDENING, 1.0))


class Capture:
    """A stretch of samples, transformed once for any number of cut-outs."""

    def __init__(self, samples: IQ, factor: int = 1, margin: int = 0) -> None:
        """
        Args:
            factor: The `samples` are one in so many of the stretch, filtered so that only one band can be cut out.
            margin: The samples of the stretch that the filter used up at each end.
        """
        self._count, self._factor, self._margin = len(samples), factor, margin
        self._spectrum = long_fft(tapered(samples, fast_size(len(samples))))

    @staticmethod
    def factor_for(width: float, count: int) -> int:
        """The decimation that leaves room for a cut-out of this width from a stretch of `count` samples."""
        return max(1, int(decimation.CLEAN_SHARE / (2 * _SHUT * _widened(width, count))))

    def cut_out(
        self, center: float, width: float, snr_db: float, blocked: Sequence[tuple[float, float]] = ()
    ) -> CutOut:
        """Shift, filter and resample the band of `width` around `center`, silencing the `blocked` bands in it."""
        count, size = self._count * self._factor, len(self._spectrum) * self._factor
        widened = _widened(width, count)
        size_out = size_near(max(16, round(size * widened * RATE_PER_WIDTH)))
        middle = round(center * size)
        reach = min(int(_SHUT * widened * size), (size_out - 1) // 2)
        steps = np.arange(max(-reach, -((size - 1) // 2) - middle), min(reach, (size - 1) // 2 - middle) + 1)
        gain = np.clip((_SHUT - np.abs(steps).astype(np.float32) / (widened * size)) / (_SHUT - _FLAT), 0, 1)
        for low, high in blocked:
            first, last = np.searchsorted(steps, (low * size - middle, high * size - middle))
            gain[first:last] = 0
        kept = self._spectrum.take(steps + middle % len(self._spectrum), mode="wrap") * gain
        sizes = np.abs(kept)
        scale = 1 / max(float(sizes.max(initial=0)), 1e-30)

        # Laid out backwards, so that a forward transform gives the samples.
        spectrum = np.zeros(size_out, np.complex64)
        spectrum[-steps] = kept * scale
        fade = fade_samples(self._count) * self._factor
        first, last = round(fade * size_out / size), round((count - fade) * size_out / size)
        samples = long_fft(spectrum)[first : max(first + 1, last)]
        samples *= max(float(np.vdot(samples, samples).real) / len(samples), 1e-30) ** -0.5
        mirrored = bool(np.dot(np.square(sizes * scale), steps) < 0)
        snr_db -= 10 * float(np.log10(widened / width))
        skipped = self._margin + round(first * size / size_out)
        return CutOut(samples.conj() if mirrored else samples, size_out / size, skipped, mirrored, snr_db)
