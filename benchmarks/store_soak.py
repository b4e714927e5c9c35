"""Runs a sensor through a day of stream time, and watches its memory, threads, file handles and disk.

    python benchmarks/store_soak.py --hours 24

The source is a stand-in rtl_tcp server on loopback, at a low rate and as fast as the engine can take it. All the rest
is real: the capture process, the ring, the engine, the publisher and the store. The server hangs up now and then, the
engine stalls until the ring overflows, and a subscriber is connected that never reads.
"""

import argparse
import json
import socket
import sys
import tempfile
import threading
import time
from collections import Counter
from pathlib import Path

import numpy as np
import psutil
import zmq

from monitor.feed import SourceOptions, open_feed
from monitor.schema.messages import Alert, Emission, Message, Status
from monitor.schema.settings import Settings, Storage
from monitor.service.loading import load_for_service
from monitor.service.runner import Runner
from monitor.store.keeper import Store
from monitor.transport.publisher import Publisher

RATE_HZ, CENTER_HZ = 8000, 433.92e6
QUOTA = Storage(history_mb=3, clips_mb=4)
BREAKS = 48
"""Half of them reconnections, and half overflows."""

_CHUNK_S, _LEAD_S, _JAM_EVERY_S = 1, 3, 1260


class Radio:
    """Noise, a signal each minute, and a tone in the protected band so seldom that each raises an alert."""

    def __init__(self) -> None:
        self.sent_s, self.allowed_s, self.hangs_up = 0, 0.0, False
        self.changed = threading.Condition()
        self._rng = np.random.default_rng(0)
        self._noise = 0.02 * self._rng.standard_normal(200 * RATE_HZ).view(complex)
        self._server = socket.create_server(("127.0.0.1", 0))
        self.source = f"rtl_tcp://127.0.0.1:{self._server.getsockname()[1]}"
        threading.Thread(target=self._serve, daemon=True).start()

    def allow(self, until_s: float) -> None:
        with self.changed:
            self.allowed_s = until_s
            self.changed.notify()

    def _serve(self) -> None:
        while True:
            with self._server.accept()[0] as client:
                client.sendall(b"RTL0" + bytes(8))
                self.hangs_up = False
                while not self.hangs_up:
                    # A radio does not wait for ever, and the reader takes its first samples for settling.
                    with self.changed:
                        self.changed.wait_for(lambda: self.sent_s < self.allowed_s, 0.2)
                    try:
                        client.sendall(self._second())
                    except OSError:
                        break
                    self.sent_s += _CHUNK_S

    def _second(self) -> bytes:
        rng, time_s = self._rng, np.arange(RATE_HZ) / RATE_HZ
        first = rng.integers(len(self._noise) - RATE_HZ)
        samples = self._noise[first : first + RATE_HZ].copy()
        if self.sent_s % _JAM_EVERY_S in (30, 31):
            samples += 0.3 * np.exp(2j * np.pi * 2500 * time_s)
        elif self.sent_s % 60 == 15:
            levels = np.repeat(rng.choice(np.linspace(-1, 1, rng.integers(2, 6)), 200), RATE_HZ // 200)
            samples += 0.2 * np.exp(2j * np.pi * np.cumsum(-2000 + rng.uniform(200, 700) * levels) / RATE_HZ)
        return np.clip(samples.view(float) * 127.5 + 128, 0, 255).astype(np.uint8).tobytes()


def soak(hours: float, breaks: int, folder: Path) -> dict:
    total_s, radio, me = hours * 3600, Radio(), psutil.Process()
    counts: Counter[str] = Counter()
    readings, peak = [], {"history": 0, "clips": 0}

    def count(message: Message) -> None:
        match message:
            case Emission(state="end"):
                counts["emissions"] += 1
            case Alert(state="raised"):
                counts["reconnections" if message.message.startswith("Lost") else f"{message.kind}_alerts"] += 1
            case Status():
                counts["gaps"], counts["dropped_samples"] = message.gaps, message.dropped_samples

    recognisers = load_for_service("cpu", None)
    settings = Settings(protected_bands_hz=((CENTER_HZ + 2000, CENTER_HZ + 3000),))
    options = SourceOptions(sample_rate_hz=RATE_HZ, center_hz=CENTER_HZ, gain=30.0, settle_s=0.0, stall_s=60.0)
    with (
        Publisher([f"ipc://{folder}/messages"]) as publisher,
        zmq.Context() as context,
        context.socket(zmq.SUB) as stalled,
        Store(folder, QUOTA) as store,
        open_feed(radio.source, options) as feed,
    ):
        stalled.rcvhwm = 10
        stalled.subscribe("")
        stalled.connect(publisher.endpoints[0])
        runner = Runner(feed, recognisers, settings, publisher, store=store, stop_at_s=total_s, on_message=count)
        broken = sized = 0
        while not runner.done:
            if radio.allowed_s < runner.stream_s + _LEAD_S - _CHUNK_S:
                radio.allow(runner.stream_s + _LEAD_S)
            time.sleep(runner.step())
            if runner.stream_s >= sized * 60:
                sized += 1
                peak = {part: max(peak[part], size) for part, size in store.sizes().items()}
            # Readings fall between the breaks, since a capture process that is being replaced holds fewer handles.
            if runner.stream_s >= (len(readings) + 0.75) * total_s / breaks:
                memory_mb = sum(each.memory_info().rss for each in (me, *me.children())) / 1e6
                readings.append((memory_mb, me.num_threads(), me.num_fds()))
                print(f"{runner.stream_s / 3600:5.2f} h {readings[-1]} {store.sizes()}", file=sys.stderr)
            if runner.stream_s >= (broken + 0.25) * total_s / breaks:
                broken += 1
                radio.hangs_up = broken % 2 == 1
                if not radio.hangs_up:
                    radio.allow(radio.sent_s + 20)
                    time.sleep(0.5)
        runner.finish()
    quarter = max(len(readings) // 4, 1)
    early, late = np.array(readings[quarter : 2 * quarter]), np.array(readings[-quarter:])
    return {
        "hours": round(runner.stream_s / 3600, 2),
        **counts,
        "memory_mb": [round(float(np.median(part[:, 0])), 1) for part in (early, late)],
        "threads": [int(np.median(part[:, 1])) for part in (early, late)],
        "file_handles": [int(np.median(part[:, 2])) for part in (early, late)],
        "history_peak_mb": round(peak["history"] / 1e6, 2),
        "clips_peak_mb": round(peak["clips"] / 1e6, 2),
        "site_mb": round(sum(path.stat().st_size for path in folder.glob("site*")) / 1e6, 2),
        "processor_s": round(sum(me.cpu_times()[:4])),
    }


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--hours", type=float, default=24)
    parser.add_argument("--breaks", type=int, default=BREAKS)
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as folder:
        result = soak(arguments.hours, arguments.breaks, Path(folder))
    # Each pair holds the medians of the run's second and last quarters.
    print(json.dumps(result))
    sys.exit(result["history_peak_mb"] > QUOTA.history_mb or result["clips_peak_mb"] > QUOTA.clips_mb)


if __name__ == "__main__":
    main()
