"""The views of an emission's cut-out that let a person check its label."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from monitor.client.entry import Entry
from monitor.core.stream import Block
from monitor.display import cutout
from monitor.schema.frames import Picture
from monitor.schema.merges import is_sparks

_CLOSE_UP_SAMPLES = 400


@dataclass(frozen=True)
class Views:
    """
    Attributes:
        cutout: The samples, from time 0 and around 0 Hz.
        legible_s: The stretch that the spectrogram opens with.
        envelope: The magnitude of each sample, relative to the largest.
        frequency_hz: The instantaneous frequency at each sample; NaN where the signal is off and it would be noise.
        swing_hz: How far from zero that goes, outliers apart.
        close_up_s: A stretch short enough to show single symbols, where the signal is on.
    """

    cutout: Block
    legible_s: tuple[float, float]
    times_s: NDArray[np.float64]
    envelope: NDArray[np.float32]
    frequency_hz: NDArray[np.float64]
    swing_hz: float
    close_up_s: tuple[float, float]

    def spectrogram(self, start_s: float, stop_s: float, width: int, height: int) -> Picture | None:
        """With no more rows than the view is pixels wide, since scaling a picture down would alias."""
        first, stop = (max(round(each_s * self.cutout.sample_rate_hz), 0) for each_s in (start_s, stop_s))
        return cutout.cutout_picture(self.cutout, (first, stop), max(height, 1), max(width, 1))


def views_of(samples: NDArray[np.complex64], sample_rate_hz: float) -> Views:
    """Needs at least `cutout.SHORTEST` samples."""
    count = len(samples)
    samples = samples / max(float(np.abs(samples).max()), 1e-30)
    on = cutout.is_on(samples)
    turn = np.angle(samples * np.roll(samples, 1).conj())
    turn[0] = turn[1]
    legible, close_up = cutout.legible_stretch(samples), cutout.stretch_on_signal(samples, _CLOSE_UP_SAMPLES)
    return Views(
        cutout=Block(samples, sample_rate_hz),
        legible_s=(legible[0] / sample_rate_hz, legible[1] / sample_rate_hz),
        times_s=np.arange(count) / sample_rate_hz,
        envelope=np.abs(samples),
        frequency_hz=np.where(on, turn * sample_rate_hz / (2 * np.pi), np.nan),
        swing_hz=float(np.quantile(np.abs(turn[on]), 0.95)) * sample_rate_hz / (2 * np.pi) if on.any() else 0.0,
        close_up_s=(close_up[0] / sample_rate_hz, close_up[1] / sample_rate_hz),
    )


def reason(entry: Entry) -> str:
    """Why the emission is shown as it is, in a sentence."""
    waveform, jamming = entry.message.waveform, entry.message.jamming
    if entry.kind == "jamming":
        has_shape = jamming is not None and jamming.label == jamming.nearest
        return "It has a jammer's shape and does harm." if has_shape else "It does harm, with no known jammer's shape."
    if is_sparks(entry.message):
        return "Sparks: brief, wide impulses, with no waveform to judge."
    if waveform is None:
        return "Too weak or too short to judge" + (" so far." if entry.on_air else ".")
    if entry.is_taught:
        return f"It looks like the examples that were taught as {waveform.label}."
    if waveform.label != "unknown":
        return f"It looks like known {waveform.label} signals."
    if jamming is not None and jamming.label != "unknown":
        return f"No known waveform fits. It has the shape of a {jamming.label} jammer."
    return f"Neither recogniser knows it. The nearest waveform is {waveform.nearest}."
