"""The product on whole recordings: the generated scenes, the demo and, where they are at hand, real captures."""

import importlib.util
import itertools
import json
from collections import Counter
from pathlib import Path

import msgspec
import pytest

from monitor.feed import SourceOptions, open_feed
from monitor.lab.evaluation import field
from monitor.offline import analyze_stream, ended
from monitor.schema.messages import Alert
from monitor.schema.settings import Settings

RECORDINGS = Path(__file__).parents[2] / "recordings"


def analyse(source, recognisers, options=None, seconds=float("inf")):
    with open_feed(str(source), options) as feed:
        items = itertools.takewhile(lambda item: getattr(item, "start_s", 0) < seconds, feed)
        return list(analyze_stream(items, feed.info, recognisers))


@pytest.mark.parametrize("path", sorted(RECORDINGS.glob("*.sigmf-meta")), ids=lambda path: path.stem)
def test_a_shipped_scene_gives_its_annotations(recognisers, path):
    truths = sorted(json.loads(path.read_text())["annotations"], key=lambda each: each["core:freq_lower_edge"])
    found = sorted(ended(analyse(path, recognisers)), key=lambda emission: emission.offset_hz)
    assert len(found) == len(truths)
    for emission, truth in zip(found, truths, strict=True):
        assert truth["core:freq_lower_edge"] < emission.center_hz < truth["core:freq_upper_edge"]
        assert emission.waveform.label == truth["core:label"]
        if truth.get("bandwatch:jamming", "unknown") != "unknown":
            assert emission.jamming.label == truth["bandwatch:jamming"]


def test_the_demo_shows_ordinary_signals_then_a_jammer_then_an_unknown(recognisers):
    found = analyse("demo", recognisers, seconds=20)
    alerts = [message for message in found if isinstance(message, Alert) and message.state == "raised"]
    assert [(alert.kind, round(alert.stream_s)) for alert in alerts] == [("jamming", 8), ("unknown", 14)]
    labels = Counter(emission.waveform.label for emission in ended(found))
    assert labels == {"fsk": 16, "ofdm": 10, "ook": 5, "lfm": 5, "fm": 1, "sc": 1, "am": 1, "unknown": 1}


def test_the_quick_evaluation_holds_its_level(recognisers):
    """The bounds allow for so few signals: the full evaluation has ten times as many."""
    results = field.evaluate(recognisers, Settings(), field.QUICK, 0, lambda done, total: None)
    assert results["waveform"]["right_from_10_db"] >= 0.9
    assert results["jamming"]["right_from_10_db"] >= 0.9
    # Not the held-out kinds: a test that changes must pass would make them part of the tuning.
    assert results["unseen_in_development"]["all"]["waveform_unknown"] >= 0.7
    assert results["detection"][-1] == {"snr_db": 3, "bursts": 10, "found": 1}
    assert (results["false_alarms"]["emissions"], results["false_alarms"]["alerts"]) == (0, 0)
    assert min(results["measurement"].values()) >= 0.9


def scored(recognisers, field_dir, manifest):
    spec = importlib.util.spec_from_file_location("score", field_dir / "score.py")
    spec.loader.exec_module(scorer := importlib.util.module_from_spec(spec))
    total, lines = Counter(), []
    for entry in json.loads((field_dir / manifest).read_text()):
        rate_hz = None if entry["format"] in ("wav", "sigmf") else entry["sample_rate_hz"]
        options = SourceOptions(sample_rate_hz=rate_hz, center_hz=entry["center_hz"])
        found = analyse(field_dir / "recordings" / entry["file"], recognisers, options)
        tally, line = scorer.judge(entry, msgspec.to_builtins(found))
        total.update(tally)
        lines.append(f"{entry['file']} {line}")
    return total, lines


def test_hard_real_recordings_keep_their_level(recognisers, field_dir):
    """The bounds allow for the few marginal labels that differ between half and single precision."""
    total, lines = scored(recognisers, field_dir, "more.json")
    is_good = total["apart"] >= 108 and total["found"] >= 63 and total["named"] >= 55 and total["false_alerts"] <= 6
    assert is_good and total["quiet"] == 3, "\n".join(lines)


def test_real_recordings_are_found_named_and_quiet(recognisers, field_dir):
    total, lines = scored(recognisers, field_dir, "manifest.json")
    scores = [total[name] for name in ("found", "named", "false_alerts", "jammers_alerted", "quiet")]
    # The figures of the README.
    assert scores == [38, 38, 0, 1, 5], "\n".join(lines)
