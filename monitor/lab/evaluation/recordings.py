"""How the whole product does on a user's own annotated recordings."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from models.dsp.boxed import Boxed
from models.dsp.cutout import LEAST_SAMPLES
from models.recognition.recognisers import Recognisers
from monitor.classify.fusion import LabelFusion
from monitor.feed import open_feed
from monitor.lab.evaluation.busy import Pairs, voted_label
from monitor.offline import analyze_stream, ended
from monitor.offline.training_set import Box, recordings_in
from monitor.schema.messages import Alert, Emission
from monitor.schema.settings import Settings

MISSED, UNJUDGED = "missed", "unjudged"

# `Pairs` relates each annotation to each emission, so it gets a few annotations and the emissions of their time.
_AT_ONCE = 64


class Outcome(NamedTuple):
    """Of one annotation. `label` is the product's, and `label_given_box` the recogniser's on the annotated box."""

    truth: str
    is_apart: bool
    label: str
    label_given_box: str


def vote(boxes: Sequence[Box], emissions: Sequence[Emission], recogniser: str) -> Iterator[tuple[bool, str]]:
    """For each box: whether it is set apart, and its label. Where it has emissions of its own, only those vote."""
    start_s, stop_s = np.array([(each.start_s, each.stop_s) for each in emissions]).reshape(-1, 2).T
    for first in range(0, len(boxes), _AT_ONCE):
        some = boxes[first : first + _AT_ONCE]
        is_near = (stop_s > min(box.start_s for box in some)) & (start_s < max(box.stop_s for box in some))
        near = [emissions[index] for index in np.flatnonzero(is_near).tolist()]
        pairs = Pairs(some, near)
        for area, apart, held in zip(pairs.area, pairs.apart, pairs.held, strict=True):
            voters = apart if apart.any() else held
            label = (voted_label(near, area * voters, recogniser) or UNJUDGED) if voters.any() else MISSED
            yield bool(apart.any()), label


def label_given_box(box: Box, recognisers: Recognisers, recogniser: str, settings: Settings) -> str:
    """Its stretches are combined into one label as an emission's snapshots are."""
    cuts = [each.cut_out(each.band(), each.snr_db(each.band())) for each in box.stretches(Boxed.within)]
    cuts = [cut for cut in cuts if len(cut.samples) >= LEAST_SAMPLES]
    fusion = LabelFusion(settings.novelty_threshold)
    for predictions, cut in zip(recognisers.classify(cuts), cuts, strict=True):
        fusion.add(predictions, cut)
    return getattr(fusion, recogniser).label if cuts else UNJUDGED


def _heard(path: Path, recognisers: Recognisers, settings: Settings) -> tuple[list[Emission], Counter[str]]:
    """The emissions, and the number of alerts of each kind."""
    emissions: list[Emission] = []
    alerts: Counter[str] = Counter()
    with open_feed(str(path.absolute())) as feed:
        for message in analyze_stream(feed, feed.info, recognisers, settings, upcoming=feed.upcoming):
            emissions += ended([message])
            if isinstance(message, Alert) and message.state == "raised":
                alerts[message.kind] += 1
    return emissions, alerts


def _counts(outcomes: Sequence[Outcome]) -> dict[str, int]:
    return {
        "annotations": len(outcomes),
        "found": sum(each.label != MISSED for each in outcomes),
        "apart": sum(each.is_apart for each in outcomes),
        "named_right": sum(each.label == each.truth for each in outcomes),
        "named_right_given_box": sum(each.label_given_box == each.truth for each in outcomes),
    }


def evaluate(
    folder: Path,
    boxes: Sequence[Box],
    recognisers: Recognisers,
    recogniser: str,
    settings: Settings,
    stage: Callable[[str, int], Callable[[int], None]],
) -> dict[str, Any]:
    """Each recording is a run of its own. One with no annotation to score still counts for its alerts."""
    by_path: dict[Path, list[Box]] = {path: [] for path in recordings_in(folder)}
    for box in sorted(boxes, key=lambda each: each.start_s):
        by_path[box.path].append(box)
    advance, recordings = stage("Recordings", len(by_path)), []
    by_label: dict[str, list[Outcome]] = defaultdict(list)
    for path, own in by_path.items():
        emissions, alerts = _heard(path, recognisers, settings)
        outcomes = [
            Outcome(box.label, *voted, label_given_box(box, recognisers, recogniser, settings))
            for box, voted in zip(own, vote(own, emissions, recogniser), strict=True)
        ]
        for outcome in outcomes:
            by_label[outcome.truth].append(outcome)
        name = str(path.relative_to(folder))
        recordings.append({"file": name, **_counts(outcomes), "emissions": len(emissions), "alerts": dict(alerts)})
        advance(1)
    groups = sorted(by_label.items())
    return {
        "recogniser": recogniser,
        "novelty_threshold": settings.novelty_threshold,
        "overall": _counts([outcome for _, group in groups for outcome in group]),
        "by_label": {truth: _counts(group) for truth, group in groups},
        "confusion": {truth: Counter(each.label for each in group) for truth, group in groups},
        "confusion_given_box": {truth: Counter(each.label_given_box for each in group) for truth, group in groups},
        "recordings": recordings,
    }
