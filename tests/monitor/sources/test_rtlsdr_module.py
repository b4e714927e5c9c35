"""The distribution's own SoapySDR RTL-SDR module and rtl_tcp, over the stand-in library in drivers/librtlsdr.cpp."""

import contextlib
import shutil
import socket
import subprocess

import pytest

from monitor.capture.discovery import find_devices
from monitor.core.errors import InputError
from monitor.feed import SourceOptions, open_feed
from tests.monitor.sources.retuning import retune
from tests.monitor.sources.signals import assert_unbroken_tone, marked, notice, read_for, read_until

RATE_HZ = 1.024e6
TUNED = SourceOptions(sample_rate_hz=RATE_HZ, center_hz=100e6, gain=30, ppm=2, stall_s=1.0)


@pytest.fixture
def dongle(plug_in):
    return plug_in("rtlsdr")


def test_it_is_found_tuned_retuned_unplugged_and_reopened(dongle):
    (device,) = find_devices("rtlsdr").devices
    assert device.source == "soapy:driver=rtlsdr,serial=00000001"
    with open_feed(device.source, TUNED) as feed:
        assert (feed.info.format, feed.tuning.gain, feed.tuning.ppm) == ("cs8", 30, 2)
        items = read_for(feed, 0.8)
        assert not any(block.gap for block in items), "its timestamps run fast, and must not be believed"
        assert_unbroken_tone(items, 100e3, RATE_HZ)

        feed.tune(SourceOptions(center_hz=100.3e6))
        assert_unbroken_tone(read_until(feed, marked("retuned"))[-1:] + read_for(feed, 0.1), -200e3, RATE_HZ)
        assert (feed.tuning.center_hz, feed.tuning.ppm) == (100.3e6, 2)

        (dongle.folder / "unplugged").touch()
        read_until(feed, notice("lost"), timeout_s=5)
        (dongle.folder / "unplugged").unlink()
        read_until(feed, notice("restored"))
        assert_unbroken_tone(read_for(feed, 0.1), -200e3, RATE_HZ)


def test_a_rate_that_the_chip_lacks_is_refused(dongle):
    with pytest.raises(InputError, match="refused a rate of 500 kS/s"):
        open_feed("soapy:driver=rtlsdr", TUNED.merged(SourceOptions(sample_rate_hz=500e3)))


def test_with_only_a_centre_given_nothing_is_left_as_the_dongle_starts(dongle, caplog):
    with open_feed(dongle.source, SourceOptions(center_hz=433.92e6)) as feed:
        assert dongle.holds("center", "rate", "filter") == (433.92e6, 2.048e6, 2.048e6)
        assert dongle.holds("agc", "gain", "bias_tee") == (0, 290, 0)
        assert "433.92 MHz, 2.048 MS/s, fixed gain 29 dB, filter 2.048 MHz, 1.638 MHz usable" in caplog.text

        assert retune(feed, gain="auto").gain == "auto" and dongle.holds("agc") == (1,)
        assert retune(feed, gain=40).gain == 40 and dongle.holds("agc", "gain") == (0, 400)
        assert retune(feed, sample_rate_hz=1e6).usable_hz == 800e3 and dongle.holds("filter", "gain") == (1e6, 400)
        assert retune(feed, bandwidth_hz=1e6).usable_hz is None
        assert retune(feed, bandwidth_hz=600e3).usable_hz == 600e3


def test_a_centre_that_the_tuner_cannot_reach_is_refused_unless_sampled_directly(dongle):
    with open_feed(dongle.source, TUNED) as feed:
        for center_hz in (7e6, 2.4e9):
            assert "cannot reach" in retune(feed, center_hz=center_hz).refused
            assert dongle.holds("center") == (100e6,)
        assert retune(feed, center_hz=7e6, driver_settings={"direct_samp": "2"}).refused is None
        assert dongle.holds("center", "direct") == (7e6, 2)
        assert "cannot reach" in retune(feed, driver_settings={"direct_samp": "0"}).refused
        retune(feed, center_hz=100e6, driver_settings={"direct_samp": "0"})
        assert dongle.holds("center", "direct", "agc", "gain") == (100e6, 0, 0, 300)


@pytest.mark.parametrize(("tuner", "center_hz"), [pytest.param(1, 100e6, id="E4000"), pytest.param(6, 7e6, id="V4")])
def test_other_tuners_get_their_gain_and_reach(dongle, monkeypatch, tuner, center_hz):
    monkeypatch.setenv("STAND_IN_TUNER", str(tuner))
    with open_feed(dongle.source, SourceOptions(center_hz=center_hz)) as feed:
        assert dongle.holds("center", "gain") == (center_hz, 290)
        assert feed.tuning.stage_gains_db == {"TUNER": 29}


def test_the_real_rtl_tcp_is_tuned_and_retuned(dongle):
    if shutil.which("rtl_tcp") is None:
        pytest.skip("needs rtl-sdr")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["stdbuf", "-oL", "rtl_tcp", "-a", "127.0.0.1", "-p", str(port), "-f", "100100000", "-T"]
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(server.kill)
        assert any("listening" in line for line in server.stdout)
        feed = stack.enter_context(
            open_feed(f"rtl_tcp://127.0.0.1:{port}", TUNED.merged(SourceOptions(bias_tee=False)))
        )
        assert_unbroken_tone(read_for(feed, 0.1), 100e3, RATE_HZ)
        assert dongle.holds("agc", "gain", "bias_tee") == (0, 300, 0)
        feed.tune(SourceOptions(center_hz=100.3e6))
        assert_unbroken_tone(read_until(feed, marked("retuned"))[-1:] + read_for(feed, 0.1), -200e3, RATE_HZ)
