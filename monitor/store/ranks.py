"""The order in which the quotas remove records and clips."""

from enum import IntEnum


class Rank(IntEnum):
    """The lowest goes first, and within a rank the oldest. The history stores these numbers.

    An emission and all alerts about it share the highest rank among them.
    """

    ROUTINE = 0
    ALERT = 1
    JAMMING = 2


def rank_of(alert_kind: str | None) -> Rank:
    """Every kind of alert but `jamming` ranks with `unknown`. None is a record that is no alert."""
    if alert_kind is None:
        return Rank.ROUTINE
    return Rank.JAMMING if alert_kind == "jamming" else Rank.ALERT
