"""Trains: the packets of one transmitter, or a run of sparks, reported as one emission."""

from collections import deque
from dataclasses import dataclass, replace

import numpy as np

from monitor.detect.spectra import SpectrogramBlock
from monitor.schema.merges import SPARKS
from monitor.track.pair import are_alike
from monitor.track.report import Box, TrackReport

_PAUSE_S, _SPARK_PAUSE_S = 0.1, 1.0
_SAME_BAND_SHARE, _SAME_LEVEL_DB = 0.7, 4.0
_LEAST_SPARKS = 5
_KEPT_BOXES = 32


@dataclass(frozen=True)
class Packet:
    box: Box
    power: float
    is_spark: bool


class Train:
    """Packets with one band and one level, or all sparks. `means` are its lower edge, upper edge and power."""

    def __init__(self, number: int, first: Packet) -> None:
        self.number, self.is_sparks = number, first.is_spark
        self.start = self.stop = first.box.start
        self.boxes: deque[Box] = deque(maxlen=_KEPT_BOXES)
        self.count = self.on_samples = self.longest = 0
        self._sums = np.zeros(3)
        self.add(first)

    def add(self, packet: Packet) -> None:
        box = packet.box._replace(low=-0.5, high=0.5) if packet.is_spark else packet.box
        self.boxes.append(box)
        self.stop, self.longest = max(self.stop, box.stop), max(self.longest, box.stop - box.start)
        self.count += 1
        self.on_samples += box.stop - box.start
        self._sums += np.array((box.low, box.high, packet.power)) * (box.stop - box.start)
        self.means: list[float] = (self._sums / self.on_samples).tolist()

    def takes(self, packet: Packet) -> bool:
        if self.is_sparks or packet.is_spark:
            return self.is_sparks and packet.is_spark
        low, high, power = self.means
        is_alike = shared_band(low, high, packet.box) > _SAME_BAND_SHARE and are_alike(
            power, packet.power, _SAME_LEVEL_DB
        )
        return is_alike and packet.box.start >= self.boxes[-1].start

    def _to_classify(self) -> tuple[Box, ...]:
        """Its packets one by one or, where they come at a steady beat as pulses do, as a whole."""
        if len(self.boxes) > 4 and (beats := np.diff([box.start for box in self.boxes])).std() < 0.01 * beats.mean():
            return (Box(self.boxes[0].start, self.stop, *self.means[:2]),)
        return tuple(self.boxes)

    def is_over(self, step: SpectrogramBlock) -> bool:
        pause_s = _SPARK_PAUSE_S if self.is_sparks else _PAUSE_S
        return step.stop_row * step.resolution.row_samples - self.stop > pause_s * step.resolution.sample_rate_hz

    def report(self, step: SpectrogramBlock, is_over: bool) -> TrackReport | None:
        """None for a few stray sparks."""
        if self.is_sparks and self.count < _LEAST_SPARKS:
            return None
        low, high, power = self.means
        return replace(
            TrackReport.of_box(self.number, Box(self.start, self.stop, low, high), power, step, is_over),
            boxes=self._to_classify(),
            duty=min(1.0, self.on_samples / (self.stop - self.start)),
            longest_unbroken_rows=self.longest // step.resolution.row_samples,
            merges={SPARKS if self.is_sparks else "same-channel": self.count - 1} if self.count > 1 else {},
            kind="sparks" if self.is_sparks else "packets",
        )


def shared_band(low: float, high: float, box: Box) -> float:
    """The band that the two have in common, over the band that they take together."""
    return (min(high, box.high) - max(low, box.low)) / (max(high, box.high) - min(low, box.low))
