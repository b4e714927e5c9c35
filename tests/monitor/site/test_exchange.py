"""The vectors in an export save time, and change nothing."""

import base64
import json

import numpy as np
import pytest

from monitor.site import classes, exchange, teach_samples
from monitor.site.examples import Example
from tests.signals import gaussian


@pytest.mark.parametrize(
    ("spoil", "made"),
    [
        (lambda file: None, 0),
        (lambda file: [file.pop("metric"), file.pop("vectors")], 2),
        (lambda file: file.update(metric="another"), 2),
        (lambda file: file["vectors"].update({min(file["vectors"]): "AAAA"}), 1),
        (lambda file: file["classes"]["a"][0].update(codes=base64.b64encode(bytes(range(256))).decode()), 1),
    ],
)
def test_an_import_makes_only_the_vectors_that_it_cannot_take(tmp_path, monkeypatch, spoil, made):
    rng, path = np.random.default_rng(0), tmp_path / "out.json"
    for name in "aab":
        teach_samples(tmp_path / "roof", name, gaussian(rng, 256), 1e3, 20)
    exchange.export_classes(tmp_path / "roof", path, ["a"])
    file = json.loads(path.read_text())
    assert len(file["vectors"]) == 2
    spoil(file)
    path.write_text(json.dumps(file))
    calls, vectors = [], Example.vectors
    monkeypatch.setattr(Example, "vectors", lambda example: calls.append(example) or vectors(example))
    exchange.import_classes(tmp_path / "van", path)
    assert len(calls) == made
    expected = {
        each.digest: vectors(each).astype("<f4").tobytes() for each in classes.class_examples(tmp_path / "van")["a"]
    }
    assert classes.stored_vectors(tmp_path / "van") == expected
