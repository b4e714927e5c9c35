"""Cutting out and recognising one step's snapshots as a batch, on a thread beside the next step."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING

import numpy as np

from models.dsp.cutout import LEAST_SAMPLES, WINDOW_SAMPLES, CutOut
from models.recognition.prediction import Predictions
from monitor.classify.channeliser import Channeliser, Snapshot
from monitor.classify.fusion import LEAST_SNR_DB
from monitor.track.report import TrackReport

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

_worker = ThreadPoolExecutor(1, "recognition")
# A half with less of the cut-out's mean power is a pause.
_AUDIBLE_SHARE = 0.25


@dataclass(frozen=True)
class Request:
    """Snapshots of what a track sent after sample `since`, and of nothing before `fresh_from`.

    Its SNR is taken to be at least `snr_floor_db`.
    """

    track: TrackReport
    since: int
    fresh_from: int | None
    snr_floor_db: float


@dataclass(frozen=True)
class Result:
    """Snapshots that are too short to classify have no predictions.

    `halves` has for each prediction those of its snapshot's halves, if it was rejected and is long enough.
    """

    snapshots: list[Snapshot]
    predictions: list[Predictions]
    halves: list[list[Predictions]]


def _halves(cut: CutOut) -> list[CutOut]:
    parts = np.array_split(cut.samples, 2) if len(cut.samples) >= 2 * WINDOW_SAMPLES else []
    powers = [float(np.vdot(part, part).real) / len(part) for part in parts]
    return [replace(cut, samples=x * p**-0.5) for x, p in zip(parts, powers, strict=True) if p > _AUDIBLE_SHARE]


class Batch:
    """It starts at once, and its results do not depend on when they are asked for."""

    def __init__(
        self, requests: list[Request], channeliser: Channeliser, recognisers: "Recognisers", novelty_threshold: float
    ) -> None:
        self._threshold = novelty_threshold
        self._requests, self._channeliser, self._recognisers = requests, channeliser, recognisers
        self._started = _worker.submit(self._work)

    def results(self) -> dict[int, Result]:
        """By the number of the track."""
        return self._started.result()

    def _work(self) -> dict[int, Result]:
        taken = [
            self._channeliser.snapshots(each.track, each.since, each.fresh_from, each.snr_floor_db)
            for each in self._requests
        ]
        usable = [[each.cut for each in snapshots if len(each.cut.samples) >= LEAST_SAMPLES] for snapshots in taken]
        predictions = self._classify(usable)
        doubted = [
            _halves(cut) if each.waveform.novelty > self._threshold and cut.snr_db >= LEAST_SNR_DB else []
            for cuts, theirs in zip(usable, predictions, strict=True)
            for cut, each in zip(cuts, theirs, strict=True)
        ]
        halves = iter(self._classify(doubted))
        return {
            request.track.number: Result(snapshots, theirs, [next(halves) for _ in theirs])
            for request, snapshots, theirs in zip(self._requests, taken, predictions, strict=True)
        }

    def _classify(self, groups: list[list[CutOut]]) -> list[list[Predictions]]:
        """As one batch."""
        cuts = [cut for group in groups for cut in group]
        predictions = iter(self._recognisers.classify(cuts) if cuts else ())
        return [[next(predictions) for _ in group] for group in groups]
