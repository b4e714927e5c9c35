"""What is known of one settled track beyond the detector's view, and when its next snapshot is due."""

import math
from dataclasses import replace

from models.core.arrays import Array
from models.core.labels import UNKNOWN
from models.dsp.cutout import FFT_SAMPLES, RATE_PER_WIDTH, WINDOW_SAMPLES
from monitor.classify.channeliser import Snapshot
from monitor.classify.fusion import LabelFusion
from monitor.classify.queue import Result
from monitor.classify.report import EmissionReport, Evidence
from monitor.classify.takeover import CHECK_EVERY_S, RISE, TakeoverWatch, Victim
from monitor.detect.noise_floor import FloorLevels
from monitor.detect.spectra import Resolution
from monitor.detect.timeline import Timeline
from monitor.schema.merges import UNDONE
from monitor.track.pair import are_alike, is_one_line
from monitor.track.report import TrackReport
from monitor.track.tracker import HOLD_S

_SNAPSHOT_GROWTH = 2.5
_LASTING_S = 1.5
_LINE_SHARE, _FADED_SHARE = 0.6, 0.2
_WIDEST_TONE_BINS = 6
_SNAPSHOT_EVERY_S, _PLAIN_SNAPSHOT_EVERY_S = 2.0, 6.0


def _db(ratio: float) -> float:
    return round(10 * math.log10(max(ratio, 1e-30)), 2)


class EmissionState:
    """One track gives several emissions in turn if something takes over its band, and gives it back."""

    def __init__(self, track: TrackReport, resolution: Resolution, novelty_threshold: float) -> None:
        self.track = track
        self.verdict: LabelFusion | None = None
        self.is_published = self.was_delayed = self.is_inside_known = False
        self.looks = self.looked_to = self.modulated_snapshots = self.skipped_looks = 0
        self._resolution, self._threshold = resolution, novelty_threshold
        # Rows are turned into stream time as they come, since the timeline forgets old gaps.
        self._timed_rows: tuple[int | None, int | None] = (None, None)
        self._start_s = self._stop_s = 0.0
        self._snapshot_s = (0.0, 0.0)
        self._looked_rows, self._looked_width, self._looked_level = 0, 0.0, 0.0
        self._first_sample: int | None = None
        self._fine_band: tuple[float, float] | None = None
        self._snapshot: Snapshot | None = None
        self._features: Array | None = None
        self._is_snapshot_new = False
        self._watch, self._gain = TakeoverWatch(), 1.0
        self._turn, self._turn_row = 0, 0
        self._drowned: Victim | None = None
        self._reported: EmissionReport | None = None
        self._superseded: list[EmissionReport] = []

    @property
    def is_new(self) -> bool:
        """It has not had its first snapshot."""
        return not self._looked_rows

    @property
    def is_awaited(self) -> bool:
        """Since an outage, it has not been heard for long enough to be an emission again."""
        track = self.track
        least = 1 if track.is_finished else self._resolution.rows_in(HOLD_S)
        return track.origin_row < track.resumed_row and track.rows < least

    @property
    def is_off_centre(self) -> bool:
        return self._snapshot is not None and self.track.width <= _WIDEST_TONE_BINS and self._snapshot.is_off_centre

    @property
    def has_lasted(self) -> bool:
        return self._stop_s - self._start_s >= _LASTING_S

    @property
    def label(self) -> str | None:
        return self.verdict.waveform.label if self.verdict else None

    def follow(self, track: TrackReport, timeline: Timeline, gain: float) -> None:
        """Take in the track as it stands after a step, and the receiver's gain over its first."""
        if track.resumed_row != self.track.resumed_row:
            # Its labels stand until the first snapshot after the outage replaces them.
            self._looked_rows = self.looked_to = 0
            self._first_sample = self._snapshot = self._watch.risen_s = None
        if box := track.box:
            if self._timed_rows[0] is None or box.start != (self.track.box or box).start:
                self._start_s = timeline.stream_s(box.start)
            self._stop_s = timeline.stream_s(box.stop, box.stop - 1)
        elif track.first_row != self._timed_rows[0] and (not self._turn or track.resumed_row > self._turn_row):
            self._start_s = timeline.start_s(track.first_row)
        if not box and (
            track.last_row != self._timed_rows[1] or track.last_row >= track.recent_stop - len(track.recent)
        ):
            self._stop_s = timeline.stop_s(track.last_row)
        self.track, self._timed_rows = track, (track.first_row, track.last_row)
        self._gain = gain
        if self._drowned and self._level < RISE * self._drowned.level and not track.is_over:
            self._take_turn(track.recent_stop - 1, None, timeline)
        elif track.kind == "rows" and not track.is_over:
            self._watch.follow(self._level, self._heard_s)

    @property
    def fresh_from(self) -> int | None:
        """The sample before which its next snapshot must not begin, if there is one."""
        row = self._turn_row if self._watch.risen_s is None else self._resolution.rows_in(self._watch.checked_s)
        return self._resolution.sample_at(row) or None

    @property
    def _has_line(self) -> bool:
        track = self.track
        if self.label not in ("am", UNKNOWN):
            return self.label == "carrier"
        return is_one_line(track.profile[track.core] if len(track.profile) else track.spectrum, _LINE_SHARE)

    @property
    def _level(self) -> float:
        return self.track.level / self._gain

    @property
    def _heard_s(self) -> float:
        return (self.track.last_row + 1) * self._resolution.row_s

    def _has_sent(self, samples: int, since_s: float) -> bool:
        needed_s = samples / RATE_PER_WIDTH / (max(self.track.width, 8) * self._resolution.bin_hz)
        return self._heard_s - since_s >= max(CHECK_EVERY_S, needed_s)

    def _take_turn(self, row: int, drowned: Victim | None, timeline: Timeline) -> None:
        """End its emission at this row, and begin another."""
        self._start_s = max(self._start_s, timeline.start_s(row))
        if self.is_published and self._reported and not self._reported.is_over:
            self._superseded.append(
                replace(self._reported, is_over=True, stop_s=round(self._start_s, 7), evidence=None)
            )
        self._turn, self._turn_row, self._drowned, self._watch = self._turn + 1, row, drowned, TakeoverWatch()
        self.verdict = self._first_sample = self._fine_band = self._reported = None
        self._looked_rows = 0

    def is_due(self) -> bool:
        """At once and then on a shared beat. While in doubt, also as its age grows 2.5-fold, and at its end."""
        rows, before = self.track.rows, self._looked_rows
        if self._watch.victim and self._watch.risen_s is not None:
            return self._has_sent(self._watch.victim.samples_to_check, self._watch.checked_s)
        if not before and self._turn:
            return self._has_sent(WINDOW_SAMPLES, self._turn_row * self._resolution.row_s)
        if not before:
            return not self.is_awaited and self.track.kind != "sparks"
        if self.track.last_row - self.track.uncovered_row < min(
            before // 2, self._resolution.rows_in(_SNAPSHOT_EVERY_S) // 4
        ):
            return False
        if rows >= _SNAPSHOT_GROWTH * before and self._is_in_doubt():
            return True
        if self.track.is_over:
            return rows > 1.25 * before and self._is_in_doubt()
        if self._has_passed_beat(_SNAPSHOT_EVERY_S) and self._is_in_doubt():
            return True
        return self._has_passed_beat(_PLAIN_SNAPSHOT_EVERY_S) and not self._is_in_doubt()

    def _has_passed_beat(self, every_s: float) -> bool:
        beat, first, rows = self._resolution.rows_in(every_s), self.track.first_row, self.track.rows
        return rows - self._looked_rows > beat // 4 and (first + rows) // beat > (first + self._looked_rows) // beat

    def _is_in_doubt(self) -> bool:
        track = self.track
        has_changed = not are_alike(track.width, self._looked_width, 1) or not are_alike(
            track.level, self._looked_level, 3
        )
        return has_changed or not (self.is_published and self.verdict and self.verdict.is_plain)

    def skip(self) -> None:
        """Do without the snapshot that is due."""
        self._looked_rows, self._watch.checked_s = self.track.rows, self._heard_s
        self.skipped_looks += 1

    def note(self, result: Result, timeline: Timeline) -> None:
        """Take in the snapshots of one step. Those too short to judge have no predictions."""
        width, self.skipped_looks = self.track.width, 0
        snapshots, predictions, watch = result.snapshots, result.predictions, self._watch
        if (risen_s := watch.risen_s) is not None:
            if not (predictions and watch.check(predictions[-1], self._level, self._heard_s)):
                return
            self._take_turn(self._resolution.rows_in(risen_s), watch.victim, timeline)
        is_another_box = (
            width > 2 * self._looked_width + 4 and self._looked_rows * self._resolution.row_s < _SNAPSHOT_EVERY_S
        )
        is_another_box |= width < self._looked_width / 2 and UNDONE in self.track.merges
        self._looked_rows, self._looked_width, self._looked_level = self.track.rows, width, self.track.level
        for snapshot, prediction, halves in zip(snapshots, predictions, result.halves, strict=False):
            # A snapshot that holds all that the earlier ones saw replaces them.
            if (
                self.verdict is None
                or self._first_sample is None
                or snapshot.start <= self._first_sample
                or is_another_box
            ):
                self.verdict, self._first_sample, self._fine_band = (
                    LabelFusion(self._threshold, is_train=self.track.kind == "packets"),
                    snapshot.start,
                    None,
                )
                is_another_box = False
            self.verdict.add(prediction, snapshot.cut, halves)
        self.looks += 1
        if snapshots:
            self._features = predictions[-1].features if len(predictions) == len(snapshots) else None
        for snapshot in snapshots:
            self._snapshot, self._is_snapshot_new, self.looked_to = snapshot, True, snapshot.stop
            self._snapshot_s = timeline.stream_s(snapshot.start), timeline.stream_s(snapshot.stop, snapshot.start)
            if snapshot.band is None or self._fine_band is None:
                self._fine_band = snapshot.band
            else:
                (low, high), (new_low, new_high) = self._fine_band, snapshot.band
                self._fine_band = (0.7 * low + 0.3 * new_low, 0.7 * high + 0.3 * new_high)
        if predictions and self.verdict:
            waveform = self.verdict.waveform
            is_modulated = waveform.label not in ("carrier", "noise", UNKNOWN) and waveform.confidence >= 0.9
            self.modulated_snapshots = self.modulated_snapshots + 1 if is_modulated and self.verdict.is_sure else 0
            if self.track.kind == "rows" and self.verdict.is_sure and not self._drowned:
                self._watch.learn(waveform.label, waveform.confidence, predictions[-1], self._level, self._heard_s)

    def _evidence(self) -> Evidence | None:
        snapshot, is_new, self._is_snapshot_new = self._snapshot, self._is_snapshot_new, False
        if not (snapshot and is_new and self.verdict):
            return None
        rate = self._resolution.sample_rate_hz
        start_s = self._snapshot_s[0] + snapshot.cut.skipped / rate
        return Evidence(
            snapshot.cut.upright[:FFT_SAMPLES].copy(),
            self._features,
            snapshot.cut.snr_db,
            snapshot.cut.rate * rate,
            snapshot.center * rate,
            start_s,
            *self.verdict.probabilities(),
        )

    def reports(self, levels: FloorLevels) -> list[EmissionReport]:
        """Of its present emission, after that of any which has just given way to it."""
        ended, self._superseded = self._superseded, []
        if self._turn and self.verdict is None:
            return ended
        self._reported = self._report(levels)
        return [*ended, self._reported]

    def _report(self, levels: FloorLevels) -> EmissionReport:
        track, resolution, snapshot = self.track, self._resolution, self._snapshot
        rate, bins = resolution.sample_rate_hz, resolution.bins
        start_s, stop_s, power = self._start_s, self._stop_s, track.level if self._turn else track.power
        if snapshot and snapshot.is_trimmed and track.is_over:
            start_s, stop_s = self._snapshot_s
            power = max(power, track.energy * resolution.row_samples / (snapshot.stop - snapshot.start))
        low, high = track.band[0] / bins - 0.5, track.band[1] / bins - 0.5
        if self._fine_band and self._fine_band[0] < high and self._fine_band[1] > low:
            # What the cut-out shows beyond the track's own bins is a neighbour or splatter.
            low, high = max(self._fine_band[0], low - 1 / bins), min(self._fine_band[1], high + 1 / bins)
        floor, valid = levels.power, levels.valid
        noise = floor[track.core]
        return EmissionReport(
            key=(track.number, self._turn),
            is_over=track.is_finished,
            start_s=round(start_s, 7),
            stop_s=round(stop_s, 7),
            first_heard_s=max(track.origin_row, self._turn_row) * resolution.row_s,
            last_heard_s=(track.last_row + 1) * resolution.row_s,
            offset_hz=round(float(low + high) / 2 * rate, 1),
            bandwidth_hz=round(float(high - low) * rate, 1),
            power_dbfs=_db(power),
            snr_db=_db(track.local_snr or power / (float(noise.sum()) / len(noise) * (high - low) * bins)),
            waveform=self.verdict.waveform if self.verdict else None,
            jamming=self.verdict.jamming if self.verdict else None,
            is_sure=self.verdict is not None and (self.verdict.is_sure or self.verdict.is_plain),
            is_rejected=self.verdict is not None and self.verdict.is_rejected,
            is_crowded=self.verdict is not None and self.verdict.is_crowded,
            has_line=self._has_line,
            from_outset=track.from_outset and not self._turn,
            span_share=(high - low) * bins / (valid.stop - valid.start),
            duty=track.duty,
            unbroken_s=track.longest_unbroken_rows * resolution.row_s,
            noise_share=power / float(floor[valid].sum()),
            evidence=self._evidence(),
            merges=track.merges,
            drowned=(self._drowned.label, _db(self._drowned.level * self._gain)) if self._drowned else None,
            is_narrow=track.kind == "narrow",
            has_faded=track.level < _FADED_SHARE * power,
            is_brief=track.kind in ("packets", "sparks"),
        )
