"""From the tracks of one tuning to its emissions: which get a snapshot, and which are published."""

import itertools
from collections import deque
from dataclasses import replace

import numpy as np

from models.core.labels import UNKNOWN
from monitor.classify.emission_state import EmissionState
from monitor.classify.load_shedder import LoadShedder
from monitor.classify.parts import is_confident, is_explained, is_known, may_divide, parts_of, should_divide
from monitor.classify.queue import Request, Result
from monitor.classify.report import EmissionReport
from monitor.detect.hints import FloorHint
from monitor.detect.initial_floor import INITIAL_ROWS
from monitor.detect.noise_floor import FloorLevels
from monitor.detect.spectra import Resolution
from monitor.detect.timeline import Timeline
from monitor.track.pair import is_one_line
from monitor.track.report import TrackReport

# Below so many times the baseline, what may be noise is a floor that wavers.
_FAINT, _FAINT_WIDE = 2.0, 2.5
# For a signal that fills the span, under which the floor is only a guess.
_ASSUMED_SNR_DB = 15.0
_SURELY_CROWDED = 0.9
_CRACKLE_S, _CRACKLE_RATIO = 0.04, 4.0


def _may_stand_alone(part: EmissionState) -> bool:
    return part.has_lasted and part.track.is_modulated and part.track.local_snr > 3 and not part.is_inside_known


def _may_be_passband(state: EmissionState) -> bool:
    """It was there all along, and its first snapshot may be of noise. The next, which is longer, decides."""
    track, verdict = state.track, state.verdict
    is_steady = track.from_first_sample and track.duty > 0.9 and not track.is_over
    return is_steady and state.looks == 1 and verdict is not None and verdict.probabilities()[0]["noise"] > 0.2


class Classifier:
    """For each step, call `plan`, and then `fuse` with the results of what it asked for."""

    def __init__(
        self, resolution: Resolution, novelty_threshold: float, shedder: LoadShedder, is_floor_guessed: bool
    ) -> None:
        self._resolution, self._threshold, self._shedder = resolution, novelty_threshold, shedder
        self._is_floor_guessed = is_floor_guessed
        self._states: dict[int, EmissionState] = {}
        self._parts: dict[EmissionState, list[EmissionState]] = {}
        self._ended: deque[TrackReport] = deque(maxlen=16)
        self._dismissed: set[int] = set()

    def plan(self, tracks: list[TrackReport], timeline: Timeline, now_s: float, gain: float) -> list[Request]:
        # The tracker hears of what is floor a step later, so it reports such a track once more.
        self._dismissed &= {track.number for track in tracks}
        states = {}
        for track in tracks:
            state = self._states.get(track.number)
            if (
                track.is_settled
                and track.number not in self._dismissed
                and (state or track.is_finished or not track.is_over)
            ):
                states[track.number] = state = state or EmissionState(track, self._resolution, self._threshold)
                state.follow(track, timeline, gain)
        self._states = states
        narrow = [state for state in states.values() if state.track.kind == "narrow"]
        wholes = [state for state in states.values() if state.track.kind == "rows"] if narrow else []
        self._parts = {
            whole: parts
            for whole, parts in zip(wholes, parts_of([each.track for each in wholes], narrow), strict=True)
            if parts
        }
        # What published narrow signals account for is not worth a snapshot, and nor is a part of an undivided whole.
        idle = {whole for whole in self._parts if not whole.is_published and self._is_replaced(whole)}
        held = {part for parts in self._parts.values() for part in parts}
        idle.update(part for part in narrow if not part.is_published and (part in held or not _may_stand_alone(part)))
        idle -= {part for whole, parts in self._parts.items() if may_divide(whole.track, parts) for part in parts}
        due = [state for state in states.values() if state not in idle and state.is_due()]
        due = self._shedder.grant(due, states.values(), now_s)
        return [
            Request(state.track, state.looked_to, state.fresh_from, self._snr_floor_db(state.track)) for state in due
        ]

    def fuse(
        self, results: dict[int, Result], floor: FloorLevels, timeline: Timeline
    ) -> tuple[list[EmissionReport], list[EmissionReport], list[tuple[TrackReport, FloorHint]]]:
        """The emissions to publish, those that are only remembered, and the hints for the tracker."""
        reports: list[EmissionReport] = []
        remembered: list[EmissionReport] = []
        hints = []
        for number, result in results.items():
            self._states[number].note(result, timeline)
        self._publish_parts()
        for number, state in self._states.items():
            track = state.track
            if track.kind != "rows":
                state.is_published |= track.kind != "narrow"
                reports += state.reports(floor) if state.is_published else []
                continue
            if self._is_replaced(state):
                hints += [(track, FloorHint.SIGNAL)] if track.hint is FloorHint.FAMILIAR else []
                reports += (
                    [replace(each, is_over=True) for each in state.reports(floor)]
                    if state.is_published and not state.is_awaited
                    else []
                )
                state.is_published = False
                continue
            if not state.is_published and self._is_floor(state, floor):
                self._dismissed.add(number)
                hints.append((track, FloorHint.FLOOR))
                continue
            if number in results:
                hints.append((track, self._hint(state)))
            if not state.is_published:
                may_be_floor = (state.is_new and self._is_faint(track, floor)) or _may_be_passband(state)
                state.is_published = not (may_be_floor or self._is_dc_offset(state))
            if state.is_published:
                (remembered if state.is_awaited else reports).extend(state.reports(floor))
        return reports, remembered, hints

    def _hint(self, state: EmissionState) -> FloorHint:
        if state.label == "noise":
            return FloorHint.NOISE
        is_divided = any(part.is_published for part in self._parts.get(state, ()))
        if state.verdict and state.verdict.crowding > _SURELY_CROWDED and not is_divided:
            return FloorHint.CROWDED
        return FloorHint.FAMILIAR if is_confident(state) and not is_divided else FloorHint.SIGNAL

    def _publish_parts(self) -> None:
        """A narrow signal is published with its fellows in place of a whole, or alone if no track holds it."""
        held = {part for parts in self._parts.values() for part in parts}
        narrow = [state for state in self._states.values() if state.track.kind == "narrow" and not state.is_published]
        for part in itertools.chain.from_iterable(parts_of(self._ended, narrow) if narrow else ()):
            part.is_inside_known = True
        self._ended.extend(
            each.track
            for each in self._states.values()
            if each.track.is_finished and each.track.kind == "rows" and is_confident(each)
        )
        for whole, parts in self._parts.items():
            if should_divide(whole, parts):
                for part in (each for each in parts if each.track.local_snr > 1.5):
                    part.is_published |= is_known(part) or (
                        len(parts) > 2
                        and part.label not in (None, "noise")
                        and part.track.power > 0.1 * whole.track.power
                    )
            elif is_confident(whole):
                for part in parts:
                    part.is_inside_known = True
        for state in self._states.values():
            if state.track.kind == "narrow" and state not in held:
                state.is_published |= _may_stand_alone(state) and is_confident(state)

    def _is_replaced(self, whole: EmissionState) -> bool:
        published = [part for part in self._parts.get(whole, ()) if part.is_published]
        return bool(published) and is_explained(whole.track, published)

    def _snr_floor_db(self, track: TrackReport) -> float:
        is_guess = self._is_floor_guessed and track.from_first_sample and track.width > self._resolution.bins / 2
        return _ASSUMED_SNR_DB if is_guess else -np.inf

    def _is_floor(self, state: EmissionState, floor: FloorLevels) -> bool:
        """Noise that was there all along, or what may be noise and is hardly above where the floor has been."""
        track = state.track
        is_crackle = floor.is_restless and track.rows * self._resolution.row_s < _CRACKLE_S
        if is_crackle and self._is_faint(track, floor, _CRACKLE_RATIO):
            return True
        if state.verdict is None or state.label == UNKNOWN:
            return False
        is_steady = track.duty > 0.9 and track.last_row >= track.recent_stop - 2
        if state.label == "noise" and track.from_first_sample and is_steady:
            # Pulses that are faster than the rows only seem steady.
            return state.verdict.jamming.label != "pulse"
        return self._is_faint(track, floor) and state.verdict.probabilities()[0]["noise"] > 0.3

    def _is_faint(self, track: TrackReport, floor: FloorLevels, most: float = _FAINT) -> bool:
        heard = float((track.spectrum + floor.power[track.core]).sum())
        most = _FAINT_WIDE if track.width > len(floor.power) / 2 else most
        return heard < most * float(floor.baseline[track.core].sum())

    def _is_dc_offset(self, state: EmissionState) -> bool:
        """A line at the very centre that has been there all along is the receiver's own, unless it is modulated."""
        track = state.track
        is_central = abs(track.core.start + int(np.argmax(track.spectrum)) - self._resolution.bins // 2) <= 1
        is_modulated = state.modulated_snapshots >= (1 if track.is_over and track.rows <= 2 * INITIAL_ROWS else 2)
        is_line = not track.is_agile and is_one_line(track.spectrum)
        return track.from_first_sample and is_central and is_line and not is_modulated and not state.is_off_centre
