"""The distribution's own SoapySDR RTL-SDR module and rtl_tcp, over the stand-in library in drivers/librtlsdr.cpp."""

import contextlib
import shutil
import socket
import subprocess

import pytest

from monitor.capture.discovery import find_devices
from monitor.core.errors import InputError
from monitor.feed import SourceOptions, open_feed
from tests.monitor.sources.signals import assert_unbroken_tone, marked, notice, read_for, read_until

RATE_HZ = 1.024e6
TUNED = SourceOptions(sample_rate_hz=RATE_HZ, center_hz=100e6, gain=30, ppm=2, stall_s=1.0)


def test_it_is_found_tuned_retuned_unplugged_and_reopened(unplugged):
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

        unplugged.touch()
        read_until(feed, notice("lost"), timeout_s=5)
        unplugged.unlink()
        read_until(feed, notice("restored"))
        assert_unbroken_tone(read_for(feed, 0.1), -200e3, RATE_HZ)


def test_a_rate_that_the_chip_lacks_is_refused(unplugged):
    with pytest.raises(InputError, match="refused a rate of 500 kS/s"):
        open_feed("soapy:driver=rtlsdr", SourceOptions(sample_rate_hz=500e3))


def test_the_real_rtl_tcp_is_tuned_and_retuned(unplugged):
    if shutil.which("rtl_tcp") is None:
        pytest.skip("needs rtl-sdr")
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = ["stdbuf", "-oL", "rtl_tcp", "-a", "127.0.0.1", "-p", str(port), "-f", "100100000"]
    with contextlib.ExitStack() as stack:
        server = stack.enter_context(subprocess.Popen(command, stdout=subprocess.PIPE, text=True))
        stack.callback(server.kill)
        assert any("listening" in line for line in server.stdout)
        feed = stack.enter_context(open_feed(f"rtl_tcp://127.0.0.1:{port}", TUNED))
        assert_unbroken_tone(read_for(feed, 0.1), 100e3, RATE_HZ)
        feed.tune(SourceOptions(center_hz=100.3e6))
        assert_unbroken_tone(read_until(feed, marked("retuned"))[-1:] + read_for(feed, 0.1), -200e3, RATE_HZ)
