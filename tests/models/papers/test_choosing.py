"""The settings of `ours` come from known classes alone."""

import numpy as np

from models.papers.hcpl import boxing, choosing, jammers
from models.papers.hcpl.cells import Cell
from models.papers.waveform import open_set

CELL = Cell("ours", jammers.JAMMERS[3:], examples=100)


def quiet(name, total):
    return lambda count: None


def test_the_box_that_tells_the_known_jammers_apart_is_chosen_and_no_other_jammer_is_made(tmp_path, monkeypatch):
    def class_features(name, part, count, seed, box, work, first_step):
        asked.add((name, part))
        rng = np.random.default_rng([jammers.JAMMERS.index(name), jammers.PARTS.index(part)])
        features = rng.standard_normal((len(jammers.JNRS_DB) - first_step, count, 6), np.float32)
        features[..., CELL.known.index(name)] += 8 * ((box.share, box.least_width) == (0.99, 1 / 8))
        return features

    asked, real = set(), jammers.examples
    monkeypatch.setattr(choosing, "class_features", class_features)
    monkeypatch.setattr(jammers, "examples", lambda *args: asked.add(args[:2]) or real(*args))
    logits = np.random.default_rng(0).standard_normal((3 * len(jammers.JNRS_DB) * 20, 3))
    box, groups = choosing.choose(CELL, logits, tmp_path, quiet)
    assert box == boxing.Box(groups.noise_rule, 0.99, 1 / 8)
    assert asked == {(name, part) for name in CELL.known for part in ("training", "validation")}


def test_groups_hold_equal_shares_of_the_known_jammers():
    series = np.concatenate([jammers.examples(name, "test", 20, 0) for name in CELL.known])
    shares = np.bincount(choosing.equal_groups(CELL, 4).of(series).ravel()) / (3 * len(jammers.JNRS_DB) * 20)
    np.testing.assert_allclose(shares, 0.25, atol=0.04)


def test_the_weights_go_to_the_scores_that_find_a_left_out_waveform():
    rng, count = np.random.default_rng(0), len(open_set.SCORES)
    trials = [[rng.standard_normal((2000, count)) for _ in range(2)] for _ in range(2)]
    trials[0][1][:, 1] += 2.5
    trials[1][1][:, 3] += 2.5
    assert np.flatnonzero(open_set.best_weights(trials) >= 2).tolist() == [1, 3]
