"""The share of the engine's processor time that measuring takes. Exits with 1 if it slows the chain by over a tenth."""

import sys
import time

import numpy as np

from models.simulation.busy.packets import packets
from monitor.core.stream import Block, StreamInfo
from monitor.lab.bench.scene import make_scene
from monitor.measure.measurer import Measurer
from monitor.offline import analyze_stream, ended, load_recognisers

MOST_SLOWING = 0.1
SECONDS = 12
BLOCK_SAMPLES = 1 << 18


def bench_scene(rate_hz, emitters):
    second = make_scene(np.random.default_rng(0), rate_hz, emitters).second
    return (second.astype(np.float32) / 32768).view(np.complex64).ravel(), rate_hz


def packet_scene():
    scene = packets(np.random.default_rng(0))
    return scene.samples, scene.sample_rate_hz


SCENES = {
    "8 emitters at 20 MS/s": lambda: bench_scene(20e6, 8),
    "8 emitters at 2 MS/s": lambda: bench_scene(2e6, 8),
    "20 bursts a second at 20 MS/s": lambda: bench_scene(20e6, 40),
    "Wi-Fi and Bluetooth packets": packet_scene,
}


def looped(samples, rate_hz, seconds):
    sent = 0
    while sent < seconds * rate_hz:
        block = samples[sent % len(samples) :][:BLOCK_SAMPLES]
        yield Block(block, rate_hz, sent / rate_hz, 100e6, lent=False)
        sent += len(block)


def main():
    recognisers, measure, spent_s, worst = load_recognisers("cpu"), Measurer.measure, [], 0.0

    def timed(self, findings):
        start = time.thread_time()
        measured = measure(self, findings)
        spent_s.append(time.thread_time() - start)
        return measured

    Measurer.measure = timed
    for name, make in SCENES.items():
        if sys.argv[1:] and not any(part in name for part in sys.argv[1:]):
            continue
        samples, rate_hz = make()
        info = StreamInfo("scene", "cf32", rate_hz, 100e6)
        # The first run loads the compiled code.
        for seconds in (0.5, SECONDS):
            spent_s.clear()
            start = time.process_time()
            emissions = ended(analyze_stream(looped(samples, rate_hz, seconds), info, recognisers))
            total_s = time.process_time() - start
        slowing = sum(spent_s) / (total_s - sum(spent_s))
        worst, measured = max(worst, slowing), sum(bool(each.parameters) for each in emissions)
        print(f"{name}: {slowing:.1%} slower, {total_s:.2f} s in all; {measured} of {len(emissions)} with parameters")
    sys.exit(worst > MOST_SLOWING)


if __name__ == "__main__":
    main()
