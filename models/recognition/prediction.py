"""What a recogniser says of one cut-out."""

from dataclasses import dataclass

from models.core.arrays import Array


@dataclass(frozen=True)
class Prediction:
    """
    Attributes:
        classes: The built-in ones in their order, and then any that a user has trained.
        probabilities: Over the classes, supposing that it is one of them.
        novelty: The share of known validation examples, of like SNR and length, that look more familiar.
        paper_score: The predicted class's forest score, or HCPL's prototype score.
    """

    classes: tuple[str, ...]
    probabilities: Array
    novelty: float
    paper_score: float

    @property
    def nearest(self) -> str:
        return self.classes[int(self.probabilities.argmax())]

    def probability_of(self, *labels: str) -> float:
        return float(sum(self.probabilities[self.classes.index(label)] for label in labels))


@dataclass(frozen=True)
class Predictions:
    """Both recognisers' predictions, and the features of the cut-out that they were given.

    `crowding` is the probability that the cut-out holds several transmitters side by side. It is 0.5 from a model
    that cannot tell.
    """

    waveform: Prediction
    jamming: Prediction
    features: Array
    crowding: float
