"""How often each recogniser is right by SNR, what it confuses, and whether its confidence is earned."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import numpy as np

from monitor.lab.evaluation.trials import Outcome

_CLEAR_DB = 10
_NEIGHBOURS = ({"bpsk", "qpsk"}, {"linear-sweep", "quadratic-sweep"})


def share(flags: Iterable[bool]) -> float | None:
    values = list(flags)
    return round(sum(values) / len(values), 4) if values else None


def _calibration(outcomes: list[Outcome], recogniser: str) -> dict[str, Any]:
    """Accuracy of the nearest class by confidence, and the mean gap between the two."""
    verdicts = [
        (getattr(o.main, recogniser), getattr(o.truth, recogniser)) for o in outcomes if o.main and o.main.waveform
    ]
    confidence = np.array([verdict.confidence for verdict, _ in verdicts])
    is_right = np.array([verdict.nearest == truth for verdict, truth in verdicts])
    groups = np.digitize(confidence, (0.5, 0.7, 0.85, 0.95))
    rows = [
        {
            "confidence": round(confidence[groups == g].mean(), 4),
            "accuracy": share(is_right[groups == g].tolist()),
            "count": int((groups == g).sum()),
        }
        for g in np.unique(groups)
    ]
    error = sum(abs(row["confidence"] - row["accuracy"]) * row["count"] for row in rows) / max(1, len(verdicts))
    return {"groups": rows, "expected_error": round(error, 4)}


def summarise(outcomes: list[Outcome], recogniser: str) -> dict[str, Any]:
    """A miss and an `unknown` both count as wrong."""

    def is_right(outcome: Outcome) -> bool:
        return bool(outcome.label(recogniser) == getattr(outcome.truth, recogniser))

    clear = [outcome for outcome in outcomes if outcome.truth.snr_db >= _CLEAR_DB]
    confusion: dict[str, Counter[str]] = {}
    for outcome in clear:
        confusion.setdefault(getattr(outcome.truth, recogniser), Counter())[outcome.label(recogniser)] += 1
    by_snr = []
    for snr_db in sorted({outcome.truth.snr_db for outcome in outcomes}):
        group = [outcome for outcome in outcomes if outcome.truth.snr_db == snr_db]
        found = share(outcome.main is not None for outcome in group)
        by_snr.append({"snr_db": snr_db, "signals": len(group), "found": found, "right": share(map(is_right, group))})
    summary = {
        "signals_from_10_db": len(clear),
        "right_from_10_db": share(map(is_right, clear)),
        "unknown_from_10_db": share(outcome.label(recogniser) == "unknown" for outcome in clear),
        "by_snr": by_snr,
        "confusion_from_10_db": {label: dict(row) for label, row in sorted(confusion.items())},
        "calibration": _calibration(outcomes, recogniser),
    }
    if recogniser == "jamming":
        summary["neighbour_confusions_from_10_db"] = {
            "/".join(sorted(pair)): share(
                {outcome.truth.jamming, outcome.label(recogniser)} == pair for outcome in clear
            )
            for pair in _NEIGHBOURS
        }
    return summary
