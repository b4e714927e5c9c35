import json
import os
import re
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import msgspec
import numpy as np
import pytest
import zmq

from monitor.schema import frames, messages
from monitor.sources import open_recording
from tests.monitor.service import samples
from tests.monitor.service.commands import PATIENCE_S, assert_refused, bandwatch, sensor

MANUAL = (Path(__file__).parents[3] / "docs" / "messages.md").read_text()


@pytest.fixture(scope="module")
def scene(tmp_path_factory):
    return samples.write_scene(tmp_path_factory.mktemp("scene") / "g001_100M_1000k.cf32")


def heard(endpoint):
    """What a subscriber that knows nothing of bandwatch gets, up to `ended`."""
    with zmq.Context() as context, context.socket(zmq.SUB) as subscriber:
        subscriber.rcvtimeo = PATIENCE_S * 1000
        for topic in ("emission", "alert", "status"):
            subscriber.subscribe(topic)
        subscriber.connect(endpoint)
        message = {}
        while message.get("state") != "ended":
            topic, payload = subscriber.recv_multipart()
            message = json.loads(payload)
            assert topic.decode() == message["type"]
            yield message


def final_emissions(received):
    ends = [message for message in received if message["type"] == "emission" and message["state"] == "end"]
    return [{name: value for name, value in end.items() if name not in ("run", "seq", "sensor")} for end in ends]


def run_and_analyze(*arguments):
    with sensor(*arguments, "--wait-for-subscriber") as (process, endpoint):
        received = list(heard(endpoint))
        printed, _ = process.communicate(timeout=PATIENCE_S)
    assert process.returncode == 0
    assert [message["seq"] for message in received] == list(range(len(received)))
    analysed = [json.loads(line) for line in bandwatch("analyze", *arguments, "--json").stdout.splitlines()]
    assert final_emissions(received) == final_emissions(analysed)
    return received, printed


def test_a_waiting_run_gives_every_message_and_the_emissions_that_analyze_does(scene):
    received, printed = run_and_analyze(scene)
    assert received[-1]["samples"] == samples.RATE_HZ * samples.LENGTH_S
    assert len(final_emissions(received)) >= 3
    assert printed.count("lasted") == len(final_emissions(received))
    assert "100.2000 MHz" in printed


def test_a_real_meter_is_published_as_fsk():
    if "BANDWATCH_FIELD_DIR" not in os.environ:
        pytest.skip("BANDWATCH_FIELD_DIR does not name a folder of field recordings")
    meter = Path(os.environ["BANDWATCH_FIELD_DIR"]) / "recordings" / "fsk_ec3k_meter.cu8"
    received, _ = run_and_analyze(meter, "--rate", "250k")
    assert {end["waveform"]["label"] for end in final_emissions(received) if end["snr_db"] > 10} == {"fsk"}


def test_the_manuals_subscriber_hears_a_looped_timed_run_that_is_also_recorded(scene, tmp_path):
    (script,) = re.findall(r"```python\n(.*?)```", MANUAL, re.DOTALL)
    options = ("--loop", "--duration", "2.25", "--speed", "50", "--record", tmp_path / "kept", "--quiet")
    with sensor(scene, "--wait-for-subscriber", *options) as (process, endpoint):
        command = [sys.executable, "-c", script, endpoint]
        lines = subprocess.run(command, capture_output=True, text=True, timeout=PATIENCE_S, check=True).stdout
        assert process.communicate(timeout=PATIENCE_S)[0] == ""
    offsets_hz = [float(offset) for offset in re.findall(r" at (\S+) Hz", lines)]
    assert sum(abs(offset_hz - samples.BURST_HZ) < 10e3 for offset_hz in offsets_hz) == 2
    original, kept = np.fromfile(scene, "<c8"), open_recording(tmp_path / "kept.sigmf-meta")
    np.testing.assert_array_equal(kept.read(0, 10**7), np.concatenate([original, original[: len(original) // 2]]))


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_open_emissions_and_exits_0(scene, number):
    received = []
    with sensor(scene, "--loop", "--wait-for-subscriber") as (process, endpoint):
        began = time.monotonic()
        for message in heard(endpoint):
            if message["type"] == "emission" and not any(each["type"] == "emission" for each in received):
                process.send_signal(number)
            received.append(message)
            assert message["stream_s"] <= time.monotonic() - began, "a recording plays no faster than real time"
        _, complaints = process.communicate(timeout=PATIENCE_S)
    assert (process.returncode, complaints) == (0, "")
    opened = {message["id"] for message in received if message["type"] == "emission"}
    assert sorted(end["id"] for end in final_emissions(received)) == sorted(opened)


def test_a_signal_stops_the_wait_for_a_radio_that_never_answers():
    with socket.create_server(("127.0.0.1", 0)) as mute:
        mute.settimeout(PATIENCE_S)
        source = f"rtl_tcp://127.0.0.1:{mute.getsockname()[1]}"
        with sensor(source, "--rate", "250k", "--center", "100M") as (process, _), mute.accept()[0]:
            process.terminate()
            assert process.wait(PATIENCE_S) == 0


def test_a_port_in_use_is_one_clear_message():
    with socket.create_server(("127.0.0.1", 0)) as taken:
        endpoint = f"tcp://127.0.0.1:{taken.getsockname()[1]}"
        assert_refused(bandwatch("run", "demo", "--publish", endpoint), endpoint, "in use", "--publish")


@pytest.mark.parametrize(
    ("arguments", "word"),
    [(["absent.cu8"], "absent.cu8"), (["demo", "--speed", "0"], "--speed"), (["bare.cu8"], "--rate")],
)
def test_bad_input_is_one_clear_message(arguments, word, tmp_path):
    (tmp_path / "bare.cu8").write_bytes(bytes(range(256)))
    arguments = [tmp_path / each if each.endswith(".cu8") else each for each in arguments]
    assert_refused(bandwatch("run", *arguments, "--publish", "tcp://127.0.0.1:*"), word)


def test_the_manual_describes_every_field():
    structs = [each for module in (messages, frames) for each in vars(module).values() if isinstance(each, type)]
    fields = {name for each in structs if issubclass(each, msgspec.Struct) for name in each.__struct_encode_fields__}
    assert len(fields) > 40
    assert {name for name in fields if f"`{name}`" not in MANUAL} == set()
