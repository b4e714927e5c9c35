"""One emission as emitters and taught classes are compared with it."""

from collections.abc import Mapping
from dataclasses import dataclass

from models.core.arrays import Array
from monitor.site.keying import Keying

PACKET_LENGTH = "packet_length_s"

# What a transmitter's design fixes, and by what share each may differ. A duty or a count of bursts follows its data.
_TOLERANCES = {
    "symbol_rate_hz": 0.04,
    "levels": 0.0,
    "deviation_hz": 0.3,
    "subcarrier_spacing_hz": 0.03,
    "sweep_period_s": 0.05,
    "sweep_rate_hz_per_s": 0.15,
    "hop_dwell_s": 0.1,
    PACKET_LENGTH: 0.15,
}


@dataclass(slots=True)
class Sighting:
    """
    Attributes:
        frequency_hz: Its offset, unless `is_tuned`.
        power_dbfs: At the gain with which the run began.
        is_whole: Both its start and its end were observed.
        is_steady: It has gone on for seconds, or for as long as it was observed.
        is_hopping: It is several hops, which the tracker has linked.
        is_harmful: It is jamming something.
        label: Its waveform, or None if nothing judged it.
        vector: Its embedding, if it has had a snapshot.
        trust: From 0 to 1, how much its embedding and label can tell, given its SNR and its length.
        parameters: Those that `identifying` leaves.
    """

    frequency_hz: float
    bandwidth_hz: float
    is_tuned: bool
    power_dbfs: float
    snr_db: float
    start_s: float
    stop_s: float
    is_whole: bool
    is_steady: bool
    is_hopping: bool
    is_harmful: bool
    label: str | None
    vector: Array | None
    trust: float
    keying: Keying | None
    protocol: str | None
    parameters: dict[str, float]

    @property
    def length_s(self) -> float:
        return self.stop_s - self.start_s


def identifying(parameters: Mapping[str, float]) -> dict[str, float]:
    return {name: value for name, value in parameters.items() if name in _TOLERANCES}


def packet_length(keying: Keying | None, length_s: float) -> dict[str, float]:
    """A further parameter, for an emission that was heard from its start to its end."""
    return {PACKET_LENGTH: length_s} if keying and keying.is_one_packet else {}


def agrees(name: str, one: float, other: float) -> bool:
    """Whether two values of an identifying parameter could be those of one transmitter."""
    return abs(one - other) <= _TOLERANCES[name] * max(abs(one), abs(other))


def agreement(one: Mapping[str, float], other: Mapping[str, float]) -> bool | None:
    """Whether the identifying parameters that both have agree. None if they have none in common."""
    shared = [agrees(name, value, other[name]) for name, value in one.items() if name in other]
    return all(shared) if shared else None
