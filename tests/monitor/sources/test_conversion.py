"""`swap_iq` and `converter_offset_hz`, for each kind of source."""

import os

import numpy as np
import pytest

from monitor.core.errors import InputError
from monitor.feed import SourceOptions, open_feed
from monitor.sources import open_recording
from tests.monitor.sources.forms import CENTER_HZ, Form, sigmf_meta
from tests.monitor.sources.servers import RtlTcpServer, ZmqSender
from tests.monitor.sources.signals import (
    OFFSET_HZ,
    RATE_HZ,
    assert_unbroken_tone,
    blocks_of,
    cs16,
    marked,
    read_for,
    read_until,
    tone,
)

LNB_HZ = 9750e6
BOTH = SourceOptions(swap_iq=True, converter_offset_hz=LNB_HZ)
TUNED = BOTH.merged(SourceOptions(sample_rate_hz=RATE_HZ, center_hz=LNB_HZ + 100e6))


def assert_mirrored_at(items, center_hz):
    assert_unbroken_tone(items, -OFFSET_HZ)
    assert {block.center_hz for block in blocks_of(items)} == {center_hz}


@pytest.mark.parametrize("block_samples", [1000, 1 << 17])
def test_a_file(block_samples, tmp_path, caplog):
    path = Form("g001_100M_250k.cs16", cs16(tone(1 << 17))).save(tmp_path)
    with open_feed(path, BOTH, block_samples=block_samples) as feed:
        assert_mirrored_at(list(feed), LNB_HZ + 100e6)
        assert feed.info.center_hz == LNB_HZ + 100e6 and not caplog.records
    stored = open_recording(path).read(0, 99)
    np.testing.assert_array_equal(open_recording(path, BOTH).read(0, 99), stored.imag + 1j * stored.real)


def test_every_capture_is_offset_and_center_is_not(tmp_path):
    meta = sigmf_meta(captures=[{}, {"sample_start": 50, "frequency": 868e6}])
    path = Form("a.sigmf-meta", meta, beside=("a.sigmf-data", cs16(tone(100)))).save(tmp_path)
    assert [each.center_hz for each in open_recording(path, BOTH).segments] == [LNB_HZ + CENTER_HZ, LNB_HZ + 868e6]
    assert {each.center_hz for each in open_recording(path, TUNED).segments} == {TUNED.center_hz}
    for offset_hz in (-500e6, float("nan")):
        with pytest.raises(InputError, match="--converter-offset"):
            open_recording(path, SourceOptions(converter_offset_hz=offset_hz))


def test_the_demo():
    with open_feed("demo", block_samples=99) as plain, open_feed("demo", BOTH, block_samples=99) as feed:
        before, after = plain.read(), feed.read()
    assert feed.info.center_hz == after.center_hz == before.center_hz + LNB_HZ
    np.testing.assert_array_equal(after.samples, before.samples.imag + 1j * before.samples.real)


@pytest.mark.parametrize(("name", "options"), [("g001_100M_250k.cs16", BOTH), ("pipe.cs16", TUNED)])
def test_a_pipe(name, options, tmp_path):
    os.mkfifo(fifo := tmp_path / name)
    with open_feed(fifo, options) as feed:
        fifo.write_bytes(cs16(tone(5000)))
        assert_mirrored_at(list(feed), TUNED.center_hz)


def test_zeromq():
    with ZmqSender() as sender, open_feed(sender.source, TUNED) as feed:
        assert_mirrored_at(read_for(feed, 0.05), TUNED.center_hz)


def test_rtl_tcp_is_tuned_below_the_antenna_by_the_offset():
    with RtlTcpServer() as server, open_feed(server.source, TUNED) as feed:
        assert_mirrored_at(read_for(feed, 0.05), TUNED.center_hz)
        feed.tune(BOTH.merged(SourceOptions(center_hz=LNB_HZ + 200e6)))
        assert read_until(feed, marked("retuned"))[-1].center_hz == LNB_HZ + 200e6
        assert (feed.info.center_hz, feed.tuning.center_hz) == (TUNED.center_hz, LNB_HZ + 200e6)
        with pytest.raises(InputError, match="below --converter-offset"):
            feed.tune(SourceOptions(center_hz=200e6))
        with pytest.raises(InputError, match="cannot change"):
            feed.tune(SourceOptions(swap_iq=False))
    assert [value for command, value in server.commands if command == 1] == [100_000_000, 200_000_000]


def test_a_soapy_radio_offers_ranges_at_the_antenna(radio):
    with open_feed(radio.source, SourceOptions(sample_rate_hz=RATE_HZ, center_hz=100e6)) as feed:
        (low_hz, high_hz), *_ = feed.tuning.center_ranges_hz
    with open_feed(radio.source, TUNED) as feed:
        assert_mirrored_at(read_for(feed, 0.05), TUNED.center_hz)
        assert feed.tuning.center_ranges_hz[0] == (low_hz + LNB_HZ, high_hz + LNB_HZ)
