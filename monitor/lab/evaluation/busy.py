"""Whether each transmitter in a busy band gets an emission of its own, and how often the band raises an alert."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, Protocol

import numpy as np

from models.core.arrays import Array, Rng
from models.simulation.busy import FAMILIES
from models.simulation.busy.band import Sent
from monitor.offline import analyze_samples, ended
from monitor.schema.messages import Alert, Emission, Message
from monitor.schema.settings import Settings

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

_WIDEST = 2.5
_ALERT_KINDS = ("unknown", "jamming")


class Placed(Protocol):
    """A box in stream time, and in offsets from the tuning."""

    @property
    def start_s(self) -> float: ...
    @property
    def stop_s(self) -> float: ...
    @property
    def offset_hz(self) -> float: ...
    @property
    def bandwidth_hz(self) -> float: ...


def _times(boxes: Sequence[Placed]) -> Array:
    return np.array([(box.start_s, box.stop_s) for box in boxes], float).reshape(-1, 2)


def _bands(boxes: Sequence[Placed]) -> Array:
    return np.array([box.offset_hz + box.bandwidth_hz * np.array([-0.5, 0.5]) for box in boxes]).reshape(-1, 2)


def _shared(rows: Array, columns: Array) -> Array:
    """The length that each interval of `rows` has in common with each of `columns`."""
    return np.maximum(0, np.minimum.outer(rows[:, 1], columns[:, 1]) - np.maximum.outer(rows[:, 0], columns[:, 0]))


def _lengths(intervals: Array) -> Array:
    return intervals[:, 1] - intervals[:, 0]


def _likeness(rows: Array, columns: Array) -> Array:
    """Intersection over union."""
    shared = _shared(rows, columns)
    return shared / (np.add.outer(_lengths(rows), _lengths(columns)) - shared)


def _has_middle(rows: Array, columns: Array) -> Array:
    """Whether each interval of `rows` contains the middle of each of `columns`."""
    middles = columns.mean(axis=1)
    return (rows[:, :1] <= middles) & (middles <= rows[:, 1:])


class Pairs:
    """How each transmission (a row) relates to each emission (a column).

    Attributes:
        apart: The emission overlaps it in time, is centred in its band, and is at most 2.5 times as wide.
        own: Apart, and no other transmission of that time has a band more like the emission's.
        held: The emission covers its centre for half of the shorter one's time, and no emission of its own that is
            more like it covers half of that. So a packet that has its own box is not held by a wide signal under it.
        area: The seconds times hertz that they share.
    """

    def __init__(self, truths: Sequence[Placed], emissions: Sequence[Emission]) -> None:
        self.true_bands, self.bands = _bands(truths), _bands(emissions)
        true_times, times = _times(truths), _times(emissions)
        shared_s = _shared(true_times, times)
        likeness = _likeness(self.true_bands, self.bands) * (shared_s > 0)
        is_narrow = _lengths(self.bands) <= _WIDEST * _lengths(self.true_bands)[:, None]
        self.area = shared_s * _shared(self.true_bands, self.bands)
        self.apart = (shared_s > 0) & _has_middle(self.true_bands, self.bands) & is_narrow
        # Transmitters that share a channel have bands that differ a little, and each may claim its emission.
        self.own = self.apart & (likeness >= 0.9 * likeness.max(axis=0, initial=0))
        self.held = _has_middle(self.bands, self.true_bands).T & (shared_s > 0)
        self.held &= shared_s >= 0.5 * np.minimum.outer(_lengths(true_times), _lengths(times))
        for row, column in np.argwhere(self.held):
            better = self.own[row] & (likeness[row] > likeness[row, column])
            both = np.clip(times[column], *true_times[row])[None]
            self.held[row, column] = _shared(both, times[better]).sum() < 0.5 * shared_s[row, column]


def voted_label(emissions: Sequence[Emission], weights: Array, recogniser: str = "waveform") -> str | None:
    """The label with the most weight. None stands for no verdict."""
    votes: dict[str | None, float] = defaultdict(float)
    for column in np.flatnonzero(weights).tolist():
        verdict = getattr(emissions[column], recogniser)
        votes[verdict.label if verdict else None] += weights[column]
    return max(votes, key=votes.__getitem__, default=None)


def _is_merge(bands: Array, transmitters: Array) -> bool:
    """Whether two of the transmitters have bands that share less than half of their union."""
    return bool(((_likeness(bands, bands) < 0.5) & (transmitters[:, None] != transmitters)).any())


def _is_split(bands: Array) -> bool:
    """Whether two of the bands share less than half of the narrower."""
    return bool((_shared(bands, bands) < 0.5 * np.minimum.outer(_lengths(bands), _lengths(bands))).any())


def score(truths: Sequence[Sent], messages: Sequence[Message]) -> dict[str, int]:
    """The counts for one scene. A transmitter is apart if at least half of its transmissions are."""
    emissions = ended(messages)
    pairs = Pairs(truths, emissions)
    is_apart = np.count_nonzero(pairs.apart, axis=1) > 0
    senders = np.array([truth.transmitter for truth in truths], int)
    labels = [voted_label(emissions, weights) for weights in pairs.area * pairs.apart]
    raised = Counter(each.kind for each in messages if isinstance(each, Alert) and each.state == "raised")
    return {
        "transmitters": len(set(senders)),
        "transmitters_apart": sum(bool(is_apart[senders == sender].mean() >= 0.5) for sender in set(senders)),
        "transmissions": len(truths),
        "apart": int(is_apart.sum()),
        "named_apart": sum(label == truth.waveform for label, truth in zip(labels, truths, strict=True)),
        "emissions": len(emissions),
        "merges": sum(_is_merge(pairs.true_bands[rows], senders[rows]) for rows in pairs.held.T),
        "splits": sum(_is_split(pairs.bands[columns]) for columns in pairs.own),
        "stray": int((~(pairs.apart | pairs.held).any(axis=0)).sum()),
        "unknown_alerts": raised["unknown"],
        "jamming_alerts": raised["jamming"],
    }


def trial(rng: Rng, family: str, recognisers: "Recognisers", settings: Settings) -> dict[str, float]:
    """The counts for one new scene of the family, and its length."""
    scene = FAMILIES[family](rng)
    messages = analyze_samples(scene.samples, scene.sample_rate_hz, recognisers, scene.center_hz, settings)
    return {"scenes": 1, "seconds": scene.duration_s, **score(scene.truths, messages)}


def _total(trials: Sequence[dict[str, float]]) -> dict[str, float]:
    total = {key: sum(each[key] for each in trials) for key in trials[0]}
    per_hour = 3600 * sum(total[f"{kind}_alerts"] for kind in _ALERT_KINDS) / total["seconds"]
    return total | {"seconds": round(total["seconds"], 3), "false_alerts_per_hour": round(per_hour, 1)}


def summarise(trials: Iterable[tuple[str, dict[str, float]]]) -> dict[str, Any]:
    """The sums for each family, and under `all` for them together."""
    groups: dict[str, list[dict[str, float]]] = defaultdict(list)
    for family, counts in trials:
        groups[family].append(counts)
    groups["all"] = [counts for group in groups.values() for counts in group]
    return {name: _total(group) for name, group in groups.items()}
