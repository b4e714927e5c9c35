"""The desktop's handle on its engine process. Nothing here waits, except `close`."""

import contextlib
import os
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import msgspec
import zmq

from models.core.children import start_module
from monitor.schema import control
from monitor.schema.settings import Launch

_GRACE_S = 8.0


class EngineProcess:
    """
    Attributes:
        endpoint: Where to subscribe to its messages and frames. It starts nothing until someone has.
        dropped_requests: Those that did not fit the queue.
    """

    def __init__(self, launch: Launch) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="bandwatch-", ignore_cleanup_errors=True)
        self.folder = Path(self._folder.name)
        self.endpoint = control.messages_endpoint(self.folder)
        self.dropped_requests = 0
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PAIR)
        self._socket.hwm = control.QUEUE_LIMIT
        self._socket.bind(control.control_endpoint(self.folder))
        # Not as an argument, where any user could read the secrets in it. The folder is private.
        (self.folder / control.LAUNCH_FILE).write_bytes(msgspec.json.encode(launch))
        self._process = start_module("monitor.service.process", str(self.folder), str(os.getpid()))

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def send(self, request: control.Request) -> bool:
        """False if it was dropped, as it is until the engine's first event."""
        try:
            self._socket.send(control.encode(request), zmq.NOBLOCK)
        except zmq.Again:
            self.dropped_requests += 1
            return False
        return True

    def events(self) -> Iterator[control.Event]:
        while self._socket.poll(0):
            yield control.decode_event(self._socket.recv())

    def close(self, grace_s: float = _GRACE_S) -> None:
        """Asks it to end its run, and kills it after `grace_s`. A radio's capture process then ends by itself."""
        self._process.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            self._process.wait(grace_s)
        self._process.kill()
        self._process.wait()
        self._context.destroy(linger=0)
        self._folder.cleanup()
