"""The views of an emission's cut-out that let a person check its label."""

from dataclasses import dataclass

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from monitor.client.entry import Entry
from monitor.schema.merges import is_sparks

SHORTEST = 16

_COLUMNS = 400
_CLOSE_UP_SAMPLES = 400


@dataclass(frozen=True)
class Views:
    """
    Attributes:
        spectrogram_db: [frequency, time], relative to its own peak, over the cut-out's whole rate and length.
        envelope: The magnitude of each sample, relative to the largest.
        frequency_hz: The instantaneous frequency at each sample; NaN where the signal is off and it would be noise.
        swing_hz: How far from zero that goes, outliers apart.
        close_up_s: A stretch short enough to show single symbols, where the signal is on.
    """

    times_s: NDArray[np.float64]
    spectrogram_db: NDArray[np.float32]
    envelope: NDArray[np.float32]
    frequency_hz: NDArray[np.float64]
    swing_hz: float
    close_up_s: tuple[float, float]


def views_of(samples: NDArray[np.complex64], sample_rate_hz: float) -> Views:
    """Needs at least `SHORTEST` samples."""
    count = len(samples)
    samples = samples / max(float(np.abs(samples).max()), 1e-30)
    size = int(np.clip(2 ** round(np.log2(count) / 2), SHORTEST, 128))
    hop = max(min(count // _COLUMNS, size // 2), 1)
    power = np.abs(np.fft.fft(sliding_window_view(samples, size)[::hop] * np.hanning(size).astype(np.float32))) ** 2
    power = np.maximum.reduceat(power, np.arange(0, len(power), max(len(power) // _COLUMNS, 1)))
    spectrogram_db = 10 * np.log10(np.fft.fftshift(power, axes=1).T / max(float(power.max()), 1e-30) + 1e-12)

    envelope = np.abs(samples)
    smooth = np.convolve(envelope, np.ones(8) / 8, "same")
    on = smooth > 0.35 * np.quantile(smooth, 0.98)
    turn = np.angle(samples * np.roll(samples, 1).conj())
    turn[0] = turn[1]
    shown = min(_CLOSE_UP_SAMPLES, count)
    first = min(int(np.flatnonzero(on)[on.sum() // 3]) if on.any() else 0, count - shown)
    return Views(
        times_s=np.arange(count) / sample_rate_hz,
        spectrogram_db=spectrogram_db.astype(np.float32),
        envelope=envelope,
        frequency_hz=np.where(on, turn * sample_rate_hz / (2 * np.pi), np.nan),
        swing_hz=float(np.quantile(np.abs(turn[on]), 0.95)) * sample_rate_hz / (2 * np.pi) if on.any() else 0.0,
        close_up_s=(first / sample_rate_hz, (first + shown) / sample_rate_hz),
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
