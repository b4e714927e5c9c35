"""The worker: blocks in, messages out. `analyze`, `run` and `gui` all drive it.

Its decisions follow the samples alone, so neither the machine's speed nor the size of the blocks changes them.
"""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from models.core.arrays import IQ
from monitor.alerts.watch import TuningWatch
from monitor.classify.load_shedder import LoadShedder
from monitor.classify.report import Evidence, Findings
from monitor.classify.window_tally import WindowTally
from monitor.core.iq_history import IqHistory
from monitor.core.stream import CLOCK_STEP_S, Block, Notice, StreamInfo
from monitor.detect.spectra import Spectra
from monitor.engine.clipping import ClipMeter
from monitor.engine.pipeline import Pipeline, Shared
from monitor.engine.reporter import Moment, Reporter
from monitor.measure.measurer import Measurer
from monitor.schema.messages import Message, RunState, Shedding, Status
from monitor.schema.settings import Settings
from monitor.site import Site

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

__all__ = ["Engine", "Evidence"]

OUTAGE_S = 1.0
"""An emission goes on over a shorter gap. A longer one ends it, since nothing shows that it stayed on."""
MOST_TUNINGS = 16
"""Beyond so many, the tuning that was observed longest ago is forgotten."""


class Engine:
    """Not thread-safe: call it from one thread."""

    def __init__(
        self,
        recognisers: "Recognisers",
        settings: Settings,
        info: StreamInfo,
        *,
        on_spectra: Callable[[Spectra], None] | None = None,
        site: Site | None = None,
    ) -> None:
        """`site` has the groups, taught classes and baselines. Without one, groups last as long as the engine."""
        self._settings, self._info = settings, info
        self._shared = Shared(recognisers, settings.novelty_threshold, LoadShedder(), IqHistory(), on_spectra)
        self._reporter = Reporter(
            settings, info, site or Site(None), (*recognisers.waveform.classes, *recognisers.jamming.classes)
        )
        self._measurer = Measurer()
        self._state: RunState = "running"
        self._windows = WindowTally(recognisers) if settings.every_window else None

        # By when they were last observed, so the present tuning's is the last.
        self._pipelines: list[Pipeline] = []
        self._most_tunings = MOST_TUNINGS
        self._watches: dict[Pipeline, TuningWatch] = {}
        # `_origin` is the first block since the last gap or retune, and `_position` counts samples from it.
        self._origin: Block | None = None
        self._before: Block | None = None
        self._position = 0
        self._epoch_s = info.epoch_s
        self._flat_value: complex | None = None
        self._next_status_s = 0.0
        self._samples = self._dropped = self._gaps = 0
        self._clip_meter = ClipMeter()
        self._clipped = self._metered = 0

    @property
    def stream_s(self) -> float:
        return self._origin.start_s + self._position / self._origin.sample_rate_hz if self._origin else 0.0

    def feed(self, block: Block, upcoming: Sequence[Block] = ()) -> list[Message]:
        """The messages that these samples complete.

        `upcoming` may show the blocks that are certain to be fed next. Other cores then start on their spectra, and
        the messages of this block's last step may come with the next call, or with `flush`.
        """
        messages = [] if block.continues(self._before) else self._break(block)
        assert self._origin is not None
        pipeline, self._before = self._pipelines[-1], block.end()
        pipeline.epoch_s = self._epoch_s = self._info.epoch_s if block.epoch_s is None else block.epoch_s
        samples = block.samples.copy() if block.lent else block.samples
        if pipeline.is_open:
            pipeline.expect([samples, *_unbroken(block, upcoming)])
        while len(samples):
            to_status = math.ceil(round((self._next_status_s - self._origin.start_s) * block.sample_rate_hz, 3))
            to_status -= self._position
            piece = samples[: min(to_status, pipeline.wanted) if pipeline.is_open else to_status]
            if not pipeline.is_open and not len(piece := self._leading_flat(piece)):
                self._take_clipped()
                messages += self._end_after_outage()
                facts = replace(block, start_s=self.stream_s, gap=False, dropped_samples=0, retuned=False)
                pipeline.begin(facts, follows_loss=self._origin.dropped_samples > 0)
                pipeline.expect([samples])
                continue
            samples = samples[len(piece) :]
            self._position += len(piece)
            self._samples += len(piece)
            self._clip_meter.add(piece, block)
            ends_step = pipeline.is_open and len(piece) == pipeline.wanted
            clipped = self._take_clipped() if ends_step or len(piece) == to_status else 0
            if self._windows:
                self._windows.add(piece)
            if pipeline.is_open:
                messages += self._publish(pipeline.advance(len(piece), clipped))
            if len(piece) == to_status:
                self._next_status_s += 1
                messages += [*(self.flush() if pipeline.is_open else self._end_after_outage()), self.status()]
        return messages if upcoming else messages + self.flush()

    def flush(self) -> list[Message]:
        """The messages that `feed` held back because more blocks were `upcoming`."""
        return self._publish(self._pipelines[-1].flush()) if self._pipelines else []

    def idle(self, time_s: float) -> None:
        """No samples are coming, and this is the Unix time. Messages carry it until the next block."""
        self._epoch_s = time_s - self.stream_s

    def shed(self, shedding: Shedding) -> None:
        """Recognise less from now on, to keep up with a radio. Results then depend on when this was called."""
        self._shared.shedder.shedding = shedding

    def amend(self, settings: Settings) -> None:
        """Take these protected, allowed and ignored bands from now on."""
        if settings != self._settings:
            self._settings = settings
            self._reporter.amend(settings)
            for watch in self._watches.values():
                watch.amend(settings)

    def notice(self, notice: Notice) -> list[Message]:
        """Raise or clear the `source` alert. A lost source also ends the open emissions."""
        messages = self._suspend() if notice.kind == "lost" else self.flush()
        if notice.time_s is not None:
            self.idle(notice.time_s)
        self._state = "reconnecting" if notice.kind == "lost" else "running"
        return messages + self._reporter.fault(
            "source", None if notice.kind == "restored" else notice.message, self._now
        )

    def storage_notice(self, problem: str | None) -> list[Message]:
        """Raise the `storage` alert unless it stands already, or clear it with None."""
        return self.flush() + self._reporter.fault("storage", problem, self._now)

    def status(self) -> Status:
        """`clipped_fraction` covers the samples since the status before."""
        tuning, shedder = self._origin or self._info, self._shared.shedder
        clipped_fraction = self._clipped / max(1, self._metered)
        self._clipped = self._metered = 0
        return Status(
            **self._reporter.envelope(self._now),
            state=self._state,
            sample_rate_hz=tuning.sample_rate_hz,
            center_hz=tuning.center_hz,
            samples=self._samples,
            dropped_samples=self._dropped,
            gaps=self._gaps,
            clipped_fraction=round(clipped_fraction, 6),
            device=self._shared.recognisers.device,
            novelty_threshold=self._settings.novelty_threshold,
            open_alerts=self._reporter.standing,
            dbm_offset_db=(self._origin.front_end if self._origin else self._info).dbm_offset_db,
            shedding=shedder.most_shed(),
            skipped_looks=shedder.skipped_looks,
            delayed_emissions=shedder.delayed_emissions,
            windows=self._windows.take() if self._windows else {},
        )

    def finish(self) -> list[Message]:
        """End the open emissions and the run."""
        messages = self._suspend()
        self._reporter.save()
        self._state = "ended"
        return [*messages, self.status()]

    def recent(self, start_s: float, stop_s: float) -> Block | None:
        """The unbroken samples around the middle of that time, from the last 120 seconds or 8 million samples."""
        if (segment := self._shared.history.segment_at((start_s + stop_s) / 2)) is None:
            return None
        start = max(segment.index_at(start_s), segment.start)
        samples = segment.read(start, segment.index_at(stop_s)).copy()
        return replace(segment.facts, samples=samples, start_s=segment.stream_s(start)) if len(samples) else None

    def evidence(self, emission_id: int) -> Evidence | None:
        return self._reporter.evidence(emission_id)

    @property
    def _now(self) -> Moment:
        return Moment(self.stream_s, self._epoch_s)

    def _break(self, block: Block) -> list[Message]:
        """End the segment before this block, and turn to the block's tuning."""
        self._settle_clipping()
        before = self._before
        is_same = before is not None and block.tuning == before.tuning
        if before and is_same and not block.retuned and block.clock_step_s(before) < CLOCK_STEP_S:
            is_outage = self._pipelines[-1].unobserved_s(block.start_s) >= OUTAGE_S
            messages = self._suspend() if is_outage else self._publish(self._pipelines[-1].pause())
        else:
            messages = self._suspend()
        # A retune that the tuning does not show has changed something else, so what was learnt no longer holds.
        is_stale = is_same and block.retuned
        known = [each for each in self._pipelines if not each.is_provisional]
        kept = [each for each in known if each.tuning == block.tuning and not is_stale]
        others = [each for each in known if each.tuning != block.tuning]
        self._pipelines = [*others[1 - self._most_tunings :], *(kept or [Pipeline(block.tuning, self._shared)])]
        self._turn_to(self._pipelines[-1])
        if self._windows:
            self._windows.cut()
        self._gaps += block.gap
        self._dropped += block.dropped_samples
        self._origin, self._position, self._flat_value = replace(block, samples=block.end().samples), 0, None
        self._next_status_s = math.floor(block.start_s + 0.5 / block.sample_rate_hz) + 1
        return messages

    def _turn_to(self, pipeline: Pipeline) -> None:
        """A watch counts time as its pipeline does, so the two begin and end together."""
        if next(reversed(self._watches), None) is not pipeline:
            self._reporter.save()
            watch = self._watches.pop(pipeline, None) or self._reporter.new_watch(pipeline.tuning)
            self._watches = {each: self._watches[each] for each in self._pipelines[:-1]} | {pipeline: watch}
            self._reporter.retune(pipeline.tuning, watch)

    def _take_clipped(self) -> int:
        clipped, samples = self._clip_meter.take()
        self._clipped += clipped
        self._metered += samples
        return clipped

    def _settle_clipping(self) -> None:
        """Count for a step that is cut short."""
        if (clipped := self._take_clipped()) and self._pipelines[-1].is_open:
            self._pipelines[-1].advance(0, clipped)

    def _leading_flat(self, piece: IQ) -> IQ:
        """The leading samples that all hold one value, as from a receiver that has not started. They are no floor."""
        if self._flat_value is None:
            self._flat_value = complex(piece[0])
        differs = piece != self._flat_value
        return piece[: int(np.argmax(differs))] if differs.any() else piece

    def _end_after_outage(self) -> list[Message]:
        """Flat samples lengthen a gap."""
        pipeline = self._pipelines[-1]
        return self._publish(pipeline.suspend()) if pipeline.unobserved_s(self.stream_s) >= OUTAGE_S else []

    def _suspend(self) -> list[Message]:
        if not self._pipelines:
            return []
        self._settle_clipping()
        pipeline = self._pipelines[-1]
        messages, self._flat_value = self._publish(pipeline.suspend()), None
        if pipeline.is_provisional:
            self._pipelines[-1] = Pipeline(pipeline.tuning, self._shared)
            self._turn_to(self._pipelines[-1])
        return messages

    def _publish(self, steps: list[Findings]) -> list[Message]:
        return [
            message
            for findings in steps
            for message in self._reporter.report(findings, self._measurer.measure(findings))
        ]


def _unbroken(block: Block, upcoming: Sequence[Block]) -> list[IQ]:
    """The samples of the upcoming blocks that continue this one, and may be kept."""
    arrays = []
    for following in upcoming:
        if following.lent or not following.continues(block):
            break
        arrays.append((block := following).samples)
    return arrays
