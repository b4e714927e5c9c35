"""Turns Ctrl-C and SIGTERM into a request that a loop can honour between two steps."""

import signal
from collections.abc import Iterator
from contextlib import contextmanager
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


class Stopped:
    """Calling it says whether a stop was asked for."""

    def __init__(self) -> None:
        self._asked = False
        self._at_once = False

    def __call__(self) -> bool:
        return self._asked

    @contextmanager
    def at_once(self) -> Iterator[None]:
        """For a wait that never looks up, such as opening a radio: there, a stop raises `SystemExit(0)`."""
        self._at_once = True
        try:
            yield
        finally:
            self._at_once = False

    def note(self, number: int, frame: FrameType | None) -> None:
        self._asked = True
        if self._at_once:
            self._at_once = False
            raise SystemExit(0)


@contextmanager
def stop_requests() -> Iterator[Stopped]:
    stopped = Stopped()
    before = [signal.signal(number, stopped.note) for number in _SIGNALS]
    try:
        yield stopped
    finally:
        for number, handler in zip(_SIGNALS, before, strict=True):
            # Once stopping, a second Ctrl-C must not turn the interpreter's own shutdown into a traceback.
            signal.signal(number, signal.SIG_IGN if stopped() else handler)
