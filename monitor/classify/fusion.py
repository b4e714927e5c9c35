"""Gathering the recognisers' predictions over an emission's life into its two labels."""

from collections.abc import Sequence

import numpy as np
from scipy import special

from models.core.arrays import Array
from models.core.labels import UNKNOWN
from models.dsp.cutout import FFT_SAMPLES, WINDOW_SAMPLES, CutOut
from models.recognition.prediction import Prediction, Predictions
from monitor.schema.messages import Jamming, Waveform

# Too weak or too short is not unknown.
LEAST_SNR_DB = 6.0
LEAST_SAMPLES_TO_REJECT = WINDOW_SAMPLES

# Speech pauses and idle slots look like a bare carrier or noise, and say little against snapshots that saw more.
_SILENCE_WEIGHT = 0.15
_SILENCES = ("carrier", "noise")
# Old snapshots fade, so that the label of a signal that changes after hours follows it.
_MEMORY = 0.9
_PLAIN_SAMPLES, _PLAIN_CONFIDENCE, _PLAIN_NOVELTY = FFT_SAMPLES // 2, 0.95, 0.95
# A data link shows what it is within a thousand symbols. Speech, pulses and sweeps take longer.
_DATA_LINKS = ("sc", "sc-fdma", "ofdm", "fsk")
_EVIDENT_SAMPLES, _EVIDENT_CONFIDENCE = 6000, 0.98
# A run of rejections begins above the threshold, and is broken only below this. A marginal one counts half.
_STILL_NOVEL, _REJECTIONS_TO_ALERT = 0.97, 2
# One known packet in a hundred looks novel, and a busy band has hundreds a second.
_PACKETS_TO_REJECT, _TYPICAL_NOVELTY = 3, 0.8


def _is_familiar(predictions: Predictions) -> bool:
    waveform = predictions.waveform
    return (
        waveform.novelty < _PLAIN_NOVELTY and waveform.probabilities.max() > 0.8 and waveform.nearest not in _SILENCES
    )


class _Tally:
    def __init__(self) -> None:
        self.classes: tuple[str, ...] = ()
        self._sums = np.zeros(1)
        self.weight = 0.0

    def add(self, prediction: Prediction, weight: float) -> None:
        self.classes = prediction.classes
        deviations = special.ndtri(np.clip(prediction.novelty, 1e-4, 1 - 1e-4))
        self._sums = _MEMORY * self._sums + weight * np.append(
            prediction.probabilities, (deviations, prediction.paper_score)
        )
        self.weight = _MEMORY * self.weight + weight

    @property
    def probabilities(self) -> Array:
        return self._sums[:-2] / self.weight

    def read(self, threshold: float) -> tuple[str, float, float, float, str]:
        """The label, confidence, novelty, the paper's score and the nearest class."""
        nearest = self.classes[int(np.argmax(self.probabilities))]
        novelty = round(float(special.ndtr(self._sums[-2] / self.weight)), 4)
        confidence, paper_score = (
            round(float(self.probabilities.max()), 4),
            round(float(self._sums[-1] / self.weight), 4),
        )
        return UNKNOWN if novelty > threshold else nearest, confidence, novelty, paper_score, nearest


class LabelFusion:
    """It has labels from the first `add` on."""

    def __init__(self, novelty_threshold: float, *, is_train: bool = False) -> None:
        self._wanted = _PACKETS_TO_REJECT if is_train else 1
        self._is_train = is_train
        self._threshold = novelty_threshold
        self._waveform, self._jamming = _Tally(), _Tally()
        self.is_sure = False
        self._samples = 0
        self.crowding = 0.0
        self._rejections = 0.0

    def add(self, predictions: Predictions, cut: CutOut, halves: Sequence[Predictions] = ()) -> None:
        """`halves` are the predictions for the two halves of a cut-out that was rejected."""
        weight = float(np.sqrt(min(len(cut.samples), FFT_SAMPLES) / FFT_SAMPLES))
        is_novel = predictions.waveform.novelty > self._threshold
        silence = 0 if is_novel else predictions.waveform.probability_of(*_SILENCES)
        weight *= 1 - (1 - _SILENCE_WEIGHT) * silence
        # A box that holds two bursts of a known kind, at two levels or frequencies, is strange only as a whole.
        are_known = (
            len(halves) == 2 and all(map(_is_familiar, halves)) and len({each.waveform.nearest for each in halves}) == 1
        )
        for each in halves if are_known else [predictions]:
            self._waveform.add(each.waveform, weight / (1 + are_known))
        witnesses = [each.waveform.novelty > min(self._threshold, _STILL_NOVEL) for each in halves or [predictions]]
        can_reject = cut.snr_db >= LEAST_SNR_DB and len(cut.samples) >= LEAST_SAMPLES_TO_REJECT
        if can_reject:
            strength = (is_novel + (predictions.waveform.novelty > (1 + self._threshold) / 2)) / 2
            self._rejections = self._rejections + len(witnesses) * strength if all(witnesses) else 0
        self._jamming.add(predictions.jamming, weight)
        self.crowding += (predictions.crowding - self.crowding) * weight / self._waveform.weight
        self._samples += len(cut.samples)
        self._wanted -= can_reject
        self.is_sure = self._wanted <= 0
        self.waveform = Waveform(*self._waveform.read(self._threshold if self.is_sure and not self.is_crowded else 1))
        self.jamming = Jamming(*self._jamming.read(self._threshold))

    @property
    def is_crowded(self) -> bool:
        """Its box holds several transmitters. It then has the strongest one's label, and is never unknown."""
        return self.crowding > 0.5

    @property
    def is_rejected(self) -> bool:
        """Both recognisers reject it, and so far two snapshots or halves in a row have been found novel."""
        return self.waveform.label == self.jamming.label == UNKNOWN and self._rejections >= _REJECTIONS_TO_ALERT

    @property
    def is_plain(self) -> bool:
        """It has been seen at length to be an ordinary signal, and another snapshot would say the same."""
        waveform = self.waveform
        is_modulated = waveform.nearest not in _SILENCES
        is_familiar = (
            self.is_sure
            and not self.is_crowded
            and is_modulated
            and waveform.novelty < min(_PLAIN_NOVELTY, self._threshold)
        )
        is_evident = waveform.nearest in _DATA_LINKS and waveform.confidence >= _EVIDENT_CONFIDENCE
        if self._is_train and is_evident and not self.is_crowded:
            # Its packets are alike and whole, so the next would show no more.
            return waveform.novelty < min(_TYPICAL_NOVELTY if self._wanted > 0 else _PLAIN_NOVELTY, self._threshold)
        is_long = self._samples >= (_EVIDENT_SAMPLES if is_evident else _PLAIN_SAMPLES)
        return is_familiar and is_long and waveform.confidence >= _PLAIN_CONFIDENCE

    def probabilities(self) -> tuple[dict[str, float], dict[str, float]]:
        waveform, jamming = (
            dict(zip(t.classes, t.probabilities.tolist(), strict=True)) for t in (self._waveform, self._jamming)
        )
        return waveform, jamming
