"""What an emission is, for judging its harm, and so how long it may stay on another's channel."""

from enum import Enum
from typing import NamedTuple

from models.core.labels import UNKNOWN, is_link
from monitor.alerts.channel_memory import WIDEST_VOICE_HZ, Channel
from monitor.classify.report import EmissionReport
from monitor.classify.takeover import TURN_S, VOICES

_AGILE = ("linear-sweep", "quadratic-sweep", "hopping")
LONG_OVER_S, _LONGEST_CHIRPS_S = 10.0, 3.0
_SPEECH_HZ = 3e3


class Patience(NamedTuple):
    """How long an emission must last: on a user that is on the air, and on a channel that is idle."""

    on_air_s: float
    idle_s: float


class Conduct(Enum):
    """What may be a user of the band gets more time than what carries nothing."""

    SWEEP = Patience(0.1, 0.25)
    CARRIER = Patience(0.2, 0.5)
    # A crash of static is noise too, or of no known kind.
    NOISE = Patience(0.4, 0.4)
    LINK = Patience(0.2, 1.0)
    VOICE = Patience(0.5, 60.0)

    @property
    def has_message(self) -> bool:
        return self in (Conduct.LINK, Conduct.VOICE)


def is_agile(emission: EmissionReport) -> bool:
    assert emission.waveform is not None and emission.jamming is not None
    return emission.waveform.label == "lfm" or (emission.jamming.label in _AGILE and emission.waveform.label == UNKNOWN)


def conduct_of(emission: EmissionReport) -> Conduct:
    assert emission.waveform is not None and emission.jamming is not None
    label = emission.waveform.label
    # A tone with its victim on either side of it looks like AM.
    if emission.has_line and label in ("am", UNKNOWN):
        return Conduct.CARRIER
    if (label in VOICES or emission.jamming.label == "noise-fm") and emission.bandwidth_hz <= WIDEST_VOICE_HZ:
        return Conduct.VOICE
    if is_link(label):
        return Conduct.LINK
    return Conduct.CARRIER if label == "carrier" else Conduct.SWEEP if is_agile(emission) else Conduct.NOISE


def patience_for_own(emission: EmissionReport, victim: Channel) -> Patience | None:
    """If it may be the user itself: a silent talker, a long dash, a scrap of speech or a longer LoRa packet."""
    assert emission.waveform is not None
    conduct, label = conduct_of(emission), victim.user.label
    if conduct is not Conduct.CARRIER and emission.bandwidth_hz > 1.5 * max(victim.width_hz, _SPEECH_HZ):
        return None
    if label == "lfm":
        return Patience(_LONGEST_CHIRPS_S, _LONGEST_CHIRPS_S) if conduct is Conduct.SWEEP else None
    if label in VOICES and conduct is Conduct.NOISE and emission.bandwidth_hz < victim.user.bandwidth_hz / 2:
        return Patience(LONG_OVER_S, LONG_OVER_S)
    if label in (*VOICES, "ook") and (conduct is Conduct.CARRIER or emission.waveform.label == UNKNOWN):
        return Patience(TURN_S, LONG_OVER_S if label in VOICES else TURN_S)
    return None
