"""Stored emissions as arrays, for the readers that go through a whole history."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import msgspec
import numpy as np

from models.core.arrays import Array
from monitor.schema.messages import Emission
from monitor.store.records import LATEST_AT, Run
from monitor.store.scanner import Scan

_MEASURES = ("offset_hz", "center_hz", "bandwidth_hz", "power_dbfs", "snr_db")


class Page:
    """Rows of the history, each with its run's id and its scanned body.

    Attributes:
        is_plain: Whether the row is an ended emission that is sound, and that the scanner could read.
        started_at, stopped_at: As `Run` gives them for one emission.
    """

    def __init__(self, run_ids: Sequence[bytes], scan: Scan, run_of: Callable[[bytes], Run | None]) -> None:
        places = {run_id: place for place, run_id in enumerate(set(run_ids))}
        self._runs = [run_of(run_id) for run_id in places]
        self._run_places = np.fromiter(map(places.__getitem__, run_ids), np.intp, len(run_ids))
        self.scan = scan

        column = self.scan.column
        epoch_s = np.array([run.epoch_s if run else np.nan for run in self._runs], float)[self._run_places]
        is_dated = np.array([bool(run and run.dated) for run in self._runs])[self._run_places]
        sent_at, started_at = (np.where(is_dated, column(name) / 1e6, np.nan) for name in ("time", "start_time"))
        stream_s, stop_s = (np.where(self.scan.is_plain, column(name), np.nan) for name in ("stream_s", "stop_s"))
        sent_at, has_no_time = np.where(np.isnan(sent_at), epoch_s + stream_s, sent_at), np.isnan(started_at)
        self.started_at = np.where(has_no_time, epoch_s + column("start_s"), started_at)
        self.stopped_at = np.where(has_no_time, epoch_s + stop_s, np.maximum(sent_at - (stream_s - stop_s), started_at))
        times = np.stack((self.started_at, self.stopped_at))
        self.is_plain = self.scan.is_plain & ((times >= 0) & (times < LATEST_AT)).all(axis=0)

    @cached_property
    def measures(self) -> Array:
        """[row, 5]: `offset_hz`, `center_hz` or NaN, `bandwidth_hz`, `power_dbfs` and `snr_db`."""
        return np.stack([self.scan.column(name) for name in _MEASURES], axis=1)

    @cached_property
    def names(self) -> Array:
        """A number for each row. Rows with the same number have the same `label_of`, and all or none a `center_hz`."""
        label, group, merges = map(self.scan.digests, ("waveform.label", "group", "merges"))
        has_label = ~np.isnan(self.scan.column("waveform.label"))
        return (np.where(has_label, label, merges) * 1_000_003 + group) * 2 + np.isnan(self.measures[:, 1])

    def parts(self) -> Iterator["Batch | int"]:
        """In order: each stretch of plain rows of one run, and the place of each other row."""
        kinds = np.where(self.is_plain, self._run_places, -1)
        for start, stop in pairwise([0, *(np.flatnonzero(np.diff(kinds)) + 1).tolist(), len(kinds)]):
            if self.is_plain[start] and (run := self._runs[kinds[start]]):
                yield Batch(run, self, slice(start, stop))
            else:
                yield from range(start, stop)


@dataclass(frozen=True)
class Batch:
    """Ended emissions of one run that follow each other in the history. `rows` selects them in the page's arrays."""

    run: Run
    page: Page
    rows: slice

    def __len__(self) -> int:
        return int(self.rows.stop - self.rows.start)

    def emission(self, index: int) -> Emission:
        return msgspec.json.decode(self.page.scan.body(self.rows.start + index), type=Emission)
