"""The settings of `ours`, chosen for each split from its known classes alone.

Each known class in turn stands in for an unknown one, and the candidate that tells it best from the others wins.
"""

from dataclasses import dataclass
from itertools import product
from pathlib import Path

import numpy as np

from models.core.arrays import Array
from models.papers import rejection
from models.papers.hcpl import boxing, jammers
from models.papers.hcpl.cells import Cell
from models.papers.hcpl.examples import class_features, count_of
from models.papers.metrics import auroc
from models.papers.store import Arrays, Stage

# From the narrowest that gives the features their fewest samples, to the whole band.
LEAST_WIDTHS = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
SHARES = (0.9, 0.99)
GROUP_COUNTS = (1, 2, 4, 8)


@dataclass(frozen=True)
class Groups:
    """An example is judged against those of like estimated JNR. The true one is never used."""

    noise_rule: str
    edges_db: tuple[float, ...]

    def of(self, series: Array) -> Array:
        return np.digitize(boxing.estimated_jnr_db(series, self.noise_rule), self.edges_db)


def _series(cell: Cell, part: str) -> Array:
    """[known classes, JNRs, examples, 1024], as many as validation has."""
    return np.stack([jammers.examples(name, part, count_of(cell, "validation"), cell.seed) for name in cell.known])


def equal_groups(cell: Cell, count: int) -> Groups:
    """By the rule that estimates the JNR of the known classes best."""
    series, truth_db = _series(cell, "training"), np.array(jammers.JNRS_DB)[:, None]
    estimates = {rule: boxing.estimated_jnr_db(series, rule) for rule in boxing.NOISE_RULES}
    rule = min(estimates, key=lambda rule: np.abs(estimates[rule] - truth_db).mean())
    return Groups(rule, tuple(np.quantile(estimates[rule], np.arange(1, count) / count).round(2).tolist()))


def _left_out_auroc(training: Arrays, validation: Arrays, logits: Array) -> float:
    """The mean over the classes and JNRs. `logits` are [classes, JNRs, examples, classes], for the validation.

    HAFRNet has learnt every known class, so its own distance stays out of it.
    """
    aurocs = []
    for left in range(len(logits)):
        fitted, usual = (rejection.rows(data, data["label"] != left) for data in (training, validation))
        predicted = np.where(np.arange(len(logits)) == left, -np.inf, logits).argmax(axis=-1)
        parts = rejection.ood_scores(fitted, usual, validation | {"label": predicted.ravel()})
        scores = (parts @ rejection.WEIGHTS[: parts.shape[1]]).reshape(predicted.shape)
        aurocs += [auroc(np.delete(each, left, axis=0), each[left]) for each in scores.swapaxes(0, 1)]
    return float(np.mean(aurocs))


def choose(cell: Cell, logits: Array, work: Path, stage: Stage) -> tuple[boxing.Box, Groups]:
    """The box, at the JNRs of the plateau; then the number of groups, at all. `logits` are the validation's."""
    count = count_of(cell, "validation")
    series = {part: _series(cell, part) for part in ("training", "validation")}
    logits = logits.reshape(len(cell.known), len(jammers.JNRS_DB), count, -1)

    def trial(part: str, box: boxing.Box, groups: Groups, first_step: int) -> Arrays:
        features = np.stack(
            [class_features(name, part, count, cell.seed, box, work, first_step) for name in cell.known]
        )
        return {
            "views": features.reshape(-1, features.shape[-1]),
            "label": np.arange(len(features)).repeat(features.shape[1] * count),
            "group": groups.of(series[part][:, first_step:]).ravel(),
        }

    def merit(box: boxing.Box, groups: Groups, first_step: int) -> float:
        training, validation = (trial(part, box, groups, first_step) for part in series)
        found = _left_out_auroc(training, validation, logits[:, first_step:])
        advance(1)
        return found

    groupings = [equal_groups(cell, each) for each in GROUP_COUNTS]
    boxes = [boxing.Box(groupings[0].noise_rule, share, width) for width, share in product(LEAST_WIDTHS, SHARES)]
    advance = stage("Choosing settings on the known classes", len(boxes) + len(groupings))
    box = max(boxes, key=lambda box: merit(box, groupings[0], jammers.FIRST_PLATEAU_STEP))
    return box, max(groupings, key=lambda groups: merit(box, groups, 0))
