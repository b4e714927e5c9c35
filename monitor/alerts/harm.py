"""Harm is what happened to a channel: what an emission does to those who use its band, or to the whole span."""

import math
from collections.abc import Sequence
from typing import NamedTuple

from models.core.labels import UNKNOWN, is_link
from monitor.alerts.channel_memory import WIDEST_VOICE_HZ, Channel, ChannelMemory
from monitor.classify.report import EmissionReport
from monitor.classify.takeover import VOICES
from monitor.core.units import format_hz
from monitor.schema.settings import GNSS_BANDS_HZ, Band

MOST_OF_SPAN = 0.7

_SUSTAINED_S, _EARLIER_S = 0.02, 0.05
_ESTABLISHED_S = 0.1
_NO_VICTIMS = ("carrier", "noise", UNKNOWN)
_CLASSLESS = ("multitone", "hopping", "quadratic-sweep")
_AGILE = ("linear-sweep", "quadratic-sweep", "hopping")
_WIDEST_AUDIO_FM_HZ = 400e3
# A receiver is wider than its signal, and a sweep that passes through it still breaks each frame.
_LEAST_TOTAL_JSR_DB, _LEAST_JSR_DB, _LEAST_AGILE_JSR_DB = -3.0, -3.0, -12.0
# How long an emission must last, in seconds: on a signal that is on the air, and on a channel that is idle.
_PATIENCE_S = {
    "sweep": (0.1, 0.25),
    "noise": (0.4, 0.4),
    "carrier": (0.2, 0.5),
    "link": (0.2, 1.0),
    "voice": (0.5, 60.0),
}
# A talker who has not begun sends a bare carrier, and so does a long dash.
_OWN_CARRIER_S, _LONG_OVER_S, _LONGEST_CHIRPS_S = 1.3, 10.0, 3.0
_SPEECH_HZ, _LEAST_OWN_JSR_DB = 3e3, 3.0
# An idle channel must also be covered for so many times as long as its users stay on.
_STAYS = 2.0
_LEAST_FOLLOWED, _LONGEST_INTERVAL_S = 5, 10.0
_STRONG_SNR_DB, _STRONG_NOISE_SHARE = 10.0, 0.25
_LEAST_TEETH, _TOGETHER_S = 4, 0.003


class Harm(NamedTuple):
    """`victim_hz` is the offset of the user that it is done to."""

    words: str
    victim_hz: float | None = None


def _conduct(emission: EmissionReport) -> str:
    """Which row of `_PATIENCE_S` it is. What may be a user of the band gets more time than what carries nothing."""
    assert emission.waveform is not None and emission.jamming is not None
    label = emission.waveform.label
    # A tone with its victim on either side of it looks like AM.
    if emission.has_line and label in ("am", UNKNOWN):
        return "carrier"
    if (label in VOICES or emission.jamming.label == "noise-fm") and emission.bandwidth_hz <= WIDEST_VOICE_HZ:
        return "voice"
    if is_link(label):
        return "link"
    # A crash of static is noise too, or of no known kind.
    return "carrier" if label == "carrier" else "sweep" if _is_agile(emission) else "noise"


def _is_agile(emission: EmissionReport) -> bool:
    assert emission.waveform is not None and emission.jamming is not None
    return emission.waveform.label == "lfm" or (emission.jamming.label in _AGILE and emission.waveform.label == UNKNOWN)


def _jsr_db(emission: EmissionReport, channel: Channel, gain_db: float) -> float | None:
    """Its power in the channel over the user's, if it covers the channel and is strong enough to matter."""
    user, shared_hz = channel.user, channel.shared_hz(emission)
    total_db = emission.power_dbfs - gain_db - user.power_dbfs
    if shared_hz < 0.5 * min(user.bandwidth_hz, emission.bandwidth_hz) or total_db < _LEAST_TOTAL_JSR_DB:
        return None
    jsr_db = total_db + 10 * math.log10(shared_hz / emission.bandwidth_hz)
    return jsr_db if jsr_db >= (_LEAST_AGILE_JSR_DB if _is_agile(emission) else _LEAST_JSR_DB) else None


def _is_user(emission: EmissionReport, victim: Channel, channels: list[Channel], gain_db: float) -> bool:
    """It is like the victim, or like a signal that the victim has lived with, and no louder or longer than that."""
    label = "carrier" if _conduct(emission) == "carrier" and victim.user.label != "am" else None
    return (victim.is_like(emission, label) and is_link(victim.user.label)) or any(
        each.is_like(emission, label)
        and each.user.first_s < min(victim.user.last_s, emission.first_heard_s) - _EARLIER_S
        and (
            is_link(each.user.label)
            or (
                emission.unbroken_s <= _STAYS * each.user.stay_s
                and emission.duty * emission.duration_s <= _STAYS * each.user.on_s
                and emission.power_dbfs - gain_db < each.user.power_dbfs + 6
            )
        )
        for each in channels
    )


def _lands_on(emission: EmissionReport, victim: Channel, jsr_db: float) -> bool:
    """The user was on the air when it came. A transmitter that only changes its mode keeps its level."""
    start_s, last_s = emission.first_heard_s, victim.user.last_s
    if victim.steady_from_s is None or victim.steady_from_s > start_s - _EARLIER_S:
        return False
    return last_s > start_s + _SUSTAINED_S or (last_s > start_s - _EARLIER_S and jsr_db >= 3)


def _patience_for_own(emission: EmissionReport, victim: Channel) -> tuple[float, float] | None:
    """As in `_PATIENCE_S`, if it may be the user itself: a silent talker, a long dash, a scrap or a longer packet."""
    assert emission.waveform is not None
    conduct, label = _conduct(emission), victim.user.label
    if conduct != "carrier" and emission.bandwidth_hz > 1.5 * max(victim.width_hz, _SPEECH_HZ):
        return None
    if label == "lfm":
        return (_LONGEST_CHIRPS_S, _LONGEST_CHIRPS_S) if conduct == "sweep" else None
    if label in (*VOICES, "ook") and (conduct == "carrier" or emission.waveform.label == UNKNOWN):
        return _OWN_CARRIER_S, _LONG_OVER_S if label in VOICES else _OWN_CARRIER_S
    return None


def _has_stayed(emission: EmissionReport, victim: Channel, jsr_db: float) -> bool:
    assert emission.waveform is not None and emission.jamming is not None
    conduct, user = _conduct(emission), victim.user
    on_air_s, idle_s = _PATIENCE_S[conduct]
    if conduct in ("link", "voice"):
        # Only one steady transmitter that takes the whole channel. Less is a collision, or a piece of the user itself.
        has_shape = emission.jamming.label != UNKNOWN and user.label not in VOICES
        is_whole = victim.shared_hz(emission) > 0.7 * user.bandwidth_hz or has_shape
        is_steady = emission.duty > 0.8 or emission.jamming.label == "pulse"
        is_clear = emission.is_sure and jsr_db >= (3 if emission.waveform.label == user.label else 0)
        if not (is_whole and is_steady and is_clear) or (conduct == "voice" and user.label in VOICES):
            return False
    if conduct == "link" and emission.waveform.label == "ook":
        # A remote repeats its frames for about a second.
        on_air_s = idle_s = _OWN_CARRIER_S
    if patience_s := _patience_for_own(emission, victim):
        if jsr_db < _LEAST_OWN_JSR_DB:
            return False
        on_air_s, idle_s = patience_s
    lasted_s = emission.unbroken_s if conduct == "carrier" else emission.duration_s
    if _lands_on(emission, victim, jsr_db):
        return lasted_s >= on_air_s
    return emission.duty > 0.8 and lasted_s >= max(idle_s, _STAYS * user.stay_s)


def _follows(emission: EmissionReport, victim: Channel) -> bool:
    """Bursts have come at the link's own rhythm, and none of its packets has got through between them."""
    user, interval_s = victim.user, victim.interval_s
    is_regular = user.last_s - user.first_s >= 3 * interval_s and 0 < interval_s <= _LONGEST_INTERVAL_S
    is_burst = emission.duty <= 0.8 or emission.duration_s < interval_s
    covers = victim.shared_hz(emission) >= 0.8 * min(user.bandwidth_hz, emission.bandwidth_hz)
    # One dash of Morse is a carrier.
    if (
        not (is_regular and is_burst and covers)
        or victim.is_like(emission)
        or (user.label, _conduct(emission)) == ("ook", "carrier")
    ):
        return False
    may_be_user = _conduct(emission) in ("link", "voice")
    if may_be_user and not user.stay_s / 2 < emission.unbroken_s < 2 * user.stay_s:
        return False
    recent = [each for each in victim.covers.items() if each[1][1] > emission.last_heard_s - 20 * interval_s]
    victim.covers = dict(recent[-4 * _LEAST_FOLLOWED :]) | {
        emission.key: (emission.first_heard_s, emission.last_heard_s)
    }
    packets = (emission.last_heard_s - max(user.last_s, min(victim.covers.values())[0])) / interval_s
    bursts = sum(
        1 + (0 if may_be_user else (stop_s - start_s) // interval_s) for start_s, stop_s in victim.covers.values()
    )
    is_in_rhythm = bursts >= 0.6 * packets and not (may_be_user and bursts > 2 * packets + 2)
    return min(bursts, packets + 1) >= _LEAST_FOLLOWED and is_in_rhythm and packets * interval_s >= 0.25


def _may_take_turns(emission: EmissionReport, drowned: str) -> bool:
    """One track can hold two users of a channel, one after the other."""
    assert emission.waveform is not None
    conduct = _conduct(emission)
    if conduct == "voice" and drowned in ("ook", *VOICES):
        return True
    return conduct in ("link", "voice") and emission.waveform.label != drowned and emission.duration_s < _OWN_CARRIER_S


def _user_words(channel: Channel, center_hz: float | None) -> str:
    return f"the {channel.user.label} signal at {place(channel.user.offset_hz, center_hz)}"


def _margin_words(jsr_db: float) -> str:
    return f"{abs(jsr_db):.0f} dB {'stronger' if jsr_db >= 0 else 'weaker'}"


def place(offset_hz: float, center_hz: float | None) -> str:
    return format_hz(center_hz + offset_hz) if center_hz is not None else f"offset {format_hz(offset_hz)}"


def to_users(emission: EmissionReport, memory: ChannelMemory, center_hz: float | None, gain_db: float) -> Harm | None:
    if emission.is_crowded:
        # Its power and its duration are those of several transmitters.
        return None
    if emission.drowned and not _may_take_turns(emission, emission.drowned[0]):
        label, power_dbfs = emission.drowned
        rise_db = emission.power_dbfs - power_dbfs
        return Harm(f"drowns the {label} signal there: the power rose by {rise_db:.0f} dB, and its modulation is gone")
    channels, harmed = memory.under(emission), []
    for victim in channels:
        user = victim.user
        # A sweep is never the receiver's own, so it is accused whichever came first.
        is_earlier = user.first_s < emission.first_heard_s - _EARLIER_S or (
            _is_agile(emission) and emission.duty > 0.8 and abs(user.first_s - emission.first_heard_s) > _EARLIER_S
        )
        if not (is_earlier and user.label not in _NO_VICTIMS and user.last_s - user.first_s >= _ESTABLISHED_S):
            continue
        if (jsr_db := _jsr_db(emission, victim, gain_db)) is None or _is_user(emission, victim, channels, gain_db):
            continue
        if _has_stayed(emission, victim, jsr_db):
            harmed.append((jsr_db, "covers", victim))
        elif _follows(emission, victim):
            harmed.append((jsr_db, "follows each packet of", victim))
    if not harmed:
        return None
    jsr_db, verb, victim = max(harmed, key=lambda each: each[2].user.on_s)
    others = sum(abs(each.user.offset_hz - victim.user.offset_hz) > victim.user.bandwidth_hz / 2 for *_, each in harmed)
    more = f", as well as {others} more" if others else ""
    words = f"{verb} {_user_words(victim, center_hz)}{more}, and is {_margin_words(jsr_db)} in its channel"
    return Harm(words, victim.user.offset_hz)


def _may_fill_span(emission: EmissionReport) -> bool:
    """A narrow capture of a link often does. A sweep that follows a sine is FM too, but no station swings so far."""
    assert emission.waveform is not None and emission.jamming is not None
    is_wide_sweep = emission.jamming.nearest.endswith("-sweep") and emission.bandwidth_hz > _WIDEST_AUDIO_FM_HZ
    if emission.bandwidth_hz <= _WIDEST_AUDIO_FM_HZ and emission.waveform.nearest in ("fm", "lfm"):
        return emission.waveform.nearest == "fm" or emission.waveform.confidence < 0.9
    return is_link(emission.waveform.label) and not (emission.waveform.label == "fm" and is_wide_sweep)


def _teeth(emission: EmissionReport, others: Sequence[EmissionReport]) -> int:
    """If it is the lowest of several bands of noise that came on together across most of the span, how many."""
    if emission.from_outset or emission.unbroken_s < _SUSTAINED_S:
        return 0
    teeth = [
        other
        for other in others
        if other.waveform
        and other.waveform.label == "noise"
        and abs(other.first_heard_s - emission.first_heard_s) < _TOGETHER_S
    ]
    if len(teeth) < _LEAST_TEETH or emission is not min(teeth, key=lambda tooth: tooth.low_hz):
        return 0
    reach_hz = max(tooth.high_hz for tooth in teeth) - emission.low_hz
    return len(teeth) if emission.span_share * reach_hz >= MOST_OF_SPAN * emission.bandwidth_hz else 0


def is_barrage(emission: EmissionReport) -> bool:
    """Plain noise over the span. It may be a step of the receiver's gain, so alone it is only a rise of the floor."""
    assert emission.waveform is not None and emission.jamming is not None
    return (
        emission.waveform.label == "noise" and emission.jamming.label == UNKNOWN and emission.span_share >= MOST_OF_SPAN
    )


def covers_span(emission: EmissionReport) -> bool:
    is_sustained = emission.span_share >= MOST_OF_SPAN and emission.unbroken_s >= _SUSTAINED_S
    return is_sustained and not (_may_fill_span(emission) or is_barrage(emission))


def to_span(emission: EmissionReport, others: Sequence[EmissionReport]) -> str | None:
    assert emission.waveform is not None and emission.jamming is not None
    if covers_span(emission):
        # Of the shapes, only these have no waveform class. For any other, the two recognisers disagree.
        is_doubted = emission.waveform.label == UNKNOWN and emission.jamming.label not in _CLASSLESS
        has_shape = (emission.jamming.label != UNKNOWN and not is_doubted) or emission.waveform.label == "lfm"
        return "covers most of the span" if has_shape else None
    if emission.waveform.label == "noise" and (teeth := _teeth(emission, others)):
        return f"is the lowest of {teeth} bands of noise that came on together across the span"
    return None


def to_protected(emission: EmissionReport, bands_hz: Sequence[Band], center_hz: float | None) -> str | None:
    """GNSS signals lie under the noise, so nothing strong belongs there. Any other band has users of its own."""
    assert emission.waveform is not None
    is_clear = emission.snr_db >= _STRONG_SNR_DB or _is_agile(emission)
    if center_hz is None or not is_clear or emission.noise_share < _STRONG_NOISE_SHARE:
        return None
    for band_hz in bands_hz:
        low_hz, high_hz = band_hz
        is_inside = center_hz + emission.high_hz > low_hz and center_hz + emission.low_hz < high_hz
        is_own = band_hz not in GNSS_BANDS_HZ and _may_fill_span(emission)
        if is_inside and not is_own:
            words = f"{format_hz(low_hz)} to {format_hz(high_hz)}"
            return f"stands {max(emission.snr_db, 0):.0f} dB above the noise in the protected band {words}"
    return None
