"""Whether attacks were reported in time, and which alerts ordinary bands raised."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from statistics import median
from typing import Any

from monitor.schema.messages import Alert, AlertKind, Message

DEADLINE_S = 2.0
SUMMARY_JSR_DB = 6.0

_FALSE_KINDS: tuple[AlertKind, ...] = ("jamming", "unknown")


@dataclass(frozen=True)
class Score:
    """
    Attributes:
        early: The `jamming` alerts raised before the jammer came on.
        alerts: Those raised since.
        delay_s: From the jammer reaching its level to the first of `alerts`. Negative if it was still rising.
    """

    early: int
    alerts: int
    delay_s: float | None

    @property
    def is_detected(self) -> bool:
        return not self.early and self.delay_s is not None and self.delay_s <= DEADLINE_S


@dataclass(frozen=True)
class Scored:
    victim: str
    jammer: str
    jsr_db: float
    index: int
    score: Score


@dataclass(frozen=True)
class Heard:
    """One ordinary scene, and its `false_alerts`."""

    band: str
    index: int
    duration_s: float
    alerts: list[Alert]


def _raised(messages: Iterable[Message], *kinds: AlertKind) -> list[Alert]:
    return [each for each in messages if isinstance(each, Alert) and each.state == "raised" and each.kind in kinds]


def score(messages: Iterable[Message], onset_s: float, level_s: float) -> Score:
    times_s = [alert.stream_s for alert in _raised(messages, "jamming")]
    since_s = [time_s for time_s in times_s if time_s > onset_s]
    return Score(len(times_s) - len(since_s), len(since_s), min(since_s) - level_s if since_s else None)


def false_alerts(messages: Iterable[Message]) -> list[Alert]:
    return _raised(messages, *_FALSE_KINDS)


def _total(trials: Sequence[Scored]) -> dict[str, Any]:
    """The delay and the alerts per attack are those of the detected attacks."""
    found = [trial.score for trial in trials if trial.score.is_detected]
    return {
        "trials": len(trials),
        "detected": round(len(found) / len(trials), 3) if trials else None,
        "alerted_early": sum(trial.score.early > 0 for trial in trials),
        "alerts_per_attack": round(sum(each.alerts for each in found) / len(found), 2) if found else None,
        "median_delay_s": round(median(each.delay_s or 0.0 for each in found), 2) if found else None,
    }


def _grouped(trials: Iterable[Scored], key: Callable[[Scored], str]) -> dict[str, list[Scored]]:
    groups: dict[str, list[Scored]] = defaultdict(list)
    for trial in trials:
        groups[key(trial)].append(trial)
    return groups


def _totals(trials: Iterable[Scored], key: Callable[[Scored], str]) -> dict[str, Any]:
    return {name: _total(group) for name, group in _grouped(trials, key).items()}


def summarise_attacks(trials: Sequence[Scored]) -> dict[str, Any]:
    """A cell is named VICTIM/JAMMER/JSR, and lists the indices of the trials that failed."""
    chosen = [trial for trial in trials if trial.jsr_db == SUMMARY_JSR_DB]
    cells = _grouped(trials, lambda trial: f"{trial.victim}/{trial.jammer}/{trial.jsr_db:g}")
    return {
        "summary": {
            "jsr_db": SUMMARY_JSR_DB,
            **_total(chosen),
            "by_victim": _totals(chosen, lambda trial: trial.victim),
            "by_jammer": _totals(chosen, lambda trial: trial.jammer),
        },
        "by_jsr_db": _totals(trials, lambda trial: f"{trial.jsr_db:g}"),
        "cells": {
            name: _total(cell) | {"failed": [trial.index for trial in cell if not trial.score.is_detected]}
            for name, cell in cells.items()
        },
    }


def _counts(scenes: Sequence[Heard]) -> dict[str, Any]:
    kinds = [alert.kind for scene in scenes for alert in scene.alerts]
    return {
        "scenes": len(scenes),
        "seconds": sum(scene.duration_s for scene in scenes),
        **{f"{kind}_alerts": kinds.count(kind) for kind in _FALSE_KINDS},
    }


def summarise_ordinary(scenes: Sequence[Heard]) -> dict[str, Any]:
    bands = dict.fromkeys(scene.band for scene in scenes)
    return _counts(scenes) | {
        "by_band": {band: _counts([scene for scene in scenes if scene.band == band]) for band in bands},
        "alerts": [
            {
                "scene": scene.band,
                "index": scene.index,
                "stream_s": round(alert.stream_s, 2),
                "kind": alert.kind,
                "message": alert.message,
            }
            for scene in scenes
            for alert in scene.alerts
        ],
    }
