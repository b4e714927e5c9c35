"""The real libSoapySDR, driving the module in drivers/radio.cpp."""

import itertools
import time

import pytest

from monitor.capture.discovery import find_devices
from monitor.core.errors import InputError
from monitor.feed import SourceOptions, open_feed
from monitor.sources.soapy import library
from monitor.sources.soapy.timestamps import Timestamps
from tests.monitor.sources.signals import (
    RATE_HZ,
    assert_unbroken_tone,
    blocks_of,
    marked,
    notice,
    notices_of,
    power_dbfs,
    read_for,
    read_until,
)

TUNED = SourceOptions(sample_rate_hz=RATE_HZ, center_hz=100e6)
IMPATIENT = TUNED.merged(SourceOptions(stall_s=0.8))


@pytest.mark.parametrize(
    ("arguments", "stream_format", "clip_level"),
    [
        ("format=CS8,scale=128", "CS8", 127 / 128),
        ("format=CS16,scale=2048", "CS16", 2047 / 2048),
        ("format=CS12", "CF32", None),
    ],
)
def test_native_formats_read_at_their_true_level(radio, arguments, stream_format, clip_level):
    with open_feed(f"{radio.source},{arguments}", TUNED) as feed:
        items = read_for(feed, 0.1)
        assert feed.live and feed.can_tune
    assert_unbroken_tone(items)
    assert (items[0].start_s, items[0].center_hz, items[0].gap, items[0].clip_level) == (0, 100e6, False, clip_level)
    assert radio.calls == [
        "make",
        "biastee=false",
        f"receive {stream_format} 0",
        "activate",
        "deactivate",
        "close",
        "unmake",
    ]


def test_every_setting_reaches_the_driver_and_is_read_back(radio):
    options = SourceOptions(
        sample_rate_hz=2.4e6,
        center_hz=433.92e6,
        stage_gains_db={"lna": 12, "VGA": 20},
        antenna="rx2",
        channel=1,
        bandwidth_hz=1.5e6,
        ppm=-3.5,
        bias_tee=True,
        driver_settings={"direct_samp": "2"},
    )
    with open_feed(radio.source, options) as feed:
        tuning = feed.tuning
        assert feed.info.sample_rate_hz == 2.5e6, "the driver rounds 2.4 MS/s"
        feed.tune(SourceOptions(gain="auto"))
        read_until(feed, lambda item: feed.tuning.gain == "auto")
    assert (tuning.center_hz, tuning.gain, tuning.stage_gains_db) == (433.92e6, 32, {"LNA": 12, "VGA": 20})
    assert (tuning.antenna, tuning.bandwidth_hz, tuning.ppm, tuning.gain_range_db) == ("RX2", 1.5e6, -3.5, (0, 60))
    assert radio.calls[1:4] == ["biastee=true", "direct_samp=2", "receive CS16 1"]


@pytest.mark.parametrize("fault", ["short", "zero", "timeout"])
def test_short_zero_and_timed_out_reads_lose_nothing(radio, fault):
    radio.fault(fault)
    with open_feed(radio.source, TUNED) as feed:
        items = read_for(feed, 0.2)
    assert not notices_of(items) and not any(block.gap for block in items)
    assert_unbroken_tone(items)


@pytest.mark.parametrize(("clock", "dropped"), [("", 0), (",clock=1", 50_000), (",clock=2", 0)])
def test_overflow_is_one_gap_counted_only_by_honest_timestamps(radio, clock, dropped):
    with open_feed(radio.source + clock, TUNED) as feed:
        before = read_for(feed, 0.15)
        radio.fault("overflow")
        *more, first = read_until(feed, marked("gap"))
        after = [first, *read_for(feed, 0.05)]
    assert first.dropped_samples == dropped
    assert first.start_s >= (before + more)[-1].stop_s + dropped / RATE_HZ - 1e-9
    assert_unbroken_tone(before + more)
    assert_unbroken_tone(after)


def test_a_datagram_that_soapyremote_misses_is_a_gap_in_the_right_place(radio):
    with open_feed(radio.source, TUNED) as feed:
        before = read_for(feed, 0.05)
        radio.fault("datagram")
        *more, first = read_until(feed, marked("gap"))
        after = [first, *read_for(feed, 0.05)]
    assert_unbroken_tone(before + more)
    assert_unbroken_tone(after)


def test_a_clock_that_is_set_is_not_a_loss():
    stamps = Timestamps(1e6, proof_samples=2000)
    assert [stamps.lost_before(index * 1_000_000, 1000) for index in (0, 1, 2, 5, 10**9)] == [0, 0, 0, 2000, 0]


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        (SourceOptions(sample_rate_hz=500e3), "refused a rate of 500 kS/s. It offers 200 kS/s to 300 kS/s, 900"),
        (SourceOptions(sample_rate_hz=1.2e6), "invalid sample rate"),
        (SourceOptions(channel=2), "has 2 receive channel"),
    ],
)
def test_a_refusal_at_opening_is_an_input_error(radio, changes, message):
    with pytest.raises(InputError, match=message):
        open_feed(radio.source, TUNED.merged(changes))
    assert radio.calls[-1] == "unmake"


def test_a_refused_retune_changes_nothing(radio):
    refusals = [
        (SourceOptions(sample_rate_hz=1.1e6), "no such divider"),
        (SourceOptions(sample_rate_hz=1.3e6), "runs at 250 kS/s"),
        (SourceOptions(sample_rate_hz=1e6, center_hz=3e9), "PLL not locked"),
        (SourceOptions(gain=90), "Give 0 to 60 dB"),
        (SourceOptions(antenna="TX"), "Choose from RX1, RX2"),
        (SourceOptions(driver_settings={"directsamp": "1"}), "Choose from biastee, direct_samp"),
    ]
    with open_feed(radio.source, TUNED) as feed:
        for changes, message in refusals:
            feed.tune(changes)
            read_until(feed, lambda item, message=message: message in (feed.tuning.refused or ""))
            assert (feed.tuning.sample_rate_hz, feed.tuning.center_hz) == (RATE_HZ, 100e6)


def test_no_stale_sample_is_reported_at_the_new_frequency(radio):
    with open_feed(radio.source, TUNED.merged(SourceOptions(settle_s=0))) as feed:
        items = read_for(feed, 0.05)
        feed.tune(SourceOptions(center_hz=200e6))
        items += read_until(feed, marked("retuned")) + read_for(feed, 0.1)
        feed.tune(SourceOptions(center_hz=100.02e6, sample_rate_hz=200e3))
        items += read_until(feed, marked("retuned"))
    empty = [block for block in items if block.center_hz == 200e6]
    assert max(abs(block.samples).max() for block in empty) < 0.03
    assert (items[-1].center_hz, items[-1].sample_rate_hz) == (100.02e6, 200e3)
    assert_unbroken_tone(items[-1:], offset_hz=20e3, rate_hz=200e3)
    assert all(after.start_s >= before.stop_s - 1e-9 for before, after in itertools.pairwise(items))


@pytest.mark.parametrize(
    ("fault", "cause"),
    [("hang", "no samples for 3 s"), ("crash", "Segmentation fault")],
)
def test_a_hung_or_crashed_driver_is_reported_within_5_s_and_replaced(radio, fault, cause):
    with open_feed(radio.source, TUNED) as feed:
        before = read_for(feed, 0.05)
        radio.fault(fault)
        before += read_until(feed, notice("lost"), timeout_s=5)
        assert cause in before[-1].message
        assert read_until(feed, notice("restored"))
        after = read_for(feed, 0.05)
    assert after[0].gap and after[0].start_s > blocks_of(before)[-1].stop_s + 0.2
    assert_unbroken_tone(after)


def test_a_replugged_radio_comes_back_with_its_latest_settings(radio):
    with open_feed(radio.source, IMPATIENT) as feed:
        feed.tune(SourceOptions(center_hz=100.02e6))
        read_until(feed, marked("retuned"))
        radio.fault("unplugged")
        read_until(feed, notice("lost"))
        assert feed.read(1.0) is None and not feed.ended
        radio.fault("none")
        read_until(feed, notice("restored"))
        after = read_for(feed, 0.05)
    assert after[0].gap and after[0].center_hz == 100.02e6
    assert_unbroken_tone(after, offset_hz=30e3)


def test_endless_stream_errors_count_as_a_loss(radio):
    with open_feed(radio.source, TUNED) as feed:
        radio.fault("errors")
        assert "STREAM_ERROR" in read_until(feed, notice("lost"))[-1].message


def test_a_radio_that_delivers_another_rate_is_reported(radio):
    radio.fault("slow")
    with open_feed(radio.source, IMPATIENT) as feed:
        assert "not 250 kS/s" in read_until(feed, notice("faulty"))[-1].message


def test_a_slow_worker_loses_counted_samples_and_the_radio_never_waits(radio):
    with open_feed(radio.source, TUNED, block_samples=250) as feed:
        first = feed.read(20)
        time.sleep(0.5)
        *kept, after = [first, *read_until(feed, marked("gap"))]
    assert after.dropped_samples == round((after.start_s - kept[-1].stop_s) * RATE_HZ) > 0
    assert power_dbfs(after.samples) > -13


@pytest.mark.parametrize(
    ("source", "message"),
    [("soapy:serial=1", "names no driver"), ("soapy:driver=hackrf", "no driver 'hackrf'.*apt install")],
)
def test_a_missing_driver_says_what_to_do(source, message):
    if library.ctypes.util.find_library("SoapySDR") is None:
        pytest.skip("needs libsoapysdr0.8")
    with pytest.raises(InputError, match=message):
        open_feed(source)


def test_a_missing_library_says_what_to_install(monkeypatch):
    monkeypatch.setattr(library.ctypes.util, "find_library", lambda name: None)
    with pytest.raises(InputError, match="apt install libsoapysdr"):
        library.Library()


def test_an_absent_radio_is_an_input_error(radio):
    radio.fault("unplugged")
    with pytest.raises(InputError, match=r"no device on the bus.*plugged in"):
        open_feed(radio.source, TUNED)


def test_a_radio_with_no_centre_is_not_opened(radio):
    with pytest.raises(InputError, match=r"needs a frequency.*--center"):
        open_feed(radio.source)
    assert not (radio.folder / "calls").exists()


def test_discovery_leaves_the_network_alone_unless_asked(radio):
    found = find_devices()
    assert [(each.source, each.label) for each in found.devices] == [("soapy:driver=testradio,serial=7", "Test radio")]
    assert found.skipped == ("netsdr",)
    assert [each.label for each in find_devices(network=True).devices] == ["Far radio", "Test radio"]
