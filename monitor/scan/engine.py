"""The engine of a live run, which also follows its feed's scan."""

import math
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec
import numpy as np

from monitor.classify.report import Findings
from monitor.core.iq_history import Segment
from monitor.core.stream import Block, FrontEnd, Notice, StreamInfo
from monitor.detect.spectra import Spectra
from monitor.engine import Engine
from monitor.feed import Feed
from monitor.scan.scanner import Scanner
from monitor.scan.stitcher import Told
from monitor.scan.sweep import Sweep
from monitor.schema.messages import Message, Status
from monitor.schema.scan import Scan
from monitor.schema.settings import Settings
from monitor.site import Site

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

MOST_TUNINGS = 128
"""So many of a scan's long visits keep their tracks. The floor of every hop is kept apart from these."""


class ScanEngine(Engine):
    """Until a block of a scan comes, it is a plain engine.

    Long visits and time parked go through the pipelines, and the scanner joins their findings into one set of
    emissions. Quick visits go to the scanner alone.
    """

    def __init__(
        self,
        recognisers: "Recognisers",
        settings: Settings,
        info: StreamInfo,
        feed: Feed,
        *,
        on_spectra: Callable[[Spectra], None],
        on_sweep: Callable[[Sweep], None],
        site: Site | None = None,
    ) -> None:
        """While the scan sweeps, `on_spectra` gets only `HopSpectra`, and `on_sweep` gets each visit."""
        super().__init__(recognisers, settings, info, on_spectra=self._take_spectra, site=site)
        self._feed, self._on_spectra, self._on_sweep = feed, on_spectra, on_sweep
        self._scanner: Scanner | None = None
        self._front_end = FrontEnd()
        self._is_leaving = False
        self._swept_s = self._status_s = self._checked_s = 0.0

    @property
    def stream_s(self) -> float:
        return max(super().stream_s, self._swept_s)

    @property
    def scan(self) -> Scan | None:
        plan, tuning = self._feed.plan, self._feed.tuning
        if plan is None or tuning is None:
            return None
        scanner = self._scanner if self._scanner and self._scanner.plan == plan else None
        return Scan(
            ranges_hz=plan.ranges_hz,
            pass_number=scanner.pass_number if scanner else 1,
            hops=len(plan.places),
            revisit_s=scanner.revisit_s if scanner else None,
            parked_hz=tuning.center_hz,
        )

    def feed(self, block: Block, upcoming: Sequence[Block] = ()) -> list[Message]:
        if block.visit:
            messages = self._feed_visit(block)
        elif scanner := self._scanner:
            messages = []
            if not (scanner.stay and scanner.stay.place is None and block.continues(self._before)):
                messages = self._leave()
                scanner.park(block)
            messages += super().feed(block, upcoming)
        else:
            return super().feed(block, upcoming)
        if (scanner := self._scanner) and self.stream_s >= self._checked_s + 1:
            self._checked_s, stay = self.stream_s, scanner.stay
            parked = stay if stay and stay.place is None else None
            messages += self.flush()
            messages += self._tell(scanner.stitcher.end_unobserved(self.stream_s, scanner.revisit_s or 0.0, parked))
        if math.floor(self.stream_s) > math.floor(self._status_s + 1e-6):
            messages += [*self.flush(), self.status()]
        return messages

    def notice(self, notice: Notice) -> list[Message]:
        messages = self._end_signals() if notice.kind == "lost" else []
        return messages + super().notice(notice)

    def status(self) -> Status:
        status, scan, self._status_s = super().status(), self.scan, self.stream_s
        if scan is None or self._feed.plan is None:
            return status
        rate_hz = self._feed.plan.sample_rate_hz
        return msgspec.structs.replace(status, scan=scan, center_hz=scan.parked_hz, sample_rate_hz=rate_hz)

    def finish(self) -> list[Message]:
        return self._end_signals() + super().finish()

    def _feed_visit(self, block: Block) -> list[Message]:
        visit, plan, scanner = block.visit, self._feed.plan, self._scanner
        assert visit is not None and plan is not None
        messages: list[Message] = []
        if scanner is None or visit.number != scanner.visit_number:
            messages = self._leave()
            # Levels that were learnt at one gain say nothing at another.
            if scanner is None or scanner.plan != plan or block.front_end != self._front_end:
                messages += self._end_signals()
                scanner = self._scanner = Scanner(self._feed, plan, self._on_spectra, self._on_sweep)
                self._front_end, self._most_tunings = block.front_end, MOST_TUNINGS
            if not scanner.accepts(block):
                return messages
            scanner.begin(block)
        if visit.is_long:
            messages += super().feed(block)
        else:
            self._samples += len(block.samples)
            self._swept_s, self._epoch_s = block.stop_s, block.epoch_s
            scanner.take_quick(block)
        if not visit.is_long or (visit.stop_s - block.stop_s) * block.sample_rate_hz < 0.5:
            messages += self._leave()
            scanner.protected_hz = self._settings.protected_bands_hz
            scanner.steer(self.stream_s, self._reporter.standing)
        return messages

    def _leave(self) -> list[Message]:
        """End the visit, or the time at one centre. The emissions of a scan stay open."""
        if self._scanner is None:
            return self._suspend()
        messages = self._suspend() if self._scanner.stay else []
        return messages + self._tell(self._scanner.end(self.stream_s))

    def _end_signals(self) -> list[Message]:
        if self._scanner is None:
            return []
        self._scanner.interrupt()
        return self._leave() + self._tell(self._scanner.stitcher.end_all(self.stream_s))

    def _suspend(self) -> list[Message]:
        self._is_leaving = True
        messages, self._is_leaving = super()._suspend(), False
        return messages

    def _publish(self, steps: list[Findings]) -> list[Message]:
        if (scanner := self._scanner) and scanner.stay:
            watch = self._watches[self._pipelines[-1]]
            steps = [scanner.stitch(each, watch, is_leaving=self._is_leaving) for each in steps]
        return super()._publish(steps)

    def _tell(self, told: list[Told]) -> list[Message]:
        """Report findings of other tunings than the present one."""
        messages = []
        for watch, findings in told:
            self._reporter.retune(findings.reception.tuning, watch)
            reception = replace(findings.reception, epoch_s=self._epoch_s)
            no_samples = Segment(Block(np.empty(0, np.complex64), reception.tuning.sample_rate_hz))
            messages += super()._publish([replace(findings, reception=reception, segments=(no_samples,))])
        if told:
            self._reporter.retune(self._pipelines[-1].tuning, self._watches[self._pipelines[-1]])
        return messages

    def _take_spectra(self, spectra: Spectra) -> None:
        if self._scanner and self._scanner.visit_number is not None:
            self._scanner.take_spectra(spectra)
        else:
            self._on_spectra(spectra)
