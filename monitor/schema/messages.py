"""The published messages. docs/messages.md describes each field."""

from typing import Literal, get_args

import msgspec

from monitor.schema.scan import Scan

SCHEMA = 1

EmissionState = Literal["start", "update", "end"]
AlertKind = Literal[
    "unknown", "jamming", "floor-rise", "overload", "source", "rule", "storage", "overrun", "new-emitter", "silent"
]
"""Those that this version raises. A message may have any other."""
AlertState = Literal["raised", "cleared"]
RunState = Literal["running", "reconnecting", "ended"]
Shedding = Literal["nothing", "repeats", "new"]
SHEDDINGS: tuple[Shedding, ...] = get_args(Shedding)


class Waveform(msgspec.Struct, frozen=True):
    label: str
    confidence: float
    novelty: float
    forest_score: float
    nearest: str


class Jamming(msgspec.Struct, frozen=True):
    label: str
    confidence: float
    novelty: float
    prototype_score: float
    nearest: str


class Envelope(msgspec.Struct, frozen=True, kw_only=True, tag_field="type"):
    schema: int = SCHEMA
    sensor: str
    run: str
    seq: int
    stream_s: float
    time: str | None


class Emission(Envelope, frozen=True, kw_only=True, tag="emission"):
    id: int
    state: EmissionState
    start_s: float
    stop_s: float
    offset_hz: float
    center_hz: float | None
    bandwidth_hz: float
    power_dbfs: float
    snr_db: float
    waveform: Waveform | None
    jamming: Jamming | None
    group: str | None = None
    start_time: str | None = None
    merges: dict[str, int] = {}
    emitter: str | None = None
    pause_s: float | None = None
    protocol: str | None = None
    protocol_evidence: str | None = None
    station: str | None = None
    parameters: dict[str, float] = {}
    power_dbm: float | None = None


class Alert(Envelope, frozen=True, kw_only=True, tag="alert"):
    id: int
    kind: str
    state: AlertState
    emission: int | None
    message: str
    center_hz: float | None = None
    offset_hz: float | None = None
    bandwidth_hz: float | None = None
    power_dbfs: float | None = None
    label: str | None = None
    power_dbm: float | None = None


class OpenAlert(msgspec.Struct, frozen=True):
    """An alert that still stands, repeated in each status for subscribers that join late."""

    id: int
    kind: str
    raised_s: float
    emission: int | None
    message: str
    center_hz: float | None = None
    offset_hz: float | None = None
    bandwidth_hz: float | None = None
    power_dbfs: float | None = None
    label: str | None = None
    power_dbm: float | None = None


class Position(msgspec.Struct, frozen=True):
    latitude_deg: float
    longitude_deg: float
    altitude_m: float | None = None


class BandPower(msgspec.Struct, frozen=True):
    low_hz: float
    high_hz: float
    power_dbfs: float


class Status(Envelope, frozen=True, kw_only=True, tag="status"):
    state: RunState
    sample_rate_hz: float
    center_hz: float | None
    samples: int
    dropped_samples: int
    gaps: int
    clipped_fraction: float
    device: str
    novelty_threshold: float
    open_alerts: tuple[OpenAlert, ...]
    dbm_offset_db: float | None = None
    shedding: Shedding = "nothing"
    skipped_looks: int = 0
    delayed_emissions: int = 0
    windows: dict[str, int] = {}
    scan: Scan | None = None
    position: Position | None = None
    floor_dbfs_hz: float | None = None
    protected: tuple[BandPower, ...] = ()


Message = Emission | Alert | Status

_decoder = msgspec.json.Decoder(Message)
_GRAVEST_LAST = (
    "new-emitter",
    "overload",
    "rule",
    "unknown",
    "overrun",
    "storage",
    "floor-rise",
    "jamming",
    "source",
    "silent",
)


def gravity(kind: str) -> int:
    """Higher is graver. A kind that this version does not know counts as `unknown` does."""
    return _GRAVEST_LAST.index(kind if kind in _GRAVEST_LAST else "unknown")


def is_stored(message: Message) -> bool:
    """Whether a history lists it."""
    return isinstance(message, Alert) or (isinstance(message, Emission) and message.state == "end")


def topic(message: Message) -> str:
    return str(message.__struct_config__.tag)


def encode(message: Message) -> bytes:
    return msgspec.json.encode(message)


def decode(payload: bytes) -> Message:
    """Raises `msgspec.DecodeError` for anything that is not a bandwatch message."""
    message: Message = _decoder.decode(payload)
    return message
