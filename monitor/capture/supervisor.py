"""Keep a live source open: watch its capture process, and replace it when it stalls, fails or dies."""

import logging
import os
import threading
import time

from monitor.capture.inbox import Inbox
from monitor.capture.plan import Plan
from monitor.capture.process import CaptureProcess
from monitor.capture.protocol import Changed, Failed, Favour, Look, Open, Opened, Progress, Tune, Tuned
from monitor.capture.ring import Ring, anonymous_file
from monitor.core.errors import InputError
from monitor.schema.options import SourceOptions
from monitor.sources.radio import DEFAULT_STALL_S, SourceLost, describe
from monitor.sources.screening import LOST, Condition

# A USRP loads its FPGA image while it opens.
OPEN_TIMEOUT_S = 60.0
FIRST_RETRY_S, LONGEST_RETRY_S = 0.25, 5.0
# A source that has worked for this long is retried promptly again.
_STABLE_S = 10.0
_POLL_S = 0.05

logger = logging.getLogger(__name__)


class Supervisor:
    """Raises InputError if the source does not open the first time. After that it retries for ever.

    Args:
        reopen_on_stall: False for a source that reconnects by itself, whose silence is only reported.
    """

    def __init__(
        self, source: str, options: SourceOptions, slots: int, slot_samples: int, *, reopen_on_stall: bool
    ) -> None:
        self._source, self._options = source, options
        self._reopen_on_stall = reopen_on_stall
        self._stall_s = options.stall_s or DEFAULT_STALL_S
        self._origin_s: float | None = None
        self._lock = threading.Lock()
        self._wanted: SourceOptions | None = None
        self._sent: SourceOptions | None = None
        self._process: CaptureProcess | None = None
        self._favoured = Favour(())
        self._parked_hz: float | None = None
        self.plan: Plan | None = None
        self._lost = False
        self._conditions: set[str] = set()
        self._stop = threading.Event()
        self._descriptor = anonymous_file()
        try:
            self.inbox = Inbox(Ring(slots, slot_samples, self._descriptor))
            process = self._open()
        except BaseException as error:
            os.close(self._descriptor)
            if isinstance(error, SourceLost):
                raise InputError(str(error)) from None
            raise
        if self.tuning.gain is not None or self.tuning.bandwidth_hz:
            # As a warning, which is shown by default: the user may have chosen none of these.
            logger.warning("%s: %s.", source, describe(self.tuning, self.plan.ranges_hz if self.plan else None))
        self._thread = threading.Thread(target=self._run, args=(process,), name="supervisor", daemon=True)
        self._thread.start()

    def tune(self, changes: SourceOptions) -> None:
        """Changes asked for faster than the radio takes them are merged. During an outage they wait."""
        with self._lock:
            self._wanted = self._wanted.merged(changes) if self._wanted else changes

    def steer(self, request: Look | Favour) -> None:
        """Pass it to the scan at once. During an outage, a `Look` is dropped."""
        if isinstance(request, Favour):
            self._favoured = request
        if process := self._process:
            process.link.send(request)

    def close(self) -> None:
        self._stop.set()
        self._thread.join()
        del self.inbox

    def _run(self, first: CaptureProcess) -> None:
        process: CaptureProcess | None = first
        retry_s = FIRST_RETRY_S
        error: Exception | None = None
        try:
            while not self._stop.is_set():
                opened_at_s = time.monotonic()
                try:
                    process = process or self._open()
                    self._watch(process)
                except SourceLost as loss:
                    if process is None:
                        logger.info("%s", loss)
                    else:
                        self._report_loss(f"Lost {self._source}: {loss}. Trying to open it again.")
                finally:
                    if process is not None:
                        process.stop()
                if process is not None and time.monotonic() - opened_at_s > _STABLE_S:
                    retry_s = FIRST_RETRY_S
                process = None
                self._stop.wait(retry_s)
                retry_s = min(2 * retry_s, LONGEST_RETRY_S)
        except Exception as unexpected:
            error = unexpected
        finally:
            if process is not None:
                process.stop()
            os.close(self._descriptor)
            self.inbox.finish(error)

    def _open(self) -> CaptureProcess:
        ring = self.inbox.ring
        request = Open(
            self._source,
            self._options,
            self._descriptor,
            ring.slots,
            ring.slot_samples,
            self._origin_s,
            self._parked_hz,
        )
        process = CaptureProcess(request, (self._descriptor,))
        try:
            deadline_s = time.monotonic() + OPEN_TIMEOUT_S
            while not self._stop.is_set() and time.monotonic() < deadline_s:
                try:
                    event = process.link.receive(_POLL_S)
                except EOFError:
                    raise SourceLost(
                        f"Cannot open {self._source}: {process.cause_of_death()}. Check its driver."
                    ) from None
                if isinstance(event, Failed):
                    raise SourceLost(event.message)
                if isinstance(event, Opened):
                    self.format, self.tuning, self.plan = event.format, event.tuning, event.plan
                    self._process = process
                    self.steer(self._favoured)
                    return process
            raise SourceLost(f"{self._source} did not open within {OPEN_TIMEOUT_S:g} s. Plug it in again.")
        except BaseException:
            process.stop()
            raise

    def _watch(self, process: CaptureProcess) -> None:
        """Return when asked to stop. Raise SourceLost when the process is no longer of use."""
        data_at_s = time.monotonic()
        written = self.inbox.ring.written if self._lost else 0
        inherited, self._conditions = self._conditions, set()
        if self._sent is not None:
            # The last process was lost with this change unanswered. It may be what brought the driver down.
            logger.warning("A retune was dropped when %s was lost.", self._source)
            self._sent = None
        try:
            while not self._stop.is_set():
                self._send_tune(process)
                try:
                    event = process.link.receive(_POLL_S)
                except EOFError:
                    raise SourceLost(process.cause_of_death()) from None
                match event:
                    case Progress():
                        data_at_s, self._origin_s = time.monotonic(), event.origin_s
                        if self._lost and (event.written > written or self._conditions):
                            self._report_recovery(inherited - self._conditions)
                        written = event.written
                        self.inbox.announce(written)
                    case Changed():
                        (self._conditions.add if event.message else self._conditions.discard)(event.name)
                        self.inbox.report(Condition(event.name, event.message))
                    case Tuned():
                        self._take_tuned(event)
                    case Failed():
                        raise SourceLost(event.message)
                    case None if time.monotonic() - data_at_s > self._stall_s:
                        self._stalled()
        finally:
            if self._lost:
                self._conditions |= inherited

    def _stalled(self) -> None:
        silence = f"no samples for {self._stall_s:g} s"
        if self._reopen_on_stall:
            raise SourceLost(silence)
        self._report_loss(f"Lost {self._source}: {silence}. Check that a ZMQ PUB Sink is sending there.")

    def _send_tune(self, process: CaptureProcess) -> None:
        if self._sent is None and not self._lost:
            with self._lock:
                self._sent, self._wanted = self._wanted, None
            if self._sent is not None:
                process.link.send(Tune(self._sent))

    def _take_tuned(self, event: Tuned) -> None:
        if event.tuning.refused:
            logger.warning("%s", event.tuning.refused)
        elif self._sent is not None:
            self._options = self._options.merged(self._sent)
        if event.plan:
            self._options = self._options.merged(SourceOptions(scan_hz=event.plan.ranges_hz))
            self._parked_hz = event.tuning.center_hz
        self.plan, self.tuning, self._sent = event.plan, event.tuning, None

    def _report_loss(self, message: str) -> None:
        if not self._lost:
            self._lost = True
            self.inbox.report(Condition(LOST, message))

    def _report_recovery(self, stale_conditions: set[str]) -> None:
        self._lost = False
        for name in (*stale_conditions, LOST):
            self.inbox.report(Condition(name))
