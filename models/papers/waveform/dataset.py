"""Examples of the waveform task: the paper's input and our features of the same signals, in shards kept on disk."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from scipy import fft

from models.core.arrays import IQ, Array
from models.dsp.cutout import FFT_SAMPLES
from models.papers.store import FEATURES_VERSION, Advance, Arrays, in_parallel, kept
from models.papers.waveform.channel import CONDITIONS, SNRS_DB, received
from models.papers.waveform.signals import CLASSES, KNOWN
from models.recognition import features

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
    spectra, feature_rows = [], []
    for index in indices:
        for step, snr_db in enumerate(SNRS_DB):
            stream = [setup.seed, PARTS.index(part), list(CONDITIONS).index(condition), label, step, index]
            x = received(np.random.default_rng(stream), CLASSES[label], snr_db, condition)
            spectra.append(magnitudes(x, setup.bins).astype(np.float16))
            feature_rows.append(features.extract(x, FEATURES_VERSION).astype(np.float16))
    return {
        "spectrum": np.array(spectra),
        "views": np.array(feature_rows),
        "label": np.full(len(spectra), label),
        "snr_db": np.tile(SNRS_DB, len(indices)),
    }


def size(setup: Setup, part: str) -> tuple[int, int]:
    """The classes, and the examples of each at one SNR. Only the test has the unknown classes."""
    if part == "impairment":
        return len(KNOWN), -(-setup.test_examples // 5)
    classes = len(CLASSES if part == "test" else KNOWN)
    return classes, setup.examples if part == "training" else setup.test_examples


def _kept_shard(setup: Setup, part: str, condition: str, label: int, indices: range, work: Path) -> Arrays:
    name = f"{part}_{condition}_{label}_{indices.start}-{indices.stop}_bins{setup.bins}_seed{setup.seed}"
    path = work / f"views{FEATURES_VERSION}_{name}.safetensors"
    return kept(path, lambda: _shard(setup, part, condition, label, indices))


def examples(setup: Setup, part: str, condition: str, work: Path, advance: Advance) -> Arrays:
    (classes, count), shards = size(setup, part), []
    spans = [range(at, min(at + _SHARD, count)) for at in range(0, count, _SHARD)]
    jobs = [(setup, part, condition, label, span, work) for span in spans for label in range(classes)]
    for shard in in_parallel(_kept_shard, jobs):
        shards.append(shard)
        advance(len(shard["label"]))
    return {name: np.concatenate([shard.pop(name) for shard in shards]) for name in list(shards[0])}
