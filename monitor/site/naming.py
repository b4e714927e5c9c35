"""Following one emission's snapshots to its emitter, and to a taught name or a group."""

import itertools
import operator
import time
from collections import deque
from typing import NamedTuple

import numpy as np

from models.core.arrays import Array
from models.measure import Measurement
from models.recognition import embedding
from monitor.classify.report import EmissionReport, Evidence, Reception
from monitor.schema.emitter_names import emitter_name
from monitor.site.emitters import Known
from monitor.site.examples import LEAST_SNR_DB, Example
from monitor.site.groups import Tally
from monitor.site.keying import Keying, keying_of
from monitor.site.names import group_name
from monitor.site.sighting import Sighting, identifying, packet_length
from monitor.site.site import Site
from monitor.site.taught import Taught

# By then an emission that goes on has had a full snapshot.
_COUNTED_AT_S = 2.0
_SEEN_EVERY_S = 10.0
_SNAPSHOTS_KEPT = 4
_EXAMPLE_SAMPLES = 32768
_TWIN_REACH = 0.6
_DOUBTFUL_NOVELTY = 0.95
# An emission that ends by itself is reported only after a silence. With none, observation ended first.
_LEAST_SILENCE_S, _THROUGHOUT_SHARE = 0.01, 0.25
# An embedding is trusted in full from so many decibels above the least SNR, and so many samples.
_TRUSTED_DB, _TRUSTED_SAMPLES = 9.0, 1500
_LEAST_HOPS = 2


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


def _length_s(evidence: Evidence) -> float:
    return len(evidence.samples) / evidence.sample_rate_hz


def _observed(report: EmissionReport, reception: Reception) -> tuple[object, float]:
    """A clock that runs while its band is watched, and its stop by that clock. A scan watches its ranges throughout."""
    return (None, report.stop_s) if reception.is_scanned else (reception.tuning, report.last_heard_s)


class Facts(NamedTuple):
    """All that is known of an emission after a step."""

    report: EmissionReport
    reception: Reception
    measurement: Measurement
    is_harmful: bool


class Trail:
    """What the site makes of one emission. At each step call `add_evidence`, then `identify`, and then the rest.

    Attributes:
        emitter: The one that it is most like so far. Once it `is_assigned`, that stays.
        is_first: This step made a new emitter of it.
        pause_s: Since the emitter's emission before, in observed time.
    """

    def __init__(self, site: Site) -> None:
        self.emitter: Known | None = None
        self.is_assigned = self.is_first = False
        self.pause_s: float | None = None
        self._site = site
        self._snapshots: deque[tuple[Array, int]] = deque(maxlen=_SNAPSHOTS_KEPT)
        self._evidence: Evidence | None = None
        self._longest: Evidence | None = None
        self._vector: Array | None = None
        self._keying: Keying | None = None
        self._keyed: Evidence | None = None
        self._facts: Facts | None = None
        self._sighting: Sighting | None = None
        self._compared: Sighting | None = None
        self._followed_s = 0.0
        self._name: str | None = None
        self._named_by: tuple[object, ...] = (None, None, None)
        self._number: int | None = None
        self._matched: Array | None = None
        self._learnt: Array | None = None
        self._seen_s: float | None = None
        self._is_complete = False

    def add_evidence(self, evidence: Evidence) -> None:
        if evidence.features is not None:
            self._snapshots.append((evidence.features, len(evidence.samples)))
            self._evidence, self._vector, self._sighting = evidence, None, None
            if self._longest is None or _length_s(evidence) >= 0.5 * _length_s(self._longest):
                self._longest = evidence

    @property
    def vector(self) -> Array:
        """Of its latest snapshots, each weighed by its length."""
        if self._vector is None:
            features, lengths = zip(*self._snapshots, strict=True)
            self._vector = embedding.shipped().embed(features[0] if len(features) == 1 else np.array(features))
            if len(features) > 1:
                self._vector = embedding.unit_rows(np.array(lengths, np.float32) @ self._vector)
        return self._vector

    @property
    def _center_hz(self) -> float | None:
        """In a scan, an emission goes on from one tuning to another."""
        return self._facts.reception.tuning.center_hz if self._facts else None

    @property
    def emitter_name(self) -> str | None:
        return emitter_name(self.emitter.number) if self.emitter else None

    def identify(self, facts: Facts, is_urgent: bool) -> None:
        """It is assigned at its end, or after two seconds. Before that it is only compared, and only if `is_urgent`."""
        if self._facts is None or facts[2:] != self._facts[2:]:
            self._sighting = None
        self._facts, (report, reception) = facts, facts[:2]
        emitters, self.is_first = self._site.emitters, False
        if self.is_assigned and self.emitter:
            if report.is_over or report.stop_s - self._followed_s >= _SEEN_EVERY_S:
                emitters.follow(self.emitter, self._seen(afresh=True))
                self._followed_s = report.stop_s
        elif report.is_over or report.duration_s >= _COUNTED_AT_S:
            self.emitter, self.is_first = emitters.assign(self._seen(afresh=True))
            self.is_assigned, self._followed_s = True, report.stop_s
            assert self.emitter.rhythm is not None
            clock, stop_s = _observed(report, reception)
            self.pause_s = self.emitter.rhythm.pause_s(clock, stop_s - report.duration_s)
        elif is_urgent and report.waveform and self._compared is not self._seen():
            self._compared = self._seen()
            self.emitter = emitters.match(self._compared)
        if report.is_over and self.emitter and self.emitter.rhythm:
            self.emitter.rhythm.heard(*_observed(report, reception))

    def taught_name(self, report: EmissionReport) -> str | None:
        taught = self._site.taught
        if not taught or report.waveform is None:
            return None
        seen, emitter = self._seen(), self.emitter
        if any(map(operator.is_not, self._named_by, (taught, seen, emitter))):
            self._name, self._named_by = self._nearest_name(taught, seen, emitter), (taught, seen, emitter)
        return self._name

    def _nearest_name(self, taught: dict[str, Taught], seen: Sighting, emitter: Known | None) -> str | None:
        said = {name: each.emitters.get(emitter.number) if emitter else None for name, each in taught.items()}
        if own := next((name for name in said if said[name]), None):
            return own
        if self._evidence is None or self._evidence.snr_db < LEAST_SNR_DB:
            return None
        keying = self._timings() if any(each.wants_keying for each in taught.values()) else seen.keying
        near = [
            (distance, name)
            for name, each in taught.items()
            if said[name] is None and (distance := each.distance(seen, keying)) is not None
        ]
        # Where one example was taught under two names, the later is the correction, and it comes first.
        return min(near, key=lambda each: round(each[0], 4))[1] if near else None

    def _timings(self) -> Keying | None:
        if (evidence := self._longest) and evidence is not self._keyed:
            found, self._keyed = keying_of(evidence.samples, evidence.sample_rate_hz), evidence
            if found and (self._keying is None or found.grade >= self._keying.grade):
                self._keying = found
        return self._keying

    def _seen(self, *, afresh: bool = False) -> Sighting:
        """As it stood at its latest snapshot or measurement, or `afresh` as it stands."""
        assert self._facts is not None
        if self._sighting and not afresh:
            return self._sighting
        report, reception, measurement, is_harmful = self._facts
        label = report.waveform.label if report.waveform else None
        # What is measured of speech or music follows the programme.
        parameters = {} if label in ("am", "fm") else measurement.parameters
        silence_s = reception.stream_s - report.stop_s if report.is_over else 0.0
        is_whole = silence_s >= _LEAST_SILENCE_S and not report.from_outset
        is_throughout = report.from_outset and silence_s < _THROUGHOUT_SHARE * report.duration_s
        samples = sum(length for _, length in self._snapshots)
        is_hopping = bool(report.jamming and report.jamming.label == "hopping") or "hop_dwell_s" in parameters
        keying = self._timings() if label == "ook" else None
        self._sighting = Sighting(
            frequency_hz=report.offset_hz + (self._center_hz or 0.0),
            bandwidth_hz=max(report.bandwidth_hz, 1.0),
            is_tuned=self._center_hz is not None,
            power_dbfs=report.power_dbfs - reception.gain_db(report),
            snr_db=report.snr_db,
            start_s=report.start_s,
            stop_s=report.stop_s,
            is_whole=is_whole,
            is_steady=is_throughout or report.duration_s >= _COUNTED_AT_S,
            is_hopping=is_hopping or (label != "lfm" and report.merges.get("hop", 0) >= _LEAST_HOPS),
            is_harmful=is_harmful,
            label=label,
            vector=self.vector if self._evidence else None,
            trust=min(max((report.snr_db - LEAST_SNR_DB) / _TRUSTED_DB, 0.0), samples / _TRUSTED_SAMPLES, 1.0),
            keying=keying,
            protocol=measurement.protocol,
            parameters=identifying(parameters) | packet_length(keying if is_whole else None, report.duration_s),
        )
        return self._sighting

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
