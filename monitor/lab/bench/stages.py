"""Timing the way of a sample from a file: reading, the spectrum, and the whole chain."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

import numpy as np

from models.dsp.cutout import CutOut
from models.recognition.prediction import Predictions
from models.recognition.recognisers import Recognisers
from models.simulation.scene import Truth
from monitor.core.iq_history import IqHistory
from monitor.core.stream import Block
from monitor.detect.spectra import Resolution
from monitor.detect.spectrogram import Spectrogram
from monitor.feed import Feed, SourceOptions, open_feed
from monitor.offline import analyze_stream, ended
from monitor.schema.messages import Emission, Message, Status


@dataclass(frozen=True)
class _Timed(Recognisers):
    batches: list[tuple[list[Predictions], float]] = field(default_factory=list)

    def classify(self, cut_outs: Sequence[CutOut]) -> list[Predictions]:
        began = time.perf_counter()
        predictions = super().classify(cut_outs)
        self.batches.append((predictions, time.perf_counter() - began))
        return predictions


@dataclass(frozen=True)
class _Replayed(Recognisers):
    """It answers with the batches of an earlier run, at no cost."""

    answers: Iterator[list[Predictions]]

    def classify(self, cut_outs: Sequence[CutOut]) -> list[Predictions]:
        return next(self.answers)


@dataclass(frozen=True)
class ChainRun:
    seconds: float
    recognising_s: float
    predictions: list[list[Predictions]]
    messages: list[Message]


def _open(path: Path, sample_rate_hz: float) -> Feed:
    return open_feed(str(path), SourceOptions(sample_rate_hz=sample_rate_hz))


def reading_seconds(path: Path, sample_rate_hz: float) -> float:
    began = time.perf_counter()
    with _open(path, sample_rate_hz) as feed:
        for _ in feed:
            pass
    return time.perf_counter() - began


def spectrum_seconds(path: Path, sample_rate_hz: float, device: str) -> float:
    """From the file to rows of averaged power, as the engine makes them."""
    resolution, row = Resolution.choose(sample_rate_hz), 0
    history = IqHistory()
    segment = history.begin(Block(np.empty(0, np.complex64), sample_rate_hz))
    rows = Spectrogram(segment, resolution, device)
    began = time.perf_counter()
    with _open(path, sample_rate_hz) as feed:
        for block in feed:
            assert isinstance(block, Block)
            segment.hold(block.samples)
            rows.prepare(row)
            # It stays behind the samples held, as the engine stays behind the blocks that it is shown.
            while resolution.samples_for(row + 4 * resolution.rows_per_step) <= segment.held:
                rows.take(row, row + resolution.rows_per_step)
                history.advance(resolution.rows_per_step * resolution.row_samples, keep=0)
                row += resolution.rows_per_step
    while resolution.samples_for(row + 1) <= segment.held:
        row += len(rows.take(row, row + resolution.rows_per_step))
    return time.perf_counter() - began


def run_chain(path: Path, sample_rate_hz: float, recognisers: Recognisers) -> ChainRun:
    """What `bandwatch analyze` does once it has loaded the models."""
    timed = _Timed(**vars(recognisers))
    began = time.perf_counter()
    with _open(path, sample_rate_hz) as feed:
        messages = list(analyze_stream(feed, feed.info, timed, upcoming=feed.upcoming))
    seconds = time.perf_counter() - began
    assert isinstance(messages[-1], Status) and messages[-1].samples == feed.info.samples
    return ChainRun(seconds, sum(s for _, s in timed.batches), [batch for batch, _ in timed.batches], messages)


def search_seconds(path: Path, sample_rate_hz: float, recognisers: Recognisers, earlier: ChainRun) -> float:
    """The same chain without the recognisers' work."""
    replayed = _Replayed(**vars(recognisers), answers=iter(earlier.predictions))
    began = time.perf_counter()
    with _open(path, sample_rate_hz) as feed:
        list(analyze_stream(feed, feed.info, replayed, upcoming=feed.upcoming))
    return time.perf_counter() - began


def delays_s(messages: list[Message], bursts: list[Truth], seconds: int) -> list[tuple[float, float]]:
    """For each burst of each second, the stream time until it was announced and until it was labelled."""
    emissions = [message for message in messages if isinstance(message, Emission)]
    delays = []
    for burst in bursts:
        in_band = [each for each in emissions if abs(each.offset_hz - burst.offset_hz) < burst.bandwidth_hz / 2]
        for start_s in (burst.start_s + second for second in range(seconds)):
            told = [each for each in in_band if start_s - 0.02 < each.start_s < start_s + burst.stop_s - burst.start_s]
            announced_s = min((each.stream_s for each in told), default=float("inf"))
            labelled_s = min((each.stream_s for each in told if each.waveform), default=float("inf"))
            delays.append((announced_s - start_s, labelled_s - start_s))
    return delays


def named_share(messages: list[Message], bursts: list[Truth]) -> float:
    """Of the bursts, those that lie in an emission of about their band which ends with their label."""
    emissions = [each for each in ended(messages) if each.waveform]

    def is_named(burst: Truth) -> bool:
        return any(
            each.waveform
            and each.waveform.label == burst.waveform
            and each.start_s < (burst.start_s + burst.stop_s) / 2 < each.stop_s
            and abs(each.offset_hz - burst.offset_hz) < burst.bandwidth_hz / 2
            and each.bandwidth_hz < 2.5 * burst.bandwidth_hz
            for each in emissions
        )

    return float(np.mean([is_named(burst) for burst in bursts]))
