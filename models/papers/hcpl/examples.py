"""One class's examples as `ours` reads them. They depend on no network, so all splits share what is kept."""

from pathlib import Path

import numpy as np

from models.core.arrays import Array
from models.papers.hcpl import boxing, jammers
from models.papers.hcpl.cells import Cell
from models.papers.store import FEATURES_VERSION, in_parallel, kept

_VALIDATION_SHARE = 5


def count_of(cell: Cell, part: str) -> int:
    """For each class and JNR."""
    return -(-cell.examples // _VALIDATION_SHARE) if part == "validation" else cell.examples


def class_features(
    name: str, part: str, count: int, seed: int, box: boxing.Box, work: Path, first_step: int = 0
) -> Array:
    """[JNRs from `first_step` on, count, features]."""

    def make() -> dict[str, Array]:
        rows = jammers.examples(name, part, count, seed)[first_step:]
        pieces = np.array_split(rows.reshape(-1, jammers.SAMPLES), min(len(rows) * count, 48))
        made = np.concatenate(list(in_parallel(boxing.boxed_features, [(piece, box) for piece in pieces])))
        return {"views": made.reshape(len(rows), count, -1)}

    boxed = f"{box.noise_rule}_{box.share:g}_{box.least_width:g}"
    file = f"views{FEATURES_VERSION}_{name}_{part}_from{first_step}_n{count}_{boxed}_seed{seed}.safetensors"
    return kept(work / file, make)["views"]
