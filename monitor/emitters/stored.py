"""The emitters of a history."""

import time
from dataclasses import replace
from typing import TYPE_CHECKING

import msgspec

from monitor.emitters.summary import Summary
from monitor.schema.messages import Emission
from monitor.store.stored import Stored

if TYPE_CHECKING:
    from monitor.store import History, Query

# An emission that was left open for longer is that of a sensor that was killed.
_LONGEST_UNHEARD_S = 600.0


def summarise_history(history: "History", query: "Query", last: int | None = None) -> Summary:
    """Of the emissions that the query selects, or the `last` of them, also if still on the air. In Unix time."""
    summary = Summary()
    for found in history.find_in_batches(replace(query, types=("emission", "on-air"), alert_kinds=()), last):
        if not isinstance(found, Stored):
            summary.add_batch(found, found.page.started_at[found.rows], found.page.stopped_at[found.rows])
        elif isinstance(emission := found.message(), Emission):
            if (stopped_at := found.run.stopped_at(emission)) < time.time() - _LONGEST_UNHEARD_S:
                emission = msgspec.structs.replace(emission, state="end")
            summary.add(emission, found.run.started_at(emission), stopped_at)
    return summary
