"""The distribution's own SoapySDR HackRF module, over the stand-in library in drivers/libhackrf.cpp."""

import pytest

from monitor.feed import SourceOptions, open_feed
from tests.monitor.sources.retuning import retune
from tests.monitor.sources.signals import assert_unbroken_tone, read_for

TUNED = SourceOptions(center_hz=100e6)


@pytest.fixture
def hackrf(plug_in):
    return plug_in("hackrf")


def test_by_default_it_does_not_alias_and_keeps_no_earlier_gain(hackrf, caplog):
    with open_feed(hackrf.source, TUNED) as feed:
        (block, *_) = read_for(feed, 0.001)
        assert hackrf.holds("center", "rate", "filter", "lna", "vga", "amp") == (100e6, 8e6, 6e6, 16, 16, 0)
    assert_unbroken_tone([block], 100e3, 8e6)
    assert block.front_end.usable_hz == 6e6
    assert "8 MS/s, fixed gain 32 dB (AMP 0, LNA 16, VGA 16), filter 6 MHz, 6 MHz usable" in caplog.text


def test_the_gain_that_is_reported_is_the_gain_that_the_radio_has(hackrf, capfd):
    with open_feed(hackrf.source, TUNED.merged(SourceOptions(sample_rate_hz=2e6))) as feed:
        assert "Below 8 MS/s" in capfd.readouterr().err and hackrf.holds("filter") == (1.75e6,)
        for gain_db, stages in {20: (8, 12, 0), 52: (24, 28, 0), 102: (40, 62, 0), 116: (40, 62, 1)}.items():
            assert retune(feed, gain=gain_db).gain == gain_db and hackrf.holds("lna", "vga", "amp") == stages
        tuning = retune(feed, stage_gains_db={"LNA": 20, "vga": 11, "AMP": 1})
        assert (tuning.gain, tuning.stage_gains_db) == (40, {"LNA": 16, "VGA": 10, "AMP": 14})
        assert hackrf.holds("lna", "vga", "amp") == (16, 10, 1)


def test_an_amplifier_that_is_asked_for_at_the_start_comes_on(hackrf):
    with open_feed(hackrf.source, TUNED.merged(SourceOptions(sample_rate_hz=2e6, stage_gains_db={"AMP": 14}))):
        assert (hackrf.folder / "state").read_text().splitlines()[-3:] == ["amp=1", "lna=16", "vga=16"]


@pytest.mark.parametrize(
    ("arguments", "power"),
    [
        ("", SourceOptions(bias_tee=True)),
        ("", SourceOptions(driver_settings={"bias_tx": "true"})),
        (",bias_tx=true", SourceOptions()),
    ],
)
def test_the_bias_tee_and_the_filter_outlast_a_new_rate_and_a_refused_one(hackrf, arguments, power):
    options = SourceOptions(center_hz=100e6, sample_rate_hz=2e6, bandwidth_hz=2.5e6).merged(power)
    with open_feed(hackrf.source + arguments, options) as feed:
        for rate_hz in (3e6, 40e6):
            assert bool(retune(feed, sample_rate_hz=rate_hz).refused) == (rate_hz == 40e6)
            assert hackrf.holds("rate", "bias_tee", "filter") == (3e6, 1, 2.5e6)
        retune(feed, bias_tee=False)
        retune(feed, sample_rate_hz=2e6)
        assert hackrf.holds("bias_tee") == (0,)
