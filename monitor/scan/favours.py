"""The places that a scan visits more often: those of protected bands, and of standing alerts."""

from monitor.capture.plan import Plan
from monitor.scan.signals import shared_hz
from monitor.schema.messages import OpenAlert
from monitor.schema.scan import Band

# An `unknown` alert stands for a minute of observed time, and a band can hold many. They get routine visits.
_URGENT = ("jamming", "floor-rise", "rule")


class Favours:
    """
    Attributes:
        places: For extra quick visits. There are none if all hops would have them.
        protected: The hops that hold some of a protected band.
        alerted: For long visits, without which an alert is neither renewed nor cleared.
    """

    def __init__(self, plan: Plan, reachable: range) -> None:
        self._plan, self._reachable = plan, reachable
        self.places: tuple[int, ...] = ()
        self.protected: list[int] = []
        self.alerted: set[int] = set()
        self._protected_hz: tuple[Band, ...] = ()
        self._alerts: tuple[OpenAlert, ...] | None = None

    def is_protected(self, band_hz: Band) -> bool:
        return any(shared_hz(band_hz, each) > 0 for each in self._protected_hz)

    def update(self, protected_hz: tuple[Band, ...], alerts: tuple[OpenAlert, ...]) -> bool:
        """Whether there was any news."""
        if (protected_hz, alerts) == (self._protected_hz, self._alerts):
            return False
        plan = self._plan
        if protected_hz != self._protected_hz:
            self._protected_hz = protected_hz
            self.protected = [place for place in plan.places if self.is_protected(plan.span_hz(place))]
        # An alert's offset is from the tuning that raised it, which is the one that knows its cause.
        raised = [
            (each.kind, plan.place_of(each.center_hz - each.offset_hz))
            for each in alerts
            if each.center_hz is not None and each.offset_hz is not None
        ]
        raised = [(kind, place) for kind, place in raised if place in self._reachable]
        self._alerts, self.alerted = alerts, {place for kind, place in raised if kind in _URGENT}
        places = {*self.protected, *(place for _, place in raised)}
        self.places = () if places.issuperset(plan.places) else tuple(sorted(places))
        return True
