"""Saves the passes that the waterfall holds, as rtl_power's CSV."""

import math
import threading
import time
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime, timedelta
from pathlib import Path

import numpy as np

from gui.state.panorama import Panorama
from gui.state.session import Session
from monitor.core.errors import InputError
from monitor.core.outputs import write_all_new
from monitor.scan import rtl_power
from monitor.schema.frames import unpack_trace

_LINE_BINS = 2048
_REST_S = 0.001


def export(session: Session, path: Path) -> None:
    """Written by a thread of its own, since a wide scan takes many seconds."""
    watch = session.watch
    if (panorama := watch.panorama) is None:
        return
    rows = watch.waterfall.history.means(panorama.traces.grid)
    if open_row := panorama.open_row():
        rows.append((open_row.start_s, open_row.mean))
    epoch = watch.epoch or datetime.now(UTC) - timedelta(seconds=watch.view.now_s)
    scale = watch.scale(rows[0][0] if rows else None)

    def paced() -> Iterator[bytes]:
        for line in lines(panorama, rows, epoch, scale.offset_db):
            yield line.encode()
            # Formatting holds the interpreter's lock, which the window needs hundreds of times in each frame.
            time.sleep(_REST_S)

    def write() -> None:
        try:
            write_all_new({path: paced()})
        except InputError as error:
            session.problem = str(error)
        else:
            session.notes.append(f"Saved {len(rows):,} sweeps, in {scale.unit}, as {path}.")

    session.notes.append(f"Saving {len(rows):,} sweeps…")
    threading.Thread(target=write, name="sweeps").start()


def lines(panorama: Panorama, rows: Iterable[tuple[float, bytes]], epoch: datetime, offset_db: float) -> Iterator[str]:
    """Each row's observed parts, in lines that begin at the same frequencies in every sweep."""
    to_power_db = 10 * math.log10(panorama.bin_hz) + offset_db
    for start_s, mean in rows:
        moment, levels_db = epoch + timedelta(seconds=start_s), unpack_trace(mean) + to_power_db
        for low_hz, high_hz in panorama.ranges_hz:
            low, high = ((edge_hz - panorama.low_hz) / panorama.bin_hz for edge_hz in (low_hz, high_hz))
            for first in range(math.floor(low), math.ceil(high), _LINE_BINS):
                part_db = levels_db[first : min(first + _LINE_BINS, math.ceil(high))]
                (turns,) = np.nonzero(np.diff(np.isfinite(part_db), prepend=False, append=False))
                for start, stop in turns.reshape(-1, 2):
                    at_hz = panorama.low_hz + (first + start) * panorama.bin_hz
                    yield rtl_power.row(moment, at_hz, panorama.bin_hz, 1, part_db[start:stop].tolist())
