"""Cutting an alert's clip from the latest samples."""

import hashlib
import re
from dataclasses import asdict, dataclass, replace
from typing import Any

import msgspec

from monitor.core.iq_history import IqHistory, Segment
from monitor.core.stream import Block, StreamInfo, moment_at
from monitor.formats import sigmf_out
from monitor.schema.messages import Alert, Emission
from monitor.store import clips

CLIP_S = 1.0
LEAST_SAMPLES, MOST_SAMPLES = 1 << 16, 1 << 21
"""At low rates a clip lasts longer than `CLIP_S`, and at high rates less."""

_LEAD_SHARE = 0.25
_ALERT_DELAY_S = 0.5
_LEAST_HELD, _MOST_HELD = 1 << 18, 1 << 24
_FITS_16_BITS = re.compile(r"c[usi](8|16)(_[lb]e)?")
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


@dataclass
class Cut:
    """A clip in the making. It shares its arrays with the history, and with other cuts, until it is encoded.

    Attributes:
        segment: Where its samples come from, until `close` leaves only its own.
        start, stop: The samples of the segment that it wants.
        emissions: Those to annotate, the alert's own first.
    """

    alert: Alert
    segment: Segment
    start: int
    stop: int
    emissions: list[Emission]
    info: StreamInfo
    epoch_s: float | None

    @property
    def start_s(self) -> float:
        return self.segment.stream_s(self.start)

    @property
    def stop_s(self) -> float:
        return self.segment.stream_s(self.stop)

    @property
    def size_bytes(self) -> int:
        """On disk, at most."""
        annotations = min(len(self.emissions), _MOST_ANNOTATIONS)
        return (self.stop - self.start) * (4 if self._bits else 8) + _METADATA_BYTES + annotations * _ANNOTATION_BYTES

    def close(self) -> None:
        """Take the samples that have come so far, and no more."""
        self.segment = self.segment.excerpt(self.start, self.stop)
        self.stop = self.segment.stop

    @property
    def _bits(self) -> int | None:
        return 16 if _FITS_16_BITS.fullmatch(self.info.format) else None

    @property
    def _receiver(self) -> dict[str, Any]:
        facts = self.segment.facts
        front_end = asdict(facts.front_end) | {"stage_gains_db": dict(facts.front_end.stage_gains_db) or None}
        return {
            "source": self.info.name,
            "format": self.info.format,
            "sample_rate_hz": facts.sample_rate_hz,
            "center_hz": facts.center_hz,
            **{name: value for name, value in front_end.items() if value is not None},
        }

    def encode(self) -> tuple[bytes, bytes]:
        """The contents of the SigMF pair: samples, then metadata."""
        origin, samples = self.segment.facts, self.segment.read(self.start, self.stop)
        datatype, data = sigmf_out.encode_samples(samples, self._bits)
        rate_hz, start_s = origin.sample_rate_hz, self.start_s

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
            "core:hw": self.info.name,
            "bandwatch:clip_version": clips.VERSION,
            "bandwatch:start_s": start_s,
            "bandwatch:receiver": self._receiver,
            "bandwatch:alert": msgspec.to_builtins(self.alert),
            "bandwatch:trigger": msgspec.to_builtins(self.emissions[0]),
        }
        moment = moment_at(self.epoch_s, start_s)
        return data, sigmf_out.encode_metadata(fields, [sigmf_out.capture(0, origin.center_hz, moment)], annotations)


class Cutter:
    """Its history shares the engine's arrays. At high rates it reaches further back than the engine needs to."""

    def __init__(self, most_samples: int, info: StreamInfo) -> None:
        self._most_samples, self._info = most_samples, info
        self._history = IqHistory()
        self._before: Block | None = None
        self._filling: list[Cut] = []

    def add(self, block: Block) -> None:
        """What was there before this block is still long enough for the alerts that the block raises."""
        if not block.continues(self._before):
            self._history.begin(block)
        self._before, rate_hz = block.end(), block.sample_rate_hz
        wanted = max(2 * min(CLIP_S * rate_hz, self._most_samples), 1.2 * _ALERT_DELAY_S * rate_hz, _LEAST_HELD)
        segment = self._history.segments[-1]
        segment.facts = replace(segment.facts, epoch_s=block.epoch_s)
        segment.hold(block.samples)
        self._history.advance(len(block.samples), int(min(wanted, _MOST_HELD)) + len(block.samples))
        self._close_full()

    def cut(self, alert: Alert, emission: Emission) -> Cut | None:
        """Begins a clip of the segment that the alert is about. It never spans a gap or a retune."""
        seen_s = max((emission.start_s + emission.stop_s) / 2, emission.stop_s - _ALERT_DELAY_S / 2)
        if (segment := self._history.segment_at(seen_s)) is None:
            return None
        window = clip_window(alert, emission, segment.facts.sample_rate_hz, self._most_samples)
        start, stop = map(segment.index_at, window)
        if stop - segment.start < (stop - start) / 2:
            start, stop = segment.start, segment.start + stop - start
        start = min(max(start, segment.start), segment.stop - 1)
        epoch_s = self._info.epoch_s if segment.facts.epoch_s is None else segment.facts.epoch_s
        self._filling.append(cut := Cut(alert, segment, start, stop, [emission], self._info, epoch_s))
        self._close_full()
        return cut

    def close(self, cut: Cut) -> None:
        self._filling = [each for each in self._filling if each is not cut]
        cut.close()

    def _close_full(self) -> None:
        for cut in self._filling.copy():
            if cut.segment is not self._history.segments[-1] or cut.segment.stop >= cut.stop:
                self.close(cut)
