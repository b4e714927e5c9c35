"""Decides what of one run is stored. It works on the engine's thread, and never touches the disk."""

import re
import time
from collections import deque
from collections.abc import Callable
from typing import Any

from monitor.core.stream import Block, StreamInfo
from monitor.detect.spectra import Spectra
from monitor.schema.messages import Alert, Emission, Message, Status
from monitor.schema.options import RadioState, SourceOptions
from monitor.store import records
from monitor.store.keeper import Store
from monitor.store.occupancy import LONGEST_PERIOD_S, Meter
from monitor.store.records import Band, Occupancy, Record, Run
from monitor.store.tape import Cut, Stretch, Tape

CLIP_KINDS = ("unknown", "jamming")
_ENDED_REMEMBERED = 2000
# The end of an emission is published up to a quarter of a second after it.
_ANNOTATION_WAIT_S = 0.3
_SETTINGS = ("gain", "stage_gains_db", "antenna", "bandwidth_hz", "ppm")
_FITS_16_BITS = re.compile(r"c[usi](8|16)(_[lb]e)?")


class Journal:
    """Give it each block before the engine gets it, and then the spectra and the messages that came of it."""

    def __init__(
        self, store: Store, opening: Status, info: StreamInfo, tuning: Callable[[], RadioState | SourceOptions | None]
    ) -> None:
        epoch_s = info.start_time.timestamp() if info.start_time else time.time()
        self._run = Run(opening.run, opening.sensor, info.name, epoch_s, info.start_time is not None)
        self._store, self._info, self._tuning = store, info, tuning
        self._meter = Meter(self._note_period)
        self._tape = Tape(store.clip_samples, info.start_time) if store.clip_samples else None
        self._cuts: list[Cut] = []
        self._span_hz: Band | None = None
        self._on_air: dict[int, Emission] = {}
        self._ended: deque[Emission] = deque(maxlen=_ENDED_REMEMBERED)
        self._alerted: dict[int, Emission] = {}
        self._noted_on_air_s = 0.0

    def take_block(self, block: Block) -> None:
        self._meter.one_sided = block.one_sided
        if (tape := self._tape) is None or not len(block.samples):
            return
        stretch = tape.stretch if tape.stretch and tape.continues(block) else self._stretch(block)
        tape.add(stretch, block)
        for cut in self._cuts:
            if cut.stretch is stretch and block.start_s < cut.stop_s:
                cut.blocks.append(block)

    def take_spectra(self, spectra: Spectra) -> None:
        self._meter.add(spectra)

    def take_messages(self, messages: list[Message], stream_s: float) -> bool:
        """True if any of them is being stored."""
        rows: list[Record] = []
        # An emission's end follows the alert that it raises, and says more about it than its start did.
        ends = {each.id: each for each in messages if isinstance(each, Emission) and each.state == "end"}
        is_over = False
        for message in messages:
            match message:
                case Emission(state="end"):
                    self._on_air.pop(message.id, None)
                    self._ended.append(message)
                    rows.append(records.of_emission(self._run, message))
                case Emission():
                    self._on_air[message.id] = message
                case Alert():
                    rows.append(self._note_alert(message, ends))
                    is_over |= message.kind == "source" and message.state == "raised"
                case Status():
                    center_hz, half_hz = message.center_hz, message.sample_rate_hz / 2
                    self._span_hz = None if center_hz is None else (center_hz - half_hz, center_hz + half_hz)
                    is_over |= message.state != "running"
        if rows:
            self._store.writer.put(rows)
        if is_over:
            self.flush()
        for cut in self._cuts.copy():
            if stream_s >= cut.stop_s + _ANNOTATION_WAIT_S or (self._tape and cut.stretch is not self._tape.stretch):
                self._hand_over(cut)
        return bool(rows)

    def flush(self) -> None:
        """Stores what was waiting for more samples."""
        self._meter.flush()
        for cut in self._cuts.copy():
            self._hand_over(cut)

    def _note_alert(self, alert: Alert, ends: dict[int, Emission]) -> Record:
        emission = self._alerted.pop(alert.id, None)
        if alert.state == "raised" and alert.emission is not None:
            emission = ends.get(alert.emission) or self._latest(alert.emission)
            if emission:
                self._alerted[alert.id] = emission
                if alert.kind in CLIP_KINDS and self._tape and (cut := self._tape.cut(alert, emission)):
                    self._cuts.append(cut)
                if emission.state != "end":
                    self._store.writer.put([records.of_emission(self._run, emission)])
        return records.of_alert(self._run, alert, emission or self._span_hz)

    def _note_period(self, period: Occupancy) -> None:
        """A station can be on for weeks, and must be in a report before it ends."""
        writer, rows = self._store.writer, [records.of_occupancy(self._run, period)]
        if period.stop_s - self._noted_on_air_s >= min(LONGEST_PERIOD_S, period.stop_s / 4) and not writer.error:
            self._noted_on_air_s = period.stop_s
            rows += [records.of_emission(self._run, emission) for emission in self._on_air.values()]
        writer.put(rows)

    def _latest(self, emission_id: int) -> Emission | None:
        ended = (each for each in reversed(self._ended) if each.id == emission_id)
        return self._on_air.get(emission_id) or next(ended, None)

    def _hand_over(self, cut: Cut) -> None:
        self._cuts = [each for each in self._cuts if each is not cut]
        start_s, stop_s = max(cut.start_s, cut.blocks[0].start_s), min(cut.stop_s, cut.blocks[-1].stop_s)
        trigger = self._latest(cut.emissions[0].id) or cut.emissions[0]
        others = [*self._on_air.values(), *(each for each in self._ended if each.stop_s > start_s)]
        cut.emissions = [trigger, *(each for each in others if each.start_s < stop_s and each.id != trigger.id)]
        self._store.save_clip(cut)

    def _stretch(self, block: Block) -> Stretch:
        tuning, info = self._tuning(), self._info
        receiver: dict[str, Any] = {
            "source": info.name,
            "format": info.format,
            "sample_rate_hz": block.sample_rate_hz,
            "center_hz": block.center_hz,
        }
        receiver |= {name: value for name in _SETTINGS if (value := getattr(tuning, name, None)) not in (None, {})}
        return Stretch(receiver, 16 if _FITS_16_BITS.fullmatch(info.format) else None)
