"""The emitters of a history."""

from dataclasses import replace
from typing import TYPE_CHECKING

from monitor.emitters.summary import Summary
from monitor.schema.messages import Emission
from monitor.store.records import Run, of_emission
from monitor.store.stored import Stored

if TYPE_CHECKING:
    from monitor.store import History, Query


def summarise_history(history: "History", query: "Query", last: int | None = None) -> Summary:
    """Of the emissions that the query selects, or the `last` of them, also if still on the air. In Unix time."""
    summary = Summary()
    for found in history.find_in_batches(replace(query, types=("emission", "on-air"), alert_kinds=()), last):
        if not isinstance(found, Stored):
            summary.add_batch(found, found.page.started_at[found.rows], found.page.stopped_at[found.rows])
        elif isinstance(emission := found.message(), Emission):
            summary.add(emission, found.run.started_at(emission), found.run.stopped_at(emission))
    return summary


def is_selected(emission: Emission, query: "Query") -> bool:
    """Whether the query's band, labels, protocols and emitters would select it if it were stored."""
    row = of_emission(Run("", "", "", 0.0, False), emission)
    band_hz, low_hz, high_hz = query.band_hz, row.low_hz, row.high_hz
    return (
        (not band_hz or (low_hz is not None and high_hz is not None and low_hz <= band_hz[1] and high_hz >= band_hz[0]))
        and (not query.labels or any(getattr(row, column) == label for column, label in query.label_columns()))
        and (not query.protocols or emission.protocol in query.protocols)
        and (not query.emitters or emission.emitter in query.emitters)
    )
