"""Turns Ctrl-C and SIGTERM into a request that a loop can honour between two steps."""

import signal
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def stop_requests() -> Iterator[Callable[[], bool]]:
    """Yields a function that says whether a stop was asked for."""
    asked = False

    def note(number: int, frame: FrameType | None) -> None:
        nonlocal asked
        asked = True

    before = [signal.signal(number, note) for number in _SIGNALS]
    try:
        yield lambda: asked
    finally:
        for number, handler in zip(_SIGNALS, before, strict=True):
            # Once stopping, a second Ctrl-C must not turn the interpreter's own shutdown into a traceback.
            signal.signal(number, signal.SIG_IGN if asked else handler)
