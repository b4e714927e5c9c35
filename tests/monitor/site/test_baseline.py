"""A jammer that is on before the run begins."""

import sqlite3

import numpy as np
import pytest

from monitor.core.stream import Block, FrontEnd, StreamInfo
from monitor.engine import Engine
from monitor.schema.messages import Alert
from monitor.schema.options import SourceOptions
from monitor.schema.settings import Settings
from monitor.site import Site
from monitor.site.baselines import forget_baselines, list_baselines
from tests import signals
from tests.monitor.site.scenes import CENTER_HZ, RATE, listen
from tests.signals import Air

GAIN = SourceOptions(gain=30)
PROTECTIVE = Settings(protected_bands_hz=((433.95e6, 434e6),))


def quiet(seed=0):
    return Air(0.5, RATE, seed)


def barrage(db=15, seed=1):
    air = quiet(seed)
    air.samples *= 10 ** (db / 20)
    return air


def noise(width_hz, offset_hz):
    air = quiet(1)
    air.add(signals.flat_noise(air.rng, len(air.samples), RATE, width_hz), 0, offset_hz, 20)
    return air


def tone():
    air = quiet(1)
    air.add(np.ones(len(air.samples)), 0, 50e3, power_dbfs=-25)
    return air


def sweep():
    air = quiet(1)
    air.add(signals.sweep(len(air.samples), RATE, 0.95 * RATE, 1e-3), 0, 0, 15)
    return air


def link():
    air = quiet(1)
    air.add(signals.ofdm(air.rng, len(air.samples), RATE, 0.8 * RATE), 0, 0, 20)
    return air


@pytest.fixture
def start(recognisers, tmp_path):
    """One run after another in one data folder. Gives the kinds of its alerts."""

    def run(air, options=GAIN, settings=None, center_hz=CENTER_HZ):
        return [alert.kind for alert in listen(recognisers, air, Site(tmp_path), settings, options, center_hz)[1]]

    return run


@pytest.mark.parametrize(
    ("air", "settings", "kinds"),
    [
        (barrage, None, ["floor-rise"]),
        (lambda: noise(120e3, -40e3), None, ["floor-rise"]),
        (lambda: noise(25e3, 55e3), PROTECTIVE, ["floor-rise"]),
        (tone, PROTECTIVE, ["jamming"]),
        (sweep, None, ["jamming"]),
        (lambda: barrage(3), None, []),
        (link, None, []),
    ],
)
def test_a_jammer_that_is_already_on_is_noticed_and_spoils_no_baseline(start, tmp_path, air, settings, kinds):
    assert start(quiet()) == []
    (saved,) = list_baselines(tmp_path)
    assert saved.noise_dbfs == pytest.approx(-40, abs=0.5)
    assert start(air(), settings=settings) == kinds
    assert list_baselines(tmp_path)[0].noise_dbfs == pytest.approx(saved.noise_dbfs, abs=0.5)


def test_a_baseline_holds_only_for_its_tuning_and_fixed_gain(start):
    start(quiet())
    assert start(barrage(), SourceOptions(gain=45)) == start(barrage(), center_hz=868e6) == []
    assert start(barrage(), settings=Settings(baseline=False)) == []
    for options in (SourceOptions(gain="auto"), None):
        assert start(quiet(), options) == start(barrage(), options) == []
    vouched = Settings(baseline=True)
    assert (start(quiet(), None, vouched), start(barrage(), None, vouched)) == ([], ["floor-rise"])


def test_a_jammed_first_start_is_put_right_by_a_quiet_one_and_a_baseline_can_be_forgotten(start, tmp_path):
    assert [start(barrage()), start(quiet()), start(barrage())] == [[], [], ["floor-rise"]]
    forget_baselines(tmp_path, [each.receiver for each in list_baselines(tmp_path)])
    assert start(barrage()) == []


def test_the_alert_stands_over_a_gap_and_clears_when_the_jammer_stops(recognisers, tmp_path):
    def alerts(*airs):
        info, site = StreamInfo("soapy:driver=test", "cs16", RATE, is_radio=True), Site(tmp_path)
        engine = Engine(recognisers, Settings(), info, site=site)
        messages = []
        for number, air in enumerate(airs):
            messages += engine.feed(
                Block(air.samples.astype(np.complex64), RATE, engine.stream_s, gap=number == 1, front_end=FrontEnd(20))
            )
        engine.finish()
        site.sync()
        return [each for each in messages if isinstance(each, Alert)]

    assert alerts(quiet()) == []
    raised, cleared = alerts(*(barrage(seed=seed) for seed in range(4)), *map(quiet, range(4, 8)))
    assert "15 dB above its saved baseline" in raised.message
    assert (raised.stream_s < 0.4, cleared.state, 2.9 < cleared.stream_s < 3.3) == (True, "cleared", True)


def test_a_damaged_channel_memory_costs_only_itself(start, tmp_path, caplog):
    assert start(quiet()) == []
    with sqlite3.connect(tmp_path / "site.sqlite3") as db:
        assert db.execute("UPDATE channels SET users = x'c1'").rowcount == 1
    assert start(barrage()) == ["floor-rise"]
    assert "channel memory" in caplog.text
