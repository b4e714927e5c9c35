"""`new-emitter`: a transmitter that was not heard while a band was being learnt."""

from collections.abc import Sequence

from monitor.alerts.selection import Tags, selects
from monitor.alerts.threats import Threat, of_newcomer
from monitor.classify.report import EmissionReport, Reception
from monitor.core.stream import Tuning
from monitor.schema.settings import NewEmitterRule, Selector
from monitor.site.emitter_rows import EmitterStore
from monitor.site.naming import Trail

# An emission has its emitter well within so long, so time need not be counted further past the learning.
_LONGEST_S = 30.0


class Newcomers:
    """A rule's time of learning is observed time, and is counted for each part of its band that a tuning shows."""

    def __init__(self, rules: Sequence[NewEmitterRule], store: EmitterStore) -> None:
        self._rules, self._store = rules, store
        self._tuning: Tuning | None = None
        self._pieces: dict[str, list[NewEmitterRule]] = {}
        self._observed_s: dict[str, float] = {}

    def observe(self, reception: Reception) -> None:
        if self._rules and reception.tuning != self._tuning:
            self._tuning, self._pieces = reception.tuning, {}
            for rule in self._rules:
                if piece := _piece(rule, reception.tuning):
                    self._pieces.setdefault(piece, []).append(rule)
        self._observed_s = {
            piece: self._store.observe(piece, reception.duration_s, max(rule.learn_s for rule in rules) + _LONGEST_S)
            for piece, rules in self._pieces.items()
        }

    def threats(self, trail: Trail, report: EmissionReport, tags: Tags, taught: str | None) -> list[Threat]:
        """For the first emission of a new emitter that a rule selects. A scrap that nothing could judge is none."""
        if self._tuning is None or trail.emitter is None or not trail.is_assigned:
            return []
        profile, center_hz = trail.emitter.profile, self._tuning.center_hz
        if trail.is_first:
            bands = (Selector(band_hz=rule.band_hz, offsets_hz=rule.offsets_hz) for rule in self._learnt(report))
            profile.is_news = any(selects(band, report, tags, center_hz, wholly=False) for band in bands)
        if not profile.is_news or report.waveform is None:
            return []
        for rule in self._learnt(report):
            if selects(rule, report, tags, center_hz, wholly=False):
                profile.is_news = False
                return [
                    of_newcomer(report, rule.name, trail.emitter.number, taught or report.waveform.label, center_hz)
                ]
        return []

    def _learnt(self, report: EmissionReport) -> list[NewEmitterRule]:
        """The rules whose learning was over when it began."""
        return [
            rule
            for piece, rules in self._pieces.items()
            for rule in rules
            if self._observed_s[piece] - min(report.duration_s, _LONGEST_S) >= rule.learn_s
        ]


def _piece(rule: NewEmitterRule, tuning: Tuning) -> str | None:
    """A name for the part of the rule's band that the tuning shows."""
    low_hz, high_hz = tuning.span_hz or tuning.offsets_hz
    if rule.band_hz:
        low_hz, high_hz = max(low_hz, rule.band_hz[0]), min(high_hz, rule.band_hz[1])
        if tuning.span_hz is None or low_hz > high_hz:
            return None
    return f"{'offsets ' if tuning.span_hz is None else ''}{low_hz:.0f}:{high_hz:.0f}"
