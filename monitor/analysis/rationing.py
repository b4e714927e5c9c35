"""Which of the looks that are due get taken while a live run sheds load."""

from monitor.analysis.dossier import Dossier
from monitor.messages import SHEDDINGS, Shedding

_ONE_REPEAT_IN = 8
_FIRST_LOOK_EVERY_S = 0.25


class Ration:
    """
    Attributes:
        skipped_looks: Later looks at labelled emissions that were not taken.
        delayed_emissions: New ones that got their first look late, or ended without it.
    """

    def __init__(self) -> None:
        self.shedding: Shedding = "nothing"
        self.skipped_looks = self.delayed_emissions = 0
        self._most: Shedding = "nothing"
        self._next_first_look_s = 0.0

    def most_shed(self) -> Shedding:
        """Since the call before."""
        most, self._most = self._most, "nothing"
        return max(most, self.shedding, key=SHEDDINGS.index)

    def grant(self, due: list[Dossier], now_s: float) -> list[Dossier]:
        if self.shedding == "nothing":
            return due
        self._most = max(self._most, self.shedding, key=SHEDDINGS.index)
        new = [dossier for dossier in due if dossier.is_new]
        refused = [each for each in due if not each.is_new and (each.skipped_looks + 1) % _ONE_REPEAT_IN]
        self.skipped_looks += len(refused)
        for dossier in refused:
            dossier.skip()
        if self.shedding == "new" and new:
            if now_s >= self._next_first_look_s:
                # The strongest is the likeliest to be a jammer.
                new.remove(max(new, key=lambda dossier: dossier.track.level))
                self._next_first_look_s = now_s + _FIRST_LOOK_EVERY_S
            for dossier in new:
                self.delayed_emissions += not dossier.was_delayed
                dossier.was_delayed = True
            refused += new
        return [dossier for dossier in due if dossier not in refused]
