import json
import os
import signal
import socket
import tempfile
import time
from concurrent.futures import ThreadPoolExecutor

import msgspec
import numpy as np
import pytest
import zmq

from monitor.client.lines import Narrator
from monitor.core.errors import InputError
from monitor.schema import frames
from monitor.service import printer
from monitor.transport.publisher import Publisher
from monitor.transport.subscriber import Subscriber
from tests.monitor.service.commands import PATIENCE_S, started
from tests.monitor.service.samples import alert, emission, frame, picture, status

ANY_PORT = "tcp://127.0.0.1:*"
FRAME = frame(picture(np.ones((2, 16))))


def joined(publisher):
    deadline = time.monotonic() + PATIENCE_S
    publisher.wait_for_subscriber(lambda: time.monotonic() > deadline)


def test_listen_merges_sensors_and_says_what_it_missed():
    with (
        Publisher([ANY_PORT]) as roof,
        Publisher([ANY_PORT]) as van,
        started("listen", *roof.endpoints, *van.endpoints, "--json", "--until-ended") as listener,
    ):
        joined(roof)
        joined(van)
        for message in (status(seq=0), emission(seq=1), status(seq=5, state="ended")):
            roof.send(message)
        van.send(status(sensor="van", seq=9, state="ended"))
        printed, said = listener.communicate(timeout=PATIENCE_S)
    assert listener.returncode == 0
    got = sorted((message["sensor"], message["seq"]) for message in map(json.loads, printed.splitlines()))
    assert got == [("roof", 0), ("roof", 1), ("roof", 5), ("van", 9)]
    assert "roof: missed 3 message(s) before seq 5" in said
    assert "van: missed 9 message(s), sent before joining" in said


def test_listen_prints_readable_lines_and_stops_cleanly():
    with Publisher([ANY_PORT]) as roof, started("listen", *roof.endpoints) as listener:
        joined(roof)
        roof.send(alert(emission=4, message="A sweep.\x1b[2J"))
        assert listener.stdout.readline().split() == [
            "roof",
            "0.000",
            "s",
            "ALERT",
            "jamming",
            "(#4):",
            "A",
            "sweep.?[2J",
        ]
        listener.send_signal(signal.SIGINT)
        assert listener.wait(PATIENCE_S) == 0


def test_what_is_not_a_message_is_counted_and_skipped():
    with zmq.Context() as context, context.socket(zmq.XPUB) as stranger:
        stranger.bind(ANY_PORT)
        with Subscriber([stranger.last_endpoint.decode()], with_frames=True) as subscriber:
            for _ in range(4):
                stranger.recv()
            torn = msgspec.to_builtins(FRAME, builtin_types=[bytes])
            torn["picture"]["bins"] = 7
            junk = [[b"status"], [b"status", b"{}"], [b"alert", b"\xff"], [b"spectrum", msgspec.msgpack.encode(torn)]]
            for parts in junk:
                stranger.send_multipart(parts)
                assert subscriber.receive(PATIENCE_S) is None
            stranger.send_multipart([b"spectrum", frames.encode(FRAME)])
            assert subscriber.receive(PATIENCE_S) == FRAME
            assert subscriber.unreadable == len(junk)


@pytest.mark.parametrize("with_frames", [False, True])
def test_frames_are_made_only_for_a_subscriber_that_wants_them(with_frames):
    with Publisher([ANY_PORT]) as publisher, Subscriber(publisher.endpoints, with_frames=with_frames):
        joined(publisher)
        assert publisher.wants_frames() == with_frames


def test_bad_endpoints_are_explained_and_harm_nothing(tmp_path):
    notes = tmp_path / "notes"
    notes.write_text("mine")
    for endpoint in ("5580", f"ipc://{notes}", f"ipc://{tmp_path}/absent/socket"):
        with pytest.raises(InputError, match="--publish"):
            Publisher([endpoint])
    assert notes.read_text() == "mine"
    with pytest.raises(InputError, match="Write it like"):
        Subscriber(["5580"])


@pytest.fixture
def ipc_path():
    """A socket's path is limited to 107 bytes, which `tmp_path` can exceed."""
    with tempfile.TemporaryDirectory() as folder:
        yield f"{folder}/messages"


def test_a_second_run_cannot_take_an_ipc_path_from_the_first(ipc_path):
    with Publisher([f"ipc://{ipc_path}"]) as first:
        with pytest.raises(InputError, match=r"already in use.*another path"):
            Publisher([f"ipc://{ipc_path}"])
        with Subscriber(first.endpoints) as subscriber:
            joined(first)
            first.send(alert())
            assert subscriber.receive(PATIENCE_S).message == alert()
    with Publisher(first.endpoints) as later:
        assert later.endpoints == first.endpoints


def test_of_runs_that_start_together_on_the_path_of_a_killed_one_exactly_one_gets_it(ipc_path):
    with socket.socket(socket.AF_UNIX) as killed:
        killed.bind(ipc_path)
    with ThreadPoolExecutor(8) as pool:
        attempts = [pool.submit(Publisher, [f"ipc://{ipc_path}"]) for _ in range(8)]
    bound = [each.result() for each in attempts if not each.exception()]
    for publisher in bound:
        publisher.close()
    assert len(bound) == 1 and sum("already in use" in str(each.exception()) for each in attempts) == 7


def test_only_news_gets_a_line():
    story = [
        (status(), "running: 1 MS/s at 100 MHz"),
        (status(), None),
        (emission(label=None), None),
        (emission(state="update"), "fsk"),
        (emission(state="update"), None),
        (emission(state="update", label="unknown"), "unknown"),
        (emission(state="end", label="unknown", center_hz=None), "+50 kHz"),
        (status(dropped_samples=4096), "4,096 samples dropped"),
    ]
    narrator = Narrator()
    for message, expected in story:
        line = narrator.line(message)
        assert line is None if expected is None else expected in line


def test_a_reader_that_stalls_costs_lines_and_holds_nothing_up(monkeypatch):
    monkeypatch.setattr(printer, "QUEUE_LIMIT", 10)
    reader, writer = os.pipe()
    with printer.Printer(writer) as stalled:
        for _ in range(100):
            stalled.print("x" * 100_000)
        assert stalled.dropped >= 89
        os.close(reader)
    os.close(writer)
