"""Who uses each channel of one tuning: with what signal, at what level, for how long and how often."""

import math
from collections.abc import Iterable
from dataclasses import dataclass, field

import msgspec
import numpy as np

from monitor.classify.report import EmissionReport, Key
from monitor.classify.takeover import VOICES
from monitor.site.channels import ChannelUser

MOST_USERS = 4096
WIDEST_VOICE_HZ = 25e3
STEADY_DUTY = 0.8

_LEAST_CONFIDENCE, _LEAST_SNR_DB = 0.85, 9.0
_LONGEST_PACKET_S = 0.5
# A user is forgotten after ten times as long as it has been known, within these bounds of observed time.
_MEMORY_S = (600.0, 7 * 86400.0)
# The 99% band of a keyed signal moves with its data and its SNR, and that of speech with the talker.
_WIDTH_SLACK, _KEYED_WIDTH_SLACK = 1.5, 4.0
_FM_CHANNEL_HZ, _NARROWEST_SPEECH_HZ = 11e3, 1.5e3
_LEVEL_SHARE, _PART_DB = 0.3, 10.0
_FAMILIAR_RATIO = 2.0


@dataclass(eq=False)
class Channel:
    """A user, and what this run knows of it besides.

    Attributes:
        steady_from_s: When its latest emission began, if it has hardly paused.
        covers: The start and stop of each burst that has covered it since it was last heard in the clear.
    """

    user: ChannelUser
    steady_from_s: float | None = None
    covers: dict[Key, tuple[float, float]] = field(default_factory=dict)
    counted_s: float = 0.0

    @property
    def interval_s(self) -> float:
        """The mean time from one of its transmissions to the next."""
        user = self.user
        known_s = user.last_s - user.first_s
        return known_s / max(1, user.sightings - 1, user.on_s / max(user.stay_s, 1e-6) - 1)

    @property
    def width_hz(self) -> float:
        """That of its receiver, which for FM is a voice channel's however softly one speaks."""
        is_speech = self.user.label == "fm" and self.user.bandwidth_hz > _NARROWEST_SPEECH_HZ
        return max(self.user.bandwidth_hz, _FM_CHANNEL_HZ * is_speech)

    def shared_hz(self, emission: EmissionReport) -> float:
        middle, half = self.user.offset_hz, self.width_hz / 2
        return min(middle + half, emission.high_hz) - max(middle - half, emission.low_hz)

    def is_like(self, emission: EmissionReport, label: str | None = None) -> bool:
        """Whether the emission could be this user, at whatever level, going by its own label or by this one."""
        assert emission.waveform is not None
        user, label = self.user, label or emission.waveform.label
        narrower, wider = sorted((user.bandwidth_hz, emission.bandwidth_hz))
        if label in VOICES and user.label in VOICES and wider <= WIDEST_VOICE_HZ:
            return abs(user.offset_hz - emission.offset_hz) < _FM_CHANNEL_HZ / 2
        if label != user.label:
            return False
        slack = _KEYED_WIDTH_SLACK if label in ("ook", "carrier", *VOICES) else _WIDTH_SLACK
        return wider <= slack * narrower and abs(user.offset_hz - emission.offset_hz) < 0.3 * wider


class ChannelMemory:
    """Times are in the observed seconds of the tuning, in which those of earlier runs are negative."""

    def __init__(self, saved: Iterable[ChannelUser] = ()) -> None:
        self._channels = [Channel(user) for user in saved]
        self._open: dict[Key, Channel] = {}
        self._edges_hz: np.ndarray | None = None

    def under(self, emission: EmissionReport) -> list[Channel]:
        """Those whose band the emission reaches into."""
        if self._edges_hz is None:
            bands = np.array([(each.user.offset_hz, each.width_hz) for each in self._channels]).reshape(-1, 2)
            self._edges_hz = bands[:, 0] + np.outer((-0.5, 0.5), bands[:, 1])
        low, high = self._edges_hz
        return [self._channels[k] for k in ((low < emission.high_hz) & (high > emission.low_hz)).nonzero()[0]]

    def knows(self, emission: EmissionReport) -> bool:
        """Whether a user there has been on for far longer than it has, and has its nearest class or is a voice."""
        assert emission.waveform is not None
        nearest, on_s = emission.waveform.nearest, emission.duty * emission.duration_s
        return any(
            (each.is_like(emission, nearest) or each.is_like(emission, "fm"))
            and each.user.on_s > _FAMILIAR_RATIO * on_s
            for each in self.under(emission)
        )

    def learn(self, emission: EmissionReport, gain_db: float) -> None:
        """Take in an emission that does no harm."""
        channel = self._open.get(emission.key)
        if emission.is_narrow and channel is None and self._is_part_of_voice(emission, gain_db):
            return
        if emission.evidence and emission.waveform:
            is_clear = (
                emission.snr_db >= _LEAST_SNR_DB
                and emission.waveform.confidence >= _LEAST_CONFIDENCE
                and not emission.is_crowded
            )
            if is_clear and not (channel and channel.is_like(emission)):
                channel = self._open[emission.key] = self._channel_of(emission, gain_db)
            if channel and is_clear:
                channel.user.power_dbfs += _LEVEL_SHARE * (emission.power_dbfs - gain_db - channel.user.power_dbfs)
        if channel is None or emission.has_faded:
            return
        user = channel.user
        user.on_s += emission.duty * max(0.0, emission.last_heard_s - max(channel.counted_s, emission.first_heard_s))
        user.last_s = channel.counted_s = max(user.last_s, emission.last_heard_s)
        if emission.evidence or emission.is_over:
            user.stay_s = max(user.stay_s, emission.unbroken_s)
        # Whatever lands on it then hides it, which lowers its duty.
        was_steady = channel.steady_from_s == emission.first_heard_s and emission.unbroken_s > _LONGEST_PACKET_S
        is_steady = was_steady or (emission.duty >= STEADY_DUTY and not emission.is_brief)
        channel.steady_from_s = emission.first_heard_s if is_steady else None
        if channel.covers and emission.last_heard_s > max(stop_s for _, stop_s in channel.covers.values()):
            channel.covers = {}

    def release(self, key: Key) -> None:
        """The emission has ended."""
        self._open.pop(key, None)

    def forget_old(self, now_s: float) -> None:
        def is_current(user: ChannelUser) -> bool:
            return now_s - user.last_s < min(max(10 * (user.last_s - user.first_s), _MEMORY_S[0]), _MEMORY_S[1])

        self._channels, self._edges_hz = [each for each in self._channels if is_current(each.user)], None

    def to_save(self, now_s: float) -> list[ChannelUser]:
        users = (channel.user for channel in self._channels)
        return [msgspec.structs.replace(u, first_s=u.first_s - now_s, last_s=u.last_s - now_s) for u in users]

    def _is_part_of_voice(self, emission: EmissionReport, gain_db: float) -> bool:
        """The narrow search also finds the harmonics of speech, far below the talker."""
        return emission.evidence is not None and any(
            each.user.label in VOICES and emission.power_dbfs - gain_db < each.user.power_dbfs - _PART_DB
            for each in self.under(emission)
        )

    def _channel_of(self, emission: EmissionReport, gain_db: float) -> Channel:
        assert emission.waveform is not None
        channel = next((each for each in self.under(emission) if each.is_like(emission)), None)
        if channel is None:
            if len(self._channels) >= MOST_USERS:
                # Those heard longest ago go, an eighth at a time.
                self._channels = sorted(self._channels, key=lambda each: each.user.last_s)[MOST_USERS // 8 :]
            band = emission.offset_hz, max(emission.bandwidth_hz, 1.0)
            heard_s = emission.first_heard_s, emission.last_heard_s
            channel = Channel(ChannelUser(emission.waveform.label, *band, emission.power_dbfs - gain_db, *heard_s))
            channel.counted_s = -math.inf
            self._channels.append(channel)
            self._edges_hz = None
        channel.user.sightings += 1
        return channel
