"""`bandwatch train --data`: a user's annotated SigMF, from the folder to a model that the commands load."""

import json
import tarfile
from dataclasses import replace

import numpy as np
import pytest
import typer

from models.core.labels import JAMMERS, WAVEFORMS
from models.dsp.bands import occupied_band
from models.recognition import modelfile
from models.simulation.basics import band_noise, tone, white
from models.training import recipe as recipes
from models.training import train as training
from monitor.cli import app
from monitor.formats import sigmf_out
from monitor.offline.training_set import examples_of, read_boxes

RATE, CENTER, COUNT = 1e6, 433e6, 40_000
SMALL = replace(recipes.DEFAULTS["waveform"], examples=200)


def record(folder, *labels, name="one", **more):
    """Noise 100 kHz wide at +200 kHz and 20 dB, with a generous box for each label, one after another."""
    rng = np.random.default_rng(0)
    samples = band_noise(rng, COUNT, 0.1) * tone(rng, COUNT, 0.2) + white(rng, COUNT) * 0.1**0.5
    each = COUNT // max(1, len(labels))
    boxes = [
        sigmf_out.annotation(k * each, (k + 1) * each, CENTER + 200e3, 160e3, label, **more)
        for k, label in enumerate(labels)
    ]
    folder.mkdir(exist_ok=True, parents=True)
    return sigmf_out.write_recording(folder / name, 0.1 * samples, RATE, CENTER, boxes)


def rewrite(path, change):
    meta = json.loads(path.read_text())
    change(meta)
    path.write_text(json.dumps(meta))


def test_a_generous_box_is_cut_out_as_the_detector_would_box_it(tmp_path):
    record(tmp_path, "ofdm")
    (box,), _ = read_boxes(tmp_path, WAVEFORMS, {})
    cuts = list(box.cut_outs(np.random.default_rng(0), 30))
    bands = np.array([occupied_band(cut.samples, 128) for cut in cuts if cut.snr_db > 18])
    assert len(cuts) == 30 and np.median(bands, axis=0) == pytest.approx([-0.25, 0.25], abs=0.03)
    assert np.quantile([cut.snr_db for cut in cuts], 0.8) == pytest.approx(20, abs=1)
    assert min(cut.snr_db for cut in cuts) < 10
    assert all(np.mean(np.abs(cut.samples) ** 2) == pytest.approx(1, abs=1e-3) for cut in cuts)


def test_labels_are_read_as_people_write_them_from_subfolders_and_archives(tmp_path):
    meta = record(tmp_path / "data/site", " OFDM", "Wi-Fi", "", "pulse", "mine", "unknown")
    meta.write_bytes(b"\xef\xbb\xbf" + meta.read_bytes().replace(b"\n", b"\r\n"))
    meta.with_name("._one.sigmf-meta").write_bytes(b"\0\5")
    packed = record(tmp_path / "loose", "fm", jamming="noise-fm")
    with tarfile.open(tmp_path / "data/two.sigmf", "w") as archive:
        archive.add(packed.parent, "two")
    renames = {"wi-fi": "ofdm", "mine": "skip"}
    boxes, left_out = read_boxes(tmp_path / "data", WAVEFORMS, renames)
    assert [box.label for box in boxes] == ["ofdm", "ofdm", "unknown", "fm"]
    assert left_out == {"unlabelled": 1, "labelled for the other recogniser": 1, "skipped by --label": 1}
    assert [box.label for box in read_boxes(tmp_path / "data", JAMMERS, renames)[0]] == ["pulse", "unknown", "noise-fm"]


def test_whole_annotations_are_held_out_and_other_labels_give_another_checkpoint(tmp_path):
    record(tmp_path, *["pulse"] * 5)
    boxes, recipe = read_boxes(tmp_path, JAMMERS, {})[0], replace(SMALL, recogniser="jamming", examples=40)
    own, _ = examples_of(boxes, recipe, lambda count: None)
    assert (own.training["windows"].shape, own.validation["label"].tolist()) == ((8, 11, 1024), [2])
    assert own.digest == examples_of(boxes, recipe, lambda count: None)[0].digest
    assert own.digest != examples_of([replace(box, label="bpsk") for box in boxes], recipe, lambda n: None)[0].digest


@pytest.mark.parametrize(
    ("spoil", "cause"),
    [
        (lambda meta: [path.unlink() for path in meta.parent.iterdir()], "holds no SigMF recording"),
        (lambda meta: meta.parent.rename("elsewhere"), "is not a folder"),
        (lambda meta: meta.unlink(), "has no .sigmf-meta file beside it"),
        (lambda meta: meta.with_suffix(".sigmf-data").unlink(), "which is missing"),
        (lambda meta: meta.write_text("{"), "not valid SigMF"),
        (lambda meta: meta.with_suffix(".sigmf-data").write_bytes(bytes(800)), "past the end of its samples"),
        (lambda meta: meta.with_suffix(".sigmf-data").write_bytes(bytes(8 * COUNT)), "silent or too short"),
        (lambda meta: rewrite(meta, lambda m: m["global"].pop("core:sample_rate")), "no core:sample_rate"),
        (lambda meta: rewrite(meta, lambda m: m["annotations"].clear()), "no annotation to train on"),
        (
            lambda meta: rewrite(meta, lambda m: m["captures"][0].update({"core:frequency": 1e9})),
            "outside the recorded",
        ),
        (lambda meta: record(meta.parent, "LoRa", name="two"), "no class for 'lora' (in two.sigmf-meta). It knows sc,"),
    ],
)
def test_a_bad_folder_is_refused_before_anything_is_made(bandwatch, tmp_path, spoil, cause):
    spoil(record(tmp_path / "data", "ofdm", "ofdm"))
    status, output, errors = bandwatch("train waveform --data data --work work --examples 200")
    assert (status, output, errors.count("bandwatch: ")) == (2, "", 1) and cause in errors
    assert not (tmp_path / "work").exists() and not (tmp_path / "trained").exists()


@pytest.mark.parametrize("options", ["--label wifi=ofdm", "--data . --label wifi", "--data . --label wifi=pulse"])
def test_a_wrong_renaming_is_refused(bandwatch, options):
    status, _, errors = bandwatch(f"train waveform {options}")
    assert status == 2 and "--label" in errors


@pytest.mark.parametrize(("option", "label"), [("--label Hiss=am", "am"), ("--new-class Hiss", "hiss")])
def test_the_users_label_wins_in_a_model_that_analyze_loads(bandwatch, tmp_path, monkeypatch, option, label):
    """Band-limited noise is `noise` to the shipped model. Here the user calls it `am`, or a class of their own."""
    record(tmp_path / "data", *["hiss"] * 5)
    record(tmp_path / "carriers", "carrier")
    rows = examples_of(read_boxes(tmp_path / "carriers", WAVEFORMS, {})[0], SMALL, lambda count: None)[0].training
    # Stand-ins for the generated examples, which take seconds to make: the same features, shuffled.
    rows["views"] = np.random.default_rng(0).permuted(rows["views"], axis=1)
    monkeypatch.setattr(training, "generate", lambda *args: dict(rows))
    monkeypatch.setattr(training.modelfile, "write", _skipping_checkpoints(modelfile.write))

    status, output, _ = bandwatch(f"train waveform --data data {option} --examples 200 --epochs 40 --work work")
    assert status == 0 and "Of those held out, 100.0% are named right" in output
    assert modelfile.read(tmp_path / "trained/waveform.safetensors")[1]["recorded"]["examples"] == 40

    def labels(options):
        lines = bandwatch(f"analyze data/one.sigmf-meta --json --novelty-threshold 1 {options}")[1].splitlines()
        return {m["waveform"]["label"] for m in map(json.loads, lines) if m["type"] == "emission" and m["waveform"]}

    assert labels("--models trained") == {label} and label not in labels("")


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ("--new-class hiss", "--data"),
        ("--data data --new-class FSK", "built-in"),
        ("--data data --new-class hiss --new-class his", "no annotation labelled 'his'"),
    ],
)
def test_a_new_class_needs_a_name_of_its_own_and_examples(bandwatch, tmp_path, options, cause):
    record(tmp_path / "data", "hiss")
    status, _, errors = bandwatch(f"train waveform --examples 200 {options}")
    assert status == 2 and cause in errors


def _skipping_checkpoints(write):
    return lambda path, *rest: None if path.name == "checkpoint.safetensors" else write(path, *rest)


def test_every_command_that_recognises_takes_models():
    commands = typer.main.get_command(app).commands
    recognising = {name: each for name, each in commands.items() if name not in ("train", "evaluate")}
    for name, command in (recognising | {"evaluate field": commands["evaluate"].commands["field"]}).items():
        options = {option for parameter in command.params for option in parameter.opts}
        assert ("--models" in options) == ("--device" in options), name
