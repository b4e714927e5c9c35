"""Holds the latest samples, and cuts an alert's clip from them.

The engine's own backlog would not do: it is gone by the time that a gap, or the end of a file, has raised an alert.
"""

import hashlib
from collections import deque
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

import msgspec
import numpy as np

from monitor.core.stream import Block
from monitor.formats import sigmf_out
from monitor.schema.messages import Alert, Emission
from monitor.store import clips

CLIP_S = 1.0
LEAST_SAMPLES, MOST_SAMPLES = 1 << 16, 1 << 21
"""At low rates a clip lasts longer than `CLIP_S`, and at high rates less."""

_LEAD_SHARE = 0.25
_ALERT_DELAY_S = 0.5
_LEAST_HELD, _MOST_HELD = 1 << 18, 1 << 24
_MOST_ANNOTATIONS = 200
_METADATA_BYTES, _ANNOTATION_BYTES = 8192, 1024


def clip_window(
    alert: Alert, emission: Emission | None, sample_rate_hz: float, most_samples: int = MOST_SAMPLES
) -> tuple[float, float]:
    """The stream time to show. It opens before the emission does, unless that began long before the alert."""
    length_s = min(max(CLIP_S * sample_rate_hz, LEAST_SAMPLES), most_samples) / sample_rate_hz
    lead_s = _LEAD_SHARE * length_s
    seen_s = emission.stop_s if emission and emission.state == "end" else alert.stream_s
    is_new = emission is not None and seen_s - emission.start_s <= max(length_s - lead_s, _ALERT_DELAY_S)
    start_s = (emission.start_s if emission and is_new else seen_s - lead_s) - lead_s
    return start_s, start_s + length_s


@dataclass(frozen=True, eq=False)
class Stretch:
    """What holds for an unbroken run of blocks: the receiver's settings, and the integers that would hold a sample."""

    receiver: dict[str, Any]
    bits: int | None


@dataclass
class Cut:
    """A clip in the making. It shares its blocks with the tape, and with other cuts, until it is encoded.

    Attributes:
        emissions: Those to annotate, the alert's own first.
    """

    alert: Alert
    start_s: float
    stop_s: float
    stretch: Stretch
    blocks: list[Block]
    emissions: list[Emission]
    start_time: datetime | None

    @property
    def size_bytes(self) -> int:
        """On disk, at most."""
        first, stop = self._range()
        annotations = min(len(self.emissions), _MOST_ANNOTATIONS)
        return (stop - first) * (4 if self.stretch.bits else 8) + _METADATA_BYTES + annotations * _ANNOTATION_BYTES

    def encode(self) -> tuple[bytes, bytes]:
        """The contents of the SigMF pair: samples, then metadata."""
        origin, (first, stop) = self.blocks[0], self._range()
        samples = np.concatenate([block.samples for block in self.blocks])[first:stop]
        datatype, data = sigmf_out.encode_samples(samples, self.stretch.bits)
        rate_hz = origin.sample_rate_hz
        start_s = origin.start_s + first / rate_hz

        def sample_at(stream_s: float) -> int:
            return min(max(round((stream_s - start_s) * rate_hz), 0), len(samples) - 1)

        annotations = [
            sigmf_out.emission_annotation(
                emission,
                sample_at(emission.start_s),
                sample_at(emission.stop_s) if emission.state == "end" else len(samples),
                emission=emission.id,
                alert=self.alert.kind if emission.id == self.alert.emission else None,
            )
            for emission in self.emissions[:_MOST_ANNOTATIONS]
        ]
        fields = {
            "core:datatype": datatype,
            "core:sample_rate": rate_hz,
            "core:sha512": hashlib.sha512(data).hexdigest(),
            "core:description": self.alert.message,
            "core:hw": self.stretch.receiver["source"],
            "bandwatch:clip_version": clips.VERSION,
            "bandwatch:start_s": start_s,
            "bandwatch:receiver": self.stretch.receiver,
            "bandwatch:alert": msgspec.to_builtins(self.alert),
            "bandwatch:trigger": msgspec.to_builtins(self.emissions[0]),
        }
        moment = self.start_time and self.start_time + timedelta(seconds=start_s)
        return data, sigmf_out.encode_metadata(fields, [sigmf_out.capture(0, origin.center_hz, moment)], annotations)

    def _range(self) -> tuple[int, int]:
        origin, count = self.blocks[0], sum(len(block.samples) for block in self.blocks)
        first, stop = (round((at_s - origin.start_s) * origin.sample_rate_hz) for at_s in (self.start_s, self.stop_s))
        return min(max(first, 0), count - 1), min(max(stop, 1), count)


class Tape:
    """It keeps the blocks themselves, so it costs no copying."""

    def __init__(self, most_samples: int, start_time: datetime | None) -> None:
        self._most_samples, self._start_time = most_samples, start_time
        self._held: deque[tuple[Stretch, Block]] = deque()
        self._samples = 0

    @property
    def stretch(self) -> Stretch | None:
        return self._held[-1][0] if self._held else None

    def continues(self, block: Block) -> bool:
        if not self._held or block.gap or block.retuned:
            return False
        last = self._held[-1][1]
        return (last.sample_rate_hz, last.center_hz) == (block.sample_rate_hz, block.center_hz)

    def add(self, stretch: Stretch, block: Block) -> None:
        """What was there before this block is still long enough for the alerts that the block raises."""
        if self._held:
            rate_hz = self._held[-1][1].sample_rate_hz
            wanted = max(2 * min(CLIP_S * rate_hz, self._most_samples), 1.2 * _ALERT_DELAY_S * rate_hz, _LEAST_HELD)
            while self._samples - len(self._held[0][1].samples) >= min(wanted, _MOST_HELD):
                self._samples -= len(self._held.popleft()[1].samples)
        self._held.append((stretch, block))
        self._samples += len(block.samples)

    def cut(self, alert: Alert, emission: Emission) -> Cut | None:
        """Begins a clip with what is held of the emission's stretch. It never spans a gap or a retune."""
        middle_s = (emission.start_s + emission.stop_s) / 2
        begun = (each for each in reversed(self._held) if each[1].start_s <= middle_s)
        if (found := next(begun, self._held[0] if self._held else None)) is None:
            return None
        stretch, rate_hz = found[0], found[1].sample_rate_hz
        blocks = [block for each, block in self._held if each is stretch]
        start_s, stop_s = clip_window(alert, emission, rate_hz, self._most_samples)
        if stop_s - blocks[0].start_s < (stop_s - start_s) / 2:
            start_s, stop_s = blocks[0].start_s, blocks[0].start_s + stop_s - start_s
        blocks = [block for block in blocks if block.stop_s > start_s and block.start_s < stop_s] or blocks[-1:]
        return Cut(alert, start_s, stop_s, stretch, blocks, [emission], self._start_time)
