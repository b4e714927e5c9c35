from types import SimpleNamespace

import numpy as np
import pytest

from models.measure import Excerpt, measure
from models.measure.protocols import MATCHERS, drm, lte
from models.measure.rds import StationName
from models.simulation.basics import band_noise, white
from monitor.lab.evaluation.measured_decoys import NEAR_MISSES
from monitor.lab.evaluation.measuring import false_names, measure_on_air
from tests.models.measure import standards
from tests.models.measure.standards import TRANSMITTERS


@pytest.mark.parametrize("is_inverted", [False, True])
@pytest.mark.parametrize("transmitter", TRANSMITTERS, ids=lambda each: each.__name__)
def test_a_protocol_is_named_off_centre_with_a_clock_error_and_either_way_up(transmitter, is_inverted):
    rng = np.random.default_rng(int(is_inverted))
    x, rate_hz = transmitter(rng)
    found = measure_on_air(rng, x.conj() if is_inverted else x, rate_hz * (1 + 40e-6), 20)
    name, words = TRANSMITTERS[transmitter]
    assert found.protocol == name
    assert words in found.evidence


def test_every_matcher_is_tested_on_a_generated_signal_or_a_real_one():
    only_real = {"ert", "navtex", "wspr"}
    assert {each.name for each in MATCHERS} == {name for name, _ in TRANSMITTERS.values()} | only_real


def test_a_protocols_rate_and_timing_with_random_data_get_no_name():
    for number, make in enumerate(NEAR_MISSES * 3):
        rng = np.random.default_rng(number)
        assert measure_on_air(rng, *make(rng), 25).protocol is None, make.__name__


def test_clicks_are_not_the_pilots_of_an_uplink():
    def has_pilots(symbol):
        grid = white(np.random.default_rng(0), 28 * 72).reshape(28, 72)
        grid[3::7] = symbol
        return lte._has_uplink_pilots(SimpleNamespace(steps=grid[:, 1:] * grid[:, :-1].conj()))

    carriers = np.arange(72)
    assert all(has_pilots(np.exp(-1j * np.pi * root * carriers * (carriers + 1) / 71)) for root in (2, 35, 69))
    assert not has_pilots(np.exp(0.7j * carriers))


def test_three_of_many_lines_are_not_the_pilots_of_drm():
    rng = np.random.default_rng(0)
    assert not drm._has_pilots(np.tile(white(rng, 640), 64) + white(rng, 640 * 64))


def test_other_signals_get_no_name():
    found = false_names(60, 1, lambda _: None)
    assert found["signals"] > 50
    assert found["named"] == []


@pytest.mark.parametrize("transmitter", [standards.lte_loaded, standards.dmr_base, standards.wifi, standards.dab])
def test_a_jammer_is_not_named_after_its_victim(transmitter):
    rng = np.random.default_rng(0)
    x, rate_hz = transmitter(rng)
    jammed = x / x.std() + 4 * band_noise(rng, len(x), 0.4)
    assert measure_on_air(rng, jammed, rate_hz, 30).protocol is None


def test_a_station_gives_its_name():
    rng = np.random.default_rng(0)
    assert measure_on_air(rng, *standards.fm_station(rng, b"Caf\x82 FM "), 25).station == "Café FM"


def test_a_name_is_collected_from_stretches_that_each_hold_a_part():
    x, rate_hz = standards.fm_station(np.random.default_rng(0), groups=14)
    name, length, texts = StationName(), int(0.3 * rate_hz), []
    for start in range(0, len(x) - length, int(0.2 * rate_hz)):
        name.listen(Excerpt.of(x[start : start + length], rate_hz, 0, 150e3))
        texts.append(name.text)
    assert (texts[0], texts[-1]) == (None, "RADIO 1")


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("rate_hz", [8e3, 250e3, 2.048e6, 20e6, 61.44e6])
def test_short_silent_and_extreme_samples_give_nothing(rate_hz):
    rng = np.random.default_rng(0)
    for count in (0, 1, 40, 300, 3000, 20000):
        click = (np.arange(count) == count // 2).astype(np.complex64)
        for x in (0 * click, 1 + 0 * click, click, 1e-15 * white(rng, count), 1e6 * white(rng, count)):
            share = float(np.exp(rng.uniform(np.log(1e-3), 0)))
            found = measure(x, rate_hz, rate_hz * rng.uniform(-0.5, 0.5) * (1 - share), share * rate_hz)
            assert (found.protocol, found.parameters) == (None, {})
