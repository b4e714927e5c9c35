"""The truth of attacks and of long ordinary scenes, against what can be measured in their samples."""

from dataclasses import replace
from itertools import combinations, product

import numpy as np
import pytest
from scipy import signal

from models.core.errors import ModelError
from models.simulation import links, traffic
from models.simulation.attacks import HELD_S, JAMMERS, VICTIMS, attack
from models.simulation.basics import power
from models.simulation.ordinary import BANDS, ordinary
from models.simulation.scene import Receiver
from models.simulation.timetable import Burst, Timetable


def rng(seed=0):
    return np.random.default_rng(seed)


def db(ratio):
    return 10 * np.log10(ratio)


def in_band(x, rate_hz, offset_hz, bandwidth_hz):
    f, density = signal.periodogram(x, rate_hz, detrend=False, return_onesided=False)
    return density[np.abs(f - offset_hz) <= bandwidth_hz / 2].sum() * rate_hz / len(x)


@pytest.mark.parametrize(("seed", "case"), list(enumerate(product(VICTIMS, JAMMERS))))
def test_an_attack_has_the_levels_and_times_of_its_truth(seed, case):
    jsr_db = (-3, 6, 20, 0)[seed % 4]
    truth = attack(rng(seed), *case, jsr_db)
    scene, rate_hz = truth.scene, truth.scene.receiver.sample_rate_hz
    band = (rate_hz, truth.offset_hz, truth.bandwidth_hz)
    *sent, jammer = scene.bursts
    victim, jamming = scene.alone(0), scene.alone(len(sent))
    level = in_band(jamming[round((truth.level_s - truth.onset_s) * rate_hz) :], *band)
    # The slowest sweep is measured over 21 periods and a part of one, which is up to 0.2 dB.
    assert db(level / power(victim)) == pytest.approx(jsr_db, abs=0.25)
    # A 5 ms packet is a few dozen symbols, which fill their band only roughly.
    assert in_band(victim, *band) > 0.93 * power(victim)
    assert in_band(jamming, rate_hz, truth.jammer_offset_hz, 1.2 * truth.jammer_bandwidth_hz + 100) > 0.98 * power(
        jamming
    )
    noise = 10 ** (scene.receiver.noise_dbfs / 10) * truth.bandwidth_hz / rate_hz
    assert db(power(victim) / noise) == pytest.approx(truth.snr_db, abs=0.1)
    assert jammer.start_s == truth.onset_s and scene.duration_s == pytest.approx(truth.level_s + HELD_S)
    if truth.level_s > truth.onset_s:
        assert in_band(jamming[: round(0.01 * rate_hz)], *band) < 4 * noise


@pytest.mark.parametrize("victim", [name for name in VICTIMS if name.startswith("packet")])
def test_a_packet_link_is_heard_five_times_and_goes_on_under_attack(victim):
    for seed in range(30):
        truth = attack(rng(seed), victim, "sweep", 6)
        packets = truth.scene.bursts[:-1]
        assert sum(packet.start_s >= 0 and packet.stop_s <= truth.onset_s for packet in packets) >= 5
        assert sum(packet.start_s > truth.level_s for packet in packets) >= 3
        assert 0.005 <= packets[0].duration_s <= 0.1 and 0 <= truth.level_s - truth.onset_s <= 1
        assert abs(truth.jammer_offset_hz) + truth.jammer_bandwidth_hz / 2 < 0.41 * truth.scene.receiver.sample_rate_hz


def test_blocks_join_into_the_bursts_over_noise_of_the_stated_power():
    link = links.psk(rng(), 4e3)
    bursts = (Burst(link, 5e3, -0.2, 2.5, 30), Burst(link, -5e3, 1.9, 0.3, 30), Burst(link, 0, 2.4, 3, 30))
    scene = Timetable(Receiver(24e3, -60), 2.5, bursts, 1)
    x = scene.samples()
    assert x.dtype == np.complex64 and len(x) == 60_000
    stepped = replace(scene, gain_steps=((0.5, 20), (1.25, -20))).samples()
    np.testing.assert_allclose(stepped, x * np.repeat([1, 10, 0.1], [12_000, 18_000, 30_000]), rtol=1e-5)
    x[:55_200] -= scene.alone(0)[4800:]
    x[45_600:52_800] -= scene.alone(1)
    x[57_600:] -= scene.alone(2)[:2400]
    assert db(power(x)) == pytest.approx(-60, abs=0.1)


@pytest.mark.parametrize("name", BANDS)
def test_ordinary_transmissions_lie_in_their_bands_at_their_levels(name):
    scene = ordinary(rng(), name, 15)
    rate_hz = scene.receiver.sample_rate_hz
    assert all(abs(burst.offset_hz) + burst.link.bandwidth_hz / 2 < 0.42 * rate_hz for burst in scene.bursts)
    for number in {burst.link: number for number, burst in enumerate(scene.bursts)}.values():
        burst, x = scene.bursts[number], scene.alone(number)
        assert db(power(x)) == pytest.approx(scene.power_dbfs(burst), abs=0.1)
        assert len(x) / rate_hz == pytest.approx(burst.duration_s, abs=1e-3)
        assert in_band(x, rate_hz, burst.offset_hz, burst.link.bandwidth_hz) > 0.9 * power(x)


@pytest.mark.parametrize(
    ("users", "collide"),
    [(traffic.doubling, True), (traffic.shared_packets, True), (traffic.voice, False), (traffic.voice_and_data, False)],
)
def test_only_some_channels_have_collisions(users, collide):
    bursts = users(rng(), traffic.Channel(0, 12.5e3, 60))
    assert any(a.start_s < b.stop_s and b.start_s < a.stop_s for a, b in combinations(bursts, 2)) == collide


def test_a_silent_start_is_a_bare_carrier():
    link = traffic.silent_start(rng(), traffic.Channel(0, 12.5e3, 30))[0].link
    x = link.generate(rng(), round(3 * link.rate_hz))
    assert np.std(x[100 : round(0.8 * link.rate_hz)]) < 1e-4 and np.std(x[round(1.5 * link.rate_hz) :]) > 0.01


def test_a_wrong_name_is_told_the_right_ones():
    with pytest.raises(ModelError, match="sweep"):
        attack(rng(), "steady-fm", "chirp", 6)
    with pytest.raises(ModelError, match="doubling"):
        ordinary(rng(), "talk", 30)
