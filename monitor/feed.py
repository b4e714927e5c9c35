"""One way to read every source: `open_feed`."""

import itertools
import logging
import os
import re
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Self

import msgspec

from models.core.paths import PathLike
from monitor.capture.inbox import Inbox
from monitor.capture.plan import Plan
from monitor.capture.protocol import Favour, Look
from monitor.capture.ring import Ring
from monitor.capture.shelf import Shelf
from monitor.capture.supervisor import Supervisor
from monitor.capture.thread import CaptureThread
from monitor.core.calibration import Calibration
from monitor.core.errors import InputError
from monitor.core.stream import Block, FrontEnd, Notice, StreamInfo
from monitor.schema.options import RadioState, SourceOptions, front_end_of
from monitor.schema.scan import Band
from monitor.sources import conversion, playback
from monitor.sources.conversion import Conversion
from monitor.sources.pipe import Pipe
from monitor.sources.radio import stated_rate_and_format
from monitor.sources.recording import open_recording
from monitor.sources.screening import LOST, Condition, FiniteScreen, FlatScreen

__all__ = ["Feed", "SourceOptions", "open_feed"]

MAX_BLOCK_SAMPLES = 1 << 22
_READ_AHEAD_SLOTS = 4
_FAST_HZ, _FASTEST_HZ = 15e6, 100e6
_MOST_UPCOMING = 16
# Five seconds of 40 ms blocks, up to 6.5 MS/s. Only the part of a slot that gets written takes memory.
_LIVE_SLOTS, _LIVE_SLOT_SAMPLES = 128, 1 << 18
_FILE_OPTIONS = {"sample_rate_hz", "center_hz", "format", "channel", *conversion.OPTIONS}
_STREAM_OPTIONS = {"sample_rate_hz", "center_hz", "format", "stall_s", *conversion.OPTIONS}
_UNCONVERTED = Conversion()

logger = logging.getLogger(__name__)


class Feed:
    """A stream of blocks and notices. One thread reads it; any thread may call `tune`.

    Attributes:
        live: The source keeps its own pace, so the reader should not add one.
    """

    def __init__(
        self,
        info: StreamInfo,
        inbox: Inbox,
        capture: CaptureThread | Supervisor,
        *,
        live: bool,
        radio: Supervisor | None = None,
        can_wait: Callable[[], bool] = lambda: True,
        front_end: FrontEnd | None = None,
        converted: Conversion = _UNCONVERTED,
        dbm_offset_db: float | None = None,
    ) -> None:
        """`front_end` is the user's word, for a source that reads nothing back.

        `converted` is what the source's blocks and settings have yet to go through. `dbm_offset_db` is a radio's.
        """
        self._can_wait, self._front_end, self._conversion = can_wait, front_end, converted
        self._calibration = None
        if radio and dbm_offset_db is not None:
            self._calibration = Calibration(dbm_offset_db, front_end_of(radio.tuning))
        info = replace(info, dbm_offset_db=front_end.dbm_offset_db if front_end else dbm_offset_db)
        self.info = replace(info, start_time=datetime.now(UTC), is_radio=radio is not None) if live else info
        self.live = live
        self._inbox: Inbox | None = inbox
        self._capture: CaptureThread | Supervisor | None = capture
        self._radio = radio
        self._plans: tuple[Plan | None, Plan | None] = None, None
        self._finite, self._flat = FiniteScreen(), FlatScreen()
        self._ready: deque[Block | Notice] = deque()
        self._faults: dict[str, str] = {}

    @property
    def ended(self) -> bool:
        """Everything has been read, or the feed is closed."""
        return self._inbox is None and not self._ready

    @property
    def can_tune(self) -> bool:
        return self._radio is not None

    @property
    def tuning(self) -> RadioState | None:
        """A radio's settings as last read back, in frequencies at the antenna. None for other sources."""
        return self._conversion.state(self._radio.tuning) if self._radio else None

    @property
    def plan(self) -> Plan | None:
        """That of the scan, if there is one, in frequencies at the antenna. While it sweeps, `tuning` has no centre."""
        plan = self._radio.plan if self._radio else None
        if plan is not self._plans[0]:
            self._plans = plan, plan and plan.shifted(self._conversion.offset_hz)
        return self._plans[1]

    def park(self, band_hz: Band) -> None:
        """Stop the scan at a centre that shows this band as well as any."""
        plan = self._scan_plan()
        self.tune(SourceOptions(center_hz=plan.center_hz(plan.best_place(band_hz))))

    def resume(self) -> None:
        """Let a parked scan go on."""
        self.tune(SourceOptions(scan_hz=self._scan_plan().ranges_hz))

    def look(self, place: int, duration_s: float) -> None:
        """Ask the scan for a long visit to a place of its plan."""
        if self._radio:
            self._radio.steer(Look(place, duration_s))

    def favour(self, places: tuple[int, ...]) -> None:
        """Ask the scan to visit these places more often, and no others."""
        if self._radio:
            self._radio.steer(Favour(places))

    def tune(self, changes: SourceOptions) -> None:
        """Ask a radio for the settings that `changes` sets, without waiting.

        The first block with them has `retuned`. If the radio refuses, `tuning.refused` says why. `scan_hz`
        starts a scan, or lets it go on, and `center_hz` then parks it.
        """
        if self._radio is None:
            raise InputError(f"{self.info.name} cannot be tuned. Only SoapySDR and rtl_tcp radios can.")
        changes.check()
        self._radio.tune(self._conversion.for_radio(changes))

    def read(self, timeout_s: float | None = None) -> Block | Notice | None:
        """The next block or notice. None after `timeout_s`, or at once when the feed has `ended`.

        Raises InputError if the input turns out to be unreadable part of the way through.
        """
        deadline = None if timeout_s is None else time.monotonic() + timeout_s
        while not self._ready and (inbox := self._inbox) is not None:
            item = inbox.take(None if deadline is None else max(deadline - time.monotonic(), 0))
            if item is not None:
                self._screen(self._finite.feed(item) if isinstance(item, Block) else [item])
            if inbox.ended:
                self._screen(self._finite.finish())
                self._queue(self._flat.finish())
                self._inbox = None
            elif deadline is not None and time.monotonic() >= deadline:
                break
        return self._ready.popleft() if self._ready else None

    def upcoming(self) -> list[Block]:
        """The blocks that the next reads will give, as far as they have already come. It never waits."""
        if self._is_sweeping:
            return []
        enough = _samples_ahead(self.info.sample_rate_hz)
        while self._inbox and self._inbox.waiting and len(self._ready) < _MOST_UPCOMING:
            if sum(len(item.samples) for item in self._ready if isinstance(item, Block)) >= enough:
                break
            if (item := self._inbox.take(0)) is not None:
                self._screen(self._finite.feed(item) if isinstance(item, Block) else [item])
        return [
            item
            for item in itertools.takewhile(lambda each: isinstance(each, Block), self._ready)
            if isinstance(item, Block)
        ]

    @property
    def lag(self) -> float:
        """The share of the ring that waits to be read. At 1 samples are lost. A source that can wait never lags."""
        if not (self._inbox and self._inbox.waiting) or self._can_wait() or self._is_sweeping:
            return 0.0
        return min(1.0, self._inbox.waiting / self._inbox.ring.slots)

    def close(self) -> None:
        """Stop the capture side and let go of the ring."""
        if self._capture is not None:
            self._capture.close()
        self._capture = self._inbox = None
        self._ready.clear()

    def __iter__(self) -> Iterator[Block | Notice]:
        while (item := self.read()) is not None:
            yield item

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()

    def _scan_plan(self) -> Plan:
        if (plan := self.plan) is None:
            raise InputError(f"{self.info.name} is not scanning. Start a scan first.")
        return plan

    @property
    def _is_sweeping(self) -> bool:
        """A scan waits for its reader, which it judges by the blocks that are still in the ring."""
        return self._radio is not None and self._radio.plan is not None and self._radio.tuning.center_hz is None

    def _screen(self, items: Iterable[Block | Condition]) -> None:
        for item in items:
            self._queue(self._flat.feed(item) if isinstance(item, Block) else [item])

    def _queue(self, items: Iterable[Block | Condition]) -> None:
        for item in items:
            if isinstance(item, Block):
                item = self._conversion.block(self._calibration.block(item) if self._calibration else item)
                self._ready.append(replace(item, front_end=self._front_end) if self._front_end else item)
                continue
            before = self._health()
            if item.message is None:
                self._faults.pop(item.name, None)
            else:
                self._faults[item.name] = item.message
            if self._health() != before:
                self._ready.append(replace(self._health(), time_s=time.time() if self.live else None))

    def _health(self) -> Notice:
        """The one notice that sums up every standing fault. The earliest is the likeliest cause of the others."""
        if LOST in self._faults:
            return Notice("lost", self._faults[LOST])
        if self._faults:
            return Notice("faulty", next(iter(self._faults.values())))
        return Notice("restored", f"{self.info.name} delivers good samples again.")


def open_feed(
    source: PathLike,
    options: SourceOptions | None = None,
    *,
    loop: bool = False,
    start_s: float = 0.0,
    block_samples: int | None = None,
) -> Feed:
    """Open a path, `demo`, `-`, `soapy:ARGS`, `rtl_tcp://HOST:PORT` or `zmq://HOST:PORT`.

    Args:
        loop: Repeat a recording for ever, with a gap between passes.
        start_s: The stream time at which a recording or the demo begins.
        block_samples: The most samples in a block. The default is about 30 ms of them, up to two million.

    Raises:
        InputError: The source or an option is wrong. `MissingRate` and `MissingFormat` are kinds of it.
    """
    source, options = os.fspath(source), options or SourceOptions()
    options.check()
    playback.check_start(start_s)
    if block_samples is not None and not 1 <= block_samples <= MAX_BLOCK_SAMPLES:
        raise InputError(f"A block of {block_samples} samples is outside the limits of 1 to {MAX_BLOCK_SAMPLES}.")
    stated, converted = front_end_of(options), Conversion.of(options)
    # A stream states no tuning to add the offset to, and --center is at the antenna already.
    swap_only = Conversion(converted.swap_iq)
    scheme = source.partition(":")[0]
    is_radio = (
        source == "soapy" or source.startswith(("soapy:", "rtl_tcp://")) or (source == "demo" and options.scan_hz)
    )
    if options.scan_hz and not is_radio:
        raise InputError(
            f"{source} cannot be retuned, so it cannot be scanned. Leave out --scan, or scan a SoapySDR radio, "
            "an rtl_tcp server or demo."
        )
    if is_radio or source.startswith("zmq://"):
        _refuse_seek(source, start_s)
        if scheme == "zmq":
            # Checked here, since an error from the capture process arrives as a plain InputError.
            stated_rate_and_format(source, options, "cf32")
            _warn_of_unused(source, options, _STREAM_OPTIONS)
            converted, options = swap_only, msgspec.structs.replace(options, converter_offset_hz=None)
        elif scheme == "soapy":
            _warn_of_unused(source, options, options.given() - {"format"})
        return _open_captured(source, options, converted, block_samples or _LIVE_SLOT_SAMPLES)
    if re.match(r"\w+://", source):
        raise InputError(
            f"{scheme}:// is not a kind of source. Give a file, demo, -, soapy:driver=NAME, rtl_tcp://HOST:PORT "
            "or zmq://HOST:PORT."
        )
    if source == "-" or _is_named_pipe(source):
        _refuse_seek(source, start_s)
        _warn_of_unused(source, options, _STREAM_OPTIONS)
        pipe = Pipe(source, options)
        inbox = Inbox(Ring(_LIVE_SLOTS, block_samples or _LIVE_SLOT_SAMPLES))
        capture = CaptureThread(pipe.play(inbox.ring.slot_samples), inbox, may_overwrite=pipe.is_radio)
        return Feed(
            pipe.info,
            inbox,
            capture,
            live=pipe.live,
            can_wait=lambda: not pipe.keeps_pace(),
            front_end=stated,
            converted=swap_only,
        )

    items: Iterator[Block | Condition]
    if source == "demo":
        _warn_of_unused(source, options, conversion.OPTIONS)
        demo = playback.Demo()
        info = replace(demo.info, center_hz=converted.at_antenna(demo.info.center_hz))
        size = block_samples or _block_samples(info.sample_rate_hz)
        items = demo.play(size, start_s=start_s)
    else:
        _warn_of_unused(source, options, _FILE_OPTIONS)
        recording = open_recording(source, options)
        info, converted = recording.info, _UNCONVERTED
        for note in recording.notes:
            logger.warning("%s: %s", info.name, note)
        size = block_samples or _block_samples(info.sample_rate_hz)
        warnings = [Condition("format", recording.warning)] if recording.warning else []
        items = itertools.chain(warnings, playback.play(recording, size, start_s=start_s, loop=loop))
    shelved = Inbox(Shelf(max(_READ_AHEAD_SLOTS, _samples_ahead(info.sample_rate_hz) // max(size, 1 << 20))))
    return Feed(info, shelved, CaptureThread(items, shelved), live=False, front_end=stated, converted=converted)


def _open_captured(source: str, options: SourceOptions, converted: Conversion, slot_samples: int) -> Feed:
    """A radio or a ZeroMQ stream, which a process of its own reads."""
    is_radio, for_radio = not source.startswith("zmq:"), converted.for_radio(options)
    try:
        supervisor = Supervisor(source, for_radio, _LIVE_SLOTS, slot_samples, reopen_on_stall=is_radio)
    except InputError as error:
        raise InputError(converted.explained(str(error))) from None
    try:
        plan = supervisor.plan
        center_hz = converted.at_antenna(plan.center_hz(plan.places[0]) if plan else supervisor.tuning.center_hz)
        # Some radios cannot switch their AGC off.
        SourceOptions(gain=supervisor.tuning.gain, dbm_offset_db=options.dbm_offset_db).check()
    except InputError:
        supervisor.close()
        raise
    return Feed(
        StreamInfo(source, supervisor.format, supervisor.tuning.sample_rate_hz, center_hz),
        supervisor.inbox,
        supervisor,
        live=True,
        radio=supervisor if is_radio else None,
        can_wait=lambda: False,
        front_end=None if is_radio else front_end_of(options),
        converted=converted,
        dbm_offset_db=options.dbm_offset_db,
    )


def _is_named_pipe(source: str) -> bool:
    try:
        return Path(source).is_fifo()
    except OSError:
        return False


def _refuse_seek(source: str, start_s: float) -> None:
    if start_s:
        raise InputError(f"{source} is live and cannot start at {start_s:g} s. Only recordings and the demo can.")


def _warn_of_unused(source: str, options: SourceOptions, used: set[str]) -> None:
    if unused := options.given() - used:
        logger.warning("Settings that do not apply to %s are ignored: %s.", source, ", ".join(sorted(unused)))


def _samples_ahead(rate_hz: float) -> int:
    """Four of the engine's steps, so that other cores can work on whole ones."""
    return int(min(max(0.2 * rate_hz, 1 << 22), _MOST_UPCOMING << 21))


def _block_samples(rate_hz: float) -> int:
    """The power of two that lasts 20 to 40 ms. At high rates, fewer and longer blocks disturb the worker less."""
    if rate_hz >= _FAST_HZ:
        return 1 << 21 if rate_hz >= _FASTEST_HZ else 1 << 20
    return max(1 << int(rate_hz * 0.02).bit_length(), 256)
