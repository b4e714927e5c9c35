"""The rows of the history."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

import msgspec

from models.core.labels import JAMMERS
from monitor.core.stream import FrontEnd
from monitor.core.text import folded
from monitor.schema import messages
from monitor.schema.frames import Picture
from monitor.schema.merges import SPARKS, is_sparks
from monitor.schema.messages import Alert, Emission, Status
from monitor.store.ranks import Rank, rank_of

RecordType = Literal["emission", "alert", "on-air", "occupancy", "portrait"]
"""`on-air` is the last that was heard of an emission that has not ended."""

Band = tuple[float, float]

CHANNELS = 256
"""Of a period of occupancy."""
LATEST_AT = 253_370_764_800.0
"""The Unix time at which 9999 begins, the last year that a date can show."""


@dataclass(frozen=True)
class Run:
    """
    Attributes:
        epoch_s: The Unix time at which it opened, or at which a `dated` recording began. It dates only the records
            that carry no time of their own.
    """

    id: str
    sensor: str
    source: str
    epoch_s: float
    dated: bool

    def sent_at(self, message: Emission | Alert | Status) -> float:
        """In Unix time, as are `started_at` and `stopped_at`."""
        return (
            datetime.fromisoformat(message.time).timestamp()
            if self.dated and message.time
            else self.epoch_s + message.stream_s
        )

    def started_at(self, message: Emission | Alert) -> float:
        if isinstance(message, Alert):
            return self.sent_at(message)
        if self.dated and message.start_time:
            return datetime.fromisoformat(message.start_time).timestamp()
        return self.epoch_s + message.start_s

    def stopped_at(self, emission: Emission) -> float:
        if not (self.dated and emission.start_time):
            return self.epoch_s + emission.stop_s
        return max(self.sent_at(emission) - (emission.stream_s - emission.stop_s), self.started_at(emission))

    def epoch_of(self, period: "Occupancy") -> float:
        return period.epoch_s if self.dated and period.epoch_s is not None else self.epoch_s


class Occupancy(msgspec.Struct, frozen=True, kw_only=True):
    """Equal channels across the span, over a period of stream time of which `observed_s` had samples.

    An outage is a period with none, and with no channels.

    Attributes:
        low_hz, high_hz: The span as radio frequencies or, where not `tuned`, as offsets.
        busy: Little-endian uint16 [channel]: the share of the observed time that it was occupied, times 65535.
        level: uint8 [channel]: its mean density in dBFS/Hz, plus 200.
        epoch_s: Unix time = `epoch_s` + stream time. None leaves that to the run.
        dbm_offset_db: Added to `level` for dBm/Hz, where the gain was calibrated.
    """

    start_s: float
    stop_s: float
    observed_s: float
    low_hz: float
    high_hz: float
    tuned: bool
    busy: bytes
    level: bytes
    epoch_s: float | None = None
    dbm_offset_db: float | None = None


class Portrait(msgspec.Struct, frozen=True):
    """A spectrogram of an emission's cut-out, which stands for its emitter, and the receiver's settings at the time."""

    emission: Emission
    picture: Picture
    front_end: FrontEnd


class Record(NamedTuple):
    """The columns of the table `records`. All but `body` are there to search by.

    Times are Unix times, labels are in lower case, and a band is null where the tuning is unknown. With its run,
    `seq` tells a record from every other: it is the message's, or `period_seq`.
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
    seq: int | None = None
    protocol: str | None = None
    emitter: str | None = None

    @property
    def rank(self) -> Rank:
        return rank_of(self.kind)


def of_emission(run: Run, emission: Emission, body: str | None = None) -> Record:
    """`body` is for a message that came from elsewhere, and may have fields that this version does not know."""
    center_hz, half_hz = emission.center_hz, emission.bandwidth_hz / 2
    return Record(
        run,
        "emission" if emission.state == "end" else "on-air",
        body or messages.encode(emission).decode(),
        run.started_at(emission),
        run.stopped_at(emission),
        None if center_hz is None else center_hz - half_hz,
        None if center_hz is None else center_hz + half_hz,
        emission.id,
        folded(emission.waveform.label) if emission.waveform else SPARKS if is_sparks(emission) else None,
        folded(emission.jamming.label) if emission.jamming else None,
        emission.group,
        None,
        emission.seq,
        emission.protocol,
        emission.emitter,
    )


def of_alert(run: Run, alert: Alert, about: Emission | Band | None, body: str | None = None) -> Record:
    """It is filed under its own band and label, and under the other labels of its emission.

    One that states no band is filed under that of its emission, or else under the span.
    """
    body, at = body or messages.encode(alert).decode(), run.sent_at(alert)
    if isinstance(about, Emission):
        record = of_emission(run, about, body)._replace(type="alert", start_at=at, stop_at=at)
    else:
        low_hz, high_hz = about or (None, None)
        record = Record(run, "alert", body, at, at, low_hz, high_hz, alert.emission)
    record = record._replace(kind=alert.kind, seq=alert.seq)
    if alert.center_hz is not None and alert.bandwidth_hz is not None:
        half_hz = alert.bandwidth_hz / 2
        record = record._replace(low_hz=alert.center_hz - half_hz, high_hz=alert.center_hz + half_hz)
    if alert.label is None:
        return record
    label = folded(alert.label)
    return record._replace(jamming=label) if label in JAMMERS else record._replace(waveform=label)


def of_portrait(run: Run, portrait: Portrait) -> Record:
    """It is filed under its emission's time and band, and is no message of that emission."""
    return Record(run, "portrait", msgspec.msgpack.encode(portrait), *of_emission(run, portrait.emission)[3:7])


def of_occupancy(run: Run, period: Occupancy) -> Record:
    low_hz, high_hz = (period.low_hz, period.high_hz) if period.tuned else (None, None)
    start_at, stop_at = run.epoch_of(period) + period.start_s, run.epoch_of(period) + period.stop_s
    body = msgspec.msgpack.encode(period)
    return Record(run, "occupancy", body, start_at, stop_at, low_hz, high_hz, seq=period_seq(body))


def period_seq(body: bytes) -> int:
    """A period is no message, and has no `seq`. A digest stands for it, below zero so that it is no message's."""
    return -1 - int.from_bytes(hashlib.blake2b(body, digest_size=7).digest())
