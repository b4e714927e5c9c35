"""One recogniser on a batch of the user's own IQ windows, with no detector before it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from models.core.arrays import IQ, Array
from models.core.labels import UNKNOWN
from models.dsp.boxed import WHOLE_BAND, Boxed
from models.dsp.cutout import LEAST_SAMPLES, CutOut
from models.recognition.recognisers import Recognisers
from monitor.core.errors import InputError
from monitor.schema.settings import Settings

_BATCH_WINDOWS, _BATCH_SAMPLES = 32, 1 << 20
# A band narrower than this, divided by the window's length, would leave a cut-out of under `LEAST_SAMPLES`.
_LEAST_CYCLES = 17.5
_FORMS = "Give complex [windows, samples], real [windows, 2, samples] or [windows, samples, 2], or a list of windows."


@dataclass(frozen=True)
class Recognition:
    """Every array but `classes` has one row for each window, in their order.

    Attributes:
        classes: [classes]: the names of the columns of `probabilities`.
        probabilities: [windows, classes], supposing that the window is of one of them.
        labels: The likeliest class, or `unknown` where the novelty is above the threshold.
        novelty: The share of known validation examples, of like SNR and length, that look more familiar.
        paper_score: The isolation forest's score of a waveform, or the prototype score of a jammer.
        features: [windows, features], which are the same for both recognisers.
        band: [windows, 2]: the edges of what was cut out, in cycles per sample.
        snr_db: Within that band.
    """

    classes: Array
    probabilities: Array
    labels: Array
    novelty: Array
    paper_score: Array
    features: Array
    band: Array
    snr_db: Array


def class_names(recognisers: Recognisers, recogniser: str) -> tuple[str, ...]:
    """Those of the `waveform` or the `jamming` recogniser, in the order of its probabilities."""
    if recogniser not in ("waveform", "jamming"):
        raise InputError(f"There is no recogniser {recogniser!r}. Give 'waveform' or 'jamming'.")
    return (recognisers.waveform if recogniser == "waveform" else recognisers.jamming).classes


def recognise_windows(
    windows: Array | Sequence[ArrayLike],
    recognisers: Recognisers,
    recogniser: str = "waveform",
    *,
    band: ArrayLike | None = None,
    snr_db: ArrayLike | None = None,
    novelty_threshold: float | None = None,
) -> Recognition:
    """Cut the one signal out of each window, as the monitor would, and recognise it.

    Args:
        windows: Complex [windows, samples], real [windows, 2, samples] or [windows, samples, 2], or a list of windows
            of any lengths. Each has at least 128 samples, at any level. They are read one at a time.
        band: The signal's edges in cycles per sample, for all or as [windows, 2]. By default, they are measured.
        snr_db: Within the band, for all or as [windows]. By default, it is measured.

    Raises:
        InputError: An argument is wrong. If a window is, the text gives its index.
    """
    classes, count = np.array(class_names(recognisers, recogniser)), _count(windows)
    threshold = Settings().novelty_threshold if novelty_threshold is None else novelty_threshold
    if not 0 <= threshold <= 1:
        raise InputError(f"novelty_threshold is {threshold}. Give a share from 0 to 1.")
    bands, snrs_db = _for_each("band", band, (count, 2)), _for_each("snr_db", snr_db, (count,))
    if len(wrong := np.flatnonzero((bands[:, 0] >= bands[:, 1]) | (np.abs(bands) > 0.5).any(axis=1))):
        raise InputError(
            f"The band of window {wrong[0]} is {bands[wrong[0]].tolist()}. "
            "Give its lower and then its upper edge in cycles per sample, from -0.5 to 0.5."
        )

    columns: list[Array] = []
    done = 0
    for batch in _batches(_cut_outs(windows, bands, snrs_db)):
        for predictions in recognisers.classify(batch):
            own = getattr(predictions, recogniser)
            row = (own.probabilities, own.novelty, own.paper_score, predictions.features)
            columns = columns or [np.empty((count, *np.shape(each)), np.asarray(each).dtype) for each in row]
            for column, value in zip(columns, row, strict=True):
                column[done] = value
            done += 1
    probabilities, novelty, paper_score, features = columns
    labels = np.where(novelty > threshold, UNKNOWN, classes[probabilities.argmax(axis=1)])
    return Recognition(classes, probabilities, labels, novelty, paper_score, features, bands, snrs_db)


def _count(windows: Any) -> int:
    shape = getattr(windows, "shape", None)
    if shape is not None and len(shape) not in (2, 3) and not (len(shape) == 1 and windows.dtype == object):
        raise InputError(f"The windows have shape {tuple(shape)}. {_FORMS} For one window, give [x].")
    if shape is None and not isinstance(windows, Sequence):
        raise InputError(f"The windows are a {type(windows).__name__}. {_FORMS}")
    if not len(windows):
        raise InputError("There are no windows. Give at least one.")
    return len(windows)


def _for_each(name: str, given: ArrayLike | None, shape: tuple[int, ...]) -> Array:
    """NaN where it is to be measured."""
    if given is None:
        return np.full(shape, np.nan)
    try:
        values = np.broadcast_to(np.asarray(given, float), shape).copy()
    except (ValueError, TypeError):
        raise InputError(f"{name} does not fit {shape[0]} window(s). Give one for all, or shape {shape}.") from None
    if len(wrong := np.argwhere(~np.isfinite(values))):
        raise InputError(f"The {name} of window {wrong[0, 0]} is not finite. Give numbers, or leave {name} out.")
    return values


def _as_iq(window: ArrayLike, index: int) -> IQ:
    """With a peak of 1, so that no level overflows or vanishes in single precision."""
    try:
        array = np.asarray(window)
    except ValueError:
        raise InputError(f"Window {index} has rows of unequal length. {_FORMS}") from None
    if array.ndim == 1 and array.dtype.kind == "c":
        pairs = np.stack((array.real, array.imag), axis=1)
    elif array.ndim == 2 and array.dtype.kind in "fi" and 2 in array.shape:
        pairs = array if array.shape[1] == 2 else array.T
    else:
        raise InputError(f"Window {index} has shape {array.shape} and type {array.dtype}. {_FORMS}")
    if len(pairs) < LEAST_SAMPLES:
        raise InputError(f"Window {index} has {len(pairs)} samples. Give at least {LEAST_SAMPLES}.")
    pairs = pairs.astype(float, order="C")
    if not np.isfinite(peak := np.abs(pairs).max()):
        first = np.argwhere(~np.isfinite(pairs))[0, 0]
        raise InputError(f"Window {index} is NaN or infinite at sample {first}. Mend it, or leave the window out.")
    if not peak:
        raise InputError(f"Window {index} is all zeros, so there is nothing to recognise. Leave it out.")
    return (pairs / peak).astype(np.float32).view(np.complex64).ravel()


def _cut_outs(windows: Array | Sequence[ArrayLike], bands: Array, snrs_db: Array) -> Iterator[CutOut]:
    """It writes into `bands` and `snrs_db` what it has used."""
    for index in range(len(bands)):
        samples = _as_iq(windows[index], index)
        least_width, is_stated = _LEAST_CYCLES / len(samples), not np.isnan(bands[index, 0])
        low, high = bands[index].tolist() if is_stated else WHOLE_BAND
        boxed = (Boxed if is_stated else Boxed.within)(samples, low, high, least_width)
        bands[index] = band = boxed.band(as_drawn=is_stated)
        if np.isnan(snrs_db[index]):
            snrs_db[index] = boxed.snr_db(band)
        yield boxed.cut_out(band, float(snrs_db[index]))


def _batches(cut_outs: Iterator[CutOut]) -> Iterator[list[CutOut]]:
    batch: list[CutOut] = []
    for cut in cut_outs:
        batch.append(cut)
        if len(batch) == _BATCH_WINDOWS or sum(len(each.samples) for each in batch) >= _BATCH_SAMPLES:
            yield batch
            batch = []
    yield batch
