"""Small versions of the trials in `benchmarks`."""

import json
import subprocess
import sys
from pathlib import Path

BENCHMARKS = Path(__file__).parents[3] / "benchmarks"


def result_of(script, *arguments):
    done = subprocess.run(
        [sys.executable, BENCHMARKS / script, *arguments], capture_output=True, text=True, timeout=300
    )
    assert done.returncode == 0, done.stdout + done.stderr
    return json.loads(done.stdout)


def test_a_kill_loses_nothing_that_was_received():
    result = result_of("store_kills.py", "--kills", "3")
    assert (result["opened"], result["missing"], result["broken_clips"]) == (3, 0, 0) and result["received"] >= 2


def test_reconnections_and_gaps_leave_no_thread_or_handle_behind():
    result = result_of("store_soak.py", "--hours", "0.08", "--breaks", "4")
    assert result["reconnections"] == 2 and result["gaps"] >= 3 and result["emissions"] >= 2
    assert result["threads"][0] == result["threads"][1]
    # The site's file and its journal are open for a moment each second.
    assert abs(result["file_handles"][0] - result["file_handles"][1]) <= 2
