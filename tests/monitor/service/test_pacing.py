import pytest

from monitor.service.pacing import CATCH_UP_S, Pacer


class Clock:
    now_s = 1000.0

    def __call__(self):
        return self.now_s


@pytest.mark.parametrize("speed", [0.25, 1.0, 4.0])
def test_work_between_waits_does_not_make_the_replay_drift(speed):
    clock = Clock()
    pacer = Pacer(speed, clock)
    for step in range(100):
        clock.now_s += pacer.wait_s(5 + step * 0.1, 5.1 + step * 0.1) + 0.01
    assert clock.now_s - 1000 == pytest.approx(10 / speed + 0.01)


def test_a_long_hold_up_is_not_raced_through():
    clock = Clock()
    pacer = Pacer(1.0, clock)
    pacer.wait_s(0.0, 0.1)
    clock.now_s += 60
    hurried = [step for step in range(1, 600) if pacer.wait_s(step * 0.1, (step + 1) * 0.1) == 0]
    assert len(hurried) == pytest.approx(CATCH_UP_S / 0.1, abs=1)


def test_a_long_gap_in_a_recording_is_not_sat_through():
    pacer = Pacer(1.0, lambda: 0.0)
    assert pacer.wait_s(0.0, 0.5) == 0.5
    assert pacer.wait_s(7200.0, 7200.25) == 0.25
