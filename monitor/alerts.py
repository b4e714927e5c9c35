"""Shape is not threat: the rules that turn emissions and the receiver's state into few alerts."""

import itertools
from collections import deque
from dataclasses import dataclass

from models.labels import UNKNOWN
from monitor.analysis.sighting import Sighting
from monitor.analysis.stretch import CLIPPED_SHARE, Findings
from monitor.messages import AlertKind, AlertState, OpenAlert
from monitor.settings import Settings
from monitor.stream import Notice
from monitor.units import format_hz

FLOOR_RISE_DB = 6.0

_MOST_OF_SPAN = 0.7
_SUSTAINED_S = 0.02
_VICTIM_AGE_S = 0.05
_STRONG_SNR_DB = 10.0
# A narrow capture of any of these often fills the span.
_MAY_FILL_SPAN = ("ofdm", "sc-fdma", "sc", "fsk", "ook", "am", "fm")
# The first look sees 40 ms. An emission that goes on gets its later looks before it is called unknown.
_PATIENCE_S = 0.25
_FLOOR_RISE_S = 0.2
# How long an alert stands after its cause was last seen. A cause that comes back makes it stand longer.
_HOLD_S: dict[AlertKind, float] = {"unknown": 60.0, "jamming": 10.0, "floor-rise": 1.0, "overload": 10.0}
_LONGEST_HOLD_S = 3600.0
_MOST_REMEMBERED = 256


@dataclass(frozen=True)
class Change:
    alert: OpenAlert
    state: AlertState


@dataclass
class _Cause:
    alert: OpenAlert
    band_hz: tuple[float, float] | None
    seen_s: float
    hold_s: float
    emission: int | None

    def matches(self, kind: AlertKind, band_hz: tuple[float, float] | None, emission: int | None) -> bool:
        if kind != self.alert.kind or band_hz is None or self.band_hz is None or emission == self.emission:
            return kind == self.alert.kind
        shared = min(band_hz[1], self.band_hz[1]) - max(band_hz[0], self.band_hz[0])
        return shared > 0.4 * (max(band_hz[1], self.band_hz[1]) - min(band_hz[0], self.band_hz[0]))


def _is_victim(other: Sighting, attacker: Sighting) -> bool:
    """A real signal that was on the air first, and in whose band the attacker is of like power or more."""
    if other.waveform is None or other.waveform.label == "noise" or other.duty < 0.5:
        return False
    is_spur = other.from_outset and other.noise_share < 1 and (other.waveform.label == "carrier" or not other.is_sure)
    shared_hz = min(other.high_hz, attacker.high_hz) - max(other.low_hz, attacker.low_hz)
    return (
        not is_spur
        and other.start_s < attacker.start_s - _VICTIM_AGE_S
        and (not other.is_over or other.stop_s > attacker.start_s + _SUSTAINED_S)
        and shared_hz > 0.5 * min(other.bandwidth_hz, attacker.bandwidth_hz)
        and attacker.power_dbfs > other.power_dbfs - 3
    )


def harm(emission: Sighting, others: list[Sighting], center_hz: float | None, settings: Settings) -> str | None:
    """What harm the emission does, in words; None if it does none."""
    if emission.waveform is None:
        return None
    label = emission.waveform.label
    if emission.span_share >= _MOST_OF_SPAN and emission.unbroken_s >= _SUSTAINED_S and label not in _MAY_FILL_SPAN:
        return "covers most of the span"
    if emission.stop_s - emission.start_s >= _SUSTAINED_S:
        for other in others:
            if other.waveform and _is_victim(other, emission):
                return f"lands on a signal labelled {other.waveform.label}"
    if center_hz is not None and emission.snr_db >= _STRONG_SNR_DB and emission.noise_share >= 0.25:
        for low_hz, high_hz in settings.protected_bands_hz:
            if center_hz + emission.high_hz > low_hz and center_hz + emission.low_hz < high_hz:
                return f"is strong in the protected band {format_hz(low_hz)} to {format_hz(high_hz)}"
    return None


class Alerts:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._ids = itertools.count(1)
        self._standing: list[_Cause] = []
        self._past: deque[_Cause] = deque(maxlen=_MOST_REMEMBERED)
        self._source: OpenAlert | None = None
        self._risen_s = 0.0

    @property
    def standing(self) -> tuple[OpenAlert, ...]:
        return (*(cause.alert for cause in self._standing), *([self._source] if self._source else []))

    def judge(self, findings: Findings, ids: dict[int, int], now_s: float, center_hz: float | None) -> list[Change]:
        """`ids` gives the published id for each sighting's key."""
        changes = []
        for emission in findings.sightings:
            if found := self._rule(emission, findings.sightings, center_hz):
                # A carrier's band is so narrow that a little drift would make each burst a new signal.
                middle, half = (center_hz or 0) + emission.offset_hz, max(emission.bandwidth_hz, 2000) / 2
                changes += self._see(*found, now_s, (middle - half, middle + half), ids[emission.key])

        # A wide signal, or the skirts of a very strong one, also lifts most of the span.
        is_explained = any(
            emission.waveform is not None
            and (emission.waveform.label != "noise" or emission.span_share < 0.5)
            and (emission.span_share > 0.5 or emission.noise_share > 10 ** (1 + findings.floor_rise_db / 10))
            for emission in findings.sightings
        )
        has_risen = (
            findings.floor_rise_db >= FLOOR_RISE_DB and not is_explained and findings.clipped_share <= CLIPPED_SHARE
        )
        self._risen_s = self._risen_s + findings.duration_s if has_risen else 0.0
        if self._risen_s >= _FLOOR_RISE_S:
            text = f"The noise floor stands {findings.floor_rise_db:.0f} dB above its baseline, as under barrage noise."
            changes += self._see("floor-rise", text, now_s)
        if findings.clipped_share > CLIPPED_SHARE:
            text = f"{findings.clipped_share:.1%} of the samples are clipped, so results are suspect. Lower the gain."
            changes += self._see("overload", text, now_s)

        expired = [cause for cause in self._standing if now_s - cause.seen_s > cause.hold_s]
        self._standing = [cause for cause in self._standing if cause not in expired]
        self._past.extend(expired)
        return changes + [Change(cause.alert, "cleared") for cause in expired]

    def notice(self, notice: Notice, now_s: float) -> list[Change]:
        if self._source and self._source.message == notice.message:
            return []
        changes = [Change(self._source, "cleared")] if self._source else []
        self._source = (
            None if notice.kind == "restored" else OpenAlert(next(self._ids), "source", now_s, None, notice.message)
        )
        return changes + ([Change(self._source, "raised")] if self._source else [])

    def _rule(
        self, emission: Sighting, others: list[Sighting], center_hz: float | None
    ) -> tuple[AlertKind, str] | None:
        waveform, jamming = emission.waveform, emission.jamming
        if (
            waveform is None
            or jamming is None
            or not (emission.is_over or emission.stop_s - emission.start_s >= _PATIENCE_S)
        ):
            return None
        place = (
            format_hz(center_hz + emission.offset_hz)
            if center_hz is not None
            else f"offset {format_hz(emission.offset_hz)}"
        )
        where = f"at {place}, {format_hz(float(f'{emission.bandwidth_hz:.3g}'))} wide"
        done = harm(emission, others, center_hz, self._settings)
        if jamming.label != UNKNOWN:
            return ("jamming", f"A {jamming.label} jammer {where}, {done}.") if done else None
        if not emission.is_sure:
            return None
        if done and not (waveform.label == "noise" and emission.span_share >= _MOST_OF_SPAN):
            return "unknown", f"A possible new jammer {where}, {done}."
        return ("unknown", f"An unknown signal {where}.") if waveform.label == UNKNOWN else None

    def _see(
        self,
        kind: AlertKind,
        text: str,
        now_s: float,
        band_hz: tuple[float, float] | None = None,
        emission: int | None = None,
    ) -> list[Change]:
        for cause in self._standing:
            if cause.matches(kind, band_hz, emission):
                cause.hold_s = max(cause.hold_s, min(3 * (now_s - cause.seen_s), _LONGEST_HOLD_S))
                cause.seen_s, cause.band_hz, cause.emission = now_s, band_hz, emission
                return []
        if len(self._standing) >= _MOST_REMEMBERED:
            return []
        away_s = min(
            (now_s - cause.seen_s for cause in self._past if band_hz and cause.matches(kind, band_hz, emission)),
            default=0,
        )
        hold_s = max(_HOLD_S[kind], 3 * away_s if 3 * away_s <= _LONGEST_HOLD_S else 0)
        alert = OpenAlert(next(self._ids), kind, now_s, emission, text)
        self._standing.append(_Cause(alert, band_hz, now_s, hold_s, emission))
        return [Change(alert, "raised")]
