"""What classification hands to the alerts and the messages: emissions in seconds, hertz and decibels."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

from models.core.arrays import IQ, Array
from monitor.core.iq_history import Segment
from monitor.core.stream import Tuning
from monitor.detect.noise_floor import FloorLevels
from monitor.schema.messages import Jamming, Waveform

CLIPPED_SHARE = 0.002

_LEAST_GAIN_STEP_DB, _WIDE_SHARE = 2.0, 0.7

Key = tuple[int, int]


@dataclass(frozen=True)
class Evidence:
    """The latest cut-out of an emission, at a mean power of 1, and what the recognisers made of all its cut-outs.

    `features` are the cut-out's, and None if it was too short to judge.
    """

    samples: IQ
    features: Array | None
    snr_db: float
    sample_rate_hz: float
    offset_hz: float
    start_s: float
    waveform_probabilities: dict[str, float]
    jamming_probabilities: dict[str, float]


@dataclass(frozen=True)
class EmissionReport:
    """An emission as it stands after a step.

    Attributes:
        key: Its own among the emissions that are open.
        first_heard_s, last_heard_s: In the observed time of its tuning, and also from before an outage.
        is_sure: There was enough signal to reject it as unknown, or it is plainly known.
        is_rejected: Both recognisers have rejected it, on enough evidence for an alert.
        is_crowded: Its box holds several transmitters.
        has_line: It is a carrier, or is AM or unknown with most of its recent power in one line.
        from_outset: It was on as soon as the band was observed.
        span_share: Its bandwidth over the span.
        unbroken_s: The longest that it has gone without a pause.
        noise_share: Its power over the noise power of the whole span.
        evidence: Set in a step that took a new snapshot.
        merges: How many pieces were merged into it, by reason.
        drowned: The label and the power in dBFS of the signal whose track it took over.
        is_brief: It is a train of packets or sparks.
        is_narrow: It was found by the narrow search, which does not see its pauses.
        has_faded: What its track now hears is far weaker than it has been, and may be only a spur in its band.
    """

    key: Key
    is_over: bool
    start_s: float
    stop_s: float
    first_heard_s: float
    last_heard_s: float
    offset_hz: float
    bandwidth_hz: float
    power_dbfs: float
    snr_db: float
    waveform: Waveform | None
    jamming: Jamming | None
    is_sure: bool
    is_rejected: bool
    is_crowded: bool
    has_line: bool
    from_outset: bool
    span_share: float
    duty: float
    unbroken_s: float
    noise_share: float
    evidence: Evidence | None
    merges: dict[str, int]
    drowned: tuple[str, float] | None
    is_brief: bool
    is_narrow: bool
    has_faded: bool = False

    @property
    def duration_s(self) -> float:
        return self.stop_s - self.start_s

    @property
    def low_hz(self) -> float:
        return self.offset_hz - self.bandwidth_hz / 2

    @property
    def high_hz(self) -> float:
        return self.offset_hz + self.bandwidth_hz / 2

    def interference_from(self, other: "EmissionReport") -> float:
        """The other's mean power in this band over this one's power, while both are open."""
        shared_hz = min(other.high_hz, self.high_hz) - max(other.low_hz, self.low_hz)
        if other is self or shared_hz <= 0 or min(other.stop_s, self.stop_s) <= max(other.start_s, self.start_s):
            return 0.0
        return shared_hz / other.bandwidth_hz * other.duty * 10 ** ((other.power_dbfs - self.power_dbfs) / 10)


@dataclass(frozen=True)
class Reception:
    """The state of the receiver in one step.

    Attributes:
        stream_s, epoch_s: When the step ended.
        duration_s: The time that it observed.
        floor: None where too few samples came to know it.
        overrun: What went unjudged, in a sentence.
        risen_hz: In a scan, the radio frequencies over which the floor is as high as here, beyond this tuning too.
        is_scanned: Its emissions are followed from visit to visit of a scan.
    """

    tuning: Tuning
    stream_s: float
    epoch_s: float | None
    duration_s: float
    floor: FloorLevels | None
    floor_rise_db: float
    clipped_share: float
    overrun: str | None = None
    risen_hz: tuple[float, float] | None = None
    is_scanned: bool = False

    def gain_db(self, emission: EmissionReport) -> float:
        """The receiver's gain over its first: the steps that were found, and a move of the floor that may be another.

        An emission that is wide enough may have moved the floor itself.
        """
        may_be_gain = abs(self.floor_rise_db) > _LEAST_GAIN_STEP_DB and emission.span_share < _WIDE_SHARE
        return (10 * math.log10(self.floor.gain) if self.floor else 0.0) + self.floor_rise_db * may_be_gain

    @property
    def is_clipped(self) -> bool:
        return self.clipped_share > CLIPPED_SHARE


@dataclass(frozen=True)
class Findings:
    """
    Attributes:
        reports: The emissions after one step, open or just ended.
        remembered: Those from before an outage that have not been heard again, and may lie under something else.
        segments: The tuning's samples that were held when the step ended.
    """

    reports: list[EmissionReport]
    remembered: list[EmissionReport]
    reception: Reception
    segments: Sequence[Segment] = ()
