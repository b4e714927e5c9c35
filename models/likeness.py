"""How alike two cut-outs are, whatever their level, offset and length. It groups unknowns and finds taught classes.

A small network turns the views into a unit vector. It shares nothing with the recognisers, and needs no torch.
"""

import hashlib
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np

from models import modelfile
from models.arrays import IQ, Array
from models.views import views

SHIPPED = Path(__file__).parent / "weights" / "likeness.safetensors"
MOST_DEVIATIONS = 5.0

# Vectors that were made in another way are made again from their samples.
_METHOD = b"1"


def unit_rows(vectors: Array) -> Array:
    return vectors / (np.linalg.norm(vectors, axis=-1, keepdims=True) + np.float32(1e-9))


@dataclass(frozen=True)
class Metric:
    mean: Array
    scale: Array
    direct: Array
    reach: Array

    @property
    def size(self) -> int:
        return int(self.direct.shape[1])

    def embed(self, view_batch: Array) -> Array:
        x = np.clip((np.nan_to_num(view_batch) - self.mean) / self.scale, -MOST_DEVIATIONS, MOST_DEVIATIONS)
        return unit_rows(x @ self.direct)


@cache
def shipped() -> Metric:
    return modelfile.unpack("metric", Metric, modelfile.read(SHIPPED)[0])


@cache
def fingerprint() -> str:
    return hashlib.sha256(_METHOD + SHIPPED.read_bytes()).hexdigest()[:16]


def example_vectors(samples: IQ, snr_db: float) -> Array:
    return shipped().embed(np.stack([views(samples), views(samples.conj())]))


class Pattern:
    def __init__(self, vectors: Sequence[Array], bandwidths_hz: Sequence[float]) -> None:
        self._middle = unit_rows(np.concatenate(vectors).mean(axis=0))

    def distance(self, vector: Array, bandwidth_hz: float, is_unknown: bool) -> float:
        return float(1 - vector @ self._middle) / (float(shipped().reach) * (1 if is_unknown else 0.3))
