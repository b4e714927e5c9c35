"""A live stream's times, against a simulated system clock. They are promised to within 0.2 s."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest

from monitor.core.stream import Tuning
from monitor.formats.samples import parse_format
from monitor.sources import clock as clock_module
from monitor.sources.assembler import Assembler
from monitor.sources.clock import StreamClock

RATE_HZ, BOOT_AT = 100.0, 1_800_000_000.0


class Radio:
    """Each sample holds the monotonic time at which it was truly taken, so a block tells its own error."""

    def __init__(self, monkeypatch, ppm=0.0, is_real_time=True):
        self.now_s, self.offset_s, self.period_s = 0.0, BOOT_AT, 1 / RATE_HZ / (1 + ppm * 1e-6)
        self.blocks, self.errors_s, self.rng = [], [], np.random.default_rng(0)
        fake = SimpleNamespace(monotonic=lambda: self.now_s, time=lambda: self.now_s + self.offset_s)
        monkeypatch.setattr(clock_module, "time", fake)
        self.clock = StreamClock(
            Assembler(parse_format("cf32"), Tuning(RATE_HZ, None), 1000), is_real_time=is_real_time
        )
        self.taken_s = 0.0

    def deliver(self, seconds, read_s=0.04, jitter_s=0.02, not_before_s=0.0):
        count = round(read_s * RATE_HZ)
        for _ in range(round(seconds / read_s)):
            times_s = self.taken_s + self.period_s * np.arange(count)
            self.taken_s += self.period_s * count
            self.now_s = max(self.now_s, not_before_s, self.taken_s + self.rng.uniform(0, jitter_s))
            data = (times_s // 1000 + 1j * (times_s % 1000)).astype("<c8").tobytes()
            for block in self.clock.add(data, self.now_s):
                true_s = 1000 * float(block.samples[0].real) + float(block.samples[0].imag) + self.offset_s
                self.errors_s.append(abs(block.epoch_s + block.start_s - true_s))
                self.blocks += [block] * (len(self.blocks) < 2000 or block.gap)

    @property
    def lost_s(self):
        return [block.dropped_samples / RATE_HZ for block in self.blocks if block.gap]


def test_a_source_that_starts_late_is_dated_from_its_first_samples(monkeypatch):
    radio = Radio(monkeypatch)
    radio.taken_s = 25.0
    radio.deliver(5)
    assert (radio.blocks[0].start_s, radio.lost_s) == (0, [])
    assert max(radio.errors_s) < 0.2


@pytest.mark.parametrize("ppm", [-100, 100])
def test_a_crystal_that_is_off_for_a_day_is_followed_with_no_gap(monkeypatch, ppm):
    radio = Radio(monkeypatch, ppm)
    monkeypatch.setattr("monitor.sources.assembler.BLOCK_S", 2.0)
    radio.deliver(86_400, read_s=2.0)
    assert (len(radio.errors_s), radio.lost_s) == (43_200, [])
    assert max(radio.errors_s) < 0.2


@pytest.mark.parametrize("step_s", [-3600, -0.5, 86_400])
def test_a_step_of_the_system_clock_is_followed_at_once(monkeypatch, step_s):
    radio = Radio(monkeypatch)
    radio.deliver(3)
    radio.offset_s += step_s
    radio.deliver(3)
    breaks = sum(not after.continues(before) for before, after in pairwise(radio.blocks))
    assert (breaks, radio.lost_s) == (abs(step_s) >= 1, [])
    assert max(radio.errors_s) < 0.2


@pytest.mark.parametrize("read_s", [0.04, 0.56])
@pytest.mark.parametrize("outage_s", [0.3, 2, 600])
def test_samples_lost_without_a_word_become_a_counted_gap(monkeypatch, outage_s, read_s):
    radio = Radio(monkeypatch)
    radio.deliver(3, read_s)
    radio.taken_s += outage_s
    radio.deliver(3, read_s)
    assert radio.lost_s == [pytest.approx(outage_s, abs=0.03)]
    assert max(radio.errors_s) < 0.2


def test_many_small_losses_do_not_add_up(monkeypatch):
    radio = Radio(monkeypatch)
    for _ in range(100):
        radio.deliver(1)
        radio.taken_s += 0.02
    assert sum(radio.lost_s) == pytest.approx(2, abs=0.2)
    assert max(radio.errors_s) < 0.2


def test_a_backlog_that_arrives_late_is_no_loss(monkeypatch):
    radio = Radio(monkeypatch)
    radio.deliver(3)
    radio.deliver(6, not_before_s=5.5)
    assert (len(radio.blocks), radio.lost_s) == (225, [])
    assert max(radio.errors_s) < 0.2


@pytest.mark.parametrize("period_s", [0.0001, 0.03], ids=["fast", "slow"])
def test_a_pipe_that_keeps_no_time_loses_nothing_and_is_never_broken(monkeypatch, period_s):
    radio = Radio(monkeypatch, is_real_time=False)
    radio.period_s = period_s
    radio.deliver(60, jitter_s=0)
    assert len(radio.blocks) == 1500
    assert all(after.continues(before) for before, after in pairwise(radio.blocks))
