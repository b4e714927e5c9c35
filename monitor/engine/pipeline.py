"""The stages of one tuning, and all that they remember: spectrogram, noise floor, tracker and classifier.

Data runs one way. A step's snapshots are recognised while the next step is tracked, and the hints that come of them
reach the tracker and the floor after that step. So neither speed nor the size of blocks changes a result.
"""

import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from models.core.arrays import IQ, Array
from models.dsp.kernels.series import column_peaks
from monitor.classify.channeliser import Channeliser
from monitor.classify.classifier import Classifier
from monitor.classify.floor_hints import hint_for
from monitor.classify.load_shedder import LoadShedder
from monitor.classify.queue import Batch
from monitor.classify.report import Findings, Reception
from monitor.core.iq_history import IqHistory, Segment
from monitor.core.stream import Block, Tuning
from monitor.detect.gain import GainWatch, at_new_gain
from monitor.detect.hints import FloorHint
from monitor.detect.initial_floor import INITIAL_ROWS, initial_floor
from monitor.detect.noise_floor import Floor, FloorLevels
from monitor.detect.spectra import Resolution, Spectra, SpectrogramBlock, power_rows
from monitor.detect.spectrogram import Spectrogram
from monitor.detect.timeline import Timeline
from monitor.track.envelopes import Envelopes
from monitor.track.narrow import NarrowTracker
from monitor.track.packets import PacketTracker
from monitor.track.report import TrackReport
from monitor.track.tracker import MOST_TRACKS, Tracked, Tracker

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

_HISTORY_S, _MOST_HISTORY_SAMPLES = 120, 1 << 23
_LEAST_SAMPLES = 256
# For so long the hints still correct the initial floor, so each step waits for those of the one before.
_WAITING_ROWS = 2 * INITIAL_ROWS
# Further below the strongest bin there is only the window's leakage and rounding, not noise.
_DYNAMIC_RANGE = 1e-8


@dataclass(frozen=True)
class Shared:
    """What the pipelines of all tunings have in common."""

    recognisers: "Recognisers"
    novelty_threshold: float
    shedder: LoadShedder
    history: IqHistory
    on_spectra: Callable[[Spectra], None] | None


@dataclass(frozen=True)
class _Stages:
    floor: Floor
    gain: GainWatch
    packets: PacketTracker
    tracker: Tracker
    narrow: NarrowTracker
    classifier: Classifier


@dataclass(frozen=True)
class _Queued:
    """A step that has been tracked, and waits for its snapshots."""

    batch: Batch | None
    floor: FloorLevels
    reception: Reception
    segments: list[Segment]


class Pipeline:
    """Call `begin` at each segment, `expect` and `advance` for its samples, and `pause` or `suspend` at its end.

    Attributes:
        is_provisional: Its first segment was too short for the usual resolution, so it must not be used again.
        epoch_s: The clock of the samples that are being gone through.
    """

    def __init__(self, tuning: Tuning, shared: Shared) -> None:
        self.tuning, self.is_provisional = tuning, False
        self.epoch_s: float | None = None
        self._shared = shared
        self._timeline = Timeline(Resolution.choose(tuning.sample_rate_hz))
        least = 2 * self._resolution.samples_for(INITIAL_ROWS)
        self._kept_samples = max(least, min(int(_HISTORY_S * tuning.sample_rate_hz), _MOST_HISTORY_SAMPLES))
        self._stages: _Stages | None = None
        self._spectrogram: Spectrogram | None = None
        self._rows = self._clipped = 0
        self._observed_to_s = 0.0
        self._has_fallen_behind = False
        self._latest: tuple[SpectrogramBlock, Reception] | None = None
        self._queued: _Queued | None = None
        self._hints: list[tuple[TrackReport, FloorHint]] = []

    @property
    def is_open(self) -> bool:
        """Whether it is going through a segment."""
        return self._spectrogram is not None

    @property
    def wanted(self) -> int:
        """The number of samples that complete the next step."""
        rows = self._rows + self._resolution.rows_per_step if self._stages else INITIAL_ROWS
        return self._resolution.samples_for(rows) - self._segment.stop

    def unobserved_s(self, now_s: float) -> float:
        return now_s - self._observed_to_s

    def begin(self, facts: Block, follows_loss: bool) -> None:
        if self._stages and (self._latest is None or self.unobserved_s(facts.start_s) > 2 * self._resolution.row_s):
            self._stages.tracker.note_outset(self._rows)
        segment = self._shared.history.begin(facts, self._rows * self._resolution.row_samples)
        self._timeline = self._timeline.extended(segment)
        self._spectrogram = Spectrogram(segment, self._resolution, self._shared.recognisers.device)
        self._clipped = 0
        self._has_fallen_behind = follows_loss and self._shared.shedder.shedding != "nothing"

    def expect(self, blocks: list[IQ]) -> None:
        """Show the samples that `advance` will go through next. Some may have been shown before."""
        known = self._segment.held - self._segment.stop
        for samples in blocks:
            if known < len(samples):
                self._segment.hold(samples[max(0, known) :])
            known -= len(samples)
        if self._stages and self._spectrogram:
            self._spectrogram.prepare(self._rows)

    def advance(self, count: int, clipped: int) -> list[Findings]:
        """Go through at most `wanted` samples, of which so many are `clipped`. The latest step stays queued."""
        self._shared.history.advance(count, self._kept_samples)
        self._clipped += clipped
        return [] if self.wanted else self._catch_up(is_last=False)

    def flush(self) -> list[Findings]:
        """Wait for the step that is queued."""
        queued, self._queued = self._queued, None
        if queued is None or self._stages is None:
            return []
        results = queued.batch.results() if queued.batch else {}
        reports, remembered, hints = self._stages.classifier.fuse(results, queued.floor, self._timeline)
        self._hints += hints
        return [Findings(reports, remembered, queued.reception, queued.segments)]

    def pause(self) -> list[Findings]:
        """End the segment at a gap. Its emissions stay open."""
        if self._stages is None:
            return self.suspend()
        found = self._catch_up(is_last=False) if self._has_rest(self._resolution.hop) else []
        self._spectrogram = None
        return found + self.flush()

    def suspend(self) -> list[Findings]:
        """End the segment and the emissions. The floor and the tracks are kept for when the tuning is next observed."""
        found = []
        if self._stages is None and self.is_open:
            self.is_provisional = True
            if self._segment.stop >= _LEAST_SAMPLES:
                resolution = Resolution.choose(self.tuning.sample_rate_hz, self._segment.stop)
                self._timeline = replace(self._timeline, resolution=resolution)
                self._spectrogram = Spectrogram(self._segment, resolution, self._shared.recognisers.device)
                found = self._catch_up(is_last=True)
        elif self._has_rest(-1):
            found = self._catch_up(is_last=True)
        elif self._stages and self._latest:
            step, reception = self._latest
            tracked = self._stages.tracker.suspend(step, Envelopes(self._timeline.segments, self._resolution))
            found = self._queue(self._stages, step, tracked, replace(reception, duration_s=0.0), is_last=True)
        self._spectrogram = self._latest = None
        return found + self.flush()

    @property
    def _resolution(self) -> Resolution:
        return self._timeline.resolution

    @property
    def _segment(self) -> Segment:
        return self._timeline.segments[-1]

    def _has_rest(self, least: int) -> bool:
        """Whether the open segment fills a row, and has more than `least` samples that no row has taken."""
        if not self.is_open or self._segment.stop - self._segment.first < self._resolution.samples_for(1):
            return False
        is_untouched = self._segment.first == self._rows * self._resolution.row_samples
        return is_untouched or self._segment.stop - self._resolution.samples_for(self._rows) > least

    def _catch_up(self, is_last: bool) -> list[Findings]:
        assert self._spectrogram is not None
        resolution, segment = self._resolution, self._segment
        first_sample = self._rows * resolution.row_samples
        stop_row = (segment.stop - resolution.hop) // resolution.row_samples
        power = self._spectrogram.take(self._rows, stop_row) if stop_row > self._rows else None
        if power is None or segment.stop > resolution.samples_for(stop_row) + resolution.hop:
            # The samples after the last whole row get one that overlaps it.
            tail = power_rows(segment.read(segment.stop - resolution.samples_for(1), segment.stop), resolution)
            power = tail if power is None else np.concatenate((power, tail))
        stages = self._stages = self._stages or self._first_stages(segment.read(first_sample, segment.stop), power)
        clipped_share, self._clipped = self._clipped / (segment.stop - first_sample), 0
        self._observed_to_s = segment.stream_s(segment.stop)
        count = round(len(power) / resolution.rows_per_step)
        parts = np.array_split(power, count) if count > 1 else [power]
        steps = [self._step(stages, part, clipped_share, is_last and part is parts[-1]) for part in parts]
        return [findings for found in steps for findings in found]

    def _first_stages(self, samples: IQ, power: Array) -> _Stages:
        resolution, shared = self._resolution, self._shared
        valid = resolution.usable_bins(self.tuning)
        found = initial_floor(samples, power, valid, resolution, partial(hint_for, recognisers=shared.recognisers))
        classifier = Classifier(resolution, shared.novelty_threshold, shared.shedder, found.is_guessed)
        numbers = itertools.count()
        return _Stages(
            found.floor,
            GainWatch(),
            PacketTracker(resolution, numbers),
            Tracker(resolution, numbers, found.undivided),
            NarrowTracker(resolution, valid, numbers),
            classifier,
        )

    def _step(self, stages: _Stages, power: Array, clipped_share: float, is_last: bool) -> list[Findings]:
        resolution, floor, segment = self._resolution, stages.floor, self._segment
        found = self._settle(stages) if self._rows <= _WAITING_ROWS else []
        if on_spectra := self._shared.on_spectra:
            first = self._rows * resolution.row_samples
            start_s, is_first = segment.stream_s(first), first == segment.first
            on_spectra(Spectra(power, start_s, resolution.row_s, self.tuning, is_first, floor.power, self.epoch_s))
        if change := stages.gain.find(power, floor, stages.tracker.barrage_power()):
            floor.rescale(change.gain, is_certain=change.has_witness)
            stages.tracker.rescale(change.gain, self._rows + change.row)
            power = at_new_gain(power, change)
        step = self._with_floor(power, floor)
        self._rows = step.stop_row

        reception = Reception(
            self.tuning, self._observed_to_s, self.epoch_s, len(power) * resolution.row_s, None, 0.0, clipped_share
        )
        envelopes = Envelopes(self._timeline.segments, resolution)
        step = stages.packets.take_packets(
            step, segment, stages.tracker.steady_power(), stages.tracker.has_wide_bursts, reception.is_clipped, is_last
        )
        tracked = stages.tracker.advance(step, envelopes, reception.is_clipped, is_last)
        if step.peak.any():
            floor.follow(step.mean, tracked.free, len(power))
            floor.watch_rows(step.power, tracked.free)
        return found + self._queue(stages, step, tracked, reception, is_last)

    def _with_floor(self, power: Array, floor: Floor) -> SpectrogramBlock:
        peak = column_peaks(power)
        strongest = float(peak.max())
        reference = np.maximum(floor.power, np.float32(strongest * _DYNAMIC_RANGE))
        reference[: floor.valid.start] = reference[floor.valid.stop :] = max(strongest, 1e-30)
        return SpectrogramBlock(power, peak, self._rows, reference, self._resolution)

    def _settle(self, stages: _Stages) -> list[Findings]:
        """Finish the step that is queued, and take all hints so far."""
        found = self.flush()
        for track, hint in self._hints:
            if (excess := stages.tracker.take_hint(track.number, hint)) is not None:
                stages.floor.absorb(excess, into_baseline=track.from_first_sample)
        self._hints = []
        return found

    def _queue(
        self, stages: _Stages, step: SpectrogramBlock, tracked: Tracked, reception: Reception, is_last: bool
    ) -> list[Findings]:
        """Settle the step before, and queue this one."""
        found, floor = self._settle(stages), stages.floor
        levels = None if self.is_provisional else floor.levels
        reception = replace(reception, floor=levels, floor_rise_db=floor.rise_db(step.mean, tracked.signals))
        batch, tracks = None, tracked.tracks + stages.packets.reports(step, is_last)
        tracks += stages.narrow.advance(step, self._segment, tracked.tracks, reception.is_clipped, is_last)
        segments = self._timeline.readable()
        if requests := stages.classifier.plan(tracks, self._timeline, reception.stream_s, floor.gain):
            channeliser = Channeliser(segments, self._resolution, step.floor, tracked.tracks)
            batch = Batch(requests, channeliser, self._shared.recognisers, self._shared.novelty_threshold)
        reception = replace(reception, overrun=self._overrun(stages))
        self._queued, self._latest = _Queued(batch, floor.levels, reception, segments), (step, reception)
        return found

    def _overrun(self, stages: _Stages) -> str | None:
        has_fallen_behind, self._has_fallen_behind = self._has_fallen_behind, False
        if stages.tracker.is_overrun:
            return f"More than {MOST_TRACKS:,} emissions are open, so new ones are missed. Watch a narrower span."
        if stages.packets.is_overrun:
            return "There are too many packets to tell apart. Watch a narrower span."
        if has_fallen_behind:
            return "Samples were lost while the sensor was behind the radio. Lower the sample rate."
        if self._shared.shedder.is_overrun:
            return "There is no time to recognise every new emission. Lower the sample rate."
        return None
