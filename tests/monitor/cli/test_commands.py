import json
import subprocess
import sys

import pytest
import sigmf
from matplotlib.image import imread


@pytest.fixture
def scene(bandwatch):
    assert bandwatch("simulate scene --kinds steady-gmsk,steady-ofdm --rate 500k --center 868M --format cs16")[0] == 0


def test_a_simulated_scene_is_valid_sigmf_and_is_annotated_as_it_was_made(bandwatch, scene, tmp_path):
    assert bandwatch("analyze scene.sigmf-meta --annotate found --plot found.png")[0] == 0
    made, found = (sigmf.sigmffile.fromfile(str(tmp_path / name)) for name in ("scene", "found"))
    made.validate()
    found.validate()
    assert len(found.get_annotations()) == 2
    for truth, annotation in zip(made.get_annotations(), found.get_annotations(), strict=True):
        assert annotation["core:label"] == truth["core:label"]
        for key in ("core:sample_start", "core:sample_count", "core:freq_lower_edge", "core:freq_upper_edge"):
            assert annotation[key] == pytest.approx(truth[key], abs=2500)
    assert imread(tmp_path / "found.png").std() > 0.1


def test_analyze_gives_the_same_messages_every_time_and_stores_nothing(bandwatch, scene, tmp_path):
    first, second = (
        [json.loads(line) | {"run": ""} for line in bandwatch("analyze scene.sigmf-data --json")[1].splitlines()]
        for _ in range(2)
    )
    assert first == second
    assert (first[0]["seq"], first[-1]["state"]) == (0, "ended")
    assert sorted(path.name for path in tmp_path.iterdir()) == ["scene.sigmf-data", "scene.sigmf-meta"]


def test_the_table_has_a_row_per_emission(bandwatch, scene):
    heading, *rows, summary = bandwatch("analyze scene.sigmf-meta")[1].splitlines()
    assert "waveform" in heading and summary.startswith("2 emission(s) and 0 alert(s)")
    assert sorted(("fsk" in row, "ofdm" in row, "MHz" in row) for row in rows) == [
        (False, True, True),
        (True, False, True),
    ]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("analyze missing.cu8 --rate 1M", "no such file"),
        ("analyze empty.cu8 --rate 1M", "empty"),
        ("analyze noise.cu8", "--rate"),
        ("analyze broken.sigmf-meta", "not valid SigMF"),
        ("analyze broken.wav", "WAV"),
        ("analyze noise.cu8 --rate 1M --device tpu", "auto, cpu or cuda"),
        ("analyze noise.cu8 --rate 1M --novelty-threshold 99", "between 0.5 and 1"),
        ("analyze noise.cu8 --rate 1M --annotate broken", "already exists"),
        ("analyze noise.cu8 --rate 1M --plot nowhere/x.png", "no folder"),
        ("analyze noise.cu8 --rate 1M --plot x.jpg", ".png"),
        ("analyze noise.cu8 --rate 1M --models nowhere", "holds neither"),
        ("simulate x --kinds semaphore", "no signal kind"),
        ("simulate x --duration 1e9", "--duration"),
        ("simulate broken", "already exists"),
        ("train waveform --out noise.cu8", "noise.cu8"),
        ("evaluate field --out noise.cu8", "noise.cu8"),
    ],
)
def test_bad_input_gives_one_message_and_exit_2(bandwatch, tmp_path, line, cause):
    for name, content in {
        "empty.cu8": b"",
        "noise.cu8": bytes(range(120, 136)) * 999,
        "broken.sigmf-meta": b"{",
        "broken.wav": b"RIFFxx",
    }.items():
        (tmp_path / name).write_bytes(content)
    status, out, errors = bandwatch(line)
    assert (status, out, len(errors.splitlines())) == (2, "", 1)
    assert cause in errors
    assert (tmp_path / "broken.sigmf-meta").read_bytes() == b"{"


def test_train_writes_a_model_and_does_not_replace_it_unasked(bandwatch, tmp_path):
    line = "train waveform --examples 200 --epochs 1 --work work --out mine"
    assert bandwatch(line)[0] == 0
    assert list((tmp_path / "work").iterdir()) == []
    model = (tmp_path / "mine/waveform.safetensors").read_bytes()
    status, _, errors = bandwatch(line + " --seed 1")
    assert (status, "--force" in errors, (tmp_path / "mine/waveform.safetensors").read_bytes()) == (2, True, model)


def test_analysing_on_the_processor_imports_nothing_slow(pytestconfig):
    script = (
        "import sys; sys.modules['torch'] = sys.modules['scipy.signal'] = None; from monitor.cli import main; main()"
    )
    command = ["analyze", str(pytestconfig.rootpath / "recordings/band.sigmf-meta"), "--device", "cpu"]
    assert "5 emission(s)" in subprocess.check_output([sys.executable, "-c", script, *command], text=True)


def test_help_does_not_import_torch():
    check = "import sys, monitor.cli; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", check], check=False).returncode == 0


@pytest.mark.parametrize("command", ["analyze", "info", "train"])
def test_a_missing_argument_is_bad_usage(bandwatch, command):
    status, _, errors = bandwatch(command)
    assert status == 2 and "Missing argument" in errors
