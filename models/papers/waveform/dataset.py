"""Examples of the waveform task: the paper's input and our views of the same signals, in shards kept on disk."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import torch
from scipy import fft

from models import views
from models.arrays import IQ, Array
from models.cutout import FFT_SAMPLES
from models.papers.store import Advance, Arrays, kept
from models.papers.waveform.channel import CONDITIONS, SNRS_DB, received
from models.papers.waveform.signals import KNOWN, UNKNOWN

PARTS = ("training", "validation", "impairment", "test")
POOLED_BINS = 1024
_SHARD = 50


@dataclass(frozen=True)
class Setup:
    """
    Attributes:
        examples: To train on, for each class and SNR.
        test_examples: For each class and SNR, with all impairments. Validation has as many, and each other condition
            a fifth.
        dense: The paper's network reads all 65536 bins, and not 1024 pooled ones.
    """

    examples: int
    test_examples: int
    epochs: int
    schedule: str = "short"
    dense: bool = False
    seed: int = 0

    @property
    def bins(self) -> int:
        return FFT_SAMPLES if self.dense else POOLED_BINS


def magnitudes(x: IQ, bins: int) -> Array:
    """The magnitude of the 65536-point FFT, averaged down to `bins`, with a root mean square of 1."""
    pooled = np.abs(fft.fftshift(fft.fft(x, FFT_SAMPLES))).reshape(bins, -1).mean(axis=1)
    return pooled / np.sqrt(np.mean(pooled**2))


def _shard(setup: Setup, part: str, condition: str, label: int, indices: range) -> Arrays:
    spectra, view_rows = [], []
    for index in indices:
        for step, snr_db in enumerate(SNRS_DB):
            stream = [setup.seed, PARTS.index(part), list(CONDITIONS).index(condition), label, step, index]
            x = received(np.random.default_rng(stream), (KNOWN + UNKNOWN)[label], snr_db, condition)
            spectra.append(magnitudes(x, setup.bins).astype(np.float16))
            view_rows.append(views.views(x).astype(np.float16))
    return {
        "spectrum": np.array(spectra),
        "views": np.array(view_rows),
        "label": np.full(len(spectra), label),
        "snr_db": np.tile(SNRS_DB, len(indices)),
    }


def size(setup: Setup, part: str) -> tuple[int, int]:
    """The classes, and the examples of each at one SNR. Only the test has the unknown classes."""
    if part == "impairment":
        return len(KNOWN), -(-setup.test_examples // 5)
    classes = len(KNOWN + UNKNOWN if part == "test" else KNOWN)
    return classes, setup.examples if part == "training" else setup.test_examples


def examples(setup: Setup, part: str, condition: str, work: Path, advance: Advance) -> Arrays:
    classes, count = size(setup, part)

    def load(job: tuple[int, range]) -> Arrays:
        label, indices = job
        name = f"{part}_{condition}_{label}_{indices.start}-{indices.stop}_bins{setup.bins}_seed{setup.seed}"
        shard = kept(work / f"views{views.VERSION}_{name}.safetensors", lambda: _shard(setup, part, condition, *job))
        advance(len(shard["label"]))
        return shard

    jobs = [(k, range(at, min(at + _SHARD, count))) for at in range(0, count, _SHARD) for k in range(classes)]
    with ThreadPoolExecutor(torch.get_num_threads()) as pool:
        shards = list(pool.map(load, jobs))
    return {name: np.concatenate([shard.pop(name) for shard in shards]) for name in list(shards[0])}
