"""The worker: blocks in, messages out. `analyze`, `run` and `gui` all drive it.

Its decisions follow stream time alone, so neither the machine's speed nor the size of the blocks changes them.
"""

import itertools
import math
import uuid
from collections.abc import Callable, Sequence
from dataclasses import replace
from datetime import UTC, timedelta
from typing import TYPE_CHECKING, Any

import numpy as np

from models.recognition import feature_helper
from monitor.classify.load_shedder import LoadShedder
from monitor.classify.report import Evidence, Findings
from monitor.classify.window_tally import WindowTally
from monitor.core.parallel import wants_feature_helper
from monitor.core.stream import Block, Notice, StreamInfo, count_clipped
from monitor.detect.noise_floor import Floor
from monitor.detect.spectra import Spectra
from monitor.engine.reporter import Reporter
from monitor.engine.segment import Stretch
from monitor.schema.messages import Message, RunState, Shedding, Status
from monitor.schema.options import RadioState, SourceOptions
from monitor.schema.settings import Settings
from monitor.site import Site

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

__all__ = ["Engine", "Evidence"]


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
        tuning: Callable[[], RadioState | SourceOptions | None] = lambda: None,
    ) -> None:
        """
        Args:
            site: The groups, taught classes and baselines to use. Without one, groups last as long as the engine.
            tuning: Tells the gain, to which a saved baseline is tied: `lambda: feed.tuning or options`.
        """
        self._recognisers, self._settings, self._info, self._on_spectra = recognisers, settings, info, on_spectra
        self._run = uuid.uuid4().hex[:12]
        self._seq = itertools.count()
        self._reporter = Reporter(settings, info, site or Site(None), tuning, self._envelope)
        self._state: RunState = "running"
        self._shedder = LoadShedder()
        self._windows = WindowTally(recognisers) if settings.every_window else None
        if wants_feature_helper(info.sample_rate_hz, info.samples):
            feature_helper.start()

        # `_origin` is the first block since the last gap or retune, and `_position` counts samples from it.
        self._origin: Block | None = None
        self._position = 0
        self._flat_value: complex | None = None
        self._stretch: Stretch | None = None
        self._floor: Floor | None = None
        self._next_status_s = 0.0
        self._samples = self._dropped = self._gaps = 0
        self._clipped = self._samples_at_status = 0

    @property
    def stream_s(self) -> float:
        return self._origin.start_s + self._position / self._origin.sample_rate_hz if self._origin else 0.0

    def feed(self, block: Block, upcoming: Sequence[Block] = ()) -> list[Message]:
        """`upcoming` may show the blocks that are certain to be fed next. Other cores then start on their spectra."""
        messages = self._begin(block) if block.gap or self._is_retune(block) else []
        assert self._origin is not None
        samples = block.samples.copy() if block.lent else block.samples
        if self._stretch:
            unbroken = itertools.takewhile(lambda each: not (each.lent or each.gap or self._is_retune(each)), upcoming)
            self._stretch.expect([samples, *(each.samples for each in unbroken)])
        while len(samples):
            to_status = (
                math.ceil(round((self._next_status_s - self._origin.start_s) * block.sample_rate_hz, 3))
                - self._position
            )
            piece = samples[: min(to_status, self._stretch.wanted) if self._stretch else to_status]
            if self._stretch is None:
                piece = self._skip_flat(piece)
                if self._stretch:
                    self._stretch.expect([samples])
            samples = samples[len(piece) :]
            self._position += len(piece)
            self._samples += len(piece)
            clipped = count_clipped(piece, block)
            self._clipped += clipped
            if self._windows:
                self._windows.add(piece)
            if self._stretch and len(piece):
                messages += self._publish(self._stretch.advance(len(piece), clipped))
            if len(piece) == to_status:
                self._next_status_s += 1
                messages.append(self.status())
        return messages

    def shed(self, shedding: Shedding) -> None:
        """Recognise less from now on, to keep up with a radio. Results then depend on when this was called."""
        self._shedder.shedding = shedding

    def notice(self, notice: Notice) -> list[Message]:
        """Raise or clear the `source` alert. A lost source also ends the open emissions."""
        messages = self._end_stretch() if notice.kind == "lost" else []
        self._state = "reconnecting" if notice.kind == "lost" else "running"
        return messages + self._reporter.fault(
            "source", None if notice.kind == "restored" else notice.message, self.stream_s
        )

    def storage_notice(self, problem: str | None) -> list[Message]:
        """Raise the `storage` alert unless it stands already, or clear it with None."""
        return self._reporter.fault("storage", problem, self.stream_s)

    def status(self) -> Status:
        """`clipped_fraction` covers the samples since the status before."""
        tuning = self._origin or self._info
        clipped_fraction = self._clipped / max(1, self._samples - self._samples_at_status)
        self._clipped, self._samples_at_status = 0, self._samples
        return Status(
            **self._envelope(),
            state=self._state,
            sample_rate_hz=tuning.sample_rate_hz,
            center_hz=tuning.center_hz,
            samples=self._samples,
            dropped_samples=self._dropped,
            gaps=self._gaps,
            clipped_fraction=round(clipped_fraction, 6),
            device=self._recognisers.device,
            novelty_threshold=self._settings.novelty_threshold,
            open_alerts=self._reporter.standing,
            shedding=self._shedder.most_shed(),
            skipped_looks=self._shedder.skipped_looks,
            delayed_emissions=self._shedder.delayed_emissions,
            windows=self._windows.take() if self._windows else {},
        )

    def finish(self) -> list[Message]:
        """End the open emissions and the run."""
        messages = self._end_stretch()
        self._reporter.finish()
        self._state = "ended"
        return [*messages, self.status()]

    def recent(self, start_s: float, stop_s: float) -> Block | None:
        """The samples of that time that are still held: up to 20 seconds or 8 million samples, since the last gap."""
        if self._stretch is None:
            return None
        facts, history = self._stretch.facts, self._stretch.history
        start, stop = (round((seconds - facts.start_s) * facts.sample_rate_hz) for seconds in (start_s, stop_s))
        samples = history.read(start, stop).copy()
        start_s = facts.start_s + max(start, history.start) / facts.sample_rate_hz
        return replace(facts, samples=samples, start_s=start_s) if len(samples) else None

    def evidence(self, emission_id: int) -> Evidence | None:
        return self._reporter.evidence(emission_id)

    def _is_retune(self, block: Block) -> bool:
        origin = self._origin
        return (
            origin is None
            or block.retuned
            or (block.sample_rate_hz, block.center_hz) != (origin.sample_rate_hz, origin.center_hz)
        )

    def _begin(self, block: Block) -> list[Message]:
        messages = self._end_stretch()
        if self._is_retune(block):
            self._floor = None
            self._reporter.retune(block)
        if self._windows:
            self._windows.cut()
        self._gaps += block.gap
        self._dropped += block.dropped_samples
        self._origin, self._position = replace(block, samples=block.samples[:0].copy()), 0
        self._next_status_s = math.floor(block.start_s + 0.5 / block.sample_rate_hz) + 1
        return messages

    def _skip_flat(self, piece: np.ndarray) -> np.ndarray:
        """The leading samples that all hold one value, as from a receiver that has not started. They are no floor."""
        assert self._origin is not None
        if self._flat_value is None:
            self._flat_value = complex(piece[0])
        differs = piece != self._flat_value
        if not differs[0]:
            return piece[: int(np.argmax(differs))] if differs.any() else piece
        facts = replace(self._origin, start_s=self.stream_s, gap=False, dropped_samples=0, retuned=False)
        self._stretch = Stretch(
            facts, self._recognisers, self._settings.novelty_threshold, self._floor, self._shedder, self._on_spectra
        )
        return piece[:0]

    def _end_stretch(self) -> list[Message]:
        messages = []
        if self._stretch:
            messages = self._publish(self._stretch.finish())
            # A floor from a stretch too short for the usual resolution is not worth keeping.
            self._floor = self._stretch.floor if self._stretch.is_surveyed else None
        self._stretch, self._flat_value = None, None
        return messages

    def _publish(self, steps: list[Findings]) -> list[Message]:
        assert self._stretch is not None
        floor = self._stretch.floor if self._stretch.is_surveyed else None
        return [message for findings in steps for message in self._reporter.report(findings, floor, self.stream_s)]

    def _envelope(self) -> dict[str, Any]:
        began = self._info.start_time
        time = None if began is None else (began + timedelta(seconds=self.stream_s)).astimezone(UTC)
        return {
            "sensor": self._settings.sensor,
            "run": self._run,
            "seq": next(self._seq),
            "stream_s": round(self.stream_s, 7),
            "time": time and time.strftime("%Y-%m-%dT%H:%M:%S.%fZ"),
        }
