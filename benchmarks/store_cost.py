"""What storing, and a subscriber that has stopped reading, cost a sensor in processor time.

    python benchmarks/store_cost.py --rate 10M

A recording with a few signals is looped as fast as it can be. The three cases take turns, and each one's median counts.
"""

import argparse
import statistics
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path

import numpy as np

from models.recognition.recognisers import Recognisers
from models.simulation.scene import Receiver, Transmission, render
from monitor.core.units import parse_hz
from monitor.feed import open_feed
from monitor.formats.sigmf_out import write_recording
from monitor.schema.messages import Alert
from monitor.schema.settings import Settings
from monitor.service.loading import load_for_service
from monitor.service.runner import Runner
from monitor.store.keeper import Store
from monitor.transport.publisher import QUEUE_LIMIT, Publisher
from monitor.transport.subscriber import Subscriber

CASES = ("without a store", "storing", "storing, with a stalled subscriber")
STREAM_S = 4.0


def processor_s(case: str, scene: Path, recognisers: Recognisers) -> float:
    with ExitStack() as stack:
        publisher = stack.enter_context(Publisher(["tcp://127.0.0.1:*"]))
        store = None if case == CASES[0] else stack.enter_context(Store(scene.parent / "data"))
        if case == CASES[2]:
            stack.enter_context(Subscriber(publisher.endpoints))
            publisher.wait_for_subscriber(lambda: False)
            envelope = {"sensor": "", "run": "", "seq": 0, "stream_s": 0.0, "time": None}
            filler = Alert(**envelope, id=0, kind="rule", state="raised", emission=None, message="x" * 2000)
            for _ in range(10):
                for _ in range(QUEUE_LIMIT // 2):
                    publisher.send(filler)
                time.sleep(0.1)
        feed = stack.enter_context(open_feed(str(scene), loop=True))
        runner = Runner(feed, recognisers, Settings(), publisher, store=store, stop_at_s=STREAM_S)
        runner.play(1e6)
        began = time.process_time()
        while not runner.done:
            time.sleep(runner.step())
        runner.finish()
        return time.process_time() - began


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rate", type=parse_hz, default=10e6)
    rate_hz, recognisers = parser.parse_args().rate, load_for_service("cpu", None)
    sent = [
        Transmission(kind, (number - 1) * rate_hz / 4, rate_hz / 50, 0.2 + 0.2 * number, 0.2, 20)
        for number, kind in enumerate(("fsk", "ofdm", "qpsk"))
    ]
    with tempfile.TemporaryDirectory() as folder:
        samples = render(np.random.default_rng(0), Receiver(rate_hz), 1.0, sent)[0]
        scene = write_recording(Path(folder) / "scene", samples, rate_hz, 868e6, bits=16)
        rounds = [[processor_s(case, scene, recognisers) for case in CASES] for _ in range(7)]
    medians = [statistics.median(times) for times in zip(*rounds, strict=True)]
    for case, median in zip(CASES, medians, strict=True):
        print(f"{case:<36} {median / STREAM_S:.3f} s for each second of stream, {median / medians[0]:.2f} times")


if __name__ == "__main__":
    main()
