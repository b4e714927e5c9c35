"""The whole or its parts: choosing between a track and the narrow signals that a finer spectrum shows in it."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence

from models.core.labels import UNKNOWN
from monitor.classify.emission_state import EmissionState
from monitor.track.report import TrackReport

_CONFIDENT = 0.8
# The labels that a crowd of narrow signals gets, or one that is narrower than a bin.
_VAGUE = (None, UNKNOWN, "carrier", "noise")
# Jammers whose spectrum is a comb, whatever their waveform is called.
_COMBS = ("linear-sweep", "quadratic-sweep", "hopping")
_LEAST_COMB, _LONE_CROWDING = 8, 0.1
_EXPLAINED_SHARE = 0.5
_LEAST_CROWD, _CROWD_SHARE = 3, 0.15


def parts_of(wholes: Sequence[TrackReport], narrow: list[EmissionState]) -> list[list[EmissionState]]:
    """For each whole, the narrow signals that lie in it."""
    ranked = sorted(narrow, key=lambda each: each.track.center)
    centers, found = [each.track.center for each in ranked], []
    for whole in wholes:
        reach = 0.75 * whole.width + 1
        inside = ranked[bisect_left(centers, whole.center - reach) : bisect_right(centers, whole.center + reach)]
        found.append([each for each in inside if each.track.first_row <= whole.heard_row])
    return found


def is_explained(whole: TrackReport, parts: list[EmissionState], share: float = _EXPLAINED_SHARE) -> bool:
    return sum(each.track.power for each in parts) >= share * whole.power


def is_known(state: EmissionState) -> bool:
    return state.label not in _VAGUE


def is_confident(state: EmissionState) -> bool:
    if (verdict := state.verdict) is None or verdict.is_crowded:
        return False
    return verdict.jamming.label in _COMBS or (is_known(state) and verdict.waveform.confidence >= _CONFIDENT)


def may_divide(whole: TrackReport, parts: list[EmissionState]) -> bool:
    """Whether the spectrum alone gives reason to classify the parts."""
    modulated = [
        each
        for each in parts
        if each.track.is_modulated and each.track.local_snr > 2 and (each.has_lasted or whole.duty > 0.9)
    ]
    if len(modulated) < _LEAST_CROWD:
        modulated = [each for each in modulated if not each.is_inside_known]
    if len(modulated) == 1:
        return (
            modulated[0].has_lasted
            and modulated[0].track.width < 1.5
            and whole.width < 8
            and is_explained(whole, parts)
        )
    return len(modulated) > 1 and is_explained(
        whole, parts, _CROWD_SHARE if len(modulated) >= _LEAST_CROWD else _EXPLAINED_SHARE
    )


def should_divide(whole: EmissionState, parts: list[EmissionState]) -> bool:
    """Whether the recognisers know the parts better than the whole."""
    modulated = [each for each in parts if each.track.is_modulated]
    if not may_divide(whole.track, parts) or 2 * sum(map(is_known, modulated)) < len(modulated):
        return False
    verdict = whole.verdict
    is_one = (
        verdict and not verdict.is_crowded and (verdict.crowding < _LONE_CROWDING or verdict.jamming.label in _COMBS)
    )
    if is_one and len(modulated) > _LEAST_COMB:
        # They are the lines of one periodic signal.
        return False
    return not is_confident(whole) or (
        len(modulated) > 1 and all(map(is_confident, modulated)) and is_explained(whole.track, parts)
    )
