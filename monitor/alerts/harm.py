"""Harm is what happened to a channel: what an emission does to those who use its band."""

import math
from typing import NamedTuple

from models.core.labels import UNKNOWN, is_link
from monitor.alerts.channel_memory import STEADY_DUTY, Channel, ChannelMemory
from monitor.alerts.conduct import LONG_OVER_S, Conduct, conduct_of, is_agile, patience_for_own
from monitor.classify.report import EmissionReport
from monitor.classify.takeover import TURN_S, VOICES
from monitor.core.units import format_hz, round_to_width

_SUSTAINED_S, _EARLIER_S, _ESTABLISHED_S = 0.02, 0.05, 0.1
_NO_VICTIMS = ("carrier", "noise", UNKNOWN)
# A receiver is wider than its signal, and a sweep that passes through it still breaks each frame.
_LEAST_TOTAL_JSR_DB, _LEAST_JSR_DB, _LEAST_AGILE_JSR_DB = -3.0, -3.0, -12.0
# Above this it is not the user itself in another mode, which would keep its level.
_CLEAR_JSR_DB = 3.0
_SAME_LEVEL_DB = 6.0
_MINOR_RATIO, _PILOT_RATIO = 3.0, 30.0
_EDGE_SHARE, _SURE_CONFIDENCE = 0.15, 0.6
# Two talkers are neither one's speech only while their levels are alike, which raises the power by less than this.
_DOUBLING_DB = 5.5
# An idle channel must be covered for so many times as long as its users stay on. Some never go off.
_STAYS, _LONGEST_WAIT_S = 2.0, 20.0
_LEAST_FOLLOWED, _LONGEST_INTERVAL_S = 5, 10.0


class Harm(NamedTuple):
    """`victim_hz` is the offset of the user that it is done to. `is_to_band`: it is done to a protected band."""

    words: str
    victim_hz: float | None = None
    is_to_band: bool = False


def _jsr_db(emission: EmissionReport, channel: Channel, gain_db: float) -> float | None:
    """Its power in the channel over the user's, if it covers the channel and is strong enough to matter."""
    user, shared_hz = channel.user, channel.shared_hz(emission)
    total_db = emission.power_dbfs - gain_db - user.power_dbfs
    if shared_hz < 0.5 * min(user.bandwidth_hz, emission.bandwidth_hz) or total_db < _LEAST_TOTAL_JSR_DB:
        return None
    jsr_db = total_db + 10 * math.log10(shared_hz / emission.bandwidth_hz)
    return jsr_db if jsr_db >= (_LEAST_AGILE_JSR_DB if is_agile(emission) else _LEAST_JSR_DB) else None


def _is_neighbours(emission: EmissionReport, victim: Channel, channels: list[Channel]) -> bool:
    """Its box reaches from the edge of one user to that of another like it, and so holds them both."""
    users = [each.user for each in channels if each.user.label == victim.user.label]
    return (
        all(
            any(
                abs(each.offset_hz + side * each.bandwidth_hz / 2 - edge_hz) < _EDGE_SHARE * each.bandwidth_hz
                for each in users
            )
            for side, edge_hz in ((-1, emission.low_hz), (1, emission.high_hz))
        )
        and emission.bandwidth_hz > 1.9 * victim.user.bandwidth_hz
    )


def _is_user(emission: EmissionReport, victim: Channel, channels: list[Channel], gain_db: float) -> bool:
    """It is like the victim, or like a signal that the victim has lived with, and no louder or longer than that."""
    if _is_neighbours(emission, victim, channels):
        return True
    label = "carrier" if conduct_of(emission) is Conduct.CARRIER and victim.user.label != "am" else None
    return (victim.is_like(emission, label) and is_link(victim.user.label)) or any(
        each.is_like(emission, label)
        and each.user.first_s < min(victim.user.last_s, emission.first_heard_s) - _EARLIER_S
        and (
            is_link(each.user.label)
            or (
                emission.unbroken_s <= _STAYS * each.user.stay_s
                and emission.duty * emission.duration_s <= _STAYS * each.user.on_s
                and emission.power_dbfs - gain_db < each.user.power_dbfs + _SAME_LEVEL_DB
            )
        )
        for each in channels
    )


def _is_misnamed_voice(victim: Channel, channels: list[Channel]) -> bool:
    """Now and then a stretch of speech gets another label. That makes no second user of a voice channel."""
    user = victim.user
    return user.label not in VOICES and any(
        each.user.label in VOICES
        and each.user.on_s > _MINOR_RATIO * user.on_s
        and abs(each.user.offset_hz - user.offset_hz) < max(each.width_hz, user.bandwidth_hz)
        for each in channels
    )


def _may_be_part(emission: EmissionReport, victim: Channel) -> bool:
    """The narrow search also finds the harmonics of a voice, Morse beside it, and the pilots of a wide link.

    A tone that is strong enough to harm a wide link gets an ordinary track.
    """
    is_far_wider = victim.user.bandwidth_hz > _PILOT_RATIO * emission.bandwidth_hz
    return emission.is_narrow and (victim.user.label in (*VOICES, "ook") or is_far_wider)


def _lands_on(emission: EmissionReport, victim: Channel, jsr_db: float) -> bool:
    """The user was on the air when it came."""
    start_s, last_s = emission.first_heard_s, victim.user.last_s
    if victim.steady_from_s is None or victim.steady_from_s > start_s - _EARLIER_S:
        return False
    return last_s > start_s + _SUSTAINED_S or (last_s > start_s - _EARLIER_S and jsr_db >= _CLEAR_JSR_DB)


def _has_stayed(emission: EmissionReport, victim: Channel, jsr_db: float) -> bool:
    assert emission.waveform is not None and emission.jamming is not None
    conduct, user = conduct_of(emission), victim.user
    on_air_s, idle_s = conduct.value
    if conduct.has_message:
        # Only one steady transmitter that takes the whole channel. Less is a collision, or a piece of the user itself.
        has_shape = emission.jamming.label != UNKNOWN and user.label not in VOICES
        is_whole = victim.shared_hz(emission) > 0.7 * user.bandwidth_hz or has_shape
        is_steady = emission.duty > STEADY_DUTY or emission.jamming.label == "pulse"
        # A link on a voice may be that voice misnamed. One on its own kind is a neighbour, unless jammers use it.
        is_alike = emission.waveform.label == user.label
        is_clear = emission.is_sure and jsr_db >= (_CLEAR_JSR_DB if is_alike or user.label in VOICES else 0)
        is_clear &= not is_alike or emission.jamming.label in ("bpsk", "qpsk", "noise-fm")
        if not (is_whole and is_steady and is_clear) or (conduct is Conduct.VOICE and user.label in VOICES):
            return False
    # A doubtful label in the user's own band may be the user's, taken just as its level changed.
    is_doubtful = emission.waveform.confidence < _SURE_CONFIDENCE and victim.is_like(emission, user.label)
    if conduct is Conduct.LINK and (emission.waveform.label == "ook" or is_doubtful):
        on_air_s = idle_s = TURN_S
    if patience_s := patience_for_own(emission, victim):
        if jsr_db < _CLEAR_JSR_DB:
            return False
        on_air_s, idle_s = patience_s
    lasted_s = emission.unbroken_s if conduct is Conduct.CARRIER else emission.duration_s
    if _lands_on(emission, victim, jsr_db):
        return lasted_s >= on_air_s
    if conduct is Conduct.LINK and user.label in VOICES:
        # Data shares many a voice channel, and its overs are as long as a talker's.
        idle_s = _LONGEST_WAIT_S
    outstay_s = min(_STAYS * user.stay_s, _LONGEST_WAIT_S if jsr_db >= _CLEAR_JSR_DB else math.inf)
    return emission.duty > STEADY_DUTY and lasted_s >= max(idle_s, outstay_s)


def _follows(emission: EmissionReport, victim: Channel) -> bool:
    """Bursts have come at the link's own rhythm, and none of its packets has got through between them."""
    user, interval_s = victim.user, victim.interval_s
    is_regular = user.last_s - user.first_s >= 3 * interval_s and 0 < interval_s <= _LONGEST_INTERVAL_S
    is_burst = emission.duty <= STEADY_DUTY or emission.duration_s < interval_s
    covers = victim.shared_hz(emission) >= 0.8 * min(user.bandwidth_hz, emission.bandwidth_hz)
    # Speech comes in no packets, and one dash of Morse is a carrier.
    if (
        not (is_regular and is_burst and covers)
        or victim.is_like(emission)
        or user.label in VOICES
        or (user.label, conduct_of(emission)) == ("ook", Conduct.CARRIER)
    ):
        return False
    may_be_user = conduct_of(emission).has_message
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


def _may_take_turns(emission: EmissionReport, drowned: str, rise_db: float) -> bool:
    """One track can hold two users of a channel, one after the other, or two talkers at once."""
    assert emission.waveform is not None
    conduct = conduct_of(emission)
    if (conduct is Conduct.VOICE and drowned in ("ook", *VOICES)) or emission.waveform.label == drowned == "am":
        return True
    if drowned in VOICES and emission.waveform.label == UNKNOWN and rise_db < _DOUBLING_DB:
        return emission.duration_s < LONG_OVER_S
    return conduct.has_message and emission.waveform.label != drowned and emission.duration_s < TURN_S


def _user_words(channel: Channel, center_hz: float | None) -> str:
    return f"the {channel.user.label} signal at {place(channel.user.offset_hz, channel.user.bandwidth_hz, center_hz)}"


def _margin_words(jsr_db: float) -> str:
    return f"{abs(jsr_db):.0f} dB {'stronger' if jsr_db >= 0 else 'weaker'}"


def place(offset_hz: float, bandwidth_hz: float, center_hz: float | None) -> str:
    words = format_hz(round_to_width((center_hz or 0) + offset_hz, bandwidth_hz), 12)
    return f"offset {words}" if center_hz is None else words


def harm_to_users(
    emission: EmissionReport, memory: ChannelMemory, center_hz: float | None, gain_db: float
) -> Harm | None:
    if emission.is_crowded:
        # Its power and its duration are those of several transmitters.
        return None
    if emission.drowned:
        label, power_dbfs = emission.drowned
        if _may_take_turns(emission, label, rise_db := emission.power_dbfs - power_dbfs):
            return None
        return Harm(f"drowns the {label} signal there: the power rose by {rise_db:.0f} dB, and its modulation is gone")
    channels, harmed = memory.under(emission), []
    for victim in channels:
        user = victim.user
        # A sweep is never the receiver's own, so it is accused whichever came first.
        is_earlier = user.first_s < emission.first_heard_s - _EARLIER_S or (
            is_agile(emission)
            and emission.duty > STEADY_DUTY
            and abs(user.first_s - emission.first_heard_s) > _EARLIER_S
        )
        if not (is_earlier and user.label not in _NO_VICTIMS and user.last_s - user.first_s >= _ESTABLISHED_S):
            continue
        if (jsr_db := _jsr_db(emission, victim, gain_db)) is None or _is_user(emission, victim, channels, gain_db):
            continue
        if _is_misnamed_voice(victim, channels) or _may_be_part(emission, victim):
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
