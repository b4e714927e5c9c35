"""`info`, `devices`, the shared options, and what a process leaves behind."""

import contextlib
import gc
import json
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

from monitor.cli.source_options import source_options
from monitor.core.errors import InputError
from monitor.feed import SourceOptions, open_feed
from tests.monitor.sources.forms import forms
from tests.monitor.sources.signals import notice, read_for, read_until, tone

FORMS = forms(tone(2500))


def bandwatch(*arguments, flags=()):
    return subprocess.run(
        [sys.executable, *flags, "-m", "monitor", *map(str, arguments)], capture_output=True, text=True
    )


def test_info_as_json_without_torch(tmp_path):
    done = bandwatch("info", FORMS["gqrx"].save(tmp_path), "--json", "--center", "868 MHz", flags=["-X", "importtime"])
    facts = json.loads(done.stdout)
    assert {
        key: facts[key] for key in ("format", "sample_rate_hz", "center_hz", "samples", "duration_s", "start_time")
    } == {
        "format": "cf32",
        "sample_rate_hz": 250e3,
        "center_hz": 868e6,
        "samples": 2500,
        "duration_s": 0.01,
        "start_time": "2024-01-02T03:04:05Z",
    }
    assert "numpy" in done.stderr and " torch" not in done.stderr


def test_info_says_where_each_fact_came_from(tmp_path):
    lines = [" ".join(line.split()) for line in bandwatch("info", FORMS["sdr#"].save(tmp_path)).stdout.splitlines()]
    assert "Sample rate 250 kS/s from the WAV header" in lines
    assert "Centre 433.92 MHz from the file name" in lines


def test_bad_input_is_one_message_and_exit_2(tmp_path):
    done = bandwatch("info", FORMS["cu8"].save(tmp_path))
    assert (done.returncode, done.stdout, len(done.stderr.splitlines())) == (2, "", 1)
    assert "--rate" in done.stderr


def test_devices_lists_a_source_for_each_radio(radio):
    done = bandwatch("devices")
    assert (done.returncode, done.stdout) == (0, "soapy:driver=testradio,serial=7  Test radio\n")
    assert "--network" in done.stderr


def test_devices_with_no_driver_says_what_to_install():
    done = bandwatch("devices")
    assert done.returncode == 2 and "apt install" in done.stderr


def test_options_as_typed():
    assert source_options(rate="2.4M", gain="29.7 dB", setting=["a = 1"]) == SourceOptions(
        sample_rate_hz=2.4e6, gain=29.7, driver_settings={"a": "1"}
    )
    assert source_options(gain="LNA=24, VGA=20").stage_gains_db == {"LNA": 24, "VGA": 20}
    assert source_options(gain="Auto").gain == "auto"


@pytest.mark.parametrize(
    "typed", [{"rate": "fast"}, {"gain": "29,7"}, {"gain": "nan"}, {"setting": ["a"]}, {"center": "-1"}]
)
def test_a_mistyped_option_is_named(typed):
    with pytest.raises(InputError, match=f"--{next(iter(typed))}"):
        source_options(**typed)


def rings_held():
    return [link for link in Path("/proc/self/fd").iterdir() if "bandwatch-ring" in str(link.resolve())]


def test_closing_leaves_no_process_and_no_shared_memory(radio, capfd):
    gc.collect()
    others = psutil.Process().children()
    with open_feed(radio.source, SourceOptions(center_hz=100e6)) as feed:
        read_for(feed, 0.01)
        (child,) = set(psutil.Process().children()) - set(others)
        assert not any("torch" in mapping.path for mapping in child.memory_maps())
        radio.fault("crash")
        read_until(feed, notice("lost"))
    assert psutil.Process().children() == others
    assert rings_held() == []
    assert capfd.readouterr().out == "", "the driver's printing must stay off standard output"


def test_a_hung_reader_ends_when_its_parent_is_killed(radio):
    script = (
        "import sys; from monitor.feed import SourceOptions, open_feed; "
        "feed = open_feed(sys.argv[1], SourceOptions(center_hz=100e6)); print(flush=True); input()"
    )
    radio.fault("hang")
    with psutil.Popen(
        [sys.executable, "-c", script, radio.source], stdin=subprocess.PIPE, stdout=subprocess.PIPE
    ) as parent:
        parent.stdout.readline()
        (child,) = parent.children()
        parent.kill()
    deadline_s = time.monotonic() + 5
    with contextlib.suppress(psutil.NoSuchProcess):
        while child.status() != psutil.STATUS_ZOMBIE:
            assert time.monotonic() < deadline_s
            time.sleep(0.05)
