"""How the recognisers meet kinds that they have never seen, and what that costs the known ones."""

from typing import Any

from models.core.labels import UNKNOWN
from monitor.lab.evaluation.naming import share
from monitor.lab.evaluation.trials import Outcome

_THRESHOLDS = (0.5, 0.8, 0.9, 0.95, 0.98, 0.99, 0.995, 0.999)


def _is_above(outcome: Outcome, threshold: float) -> bool:
    return bool(outcome.main and outcome.main.waveform and outcome.main.waveform.novelty > threshold)


def _rates(outcomes: list[Outcome]) -> dict[str, Any]:
    def is_accounted_for(outcome: Outcome) -> bool:
        return UNKNOWN in outcome.alerts or outcome.label("jamming") not in (UNKNOWN, "missed")

    rejected = [outcome for outcome in outcomes if outcome.label("waveform") == UNKNOWN]
    return {
        "signals": len(outcomes),
        "waveform_unknown": share(outcome.label("waveform") == UNKNOWN for outcome in outcomes),
        "jamming_unknown": share(outcome.label("jamming") == UNKNOWN for outcome in outcomes),
        "unknown_alert": share(UNKNOWN in outcome.alerts for outcome in outcomes),
        "of_rejected_alerted_or_jammer_shaped": share(map(is_accounted_for, rejected)),
    }


def _alerts(outcomes: list[Outcome]) -> dict[str, Any]:
    return {
        "signals": len(outcomes),
        "unknown_alert": share(UNKNOWN in outcome.alerts for outcome in outcomes),
        "unknown_or_jamming_alert": share(bool({UNKNOWN, "jamming"} & outcome.alerts) for outcome in outcomes),
    }


def summarise(unseen: list[Outcome], covering: list[Outcome], known: list[Outcome]) -> dict[str, Any]:
    """`covering` are unseen kinds that fill the span; `known` are known ones at like SNR."""
    kinds = sorted({outcome.truth.kind for outcome in unseen})
    return {
        "all": _rates(unseen),
        "by_kind": {kind: _rates([outcome for outcome in unseen if outcome.truth.kind == kind]) for kind in kinds},
        "covering_the_span": _alerts(covering)
        | {"by_kind": {kind: _alerts([each for each in covering if each.truth.kind == kind]) for kind in kinds}},
        "curve": [
            {
                "threshold": threshold,
                "unseen_rejected": share(_is_above(outcome, threshold) for outcome in unseen),
                "known_rejected": share(_is_above(outcome, threshold) for outcome in known),
            }
            for threshold in _THRESHOLDS
        ],
    }
