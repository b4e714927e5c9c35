"""A process that works out the long features of cut-outs while this one runs HAFRNet.

A thread gains nothing, since features are many short calls that each take Python's lock. The results are the same with
and without the process, so it may come late or die.
"""

import atexit
import logging
import pickle
import select
import subprocess
import sys
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

import numpy as np

from models.core.arrays import IQ, Array
from models.core.children import start_module
from models.dsp.cutout import FFT_SAMPLES
from models.recognition import features

Long = list[tuple[Array, Array]]

logger = logging.getLogger(__name__)


class _Helper:
    """It ends when its input does, so also when this process is killed."""

    def __init__(self) -> None:
        self.process = start_module(
            __name__, stdin=subprocess.PIPE, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, pipesize=1 << 20
        )
        assert self.process.stdin and self.process.stdout
        self._input, self._output = self.process.stdin, self.process.stdout
        self._owed, self._has_ended = 1, False
        atexit.register(self._close)

    def is_idle(self) -> bool:
        """It answers once when it has started. That answer is dropped here, as is one that nobody waited for."""
        if self._owed and not self._has_ended and select.select([self._output], [], [], 0)[0]:
            self.receive()
        return not (self._owed or self._has_ended)

    def send(self, cuts: list[IQ]) -> None:
        with self._exchange():
            pickle.dump([cut[:FFT_SAMPLES] for cut in cuts], self._input, pickle.HIGHEST_PROTOCOL)
            self._input.flush()
            self._owed = 1

    def receive(self) -> Long | None:
        if self._owed and not self._has_ended:
            with self._exchange():
                self._owed = 0
                return pickle.load(self._output)
        return None

    @contextmanager
    def _exchange(self) -> Iterator[None]:
        """Half a message cannot be made good, whatever cut it short."""
        self._has_ended = True
        try:
            yield
            self._has_ended = False
        except (OSError, EOFError, pickle.UnpicklingError):
            logger.warning("The helper process has ended. Results stay the same, and come a little slower.")
        finally:
            if self._has_ended:
                self._close()

    def _close(self) -> None:
        with suppress(OSError), self.process:
            self.process.kill()
        self.process.wait()


_helper: _Helper | None = None
_in_use = threading.Lock()


def start() -> None:
    """Once for this process, without waiting."""
    global _helper
    with _in_use, suppress(OSError):
        _helper = _helper or _Helper()


@contextmanager
def long_features(cuts: list[IQ]) -> Iterator[Callable[[], Long]]:
    """Gives a function that waits for them, or works them out if no helper does."""

    def here() -> Long:
        return [features.long_features(cut) for cut in cuts]

    with _in_use:
        helper = _helper if _helper and _helper.is_idle() else None
        if helper:
            helper.send(cuts)
        yield lambda: (helper and helper.receive()) or here()


def _serve() -> None:
    cuts = [np.ones(FFT_SAMPLES, np.complex64)]
    with suppress(EOFError):
        while True:
            pickle.dump([features.long_features(cut) for cut in cuts], sys.stdout.buffer)
            sys.stdout.buffer.flush()
            cuts = pickle.load(sys.stdin.buffer)


if __name__ == "__main__":
    _serve()
