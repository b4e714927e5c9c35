"""`analyze` with several files, and `evaluate recordings`."""

import json
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

from models.simulation.scene import Receiver, Transmission, render
from monitor.formats import sigmf_out
from monitor.lab.evaluation.recordings import vote
from monitor.schema import messages
from tests.monitor.service.samples import emission

RATE, GNSS = 250e3, 1575.42e6


@pytest.fixture
def loads(monkeypatch, recognisers):
    calls = []
    for module in ("monitor.offline", "models.recognition.recognisers"):
        monkeypatch.setattr(f"{module}.load_recognisers", lambda *given: calls.append(given) or recognisers)
    return calls


def record(name, kind, center_hz=433e6, boxes=()):
    """The signal is at +50 kHz, from 0.1 to 0.4 s. A box is an offset and a label."""
    samples, _ = render(np.random.default_rng(0), Receiver(RATE), 0.5, [Transmission(kind, 50e3, 40e3, 0.1, 0.3, 20)])
    marks = [sigmf_out.annotation(25_000, 100_000, center_hz + at, 50e3, label) for at, label in boxes]
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    sigmf_out.write_recording(name, samples, RATE, center_hz, marks)


def test_each_file_is_analysed_as_it_is_alone_and_a_bad_one_stops_nothing(bandwatch, loads):
    record("a", "steady-qpsk")
    record("b", "steady-gmsk")
    alone = [bandwatch(f"analyze {name}.sigmf-meta")[1] for name in "ab"]
    loads.clear()
    status, printed, said = bandwatch("analyze a.sigmf-meta gone.cu8 b.sigmf-meta")
    assert printed == f"==> a.sigmf-meta <==\n{alone[0]}==> b.sigmf-meta <==\n{alone[1]}" and "1 emission(s)" in printed
    assert (status, len(loads), said.count("\n")) == (2, 1, 1) and said.startswith("bandwatch: gone.cu8: ")


def test_in_json_each_file_is_a_run_that_names_it(bandwatch, loads):
    record("a", "steady-qpsk")
    status, printed, _ = bandwatch("analyze a.sigmf-meta a.sigmf-data --json")
    runs = {}
    for line in printed.splitlines():
        runs.setdefault((json.loads(line)["file"], json.loads(line)["run"]), []).append(messages.decode(line).seq)
    assert status == 0 and [file for file, _ in runs] == ["a.sigmf-meta", "a.sigmf-data"]
    assert len({run for _, run in runs}) == 2 and all(each == list(range(len(each))) for each in runs.values())
    assert '"file"' not in bandwatch("analyze a.sigmf-meta --json")[1]


@pytest.mark.parametrize("option", ["--plot out.png", "--annotate out"])
def test_one_output_for_several_files_is_refused(bandwatch, option):
    status, printed, said = bandwatch(f"analyze a.cu8 b.cu8 {option}")
    assert (status, printed) == (2, "") and f"{option.split()[0]} names one output" in said


def test_recordings_are_scored_by_label_and_by_file(bandwatch, loads):
    record("own/a", "steady-qpsk", boxes=[(50e3, "Link"), (-70e3, "ofdm"), (0, "todo")])
    record("own/more/b", "steady-gmsk", boxes=[(50e3, "am")])
    record("own/tone", "single-tone", GNSS)
    status, printed, _ = bandwatch("evaluate recordings own --label link=sc --label todo=skip")
    scores = json.loads(printed)
    assert status == 0 and scores["left_out"] == {"skipped by --label": 1}
    assert scores["overall"] == {"annotations": 3, "found": 2, "apart": 2, "named_right": 1, "named_right_given_box": 1}
    assert scores["confusion"] == {"sc": {"sc": 1}, "ofdm": {"missed": 1}, "am": {"fsk": 1}}
    assert scores["confusion_given_box"]["am"] == {"fsk": 1} and set(scores["by_label"]["sc"].values()) == {1}
    assert [(each["file"], each["annotations"], each["alerts"]) for each in scores["recordings"]] == [
        ("a.sigmf-meta", 2, {}),
        ("more/b.sigmf-meta", 1, {}),
        ("tone.sigmf-meta", 0, {"jamming": 1}),
    ]
    status, printed, said = bandwatch("evaluate recordings own")
    assert (status, printed) == (2, "") and "no class for 'link'" in said


def test_jammer_shapes_are_scored_too(bandwatch, loads):
    record("own/a", "steady-qpsk", boxes=[(50e3, "qpsk")])
    scores = json.loads(bandwatch("evaluate recordings own --recogniser jamming --novelty-threshold 1")[1])
    assert scores["confusion"] == scores["confusion_given_box"] == {"qpsk": {"qpsk": 1}}


def test_emissions_vote_by_overlap_and_a_merged_box_is_found_but_not_apart():
    boxes = [SimpleNamespace(start_s=at, stop_s=at + 1, offset_hz=50e3, bandwidth_hz=20e3) for at in range(100)]
    pieces = [(0, 0.2, "ook"), (0.2, 0.4, "ook"), (0.4, 1, "fsk"), (70, 71, None)]
    heard = [emission(1, label, start_s=start_s, stop_s=stop_s) for start_s, stop_s, label in pieces]
    heard += [emission(2, "ofdm", start_s=at, stop_s=at + 1, bandwidth_hz=200e3) for at in (0, 99)]
    votes = {at: each for at, each in enumerate(vote(boxes, heard, "waveform")) if each != (False, "missed")}
    assert votes == {0: (True, "fsk"), 70: (True, "unjudged"), 99: (False, "ofdm")}
    assert list(vote(boxes[:1], [], "waveform")) == [(False, "missed")]
