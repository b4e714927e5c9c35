"""A name, once taught, is recognised."""

import dataclasses
import json
import subprocess
import sys

import numpy as np
import pytest

from models.recognition import embedding, features, modelfile
from models.training import likeness as fitting
from monitor.core.errors import InputError
from monitor.core.stream import StreamInfo
from monitor.engine import Engine
from monitor.lab.evaluation import learning
from monitor.offline import ended
from monitor.schema.settings import Settings
from monitor.site import Site, classes, list_classes, list_groups, remove_class, teach_group, teach_samples
from monitor.site.examples import Example
from tests.monitor.site.scenes import (
    AWKWARD_NAMES,
    CENTER_HZ,
    RATE,
    analysed,
    block,
    crossing,
    doorbell,
    groups,
    labels,
    listen,
    other_link,
    parade,
    record,
    wobbling,
)
from tests.signals import Air, gaussian


def test_a_running_sensor_learns_a_group_and_forgets_it_again(recognisers, tmp_path):
    site = Site(tmp_path)
    engine = Engine(recognisers, Settings(), StreamInfo("test", "cf32", RATE, CENTER_HZ), site=site)

    def hear(air):
        air.samples = np.append(air.samples, Air(0.1, RATE).samples)
        emissions = ended(engine.feed(block(air, engine.stream_s)))
        site.sync()
        return list(zip(labels(emissions), groups(emissions), strict=True))

    assert hear(parade([crossing, wobbling])) == [("unknown", "unknown-1"), ("unknown", "unknown-2")]
    teach_group(tmp_path, "scissors", "Unknown-1")
    site.sync()
    assert hear(parade([crossing, wobbling], (70e3,), 14, seed=1)) == [("scissors", None), ("unknown", "unknown-2")]
    assert [group.taught for group in list_groups(tmp_path)] == ["scissors", None]
    emissions, alerts = listen(recognisers, parade([crossing], (20e3,), 28, seed=2), Site(tmp_path))
    assert (labels(emissions), emissions[0].jamming.label, alerts) == (["scissors"], "scissors", [])
    remove_class(tmp_path, "SCISSORS")
    site.sync()
    assert hear(parade([crossing], seed=3)) == [("unknown", "unknown-1")]


def test_a_taught_kind_that_does_harm_is_jamming(recognisers, tmp_path):
    listen(recognisers, parade([crossing]), Site(tmp_path))
    teach_group(tmp_path, "scissors", "unknown-1")
    protective = Settings(protected_bands_hz=((433e6, 435e6),))
    _, (alert,) = listen(recognisers, parade([crossing], seed=1), Site(tmp_path), protective)
    assert (alert.kind, "scissors" in alert.message) == ("jamming", True)


def test_a_second_name_for_the_same_examples_wins_and_loses_nothing(recognisers, tmp_path):
    listen(recognisers, parade([crossing]), Site(tmp_path))
    for name in ("a", "c", "b"):
        teach_group(tmp_path, name, "unknown-1")
    assert labels(listen(recognisers, parade([crossing], seed=1), Site(tmp_path))[0]) == ["b"]
    assert len(list_classes(tmp_path)) == 3


def test_one_fsk_device_is_taught_and_other_fsk_keeps_its_label(bandwatch, tmp_path):
    status, out, _ = bandwatch("teach", "doorbell", record(tmp_path / "bell", parade([doorbell] * 3)))
    assert (status, out) == (0, "doorbell is now recognised, from 3 example(s).\n")
    street = record(tmp_path / "street", parade([other_link, doorbell, crossing], (60e3,), 15, seed=1))
    before = (tmp_path / "data" / "site.sqlite3").read_bytes()
    assert analysed(bandwatch, street) == ["fsk", "doorbell", "unknown"]
    assert [path.read_bytes() for path in (tmp_path / "data").iterdir()] == [before]
    assert analysed(bandwatch, street, data=None) == ["fsk", "fsk", "unknown"]
    (tmp_path / "sensor.toml").write_text('data_dir = "data"')
    assert "doorbell" in bandwatch("analyze", street, "--config", "sensor.toml", data=None)[1]


def test_a_mixed_recording_needs_a_choice(bandwatch, tmp_path):
    air = parade([crossing, wobbling], (-50e3, 50e3))
    plain, marked = record(tmp_path / "plain", air), record(tmp_path / "marked", air, ("a", "b"))
    for path, remedy in ((plain, "id 2: unknown-2"), (marked, "'a', 'b'")):
        status, _, error = bandwatch("teach", "x", path)
        assert (status, remedy in error, (tmp_path / "data").exists()) == (2, True, False)
    choices = [(plain, "--id", "2"), (plain, "--band", "433.95M:434M"), (plain, "--label", "unknown-2")]
    for number, choice in enumerate([*choices, (marked, "--label", "B"), (marked,)]):
        assert bandwatch("teach", "b", *choice, data=str(number))[0] == 0
        assert classes.class_examples(tmp_path / str(number)) == classes.class_examples(tmp_path / "0")
    assert analysed(bandwatch, plain, data="0") == ["unknown", "b"]


def test_a_passer_by_is_left_out(bandwatch, tmp_path):
    status, out, error = bandwatch("teach", "x", record(tmp_path / "x", parade([crossing, doorbell, crossing])))
    assert (status, "2 example" in out, "id 2: fsk" in error) == (0, True, True)


def test_a_stored_emission_is_taught_from_its_clip_or_its_group(bandwatch, tmp_path):
    air = Air(4, RATE)
    for kind, start_s in ((crossing, 0.3), (wobbling, 0.6), (wobbling, 3.7)):
        air.add(kind(air, air.count(0.1)), start_s, -50e3, 20)
    night = record(tmp_path / "night", air)
    assert bandwatch("run", night, "--speed", "100", "--publish", f"ipc://{tmp_path}/s")[0] == 0
    run = json.loads(bandwatch("history", "--json")[1].splitlines()[0])["run"]
    assert bandwatch("teach", "scissors", "--emission", f"{run}:1")[::2] == (0, "")
    assert json.loads(bandwatch("clips", "--json")[1].splitlines()[0])["kept"]
    status, _, note = bandwatch("teach", "wobbler", "--emission", f"{run}:3")
    assert (status, "its group unknown-2" in note) == (0, True)
    morning = record(tmp_path / "morning", parade([wobbling, crossing], (40e3,), seed=1))
    assert analysed(bandwatch, morning) == ["wobbler", "scissors"]


def test_awkward_names_stay_text_and_travel_to_another_sensor(bandwatch, tmp_path):
    rng = np.random.default_rng(0)
    for name in AWKWARD_NAMES[1:]:
        teach_samples(tmp_path / "data", name, gaussian(rng, 256), 1e3, 20)
    path = record(tmp_path / "x", parade([crossing]))
    assert bandwatch("teach", AWKWARD_NAMES[0], path)[0] == 0
    assert bandwatch("teach", "--export", "out.json")[0] == 0
    assert bandwatch("teach", "--export", "out.json")[0] == 2
    for _ in range(2):
        assert bandwatch("teach", "--import", "out.json", data="van")[0] == 0
    listed = map(json.loads, bandwatch("teach", "--list", "--json", data="van")[1].splitlines())
    assert {each["name"]: each["examples"] for each in listed} == dict.fromkeys(AWKWARD_NAMES, 1)
    assert analysed(bandwatch, path, data="van") == [AWKWARD_NAMES[0]]
    assert {each.name for each in tmp_path.rglob("*")} == {
        *("data", "van", "site.sqlite3", "out.json", "x.sigmf-meta", "x.sigmf-data")
    }
    assert bandwatch("teach", "'; --", "--remove")[0] == 0
    assert {each.name for each in list_classes(tmp_path / "data")} == set(AWKWARD_NAMES) - {"'; --"}


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (("FSK", "--group", "unknown-1"), "built-in"),
        (("unknown-7", "--group", "unknown-1"), "how groups are named"),
        (("a\x1b[2J", "--group", "unknown-1"), "cannot be shown"),
        ((" ", "--group", "unknown-1"), "empty"),
        (("x" * 65, "--group", "unknown-1"), "at most 64"),
        (("x", "--group", "unknown-1"), "no group"),
        (("x", "--emission", "abc:1"), "no such emission"),
        (("x", "--remove"), "has not been taught"),
        (("x", "missing.cu8"), "no such file"),
        (("x",), "Give a NAME with"),
        (("x", "--emitter", "7"), "knows no emitter-7"),
        (("x", "--emitter", "place-1"), "not an emitter"),
        (("x", "--not", "--emitter", "7"), "has not been taught"),
        (("x", "--not", "--group", "unknown-1"), "no --group"),
        (("x", "--only-in", "433M"), "two edges"),
        (("x", "--only-in", "433M:434M"), "has not been taught"),
        (("--import", "newer.json"), "Upgrade"),
        (("--import", "cut.json"), "not a whole file"),
        (("--export", "out.json"), "Nothing has been taught"),
    ],
)
def test_a_mistake_gets_one_clear_error(bandwatch, tmp_path, words, cause):
    (tmp_path / "data").mkdir()
    (tmp_path / "newer.json").write_text('{"format": "bandwatch-classes", "version": 2}')
    (tmp_path / "cut.json").write_text('{"format": "bandwatch-classes", "version": 1, "classes": {"x": [')
    status, _, error = bandwatch("teach", *words)
    assert (status, cause in error, list((tmp_path / "data").iterdir())) == (2, True, [])


def test_a_class_keeps_its_latest_examples_and_classes_are_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(classes, "MOST_EXAMPLES", 3)
    monkeypatch.setattr(classes, "MOST_CLASSES", 1)
    examples = [Example.of(gaussian(rng, 256), 1e3, 500, 20) for rng in np.random.default_rng(0).spawn(5)]
    classes.teach(tmp_path, {"x": examples[:2]})
    classes.teach(tmp_path, {"X": examples[2:4]})
    with pytest.raises(InputError, match="at most 1"):
        classes.teach(tmp_path, {"y": examples[4:]})
    assert classes.class_examples(tmp_path) == {"x": examples[1:4]}


def test_an_example_keeps_its_samples_to_40_db():
    x = gaussian(np.random.default_rng(0), 4096)
    x /= np.sqrt(np.mean(np.abs(x) ** 2))
    assert np.mean(np.abs(Example.of(x, 1e3, 500, 20).samples - x) ** 2) < 1e-4


def test_classes_and_groups_survive_another_metric(recognisers, tmp_path, monkeypatch, request):
    listen(recognisers, parade([crossing, wobbling]), Site(tmp_path))
    teach_group(tmp_path, "scissors", "unknown-1")
    metric = embedding.shipped()
    other = dataclasses.replace(metric, directions=metric.directions[:, :7:-1], crowd=metric.crowd[:, :7:-1])
    modelfile.write(tmp_path / "other", modelfile.pack("metric", other), {})
    monkeypatch.setattr(embedding, "SHIPPED", tmp_path / "other")
    for cached in (embedding.shipped, embedding.fingerprint):
        cached.cache_clear()
        request.addfinalizer(cached.cache_clear)
    for read_only in (True, False):
        emissions, _ = listen(recognisers, parade([wobbling, crossing], seed=1), Site(tmp_path, read_only=read_only))
        assert (labels(emissions), groups(emissions)) == (["unknown", "scissors"], ["unknown-2", None])


def test_the_window_can_teach_without_torch(tmp_path):
    script = (
        "import pathlib, sys, numpy\n"
        "from monitor import site\n"
        "site.teach_samples(pathlib.Path(sys.argv[1]), 'x', numpy.exp(1j * numpy.arange(999) ** 2 / 999), 1e3, 20)\n"
        "assert 'torch' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path], check=True)
    assert [each.name for each in list_classes(tmp_path)] == ["x"]


def test_unseen_kinds_are_grouped_and_taught(recognisers, tmp_path):
    """A small version of benchmarks/open_world.py."""
    rng, kinds = np.random.default_rng(0), ["chirp-multiplex", "magnetron", "pulse-shapes", "rotor"]
    assert learning.grouping(rng, kinds, 4, recognisers)["rand_index_of_grouped"] >= 0.8
    taught = learning.teaching(rng, kinds[:1], 10, 1, recognisers, tmp_path)
    assert min(taught["named"].values()) >= 0.9
    assert taught["known_right_after"] == taught["known_right_before"]


def test_the_metric_is_fitted_on_no_unseen_kind_and_for_these_views():
    assert not [kind for kind in fitting.KINDS if kind.generate.__module__.endswith(("unseen", "held_out"))]
    assert modelfile.read(embedding.SHIPPED)[1]["views_version"] == features.VERSION
    feature_batch, kinds = fitting.families(0, range(24))
    vectors = fitting.fit(feature_batch[:, :4], kinds).embed(feature_batch)
    # Each family's last look was not in the fit, and finds its family.
    assert np.mean((vectors[:, 5] @ vectors[:, 0].T).argmax(axis=1) == np.arange(len(kinds))) > 0.5
