"""Following signals by quick visits alone: whether each is still on, and whether something has joined it."""

from monitor.scan.agenda import Agenda, Reason
from monitor.scan.roster import Roster, Told, power_in
from monitor.scan.survey import MEMORY_HALF_LIFE_S, Survey

_UPDATE_EVERY_S = 1.0
_HEARD_SHARE, _LEAST_SWELL = 0.25, 1.4
# As after parking elsewhere: nothing shows that a signal has stayed on.
_UNOBSERVED_S, _UNOBSERVED_PASSES = 60.0, 5


class Presence:
    def __init__(self, survey: Survey, roster: Roster, agenda: Agenda) -> None:
        self._survey, self._roster, self._agenda = survey, roster, agenda

    def hear(self, place: int, rows: int, now_s: float, elapsed_s: float) -> list[Told]:
        """Hold the signals of a hop against the quick visit that the survey has just taken."""
        roster, plan, told = self._roster, self._survey.plan, []
        low_hz, high_hz = plan.span_hz(place)
        for signal in roster.within((low_hz, high_hz)):
            width_hz, seen_hz = signal.sight.width_hz, (max(signal.band_hz[0], low_hz), min(signal.band_hz[1], high_hz))
            share = 1.0 if seen_hz == signal.band_hz else (seen_hz[1] - seen_hz[0]) / width_hz
            if share * width_hz < min(width_hz, plan.hop_hz) / 2:
                continue
            power, (excess, noise, swell) = share * signal.sight.power, self._survey.excess(seen_hz, rows)
            swell = max(swell, _LEAST_SWELL)
            # A signal that came later must not be kept alive by what lies under it.
            under = power_in(seen_hz, (each for each in roster.within(seen_hz) if each.start_s < signal.start_s))
            # One too weak for a quick visit is ended by long ones alone.
            is_plain = _HEARD_SHARE * power > noise
            if excess - under > (_HEARD_SHARE if is_plain else 0.5) * power:
                signal.hear(now_s)
            else:
                signal.misses += is_plain

            signal.ceiling = max(signal.ceiling * 0.5 ** (elapsed_s / MEMORY_HALF_LIFE_S), signal.sight.power)
            if (excess - under - noise) / share > swell * signal.ceiling and not roster.coverers(signal):
                signal.ceiling = (excess - under) / share
                self._agenda.want(signal.band_hz, Reason.THREAT, place=roster.place_of(signal))

            if not signal.is_absent(now_s):
                told += [roster.tell(signal, now_s)] if now_s - signal.told_s >= _UPDATE_EVERY_S else []
            elif excess < noise + swell * under:
                told.append(roster.end(signal, now_s))
            else:
                # It has faded, or something weaker has taken its place.
                self._agenda.want(signal.band_hz, Reason.DOUBT, place=roster.place_of(signal))
        return told

    def end_unobserved(self, now_s: float, revisit_s: float) -> list[Told]:
        since_s = now_s - max(_UNOBSERVED_S, _UNOBSERVED_PASSES * revisit_s)
        return [self._roster.end(each, now_s) for each in self._roster.signals.copy() if each.heard_s < since_s]
