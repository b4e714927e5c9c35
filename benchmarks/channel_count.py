"""The cost of a band of 300 channels over that of 30. Exits with 1 if the ratio is above 12."""

import sys
import time

import numpy as np

from models.simulation.busy.raster import raster
from monitor.offline import analyze_samples, ended, load_recognisers

MOST_RATIO = 12
RATE_HZ, DURATION_S, RUNS = 10e6, 0.5, 3


def main() -> None:
    recognisers, costs_s = load_recognisers("cpu"), {}
    for channels in (30, 300):
        scene = raster(np.random.default_rng(0), channels, sample_rate_hz=RATE_HZ, duration_s=DURATION_S)
        times_s = []
        for _ in range(RUNS):
            start = time.perf_counter()
            messages = analyze_samples(scene.samples, RATE_HZ, recognisers)
            times_s.append(time.perf_counter() - start)
        costs_s[channels] = min(times_s)
        print(f"{channels} channels: {len(ended(messages))} emissions in {min(times_s):.2f} s")
    print(f"Ratio: {(ratio := costs_s[300] / costs_s[30]):.1f}")
    sys.exit(ratio > MOST_RATIO)


if __name__ == "__main__":
    main()
