from datetime import UTC, datetime

import numpy as np
import pytest
import sigmf

from monitor.core.errors import InputError
from monitor.core.stream import Block
from monitor.service import recorder
from monitor.service.recorder import Recorder
from monitor.sources import open_recording
from tests.monitor.store.limits import files_limited_to

RAMP = (np.arange(1000) * (1 + 1j) / 1000).astype(np.complex64)


def record(path, *blocks):
    writer = Recorder(path, datetime(2024, 1, 2, 3, 4, 5, tzinfo=UTC).timestamp())
    for block in blocks:
        writer.add(block)
    writer.close()
    return writer


def test_the_sigmf_library_reads_the_samples_gaps_and_retunes_back(tmp_path):
    blocks = [Block(RAMP, 1e3, at_s, hz) for at_s, hz in ((10, 1e8), (11, 1e8), (15, 1e8), (16, 2e8))]
    read = sigmf.fromfile(record(tmp_path / "433.92 MHz", *blocks).meta_path)
    read.validate()
    np.testing.assert_array_equal(read.read_samples(), np.tile(RAMP, 4))
    keys = ("core:sample_start", "core:global_index", "core:frequency")
    assert [tuple(map(capture.get, keys)) for capture in read.get_captures()] == [
        (0, 0, 1e8),
        (2000, 5000, 1e8),
        (3000, 6000, 2e8),
    ]
    assert read.get_captures()[0]["core:datetime"] == "2024-01-02T03:04:15.000000Z"
    assert sorted(path.name for path in tmp_path.iterdir()) == ["433.92 MHz.sigmf-data", "433.92 MHz.sigmf-meta"]


def test_what_the_queue_cannot_hold_is_counted_and_leaves_a_gap(tmp_path, monkeypatch):
    monkeypatch.setattr(recorder, "QUEUE_BYTES", 2 * RAMP.nbytes)
    writer = record(tmp_path / "a", Block(RAMP, 1e3), Block(np.tile(RAMP, 3), 1e3, 1), Block(RAMP, 1e3, 4))
    assert (writer.samples, writer.dropped_samples) == (2000, 3000)
    assert sigmf.fromfile(writer.meta_path).get_captures()[1]["core:global_index"] == 4000


def test_a_new_rate_stops_the_recording(tmp_path):
    writer = record(tmp_path / "a", Block(RAMP, 1e3), Block(RAMP, 2e3, 1))
    assert "sample rate changed" in writer.problem
    assert writer.data_path.stat().st_size == RAMP.nbytes


@pytest.mark.parametrize("name", ["a.sigmf-meta", "a.sigmf-data"])
def test_nothing_is_overwritten(tmp_path, name):
    (tmp_path / name).write_text("mine")
    with pytest.raises(InputError, match="already exists"):
        Recorder(tmp_path / "a", None)
    assert [path.read_text() for path in tmp_path.iterdir()] == ["mine"]


def test_a_recording_that_fails_at_once_leaves_nothing_to_block_the_retry(tmp_path):
    with files_limited_to(0):
        failed = record(tmp_path / "a", Block(RAMP, 1e3))
    assert "The recording stopped" in failed.problem and not list(tmp_path.iterdir())
    assert record(tmp_path / "a", Block(RAMP, 1e3)).data_path.stat().st_size == RAMP.nbytes


@pytest.mark.parametrize("count", [1000, 1500], ids=["at a gap", "in a block"])
def test_a_recording_that_fails_later_keeps_its_whole_samples(tmp_path, count):
    with files_limited_to(8 * count + 3):
        failed = record(tmp_path / "a", Block(RAMP, 1e3), Block(RAMP, 1e3, 5))
    assert failed.problem and failed.data_path.stat().st_size == failed.size_bytes == 8 * count
    np.testing.assert_array_equal(open_recording(failed.meta_path).read(0, 2000), np.tile(RAMP, 2)[:count])


def test_no_samples_leave_no_file(tmp_path):
    assert "nothing was recorded" in record(tmp_path / "a").summary()
    assert not list(tmp_path.iterdir())
