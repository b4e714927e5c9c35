"""Which of the snapshots that are due get taken while a live run sheds load."""

from collections.abc import Iterable

from monitor.classify.emission_state import EmissionState
from monitor.schema.messages import SHEDDINGS, Shedding
from monitor.track.report import TrackReport

_ONE_REPEAT_IN = 8
_FIRST_SNAPSHOT_EVERY_S = 0.25


def _lies_on(new: TrackReport, others: list[TrackReport]) -> bool:
    return any(min(new.band[1], each.band[1]) > max(new.band[0], each.band[0]) for each in others)


class LoadShedder:
    """
    Attributes:
        skipped_looks: Later snapshots at labelled emissions that were not taken.
        delayed_emissions: New ones that got their first snapshot late, or ended without it.
        is_overrun: The latest step left a new one without its snapshot.
    """

    def __init__(self) -> None:
        self.shedding: Shedding = "nothing"
        self.skipped_looks = self.delayed_emissions = 0
        self.is_overrun = False
        self._most: Shedding = "nothing"
        self._next_first_snapshot_s = 0.0

    def most_shed(self) -> Shedding:
        """Since the call before."""
        most, self._most = self._most, "nothing"
        return max(most, self.shedding, key=SHEDDINGS.index)

    def grant(self, due: list[EmissionState], everyone: Iterable[EmissionState], now_s: float) -> list[EmissionState]:
        self.is_overrun = False
        if self.shedding == "nothing":
            return due
        self._most = max(self._most, self.shedding, key=SHEDDINGS.index)
        new = [state for state in due if state.is_new]
        refused = [each for each in due if not each.is_new and (each.skipped_looks + 1) % _ONE_REPEAT_IN]
        self.skipped_looks += len(refused)
        for state in refused:
            state.skip()
        if self.shedding == "new" and new:
            if now_s >= self._next_first_snapshot_s:
                # One that lands on a used channel is the likeliest to be a jammer, and then the strongest.
                used = [state.track for state in everyone if not state.is_new]
                new.remove(max(new, key=lambda state: (_lies_on(state.track, used), state.track.level)))
                self._next_first_snapshot_s = now_s + _FIRST_SNAPSHOT_EVERY_S
            for state in new:
                self.delayed_emissions += not state.was_delayed
                state.was_delayed = True
            refused += new
            self.is_overrun = bool(new)
        return [state for state in due if state not in refused]
