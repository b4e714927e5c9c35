"""Shape is not threat."""

import numpy as np
import pytest

from models.simulation.kinds import KINDS
from models.simulation.scene import Receiver, Transmission, transmit
from monitor.core.stream import Block, StreamInfo
from monitor.engine import Engine
from monitor.offline import analyze_stream
from monitor.schema.messages import Alert
from monitor.schema.settings import Settings
from tests import signals
from tests.signals import Air


def strange(air, seconds, width_hz, seed=0):
    """Two chirps that cross: no known waveform, and no known jammer."""
    count = air.count(seconds)
    up = signals.sweep(count, air.rate, width_hz, 2e-3 + seed * 1e-3)
    return up + up.conj()


def test_a_sweep_that_harms_nothing_raises_nothing(hear):
    air = Air(0.5)
    air.add(signals.sweep(air.count(0.3), air.rate, 300e3, 1e-3), 0.1, 400e3, 20)
    heard = hear(air, center_hz=868e6)
    assert ([emission.jamming.label for emission in heard.emissions], heard.alerts) == (["linear-sweep"], [])


@pytest.mark.parametrize("start_s", [0, 0.1])
@pytest.mark.parametrize("period_s", [30e-6, 1e-3, 20e-3])
def test_a_sweep_across_the_span_is_jamming(hear, start_s, period_s):
    air = Air(0.5)
    air.add(signals.sweep(air.count(0.35), air.rate, 1.8e6, period_s), start_s, 0, 15)
    heard = hear(air)
    assert heard.kinds == ["jamming"]
    assert heard.alerts[0].emission == heard.emissions[0].id
    assert "linear-sweep" in heard.alerts[0].message


@pytest.mark.parametrize(("period", "snr_db"), [(50, 10), (100, 25), (200, 10), (400, 25), (1000, 10)])
@pytest.mark.parametrize(("rate", "share"), [(250e3, 0.85), (2e6, 1)])
def test_a_fast_sweep_that_was_always_on_is_one_jammer_however_its_lines_fall(hear, rate, share, period, snr_db):
    air = Air(0.15, rate, seed=1)
    air.add(signals.sweep(len(air.samples), rate, share * rate, period / rate), 0, 0, snr_db)
    heard = hear(air)
    assert (heard.kinds, [each.jamming.label for each in heard.emissions]) == (["jamming"], ["linear-sweep"])


def test_one_that_covers_half_of_the_span_keeps_its_width_and_raises_nothing(hear):
    air = Air(0.13, seed=1)
    air.add(signals.sweep(len(air.samples), air.rate, 1e6, 5e-4), 0, 0, 10)
    heard = hear(air)
    assert (heard.kinds, [each.bandwidth_hz for each in heard.emissions]) == ([], [pytest.approx(1e6, rel=0.1)])


@pytest.mark.parametrize("shape", ["quadratic-sweep", "pulse"])
def test_a_curved_sweep_or_a_train_of_fast_pulses_that_was_always_on_is_one_jammer(hear, shape):
    air, along = Air(0.13, seed=1), np.arange(260_000) / 333.3 % 1
    pulses = signals.flat_noise(air.rng, len(along), air.rate, 1.7e6) * (along < 0.3)
    air.add(pulses if shape == "pulse" else signals.from_frequency(1.7e6 * (along**2 - 0.5), air.rate), 0, 0, 25)
    heard = hear(air)
    assert (heard.kinds, [each.jamming.label for each in heard.emissions]) == (["jamming"], [shape])


def test_a_brief_sweep_across_the_span_is_not(hear):
    air = Air(0.3)
    air.add(signals.sweep(air.count(0.01), air.rate, 1.8e6, 1e-3), 0.1, 0, 15)
    assert hear(air).alerts == []


def test_a_narrow_capture_of_psk_is_not_jamming(hear):
    air = Air(0.4)
    x = signals.psk(air.rng, 3 * air.count(0.3), air.rate, 500e3)
    air.add(x[::3], 0.1, 0, 20)
    heard = hear(air)
    assert ([emission.waveform.label for emission in heard.emissions], heard.alerts) == (["sc"], [])


def test_a_tone_that_lands_on_a_link_is_jamming(hear):
    air = Air(0.7)
    air.add(signals.psk(air.rng, air.count(0.7), air.rate, 100e3), 0, -300e3, power_dbfs=-35)
    air.add(np.ones(air.count(0.3)), 0.3, -290e3, power_dbfs=-25)
    (alert,) = hear(air).alerts
    assert alert.kind == "jamming"
    assert "single-tone" in alert.message and "covers the sc signal" in alert.message


def test_a_doorbell_on_top_of_a_receivers_spur_is_not(hear):
    air = Air(0.7, 250e3)
    air.add(np.ones(air.count(0.7)), 0, 50e3, power_dbfs=-48)
    air.add(signals.ook(air.rng, air.count(0.3), air.rate, 1e3), 0.3, 50e3, power_dbfs=-15)
    assert hear(air).alerts == []


@pytest.mark.parametrize(("center_hz", "kinds"), [(1575.42e6, ["jamming"]), (1400e6, []), (None, [])])
def test_a_strong_tone_is_jamming_only_in_a_protected_band(hear, center_hz, kinds):
    air = Air(0.5)
    air.add(np.ones(air.count(0.3)), 0.1, 200e3, power_dbfs=-25)
    assert hear(air, center_hz=center_hz).kinds == kinds


def test_a_repeating_unknown_gives_one_alert_and_another_its_own(hear):
    air = Air(1.6, 1e6)
    for start_s in (0.1, 0.4, 0.7, 1.0, 1.3):
        air.add(strange(air, 0.1, 80e3), start_s, -250e3, 20)
        air.add(strange(air, 0.1, 50e3, seed=1), start_s + 0.12, 250e3, 20)
    heard = hear(air)
    assert [emission.waveform.label for emission in heard.emissions] == ["unknown"] * 10
    assert heard.kinds == ["unknown", "unknown"]


def test_too_weak_is_not_unknown(hear):
    air = Air(0.6, 1e6)
    air.add(strange(air, 0.4, 80e3), 0.1, -250e3, 1)
    heard = hear(air)
    assert heard.emissions and heard.alerts == []
    assert "unknown" not in [emission.waveform.label for emission in heard.emissions]


def test_the_threshold_sets_how_readily_unknown_is_said(hear):
    air = Air(0.6, 1e6)
    air.add(strange(air, 0.4, 80e3), 0.1, -250e3, 20)
    assert hear(air).kinds == ["unknown"]
    assert hear(air, settings=Settings(novelty_threshold=1)).kinds == []


@pytest.mark.parametrize("kind", ["lorenz", "sparks", "pulse-shapes", "rotor", "magnetron", "chirp-multiplex"])
def test_an_unseen_jammer_that_covers_the_span_is_unknown(hear, kind):
    air = Air(0.6, 1e6)
    assert KINDS[kind].jamming == "unknown"
    x, _ = transmit(air.rng, Transmission(kind, 0, 0.9e6, 0, 0.4, 0), Receiver(air.rate))
    air.add(x, 0.1, 0, 20)
    # Many sweeps at once can pass for a sweep jammer.
    assert hear(air).kinds in ([["unknown"], ["jamming"]] if kind == "chirp-multiplex" else [["unknown"]])


@pytest.mark.parametrize(("rate", "tone_hz", "alerts"), [(2e6, 2e3, 1), (200e3, 1e3, 0)])
def test_a_sine_that_swings_across_the_span_is_a_jammer_unless_a_station_could_send_it(hear, rate, tone_hz, alerts):
    air = Air(0.4, rate)
    swing = 0.4 * rate * np.sin(2 * np.pi * tone_hz / rate * np.arange(air.count(0.3)))
    air.add(signals.from_frequency(swing, rate), 0.1, 0, 20)
    assert len(hear(air).alerts) == alerts


@pytest.mark.parametrize(("reach", "kinds"), [(0.9, ["jamming"]), (0.4, [])])
def test_a_comb_of_noise_across_the_span_is_one_jammer(hear, reach, kinds):
    air = Air(0.4, 1e6)
    place = np.fft.fftfreq(air.count(0.3)) / reach + 0.5
    is_tooth = (place > 0) & (place < 1) & (place * 6 % 1 < 0.4)
    air.add(np.fft.ifft(signals.gaussian(air.rng, len(place)) * is_tooth), 0.1, 0, 15)
    assert hear(air).kinds == kinds


def test_a_rise_of_the_whole_floor_alerts_within_a_second_and_clears(hear):
    air = Air(4, 500e3)
    air.samples[air.count(1) : air.count(2.5)] *= np.sqrt(10)
    raised, cleared = [message for message in hear(air).messages if isinstance(message, Alert)]
    assert (raised.kind, raised.state, cleared.state, cleared.id) == ("floor-rise", "raised", "cleared", raised.id)
    assert 1 < raised.stream_s < 2 and 2.5 < cleared.stream_s < 4


def test_a_slow_rise_of_the_floor_alerts_too(hear):
    air = Air(20, 100e3)
    air.samples *= 10 ** (np.linspace(0, 10, len(air.samples)) / 20)
    assert hear(air).kinds == ["floor-rise"]


def test_a_gap_does_not_make_barrage_noise_the_baseline(recognisers):
    x = Air(4, 250e3).samples.astype(np.complex64)
    x[250_000:] *= 4
    blocks = [Block(x[:375_000], 250e3), Block(x[400_000:], 250e3, 1.6, gap=True)]
    found = analyze_stream(blocks, StreamInfo("test", "cf32", 250e3), recognisers)
    assert [(each.kind, each.state) for each in found if isinstance(each, Alert)] == [("floor-rise", "raised")]


def test_a_gain_change_by_the_user_does_not(recognisers):
    samples = Air(2, 500e3).samples.astype(np.complex64)
    engine = Engine(recognisers, Settings(), StreamInfo("test", "cf32", 500e3))
    found = engine.feed(Block(samples[:500_000], 500e3))
    found += engine.feed(Block(samples[500_000:] * 10, 500e3, 1.0, retuned=True)) + engine.finish()
    assert [message.state for message in found] == ["running", "running", "ended"]


def test_a_failing_disk_raises_one_alert_until_it_recovers(recognisers):
    engine = Engine(recognisers, Settings(), StreamInfo("test", "cf32", 500e3))
    (raised,) = engine.storage_notice("The disk is full.")
    assert (raised.kind, engine.storage_notice("The disk is read-only.")) == ("storage", [])
    assert [alert.id for alert in engine.status().open_alerts] == [raised.id]
    (cleared,) = engine.storage_notice(None)
    assert (cleared.id, cleared.state, engine.storage_notice(None)) == (raised.id, "cleared", [])
