"""Shape is not threat: what, in an emission or in the floor, deserves an alert."""

import math
from dataclasses import dataclass, replace
from typing import NamedTuple

from models.core.labels import UNKNOWN
from monitor.alerts import span
from monitor.alerts.channel_memory import ChannelMemory
from monitor.alerts.floor_watch import RISE_DB, Rise
from monitor.alerts.harm import Harm, harm_to_users, place
from monitor.alerts.selection import Tags, selects
from monitor.classify.report import EmissionReport, Findings, Reception
from monitor.core.units import format_hz
from monitor.schema.emitter_names import emitter_name
from monitor.schema.messages import AlertKind
from monitor.schema.settings import Band, Settings

# The first snapshot sees 40 ms. An emission that goes on gets its later snapshots before it is called unknown.
_PATIENCE_S = 0.25
_MIXED_SHARE = 0.1
# A scrap with fewer degrees of freedom, such as one syllable of speech, can look like anything.
_LEAST_TIME_BANDWIDTH = 2000
_TOGETHER_S = 0.2


class Subject(NamedTuple):
    """The emission or the band that an alert is about."""

    offset_hz: float
    bandwidth_hz: float
    power_dbfs: float | None = None
    label: str | None = None


@dataclass(frozen=True)
class Threat:
    """`rule` is the place of the broken rule among the settings' rules, or the number of a new emitter."""

    kind: AlertKind
    text: str
    band_hz: Band | None = None
    rule: int | None = None
    subject: Subject | None = None


def is_settled(emission: EmissionReport) -> bool:
    return emission.is_over or emission.duration_s >= _PATIENCE_S


def _threat(
    kind: AlertKind, what: str, why: str | None, emission: EmissionReport, label: str | None, center_hz: float | None
) -> Threat:
    width_hz = emission.bandwidth_hz
    where = f"at {place(emission.offset_hz, width_hz, center_hz)}, {format_hz(width_hz, 2)} wide"
    # A carrier's band is so narrow that a little drift would make each burst a new signal.
    middle, half = (center_hz or 0) + emission.offset_hz, max(emission.bandwidth_hz, 2000) / 2
    subject = Subject(emission.offset_hz, emission.bandwidth_hz, emission.power_dbfs, label)
    return Threat(kind, f"{what} {where}{f', {why}' if why else ''}.", (middle - half, middle + half), subject=subject)


def harm_done(
    emission: EmissionReport,
    others: list[EmissionReport],
    memory: ChannelMemory,
    reception: Reception,
    settings: Settings,
) -> Harm | None:
    if emission.waveform is None or emission.jamming is None:
        return None
    center_hz = reception.tuning.center_hz
    if done := harm_to_users(emission, memory, center_hz, reception.gain_db(emission)):
        return done
    if not is_settled(emission) or span.is_barrage(emission):
        return None
    if words := span.harm_to_protected(emission, others, settings.protected_bands_hz, center_hz):
        return Harm(words, is_to_band=True)
    words = span.harm_to_span(emission, others)
    return Harm(words) if words else None


def of_harm(emission: EmissionReport, done: Harm, taught: str | None, center_hz: float | None) -> Threat:
    """A taught name makes a signal known, and does not excuse its harm."""
    assert emission.waveform is not None and emission.jamming is not None
    shape, waveform = emission.jamming.label, emission.waveform.label
    if shape != UNKNOWN:
        what = f"A {shape} jammer" + (f" taught as {taught}" if taught else "")
    elif taught:
        what = f"A signal taught as {taught}"
    else:
        what = "A jammer of no known shape" + ("" if waveform == UNKNOWN else f", with the waveform {waveform},")
    threat = _threat(
        "jamming", what, done.words, emission, taught or (waveform if shape == UNKNOWN else shape), center_hz
    )
    if done.victim_hz is None or threat.band_hz is None:
        return threat
    # All that harms one user is one attack.
    victim_hz = (center_hz or 0) + done.victim_hz
    return replace(threat, band_hz=(min(threat.band_hz[0], victim_hz - 1), max(threat.band_hz[1], victim_hz + 1)))


def _is_mixed_with(emission: EmissionReport, other: EmissionReport) -> bool:
    """Its snapshots also hold much of the other's power, so it is no wonder that the recognisers do not know it."""
    shared_s = min(other.stop_s, emission.stop_s) - max(other.start_s, emission.start_s)
    share = emission.interference_from(other) * shared_s / max(emission.duration_s, 1e-9)
    return other.waveform is not None and share > _MIXED_SHARE


def of_unknown(emission: EmissionReport, others: list[EmissionReport], center_hz: float | None) -> Threat | None:
    """For a well-boxed signal that both recognisers reject, or one of no jammer's shape that covers the span."""
    if not (emission.is_sure and is_settled(emission)):
        return None
    covers_span = span.covers_span(emission)
    is_rich = emission.duration_s * emission.bandwidth_hz >= _LEAST_TIME_BANDWIDTH
    if not ((emission.is_rejected and is_rich) or covers_span) or any(
        _is_mixed_with(emission, each) for each in others
    ):
        return None
    if covers_span:
        return _threat("unknown", "A possible new jammer", "covers most of the span", emission, UNKNOWN, center_hz)
    return _threat("unknown", "An unknown signal", None, emission, UNKNOWN, center_hz)


def broken_rules(
    emission: EmissionReport, taught: str | None, tags: Tags, center_hz: float | None, settings: Settings
) -> list[Threat]:
    if not is_settled(emission):
        return []
    label = taught or (emission.waveform.label if emission.waveform else None)
    what = f"a signal labelled {label}" if label else "a signal"
    return [
        replace(_threat("rule", f"{rule.name or 'A rule'}: {what}", None, emission, label, center_hz), rule=n)
        for n, rule in enumerate(settings.rules)
        # Only its end shows that an emission is short.
        if (rule.max_duration_s is None or emission.is_over) and selects(rule, emission, tags, center_hz, wholly=False)
    ]


def of_newcomer(emission: EmissionReport, rule: str, number: int, label: str | None, center_hz: float | None) -> Threat:
    what = f"{rule or 'A rule'}: a new transmitter, {emitter_name(number)}, labelled {label},"
    return replace(_threat("new-emitter", what, None, emission, label, center_hz), rule=number)


def _is_explained(findings: Findings, rise_db: float, since_s: float) -> bool:
    """A wide signal lifts most of the span, unless noise covers it. So do a very strong newcomer's skirts."""
    everyone = [*findings.reports, *findings.remembered]

    wide_noise = [
        each for each in everyone if each.span_share > 0.5 and each.waveform and each.waveform.label == "noise"
    ]
    noise_share = max((each.noise_share for each in wide_noise), default=0.0)

    def explains(emission: EmissionReport) -> bool:
        if emission.waveform is None:
            return False
        if emission.span_share > 0.5:
            is_mixture = (emission.waveform.label == UNKNOWN or emission.is_crowded) and any(
                _is_mixed_with(emission, other) for other in everyone
            )
            return emission.noise_share > noise_share and not is_mixture
        came_with_it = emission.start_s > since_s - _TOGETHER_S or emission.duty < 0.9
        return came_with_it and emission.noise_share > 10 ** (1 + rise_db / 10)

    return any(map(explains, everyone))


def _band(low_hz: float, high_hz: float) -> Subject:
    return Subject(round(float(low_hz + high_hz) / 2, 1), round(float(high_hz - low_hz), 1), None, "noise")


def of_floor(findings: Findings, risen_at_s: float, over_saved: Rise | None) -> Threat | None:
    """`risen_at_s` is the stream time at which the floor was last at its baseline."""
    rise_db, center_hz = findings.reception.floor_rise_db, findings.reception.tuning.center_hz
    risen_hz = findings.reception.risen_hz
    if findings.reception.is_clipped:
        return None
    if rise_db >= RISE_DB and not _is_explained(findings, rise_db, risen_at_s):
        text = f"The noise floor stands {rise_db:.0f} dB above its baseline, as under barrage noise."
        offsets_hz = [edge_hz - (center_hz or 0) for edge_hz in risen_hz or ()] or findings.reception.tuning.offsets_hz
        return Threat("floor-rise", text, risen_hz, subject=_band(*offsets_hz))
    if over_saved is None or _is_explained(findings, max(rise_db, 0), -math.inf):
        return None
    width_hz = over_saved.high_hz - over_saved.low_hz
    low, high = (place(edge_hz, width_hz, center_hz) for edge_hz in (over_saved.low_hz, over_saved.high_hz))
    return Threat(
        "floor-rise",
        f"The noise floor from {low} to {high} stands {over_saved.db:.0f} dB above its saved baseline, as under a "
        "jammer that was already on. If the antenna or the site has changed, run `bandwatch baseline --forget`.",
        risen_hz,
        subject=_band(over_saved.low_hz, over_saved.high_hz),
    )
