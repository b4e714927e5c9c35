"""The analysis of one unbroken stretch of samples. No window spans a gap or a retune, so each starts a new one."""

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from models.core.arrays import IQ, Array
from models.core.labels import UNKNOWN
from models.dsp.cutout import LEAST_SAMPLES
from monitor.classify.channeliser import Channeliser
from monitor.classify.emission_state import EmissionState
from monitor.classify.load_shedder import LoadShedder
from monitor.classify.report import CLIPPED_SHARE, Findings
from monitor.core.iq_history import IqHistory
from monitor.core.stream import Block
from monitor.detect.initial_floor import INITIAL_ROWS, survey
from monitor.detect.masks import widen
from monitor.detect.noise_floor import Floor
from monitor.detect.spectra import Resolution, Spectra, SpectrogramBlock, power_rows
from monitor.detect.spectrogram import Spectrogram
from monitor.track.envelopes import Envelopes
from monitor.track.pair import is_line
from monitor.track.track import Track
from monitor.track.tracker import Tracker

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

_BACKLOG_S, _MOST_BACKLOG_SAMPLES = 20, 1 << 23
_LEAST_SAMPLES = 256
# Further below the strongest bin there is only the window's leakage and rounding, not noise.
_DYNAMIC_RANGE = 1e-8
_FAINT, _FAINT_WIDE = 2.0, 2.5
_ASSUMED_SNR_DB = 15.0


class Stretch:
    def __init__(
        self,
        first: Block,
        recognisers: "Recognisers",
        novelty_threshold: float,
        floor: Floor | None,
        shedder: LoadShedder,
        on_spectra: Callable[[Spectra], None] | None,
    ) -> None:
        """`first` gives the facts of the stretch; `floor` is that of the one before, if the settings are the same."""
        self.facts = first
        self.floor = floor
        self._is_first = floor is None
        self._shedder = shedder
        self._recognisers, self._threshold, self._on_spectra = recognisers, novelty_threshold, on_spectra
        self._resolution = floor.resolution if floor else Resolution.choose(first.sample_rate_hz)
        least = 2 * self._resolution.samples_for(INITIAL_ROWS)
        self.history = IqHistory(max(least, min(int(_BACKLOG_S * first.sample_rate_hz), _MOST_BACKLOG_SAMPLES)))
        self._spectrum = Spectrogram(self.history, self._resolution, recognisers.device)
        self._tracker = Tracker(self._resolution)
        self._states: dict[Track, EmissionState] = {}
        self._rows = self._clipped = 0
        self._has_full_survey = True
        self._is_floor_guessed = False

    @property
    def is_surveyed(self) -> bool:
        return self.floor is not None and self._has_full_survey

    @property
    def wanted(self) -> int:
        """The number of samples that complete the next step."""
        rows = self._rows + self._resolution.rows_per_step if self.floor else INITIAL_ROWS
        return self._resolution.samples_for(rows) - self.history.stop

    def expect(self, blocks: list[IQ]) -> None:
        """Show the samples that `advance` will go through next. Some may have been shown before."""
        known = self.history.held - self.history.stop
        for samples in blocks:
            if known < len(samples):
                self.history.hold(samples[max(0, known) :])
            known -= len(samples)
        if self.floor:
            self._spectrum.prepare(self._rows)

    def advance(self, count: int, clipped: int) -> list[Findings]:
        """Go through at most `wanted` samples, of which so many are `clipped`."""
        self.history.advance(count)
        self._clipped += clipped
        return [] if self.wanted else self._catch_up(is_last=False)

    def finish(self) -> list[Findings]:
        if self.floor is None:
            if self.history.stop < _LEAST_SAMPLES:
                return []
            self._resolution = Resolution.choose(self.facts.sample_rate_hz, self.history.stop)
            self._spectrum = Spectrogram(self.history, self._resolution, self._recognisers.device)
            self._tracker = Tracker(self._resolution)
            self._has_full_survey = False
        elif self.history.stop < self._resolution.samples_for(1):
            return []
        return self._catch_up(is_last=True)

    def _catch_up(self, is_last: bool) -> list[Findings]:
        resolution, history = self._resolution, self.history
        first_sample = self._rows * resolution.row_samples
        stop_row = (history.stop - resolution.hop) // resolution.row_samples
        power = self._spectrum.take(self._rows, stop_row) if stop_row > self._rows else None
        if power is None or history.stop > resolution.samples_for(stop_row) + resolution.hop:
            # The samples after the last whole row get one that overlaps it.
            tail = power_rows(history.read(history.stop - resolution.samples_for(1), history.stop), resolution)
            power = tail if power is None else np.concatenate((power, tail))
        if self.floor is None:
            valid = slice(resolution.bins // 2 if self.facts.one_sided else 0, resolution.bins)
            samples = history.read(first_sample, history.stop)
            found = survey(samples, power, valid, resolution, self._recognisers)
            self.floor, self._is_floor_guessed = found.floor, found.is_guessed
            self._tracker.undivided = found.undivided
        clipped_share, self._clipped = self._clipped / (history.stop - first_sample), 0
        parts = np.array_split(power, max(1, round(len(power) / resolution.rows_per_step)))
        return [self._step(part, self.floor, clipped_share, is_last and part is parts[-1]) for part in parts]

    def _step(self, power: Array, floor: Floor, clipped_share: float, is_last: bool) -> Findings:
        resolution, facts = self._resolution, self.facts
        if self._on_spectra:
            start_s = facts.start_s + self._rows * resolution.row_s
            self._on_spectra(
                Spectra(
                    power, start_s, resolution.row_s, facts.sample_rate_hz, facts.center_hz, not self._rows, floor.power
                )
            )
        peak = power.max(axis=0)
        strongest = float(peak.max())
        reference = np.maximum(floor.power, np.float32(strongest * _DYNAMIC_RANGE))
        reference[: floor.valid.start] = max(strongest, 1e-30)
        step = SpectrogramBlock(power, peak, self._rows, reference, resolution)
        self._rows = step.stop_row

        envelopes = Envelopes(self.history, resolution)
        finished = self._tracker.advance(step, envelopes, clipped_share > CLIPPED_SHARE, is_last)
        tracks = finished + self._tracker.tracks
        if strongest > 0:
            free = ~widen(self._tracker.taken(reference), 2)
            for track in finished:
                free &= ~track.reach
            floor.follow(step.mean, free, len(power))

        states = [
            self._states.get(track) or EmissionState(track, floor, facts.start_s, self._threshold)
            for track in tracks
            if track.is_settled and (track in finished or not track.is_over or track in self._states)
        ]
        now_s = facts.start_s + self._rows * resolution.row_s
        if due := self._shedder.grant([state for state in states if state.is_due()], now_s):
            self._recognise(due, Channeliser(self.history, resolution, reference, tracks))
        reports = []
        self._states = {}
        for state in states:
            track = state.track
            if not state.is_published and self._is_floor(state, floor):
                if track not in finished:
                    floor.absorb(track.spectrum.astype(np.float32), into_baseline=track.from_outset and self._is_first)
                    self._tracker.tracks.remove(track)
                continue
            if not state.is_published:
                may_be_floor = state.is_new and self._is_faint(track, floor)
                state.is_published = not (may_be_floor or self._is_dc_offset(state))
            if track not in finished:
                self._states[track] = state
            if state.is_published:
                reports.append(state.report(self.history.stop, track in finished))
        return Findings(reports, floor.rise_db(step.mean), clipped_share, len(power) * resolution.row_s)

    def _recognise(self, due: list[EmissionState], channeliser: Channeliser) -> None:
        taken = []
        for state in due:
            is_guess = (
                self._is_floor_guessed and state.track.from_outset and state.track.width > self._resolution.bins / 2
            )
            taken.append(channeliser.snapshots(state.track, state.looked_to, _ASSUMED_SNR_DB if is_guess else -np.inf))
        usable = [
            [snapshot.cut for snapshot in snapshots if len(snapshot.cut.samples) >= LEAST_SAMPLES]
            for snapshots in taken
        ]
        predictions = iter(self._recognisers.classify([cut for cuts in usable for cut in cuts]))
        for state, snapshots, cuts in zip(due, taken, usable, strict=True):
            state.note(snapshots, [next(predictions) for _ in cuts])

    def _is_floor(self, state: EmissionState, floor: Floor) -> bool:
        """Noise that was there all along, or what may be noise and is hardly above where the floor has been."""
        track = state.track
        if state.verdict is None or state.label == UNKNOWN:
            return False
        if state.label == "noise" and track.from_outset and track.duty > 0.9 and track.last_row >= self._rows - 2:
            # Pulses that are faster than the rows only seem steady.
            return state.verdict.jamming.label != "pulse"
        return self._is_faint(track, floor) and state.verdict.probabilities()[0]["noise"] > 0.3

    def _is_faint(self, track: Track, floor: Floor) -> bool:
        heard = float((track.spectrum + floor.power)[track.core].sum())
        most = _FAINT_WIDE if track.width > len(floor.power) / 2 else _FAINT
        return heard < most * float(floor.baseline[track.core].sum())

    def _is_dc_offset(self, state: EmissionState) -> bool:
        """A line at the very centre that has been there all along is the receiver's own, unless it is modulated."""
        track = state.track
        is_central = abs(int(np.argmax(track.spectrum)) - self._resolution.bins // 2) <= 1
        is_modulated = state.modulated_snapshots >= (1 if track.is_over and track.rows <= 2 * INITIAL_ROWS else 2)
        return track.from_outset and is_central and is_line(track) and not is_modulated
