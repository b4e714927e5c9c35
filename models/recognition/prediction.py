"""What a recogniser says of one cut-out."""

from dataclasses import dataclass

from models.core.arrays import Array


@dataclass(frozen=True)
class Prediction:
    """
    Attributes:
        probabilities: Over the known classes, supposing that it is one of them.
        novelty: The share of known validation examples, of like SNR and length, that look more familiar.
        paper_score: The predicted class's forest score, or HCPL's prototype score.
    """

    probabilities: Array
    novelty: float
    paper_score: float


@dataclass(frozen=True)
class Predictions:
    """Both recognisers' predictions, and the features of the cut-out that they were given.

    `crowding` is the probability that the cut-out holds several transmitters side by side.
    """

    waveform: Prediction
    jamming: Prediction
    features: Array
    crowding: float = 0.0
