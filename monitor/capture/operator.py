"""Carry out the supervisor's orders: read a radio at one centre, or let it scan."""

from collections.abc import Callable

from msgspec.structs import replace

from monitor.capture.hopper import Hopper
from monitor.capture.orders import Orders
from monitor.capture.plan import Plan
from monitor.capture.protocol import Event, Open, Opened, Tuned
from monitor.capture.reader import Reader
from monitor.capture.ring import Ring
from monitor.core.errors import InputError
from monitor.schema.options import RadioState, SourceOptions
from monitor.schema.scan import Band
from monitor.sources.radio import HoppingRadio, Radio


class Operator:
    """A scan keeps its hopper while it is parked, and with it the place in the pass and the measured latency."""

    def __init__(self, radio: Radio, ring: Ring, send: Callable[[Event], None], request: Open, orders: Orders) -> None:
        """Raises InputError for a scan that the radio cannot make."""
        self._radio, self._ring, self._send, self._orders = radio, ring, send, orders
        self._options = request.options
        self._hopper: Hopper | None = None
        self._worker: Reader | Hopper = Reader(radio, ring, send, self._options, request.origin_s)
        if request.options.scan_hz:
            self._sweep(request.options.scan_hz)
        if request.parked_hz is not None:
            self._stay(SourceOptions(center_hz=request.parked_hz))
        send(Opened(radio.sample_format.name, *self._state(None)))

    def run(self) -> None:
        """Until told to end. Raises SourceLost."""
        while True:
            if self._orders.tunes.empty():
                self._worker.step()
            elif (changes := self._orders.tunes.get()) is not None:
                self._send(Tuned(*self._state(self._tune(changes))))
            else:
                return

    def flush(self) -> None:
        if isinstance(self._worker, Reader):
            self._worker.flush()

    @property
    def _plan(self) -> Plan | None:
        return self._hopper.plan if self._hopper else None

    def _state(self, refused: str | None) -> tuple[RadioState, Plan | None]:
        center_hz = None if self._worker is self._hopper else self._radio.tuning.center_hz
        return replace(self._radio.tuning, center_hz=center_hz, refused=refused), self._plan

    def _tune(self, changes: SourceOptions) -> str | None:
        """Returns the reason for a refusal, after which the radio goes on as before."""
        was_sweeping, before = self._worker is self._hopper, self._hopper.plan.ranges_hz if self._hopper else None
        try:
            if ranges_hz := changes.scan_hz or before:
                rate_hz = changes.sample_rate_hz
                Plan.of(
                    ranges_hz,
                    replace(self._radio.tuning, sample_rate_hz=rate_hz, usable_hz=None)
                    if rate_hz
                    else self._radio.tuning,
                )
            refused = self._stay(replace(changes, scan_hz=None, dwell_s=None))
            if not refused:
                self._options = self._options.merged(changes)
            if not refused and ranges_hz and (changes.scan_hz or (was_sweeping and changes.center_hz is None)):
                self._sweep(ranges_hz)
            elif refused and before and was_sweeping:
                self._sweep(before)
        except InputError as error:
            return str(error)
        return refused

    def _stay(self, changes: SourceOptions) -> str | None:
        if isinstance(worker := self._worker, Hopper):
            options = self._options.merged(SourceOptions(settle_s=worker.settle_s))
            worker = self._worker = Reader(self._radio, self._ring, self._send, options, worker.origin_s)
        return worker.tune(changes)

    def _sweep(self, ranges_hz: tuple[Band, ...]) -> None:
        assert isinstance(self._radio, HoppingRadio)
        plan, origin_s = Plan.of(ranges_hz, self._radio.tuning), self._worker.origin_s
        if self._hopper is None or self._hopper.plan != plan:
            self._orders.looks.clear()
            self._hopper = Hopper(self._radio, self._ring, self._send, plan, self._options.settle_s, self._orders)
        self._hopper.go_on(origin_s, self._options)
        self._worker = self._hopper
