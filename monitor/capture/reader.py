"""Move a radio's samples into the ring, with every gap and retune marked."""

import time
from collections.abc import Callable, Iterable

from monitor.capture.pace import RateCheck
from monitor.capture.protocol import Changed, Event, Progress
from monitor.capture.ring import Ring
from monitor.capture.settling import Settling
from monitor.core.errors import InputError
from monitor.core.stream import Block, Tuning
from monitor.schema.options import RadioState, SourceOptions, front_end_of
from monitor.sources.assembler import Assembler, FormatCheck
from monitor.sources.clock import StreamClock
from monitor.sources.radio import DEFAULT_STALL_S, Chunk, Radio

_READ_TIMEOUT_S = 0.1
PROGRESS_S = 0.05
# They change what the radio hears, though a block's tuning does not show them.
_UNLISTED_SETTINGS = {"bias_tee", "driver_settings"}


def _tuning(state: RadioState) -> Tuning:
    return Tuning(state.sample_rate_hz, state.center_hz, front_end=front_end_of(state))


class Reader:
    """Carries on where an earlier reader of the same ring stopped."""

    def __init__(
        self, radio: Radio, ring: Ring, send: Callable[[Event], None], options: SourceOptions, origin_s: float | None
    ) -> None:
        self._radio, self._ring, self._send = radio, ring, send
        self._settle_s = radio.settle_s if options.settle_s is None else options.settle_s
        self._stall_s = options.stall_s or DEFAULT_STALL_S
        tuning = radio.tuning
        self._assembler = Assembler(radio.sample_format, _tuning(tuning), ring.slot_samples)
        self._format_check = FormatCheck(radio.sample_format)
        self._clock = StreamClock(self._assembler, origin_s, is_real_time=True)
        self._rate_check = RateCheck(self._stall_s / 3)
        self._conditions: dict[str, str | None] = {}
        now_s = time.monotonic()
        self._settling: Settling | None = Settling(
            now_s, self._settle_s, self._settle_s * tuning.sample_rate_hz, drain=False
        )
        self._gap, self._lost_samples = ring.written > 0, 0
        self._data_at_s = self._progress_at_s = now_s

    @property
    def origin_s(self) -> float | None:
        return self._clock.origin_s

    def step(self) -> None:
        """Make one read. Raises SourceLost."""
        began_s = time.monotonic()
        if self._settling and self._settling.done(began_s):
            self._settling = None
        chunk = self._radio.read(0 if self._settling and self._settling.draining else _READ_TIMEOUT_S)
        now_s = time.monotonic()
        samples = len(chunk.data) / self._radio.sample_format.sample_bytes
        if chunk.gap or chunk.fault or now_s - self._data_at_s > self._stall_s:
            self.flush()
            self._gap = self._ring.written > 0
            self._lost_samples += chunk.lost_samples
        if chunk.gap:
            self._assembler.realign()

        if self._settling:
            self._assembler.discard(chunk.data)
            waited = now_s - began_s > 0.5 * samples / self._radio.tuning.sample_rate_hz
            self._settling.observe(now_s, samples, waited=waited)
            self._lost_samples = 0
        elif samples:
            self._keep(chunk, samples, now_s)
        elif now_s - self._data_at_s >= _READ_TIMEOUT_S:
            self._write(self._clock.idle(now_s))

        if samples or chunk.fault:
            self._data_at_s = now_s
            self._set_condition("wire", chunk.fault)
            if now_s - self._progress_at_s >= PROGRESS_S:
                self._announce()

    def tune(self, changes: SourceOptions) -> str | None:
        """Returns the radio's reason if it refuses."""
        self.flush()
        refused = None
        try:
            self._radio.apply(changes)
        except InputError as error:
            refused = str(error)
        # Even a refused change may have disturbed the radio before it was undone.
        tuning = self._radio.tuning
        if changes.settle_s is not None:
            self._settle_s = changes.settle_s
        # Draining leaves the buffer that was being filled, and one more can be on its way.
        discard = self._settle_s * tuning.sample_rate_hz + 2 * self._radio.in_flight_samples
        self._settling = Settling(time.monotonic(), self._settle_s, discard, drain=True)
        if _tuning(tuning) != self._assembler.tuning or (not refused and changes.given() & _UNLISTED_SETTINGS):
            self._assembler.retune(_tuning(tuning))
        self._gap = self._ring.written > 0
        return refused

    def flush(self) -> None:
        self._write(self._clock.flush())

    def _keep(self, chunk: Chunk, samples: float, now_s: float) -> None:
        rate_hz = self._radio.tuning.sample_rate_hz
        duration_s = samples / rate_hz
        if self._gap:
            if self._lost_samples:
                start_s = self._ring.stop_s + self._lost_samples / rate_hz
            else:
                start_s = max(self._ring.stop_s, self._clock.stream_s(now_s) - duration_s)
            self._assembler.jump(start_s, self._lost_samples)
            self._gap, self._lost_samples = False, 0
            self._rate_check.interrupt()
        if not self._radio.format_is_certain:
            for condition in self._format_check.add(chunk.data):
                self._set_condition(condition.name, condition.message)
        self._write(self._clock.add(chunk.data, now_s))
        self._rate_check.observe(now_s, samples, rate_hz)
        self._set_condition("rate", self._rate_check.warning)

    def _write(self, blocks: Iterable[Block]) -> None:
        written = self._ring.written
        for block in blocks:
            self._ring.put(block)
        if self._ring.written > written:
            self._announce()

    def _announce(self) -> None:
        self._progress_at_s = time.monotonic()
        self._send(Progress(self._ring.written, self._clock.origin_s))

    def _set_condition(self, name: str, message: str | None) -> None:
        if self._conditions.get(name) != message:
            self._conditions[name] = message
            self._send(Changed(name, message))
