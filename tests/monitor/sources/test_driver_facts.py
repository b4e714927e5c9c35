"""Drivers that cannot run here, as the lookalikes in drivers/lookalikes.h, and the sharing of gain among stages."""

import numpy as np
import pytest

from monitor.core.errors import InputError
from monitor.feed import SourceOptions, open_feed
from monitor.sources.soapy.drivers import DRIVERS, Driver, driver_for
from monitor.sources.soapy.ladder import Ladder
from tests.monitor.sources.retuning import retune

TUNED = SourceOptions(sample_rate_hz=250e3, center_hz=100e6)
STAGE_RANGES = {
    "rtlsdr": {"TUNER": (-1, 42)},
    "hackrf": {"LNA": (0, 40), "VGA": (0, 62), "AMP": (0, 14)},
    "airspy": {"LNA": (0, 15), "MIX": (0, 15), "VGA": (0, 15)},
    "airspyhf": {"LNA": (0, 6), "RF": (-48, 0)},
    "sdrplay": {"IFGR": (20, 59), "RFGR": (0, 27)},
}


@pytest.mark.parametrize("name", STAGE_RANGES)
def test_a_higher_gain_is_never_less_gain(name):
    stages, ranges = DRIVERS[name].stages, STAGE_RANGES[name]
    ladder = Ladder({stage: ranges[stage.name] for stage in stages})
    asked = np.arange(ladder.range_db[0], ladder.range_db[1] + 0.1, 0.25)
    shares = [ladder.share(gain_db) for gain_db in asked]
    values = np.array([[share[stage.name] for stage in stages] for share in shares])
    assert all(low <= share[each] <= high for share in shares for each, (low, high) in ranges.items())
    assert all(ladder.snap(each, value) == value for share in shares for each, value in share.items())
    rises = values * [-1 if stage.is_reduction else 1 for stage in stages]
    assert np.diff(rises.sum(axis=1)).min() >= -1e-9
    if name in ("airspy", "sdrplay"):
        assert np.diff(rises, axis=0).min() >= 0, "their steps are not decibels, so no stage may fall"
    # The top two steps of an Airspy add nothing.
    assert [ladder.total(share) for share in shares] == pytest.approx(asked, abs=max(stages[-1].step / 2, 2))


@pytest.mark.parametrize(
    ("arguments", "driver_key", "name"),
    [
        ({"driver": "remote"}, "HackRF", "hackrf"),
        ({"driver": "uhd"}, "b200", "uhd"),
        ({"driver": "remote", "remote:driver": "lime"}, "FX3", "lime"),
        ({"driver": "other"}, "Other", None),
    ],
)
def test_a_driver_is_known_also_behind_soapyremote(arguments, driver_key, name):
    assert driver_for(arguments, driver_key, "board") == DRIVERS.get(name, Driver())


def test_an_unknown_driver_gets_the_middle_of_its_gain_range_and_its_whole_span(radio):
    with open_feed(radio.source, TUNED.merged(SourceOptions(swap_iq=False, converter_offset_hz=0))) as feed:
        assert (feed.tuning.gain, feed.tuning.usable_hz) == (30, None)
    assert radio.holds("agc", "LNA", "VGA") == (0, 30, 0)


def test_an_sdrplay_s_reductions_fall_as_the_gain_rises(radio):
    with open_feed(f"{radio.source},like=sdrplay", TUNED.merged(SourceOptions(ppm=5))) as feed:
        assert (feed.tuning.center_hz, feed.tuning.gain, radio.holds("agc", "IFGR", "RFGR")) == (100e6, 24, (0, 39, 5))
        assert retune(feed, gain=48).gain == 48 and radio.holds("IFGR", "RFGR") == (20, 0)
        assert retune(feed, gain=0).gain == 0 and radio.holds("IFGR", "RFGR") == (59, 9)
        assert retune(feed, sample_rate_hz=4e6).usable_hz == 1.536e6


def test_a_b200_takes_a_rate_beyond_its_list_and_its_agc_is_known(radio):
    with open_feed(f"{radio.source},like=b200,remote:driver=uhd", TUNED) as feed:
        assert feed.tuning.gain == 38 and radio.holds("agc", "PGA") == (0, 38)
        assert retune(feed, gain="auto").gain == "auto" and radio.holds("agc") == (1,)
        tuning = retune(feed, sample_rate_hz=20e6)
        assert (tuning.sample_rate_hz, tuning.gain) == (20e6, "auto")


@pytest.mark.parametrize("like", ["bladerf", "pluto"])
def test_a_wide_filter_follows_the_rate(radio, like):
    with open_feed(f"{radio.source},like={like}", TUNED) as feed:
        assert radio.holds("filter") == (250e3,)
        assert retune(feed, sample_rate_hz=20e6).usable_hz == 16e6 and radio.holds("filter") == (20e6,)
    assert radio.calls.count("probe AGC") == (like == "bladerf")


def test_a_bladerf_1_refuses_only_to_switch_its_missing_bias_tee_on(radio):
    with pytest.raises(InputError, match="biastee_rx=true"):
        open_feed(f"{radio.source},like=bladerf", TUNED.merged(SourceOptions(bias_tee=True)))


@pytest.mark.parametrize(("fault", "bandwidth_hz"), [("none", 1.4e6), ("filter", None)])
def test_a_limesdr_s_bandwidth_is_never_negative(radio, fault, bandwidth_hz):
    radio.fault(fault)
    with open_feed(f"{radio.source},like=lime", TUNED) as feed:
        assert feed.tuning.bandwidth_hz == bandwidth_hz


def test_an_airspy_hf_keeps_to_its_rates_and_bands(radio):
    with open_feed(f"{radio.source},like=airspyhf", TUNED.merged(SourceOptions(sample_rate_hz=200e3))) as feed:
        assert feed.tuning.sample_rate_hz == 192e3 and radio.holds("agc", "RF", "LNA") == (0, 0, 0)
        assert "refused a rate" in retune(feed, sample_rate_hz=500e3).refused
        assert "cannot reach" in retune(feed, center_hz=45e6).refused
