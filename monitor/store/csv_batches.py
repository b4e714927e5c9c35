"""A batch of emissions as CSV lines. Their values are copied from the JSON, where they are already written out."""

from functools import lru_cache

import numpy as np

from models.core.arrays import Array
from models.dsp.compiled import compiled
from monitor.store.batches import Batch
from monitor.store.scanner import FIELDS, MAP_FIELDS, REAL_FIELDS

# In place of a field's column.
_NO_FIELD, _START_TIME = -1, -2
_AS_IT_IS, _FLOAT, _MAP = range(3)
_POINT, _ZERO, _UTC, _QUOTE, _COMMA, _COLON, _EQUALS, _SPACE = b'.0Z",:= '
_TIME_BYTES = len("2026-05-04T03:00:00.000000")


def lines(batch: Batch, cells: tuple[str | bytes, ...]) -> bytes:
    """`cells` make up a line. Each is a field's name, or bytes that are the same in every line."""
    scan, (fixed, plan) = batch.page.scan, _plan(cells)
    spans, times = scan.spans[batch.rows], np.empty((len(batch), 0), np.uint8)
    if batch.run.dated:
        # Rounded as `datetime.fromtimestamp` rounds.
        fraction, whole = np.modf(batch.page.started_at[batch.rows])
        moments = (whole.astype(np.int64) * 10**6 + np.rint(fraction * 1e6).astype(np.int64)).view("M8[us]")
        times = moments.astype(f"S{_TIME_BYTES}").view(np.uint8).reshape(len(batch), -1)
    json_bytes = scan.starts[batch.rows.stop] - scan.starts[batch.rows.start]
    out = np.empty(json_bytes + len(batch) * (len(fixed) + 2 * len(plan) + _TIME_BYTES), np.uint8)
    return out[: _write(scan.text, spans, times, fixed, plan, out)].tobytes()


@lru_cache(maxsize=64)
def _plan(cells: tuple[str | bytes, ...]) -> tuple[Array, Array]:
    """The fixed bytes, and for each field: where those before it stop, its column, and its form."""
    fixed, plan = b"", []
    for cell in cells:
        if isinstance(cell, bytes):
            fixed += cell
        else:
            form = _FLOAT if cell in REAL_FIELDS else _MAP if cell in MAP_FIELDS else _AS_IT_IS
            plan.append((len(fixed), _START_TIME if cell == "start_time" else FIELDS[cell], form))
    return np.frombuffer(fixed, np.uint8), np.array([*plan, (len(fixed), _NO_FIELD, _AS_IT_IS)], np.int64)


@compiled
def _write_map(text: Array, start: int, stop: int, out: Array, size: int) -> int:
    """`{"levels":4.0,"duty":0.5}` becomes `levels=4 duty=0.5`."""
    at = start + 1
    while at < stop - 1:
        byte = text[at]
        if byte == _POINT and text[at + 1] == _ZERO and (text[at + 2] == _COMMA or at + 3 == stop):
            at += 1
        elif byte != _QUOTE:
            out[size], size = _EQUALS if byte == _COLON else _SPACE if byte == _COMMA else byte, size + 1
        at += 1
    return size


@compiled
def _write(text: Array, spans: Array, times: Array, fixed: Array, plan: Array, out: Array) -> int:
    size = 0
    for row in range(len(spans)):
        done = 0
        for step in range(len(plan)):
            field = plan[step, 1]
            while done < plan[step, 0]:
                out[size], size, done = fixed[done], size + 1, done + 1
            if plan[step, 2] == _MAP:
                size = _write_map(text, spans[row, field, 0], spans[row, field, 1], out, size)
            elif field >= 0:
                start, stop = spans[row, field, 0], spans[row, field, 1]
                lacks_point, has_comma = plan[step, 2] == _FLOAT and stop > start, False
                for at in range(start, stop):
                    byte = text[np.uint64(at)]
                    out[np.uint64(size)], size = byte, size + 1
                    lacks_point &= byte != _POINT
                    has_comma |= byte == _COMMA
                if lacks_point:
                    out[size], out[size + 1], size = _POINT, _ZERO, size + 2
                if has_comma:
                    for at in range(size, size - (stop - start), -1):
                        out[at] = out[at - 1]
                    out[size - (stop - start)], out[size + 1], size = _QUOTE, _QUOTE, size + 2
            elif field == _START_TIME and times.shape[1]:
                for at in range(times.shape[1]):
                    out[size + at] = times[row, at]
                out[size + times.shape[1]], size = _UTC, size + times.shape[1] + 1
    return size
