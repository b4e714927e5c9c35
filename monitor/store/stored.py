"""A row of the history as it is read back. Whoever gets one can rely on it, since a damaged row gives none."""

import math
from dataclasses import dataclass
from typing import Any

import msgspec

from monitor.schema import messages
from monitor.schema.messages import Alert, Emission
from monitor.store.records import CHANNELS, LATEST_AT, Occupancy, Portrait, RecordType, Run

RUN_COLUMNS = "run, runs.sensor, source, epoch_s, dated"
COLUMNS = f"{RUN_COLUMNS}, type, CAST(body AS BLOB)"


@dataclass(frozen=True)
class Stored:
    """`body` is a message's JSON as it was published, or a period of occupancy or a portrait as MessagePack."""

    run: Run
    type: RecordType
    body: bytes
    content: Emission | Alert | Occupancy | Portrait

    @property
    def text(self) -> str:
        return self.body.decode()

    def message(self) -> Emission | Alert:
        assert isinstance(self.content, Emission | Alert)
        return self.content

    def occupancy(self) -> Occupancy:
        assert isinstance(self.content, Occupancy)
        return self.content


def parse(row: tuple[Any, ...]) -> Stored | None:
    """`row` has the `COLUMNS`. None if it is damaged."""
    return parse_body(run, *row[-2:]) if (run := parse_run(row[:-2])) else None


def parse_body(run: Run, record_type: RecordType, body: bytes) -> Stored | None:
    try:
        read = {"occupancy": _period, "portrait": _portrait}.get(record_type)
        content = read(run, body) if read else _message(run, record_type, body)
    except (msgspec.DecodeError, ValueError, TypeError, OverflowError, RecursionError):
        return None
    return None if content is None else Stored(run, record_type, body, content)


def parse_run(row: tuple[Any, ...]) -> Run | None:
    """`row` has the `RUN_COLUMNS`. None if it is damaged."""
    run_id, sensor, source, epoch_s, dated = row
    is_sound = isinstance(sensor, str) and isinstance(source, str) and are_dates(epoch_s)
    return Run(run_id, sensor, source, epoch_s, bool(dated)) if is_sound else None


def _message(run: Run, record_type: RecordType, body: bytes) -> Emission | Alert | None:
    # The decoder does not check the text of fields that it skips.
    body.decode()
    message = messages.decode(body)
    if isinstance(message, Alert) and record_type == "alert":
        return message if are_dates(run.sent_at(message)) else None
    if isinstance(message, Emission) and record_type != "alert":
        return message if are_dates(run.started_at(message), run.stopped_at(message)) else None
    return None


def _period(run: Run, body: bytes) -> Occupancy | None:
    period = msgspec.msgpack.decode(body, type=Occupancy)
    channels, epoch_s = CHANNELS if period.observed_s else 0, run.epoch_of(period)
    is_sound = (
        (len(period.busy), len(period.level)) == (2 * channels, channels)
        and 0 <= period.observed_s < math.inf
        and -math.inf < period.low_hz < period.high_hz < math.inf
        and are_dates(epoch_s + period.start_s, epoch_s + period.stop_s)
    )
    return period if is_sound else None


def _portrait(run: Run, body: bytes) -> Portrait | None:
    portrait = msgspec.msgpack.decode(body, type=Portrait)
    return portrait if are_dates(run.started_at(portrait.emission)) else None


def are_dates(*moments_at: object) -> bool:
    """Whether each is a Unix time from the year 2 to 9998."""
    return all(isinstance(at, float | int) and -62_104_060_800 < at < LATEST_AT for at in moments_at)
