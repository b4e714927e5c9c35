"""Stored messages as CSV."""

import csv
import io
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from functools import lru_cache
from typing import TYPE_CHECKING

import msgspec

from monitor.schema.messages import Alert, Emission
from monitor.store.records import Run
from monitor.store.stored import Stored

if TYPE_CHECKING:
    from monitor.store.batches import Batch

_SHARED = ("sensor", "run", "seq", "time", "stream_s", "id", "state")
_MEASURES = ("start_s", "stop_s", "offset_hz", "center_hz", "bandwidth_hz", "power_dbfs", "snr_db", "group")
_VERDICTS = {
    f"{recogniser}_{field}".removesuffix("_label"): (recogniser, field)
    for recogniser in ("waveform", "jamming")
    for field in ("label", "confidence", "novelty")
}
_OF_ALERTS = ("kind", "emission", "message")
_IDENTITY = ("emitter", "protocol", "protocol_evidence", "station", "parameters")
# A new column goes last, for the scripts that count them.
COLUMNS = (
    "type",
    *_SHARED,
    "start_time",
    *_MEASURES,
    *_VERDICTS,
    *_OF_ALERTS,
    "source",
    "label",
    "power_dbm",
    *_IDENTITY,
)


def as_csv(found: Iterable["Stored | Batch"]) -> Iterator[bytes]:
    """The heading and the lines in UTF-8, some at a time."""
    yield _line(COLUMNS)
    for each in found:
        if isinstance(each, Stored):
            yield _line(_row(each.run, each.message()))
        else:
            from monitor.store.csv_batches import lines

            yield lines(each, _batch_cells(each.run.source))


def _row(run: Run, message: Emission | Alert) -> list[object]:
    cells: dict[str, object] = {name: getattr(message, name, None) for name in COLUMNS}
    cells |= {"type": "alert" if isinstance(message, Alert) else "emission", "source": run.source}
    if isinstance(message, Emission):
        cells |= {column: getattr(getattr(message, of), field, None) for column, (of, field) in _VERDICTS.items()}
        started = datetime.fromtimestamp(run.started_at(message), UTC)
        cells["start_time"] = f"{started:%Y-%m-%dT%H:%M:%S.%fZ}" if run.dated else None
        cells["parameters"] = " ".join(f"{name}={_number(value)}" for name, value in message.parameters.items())
    return [_inert(cells[column]) for column in COLUMNS]


@lru_cache(maxsize=64)
def _batch_cells(source: str) -> tuple[str | bytes, ...]:
    """The line of an ended emission, as `csv_batches.lines` takes it."""
    cells: dict[str, str | bytes] = {name: name for name in Emission.__struct_fields__}
    cells |= {column: ".".join(path) for column, path in _VERDICTS.items()}
    cells |= {"type": b"emission", "state": b"end", "source": _line([_inert(source), ""]).removesuffix(b",\r\n")}
    return (*[part for column in COLUMNS for part in (b",", cells.get(column, b""))][1:], b"\r\n")


def _number(value: float) -> str:
    """As in the JSON, from which a batch copies it."""
    return msgspec.json.encode(value).decode().removesuffix(".0")


def _line(cells: Iterable[object]) -> bytes:
    csv.writer(text := io.StringIO()).writerow(cells)
    return text.getvalue().encode()


def _inert(cell: object) -> object:
    """A spreadsheet runs text that begins like a formula, unless an apostrophe comes first."""
    return f"'{cell}" if isinstance(cell, str) and cell.lstrip().startswith(("=", "+", "-", "@")) else cell
