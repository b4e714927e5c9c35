"""Raising, renewing and clearing, with no recognisers."""

import pytest

from monitor.alerts.standing import Alerts
from monitor.alerts.threats import Threat
from monitor.classify.report import Reception
from monitor.core.stream import Tuning

HERE, AWAY = Tuning(1e6, 100e6), Tuning(1e6, 900e6)
JAMMER = Threat("jamming", "A jammer.", (100.1e6, 100.2e6))
RISE = Threat("floor-rise", "The floor rose.")


class Watch:
    def __init__(self):
        self.alerts, self.stream_s = Alerts(), 0.0

    def observe(self, seconds, threat=None, tuning=HERE, floor=None, clipped_share=0.0):
        changes = []
        for _ in range(round(seconds / 0.1)):
            self.stream_s += 0.1
            self.alerts.observe(Reception(tuning, self.stream_s, None, 0.1, None, 0.0, clipped_share))
            changes += self.alerts.see(threat, emission=round(self.stream_s * 10)) if threat else []
            changes += self.alerts.step(floor)
        return [(change.alert.kind, change.state) for change in changes]


def test_a_cause_that_lasts_raises_once_and_clears_ten_seconds_after_it_stops():
    watch = Watch()
    assert watch.observe(30, JAMMER) == [("jamming", "raised")]
    assert (watch.observe(9.8), watch.observe(0.4)) == ([], [("jamming", "cleared")])


def test_an_outage_does_not_count_towards_clearing():
    watch = Watch()
    watch.observe(1, JAMMER)
    watch.stream_s += 3600
    assert (watch.observe(9.8), watch.observe(0.4)) == ([], [("jamming", "cleared")])


@pytest.mark.parametrize(("cause", "kind"), [({"threat": JAMMER}, "jamming"), ({"floor": RISE}, "floor-rise")])
def test_time_at_another_frequency_does_not_count_either(cause, kind):
    watch = Watch()
    watch.observe(1, **cause)
    assert (watch.observe(100, tuning=AWAY), watch.observe(10.2)) == ([], [(kind, "cleared")])


def test_a_rise_of_the_floor_elsewhere_gets_its_own_alert():
    watch = Watch()
    assert watch.observe(1, floor=RISE) == watch.observe(1, floor=RISE, tuning=AWAY) == [("floor-rise", "raised")]


def test_an_overload_is_the_receivers_and_clears_wherever_it_is_tuned():
    watch = Watch()
    assert watch.observe(1, clipped_share=0.01) == [("overload", "raised")]
    assert watch.observe(10.2, tuning=AWAY) == [("overload", "cleared")]


def test_a_cause_that_comes_back_stands_for_three_times_its_pause():
    watch = Watch()
    for seconds, threat in ((1, JAMMER), (20, None), (1, JAMMER)):
        watch.observe(seconds, threat)
    assert (watch.observe(59), watch.observe(3)) == ([], [("jamming", "cleared")])
