"""The distribution's own SoapySDR Airspy module, over the stand-in library in drivers/libairspy.cpp."""

import pytest

from monitor.feed import SourceOptions, open_feed
from tests.monitor.sources.retuning import retune
from tests.monitor.sources.signals import assert_unbroken_tone, read_for

TUNED = SourceOptions(center_hz=100e6)


@pytest.fixture
def airspy(plug_in):
    return plug_in("airspy")


def test_every_stage_gets_its_share_of_the_gain(airspy):
    with open_feed(airspy.source, TUNED) as feed:
        assert airspy.holds("lna", "mix", "vga", "lna_agc", "mix_agc", "bias_tee") == (8, 8, 8, 0, 0, 0)
        assert (feed.tuning.gain, feed.tuning.sample_rate_hz, feed.tuning.usable_hz) == (24, 2.5e6, 2e6)
        assert retune(feed, gain=30).gain == 30 and airspy.holds("lna", "mix", "vga") == (10, 10, 10)


def test_agc_leaves_the_last_stage_to_be_written(airspy):
    with open_feed(airspy.source, TUNED.merged(SourceOptions(gain="auto"))) as feed:
        assert feed.tuning.gain == "auto" and airspy.holds("lna_agc", "mix_agc", "vga") == (1, 1, 8)


def test_it_runs_at_the_rate_and_centre_that_are_reported(airspy):
    with open_feed(airspy.source, TUNED.merged(SourceOptions(sample_rate_hz=2.7e6))) as feed:
        (block, *_) = read_for(feed, 0.001)
        assert block.sample_rate_hz == 2.5e6
        assert_unbroken_tone([block], 100e3, 2.5e6)
        assert "It offers 10 MS/s, 2.5 MS/s" in retune(feed, sample_rate_hz=6e6).refused
        assert "cannot reach a centre of 2.4 GHz" in retune(feed, center_hz=2.4e9).refused
        assert airspy.holds("rate", "center") == (feed.tuning.sample_rate_hz, feed.tuning.center_hz) == (2.5e6, 100e6)


def test_a_setting_that_it_takes_only_while_stopped_reaches_it(airspy):
    with open_feed(airspy.source, TUNED) as feed:
        retune(feed, driver_settings={"bitpack": "true"})
        assert airspy.holds("packing") == (1,)
