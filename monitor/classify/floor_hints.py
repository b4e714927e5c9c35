"""Telling from the recognisers' predictions whether a shape that is there from the first sample is noise floor."""

from typing import TYPE_CHECKING

import numpy as np

from models.core.labels import WAVEFORMS
from models.recognition.prediction import Prediction, Predictions
from monitor.detect.hints import Comb, FloorHint, WideShape

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

# The classes that repeat themselves. An unknown signal's nearest class is often `noise`.
_REPEATING = ("ofdm", "sc-fdma", "lfm", "phase-coded", "noise")
_PLAINLY_NOVEL = 0.998
_MOST_NOISE_PROBABILITY = 0.08
_LEAST_CONFIDENCE, _MOST_NOVELTY = 0.8, 0.995
_CONSTANT_KURTOSIS, _PULSED_KURTOSIS = 1.35, 3.5


def hint_for(shape: WideShape | Comb, recognisers: "Recognisers") -> FloorHint:
    if isinstance(shape, Comb):
        is_signal = _is_one_jammer(shape, recognisers.classify([shape.cut])[0])
    else:
        is_signal = _is_wide_signal(shape, [each.waveform for each in recognisers.classify(shape.cuts)])
    return FloorHint.SIGNAL if is_signal else FloorHint.FLOOR


def _says(prediction: Prediction, label: str) -> bool:
    return bool(prediction.probability_of(label) >= _LEAST_CONFIDENCE and prediction.novelty <= _MOST_NOVELTY)


def _is_one_jammer(comb: Comb, predictions: Predictions) -> bool:
    waveform, jamming = predictions.waveform, predictions.jamming
    return (
        _says(waveform, "lfm")
        or (comb.kurtosis < _CONSTANT_KURTOSIS and waveform.novelty > _MOST_NOVELTY)
        or (comb.kurtosis > _PULSED_KURTOSIS and comb.is_under_floor and _says(jamming, "pulse"))
    )


def _is_wide_signal(shape: WideShape, predictions: list[Prediction]) -> bool:
    """A crowd of narrow signals is not noise either, so a shape that holds one must pass for one known signal."""
    probabilities = np.mean([each.probabilities for each in predictions], axis=0)
    if not (shape.is_odd or predictions[0].classes[int(np.argmax(probabilities))] in _REPEATING):
        return False
    is_novel = bool(np.median([each.novelty for each in predictions]) > _PLAINLY_NOVEL)
    if shape.has_narrow_signals and (is_novel or probabilities.max() < _LEAST_CONFIDENCE):
        return False
    if is_novel and shape.hidden_share < 0.1:
        return True
    return bool(probabilities[WAVEFORMS.index("noise")] < _MOST_NOISE_PROBABILITY)
