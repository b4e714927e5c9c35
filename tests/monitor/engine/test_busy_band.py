"""Whole busy scenes through the engine: every transmitter apart, and no limit passed in silence."""

from dataclasses import replace

import numpy as np
import pytest

from models.simulation.busy import FAMILIES, raster
from monitor.core.stream import Block
from monitor.offline import ended
from monitor.schema.messages import Alert
from monitor.track import tracker
from tests import signals
from tests.monitor.engine.test_speed import blocks_of, play
from tests.signals import Air


def overruns(messages):
    return [each.state for each in messages if isinstance(each, Alert) and each.kind == "overrun"]


def three_bursts(duration_s):
    air = Air(duration_s, 100e3)
    for offset_hz in (-30e3, 5e3, 30e3):
        air.add(signals.psk(air.rng, air.count(0.5), air.rate, 8e3), 1, offset_hz, 20)
    return blocks_of(air, 10_000)


@pytest.mark.parametrize("family", ["raster", "packets", "hf"])
def test_the_size_of_reads_changes_nothing(recognisers, family):
    scene = FAMILIES[family](np.random.default_rng(1))

    def read(size):
        x, rate_hz = scene.samples, scene.sample_rate_hz
        return play(recognisers, [Block(x[at : at + size], rate_hz, at / rate_hz) for at in range(0, len(x), size)])

    whole = read(len(scene.samples))
    assert len(ended(whole)) > 1
    assert read(4099) == whole


def test_channels_that_are_on_from_the_start_get_a_box_each(recognisers):
    scene = raster.raster(np.random.default_rng(2), 16, sample_rate_hz=1e6, duration_s=0.6)
    found = ended(play(recognisers, [Block(scene.samples, scene.sample_rate_hz)]))
    assert len(found) == 16
    for truth in scene.truths:
        (own,) = [each for each in found if abs(each.offset_hz - truth.offset_hz) < 3e3]
        assert own.bandwidth_hz < 2.5 * truth.bandwidth_hz


def test_a_newcomer_with_no_room_raises_overrun_which_clears(recognisers, monkeypatch):
    assert overruns(play(recognisers, three_bursts(2))) == []
    monkeypatch.setattr(tracker, "MOST_TRACKS", 2)
    assert overruns(play(recognisers, three_bursts(13))) == ["raised", "cleared"]


@pytest.mark.parametrize(("shedding", "states"), [("repeats", []), ("new", ["raised"])])
def test_an_emission_left_unjudged_raises_overrun(recognisers, shedding, states):
    assert overruns(play(recognisers, three_bursts(2), shedding=shedding)) == states


@pytest.mark.parametrize(("shedding", "states"), [("nothing", []), ("repeats", ["raised"])])
def test_lost_samples_are_an_overrun_only_if_the_sensor_was_behind(recognisers, shedding, states):
    blocks = blocks_of(Air(2, 100e3), 10_000)
    blocks[10:12] = [replace(blocks[11], gap=True, dropped_samples=10_000)]
    assert overruns(play(recognisers, blocks, shedding=shedding)) == states


def test_short_of_time_a_newcomer_on_a_used_channel_is_judged_before_a_stronger_one(recognisers):
    air = Air(1.2, 1e6)
    air.add(signals.psk(air.rng, air.count(1.1), air.rate, 20e3), 0.1, 200e3, 15)
    air.add(signals.sweep(air.count(0.15), air.rate, 200e3, 1e-3), 0.7, 200e3, 15)
    air.add(signals.psk(air.rng, air.count(0.15), air.rate, 200e3), 0.7, -250e3, 30)
    newcomers = [
        each for each in ended(play(recognisers, blocks_of(air, 50_000), shedding="new")) if each.start_s > 0.6
    ]
    assert {each.offset_hz > 0: each.waveform is not None for each in newcomers} == {True: True, False: False}
