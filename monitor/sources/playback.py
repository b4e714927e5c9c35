"""Recordings and the demo as blocks in stream time."""

import itertools
import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from monitor.core.errors import InputError
from monitor.core.parallel import READING_THREADS, in_order
from monitor.core.stream import Block, StreamInfo
from monitor.sources.recording import Recording

_LEAST_SAMPLES_TO_SHARE = 1 << 20


def play(recording: Recording, block_samples: int, *, start_s: float, loop: bool) -> Iterator[Block]:
    """With `loop`, stream time goes on counting, and `start_s` may lie in any pass."""
    threads = READING_THREADS if block_samples >= _LEAST_SAMPLES_TO_SHARE else 1
    return in_order(_reads(recording, block_samples, start_s, loop), threads)


def _filled(facts: Block, recording: Recording, first: int, count: int) -> Block:
    samples, peak = recording.read_with_peak(first, count)
    return replace(facts, samples=samples, peak=peak)


def _reads(recording: Recording, block_samples: int, start_s: float, loop: bool) -> Iterator[Callable[[], Block]]:
    pass_s = recording.duration_s
    # A start within half a sample of a pass's end is the start of the next.
    first_pass = math.floor((start_s + 0.5 / recording.segments[-1].sample_rate_hz) / pass_s)
    if first_pass and not loop:
        return
    resume = recording.sample_at(start_s - first_pass * pass_s)
    opening = True
    tuned = None
    for turn in itertools.count(first_pass) if loop else (0,):
        for segment in recording.segments:
            stop, rate_hz = segment.first_sample + segment.samples, segment.sample_rate_hz
            for first in range(max(segment.first_sample, resume), stop, block_samples):
                at_edge = first == segment.first_sample and not opening
                facts = Block(
                    np.empty(0, np.complex64),
                    rate_hz,
                    start_s=turn * pass_s + (segment.stream_sample + first - segment.first_sample) / rate_hz,
                    center_hz=segment.center_hz,
                    gap=at_edge and (first == 0 or segment.lost_samples > 0),
                    dropped_samples=segment.lost_samples if at_edge else 0,
                    retuned=at_edge and (segment.retuned or (segment.center_hz, rate_hz) != tuned),
                    clip_level=recording.sample_format.clip_level,
                    one_sided=recording.one_sided,
                    epoch_s=recording.info.epoch_s if segment.epoch_s is None else segment.epoch_s,
                )
                yield partial(_filled, facts, recording, first, min(block_samples, stop - first))
                opening, tuned = False, (segment.center_hz, rate_hz)
        resume = 0


class Demo:
    """The simulated band as a source."""

    def __init__(self) -> None:
        from models.simulation.demo import DemoBand

        self._band = DemoBand()
        self.info = StreamInfo("demo", "cf32", float(DemoBand.sample_rate_hz), float(DemoBand.center_hz))

    def play(self, block_samples: int, *, start_s: float) -> Iterator[Block]:
        rate_hz = self.info.sample_rate_hz
        for first in itertools.count(round(start_s * rate_hz), block_samples):
            yield Block(self._band.read(first, block_samples), rate_hz, first / rate_hz, self.info.center_hz)


def check_start(start_s: float) -> None:
    if not math.isfinite(start_s) or start_s < 0:
        raise InputError(f"Cannot start at {start_s} s. Give a time from 0 on.")
