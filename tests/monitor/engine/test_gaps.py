"""A gap restarts windows, and forgets nothing."""

from dataclasses import replace
from datetime import UTC, datetime

import numpy as np
import pytest

from monitor.core.stream import Block, FrontEnd, StreamInfo
from monitor.offline import analyze_stream, ended
from monitor.schema.messages import Alert, Emission
from tests import signals
from tests.signals import Air

RATE, CENTER_HZ, EPOCH_S = 125e3, 410e6, 1_800_000_000.0


def pieces(air, *cuts):
    """Blocks that are cut at each `(second of the samples, seconds lost there)`."""
    edges, lost_s = [0, *(air.count(at_s) for at_s, _ in cuts), None], np.cumsum([0, *(lost for _, lost in cuts)])
    x = air.samples.astype(np.complex64)
    return [
        Block(x[first:stop], air.rate, first / air.rate + lost, CENTER_HZ, gap=first > 0, epoch_s=EPOCH_S)
        for first, stop, lost in zip(edges, edges[1:], lost_s, strict=False)
    ]


def run(recognisers, blocks):
    return list(analyze_stream(blocks, StreamInfo("test", "cf32", blocks[0].sample_rate_hz, CENTER_HZ), recognisers))


def alerts(found):
    return [(each.kind, each.state) for each in found if isinstance(each, Alert)]


def spans(found):
    return [pytest.approx((each.start_s, each.stop_s), abs=0.02) for each in ended(found)]


def link(seconds, start_s=0.2):
    air = Air(seconds, RATE)
    air.add(signals.psk(air.rng, air.count(seconds - start_s), RATE, 12.5e3), start_s, 25e3, 20)
    return air


def jammed(seconds, until_s=None, make=lambda rng, count: np.ones(count)):
    air = link(seconds)
    air.add(make(air.rng, air.count((until_s or seconds) - 0.7)), 0.7, 26e3, power_dbfs=-15)
    return air


@pytest.mark.parametrize(("lost_s", "expected"), [(0.9, [(0.2, 2.9)]), (1.1, [(0.2, 1), (2.1, 3.1)])])
def test_an_emission_goes_on_over_a_gap_of_under_a_second(recognisers, lost_s, expected):
    found = run(recognisers, pieces(link(2), (1, lost_s)))
    assert spans(found) == expected
    assert {each.waveform.label for each in ended(found)} == {"sc"}


def test_a_stream_full_of_holes_gives_one_emission_at_the_right_time(recognisers):
    cuts = [(at_s, 0.01) for at_s in np.cumsum([0.4, *np.random.default_rng(0).choice([0.0005, 0.004, 0.09], 30)])]
    found = run(recognisers, pieces(link(2), *cuts))
    assert (spans(found), ended(found)[0].waveform.label, alerts(found)) == ([(0.2, 2.31)], "sc", [])


def test_a_burst_that_ends_just_before_a_gap_is_named_from_its_own_samples(recognisers):
    air = Air(1, RATE)
    air.add(signals.sweep(air.count(0.03), RATE, 40e3, 2e-3), 0.465, 10e3, 25)
    (burst,) = ended(run(recognisers, pieces(air, (0.5, 0.3))))
    assert (burst.waveform.label, burst.stop_s) == ("lfm", pytest.approx(0.495, abs=0.003))


def test_a_signal_that_stopped_during_an_outage_is_not_announced_again(recognisers):
    air = Air(2, RATE)
    air.add(signals.psk(air.rng, air.count(0.8), RATE, 12.5e3), 0.2, 25e3, 20)
    assert spans(run(recognisers, pieces(air, (1, 60)))) == [(0.2, 1)]


def test_a_signal_is_measured_afresh_after_an_outage(recognisers):
    air = link(2)
    air.add(signals.psk(air.rng, air.count(0.8), RATE, 12.5e3), 0.2, -25e3, power_dbfs=-20)
    air.add(signals.psk(air.rng, air.count(1), RATE, 12.5e3), 1, -25e3, power_dbfs=-28)
    levels = [each.power_dbfs for each in ended(run(recognisers, pieces(air, (1, 60)))) if each.offset_hz < 0]
    assert levels == pytest.approx([-20, -28], abs=0.5)


@pytest.mark.parametrize("lost_s", [0.001, 0.5, 100])
def test_carriers_stay_apart_and_a_noise_jammer_is_no_floor(recognisers, lost_s):
    air = Air(2, RATE)
    for start_s, offset_hz in ((0.2, -50e3), (0.4, -30e3), (0.6, 50e3)):
        air.add(np.ones(air.count(2 - start_s)), start_s, offset_hz, power_dbfs=-25)
    air.add(signals.flat_noise(air.rng, air.count(1.5), RATE, 25e3), 0.5, 10e3, 20)
    found = run(recognisers, pieces(air, (1, lost_s)))
    at_the_end = [each.waveform.label for each in ended(found) if each.stop_s > 1.9 + lost_s]
    assert (sorted(at_the_end), alerts(found)) == (["carrier"] * 3 + ["noise"], [])


@pytest.mark.parametrize("lost_s", [0.001, 3600])
def test_a_jamming_alert_stands_over_a_gap_for_as_long_as_the_jammer(recognisers, lost_s):
    assert alerts(run(recognisers, pieces(jammed(13), (1.5, lost_s)))) == [("jamming", "raised")]


def test_an_alert_clears_only_after_its_hold_in_observed_time(recognisers):
    found = run(recognisers, pieces(jammed(13, until_s=1.5), (2, 3600)))
    raised, cleared = [each for each in found if isinstance(each, Alert)]
    assert (cleared.id, cleared.stream_s) == (raised.id, pytest.approx(3600 + 1.5 + 10, abs=0.3))


def test_a_tuning_is_remembered_and_its_alert_stands_while_another_is_observed(recognisers):
    before, after = pieces(jammed(13), (1.5, 11))
    away = Block(Air(11, RATE, 1).samples.astype(np.complex64), RATE, 1.5, 900e6, retuned=True, epoch_s=EPOCH_S)
    found = run(recognisers, [before, away, replace(after, retuned=True)])
    assert alerts(found) == [("jamming", "raised")]
    assert all(abs(each.center_hz - CENTER_HZ) < RATE for each in ended(found))


def test_each_gain_has_its_own_floor(recognisers):
    low, high, again = pieces(Air(3, RATE), (1, 0), (2, 0))
    high = replace(high, samples=high.samples * 10, front_end=FrontEnd(40))
    found = run(recognisers, [replace(low, front_end=FrontEnd(20)), high, replace(again, front_end=FrontEnd(20))])
    assert (ended(found), alerts(found)) == ([], [])


def test_what_lies_outside_the_usable_span_is_not_reported(recognisers):
    air = link(1)
    air.add(np.ones(air.count(0.5)), 0.3, -55e3, power_dbfs=-25)
    found = run(recognisers, [replace(pieces(air)[0], front_end=FrontEnd(usable_hz=0.7 * RATE))])
    assert [each.waveform.label for each in ended(found)] == ["sc"]


@pytest.mark.parametrize("step_s", [-3600, 3600])
def test_messages_follow_a_step_of_the_clock(recognisers, step_s):
    before, after = pieces(link(2), (1, 0))
    found = run(recognisers, [before, replace(after, gap=False, epoch_s=EPOCH_S + step_s)])
    starts_s = [datetime.fromisoformat(each.start_time).timestamp() - EPOCH_S for each in ended(found)]
    assert starts_s == pytest.approx([0.2, 1 + step_s], abs=0.02)
    assert found[-1].time == f"{datetime.fromtimestamp(EPOCH_S + step_s + 2, UTC):%Y-%m-%dT%H:%M:%S.%fZ}"


def test_drift_does_not_move_the_start_of_a_long_emission(recognisers):
    blocks = pieces(link(3), *((at_s, 0) for at_s in (1, 2)))
    found = run(recognisers, [replace(each, gap=False, epoch_s=EPOCH_S + 0.4 * n) for n, each in enumerate(blocks)])
    assert len({each.start_time for each in found if isinstance(each, Emission)}) == 1
    assert datetime.fromisoformat(ended(found)[0].time).timestamp() == pytest.approx(EPOCH_S + 3.8)
