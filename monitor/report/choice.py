"""What a report is about: the band, labels, protocols and emitters of a query."""

from monitor.core.units import format_hz
from monitor.emitters import Emitter
from monitor.schema.messages import Alert, Emission
from monitor.store import Query, records
from monitor.store.export import label_of
from monitor.store.records import Record, Run

# They put every measurement in doubt, whatever was chosen.
_RECEIVER_KINDS = ("overload", "overrun", "source")


def has_names(query: Query) -> bool:
    return bool(query.labels or query.protocols or query.emitters)


def is_narrowed(query: Query) -> bool:
    return query.band_hz is not None or has_names(query)


def choice_words(query: Query) -> str:
    """Empty where nothing is chosen."""
    band = query.band_hz and " to ".join(dict.fromkeys(map(format_hz, query.band_hz)))
    named = (("label ", query.labels), ("protocol ", query.protocols), ("", query.emitters))
    return ", ".join(filter(None, [band, *(what + " or ".join(names) for what, names in named if names)]))


def chooses_emission(query: Query, run: Run, emission: Emission) -> bool:
    return not is_narrowed(query) or _chooses(query, records.of_emission(run, emission))


def chooses_alert(query: Query, run: Run, alert: Alert, emission: Emission | None) -> bool:
    """Give the last message of its emission, whose emitter and protocol may not have been known at the alert."""
    if not is_narrowed(query) or alert.kind in _RECEIVER_KINDS:
        return True
    return _chooses(query, records.of_alert(run, alert, emission))


def overlaps(query: Query, low_hz: float | None, high_hz: float | None) -> bool:
    """None is a band at an unknown tuning."""
    if query.band_hz is None:
        return True
    return low_hz is not None and high_hz is not None and high_hz >= query.band_hz[0] and low_hz <= query.band_hz[1]


def is_of(emission: Emission, emitter: Emitter) -> bool:
    """One that names no emitter, as in a history of 0.2.1, goes by its label and place."""
    if emission.emitter == emitter.id or (emission.run, emission.id) == (emitter.latest.run, emitter.latest.id):
        return True
    apart_hz = abs((emission.offset_hz if emission.center_hz is None else emission.center_hz) - emitter.frequency_hz)
    is_there = apart_hz <= min(emission.bandwidth_hz, emitter.bandwidth_hz) / 2
    return emission.emitter is None and is_there and label_of(emission) == emitter.label


def _chooses(query: Query, record: Record) -> bool:
    """As the history's search does."""
    return (
        overlaps(query, record.low_hz, record.high_hz)
        and (not query.labels or any(getattr(record, column) == label for column, label in query.label_columns()))
        and (not query.protocols or record.protocol in query.protocols)
        and (not query.emitters or record.emitter in query.emitters)
    )
