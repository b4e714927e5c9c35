"""Training examples, generated in shards that are kept on disk so that a run can resume."""

import multiprocessing
import signal
from collections import defaultdict
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from models.core.arrays import Array, Rng
from models.core.labels import UNKNOWN
from models.dsp.cutout import FFT_SAMPLES, LEAST_SAMPLES, CutOut
from models.recognition import features, modelfile
from models.recognition.windows import MOST_WINDOWS, window_count, windows
from models.simulation.air import example
from models.simulation.basics import chance, pick
from models.simulation.crowd import LEADERS, crowded
from models.simulation.kinds import INTERFERERS, INVENTED, KINDS, KNOWN, STUDIED, Kind
from models.training.recipe import Part, Recipe

Examples = dict[str, Array]

WINDOW_STEP = 4 / 127
_SHARD = 500
_CROWDED_SHARE = 0.07
_INVENTED_KINDS = (*INTERFERERS, *[INVENTED] * 2 * len(INTERFERERS))
# Shares against 1 for a plain class. The large ones are wide families, or hard to tell from a neighbour.
_CLASS_SHARE = {
    UNKNOWN: 2.9,
    "fsk": 2.0,
    "ofdm": 1.6,
    "sc": 1.6,
    "am": 1.3,
    "fm": 1.4,
    "ook": 1.9,
    "carrier": 0.6,
    "noise": 2.2,
    "lfm": 1.2,
    "single-tone": 0.6,
    "linear-sweep": 1.4,
    "pulse": 1.3,
}


def _label(kind: Kind, recipe: Recipe) -> str | None:
    return kind.waveform if recipe.recogniser == "waveform" else kind.jamming


def _draw(rng: Rng, recipe: Recipe) -> tuple[Kind, int, float]:
    """A kind, its class's index (one past the last for an outlier) and an SNR."""
    if recipe.recogniser == "waveform" and chance(rng, _CROWDED_SHARE):
        kind = crowded(KINDS[pick(rng, LEADERS)])
        return kind, recipe.classes.index(kind.waveform), rng.uniform(4, 42)
    kinds = [(kind, label) for kind in KNOWN if (label := _label(kind, recipe))]
    totals: dict[str, float] = defaultdict(float)
    for kind, label in kinds:
        totals[label] += kind.weight
    odds = np.array([kind.weight / totals[label] * _CLASS_SHARE.get(label, 1) for kind, label in kinds])
    kind, label = kinds[rng.choice(len(kinds), p=odds / odds.sum())]
    if label == UNKNOWN:
        # A weak outlier is only noise, and would teach the network to doubt weak known signals.
        return kind, len(recipe.classes), rng.uniform(3, 38)
    snr_db = rng.triangular(-12, 4, 8) if chance(rng, 0.22) else rng.uniform(4, 42 if chance(rng, 0.85) else 70)
    # Speech with no carrier has no structure that would tell it from noise below that.
    return kind, recipe.classes.index(label), max(snr_db, 3.0) if kind.name == "sideband" else snr_db


def row(rng: Rng, cut: CutOut, label: int, recipe: Recipe, part: Part, is_crowded: bool = False) -> dict[str, Any]:
    """What training keeps of a cut-out. HAFRNet learns from one window, and is calibrated on those that it will see."""
    kept: dict[str, Any] = {
        "label": np.int64(label),
        "is_crowded": np.bool_(is_crowded),
        "snr_db": np.float32(cut.snr_db),
        "length": np.int64(min(len(cut.samples), FFT_SAMPLES)),
        "views": features.extract(cut.samples).astype(np.float16),
    }
    if recipe.recogniser == "jamming" and part != "invented":
        seen = windows(cut.samples, MOST_WINDOWS if part == "training" else window_count(len(cut.samples)))
        seen = seen[rng.integers(len(seen))] if part == "training" else np.resize(seen, (MOST_WINDOWS, *seen.shape[1:]))
        kept["windows"] = np.rint(seen / WINDOW_STEP).astype(np.int8)
    return kept


def stacked(rows: list[dict[str, Any]]) -> Examples:
    return {name: np.array([each[name] for each in rows]) for name in (rows[0] if rows else ())}


def _shard(recipe: Recipe, part: Part, first: int, count: int, path: Path) -> int:
    rows = []
    for index in range(first, first + count):
        if part in ("invented", "studied"):
            rng = np.random.default_rng([recipe.seed, 2, part == "studied", index])
            kinds = STUDIED if part == "studied" else _INVENTED_KINDS
            kind = kinds[index % len(kinds)]
            label, snr_db = len(recipe.classes), rng.uniform(8, 38)
        else:
            rng = np.random.default_rng([recipe.seed, recipe.recogniser == "jamming", part == "validation", index])
            kind, label, snr_db = _draw(rng, recipe)
        cut = example(rng, kind, snr_db)
        while len(cut.samples) < LEAST_SAMPLES:
            cut = example(rng, kind, snr_db)
        rows.append(row(rng, cut, label, recipe, part, kind.name == "crowd"))
    modelfile.write(path, stacked(rows), {})
    return count


def _start_worker() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threadpool_limits(1)


def generate(recipe: Recipe, part: Part, folder: Path, advance: Callable[[int], None]) -> Examples:
    """Arrays by name, one row per example."""
    total = recipe.size_of(part)
    shards = {
        folder / f"{part}-{first}.safetensors": (first, min(_SHARD, total - first)) for first in range(0, total, _SHARD)
    }
    advance(sum(count for path, (_, count) in shards.items() if path.exists()))
    pool = ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"), initializer=_start_worker)
    try:
        jobs = [pool.submit(_shard, recipe, part, *span, path) for path, span in shards.items() if not path.exists()]
        for job in as_completed(jobs):
            advance(job.result())
    finally:
        pool.shutdown(cancel_futures=True)
    loaded = [modelfile.read(path)[0] for path in shards]
    return {name: np.concatenate([shard.pop(name) for shard in loaded]) for name in list(loaded[0])}
