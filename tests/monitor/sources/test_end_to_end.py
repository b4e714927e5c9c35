"""From each kind of source through the engine, to its messages."""

import subprocess
import sys

import numpy as np
import pytest
from threadpoolctl import threadpool_limits

from models.recognition.recognisers import load_recognisers
from monitor.feed import SourceOptions, open_feed
from monitor.offline import analyze_stream, ended
from monitor.schema import messages
from tests.monitor.sources.forms import CENTER_HZ, GIVEN, forms
from tests.monitor.sources.servers import RtlTcpServer, ZmqSender
from tests.monitor.sources.signals import (
    AMPLITUDE,
    LEVEL_DBFS,
    OFFSET_HZ,
    RATE_HZ,
    cu8,
    marked,
    noise,
    notice,
    read_for,
    read_until,
)

TUNED = SourceOptions(sample_rate_hz=RATE_HZ, center_hz=100e6)
# A twentieth of the signal's bandwidth.
TOLERANCE_HZ = 1500
# Noise for an SNR of 20 dB in the signal's band.
SIGMA = 0.05


def fsk(count):
    """10 kbaud, 10 kHz either side of OFFSET_HZ. Half of the bits are ones, so it repeats without a step."""
    bits = np.random.default_rng(0).permutation(np.resize([-1, 1], count // 25))
    frequency_hz = OFFSET_HZ + 10e3 * np.repeat(bits, 25)
    return (AMPLITUDE * np.exp(2j * np.pi * np.cumsum(frequency_hz) / RATE_HZ)).astype(np.complex64)


def burst():
    samples = noise(50_000, SIGMA)
    samples[15_000:35_000] += fsk(20_000)
    return samples


@pytest.fixture(scope="module")
def recognisers():
    with threadpool_limits(1):
        yield load_recognisers("cpu")


def analyse(path, options, recognisers):
    with open_feed(str(path), options) as feed:
        return list(analyze_stream(feed, feed.info, recognisers))


def source_alerts(found):
    return [each for each in found if isinstance(each, messages.Alert) and each.kind == "source"]


def assert_is_the_signal(emission, tuned_hz):
    assert emission.waveform.label == "fsk"
    assert emission.center_hz == pytest.approx(tuned_hz + OFFSET_HZ, abs=TOLERANCE_HZ)
    assert emission.power_dbfs == pytest.approx(LEVEL_DBFS, abs=1)


FORMS = forms(burst())


@pytest.mark.parametrize("name", FORMS)
def test_every_form_gives_the_same_emission(name, recognisers, tmp_path):
    found = analyse(FORMS[name].save(tmp_path), FORMS[name].options, recognisers)
    (emission,) = ended(found)
    assert_is_the_signal(emission, CENTER_HZ)
    assert (found[-1].samples, found[-1].gaps, source_alerts(found)) == (50_000, 0, [])


def test_a_radio_s_signal_is_labelled_across_a_retune_and_a_crash(radio, recognisers):
    radio.transmit(fsk(100_000) + noise(100_000, SIGMA))
    with open_feed(radio.source, TUNED) as feed:
        items = read_for(feed, 0.3)
        feed.tune(SourceOptions(center_hz=100.09e6))
        items += read_until(feed, marked("retuned")) + read_for(feed, 0.3)
        radio.fault("crash")
        items += read_until(feed, notice("restored")) + read_for(feed, 0.3)
    found = list(analyze_stream(items, feed.info, recognisers))
    assert len(ended(found)) == 3
    for emission in ended(found):
        assert_is_the_signal(emission, 100e6)
    assert [alert.state for alert in source_alerts(found)] == ["raised", "cleared"]


@pytest.mark.parametrize("kind", ["rtl_tcp", "zmq"])
def test_a_network_signal_is_labelled(kind, recognisers):
    air = fsk(100_000) + noise(100_000, SIGMA)
    sender = RtlTcpServer(air) if kind == "rtl_tcp" else ZmqSender(air.tobytes())
    with sender, open_feed(sender.source, TUNED.merged(SourceOptions(settle_s=0))) as feed:
        items = read_for(feed, 0.3)
    (emission,) = ended(analyze_stream(items, feed.info, recognisers))
    assert_is_the_signal(emission, 100e6)


def test_samples_that_rtl_tcp_loses_in_silence_are_a_counted_gap(recognisers):
    air = fsk(100_000) + noise(100_000, SIGMA)
    with RtlTcpServer(air) as server, open_feed(server.source, TUNED.merged(SourceOptions(settle_s=0))) as feed:
        items = read_for(feed, 0.3)
        server.lose_s = 0.5
        items += read_until(feed, marked("gap")) + read_for(feed, 0.3)
    found = list(analyze_stream(items, feed.info, recognisers))
    # The clock promises times within 0.2 s.
    assert found[-1].gaps >= 1 and found[-1].dropped_samples / RATE_HZ == pytest.approx(0.5, abs=0.2)
    assert items[-1].stop_s * RATE_HZ == pytest.approx(found[-1].samples + found[-1].dropped_samples, abs=1)
    (emission,) = ended(found)
    assert_is_the_signal(emission, 100e6)


def test_run_reads_standard_input():
    command = [sys.executable, "-m", "monitor", "run", "-", "--rate", "250k", "--publish", "tcp://127.0.0.1:*"]
    done = subprocess.run(command, input=cu8(burst()), capture_output=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert b"fsk" in done.stdout


def test_bad_samples_poison_neither_the_floor_nor_the_json(recognisers, tmp_path):
    samples = np.concatenate([np.zeros(RATE_HZ + 5000, np.complex64), noise(50_000, SIGMA, seed=2), burst()])
    samples[RATE_HZ + 30_000 : RATE_HZ + 31_000] = np.nan
    samples[RATE_HZ + 54_000] = np.inf
    samples.tofile(tmp_path / "a.cf32")
    found = analyse(tmp_path / "a.cf32", GIVEN, recognisers)
    (emission,) = ended(found)
    assert_is_the_signal(emission, CENTER_HZ)
    assert (found[-1].dropped_samples, found[-1].gaps, found[-1].samples) == (1001, 2, len(samples) - 1001)
    raised, cleared = source_alerts(found)
    assert "all zero" in raised.message and cleared.state == "cleared"
    # A NaN would be encoded as null, which does not decode as a number.
    assert [messages.decode(messages.encode(each)) for each in found] == found


def test_a_wrong_format_is_an_alert_that_names_the_right_one(recognisers, tmp_path):
    (tmp_path / "a.cs8").write_bytes(cu8(burst()))
    (alert,) = source_alerts(analyse(tmp_path / "a.cs8", GIVEN, recognisers))
    assert "--format cu8" in alert.message
