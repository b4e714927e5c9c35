"""Harm is what happened to a channel: each row of the table in docs/alerts.md, and what only looks like it."""

from types import SimpleNamespace

import numpy as np
import pytest

from monitor.alerts.span import harm_to_protected
from monitor.schema.options import SourceOptions
from monitor.schema.settings import GNSS_BANDS_HZ, Settings
from monitor.site import Site
from monitor.site.baselines import forget_baselines, list_baselines
from tests import signals
from tests.monitor.site.scenes import RATE as SITE_RATE
from tests.monitor.site.scenes import listen
from tests.signals import Air

RATE, CENTER_HZ, OFFSET_HZ, LINK_DBFS = 250e3, 868e6, 40e3, -30


def add(air, x, start_s, over_db=0, offset_hz=OFFSET_HZ):
    return air.add(x, start_s, offset_hz, power_dbfs=LINK_DBFS + over_db)


def jammer(air, shape, seconds, width_hz):
    count = air.count(seconds)
    if shape == "sweep":
        return signals.sweep(count, air.rate, width_hz, 1.3e-3)
    return np.ones(count) if shape == "tone" else signals.flat_noise(air.rng, count, air.rate, width_hz)


def link(air, waveform, seconds):
    count, rng = air.count(seconds), air.rng
    if waveform == "fm":
        speech = signals.flat_noise(rng, count, air.rate, 6e3).real
        return signals.from_frequency(1200 * speech / speech.std(), air.rate)
    if waveform == "fsk":
        return signals.fsk(rng, count, air.rate, 12.5e3, 6e3, 0.5)
    return (
        signals.ofdm(rng, count, air.rate, 30e3, 48) if waveform == "ofdm" else signals.psk(rng, count, air.rate, 25e3)
    )


def packets(air, stop_s, waveform="fsk", first_s=0.1):
    starts_s = np.arange(first_s, stop_s, 0.12)
    for start_s in starts_s:
        add(air, link(air, waveform, 0.04), start_s)
    return starts_s


@pytest.mark.parametrize("shape", ["tone", "sweep", "noise"])
@pytest.mark.parametrize("waveform", ["sc", "ofdm", "fsk"])
def test_a_jammer_as_wide_as_a_steady_link_and_6_db_over_it_is_one_alert(hear, waveform, shape):
    air = Air(1.8, RATE)
    width_hz = add(air, link(air, waveform, 1.7), 0.1).bandwidth_hz
    add(air, jammer(air, shape, 1, width_hz), 0.8, 6, OFFSET_HZ + 2e3 * (shape == "tone"))
    (alert,) = hear(air, center_hz=CENTER_HZ).alerts
    assert alert.kind == "jamming" and 0.8 < alert.stream_s < 1.6
    assert f"the {waveform} signal" in alert.message and " dB" in alert.message
    assert alert.center_hz == pytest.approx(CENTER_HZ + OFFSET_HZ, abs=4e3) == CENTER_HZ + alert.offset_hz
    assert alert.power_dbfs == pytest.approx(LINK_DBFS + 6, abs=3)


def test_a_jammer_that_fades_in_ends_the_links_emission_until_it_stops(hear):
    air = Air(7, RATE)
    width_hz = add(air, link(air, "sc", 7), 0).bandwidth_hz
    noise = jammer(air, "noise", 4, width_hz)
    add(air, noise * 10 ** np.minimum(np.linspace(-1.5, 0.5, len(noise)), 0), 1, 8)
    heard = hear(air)
    before, during, after = sorted(heard.emissions, key=lambda each: each.start_s)
    assert (heard.kinds, heard.alerts[0].emission) == (["jamming"], during.id)
    assert (before.waveform.label, after.waveform.label) == ("sc", "sc")
    assert (before.stop_s, during.stop_s) == (during.start_s, after.start_s)
    assert 2 < during.start_s < 4.5 and during.stop_s == pytest.approx(5, abs=0.6)


@pytest.mark.parametrize("shape", ["tone", "sweep", "noise"])
def test_a_jammer_on_a_packet_link_is_named_with_its_margin(hear, shape):
    air = Air(2, RATE)
    packets(air, 1.9)
    add(air, jammer(air, shape, 1, 20e3), 1, 12)
    (alert,) = hear(air).alerts
    assert (alert.kind, alert.label) == ("jamming", {"tone": "single-tone", "sweep": "linear-sweep"}.get(shape, shape))
    assert any(f"is {db} dB stronger" in alert.message for db in (11, 12, 13))


def test_noise_that_follows_each_packet_is_jamming(hear):
    air = Air(2, RATE)
    for start_s in packets(air, 1.9)[7:]:
        add(air, jammer(air, "noise", 0.037, 50e3), start_s + 0.003, 12)
    (alert,) = hear(air).alerts
    assert alert.kind == "jamming" and "follows each packet" in alert.message


@pytest.mark.parametrize(("pressed", "kinds"), [(True, ["jamming"]), (False, [])])
def test_a_carrier_is_a_blocker_only_on_a_channel_that_a_remote_uses(hear, pressed, kinds):
    air = Air(3.5, RATE)
    if pressed:
        add(air, signals.ook(air.rng, air.count(0.4), RATE, 1e3), 0.2)
    add(air, np.ones(air.count(1.6)), 1.8, 10, OFFSET_HZ + 500)
    assert hear(air).kinds == kinds


def test_a_sweep_that_was_there_first_is_accused_when_a_link_comes_up_in_it(hear):
    air = Air(2, RATE)
    add(air, jammer(air, "sweep", 2, 120e3), 0, 0, OFFSET_HZ - 20e3)
    packets(air, 1.9, first_s=0.7)
    assert hear(air).kinds == ["jamming"]


@pytest.mark.parametrize("waveform", ["sc", "ofdm", "fsk", "fm"])
def test_the_same_signal_10_db_stronger_is_no_harm(hear, waveform):
    air = Air(2, RATE)
    x = link(air, waveform, 1.9)
    add(air, x * np.where(np.arange(len(x)) > len(x) / 2, 10**0.5, 1), 0.1)
    heard = hear(air)
    assert ({each.waveform.label for each in heard.emissions}, heard.alerts) == ({waveform}, [])


@pytest.mark.parametrize("over_db", [0, 6, 20])
def test_a_second_talker_is_no_harm(hear, over_db):
    air = Air(3, RATE)
    add(air, link(air, "fm", 2), 0.1)
    add(air, link(air, "fm", 1.8), 1.1, over_db, OFFSET_HZ + 300)
    assert hear(air).alerts == []


def test_a_packet_on_anothers_channel_is_no_harm(hear):
    air = Air(2, RATE)
    packets(air, 1.9)
    add(air, link(air, "sc", 0.15), 1.05, 10)
    assert hear(air).alerts == []


def test_a_jammer_far_under_the_link_is_no_harm(hear):
    air = Air(2, RATE)
    packets(air, 1.9)
    add(air, np.ones(air.count(1)), 1, -12)
    assert hear(air).alerts == []


def test_a_protected_band_does_not_accuse_its_own_link_but_does_a_tone_beside_it(hear):
    air, settings = Air(1.2, RATE), Settings(protected_bands_hz=((867e6, 869e6),))
    add(air, link(air, "sc", 1.1), 0.1)
    assert hear(air, center_hz=CENTER_HZ, settings=settings).alerts == []
    add(air, np.ones(air.count(0.5)), 0.6, 0, -60e3)
    (alert,) = hear(air, center_hz=CENTER_HZ, settings=settings).alerts
    assert (alert.kind, alert.offset_hz) == ("jamming", pytest.approx(-60e3, abs=500))


@pytest.mark.parametrize(("offset_hz", "kinds"), [(0, []), (250, ["jamming"]), (-600, ["jamming"])])
def test_a_tone_within_the_centre_bin_is_not_the_dc_offset(hear, offset_hz, kinds):
    air = Air(0.5, 2e6)
    add(air, np.ones(len(air.samples)), 0, 10, offset_hz)
    assert hear(air, center_hz=1575.42e6).kinds == kinds


def test_an_old_strong_station_does_not_explain_a_rise_of_the_floor(hear):
    air = Air(1.6, RATE)
    air.samples[air.count(0.8) :] *= 4
    add(air, link(air, "fsk", 1.6), 0, 25)
    (alert,) = hear(air).alerts
    assert (alert.kind, alert.label, alert.bandwidth_hz) == ("floor-rise", "noise", RATE)


def test_a_channels_users_are_remembered_from_run_to_run_until_forgotten(recognisers, tmp_path):
    def run(air):
        return [alert.kind for alert in listen(recognisers, air, Site(tmp_path), None, SourceOptions(gain=30))[1]]

    used, blocked = Air(1, SITE_RATE), Air(0.8, SITE_RATE, seed=1)
    packets(used, 0.9)
    add(blocked, np.ones(len(blocked.samples)), 0, 10)
    assert (run(used), run(blocked), run(blocked)) == ([], ["jamming"], ["jamming"])
    forget_baselines(tmp_path, [each.receiver for each in list_baselines(tmp_path)])
    assert run(blocked) == []


def test_a_barrage_is_no_sidelobe_of_a_far_stronger_station(hear):
    air = Air(1.6, 1e6)
    air.samples[air.count(1.0) :] *= 3.3
    programme = signals.flat_noise(air.rng, len(air.samples), air.rate, 30e3).real
    air.add(signals.from_frequency(22e3 * programme / programme.std(), air.rate), 0, 200e3, 46)
    assert hear(air).kinds == ["floor-rise"]


def test_a_weak_link_that_fills_the_span_does_not_excuse_barrage_noise_over_it(hear):
    air = Air(2, RATE)
    air.add(signals.ofdm(air.rng, air.count(1.9), RATE, 0.8 * RATE), 0.1, 0, snr_db=4)
    air.add(signals.gaussian(air.rng, air.count(1)), 1, 0, snr_db=22)
    alerts = hear(air).alerts
    assert alerts and all(each.kind in ("floor-rise", "jamming") and 1 < each.stream_s < 1.6 for each in alerts)


def test_a_step_of_gain_during_a_talkers_first_over_does_no_harm_to_the_next_channel(hear):
    air = Air(3, RATE)
    packets(air, 2.9)
    add(air, link(air, "fm", 1.4), 1.45, offset_hz=OFFSET_HZ - 25e3)
    air.samples[air.count(1.505) :] *= 3
    heard = hear(air)
    assert heard.alerts == []
    assert max(each.bandwidth_hz for each in heard.emissions) < 40e3


def test_data_that_outlasts_the_talkers_on_an_idle_voice_channel_is_a_user(hear):
    air = Air(5, RATE)
    add(air, link(air, "fm", 0.8), 0.1)
    add(air, signals.fsk(air.rng, air.count(3.5), RATE, 4800, 1500, 0.5), 1.4, 6)
    assert hear(air).alerts == []


@pytest.mark.parametrize("over_db", [2, 6])
@pytest.mark.parametrize("waveform", ["sc", "ofdm"])
def test_a_link_keeps_its_own_box_through_two_sweeps_that_reach_beyond_it(hear, waveform, over_db):
    air = Air(4, 1e6)
    count = air.count(3.8)
    x = signals.ofdm(air.rng, count, 1e6, 100e3) if waveform == "ofdm" else signals.psk(air.rng, count, 1e6, 1e6 / 12)
    air.add(x, 0.1, 30e3, power_dbfs=-35)
    for start_s in (1, 2.7):
        air.add(signals.sweep(air.count(0.8), 1e6, 300e3, 2e-3), start_s, 30e3, power_dbfs=-35 + over_db)
    heard = hear(air)
    found = sorted(heard.emissions, key=lambda each: each.start_s)
    assert [each.waveform.label for each in found] == [waveform, "lfm", "lfm"]
    assert [each.bandwidth_hz for each in found] == pytest.approx([100e3, 300e3, 300e3], rel=0.1)
    assert heard.kinds == ["jamming"]


@pytest.mark.parametrize("period_s", [8.7e-6, 11.1e-6])
def test_a_sweep_that_agc_presses_down_to_the_noise_is_one_alert_in_a_gnss_band(hear, period_s):
    air = Air(0.7, 8e6)
    air.add(signals.sweep(air.count(0.4), air.rate, 5e6, period_s), 0.3, 0, 16)
    parts = air.samples.view(air.samples.real.dtype)
    for stretch in np.split(parts, [2 * air.count(0.3)]):
        stretch[:] = 0.01 * np.sign(stretch) * np.where(np.abs(stretch) > stretch.std(), 3, 1)
    assert hear(air, center_hz=1575.42e6).kinds == ["jamming"]


@pytest.mark.parametrize(("count", "spread_s", "accused"), [(40, 0.001, [0]), (10, 0.001, []), (40, 1, [])])
def test_the_lines_of_a_sweep_count_as_one_in_a_gnss_band_if_they_came_on_together(count, spread_s, accused):
    shared = {"waveform": SimpleNamespace(label="lfm"), "from_outset": False, "unbroken_s": 0.3, "snr_db": 4}
    shared |= {"jamming": SimpleNamespace(label="linear-sweep"), "noise_share": 0.015}
    lines = [
        SimpleNamespace(low_hz=1e5 * k, high_hz=1e5 * k + 5e4, first_heard_s=spread_s * k / count, **shared)
        for k in range(count)
    ]
    assert [k for k, each in enumerate(lines) if harm_to_protected(each, lines, GNSS_BANDS_HZ, 1575.42e6)] == accused
