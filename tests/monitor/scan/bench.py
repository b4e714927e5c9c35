"""A scan in simulated time: the real hopper and engine in one thread, over a radio whose reads move the clock."""

import itertools
from types import SimpleNamespace

import msgspec
import numpy as np

from models.simulation.wide import WideWorld
from monitor.capture import hopper, latency, tap
from monitor.capture.hopper import Hopper
from monitor.capture.orders import Orders
from monitor.capture.plan import Plan
from monitor.capture.protocol import Look
from monitor.capture.ring import Ring
from monitor.core.stream import StreamInfo
from monitor.formats.samples import parse_format
from monitor.scan.engine import ScanEngine
from monitor.schema.messages import Alert, Emission
from monitor.schema.options import RadioState, SourceOptions
from monitor.schema.settings import Settings
from monitor.sources.radio import Chunk


class SimulatedRadio:
    """A retune shows `stale_s` later. `stated_s` is what its driver claims. It has a DC offset."""

    sample_format = parse_format("cf32")

    def __init__(self, stations, rate_hz=1.28e6, stale_s=0.002, stated_s=0.002, buffer_s=0.004):
        self.world, self.stale_s, self.hop_s = WideWorld(stations), stale_s, stated_s
        self.tuning = RadioState(sample_rate_hz=rate_hz, gain=30.0, center_ranges_hz=((24e6, 6e9),))
        self.in_flight_samples = round(buffer_s * rate_hz)
        self.now_s, self.position, self.tunings = 0.0, 0, [(0.0, 30e6)]

    def prepare_to_hop(self):
        pass

    def hop(self, center_hz):
        self.tunings.append((self.now_s + self.stale_s, center_hz))

    def read(self, timeout_s):
        rate_hz, first, stop = self.tuning.sample_rate_hz, self.position, self.position + self.in_flight_samples
        if stop / rate_hz > self.now_s + timeout_s:
            self.now_s += timeout_s
            return Chunk()
        while len(self.tunings) > 1 and self.tunings[1][0] * rate_hz <= first:
            del self.tunings[0]
        edges = [min(max(round(at_s * rate_hz), first), stop) for at_s, _ in self.tunings] + [stop]
        parts = [
            self.world.read(center_hz, rate_hz, start, end - start)
            for (_, center_hz), (start, end) in zip(self.tunings, itertools.pairwise(edges), strict=True)
            if end > start
        ]
        self.now_s, self.position = max(self.now_s, stop / rate_hz), stop
        return Chunk((np.concatenate(parts) + np.complex64(0.003)).tobytes())


class Bench:
    """It is also the engine's feed. Without recognisers there is no engine, and `blocks` keeps what the hopper gave."""

    def __init__(self, monkeypatch, radio, ranges_hz, recognisers=None, settings=None, **options):
        for module in (hopper, latency, tap):
            monkeypatch.setattr(module, "time", SimpleNamespace(monotonic=lambda: radio.now_s))
        monkeypatch.setattr(hopper, "clock_offset_s", lambda: 1.8e9)
        self.radio, self.plan, self.orders = radio, Plan.of(ranges_hz, radio.tuning), Orders()
        self.tuning = msgspec.structs.replace(radio.tuning, center_hz=None)
        self.messages, self.sweeps, self.spectra, self.blocks, self.engine = [], [], [], [], None
        self.ring = Ring(4, 1 << 18)
        self.hopper = Hopper(radio, self.ring, self.deliver, self.plan, options.get("settle_s"), self.orders)
        self.hopper.go_on(0.0, SourceOptions(**options))
        if recognisers:
            info = StreamInfo("bench", "cf32", radio.tuning.sample_rate_hz, ranges_hz[0][0], is_radio=True)
            listeners = {"on_spectra": self.spectra.append, "on_sweep": self.sweeps.append}
            self.engine = ScanEngine(recognisers, settings or Settings(), info, self, **listeners)

    def look(self, place, duration_s):
        self.orders.looks.append(Look(place, duration_s))

    def favour(self, places):
        self.orders.favoured = itertools.cycle(places)

    def deliver(self, event):
        while (block := self.ring.get()) is not None:
            if self.engine:
                self.messages += self.engine.feed(block)
            else:
                self.blocks.append(block)

    def run(self, until_s):
        while self.radio.now_s < until_s:
            self.hopper.step()
        return self

    def finish(self):
        self.messages += self.engine.finish()
        return self

    @property
    def emissions(self):
        """The latest message of each, from the lowest frequency up."""
        latest = {each.id: each for each in self.messages if isinstance(each, Emission)}
        return sorted(latest.values(), key=lambda each: each.center_hz)

    @property
    def alerts(self):
        return [each for each in self.messages if isinstance(each, Alert) and each.state == "raised"]
