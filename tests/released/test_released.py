"""What a release stored opens whole, and the programs in its manual still run."""

import csv
import io
import json
import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

from gui.state import preferences
from models.recognition.recognisers import load_recognisers
from monitor.cli import main
from monitor.config import load_config
from monitor.feed import SourceOptions, open_feed
from monitor.offline import analyze_samples, analyze_stream, ended
from monitor.schema.settings import GNSS_BANDS_HZ, Selector, Storage
from monitor.site import Site
from monitor.sources import open_recording
from monitor.store import Clips, quota

RELEASE = Path(__file__).parent / "0.2.1"
RECORDINGS = Path(__file__).parents[2] / "recordings"


@pytest.fixture
def bandwatch(tmp_path, monkeypatch, capfd):
    """Runs a command in a copy of the release's files."""
    shutil.copytree(RELEASE, tmp_path, dirs_exist_ok=True, ignore=shutil.ignore_patterns("models"))
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["bandwatch", *map(str, arguments), "--config", "sensor.toml"])
        with pytest.raises(SystemExit, match="0"):
            main()
        return capfd.readouterr().out

    return run


def expected(name):
    return (RELEASE / "expected" / name).read_bytes().decode()


def labels(path, recognisers, **more):
    with open_feed(path) as feed:
        return [each.waveform.label for each in ended(analyze_stream(feed, feed.info, recognisers, **more))]


@pytest.mark.parametrize(
    ("name", "command"),
    [
        ("history.jsonl", "history --json"),
        ("history.txt", "history"),
        ("groups.txt", "teach --groups"),
        ("classes.txt", "teach --list"),
        ("baselines.txt", "baseline"),
    ],
)
def test_the_data_folder_reads_as_it_did(bandwatch, name, command):
    assert bandwatch(*command.split()) == expected(name)


def test_the_csv_keeps_each_column(bandwatch):
    texts = expected("history.csv"), bandwatch("history", "--csv")
    before, now = (list(csv.DictReader(io.StringIO(text))) for text in texts)
    assert [{column: row[column] for column in before[0]} for row in now] == before


def test_a_new_run_adds_to_the_folder_and_loses_nothing(bandwatch):
    bandwatch("run", RECORDINGS / "unknown.sigmf-meta", "--quiet", "--speed", 10)
    history = bandwatch("history", "--json")
    assert history.startswith(expected("history.jsonl"))
    assert "heater" in history.removeprefix(expected("history.jsonl"))
    assert [clip.kept for clip in Clips("data").all()] == [True]


def test_the_report_shows_its_occupancy_and_its_clip(bandwatch):
    page = bandwatch("report")
    assert "from 2026-05-04 03:00:00" in page
    assert (page.count('alt="Occupancy'), page.count('alt="Spectrogram')) == (2, 1)


def test_the_clip_and_the_quotas_open(bandwatch):
    (clip,) = Clips("data").all()
    alert, emission = clip.messages()
    assert (alert.kind, emission.group, open_recording(clip.path).samples) == ("unknown", "unknown-1", 31_250)
    assert quota.resolve(Path("data"), Storage()) == quota.Quotas(50, 1)


def test_taught_and_exported_classes_name_their_signal(bandwatch, recognisers):
    bandwatch("teach", "--import", "classes.json", "--data-dir", "other")
    for folder in ("data", "other"):
        assert "heater" in labels(RECORDINGS / "unknown.sigmf-meta", recognisers, site=Site(folder, read_only=True))


def test_the_configuration_means_the_same():
    config = load_config(str(RELEASE / "sensor.toml"))
    assert (config.source, config.data_dir, config.device) == ("soapy:driver=rtlsdr", RELEASE / "data", "cpu")
    assert config.options == SourceOptions(
        sample_rate_hz=2.4e6,
        center_hz=433.92e6,
        stage_gains_db={"TUNER": 30},
        antenna="RX",
        ppm=-2,
        driver_settings={"direct_samp": "0"},
        settle_s=0.1,
        stall_s=5,
    )
    settings = config.settings
    assert (settings.sensor, settings.baseline, config.storage) == ("roof", True, Storage(50, 1))
    assert settings.protected_bands_hz == ((434.6e6, 434.7e6), *GNSS_BANDS_HZ)
    assert settings.ignored == (Selector(name="ignore[1]", band_hz=(433.495e6, 433.505e6), max_power_dbfs=-50),)
    assert settings.allowed == (Selector(name="Weather station", band_hz=(433.87e6, 433.97e6), labels=("ook", "fsk")),)
    assert settings.rules == (Selector(name="Any OFDM", labels=("ofdm",), min_duration_s=0.05),)


def test_the_windows_settings_open():
    chosen = preferences.load(RELEASE / "gui.json")
    assert (chosen.colour_map, chosen.low_db, chosen.span_s, chosen.layout) == ("magma", -110, 5, {"x": b"1"})
    assert chosen.recent[0].options == SourceOptions(center_hz=433.92e6, sample_rate_hz=2.4e6, gain=30)


def test_its_models_name_as_they_did():
    before = [each for each in map(json.loads, expected("models.jsonl").splitlines()) if each["state"] == "end"]
    with open_feed(RECORDINGS / "band.sigmf-meta") as feed:
        now = ended(analyze_stream(feed, feed.info, load_recognisers("cpu", str(RELEASE / "models"))))
    assert [each.waveform.nearest for each in sorted(now, key=lambda each: each.offset_hz)] == [
        each["waveform"]["nearest"] for each in sorted(before, key=lambda each: each["offset_hz"])
    ]


@pytest.mark.parametrize(("name", "lines"), [("analyzing", 5), ("recordings", 1)])
def test_the_programs_of_its_manual_run(tmp_path, name, lines):
    (tmp_path / "recordings").symlink_to(RECORDINGS)
    np.random.default_rng(0).integers(120, 136, 1 << 17, np.uint8).tofile(tmp_path / "capture.cu8")
    program = (RELEASE / "programs" / f"{name}.txt").read_text()
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    assert len(done.stdout.splitlines()) >= lines


def test_the_calls_that_its_manual_names_take_strings(bandwatch, recognisers):
    from monitor.engine import Engine

    site, settings = Site("data", read_only=True), load_config("sensor.toml").settings
    path = str(RECORDINGS / "unknown.sigmf-meta")
    recording = open_recording(path)
    samples = recording.read(first_sample=0, count=recording.samples)
    of_array = analyze_samples(samples, recording.info.sample_rate_hz, recognisers, settings=settings, site=site)
    with open_feed(path) as feed:
        engine = Engine(recognisers, settings, feed.info, site=site)
        of_blocks = [message for block in feed for message in engine.feed(block)] + engine.finish()
    for found in (of_array, of_blocks):
        assert [each.waveform.label for each in ended(found)] == ["heater", "sc"]
