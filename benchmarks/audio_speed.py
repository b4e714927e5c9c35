"""How fast each mode is demodulated, against scipy's `resample_poly`, which only lowers the rate of the same samples.

    python benchmarks/audio_speed.py

Both are charged their CPU time. Exits 1 if a mode is slower than that at 20 MS/s.
"""

import sys
import time
from collections.abc import Callable
from functools import partial
from typing import get_args

import numpy as np
from scipy import signal

from models.audio.channel import Mode
from models.audio.demodulator import Demodulator
from models.audio.tuning import Excerpt, choose_channel

BLOCK_S, BLOCKS = 0.05, 10


def times_real_time(work: Callable[[], object]) -> float:
    work()
    began = time.process_time()
    for _ in range(BLOCKS):
        work()
    return BLOCKS * BLOCK_S / (time.process_time() - began)


def main() -> int:
    failed = False
    for rate_hz in (2e6, 20e6):
        block = np.random.default_rng(0).standard_normal(round(2 * BLOCK_S * rate_hz), np.float32).view(np.complex64)
        peer = times_real_time(partial(signal.resample_poly, block, 1, round(rate_hz / 250e3)))
        for mode in get_args(Mode):
            channel = choose_channel(mode, "fm", Excerpt(block[:0], 12e3, 2e3, 1.0))
            ours = times_real_time(partial(Demodulator(rate_hz, channel).feed, block))
            print(f"{rate_hz / 1e6:2.0f} MS/s {mode:3}: {ours:5.0f} times real time, {ours / peer:5.1f} times the peer")
            failed |= rate_hz == 20e6 and ours < peer
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
