"""What is stored of a late, interrupted or reset stream carries the true time, and claims no more than was observed."""

import json
import os
import threading
import time
from datetime import UTC, datetime

import numpy as np
import pytest

from monitor.feed import SourceOptions, open_feed
from monitor.offline import analyze_stream, ended
from monitor.report.page import render
from monitor.report.period import digest_period
from monitor.schema.settings import Launch
from monitor.service.sensor import Sensor
from monitor.sources import open_recording
from monitor.store import Clips, History, Query
from tests.monitor.store.sensors import GNSS_HZ, RATE_HZ, TONE_S, write_scene

SILENCE_S, LENGTH_S = 2.5, 1.6


@pytest.fixture(scope="module")
def late_run(recognisers, tmp_path_factory):
    """A radio on a pipe that is silent, plays a scene with a jammer, and is silent again. Gives when it played."""
    folder = tmp_path_factory.mktemp("late")
    data = write_scene(folder / "scene", LENGTH_S).with_suffix(".sigmf-data").read_bytes()
    os.mkfifo(folder / "pipe")
    played_at = []

    def play():
        with (folder / "pipe").open("wb", 0) as pipe:
            time.sleep(SILENCE_S)
            played_at.append(time.time())
            for first in range(0, len(data), 16_000):
                time.sleep(max(played_at[0] + (first + 16_000) / 8 / RATE_HZ - time.time(), 0))
                pipe.write(data[first : first + 16_000])
            time.sleep(SILENCE_S)

    options = SourceOptions(sample_rate_hz=RATE_HZ, center_hz=GNSS_HZ, format="cf32", stall_s=1)
    with Sensor(Launch(data_dir=str(folder)), (), recognisers) as sensor, open_feed(folder / "pipe", options) as feed:
        runner = sensor.start_run(feed)
        threading.Thread(target=play).start()
        while not runner.done:
            time.sleep(runner.step())
        runner.finish()
    return folder, played_at[0]


def test_the_history_and_the_clip_of_a_late_source_carry_the_true_time(late_run):
    folder, played_at = late_run
    with History(folder) as history:
        query = Query(types=("emission",), since_s=played_at + TONE_S[0] - 0.2, until_s=played_at + TONE_S[1] + 0.2)
        (stored,) = history.find(query)
        lost, back, *_ = (each.run.sent_at(each.message()) for each in history.find(Query(alert_kinds=("source",))))
    assert stored.run.started_at(stored.message()) == pytest.approx(played_at + TONE_S[0], abs=0.2)
    assert lost < played_at - 1 < back
    (clip,) = Clips(folder).all()
    began_at = open_recording(clip.path).info.epoch_s
    assert began_at == pytest.approx(played_at + clip.metadata["global"]["bandwatch:start_s"], abs=0.2)


def test_the_report_counts_the_time_before_and_after_as_unobserved(late_run):
    digest = digest_period(late_run[0], Query())
    ((grid,),) = (section.grids.values() for section in digest.sections.values())
    assert grid.observed_s == pytest.approx(LENGTH_S, abs=0.05)
    assert grid.stop_s - grid.start_s >= LENGTH_S + 2 * SILENCE_S - 0.3
    assert f"{100 * grid.observed_s / (grid.stop_s - grid.start_s):.1f}% of the time" in render(digest, "")


def test_a_period_with_no_samples_at_all_says_so(late_run):
    folder, played_at = late_run
    assert "the source gave no samples" in render(digest_period(folder, Query(until_s=played_at - 1)), "")


@pytest.mark.parametrize("has_index", [False, True])
def test_a_sigmf_clock_that_steps_backwards_is_followed_with_a_note(recognisers, tmp_path, caplog, has_index):
    path = write_scene(tmp_path / "scene", 2, (1.3, 1.6))
    meta = json.loads(path.read_text())
    meta["captures"] = [
        meta["captures"][0] | {"core:sample_start": first, "core:datetime": moment} | index
        for first, moment in ((0, "2026-05-04T03:00:00.5Z"), (100_000, "2026-05-04T02:00:00.5Z"))
        for index in [{"core:global_index": first} if has_index else {}]
    ]
    path.write_text(json.dumps(meta))
    with open_feed(path) as feed:
        (tone,) = ended(analyze_stream(feed, feed.info, recognisers))
    truth = datetime(2026, 5, 4, 2, 0, 0, 800_000, UTC)
    assert (datetime.fromisoformat(tone.start_time) - truth).total_seconds() == pytest.approx(0, abs=0.01)
    assert "steps back by 3,601.0 s" in caplog.text


def test_a_sigmf_clock_that_drifts_a_little_at_each_capture_is_followed(tmp_path):
    path = write_scene(tmp_path / "scene", 2)
    meta = json.loads(path.read_text())
    times = [datetime.fromtimestamp(1.8e9 + 0.5 + 0.08 * n, UTC).isoformat() for n in range(20)]
    meta["captures"] = [{"core:sample_start": 10_000 * n, "core:datetime": each} for n, each in enumerate(times)]
    path.write_text(json.dumps(meta))
    with open_feed(path) as feed:
        blocks = list(feed)
    assert not np.any([block.gap for block in blocks])
    assert blocks[-1].epoch_s + blocks[-1].stop_s == pytest.approx(1.8e9 + 0.5 + 0.08 * 19 + 0.1, abs=0.05)
