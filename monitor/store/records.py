"""The rows of the history."""

from dataclasses import dataclass
from typing import Literal, NamedTuple

import msgspec

from monitor.schema import messages
from monitor.schema.messages import Alert, Emission
from monitor.site.names import folded

RecordType = Literal["emission", "alert", "on-air", "occupancy"]
"""`on-air` is the last that was heard of an emission that has not ended."""

Band = tuple[float, float]


@dataclass(frozen=True)
class Run:
    """
    Attributes:
        epoch_s: The Unix time of stream time 0. For a recording that is not `dated`, when it began to be played.
    """

    id: str
    sensor: str
    source: str
    epoch_s: float
    dated: bool


class Occupancy(msgspec.Struct, frozen=True, kw_only=True):
    """Equal channels across the span, over a period of stream time of which `observed_s` had samples.

    Attributes:
        low_hz, high_hz: The span as radio frequencies or, where not `tuned`, as offsets.
        busy: Little-endian uint16 [channel]: the share of the observed time that it was occupied, times 65535.
        level: uint8 [channel]: its mean density in dBFS/Hz, plus 200.
    """

    start_s: float
    stop_s: float
    observed_s: float
    low_hz: float
    high_hz: float
    tuned: bool
    busy: bytes
    level: bytes


class Record(NamedTuple):
    """The columns of the table `records`. All but `body` are there to search by.

    Times are Unix times, labels are in lower case, and a band is null where the tuning is unknown.
    """

    run: Run
    type: RecordType
    body: str | bytes
    start_at: float
    stop_at: float
    low_hz: float | None = None
    high_hz: float | None = None
    emission: int | None = None
    waveform: str | None = None
    jamming: str | None = None
    group_name: str | None = None
    kind: str | None = None


def of_emission(run: Run, emission: Emission) -> Record:
    center_hz, half_hz = emission.center_hz, emission.bandwidth_hz / 2
    return Record(
        run,
        "emission" if emission.state == "end" else "on-air",
        messages.encode(emission).decode(),
        run.epoch_s + emission.start_s,
        run.epoch_s + emission.stop_s,
        None if center_hz is None else center_hz - half_hz,
        None if center_hz is None else center_hz + half_hz,
        emission.id,
        folded(emission.waveform.label) if emission.waveform else None,
        folded(emission.jamming.label) if emission.jamming else None,
        emission.group,
    )


def of_alert(run: Run, alert: Alert, about: Emission | Band | None) -> Record:
    """It is filed under the band and the labels of its emission, or else under the span."""
    body, at = messages.encode(alert).decode(), run.epoch_s + alert.stream_s
    if isinstance(about, Emission):
        return of_emission(run, about)._replace(type="alert", body=body, start_at=at, stop_at=at, kind=alert.kind)
    low_hz, high_hz = about or (None, None)
    return Record(run, "alert", body, at, at, low_hz, high_hz, alert.emission, kind=alert.kind)


def of_occupancy(run: Run, period: Occupancy) -> Record:
    low_hz, high_hz = (period.low_hz, period.high_hz) if period.tuned else (None, None)
    start_at, stop_at = run.epoch_s + period.start_s, run.epoch_s + period.stop_s
    return Record(run, "occupancy", msgspec.msgpack.encode(period), start_at, stop_at, low_hz, high_hz)
