"""Fitting the metric of `models.recognition.embedding`, on the known kinds and the composed outliers alone.

Run `python -m models.training.likeness OUT.safetensors`. It takes about four minutes of one core.
"""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import numpy as np
import typer
from rich.progress import track
from scipy import linalg
from threadpoolctl import threadpool_limits

from models.core.arrays import Array
from models.core.labels import UNKNOWN
from models.dsp.cutout import LEAST_SAMPLES
from models.recognition import features, modelfile
from models.recognition.embedding import Metric, standardised, unit_rows
from models.simulation import invented, strange
from models.simulation.basics import log_uniform
from models.simulation.kinds import KNOWN, Kind
from models.simulation.siblings import heard, transmitter

FAMILIES = 4500

_DIRECTIONS = 64
_SHRINKAGE = 0.1
# A family is three transmitters of one make, each heard twice. Their parameters differ by this share of the range.
_VARIANTS, _SPREAD = (0, 0, 1, 1, 2, 2), 0.15
# The reach takes in this share of the pairs of outliers from different recipes, neither of which the fit has seen.
_MISTAKEN_PAIRS = 0.007
_FOLDS = 3

_ORDINARY = tuple(kind for kind in KNOWN if kind.name not in ("strange", "floor"))
_OUTLIERS = tuple(
    Kind(recipe.__name__, recipe, UNKNOWN, UNKNOWN, count)
    for recipe, count in Counter(strange.RECIPES + invented.RECIPES).items()
)
KINDS = _ORDINARY + _OUTLIERS


def _odds() -> Array:
    """Half are outliers. What users teach most, `fsk` and `ook`, comes more often than the other known kinds."""
    ordinary = np.array([kind.weight**0.5 * (3 if kind.name in ("fsk", "ook") else 1) for kind in _ORDINARY])
    outliers = np.array([kind.weight for kind in _OUTLIERS])
    return np.concatenate((ordinary / ordinary.sum(), outliers / outliers.sum())) / 2


def families(seed: int, numbers: Iterable[int]) -> tuple[Array, Array]:
    """The features, as [families, looks, features], and each family's place in `KINDS`."""
    found, kinds, odds = [], [], _odds()
    for number in numbers:
        rng = np.random.default_rng([seed, number])
        kind = int(rng.choice(len(KINDS), p=odds))
        count, make = 1024 * int(log_uniform(rng, 4, 48 if number % 4 else 128)), int(rng.integers(1 << 60))
        cuts = [heard(rng, transmitter(KINDS[kind], make, count, variant, _SPREAD), count) for variant in _VARIANTS]
        if min(len(cut.samples) for cut in cuts) >= LEAST_SAMPLES:
            found.append(np.stack([features.extract(cut.samples) for cut in cuts]))
            kinds.append(kind)
    return np.stack(found), np.array(kinds)


def _directions(x: Array) -> Array:
    """Fisher's discriminants, with each family as a class."""
    means = x.mean(axis=1)
    within, between = (x - means[:, None]).reshape(-1, x.shape[-1]), means - means.mean(axis=0)
    scatter = within.T @ within / len(within) + _SHRINKAGE * np.eye(x.shape[-1])
    return linalg.eigh(between.T @ between / len(between), scatter)[1][:, -_DIRECTIONS:].astype(np.float32)


def _reach(x: Array, kinds: Array) -> float:
    distances = []
    for fold in range(_FOLDS):
        is_left_out = (kinds >= len(_ORDINARY)) & (kinds % _FOLDS == fold)
        vectors, recipes = unit_rows(x[is_left_out, 0] @ _directions(x[~is_left_out])), kinds[is_left_out]
        distances.append((1 - vectors @ vectors.T)[recipes[:, None] != recipes])
    return float(np.quantile(np.concatenate(distances), _MISTAKEN_PAIRS))


def fit(feature_batch: Array, kinds: Array) -> Metric:
    mean, scale = feature_batch.mean(axis=(0, 1)), feature_batch.std(axis=(0, 1)) + np.float32(0.02)
    x = standardised(feature_batch, mean, scale)
    directions = _directions(x).astype(np.float16)
    is_known = np.array([kind.waveform != UNKNOWN for kind in KINDS])[kinds]
    crowd = unit_rows(x[is_known, 0] @ directions.astype(np.float32)).astype(np.float16)
    return Metric(mean, scale, directions, np.array(_reach(x, kinds), np.float32), crowd)


def main(
    out: Annotated[Path, typer.Argument(metavar="OUT.safetensors")],
    count: Annotated[int, typer.Option("--families", min=100)] = FAMILIES,
    seed: Annotated[int, typer.Option(min=0)] = 7,
) -> None:
    if out.exists() or not out.parent.is_dir():
        raise typer.BadParameter(f"Give a new file in a folder that exists, not {out}.")
    threadpool_limits(1)
    metric = fit(*families(seed, track(range(count), "Families")))
    card = {"recogniser": "likeness", "views_version": features.VERSION, "families": count, "seed": seed}
    modelfile.write(out, modelfile.pack("metric", metric), card)
    print(f"{out}: reach {float(metric.reach):.3f}, {len(metric.crowd)} known transmitters")


if __name__ == "__main__":
    typer.run(main)
