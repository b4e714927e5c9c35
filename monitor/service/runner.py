"""One run: takes a feed through an engine at the right pace, and publishes what comes out."""

import time
from collections import deque
from collections.abc import Callable, Iterator
from dataclasses import replace
from datetime import UTC, datetime
from typing import TYPE_CHECKING

from monitor.core.stream import Block, Notice, StreamInfo
from monitor.detect.spectra import Spectra
from monitor.display.framing import Framer, Reduced, reduce_sweep
from monitor.feed import Feed
from monitor.scan.engine import ScanEngine
from monitor.scan.sweep import HopSpectra, Sweep
from monitor.schema.frames import Frame
from monitor.schema.messages import Message, Status
from monitor.schema.scan import Scan
from monitor.schema.settings import Settings
from monitor.service.levels import Levels
from monitor.service.outbox import Outbox
from monitor.service.overload import Governor
from monitor.service.pacing import Pacer
from monitor.site import Site
from monitor.store.keeper import Store
from monitor.transport.outlets import Outlet

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers

STEP_S = 0.05
"""The longest that a step waits, and about the most clock time that one step's samples stand for."""

_LOAD_WINDOW_S = 1.0
# After so long without a block, messages take their time from the system clock.
_SILENT_S = 0.1


class Runner:
    """Call `step` until `done`, waiting as long as it says, then `finish`.

    Attributes:
        info: The feed's facts, with a start time for a stream that is happening now.
        stream_s: How far the stream has got.
        stop_at_s: The stream time at which the run is done, if the feed has not ended by then.
        load: The share of the clock lately spent in the engine. Near 1, a replay runs late and a radio loses samples.
    """

    def __init__(
        self,
        feed: Feed,
        recognisers: "Recognisers",
        settings: Settings,
        publisher: Outlet,
        *,
        store: Store | None = None,
        site: Site | None = None,
        stop_at_s: float | None = None,
        on_message: Callable[[Message], None] = lambda message: None,
        settings_now: Callable[[], Settings] | None = None,
    ) -> None:
        """`site` is for a run with no `store`, which brings its own. `settings_now` is asked each second."""
        self.feed = feed
        self.info = _dated(feed)
        self.engine = ScanEngine(
            recognisers,
            settings,
            self.info,
            feed,
            on_spectra=self._frame,
            on_sweep=self._frame_sweep,
            site=store.site if store else site,
        )
        self._outbox = Outbox(self.engine, store, self._send)
        self.done = False
        self.paused = False
        self.stream_s = 0.0
        self.load = 0.0
        self._publisher = publisher
        self.stop_at_s = stop_at_s
        self._on_message, self._settings_now = on_message, settings_now
        self.on_block: Callable[[Block], None] = lambda block: None
        self.on_sweep: Callable[[Sweep], None] = lambda sweep: None
        self._pacer = Pacer()
        self._framer = Framer()
        self._levels = Levels(settings)
        self._governor = Governor()
        self._pieces: deque[Block] = deque()
        self._due: Block | None = None
        self._frames = 0
        self._busy_s = 0.0
        self._heard_at = self._analysed_at = self._measured_at = time.monotonic()
        # Opening with a status tells subscribers the rate and tuning at once, and tells the frames their run.
        opening = self.engine.status()
        self.run, self._sensor = opening.run, opening.sensor
        self._outbox.open(opening, self.info)

    @property
    def speed(self) -> float:
        return self._framer.speed

    def play(self, speed: float, *, paused: bool = False) -> None:
        """A radio sets its own pace, and ignores this."""
        if not self.feed.live:
            self._framer.speed, self.paused = speed, paused
            self._pacer.restart(speed)
            if paused:
                self._outbox.put(self.engine.flush())
                self._outbox.flush()

    def step(self) -> float:
        """Analyses what is due, and returns the seconds to wait before the next call."""
        self._outbox.poll()
        self._tick()
        if self.paused:
            return STEP_S
        block = self._due = self._due or self._next_block()
        if block is None:
            return 0.0
        if not self.feed.live and (wait_s := self._pacer.wait_s(block.start_s, block.stop_s)):
            return self._outbox.shorten(min(wait_s, STEP_S))
        self._due = None
        self._analyse(block)
        return 0.0

    def finish(self) -> None:
        """Ends the open emissions and the run."""
        self.done = True
        self._outbox.poll()
        last = self.engine.finish()
        self._send_frames(self._framer.flush())
        self._outbox.put(last)
        self._outbox.flush()

    def _next_block(self) -> Block | None:
        if not self._pieces:
            item = self.feed.read(STEP_S)
            if item is None and self.feed.live and time.monotonic() - self._analysed_at >= _SILENT_S:
                self.engine.idle(time.time())
            if isinstance(item, Notice):
                self._outbox.put(self.engine.notice(item))
            elif item is not None:
                self._pieces.extend([item] if item.visit else _split(item, STEP_S * self.speed))
            elif self.feed.ended:
                self.done = True
        block = self._pieces.popleft() if self._pieces else None
        if block is None or self.stop_at_s is None:
            return block
        left = round((self.stop_at_s - block.start_s) * block.sample_rate_hz)
        if left <= 0:
            self.done = True
            return None
        return replace(block, samples=block.samples[:left])

    def _analyse(self, block: Block) -> None:
        began = time.monotonic()
        # A scan's quick visit is too short to keep, or to play.
        is_kept = block.visit is None or block.visit.is_long
        if is_kept:
            self._outbox.take_block(block)
        self._outbox.put(self.engine.feed(block, [*self._pieces, *self.feed.upcoming()]))
        if is_kept:
            self.on_block(block)
        self.stream_s = block.stop_s
        self.done = self.stop_at_s is not None and (self.stop_at_s - block.stop_s) * block.sample_rate_hz < 0.5
        self._heard_at = self._analysed_at = time.monotonic()
        self._busy_s += self._heard_at - began
        self.engine.shed(self._governor.observe(self._heard_at - began, block.stop_s - block.start_s, self.feed.lag))

    def _tick(self) -> None:
        now = time.monotonic()
        if now - self._measured_at >= _LOAD_WINDOW_S:
            self.load = min(self._busy_s / (now - self._measured_at), 1.0)
            self._busy_s, self._measured_at = 0.0, now
            if self._settings_now:
                self.engine.amend(self._settings_now())
        if now - self._heard_at >= 1.0:
            self._heard_at = now
            self._outbox.put([*self.engine.flush(), self.engine.status()])
            # A silent radio must not hold a timed run open for ever.
            if self.feed.live and self.stop_at_s is not None:
                self.stream_s += 1.0
                self.done = self.stream_s >= self.stop_at_s

    def _send(self, message: Message) -> None:
        if isinstance(message, Status):
            message = self._levels.stamp(message)
        self._publisher.send(message)
        self._on_message(message)

    def _frame(self, spectra: Spectra) -> None:
        self._outbox.take_spectra(spectra)
        self._levels.add(spectra)
        is_shown = not isinstance(spectra, HopSpectra) and self._publisher.wants_frames()
        self._send_frames(self._framer.add(spectra) if is_shown else self._framer.flush())

    def _frame_sweep(self, sweep: Sweep) -> None:
        self.on_sweep(sweep)
        # The last visits before a scan was parked are not shown.
        if self._publisher.wants_frames() and (scan := self.engine.scan) and scan.parked_hz is None:
            self._send_frames([reduce_sweep(sweep)], scan)

    def _send_frames(self, pictures: list[Reduced], scan: Scan | None = None) -> None:
        for reduced in pictures:
            frame = Frame(
                sensor=self._sensor,
                run=self.run,
                index=self._frames,
                source=self.feed.info.name,
                load=self.load,
                gap=reduced.gap,
                floor=reduced.floor,
                picture=reduced.picture,
                scan=scan,
            )
            self._publisher.send_frame(frame)
            self._frames += 1


def _dated(feed: Feed) -> StreamInfo:
    """The demo begins now. A recording that does not say when it began stays undated."""
    info = feed.info
    is_demo = info.name == "demo" and info.samples is None
    return replace(info, start_time=datetime.now(UTC)) if is_demo else info


def _split(block: Block, longest_s: float) -> Iterator[Block]:
    """A source's reads can last seconds at audio rates; in pieces, the replay moves smoothly and stops promptly."""
    size = max(round(longest_s * block.sample_rate_hz), 1)
    if len(block.samples) > size:
        size = max(size // 3, 1)
    for first in range(0, len(block.samples), size):
        yield block.part(first, first + size)
