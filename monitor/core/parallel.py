"""What works beside the worker, on the cores that it leaves."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from typing import TypeVar

T = TypeVar("T")

_CORES = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
SPECTRUM_THREADS = min(4, max(1, _CORES - 1))
READING_THREADS = min(4, _CORES // 3)


def in_order(jobs: Iterable[Callable[[], T]], threads: int) -> Iterator[T]:
    """The results, with at most so many jobs under way. Fewer than two threads means the caller's own."""
    if threads < 2:
        yield from (job() for job in jobs)
        return
    started: deque[Future[T]] = deque()
    with ThreadPoolExecutor(threads, "reading") as pool:
        for job in jobs:
            started.append(pool.submit(job))
            if len(started) == threads:
                yield started.popleft().result()
        while started:
            yield started.popleft().result()
