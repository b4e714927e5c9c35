"""Playing files, the demo and pipes."""

import itertools
import os
import threading
import time
import tracemalloc

import msgspec
import numpy as np
import pytest

from monitor.core.errors import InputError
from monitor.feed import SourceOptions, open_feed
from tests.monitor.sources.forms import GIVEN, chunk, wav
from tests.monitor.sources.signals import (
    RATE_HZ,
    assert_unbroken_tone,
    blocks_of,
    cs16,
    cu8,
    marked,
    notice,
    read_for,
    read_until,
    samples_of,
    tone,
)


@pytest.fixture
def recording(tmp_path):
    tone(2500).tofile(tmp_path / "a.cf32")
    return str(tmp_path / "a.cf32")


@pytest.fixture
def fifo(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    return tmp_path / "pipe"


def test_a_file_waits_for_a_slow_worker(recording):
    with open_feed(recording, GIVEN, block_samples=10) as feed:
        time.sleep(0.05)
        np.testing.assert_array_equal(samples_of(feed), tone(2500))
        assert feed.ended and not feed.live and feed.read(5) is None


def test_a_seek_and_a_loop_go_on_counting(recording):
    with open_feed(recording, GIVEN, loop=True, start_s=0.008, block_samples=2000) as feed:
        blocks = list(itertools.islice(feed, 4))
    found = [(round(block.start_s * RATE_HZ), len(block.samples), block.gap) for block in blocks]
    assert found == [(2000, 500, False), (2500, 2000, True), (4500, 500, False), (5000, 2000, True)]
    np.testing.assert_array_equal(blocks[0].samples, tone(2500)[2000:])
    with open_feed(recording, GIVEN, start_s=60) as feed:
        assert list(feed) == []


def test_closing_stops_the_capture_thread(recording):
    before = set(threading.enumerate())
    with open_feed(recording, GIVEN, loop=True) as feed:
        feed.read(5)
    assert feed.ended and set(threading.enumerate()) <= before


def test_a_file_cut_short_while_it_plays_is_an_input_error(recording):
    with open_feed(recording, GIVEN, block_samples=10) as feed, pytest.raises(InputError, match="became shorter"):
        os.truncate(recording, 800)
        list(feed)


def test_memory_does_not_grow_with_the_file(tmp_path):
    peaks = []
    for size in (4 << 20, 64 << 20):
        path = tmp_path / f"{size}.cs16"
        path.write_bytes(cs16(tone(1 << 16)) * (size >> 18))
        tracemalloc.start()
        with open_feed(str(path), GIVEN) as feed:
            assert sum(len(block.samples) for block in feed) == size // 4
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
        path.unlink()
    assert peaks[1] < 1.1 * peaks[0]


def test_the_demo_is_endless_and_seekable():
    with open_feed("demo", start_s=3600, block_samples=1000) as feed:
        first, second = itertools.islice(feed, 2)
        assert feed.info.samples is None and not feed.live
    assert (first.start_s, first.center_hz, second.gap) == (3600, feed.info.center_hz, False)
    assert second.start_s == pytest.approx(first.stop_s, abs=1e-9) and first.samples.any()


def test_what_cannot_be_done_is_refused(recording):
    with open_feed(recording, GIVEN) as feed, pytest.raises(InputError, match="cannot be tuned"):
        feed.tune(SourceOptions(center_hz=1e6))
    with pytest.raises(InputError, match="not a kind of source"):
        open_feed("rtltcp://127.0.0.1:1")
    with pytest.raises(InputError, match="is live"):
        open_feed("-", GIVEN, start_s=1)


def test_options_survive_json_and_merge():
    options = SourceOptions(gain="auto", center_hz=1e6, driver_settings={"a": "1"})
    assert msgspec.json.decode(msgspec.json.encode(options), type=SourceOptions) == options
    merged = options.merged(SourceOptions(stage_gains_db={"LNA": 8}, driver_settings={"b": "2"}))
    assert merged == SourceOptions(center_hz=1e6, stage_gains_db={"LNA": 8}, driver_settings={"a": "1", "b": "2"})


def test_a_fast_writer_to_a_pipe_waits_and_loses_nothing(fifo):
    with open_feed(str(fifo), GIVEN, block_samples=500) as feed:
        threading.Thread(target=fifo.write_bytes, args=(cu8(tone(1_000_000)) + b"\1",)).start()
        time.sleep(0.1)
        blocks = list(feed)
    assert len(samples_of(blocks)) == 1_000_000 and not any(block.gap for block in blocks)
    assert_unbroken_tone(blocks)


def test_a_radio_on_a_pipe_never_waits_and_its_losses_are_counted(fifo):
    piece, pieces = cu8(tone(5000)), 160
    with open_feed(str(fifo), GIVEN, block_samples=5000) as feed:
        with fifo.open("wb", 0) as writer:
            began_s = time.monotonic()
            for index in range(pieces):
                time.sleep(max(began_s + index * 5000 / RATE_HZ - time.monotonic(), 0))
                writer.write(piece)
        blocks = list(feed)
    dropped = sum(block.dropped_samples for block in blocks)
    assert dropped > 0 and dropped + len(samples_of(blocks)) == 5000 * pieces


def test_a_silent_pipe_is_reported_and_recovers(fifo):
    data = cu8(tone(5000))
    with open_feed(str(fifo), GIVEN.merged(SourceOptions(stall_s=0.2))) as feed, fifo.open("wb", 0) as writer:
        writer.write(data[:4001])
        items = read_until(feed, notice("lost"))
        writer.write(data[4001:])
        items += read_until(feed, notice("restored"))
        items += read_for(feed, 0.01)
    (resumed,) = filter(marked("gap"), blocks_of(items))
    assert resumed.dropped_samples >= 0.1 * resumed.sample_rate_hz
    assert_unbroken_tone(items)


@pytest.mark.parametrize(
    ("content", "message"), [(b"", "before its first sample"), (wav(chunk(b"data", bytes(8))), "WAV")]
)
def test_a_pipe_with_no_bare_samples_is_an_input_error(fifo, content, message):
    with open_feed(str(fifo), GIVEN) as feed, pytest.raises(InputError, match=message):
        fifo.write_bytes(content)
        list(feed)
