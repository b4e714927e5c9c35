"""Decides what of one run is stored. It works on the engine's thread, and never touches the disk."""

import time
from collections import deque

from monitor.core.stream import Block, StreamInfo, Tuning
from monitor.detect.spectra import Spectra
from monitor.schema.messages import Alert, Emission, Message, Status
from monitor.store import records
from monitor.store.cutting import Cut, Cutter
from monitor.store.keeper import Store
from monitor.store.occupancy import LONGEST_PERIOD_S, Meter, outage
from monitor.store.portraits import LEAST_QUOTA_BYTES, EvidenceOf, Portraitist
from monitor.store.records import Occupancy, Record, Run

CLIP_KINDS = ("unknown", "jamming", "rule", "new-emitter")
_ENDED_REMEMBERED = 2000
# The end of an emission is published up to a quarter of a second after it.
_ANNOTATION_WAIT_S = 0.3
# Longer than any step, whose samples have come and are not yet analysed.
_SHORTEST_OUTAGE_S = 1.5


class Journal:
    """Give it each block before the engine gets it, and then the spectra and the messages that came of it."""

    def __init__(self, store: Store, opening: Status, info: StreamInfo, evidence: EvidenceOf) -> None:
        epoch_s = time.time() if info.epoch_s is None else info.epoch_s
        self._run = Run(opening.run, opening.sensor, info.name, epoch_s, info.epoch_s is not None)
        self._store = store
        self._meter = Meter(self._note_period)
        self._cutter = Cutter(store.clip_samples, info) if store.clip_samples else None
        self._portraitist = Portraitist(evidence) if store.history_quota >= LEAST_QUOTA_BYTES else None
        self._tuning = self._tuning_before = Tuning(info.sample_rate_hz, info.center_hz)
        # The Unix time up to which periods account for the run.
        self._accounted_at = epoch_s
        self._cuts: list[Cut] = []
        self._on_air: dict[int, Emission] = {}
        self._ended: deque[Emission] = deque(maxlen=_ENDED_REMEMBERED)
        self._alerted: dict[int, Emission] = {}
        self._noted_on_air_s = 0.0

    def take_block(self, block: Block) -> None:
        self._tuning_before, self._tuning = self._tuning, block.tuning
        if self._cutter and len(block.samples):
            self._cutter.add(block)

    def take_spectra(self, spectra: Spectra) -> None:
        self._meter.add(spectra)
        if spectra.epoch_s is not None:
            self._accounted_at = spectra.epoch_s + spectra.start_s + len(spectra.power) * spectra.row_s

    def take_messages(self, messages: list[Message], stream_s: float) -> bool:
        """True if any of them is being stored."""
        rows: list[Record] = []
        # An emission's end follows the alert that it raises, and says more about it than its start did.
        ends = {each.id: each for each in messages if isinstance(each, Emission) and each.state == "end"}
        is_over = False
        for message in messages:
            if isinstance(message, Emission):
                self._follow(message)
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
                    self._note_outage(message)
                    is_over |= message.state != "running"
        if rows:
            self._store.writer.put(rows)
        if is_over:
            self.flush()
        for cut in self._cuts.copy():
            if stream_s >= cut.stop_s + _ANNOTATION_WAIT_S:
                self._hand_over(cut)
        return bool(rows)

    def flush(self) -> None:
        """Stores what was waiting for more samples."""
        self._meter.flush()
        for cut in self._cuts.copy():
            self._hand_over(cut)

    def _follow(self, emission: Emission) -> None:
        if self._cutter:
            self._cutter.follow(emission)
        # The first block at a new gain ends the emissions of the old one.
        if self._portraitist and (portrait := self._portraitist.draw(emission, self._tuning_before.front_end)):
            self._store.writer.put([records.of_portrait(self._run, portrait)])

    def _note_alert(self, alert: Alert, ends: dict[int, Emission]) -> Record:
        emission = self._alerted.pop(alert.id, None)
        if alert.state == "raised" and alert.emission is not None:
            emission = ends.get(alert.emission) or self._latest(alert.emission)
            if emission:
                self._alerted[alert.id] = emission
                if alert.kind in CLIP_KINDS and self._cutter and (cut := self._cutter.cut(alert, emission)):
                    self._cuts.append(cut)
                if emission.state != "end":
                    self._store.writer.put([records.of_emission(self._run, emission)])
        return records.of_alert(self._run, alert, emission or self._tuning.span_hz)

    def _note_period(self, period: Occupancy) -> None:
        """A station can be on for weeks, and must be in a report before it ends."""
        writer, rows = self._store.writer, [records.of_occupancy(self._run, period)]
        if period.stop_s - self._noted_on_air_s >= min(LONGEST_PERIOD_S, period.stop_s / 4) and not writer.error:
            self._noted_on_air_s = period.stop_s
            rows += [records.of_emission(self._run, emission) for emission in self._on_air.values()]
        writer.put(rows)

    def _note_outage(self, status: Status) -> None:
        """Without this, a report could not tell that a run began or ended with its source away."""
        at = self._run.sent_at(status)
        is_first = self._accounted_at == self._run.epoch_s
        least_s = _SHORTEST_OUTAGE_S if is_first or status.state == "ended" else LONGEST_PERIOD_S
        if self._run.dated and at - self._accounted_at >= least_s:
            period = outage(self._tuning, status.stream_s, self._accounted_at, at)
            self._store.writer.put([records.of_occupancy(self._run, period)])
            self._accounted_at = at

    def _latest(self, emission_id: int) -> Emission | None:
        ended = (each for each in reversed(self._ended) if each.id == emission_id)
        return self._on_air.get(emission_id) or next(ended, None)

    def _hand_over(self, cut: Cut) -> None:
        assert self._cutter is not None
        self._cuts = [each for each in self._cuts if each is not cut]
        self._cutter.close(cut)
        start_s, stop_s = cut.start_s, cut.stop_s
        trigger = self._latest(cut.emissions[0].id) or cut.emissions[0]
        others = [*self._on_air.values(), *(each for each in self._ended if each.stop_s > start_s)]
        cut.emissions = [trigger, *(each for each in others if each.start_s < stop_s and each.id != trigger.id)]
        self._store.save_clip(cut)
