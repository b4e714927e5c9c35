"""Which long visit a scan makes next, and how much of its time they may take."""

import math
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from enum import IntEnum

from monitor.capture.plan import Plan
from monitor.schema.scan import Band

# A snapshot needs about so many hertz-seconds. Harm to a voice takes half a second to prove.
_TIME_BANDWIDTH, _SHORTEST_S, _LONGEST_S, _PATIENT_S = 8000.0, 0.3, 0.6, 0.8
# However much there is to name, the sweep goes on after each long visit for this share of its length.
_SWEEP_SHARE = 0.25
_MOST_BANDS = 64
_FIRST_REST_S, _LONGEST_REST_S = 1.0, 300.0


class Reason(IntEnum):
    """For a long visit. The lowest goes first."""

    THREAT = 0
    """Something new on a known signal, or in a protected band."""
    RISE = 1
    NEW = 2
    FIRST = 3
    DOUBT = 4
    """An emission's label is not sure, or it may have ended."""
    ALERT = 5
    RETURNED = 6
    ROUTINE = 7


@dataclass
class _Budget:
    """A token bucket of seconds."""

    share: float
    most_s: float
    left_s: float = 0.0

    def earn(self, elapsed_s: float) -> None:
        self.left_s = min(self.left_s + self.share * elapsed_s, self.most_s)


@dataclass
class Want:
    """`settles` are the bands that another visit showed badly. This one's view of them is taken, however it is."""

    place: int
    reason: Reason
    duration_s: float
    settles: list[Band] = field(default_factory=list)


class Agenda:
    """Finding keeps most of the time once all is named: see docs/scanning.md for the shares."""

    def __init__(self, plan: Plan) -> None:
        self._plan = plan
        self._wants: dict[int, Want] = {}
        self._naming = _Budget(0.6, 5.0, 5.0)
        self._budgets = {
            Reason.ALERT: _Budget(0.3, 1.0),
            Reason.RETURNED: _Budget(0.15, 1.0, 1.0),
            Reason.ROUTINE: _Budget(0.03, _SHORTEST_S, -_SHORTEST_S),
        }
        self._visited_s: dict[int, float] = {}
        # For a place whose returning signals came to nothing: how long it rests, and until when.
        self._rests: dict[int, tuple[float, float]] = {}
        self._now_s: float | None = None
        self._rise_pass = -math.inf
        self._sweep_until_s = 0.0
        self._routines = 0

    def want(self, band_hz: Band, reason: Reason, *, place: int | None = None, settles: bool = False) -> None:
        """Without a `place`, one that is known or wanted already serves if it shows the band as well as any."""
        place = self._place_for(band_hz) if place is None else place
        if reason is Reason.RETURNED and (self._now_s or 0.0) < self._rests.get(place, (0.0, 0.0))[1]:
            return
        duration_s = min(max(_TIME_BANDWIDTH / max(band_hz[1] - band_hz[0], 1.0), _SHORTEST_S), _LONGEST_S)
        duration_s = _PATIENT_S if reason in (Reason.THREAT, Reason.RISE, Reason.DOUBT) else duration_s
        want = self._wants.setdefault(place, Want(place, reason, duration_s))
        want.reason, want.duration_s = min(want.reason, reason), max(want.duration_s, duration_s)
        if settles and len(want.settles) < _MOST_BANDS:
            want.settles.append(band_hz)

    def choose(self, now_s: float, pass_number: int, alerted: Collection[int], watched: Iterable[int]) -> Want | None:
        """The next visit, if there is time for one. It stays wanted until `begin`.

        Args:
            alerted: The places of standing alerts.
            watched: Those of known signals and protected bands, which get every second routine visit.
        """
        elapsed_s, self._now_s = now_s - (now_s if self._now_s is None else self._now_s), now_s
        for budget in (self._naming, *self._budgets.values()):
            budget.earn(elapsed_s)
        if alerted and self._budgets[Reason.ALERT].left_s > 0:
            self._want_stalest(alerted, Reason.ALERT, _LONGEST_S)
        if self._budgets[Reason.ROUTINE].left_s > 0 and not any(
            each.reason is Reason.ROUTINE for each in self._wants.values()
        ):
            self._routines += 1
            self._want_stalest((self._routines % 2 and set(watched)) or self._plan.places, Reason.ROUTINE, _SHORTEST_S)

        def is_due(want: Want) -> bool:
            if want.reason is Reason.RISE and pass_number < self._rise_pass + 2:
                # By then a whole pass has shown how far the rise reaches, so that it is one alert.
                return False
            is_urgent = want.reason <= Reason.RISE
            if now_s < self._sweep_until_s and not (is_urgent and self._naming.left_s > 0):
                return False
            overdraft_s = self._naming.most_s if is_urgent else 0.0
            return self._budgets.get(want.reason, self._naming).left_s > -overdraft_s

        return min(filter(is_due, self._wants.values()), key=lambda each: each.reason, default=None)

    def begin(self, place: int, now_s: float, pass_number: int) -> Want | None:
        """The visit that was asked for has come."""
        self._visited_s[place] = now_s
        if want := self._wants.pop(place, None):
            self._budgets.get(want.reason, self._naming).left_s -= want.duration_s
            self._rise_pass = pass_number if want.reason is Reason.RISE else self._rise_pass
        return want

    def end(self, want: Want, now_s: float, *, has_found: bool) -> None:
        """An image or a spur comes and goes with the tuning, and must not take a visit each time."""
        self._sweep_until_s = now_s + _SWEEP_SHARE * want.duration_s
        rest_s, _ = self._rests.pop(want.place, (_FIRST_REST_S / 2, 0.0))
        if not has_found:
            rest_s = min(rest_s * (2 if want.reason is Reason.RETURNED else 1), _LONGEST_REST_S)
            self._rests[want.place] = rest_s, now_s + rest_s

    def drop(self, place: int) -> None:
        """The radio will not go there."""
        self._wants.pop(place, None)
        self._visited_s[place] = self._now_s or 0.0

    def _want_stalest(self, places: Collection[int], reason: Reason, duration_s: float) -> None:
        place = min(places, key=lambda each: self._visited_s.get(each, -math.inf))
        want = self._wants.setdefault(place, Want(place, reason, duration_s))
        want.reason = min(want.reason, reason)

    def _place_for(self, band_hz: Band) -> int:
        plan, best = self._plan, self._plan.best_place(band_hz)
        view = plan.view(best, band_hz)
        known = (each for each in plan.places_near(band_hz) if each in self._visited_s or each in self._wants)
        return min(
            (each for each in known if plan.view(each, band_hz) == view),
            key=lambda each: abs(each - best),
            default=best,
        )
