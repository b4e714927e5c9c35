"""Cutting out and recognising one step's snapshots as a batch, on a thread beside the next step."""

from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from typing import TYPE_CHECKING

from models.dsp.cutout import LEAST_SAMPLES
from models.recognition.prediction import Predictions
from monitor.classify.channeliser import Channeliser, Snapshot
from monitor.track.report import TrackReport

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

_worker = ThreadPoolExecutor(1, "recognition")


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
    """Snapshots that are too short to classify have no predictions."""

    snapshots: list[Snapshot]
    predictions: list[Predictions]


class Batch:
    """The results are the same whether or not it was started ahead."""

    def __init__(self, requests: list[Request], channeliser: Channeliser, recognisers: "Recognisers") -> None:
        self._requests, self._channeliser, self._recognisers = requests, channeliser, recognisers
        self._started: Future[dict[int, Result]] | None = None

    def start(self) -> None:
        self._started = self._started or _worker.submit(self._work)

    def results(self) -> dict[int, Result]:
        """By the number of the track."""
        return self._started.result() if self._started else self._work()

    def _work(self) -> dict[int, Result]:
        taken = [
            self._channeliser.snapshots(each.track, each.since, each.fresh_from, each.snr_floor_db)
            for each in self._requests
        ]
        usable = [[each.cut for each in snapshots if len(each.cut.samples) >= LEAST_SAMPLES] for snapshots in taken]
        predictions = iter(self._recognisers.classify([cut for cuts in usable for cut in cuts]))
        return {
            request.track.number: Result(snapshots, [next(predictions) for _ in cuts])
            for request, snapshots, cuts in zip(self._requests, taken, usable, strict=True)
        }
