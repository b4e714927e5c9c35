import socket
import struct
import subprocess
from pathlib import Path

import pytest

from monitor.core.errors import InputError
from monitor.feed import SourceOptions, open_feed
from monitor.sources import MissingRate
from monitor.sources.radio import host_and_port
from tests.monitor.sources.servers import RSP_GREETING, RtlTcpServer, ZmqSender, extended_greeting
from tests.monitor.sources.signals import (
    RATE_HZ,
    assert_unbroken_tone,
    blocks_of,
    cs16,
    marked,
    notice,
    notices_of,
    read_for,
    read_until,
    tone,
)

TUNED = SourceOptions(sample_rate_hz=RATE_HZ, center_hz=100e6)
IMPATIENT = TUNED.merged(SourceOptions(stall_s=0.8))
SYSTEM_PYTHON = "/usr/bin/python3"


def test_rtl_tcp_joins_split_samples_and_discards_the_stale_ones():
    options = TUNED.merged(SourceOptions(gain=29.7, ppm=-2))
    with RtlTcpServer() as server, open_feed(server.source, options) as feed:
        assert_unbroken_tone(read_for(feed, 0.2))
        feed.tune(SourceOptions(center_hz=200e6))
        after = read_until(feed, marked("retuned"))[-1:] + read_for(feed, 0.1)
    assert all(block.center_hz == 200e6 and abs(block.samples).max() < 0.08 for block in after)
    assert server.commands == [(2, 250_000), (5, 2**32 - 2), (1, 100_000_000), (3, 1), (4, 297), (1, 200_000_000)]


def test_rtl_tcp_survives_silence_and_a_restart():
    with RtlTcpServer() as server, open_feed(server.source, IMPATIENT.merged(SourceOptions(settle_s=0.01))) as feed:
        read_for(feed, 0.05)
        server.silent = True
        assert "no samples" in read_until(feed, notice("lost"))[-1].message
        server.silent = False
        read_until(feed, notice("restored"))
        assert_unbroken_tone(read_for(feed, 0.05))

        server.stop()
        assert "connection" in read_until(feed, notice("lost"))[-1].message
        server.commands.clear()
        server.start()
        read_until(feed, notice("restored"))
        after = read_for(feed, 0.05)
    assert after[0].gap
    assert_unbroken_tone(after)
    assert server.commands == [(2, 250_000), (1, 100_000_000), (3, 1), (4, 290)]


@pytest.mark.parametrize(("bias_tee", "commands"), [(None, []), (False, [(14, 0)]), (True, [(14, 1)])])
def test_rtl_tcp_gets_a_fixed_gain_and_any_bias_tee_that_is_given(bias_tee, commands, caplog):
    options = SourceOptions(sample_rate_hz=RATE_HZ, bias_tee=bias_tee, settle_s=0.05, swap_iq=False)
    with RtlTcpServer() as server, open_feed(server.source, options) as feed:
        (block, *_) = read_for(feed, 0.01)
    assert server.commands == [(2, 250_000), (3, 1), (4, 290), *commands]
    assert (block.front_end.gain, block.front_end.usable_hz) == (29, 200e3)
    assert "centre unknown, 250 kS/s, fixed gain 29 dB, 200 kHz usable" in caplog.text


def test_bandwidth_gives_back_the_edges_of_an_rtl_tcp_span():
    with RtlTcpServer() as server, open_feed(server.source, TUNED.merged(SourceOptions(bandwidth_hz=RATE_HZ))) as feed:
        assert feed.tuning.usable_hz is None


def test_a_centre_that_the_server_s_tuner_cannot_reach_is_pointed_out(capfd):
    with RtlTcpServer() as server, open_feed(server.source, SourceOptions(center_hz=2.4e9)):
        assert "reaches 24 MHz to 1.766 GHz" in capfd.readouterr().err


@pytest.mark.parametrize("extended", [False, True])
@pytest.mark.parametrize(("bits", "name"), [(8, "cu8"), (16, "cs16")])
def test_rsp_tcp_is_read_the_right_way_round_in_either_format(extended, bits, name):
    greeting = extended_greeting(bits // 8) if extended else RSP_GREETING
    options = TUNED.merged(SourceOptions(settle_s=0, gain=-1))
    with RtlTcpServer(greeting=greeting, bits=bits) as server, open_feed(server.source, options) as feed:
        items = read_for(feed, 0.15)
        assert (feed.info.format, feed.tuning.gain) == (name, 0)
        assert_unbroken_tone(items[:1])
        assert not notices_of(items)
        feed.tune(SourceOptions(sample_rate_hz=4e6))
        read_until(feed, lambda item: feed.tuning.usable_hz == 1.536e6)
    assert (4, 0) in server.commands, "rsp_tcp would read a negative gain as its highest"


@pytest.mark.parametrize(
    ("greeting", "stated", "message"),
    [(extended_greeting(2), "cu8", "sends cs16"), (extended_greeting(3), None, "no known sample format")],
)
def test_a_format_that_rsp_tcp_does_not_send_is_refused(greeting, stated, message):
    with RtlTcpServer(greeting=greeting) as server, pytest.raises(InputError, match=message):
        open_feed(server.source, SourceOptions(format=stated))


def test_something_other_than_rtl_tcp_is_named():
    with RtlTcpServer(greeting=b"HTTP/1.1 400 Bad") as server, pytest.raises(InputError, match="not answer as rtl_tcp"):
        open_feed(server.source)


def test_a_closed_port_is_an_input_error():
    with socket.socket() as ours:
        ours.bind(("127.0.0.1", 0))
        with pytest.raises(InputError, match="Check that rtl_tcp is running"):
            open_feed(f"rtl_tcp://127.0.0.1:{ours.getsockname()[1]}")


@pytest.mark.parametrize(
    "address", ["zmq://", "zmq://host", "zmq://*:5555", "zmq://host:99999", "zmq://[::1", "zmq://a..b:1"]
)
def test_a_broken_address_is_refused(address):
    with pytest.raises(InputError, match="not a whole address"):
        host_and_port(address)


def test_addresses_as_users_write_them():
    assert host_and_port("rtl_tcp://pi.local", 1234) == ("pi.local", 1234)
    assert host_and_port("zmq://tcp://[::1]:5555/") == ("::1", 5555)


def test_zmq_survives_a_quick_and_a_slow_restart():
    with ZmqSender() as sender, open_feed(sender.source, IMPATIENT) as feed:
        assert_unbroken_tone(read_for(feed, 0.1))
        assert feed.live and not feed.can_tune
        sender.stop()
        sender.start()
        assert_unbroken_tone(read_until(feed, marked("gap"))[-1:] + read_for(feed, 0.05))

        sender.stop()
        before = read_until(feed, notice("lost"))
        sender.start()
        read_until(feed, notice("restored"))
        after = read_for(feed, 0.05)
    assert after[0].gap and all(after[0].start_s > block.stop_s + 0.5 for block in blocks_of(before))
    assert_unbroken_tone(after)


@pytest.mark.parametrize(
    ("sender", "cause"),
    [
        (ZmqSender(header=struct.pack("<HBQQ", 0x5FF0, 1, 0, 0)), "Pass Tags"),
        (ZmqSender(data=cs16(tone(25_000))), "--format cs16"),
    ],
)
def test_zmq_names_what_is_wrong_with_the_sender(sender, cause):
    with sender, open_feed(sender.source, TUNED) as feed:
        assert cause in read_until(feed, notice("faulty"))[-1].message


def test_zmq_needs_a_rate():
    with ZmqSender() as sender, pytest.raises(MissingRate):
        open_feed(sender.source)


def test_a_real_gnu_radio_flowgraph():
    if not any(Path("/usr/lib/python3").glob("*/gnuradio/zeromq")):
        pytest.skip("needs gnuradio")
    script = Path(__file__).parent / "drivers" / "flowgraph.py"
    with subprocess.Popen([SYSTEM_PYTHON, script], stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as graph:
        plain, tagged = graph.stdout.readline().replace("tcp://", "zmq://").split()
        with open_feed(plain, TUNED) as feed:
            assert_unbroken_tone(read_for(feed, 0.2))
        with open_feed(tagged, TUNED) as feed:
            (first,) = read_until(feed, notice("faulty"))
    assert "Pass Tags" in first.message
