"""Cutting an alert's clip from the latest samples."""

import hashlib
import heapq
from collections.abc import Iterable
from dataclasses import dataclass, replace

import msgspec

from monitor.core.iq_history import IqHistory, Segment
from monitor.core.stream import Block, StreamInfo, moment_at
from monitor.formats import sigmf_out
from monitor.schema.messages import Alert, Emission
from monitor.store import clips

CLIP_S = 1.0
LEAST_SAMPLES, MOST_SAMPLES = 1 << 16, 1 << 21
"""At low rates a clip lasts longer than `CLIP_S`, and at high rates less."""
ONSET_KEPT_S, ONSET_BYTES = 15.0, 64 << 20
"""How long the samples around an emission's start wait for an alert, and the memory for all of them."""

_LEAD_SHARE = 0.25
_ALERT_DELAY_S = 0.5
# An emission is announced within two or three steps of its start.
_START_DELAY_S = 0.2
_LEAST_HELD, _USUAL_HELD, _MOST_HELD = 1 << 18, 1 << 23, 1 << 27
_MOST_ONSETS = 64
_PIECE_SAMPLES = 1 << 16
# Messages round their times.
_ROUNDING_S = 1e-5
_MOST_ANNOTATIONS = 200
_METADATA_BYTES, _ANNOTATION_BYTES = 8192, 1024


def offset_in(facts: Block, emission: Emission) -> float:
    """From the centre of these samples. In a scan, the emission's own offset may be from another tuning."""
    is_tuned = facts.center_hz is not None and emission.center_hz is not None
    return (emission.center_hz or 0.0) - (facts.center_hz or 0.0) if is_tuned else emission.offset_hz


def clip_window(
    alert: Alert,
    emission: Emission | None,
    sample_rate_hz: float,
    most_samples: int = MOST_SAMPLES,
    reach_s: float = ONSET_KEPT_S,
) -> tuple[float, float]:
    """The stream time to show. It opens before the emission does, unless that began over `reach_s` before the alert."""
    length_s = _length_s(sample_rate_hz, most_samples)
    seen_s = min(emission.stop_s, alert.stream_s) if emission and emission.state == "end" else alert.stream_s
    is_new = emission is not None and seen_s - emission.start_s <= max((1 - _LEAD_SHARE) * length_s, reach_s)
    return _window(emission.start_s if emission and is_new else seen_s - _LEAD_SHARE * length_s, length_s)


def _length_s(sample_rate_hz: float, most_samples: int) -> float:
    return min(max(CLIP_S * sample_rate_hz, LEAST_SAMPLES), most_samples) / sample_rate_hz


def _window(onset_s: float, length_s: float) -> tuple[float, float]:
    return onset_s - _LEAD_SHARE * length_s, onset_s + (1 - _LEAD_SHARE) * length_s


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
        return (
            (self.stop - self.start) * (4 if sigmf_out.lossless_bits(self.info) else 8)
            + _METADATA_BYTES
            + annotations * _ANNOTATION_BYTES
        )

    def close(self) -> None:
        """Take the samples that have come so far, and no more."""
        self.segment = self.segment.excerpt(self.start, self.stop)
        self.stop = self.segment.stop

    def encode(self) -> tuple[bytes, bytes]:
        """The contents of the SigMF pair: samples, then metadata."""
        origin, count, bits = self.segment.facts, self.stop - self.start, sigmf_out.lossless_bits(self.info)
        # In pieces, since converting it whole would take four times its size.
        firsts = range(self.start, self.stop, _PIECE_SAMPLES)
        pieces = (self.segment.read(first, min(first + _PIECE_SAMPLES, self.stop)) for first in firsts)
        data = b"".join(sigmf_out.encode_samples(piece, bits) for piece in pieces)
        rate_hz, start_s = origin.sample_rate_hz, self.start_s

        def sample_at(stream_s: float) -> int:
            return min(max(round((stream_s - start_s) * rate_hz), 0), count - 1)

        def is_in_span(emission: Emission) -> bool:
            """During a scan, emissions of other tunings are on the air too."""
            return abs(offset_in(origin, emission)) <= rate_hz / 2

        annotations = [
            sigmf_out.emission_annotation(
                emission,
                sample_at(emission.start_s),
                sample_at(emission.stop_s) if emission.state == "end" else count,
                emission=emission.id,
                alert=self.alert.kind if emission.id == self.alert.emission else None,
            )
            for emission in [self.emissions[0], *filter(is_in_span, self.emissions[1:])][:_MOST_ANNOTATIONS]
        ]
        fields = {
            "core:datatype": sigmf_out.DATATYPES[bits],
            "core:sample_rate": rate_hz,
            "core:sha512": hashlib.sha512(data).hexdigest(),
            "core:description": self.alert.message,
            "bandwatch:clip_version": clips.VERSION,
            "bandwatch:start_s": start_s,
            **sigmf_out.receiver(self.info, origin),
            "bandwatch:alert": msgspec.to_builtins(self.alert),
            "bandwatch:trigger": msgspec.to_builtins(self.emissions[0]),
        }
        moment = moment_at(self.epoch_s, start_s)
        return data, sigmf_out.encode_metadata(fields, [sigmf_out.capture(0, origin.center_hz, moment)], annotations)


class Cutter:
    """Its history shares the engine's arrays. At high rates it reaches further back than the engine needs to.

    An alert can come seconds after its emission began. So as the start of an emission that is still on the air leaves
    the history, a clip's worth of samples around it is set aside.
    """

    def __init__(self, most_samples: int, info: StreamInfo) -> None:
        self._most_samples, self._info = most_samples, info
        self._history = IqHistory()
        self._before: Block | None = None
        self._filling: list[Cut] = []
        self._on_air: dict[int, Emission] = {}
        self._starts: list[tuple[float, int]] = []
        self._onsets: dict[int, Segment] = {}

    def add(self, block: Block) -> None:
        """What was there before this block is still long enough for the alerts that the block raises."""
        rate_hz = block.sample_rate_hz
        length_s = _length_s(rate_hz, self._most_samples)
        delay = min(1.2 * _ALERT_DELAY_S * rate_hz, max(_USUAL_HELD, _START_DELAY_S * rate_hz))
        wanted = min(max(2 * length_s * rate_hz, delay, _LEAST_HELD), _MOST_HELD)
        self._set_onsets_aside(block.start_s, block.start_s - wanted / rate_hz + _LEAD_SHARE * length_s)
        if not block.continues(self._before):
            self._history.begin(block)
        self._before = block.end()
        segment = self._history.segments[-1]
        segment.facts = replace(segment.facts, epoch_s=block.epoch_s)
        segment.hold(block.samples)
        self._history.advance(len(block.samples), int(wanted) + len(block.samples))
        self._close_full()

    def follow(self, emission: Emission) -> None:
        """Give it each message of each emission, an end after the alerts that it raises."""
        if emission.state == "end":
            self._on_air.pop(emission.id, None)
            self._onsets.pop(emission.id, None)
            return
        if emission.id not in self._on_air:
            heapq.heappush(self._starts, (emission.start_s, emission.id))
        self._on_air[emission.id] = emission

    def cut(self, alert: Alert, emission: Emission) -> Cut | None:
        """Begins a clip of the emission's start if that is held, or else of the alert. It spans no gap or retune."""
        seen_s = max((emission.start_s + emission.stop_s) / 2, emission.stop_s - _ALERT_DELAY_S / 2)
        if (latest := self._history.segment_at(seen_s)) is None:
            return None
        if segment := self._onsets.get(emission.id):
            start, stop = segment.start, segment.stop
        elif found := self._onset(emission):
            segment, start, stop = found
        else:
            segment, rate_hz = latest, latest.facts.sample_rate_hz
            start, stop = map(
                segment.index_at, clip_window(alert, emission, rate_hz, self._most_samples, _ALERT_DELAY_S)
            )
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

    def _onset(self, emission: Emission) -> tuple[Segment, int, int] | None:
        """Where a clip of its start lies in the history. None if that is gone, or a gap cuts it down to a scrap."""
        start_s = emission.start_s + _ROUNDING_S
        if (segment := self._history.segment_at(start_s)) is None:
            return None
        length_s = _length_s(segment.facts.sample_rate_hz, self._most_samples)
        start, stop = map(segment.index_at, _window(emission.start_s, length_s))
        begins = segment.index_at(start_s)
        is_scrap = segment is not self._history.segments[-1] and segment.stop - begins < (stop - begins) / 2
        return None if begins < segment.start or is_scrap else (segment, max(start, segment.start), stop)

    def _set_onsets_aside(self, now_s: float, leaving_s: float) -> None:
        """Where there is no room for all, those go first whose alert is overdue, and among them the weakest."""
        onsets, on_air = self._onsets, self._on_air
        is_due = bool(self._starts) and self._starts[0][0] < leaving_s
        while self._starts and self._starts[0][0] < leaving_s:
            if (emission := on_air.get(heapq.heappop(self._starts)[1])) and (found := self._onset(emission)):
                onsets[emission.id] = found[0].excerpt(*found[1:])
        young = [on_air[each] for each in onsets if now_s - on_air[each].start_s <= ONSET_KEPT_S]
        if is_due:
            young.sort(key=lambda each: (now_s - each.start_s > 2 * _ALERT_DELAY_S, -each.power_dbfs))
            del young[_MOST_ONSETS:]
            while len(young) > 1 and held_bytes(onsets[each.id] for each in young) > ONSET_BYTES:
                young.pop()
        self._onsets = {each.id: onsets[each.id] for each in young}

    def _close_full(self) -> None:
        for cut in self._filling.copy():
            if cut.segment is not self._history.segments[-1] or cut.segment.stop >= cut.stop:
                self.close(cut)


def held_bytes(segments: Iterable[Segment]) -> int:
    """Segments share arrays, and each array counts once."""
    return sum({id(array): array.nbytes for segment in segments for array in segment.arrays}.values())
