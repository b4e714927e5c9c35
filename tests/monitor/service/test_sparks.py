"""Sparks have no verdict by design, so nothing that leaves a sensor calls them unjudged."""

import json

import numpy as np
import pytest

from monitor.core.stream import Block, StreamInfo
from monitor.schema.control import Export
from monitor.service.evidence import Saver
from monitor.service.metrics import Metrics
from monitor.store.export import label_of
from tests.monitor.service.samples import emission


@pytest.mark.parametrize(
    ("label", "merges", "word"),
    [(None, {"sparks": 40}, "sparks"), (None, {"hop": 2}, "unjudged"), ("fsk", {"sparks": 1}, "fsk")],
)
def test_the_history_the_export_and_the_metrics_use_the_same_word(tmp_path, label, merges, word):
    message = emission(label=label, state="end", merges=merges)
    assert label_of(message) == word

    saver = Saver(message.run, StreamInfo("radio", "cf32", 2e5), None)
    saver.add(Block(np.ones(256, np.complex64), 2e5))
    saver.emission(Export(str(tmp_path / "cut"), message, None))()
    (annotation,) = json.loads((tmp_path / "cut.sigmf-meta").read_text())["annotations"]
    assert annotation["core:label"] == word

    with Metrics(0, None) as metrics:
        metrics.take(message)
        (counted,) = next(each for each in metrics.collect() if each.name == "bandwatch_emissions").samples
    assert (counted.labels, counted.value) == ({"label": word}, 1)
