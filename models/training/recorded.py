"""Training examples from a box that a user drew on a recording. Frequencies are in cycles per sample."""

import hashlib
from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np

from models.core.arrays import IQ, Rng
from models.dsp.boxed import Boxed
from models.dsp.cutout import LEAST_SAMPLES, WINDOW_SAMPLES, Capture, CutOut
from models.simulation.basics import chance, log_uniform, unit, white
from models.training.dataset import Examples

# The cut-out passes this many widths of noise.
_NOISE_WIDTHS = 1.4
_WEAKEST_SNR_DB = 4.0


@dataclass(frozen=True)
class Recorded:
    """Examples from a user's recordings. `validation` is empty where too few annotations leave none to hold out."""

    training: Examples
    validation: Examples

    @property
    def digest(self) -> str:
        """Names the checkpoints, so that a run never resumes on other recordings or labels."""
        return hashlib.sha256(self.training["views"].tobytes() + self.training["label"].tobytes()).hexdigest()[:12]


def varied_cut_outs(rng: Rng, box: Boxed, count: int) -> Iterator[CutOut]:
    """Each with its own error in the box, length and added noise. Those too short to judge are left out."""
    capture, noise = Capture(box.samples), Capture(white(rng, len(box.samples)))
    for _ in range(count):
        # People draw boxes wider than the detector does.
        low, high = box.drawn if chance(rng, 0.15) else box.found
        width = min(max(high - low, box.least_width) * rng.lognormal(0.02, 0.1), 1.0)
        center = float(np.clip((low + high) / 2 + width * rng.normal(0, 0.03), -0.49, 0.49))
        cut = capture.cut_out(center, width, box.found_snr_db)
        if len(cut.samples) < LEAST_SAMPLES:
            continue
        if cut.snr_db > _WEAKEST_SNR_DB and chance(rng, 0.5):
            hiss = np.roll(noise.cut_out(center, width, 0).samples, rng.integers(len(cut.samples)))
            cut = _weakened(cut, hiss, rng.uniform(_WEAKEST_SNR_DB, cut.snr_db))
        yield _shortened(rng, cut) if chance(rng, 0.5) else cut


def _weakened(cut: CutOut, hiss: IQ, snr_db: float) -> CutOut:
    before, after = (_NOISE_WIDTHS * 10 ** (-db / 10) for db in (cut.snr_db, snr_db))
    added = np.float32(np.sqrt((after - before) / (1 + before)))
    return replace(cut, samples=unit(cut.samples + added * hiss), snr_db=snr_db)


def _shortened(rng: Rng, cut: CutOut) -> CutOut:
    """A part of it, unless that part is a pause."""
    count = int(log_uniform(rng, max(WINDOW_SAMPLES, len(cut.samples) / 8), len(cut.samples)))
    part = cut.samples[rng.integers(len(cut.samples) - count + 1) :][:count]
    return replace(cut, samples=unit(part)) if np.mean(np.abs(part) ** 2) > 0.6 else cut
