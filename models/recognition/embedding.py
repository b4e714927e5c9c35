"""How alike two cut-outs are, whatever their level, offset and length. It groups unknowns and finds taught classes.

The features are projected on the directions in which transmitters differ most from each other, and one transmitter
least from itself. Distance = 1 - cosine. It shares nothing with the recognisers, and needs no torch.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from models.core.arrays import IQ, Array
from models.recognition import modelfile

SHIPPED = Path(__file__).parents[1] / "weights" / "likeness.safetensors"

_MOST_DEVIATIONS = 5.0
# The share of all known signals that lie within a class's reach, for emissions called known and called unknown.
_KNOWN_SHARE, _UNKNOWN_SHARE = 0.01, 0.025
_KNOWN_REACH = 0.68
# A known signal must be this much nearer to an example than to its sixth neighbour among the known.
_NEARER, _NEIGHBOUR = 0.75, 5
# The 99% band of keyed signals moves with the SNR by up to this factor.
_WIDTH_SLACK = np.log(1.7)


def unit_rows(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-9))


def standardised(feature_batch: Array, mean: Array, scale: Array) -> Array:
    return np.clip((np.nan_to_num(feature_batch) - mean) / scale, -_MOST_DEVIATIONS, _MOST_DEVIATIONS)


@dataclass(frozen=True)
class Metric:
    """
    Attributes:
        reach: The distance within which two unknown signals are taken for one kind.
        crowd: The vectors of many transmitters of the known classes.
    """

    mean: Array
    scale: Array
    directions: Array
    reach: Array
    crowd: Array

    @property
    def size(self) -> int:
        return int(self.directions.shape[1])

    def embed(self, feature_batch: Array) -> Array:
        """Unit vectors, for the features of one cut-out or of many."""
        return unit_rows(standardised(feature_batch, self.mean, self.scale) @ self.directions)


@cache
def shipped() -> Metric:
    return modelfile.unpack("metric", Metric, modelfile.read(SHIPPED)[0])


@cache
def fingerprint() -> str:
    """Stored vectors carry this. Those with another are made again from their samples."""
    return hashlib.sha256(SHIPPED.read_bytes()).hexdigest()[:16]


def example_vectors(samples: IQ) -> Array:
    """For both orientations: noise decides which way up a symmetric signal is cut out."""
    from models.recognition import features

    return shipped().embed(np.stack([features.extract(samples), features.extract(samples.conj())]))


class Pattern:
    """A taught class: all that lies near one of its examples.

    Its reach stops short of the known signals around it. So it is wide for a strange kind, and narrow for one
    doorbell among all the other `ook` transmitters.
    """

    def __init__(self, vectors: Sequence[Array], bandwidths_hz: Sequence[float]) -> None:
        metric = shipped()
        self._vectors, self._bandwidths_hz = np.concatenate(vectors), np.array(bandwidths_hz)
        crowd = 1 - (metric.crowd @ self._vectors.T).max(axis=1)
        known, unknown = np.maximum(np.quantile(crowd, (_KNOWN_SHARE, _UNKNOWN_SHARE)), 1e-3)
        self._known_reach = min(float(known), _KNOWN_REACH * float(metric.reach))
        self._unknown_reach = min(float(unknown), float(metric.reach))

    def distance(self, vector: Array, bandwidth_hz: float, is_unknown: bool) -> float | None:
        """To the nearest example, or None if it is out of reach.

        A signal that the recognisers know must also be more like the example than like others of its class, and about
        as wide, which the features cannot tell.
        """
        distance = 1 - float((self._vectors @ vector).max())
        if is_unknown:
            return distance if distance <= self._unknown_reach else None
        if (
            distance > self._known_reach
            or np.abs(np.log(max(bandwidth_hz, 1) / self._bandwidths_hz)).min() > _WIDTH_SLACK
        ):
            return None
        usual = np.partition(1 - shipped().crowd @ vector, _NEIGHBOUR)[_NEIGHBOUR]
        return distance if distance <= _NEARER * usual else None
