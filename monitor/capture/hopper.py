"""Take a radio from hop to hop, and put the fresh samples of each visit in the ring."""

import contextlib
import itertools
import logging
import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace

from monitor.capture import beacon
from monitor.capture.latency import Latency
from monitor.capture.orders import Orders
from monitor.capture.plan import Plan
from monitor.capture.protocol import Event, Look, Progress
from monitor.capture.reader import PROGRESS_S
from monitor.capture.ring import Ring
from monitor.capture.tap import Tap
from monitor.core.errors import InputError
from monitor.core.stream import Block, Visit
from monitor.core.units import format_hz
from monitor.schema.options import SourceOptions, front_end_of
from monitor.sources.assembler import BLOCK_S
from monitor.sources.clock import clock_offset_s
from monitor.sources.radio import HoppingRadio

MOST_AHEAD = 48
"""The most blocks that wait for the engine when a visit begins."""

_DWELL_S, _LONGEST_DEFAULT_DWELL_S, _LEAST_SAMPLES = 0.003, 0.05, 6144
# From here on, a visit is long enough for the engine to find and name what it holds.
_LONG_DWELL_S, _LONG_DWELL_SAMPLES = 0.1, 40_000
# One extra visit to a favoured hop after so many others.
_FAVOUR_EVERY = 16
_MOST_RETRACED = 32
_FIRST_RETRY_S, _LONGEST_RETRY_S = 30.0, 3600.0

logger = logging.getLogger(__name__)


class _Interrupted(Exception):
    pass


class Hopper:
    """It waits for the engine between visits, so an engine that is behind slows the scan and loses no samples.

    Until the latency has been measured, a signal may belong to any of the latest hops. So the first that shows is not
    handed on: those hops are visited again with the longest wait, until one of them has a signal to measure with.

    Attributes:
        origin_s: The monotonic clock at stream time 0. None until the first samples.
    """

    def __init__(
        self,
        radio: HoppingRadio,
        ring: Ring,
        send: Callable[[Event], None],
        plan: Plan,
        settle_s: float | None,
        orders: Orders,
    ) -> None:
        radio.prepare_to_hop()
        self.plan = plan
        self.origin_s: float | None = None
        self._radio, self._ring, self._send, self._orders = radio, ring, send, orders
        self._dwell_s: float | None = None
        self._tap = Tap(radio, self._on_read)
        self._latency = Latency(radio, self._tap, plan, settle_s)
        self._pass_number = 0
        self._route: deque[int] = deque()
        self._since_favour = 0
        self._recent: deque[tuple[float, int]] = deque(maxlen=_MOST_RETRACED)
        self._retrace: deque[int] = deque()
        self._has_heard = False
        self._retrace_at_s, self._retry_s = 0.0, _FIRST_RETRY_S
        self._refused: set[int] = set()
        self._progress_at_s = 0.0

    @property
    def settle_s(self) -> float | None:
        """A wait after a retune that is safe, if one is known."""
        return self._latency.long_wait_s if self._latency.is_known else None

    def go_on(self, origin_s: float | None, options: SourceOptions) -> None:
        """Call it before the first step, and after the radio has been read or set by another."""
        self.origin_s, self._dwell_s = origin_s, options.dwell_s
        self._tap.restart()

    def step(self) -> None:
        """Make one visit, unless a retune is asked for. Raises SourceLost."""
        with contextlib.suppress(_Interrupted):
            # Enough to keep both sides busy, and so little that a long visit follows soon on the one that asked for it.
            while self._ring.unread > min(max(len(self.plan.places) // 4, 3), MOST_AHEAD):
                self._tap.drain(0.005)
            place, duration_s = self._next()
            try:
                self._visit(place, duration_s)
            except InputError as error:
                if place not in self._refused:
                    self._refused.add(place)
                    logger.warning("%s The scan leaves out %s.", error, format_hz(self.plan.center_hz(place)))
                self._tap.drain(0.01)

    def _next(self) -> tuple[int, float | None]:
        if self._retrace:
            return self._retrace[0], None
        if self._orders.looks:
            look = self._orders.looks.popleft()
            return look.place, look.duration_s
        self._since_favour += 1
        if self._since_favour > _FAVOUR_EVERY and (place := next(self._orders.favoured, None)) is not None:
            self._since_favour = 0
            return place, None
        if not self._route:
            self._pass_number += 1
            self._route.extend(self.plan.places_of_pass(self._pass_number))
        return self._route.popleft(), None

    def _visit(self, place: int, asked_s: float | None) -> None:
        latency, rate_hz, center_hz = self._latency, self._tap.rate_hz, self.plan.center_hz(place)
        is_retraced = bool(self._retrace) and self._retrace.popleft() == place
        is_patient = is_retraced or (self._has_heard and not latency.is_known)
        duration_s = asked_s or self._dwell_s or min(max(_DWELL_S, latency.wait_s / 4), _LONGEST_DEFAULT_DWELL_S)
        count = max(round(duration_s * rate_hz), _LEAST_SAMPLES)
        is_long = asked_s is not None or count >= max(_LONG_DWELL_S * rate_hz, _LONG_DWELL_SAMPLES)
        count = count if latency.is_known else max(count, beacon.FRAMES * beacon.BINS)
        wait_s = latency.long_wait_s if is_long else latency.wait_s
        latency.check()
        self._recent.append((time.monotonic(), place))
        latency.retune(center_hz, latency.patience_s if is_patient else wait_s)

        blocks = self._blocks(center_hz, count, is_long)
        first = next(blocks)
        is_wary = not latency.is_measured and (is_patient or time.monotonic() >= self._retrace_at_s)
        has_signal = is_wary and latency.holds_signal(first.samples)
        if has_signal and not is_patient:
            self._begin_retrace(place, asked_s)
            return
        for block in itertools.chain([first], blocks):
            self._ring.put(block)
            self._announce()
        if has_signal and latency.measure(center_hz):
            # The hops that were to be retraced were seen with too short a wait, for all that was known then.
            self._route.extendleft(each for each in self._retrace if each not in self._route)
            self._retrace.clear()
            self._retrace_at_s, self._retry_s = 0.0, _FIRST_RETRY_S

    def _begin_retrace(self, place: int, asked_s: float | None) -> None:
        now_s, self._has_heard = time.monotonic(), True
        since_s = self._recent[-1][0] - self._latency.patience_s
        earlier = [each for at_s, each in reversed(self._recent) if at_s >= since_s]
        self._retrace.extend(dict.fromkeys(earlier[: 8 if self._latency.is_known else None]))
        # A band of bursts has nothing to measure with, and must not hold up a radio whose latency is stated.
        self._retrace_at_s, self._retry_s = now_s + self._retry_s, min(2 * self._retry_s, _LONGEST_RETRY_S)
        if asked_s is not None:
            self._orders.looks.appendleft(Look(place, asked_s))

    def _blocks(self, center_hz: float, count: int, is_long: bool) -> Iterator[Block]:
        """Each must be put in the ring before the next is asked for. A quick visit is one, of at most a slot."""
        tap, ring, rate_hz = self._tap, self._ring, self._tap.rate_hz
        size = min(round(BLOCK_S * rate_hz) if is_long else count, ring.slot_samples)
        front_end = replace(front_end_of(self._radio.tuning), usable_hz=self.plan.hop_hz)
        number, left, gaps = ring.written, count if is_long else size, None
        while left > 0:
            samples = tap.take(min(size, left), 0 if is_long else min(size // 2, ring.slot_samples - size))
            left, taken_at_s = left - len(samples), tap.taken_at_s(tap.position - len(samples))
            self.origin_s = taken_at_s if self.origin_s is None else self.origin_s
            # Half a sample or more between two blocks tells that one does not continue the other.
            start_s = ring.stop_s if gaps == tap.gaps else max(taken_at_s - self.origin_s, ring.stop_s + 1 / rate_hz)
            stop_s = start_s + (len(samples) + max(left, 0)) / rate_hz
            block = Block(
                samples,
                rate_hz,
                start_s,
                center_hz,
                gap=gaps not in (None, tap.gaps),
                clip_level=self._radio.sample_format.clip_level,
                front_end=front_end,
                epoch_s=self.origin_s + clock_offset_s(),
                visit=Visit(number, max(self._pass_number, 1), is_long, stop_s),
            )
            gaps = tap.gaps
            yield block

    def _on_read(self, has_data: bool) -> None:
        if not self._orders.tunes.empty():
            raise _Interrupted
        if has_data and time.monotonic() - self._progress_at_s >= PROGRESS_S:
            self._announce()

    def _announce(self) -> None:
        self._progress_at_s = time.monotonic()
        self._send(Progress(self._ring.written, self.origin_s))
