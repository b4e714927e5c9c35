"""Start and stop the capture process."""

import contextlib
import signal
import socket
import subprocess

import msgspec

from models.core.children import start_module
from monitor.capture.protocol import Event, Link, Request

# How long the process may take to close its radio. It keeps to this by itself if its parent has died.
CLOSE_S = 1.5


class CaptureProcess:
    """A fresh interpreter, so it inherits no threads and imports no torch. It ends when `link` closes."""

    def __init__(self, request: Request, shared_descriptors: tuple[int, ...] = ()) -> None:
        ours, theirs = socket.socketpair()
        with theirs:
            self._process = start_module(
                "monitor.capture.child",
                str(theirs.fileno()),
                stdin=subprocess.DEVNULL,
                # Drivers print, and standard output is for results.
                stdout=2,
                pass_fds=(theirs.fileno(), *shared_descriptors),
            )
        self.link: Link[Event] = Link(ours, msgspec.json.Decoder(Event))
        self.link.send(request)

    def stop(self) -> None:
        self.link.close()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(CLOSE_S)
        self._process.kill()
        # A process stuck in a USB call can outlive even that for a while.
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(CLOSE_S)

    def cause_of_death(self) -> str:
        """Why the process closed its link unasked."""
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(0.5)
        code = self._process.returncode
        if code is not None and code < 0:
            return f"the driver crashed ({signal.strsignal(-code)})"
        return f"the reader ended with status {code}"
