"""Following one emission's snapshots to a taught name or a group."""

import itertools
import time
from collections import deque

import numpy as np

from models.core.arrays import Array
from models.core.labels import UNKNOWN
from models.recognition import embedding
from monitor.classify.report import EmissionReport, Evidence
from monitor.site.examples import LEAST_SNR_DB, Example
from monitor.site.groups import Tally
from monitor.site.names import group_name
from monitor.site.site import Site

# By then an emission that goes on has had a full snapshot.
_COUNTED_AT_S = 2.0
_SEEN_EVERY_S = 10.0
_SNAPSHOTS_KEPT = 4
_EXAMPLE_SAMPLES = 32768
_TWIN_REACH = 0.6
_DOUBTFUL_NOVELTY = 0.95


def nearest_group(groups: dict[int, Tally], vector: Array) -> int | None:
    """By the mean distance to a group's members, which a chain of near misses cannot stretch.

    Two groups well within reach of each other are one kind: two runs met it at once, or its first member was odd. The
    lower number then takes the newcomers, so that every run comes to use the same name.
    """
    if not groups:
        return None
    means, reach = np.stack([tally.vector for tally in groups.values()]), embedding.shipped().reach
    distances = 1 - means @ vector
    best = int(np.argmin(distances))
    if distances[best] > reach:
        return None
    are_twins = (1 - means @ means[best] <= _TWIN_REACH * reach) & (distances <= reach)
    are_twins[best] = True
    return min(itertools.compress(groups, are_twins))


def example_of(evidence: Evidence, bandwidth_hz: float, most_samples: int | None = None) -> Example:
    samples = evidence.samples
    if most_samples and len(samples) > most_samples:
        ends = samples[:most_samples], samples[-most_samples:]
        samples = max(ends, key=lambda end: np.vdot(end, end).real)
    return Example.of(samples, evidence.sample_rate_hz, bandwidth_hz, evidence.snr_db)


class Trail:
    """What the site makes of one emission. It computes nothing until something is taught, or a group is asked for."""

    def __init__(self, site: Site, center_hz: float | None) -> None:
        self._site, self._center_hz = site, center_hz
        self._snapshots: deque[tuple[Array, int]] = deque(maxlen=_SNAPSHOTS_KEPT)
        self._evidence: Evidence | None = None
        self._vector: Array | None = None
        self._name: str | None = None
        self._named_by: object = None
        self._number: int | None = None
        self._matched: Array | None = None
        self._learnt: Array | None = None
        self._seen_s: float | None = None
        self._is_complete = False

    def add_evidence(self, evidence: Evidence) -> None:
        if evidence.features is not None:
            self._snapshots.append((evidence.features, len(evidence.samples)))
            self._evidence, self._vector, self._named_by = evidence, None, None

    @property
    def vector(self) -> Array:
        """Of its latest snapshots, each weighed by its length."""
        if self._vector is None:
            features, lengths = zip(*self._snapshots, strict=True)
            self._vector = embedding.unit_rows(
                np.array(lengths, np.float32) @ embedding.shipped().embed(np.stack(features))
            )
        return self._vector

    def taught_name(self, report: EmissionReport) -> str | None:
        taught = self._site.taught
        if not taught or self._evidence is None or report.waveform is None or self._evidence.snr_db < LEAST_SNR_DB:
            return None
        if self._named_by is not taught:
            is_unknown = report.waveform.label == UNKNOWN
            near = [
                (distance, name)
                for name, pattern in taught.items()
                if (distance := pattern.distance(self.vector, report.bandwidth_hz, is_unknown)) is not None
            ]
            # Where one example was taught under two names, the later is the correction, and it comes first.
            self._name = min(near, key=lambda each: round(each[0], 4))[1] if near else None
            self._named_by = taught
        return self._name

    def resembles_a_group(self, report: EmissionReport) -> bool:
        """A kind whose novelty lies near the threshold is unknown only at times, and should always be counted."""
        is_doubtful = report.is_sure and report.waveform and report.waveform.novelty > _DOUBTFUL_NOVELTY
        return bool(is_doubtful and self._evidence and nearest_group(self._site.groups, self.vector) is not None)

    def group(self, report: EmissionReport, is_settled: bool, epoch_s: float | None) -> str | None:
        """Until it `is_settled`, it may join a group but not begin one. Once counted in a group, it stays there."""
        if self._evidence is None:
            return None
        if self._seen_s is None and self._matched is not self.vector:
            self._number, self._matched = nearest_group(self._site.groups, self.vector), self.vector
        is_complete = report.is_over or report.stop_s - report.start_s >= _COUNTED_AT_S
        if self._seen_s is None and (is_complete or (is_settled and self._number is None)):
            self._number = nearest_group(self._site.groups, self.vector)
            self._add(report, epoch_s, count=1, learns=True)
        elif self._seen_s is not None and is_complete and not self._is_complete:
            self._add(report, epoch_s, count=0, learns=self._learnt is not self.vector)
        elif self._seen_s is not None and (report.is_over or report.stop_s - self._seen_s >= _SEEN_EVERY_S):
            self._add(report, epoch_s, count=0, learns=False)
        self._is_complete = is_complete
        return None if self._number is None else group_name(self._number)

    def _add(self, report: EmissionReport, epoch_s: float | None, count: int, learns: bool) -> None:
        assert self._evidence is not None
        now = time.time()
        origin = now - report.stop_s if epoch_s is None else epoch_s
        tally = Tally(
            count=count,
            first_seen=origin + report.start_s if count or epoch_s is not None else now,
            last_seen=origin + report.stop_s,
            center_hz=None if self._center_hz is None else self._center_hz + report.offset_hz,
            offset_hz=report.offset_hz,
            bandwidth_hz=report.bandwidth_hz,
            touched=now,
            weight=float(learns),
            vector=self.vector,
        )
        is_wanted = learns and self._site.wants_example(self._number)
        example = example_of(self._evidence, report.bandwidth_hz, _EXAMPLE_SAMPLES) if is_wanted else None
        self._number = self._site.add(self._number, tally, example)
        if self._number is not None:
            self._seen_s, self._learnt = report.stop_s, self.vector
