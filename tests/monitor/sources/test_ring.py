import os
import threading

import numpy as np

from monitor.capture.ring import Ring, anonymous_file
from monitor.core.stream import Block


def numbered(index, size=10, **marks):
    return Block(np.full(size, index, np.complex64), 1000.0, index * size / 1000, **marks)


def test_blocks_come_out_as_they_went_in_and_stay_so():
    ring = Ring(4, 10)
    sent = Block(np.arange(3, dtype=np.complex64), 2e6, 1.5, 433e6, True, 7, True, 0.99, True)
    ring.put(sent)
    got = ring.get()
    for index in range(9):
        ring.put(numbered(index))
    assert got.samples.tolist() == [0, 1, 2]
    assert vars(got) | {"samples": None} == vars(sent) | {"samples": None, "peak": 2, "lent": False}


def test_overwritten_blocks_are_counted_and_their_marks_kept():
    ring = Ring(8, 10)
    for index in range(20):
        ring.put(numbered(index, retuned=index == 3, gap=index == 5, dropped_samples=4 * (index == 5)))
    first, *rest = iter(ring.get, None)
    assert (first.samples[0], first.gap, first.retuned, first.dropped_samples) == (16, True, True, 164)
    assert [(block.samples[0], block.gap, block.retuned) for block in rest] == [(n, False, False) for n in (17, 18, 19)]


def test_a_writer_that_heeds_full_loses_nothing():
    ring = Ring(4, 10)
    while not ring.full:
        ring.put(numbered(ring.written))
    assert [(block.samples[0], block.gap) for block in iter(ring.get, None)] == [(0, False), (1, False), (2, False)]


def test_a_racing_writer_never_tears_a_block_and_every_sample_is_accounted_for():
    size, count = 50_000, 2000
    descriptor = anonymous_file()
    reader, writer = Ring(4, size, descriptor), Ring(4, size, descriptor)
    os.close(descriptor)
    thread = threading.Thread(target=lambda: [writer.put(numbered(index, size)) for index in range(count)])
    thread.start()
    accounted = 0
    while thread.is_alive() or reader.taken < reader.written:
        if (block := reader.get()) is not None:
            accounted += block.dropped_samples
            assert (block.samples == accounted // size).all()
            accounted += size
    assert accounted == size * count
