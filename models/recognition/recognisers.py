"""The two open-set recognisers, and loading them."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np
from scipy import special
from threadpoolctl import threadpool_limits

from models.core.arrays import IQ, Array
from models.core.errors import ModelError
from models.core.labels import JAMMERS, WAVEFORMS
from models.core.paths import PathLike
from models.dsp.cutout import FFT_SAMPLES, CutOut
from models.dsp.driver import device_for
from models.recognition import features, modelfile
from models.recognition.distance import ClassSpread
from models.recognition.folded import FoldedDense, FoldedHafrnet
from models.recognition.forests import Forests
from models.recognition.novelty import Novelty
from models.recognition.prediction import Prediction, Predictions
from models.recognition.windows import MOST_WINDOWS, window_count, windows

SHIPPED = Path(__file__).parents[1] / "weights"

_HAFRNET_WEIGHT = 0.6
# A weak carrier cannot be told from AM whose sidebands lie under the noise. On the air, carriers are commoner.
_CARRIER_PRIOR = 3.0
# The network goes too much by sheer edges. On generated cut-outs that lack a prefix, 2 to 4 misname fewest.
_NO_PREFIX_ODDS = 3.0

Dense = Callable[[Array], tuple[Array, Array]]
"""From [examples, features] to the 32-wide layer and the logits."""


class Hafrnet(Protocol):
    def __call__(self, windows: Array) -> Array: ...
    def count_windows(self, pieces: Sequence[IQ]) -> Callable[[], Array]: ...


@dataclass(frozen=True)
class Scores:
    """For a batch: class probabilities, the paper's score, and [examples, scores] of OOD scores.

    `crowding` is the probability of several transmitters, from a network that was trained to tell.
    """

    probabilities: Array
    paper_score: Array
    ood_scores: Array
    crowding: Array | None = None


def _outlier_odds(logits: Array) -> Array:
    """A dense network's last output is trained on signals of no known class."""
    return logits[:, -1] - np.logaddexp.reduce(logits[:, :-1], axis=1)


@dataclass(frozen=True)
class WaveformScorer:
    """Its OOD scores are the odds of an outlier, the features' distance, the forest's, and its doubt of the class."""

    network: Dense
    forests: Forests
    spread: ClassSpread
    classes: tuple[str, ...]
    version: int = features.VERSION

    def score(self, feature_batch: Array) -> Scores:
        narrow, logits = self.network(feature_batch)
        logits, crowding = np.split(logits, [len(self.classes) + 1], axis=1)
        known = logits[:, :-1].copy()
        known[:, WAVEFORMS.index("carrier")] += np.log(_CARRIER_PRIOR)
        if self.version > 1:
            known[features.lacks_prefix(feature_batch), WAVEFORMS.index("ofdm")] -= np.log(_NO_PREFIX_ODDS)
        classes = known.argmax(axis=1)
        forest = self.forests.score(narrow, classes)
        odds, probabilities = _outlier_odds(logits), special.softmax(known, axis=1)
        doubt = np.log(1.0001 - probabilities.max(axis=1))
        return Scores(
            probabilities,
            forest,
            np.stack((odds, self.spread.distance(feature_batch, classes), -forest, doubt), 1),
            special.expit(crowding[:, 0]) if crowding.size else None,
        )


@dataclass(frozen=True)
class JammingScorer:
    """HAFRNet and its prototypes, with a second prediction from a dense network on the features.

    Its OOD scores are minus the prototype score, minus the sum of the two largest logits, the features' distance, and
    the odds of an outlier.
    """

    network: Hafrnet
    adviser: Dense
    spread: ClassSpread
    classes: tuple[str, ...]
    version: int = features.VERSION

    def logits(self, window_sets: Sequence[Array]) -> Array:
        """HAFRNet's, averaged over each example's [windows, channels, 1024]."""
        counts = np.array([len(each) for each in window_sets])
        sums = np.add.reduceat(self.network(np.concatenate(window_sets)), np.cumsum(counts) - counts)
        return sums / counts[:, None].astype(np.float32)

    def logits_of(self, cut_outs: Sequence[CutOut]) -> Array:
        """On as many windows of each as it was calibrated for."""
        counts = (MOST_WINDOWS if self.version == 1 else window_count(len(cut.samples)) for cut in cut_outs)
        return self.logits([windows(cut.samples, count) for cut, count in zip(cut_outs, counts, strict=True)])

    def score(self, logits: Array, feature_batch: Array) -> Scores:
        advice = self.adviser(feature_batch)[1]
        prototype = special.softmax(logits, axis=1).max(axis=1)
        # Doubt between two neighbours, such as BPSK and QPSK, is not novelty: what the two share counts.
        hollow = -np.sort(logits, axis=1)[:, -2:].sum(axis=1)
        probabilities = special.softmax(_HAFRNET_WEIGHT * logits + (1 - _HAFRNET_WEIGHT) * advice[:, :-1], axis=1)
        distance = self.spread.distance(feature_batch, probabilities.argmax(axis=1))
        return Scores(probabilities, prototype, np.stack((-prototype, hollow, distance, _outlier_odds(advice)), axis=1))


@dataclass(frozen=True)
class Recognisers:
    waveform: WaveformScorer
    waveform_novelty: Novelty
    jamming: JammingScorer
    jamming_novelty: Novelty
    device: str

    def classify(self, cut_outs: Sequence[CutOut]) -> list[Predictions]:
        """Both recognisers on a batch of cut-outs, each of at least `LEAST_SAMPLES`."""
        if not cut_outs:
            return []
        logits = self.jamming.logits_of(cut_outs)
        feature_batches = {
            version: np.stack([features.extract(cut.samples, version) for cut in cut_outs])
            for version in {features.VERSION, self.waveform.version, self.jamming.version}
        }
        snr_db = np.array([cut.snr_db for cut in cut_outs])
        length = np.array([min(len(cut.samples), FFT_SAMPLES) for cut in cut_outs])

        def predictions(classes: tuple[str, ...], scores: Scores, novelty: Novelty) -> list[Prediction]:
            ranks = novelty.rank(scores.ood_scores, snr_db, length)
            return [
                Prediction(classes, p, float(n), float(s))
                for p, n, s in zip(scores.probabilities, ranks, scores.paper_score, strict=True)
            ]

        scores = self.waveform.score(feature_batches[self.waveform.version])
        waveform = predictions(self.waveform.classes, scores, self.waveform_novelty)
        scores_of_shape = self.jamming.score(logits, feature_batches[self.jamming.version])
        jamming = predictions(self.jamming.classes, scores_of_shape, self.jamming_novelty)
        crowding = [0.5] * len(cut_outs) if scores.crowding is None else scores.crowding.tolist()
        rows = zip(waveform, jamming, feature_batches[features.VERSION], crowding, strict=True)
        return [Predictions(*each) for each in rows]

    def count_windows(self, pieces: Sequence[IQ]) -> Callable[[], Array]:
        """Start HAFRNet alone on each 1024 samples. The function gives a count per jammer, and then of the unknown."""
        return self.jamming.network.count_windows(pieces)


def model_path(folder: Path, name: str) -> Path:
    return folder / f"{name}.safetensors"


class _Stored(NamedTuple):
    """`version` is that of the features which it reads."""

    arrays: dict[str, Array]
    classes: tuple[str, ...]
    version: int


def _read(folder: Path, name: str, built_in: tuple[str, ...]) -> _Stored:
    path = model_path(folder if model_path(folder, name).exists() else SHIPPED, name)
    arrays, card = modelfile.read(path)
    classes, version = tuple(map(str, card.get("classes") or ())), card.get("views_version")
    if (card.get("recogniser"), classes[: len(built_in)]) != (name, built_in) or version not in features.VERSIONS:
        raise ModelError(f"{path} is not a {name} model for this release. Make it again with `bandwatch train {name}`.")
    return _Stored(arrays, classes, version)


def load_recognisers(device: str = "auto", folder: PathLike | None = None) -> Recognisers:
    """The models in `folder`, as `bandwatch train` writes them; the shipped one stands in for one that it lacks.

    This limits the BLAS library to one thread in this process. The batches are so small that more
    threads only spin, on the core that the capture and the window need.
    """
    folder = None if folder is None else Path(folder)
    threadpool_limits(1)
    if folder is not None and not any(model_path(folder, name).exists() for name in ("waveform", "jamming")):
        raise ModelError(
            f"{folder} holds neither waveform.safetensors nor jamming.safetensors. "
            "Give the --out folder of `bandwatch train`."
        )
    where = device_for(device)
    waveform, jamming = _read(folder or SHIPPED, "waveform", WAVEFORMS), _read(folder or SHIPPED, "jamming", JAMMERS)
    try:
        return _assemble(waveform, jamming, where)
    except (KeyError, TypeError, ValueError, RuntimeError) as error:
        if folder is None:
            raise
        raise ModelError(f"A model in {folder} is incomplete. Make it again with `bandwatch train`.") from error


def _networks(waveform: _Stored, jamming: _Stored, device: str) -> tuple[Dense, Hafrnet, Dense]:
    dense, hafrnet = (modelfile.section("network", each.arrays) for each in (waveform, jamming))
    adviser = modelfile.section("adviser", jamming.arrays)
    if device == "cpu":
        return FoldedDense(dense), FoldedHafrnet(hafrnet), FoldedDense(adviser)
    from models.recognition.inference import TorchDense, TorchHafrnet

    return TorchDense.of(dense, device), TorchHafrnet.of(hafrnet, device), TorchDense.of(adviser, device)


def _assemble(waveform: _Stored, jamming: _Stored, device: str) -> Recognisers:
    dense, hafrnet, adviser = _networks(waveform, jamming, device)
    return Recognisers(
        WaveformScorer(
            dense,
            modelfile.unpack("forests", Forests, waveform.arrays),
            modelfile.unpack("spread", ClassSpread, waveform.arrays),
            waveform.classes,
            waveform.version,
        ),
        modelfile.unpack("novelty", Novelty, waveform.arrays),
        JammingScorer(
            hafrnet,
            adviser,
            modelfile.unpack("spread", ClassSpread, jamming.arrays),
            jamming.classes,
            jamming.version,
        ),
        modelfile.unpack("novelty", Novelty, jamming.arrays),
        device,
    )
