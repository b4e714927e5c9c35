"""The emitters of a history."""

from dataclasses import replace
from typing import TYPE_CHECKING

from monitor.emitters.summary import Summary
from monitor.schema.messages import Emission
from monitor.store.stored import Stored

if TYPE_CHECKING:
    from monitor.store import History, Query


def summarise_history(history: "History", query: "Query") -> Summary:
    """Of the emissions that the query selects, also those still on the air. Times are Unix times."""
    summary = Summary()
    for found in history.find_in_batches(replace(query, types=("emission", "on-air"), alert_kinds=())):
        if not isinstance(found, Stored):
            summary.add_batch(found, found.page.started_at[found.rows], found.page.stopped_at[found.rows])
        elif isinstance(emission := found.message(), Emission):
            summary.add(emission, found.run.started_at(emission), found.run.stopped_at(emission))
    return summary
