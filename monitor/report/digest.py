"""What a report says, gathered from the history or from a recording as the messages pass."""

import math
from collections import Counter, deque
from dataclasses import dataclass, field
from typing import Any

import msgspec
import numpy as np

from models.core.arrays import Array
from monitor.emitters import Emitter, Summary
from monitor.report import choice
from monitor.report.grid import COLUMNS, Grid
from monitor.schema.frames import Picture
from monitor.schema.messages import Alert, Emission
from monitor.store import Query
from monitor.store.batches import Batch
from monitor.store.ranks import Rank, rank_of
from monitor.store.records import Occupancy, Portrait, Run

MOST_ALERTS = 500
MOST_PICTURES = 60
MOST_PROFILES = 40

# While gathering. To make room, the one observed for the least time goes.
_MOST_SECTIONS, _MOST_TUNINGS = 60, 512
# Of all the tunings of a section. The more hops a scan has, the coarser is the time of each.
_MOST_COLUMNS = 24 * COLUMNS


@dataclass
class Section:
    """One source on one sensor. Its times are Unix times or, for a recording with no date, those of its stream.

    `portraits` are by the ids of `profiled`, the emitters that the page describes in full.
    """

    run: Run
    emitters: Summary = field(default_factory=Summary)
    profiled: list[Emitter] | None = None
    portraits: dict[str, tuple[Run, Portrait]] = field(default_factory=dict)
    grids: dict[tuple[float, float, bool, float | None], Grid] = field(default_factory=dict)
    observed_s: float = 0.0
    left_out: int = 0


@dataclass
class Incident:
    """An alert from its raising to its clearing, with its evidence or a `note` on why there is none.

    `clip` is the name of a file, and the SHA-512 of its samples.
    """

    run: Run
    alert: Alert
    cleared: Alert | None = None
    emission: Emission | None = None
    picture: Picture | None = None
    clip: tuple[str, str] | None = None
    note: str = ""


class Digest:
    """`incidents` are the latest alerts of the highest ranks, oldest first. The totals leave nothing out.

    Attributes:
        caveats: What the history lacks, as sentences. None for a recording.
    """

    def __init__(self, query: Query) -> None:
        """Give it only what the query chooses."""
        self.query = query
        self.since_s = -math.inf if query.since_s is None else query.since_s
        self.until_s = math.inf if query.until_s is None else query.until_s
        self.sections: dict[tuple[str, str, str | None], Section] = {}
        self.incidents: dict[tuple[str, int], Incident] = {}
        self._by_rank: dict[Rank, deque[tuple[str, int]]] = {rank: deque() for rank in Rank}
        self.kinds: Counter[str] = Counter()
        self.emissions = self.left_out = 0
        self.observed_s = 0.0
        self.caveats: list[str] | None = None

    def add_emission(self, run: Run, emission: Emission) -> None:
        self.emissions += 1
        if emission.emitter is None:
            # No later message will name it, and a summary leaves out an open emission until one does.
            emission = msgspec.structs.replace(emission, state="end")
        self._section(run).emitters.add(
            emission, *self._within(run, run.started_at(emission), run.stopped_at(emission))
        )

    def add_batch(self, batch: Batch) -> None:
        self.emissions += len(batch)
        times = self._within(batch.run, batch.page.started_at[batch.rows], batch.page.stopped_at[batch.rows])
        self._section(batch.run).emitters.add_batch(batch, *times)

    def add_occupancy(self, run: Run, period: Occupancy) -> None:
        section, tuning = self._section(run), (period.low_hz, period.high_hz, period.tuned, period.dbm_offset_db)
        grid = section.grids.get(tuning) or Grid(period)
        grid.columns = min(COLUMNS, _MOST_COLUMNS // (len(section.grids) + 1))
        before_s = grid.observed_s
        shift_s, since_s, until_s = self._axis(run)
        grid.add(period, run.epoch_of(period) - shift_s, since_s, until_s)
        section.observed_s += grid.observed_s - before_s
        self.observed_s += grid.observed_s - before_s
        if grid.observed_s:
            section.emitters.observe(grid.start_s, grid.stop_s)
        if grid.stop_s > grid.start_s and tuning not in section.grids:
            if len(section.grids) >= _MOST_TUNINGS:
                del section.grids[min(section.grids, key=lambda each: section.grids[each].observed_s)]
                section.left_out += 1
            section.grids[tuning] = grid

    def add_portrait(self, run: Run, portrait: Portrait) -> None:
        """After the last emission. An emitter gets its clearest of the period, or else one from before."""

        def merit(run: Run, portrait: Portrait) -> tuple[bool, float]:
            return run.stopped_at(portrait.emission) >= self.since_s, portrait.emission.snr_db

        if (section := self.section_of(run)) is None:
            return
        if section.profiled is None:
            section.profiled = self.profiled(section)
        for emitter in section.profiled:
            before = section.portraits.get(emitter.id)
            if choice.is_of(portrait.emission, emitter) and (not before or merit(run, portrait) > merit(*before)):
                section.portraits[emitter.id] = (run, portrait)

    def section_of(self, run: Run) -> Section | None:
        return self.sections.get(_key(run))

    def profiled(self, section: Section) -> list[Emitter]:
        """The emitters to describe in full: none, unless some were chosen."""
        if not choice.is_narrowed(self.query):
            return []
        heard = sum(bool(each.emitters) for each in self.sections.values())
        return section.emitters.foremost(max(MOST_PROFILES // max(heard, 1), 1))

    def add_incident(self, incident: Incident) -> None:
        self.kinds[incident.alert.kind] += 1
        if (key := (incident.run.id, incident.alert.id)) not in self.incidents:
            self._by_rank[rank_of(incident.alert.kind)].append(key)
        self.incidents[key] = incident
        if len(self.incidents) > MOST_ALERTS:
            del self.incidents[next(filter(None, self._by_rank.values())).popleft()]

    def _within(self, run: Run, started_at: float | Array, stopped_at: float | Array) -> tuple[Any, Any]:
        """The start and the stop of the part that lies in the period, on the axis of the run's section."""
        shift_s, since_s, until_s = self._axis(run)
        start_s = np.maximum(started_at - shift_s, since_s)
        return start_s, np.maximum(start_s, np.minimum(stopped_at - shift_s, until_s))

    def _axis(self, run: Run) -> tuple[float, float, float]:
        """What to take from a Unix time to put it on the axis of the run's section, and the period's ends there."""
        shift_s = 0.0 if run.dated else run.epoch_s
        return shift_s, self.since_s - shift_s, self.until_s - shift_s

    def _section(self, run: Run) -> Section:
        if (key := _key(run)) not in self.sections:
            if len(self.sections) >= _MOST_SECTIONS:
                del self.sections[min(self.sections, key=lambda each: self.sections[each].observed_s)]
                self.left_out += 1
            self.sections[key] = Section(run)
        return self.sections[key]


def _key(run: Run) -> tuple[str, str, str | None]:
    return run.sensor, run.source, None if run.dated else run.id
