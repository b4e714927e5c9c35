"""Unknowns as bare vectors, for tests that need many and no engine."""

import time

import numpy as np

from models.recognition import embedding
from monitor.site.examples import Example
from monitor.site.groups import Tally
from monitor.site.naming import nearest_group

EXAMPLE = Example.of(np.exp(1j * np.arange(256) ** 2 / 256), 1e5, 5e4, 20)


def member(kind):
    vector = embedding.unit_rows(np.random.default_rng(kind).normal(size=embedding.shipped().size).astype(np.float32))
    return Tally(1, 0, 0, None, 0, 1e3, time.time(), 1, vector)


def meet(site, kind):
    """As the engine does when an unknown ends."""
    tally = member(kind)
    number = nearest_group(site.groups, tally.vector)
    return site.add(number, tally, EXAMPLE if site.wants_example(number) else None)
