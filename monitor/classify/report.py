"""What the analysis hands to the engine: emissions in seconds, hertz and decibels."""

from dataclasses import dataclass

from models.core.arrays import IQ, Array
from monitor.schema.messages import Jamming, Waveform

CLIPPED_SHARE = 0.002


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
        key: Its own, within an unbroken stretch of the stream.
        is_sure: There was enough signal to reject it as unknown.
        from_outset: It was on when the stretch began.
        span_share: Its bandwidth over the span.
        unbroken_s: The longest that it has gone without a pause.
        noise_share: Its power over the noise power of the whole span.
        evidence: Set in a step that took a new snapshot.
    """

    key: int
    is_over: bool
    start_s: float
    stop_s: float
    offset_hz: float
    bandwidth_hz: float
    power_dbfs: float
    snr_db: float
    waveform: Waveform | None
    jamming: Jamming | None
    is_sure: bool
    from_outset: bool
    span_share: float
    duty: float
    unbroken_s: float
    noise_share: float
    evidence: Evidence | None

    @property
    def low_hz(self) -> float:
        return self.offset_hz - self.bandwidth_hz / 2

    @property
    def high_hz(self) -> float:
        return self.offset_hz + self.bandwidth_hz / 2


@dataclass(frozen=True)
class Findings:
    """The published emissions after one step, open or just ended, and the state of the receiver."""

    reports: list[EmissionReport]
    floor_rise_db: float
    clipped_share: float
    duration_s: float
