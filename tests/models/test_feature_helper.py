"""The helper process changes no result, whatever becomes of it."""

import time

import numpy as np
import pytest

from models.recognition import feature_helper, features
from tests.signals import gaussian

CUTS = [gaussian(np.random.default_rng(count), count).astype(np.complex64) for count in (300, 70_000, 70_001)]


@pytest.fixture
def helper(monkeypatch):
    monkeypatch.setattr(feature_helper, "_helper", None)
    feature_helper.start()
    started = feature_helper._helper
    yield started
    started.process.kill()
    started.process.wait()


def settle(helper):
    deadline = time.monotonic() + 60
    while not helper.is_idle():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def check(cuts, meanwhile=lambda: None):
    expected = [features.extract(cut) for cut in cuts]
    with feature_helper.long_features(cuts) as wait:
        meanwhile()
        np.testing.assert_array_equal(list(map(features.joined, wait(), map(features.brief_features, cuts))), expected)


def test_the_views_are_the_same_before_it_has_started_and_when_it_makes_them(helper, monkeypatch):
    check(CUTS)
    settle(helper)
    check(CUTS, lambda: monkeypatch.delattr(features, "long_features"))


def test_an_answer_that_nobody_waited_for_is_not_taken_for_the_next(helper):
    settle(helper)
    with feature_helper.long_features(CUTS[1:2]):
        pass
    check(CUTS[2:])
    settle(helper)
    check(CUTS[:1])


@pytest.mark.parametrize("is_busy", [False, True])
def test_its_death_costs_one_warning(helper, caplog, is_busy):
    settle(helper)
    if not is_busy:
        helper.process.kill()
        helper.process.wait()
    check(CUTS * 4, helper.process.kill)
    check(CUTS)
    assert len(caplog.records) == 1


def test_it_ends_with_its_input(helper):
    helper.process.stdin.close()
    assert helper.process.wait(60) == 0
