"""Shape is not threat: what, in an emission or in the floor, deserves an alert."""

from collections.abc import Collection
from dataclasses import dataclass

from models.core.labels import UNKNOWN
from monitor.alerts.floor_watch import RISE_DB, Rise
from monitor.alerts.selection import selects
from monitor.classify.report import EmissionReport, Findings
from monitor.core.units import format_hz
from monitor.schema.messages import AlertKind
from monitor.schema.settings import Band, Settings

_MOST_OF_SPAN = 0.7
_SUSTAINED_S = 0.02
_VICTIM_AGE_S = 0.05
_STRONG_SNR_DB = 10.0
# A narrow capture of any of these often fills the span.
_MAY_FILL_SPAN = ("ofdm", "sc-fdma", "sc", "fsk", "ook", "am", "fm")
_WIDEST_AUDIO_FM_HZ = 400e3
_LEAST_TEETH, _TOGETHER_S = 4, 0.003
# The first snapshot sees 40 ms. An emission that goes on gets its later snapshots before it is called unknown.
_PATIENCE_S = 0.25


@dataclass(frozen=True)
class Threat:
    """`rule` is the place of the broken rule among the settings' rules."""

    kind: AlertKind
    text: str
    band_hz: Band | None = None
    rule: int | None = None


def is_settled(emission: EmissionReport) -> bool:
    return emission.is_over or emission.stop_s - emission.start_s >= _PATIENCE_S


def _is_victim(other: EmissionReport, attacker: EmissionReport) -> bool:
    """A real signal that was on the air first, and in whose band the attacker is of like power or more."""
    if other.waveform is None or other.waveform.label == "noise" or other.duty < 0.5:
        return False
    is_spur = other.from_outset and other.noise_share < 1 and (other.waveform.label == "carrier" or not other.is_sure)
    shared_hz = min(other.high_hz, attacker.high_hz) - max(other.low_hz, attacker.low_hz)
    return (
        not is_spur
        and other.first_heard_s < attacker.first_heard_s - _VICTIM_AGE_S
        and (not other.is_over or other.last_heard_s > attacker.first_heard_s + _SUSTAINED_S)
        and shared_hz > 0.5 * min(other.bandwidth_hz, attacker.bandwidth_hz)
        and attacker.power_dbfs > other.power_dbfs - 3
    )


def _may_fill_span(emission: EmissionReport) -> bool:
    """A sweep that follows a sine is FM too, but no station's tone swings so far."""
    assert emission.waveform is not None and emission.jamming is not None
    is_wide_sweep = emission.jamming.nearest.endswith("-sweep") and emission.bandwidth_hz > _WIDEST_AUDIO_FM_HZ
    return emission.waveform.label in _MAY_FILL_SPAN and not (emission.waveform.label == "fm" and is_wide_sweep)


def _teeth(emission: EmissionReport, others: list[EmissionReport]) -> int:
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
    return len(teeth) if emission.span_share * reach_hz >= _MOST_OF_SPAN * emission.bandwidth_hz else 0


def harm(
    emission: EmissionReport, others: list[EmissionReport], center_hz: float | None, settings: Settings
) -> str | None:
    """What harm the emission does, in words; None if it does none."""
    if emission.waveform is None:
        return None
    if emission.span_share >= _MOST_OF_SPAN and emission.unbroken_s >= _SUSTAINED_S and not _may_fill_span(emission):
        return "covers most of the span"
    if emission.waveform.label == "noise" and (teeth := _teeth(emission, others)):
        return f"is the lowest of {teeth} bands of noise that came on together across the span"
    if emission.stop_s - emission.start_s >= _SUSTAINED_S and not emission.is_brief:
        for other in others:
            overlaps = 2 * abs(other.offset_hz - emission.offset_hz) < other.bandwidth_hz + emission.bandwidth_hz
            if overlaps and other.waveform and _is_victim(other, emission):
                return f"lands on a signal labelled {other.waveform.label}"
    if center_hz is not None and emission.snr_db >= _STRONG_SNR_DB and emission.noise_share >= 0.25:
        for low_hz, high_hz in settings.protected_bands_hz:
            if center_hz + emission.high_hz > low_hz and center_hz + emission.low_hz < high_hz:
                return f"is strong in the protected band {format_hz(low_hz)} to {format_hz(high_hz)}"
    return None


def _place(offset_hz: float, center_hz: float | None) -> str:
    return format_hz(center_hz + offset_hz) if center_hz is not None else f"offset {format_hz(offset_hz)}"


def _threat(
    kind: AlertKind,
    what: str,
    why: str | None,
    emission: EmissionReport,
    center_hz: float | None,
    rule: int | None = None,
) -> Threat:
    where = f"at {_place(emission.offset_hz, center_hz)}, {format_hz(emission.bandwidth_hz, 3)} wide"
    # A carrier's band is so narrow that a little drift would make each burst a new signal.
    middle, half = (center_hz or 0) + emission.offset_hz, max(emission.bandwidth_hz, 2000) / 2
    return Threat(kind, f"{what} {where}{f', {why}' if why else ''}.", (middle - half, middle + half), rule)


def of_emission(
    emission: EmissionReport,
    taught: str | None,
    others: list[EmissionReport],
    center_hz: float | None,
    settings: Settings,
) -> Threat | None:
    """A taught name makes a signal known, and does not excuse its harm."""
    waveform, jamming = emission.waveform, emission.jamming
    if waveform is None or jamming is None or not is_settled(emission):
        return None
    if jamming.label == UNKNOWN and not emission.is_sure:
        return None
    done = harm(emission, others, center_hz, settings)
    if jamming.label != UNKNOWN:
        what = f"A {jamming.label} jammer" + (f" taught as {taught}" if taught else "")
        return _threat("jamming", what, done, emission, center_hz) if done else None
    if done and not (waveform.label == "noise" and emission.span_share >= _MOST_OF_SPAN):
        if taught:
            return _threat("jamming", f"A signal taught as {taught}", done, emission, center_hz)
        return _threat("unknown", "A possible new jammer", done, emission, center_hz)
    is_unknown = waveform.label == UNKNOWN and not taught
    return _threat("unknown", "An unknown signal", None, emission, center_hz) if is_unknown else None


def broken_rules(
    emission: EmissionReport, taught: str | None, labels: Collection[str], center_hz: float | None, settings: Settings
) -> list[Threat]:
    if not is_settled(emission):
        return []
    label = taught or (emission.waveform and emission.waveform.label)
    what = f"a signal labelled {label}" if label else "a signal"
    return [
        _threat("rule", f"{rule.name or 'A rule'}: {what}", f"{emission.power_dbfs:.0f} dBFS", emission, center_hz, n)
        for n, rule in enumerate(settings.rules)
        # Only its end shows that an emission is short.
        if (rule.max_duration_s is None or emission.is_over)
        and selects(rule, emission, labels, center_hz, wholly=False)
    ]


def _is_explained(findings: Findings, rise_db: float) -> bool:
    """A wide signal, or the skirts of a very strong one, also lifts most of the span."""
    return any(
        emission.waveform is not None
        and (emission.waveform.label != "noise" or emission.span_share < 0.5)
        and (emission.span_share > 0.5 or emission.noise_share > 10 ** (1 + rise_db / 10))
        for emission in (*findings.reports, *findings.remembered)
    )


def of_floor(findings: Findings, over_saved: Rise | None) -> Threat | None:
    rise_db, center_hz = findings.reception.floor_rise_db, findings.reception.tuning.center_hz
    if findings.reception.is_clipped:
        return None
    if rise_db >= RISE_DB and not _is_explained(findings, rise_db):
        text = f"The noise floor stands {rise_db:.0f} dB above its baseline, as under barrage noise."
        return Threat("floor-rise", text)
    if over_saved is None or _is_explained(findings, max(rise_db, 0)):
        return None
    low, high = (_place(round(edge_hz), center_hz) for edge_hz in (over_saved.low_hz, over_saved.high_hz))
    return Threat(
        "floor-rise",
        f"The noise floor from {low} to {high} stands {over_saved.db:.0f} dB above its saved baseline, as under a "
        "jammer that was already on. If the antenna or the site has changed, run `bandwatch baseline --forget`.",
    )
