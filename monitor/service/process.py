"""The desktop's engine process: `python -m monitor.service.process FOLDER PARENT_PID`."""

import math
import os
import shutil
import sys
import time
from collections.abc import Callable
from contextlib import ExitStack
from pathlib import Path

import msgspec
import zmq

from models.core.errors import ModelError
from monitor.core.errors import InputError
from monitor.core.signals import stop_requests
from monitor.schema import control
from monitor.schema.settings import Launch
from monitor.service.host import Host
from monitor.service.loading import load_for_service
from monitor.service.sensor import Sensor

_PULSE_S = 0.25


class _Channel:
    def __init__(self, folder: Path) -> None:
        self.dropped = 0
        self._context = zmq.Context()
        self._socket = self._context.socket(zmq.PAIR)
        self._socket.hwm = control.QUEUE_LIMIT
        self._socket.connect(control.control_endpoint(folder))

    def send(self, event: control.Event) -> None:
        try:
            self._socket.send(control.encode(event), zmq.NOBLOCK)
        except zmq.Again:
            self.dropped += 1

    def receive(self, timeout_s: float) -> list[control.Request]:
        """All that wait, less any Open that a later one makes pointless."""
        requests: list[control.Request] = []
        while self._socket.poll(0 if requests else math.ceil(timeout_s * 1000)):
            request = control.decode_request(self._socket.recv())
            if isinstance(request, control.Open):
                requests = [earlier for earlier in requests if not isinstance(earlier, control.Open)]
            requests.append(request)
        return requests

    def close(self) -> None:
        self._context.destroy(linger=500)


def _serve(folder: Path, launch: Launch, channel: _Channel, orphaned: Callable[[], bool]) -> None:
    # Until the handlers below are in place SIGTERM simply kills, so closing the window need not wait for torch.
    recognisers = load_for_service(launch.device, launch.models)
    with ExitStack() as stack:
        stopped = stack.enter_context(stop_requests())
        sensor = stack.enter_context(Sensor(launch, [control.messages_endpoint(folder)], recognisers))
        host = Host(sensor, channel.send)
        stack.callback(host.close)
        sensor.publisher.wait_for_subscriber(lambda: stopped() or orphaned())
        pulsed_at = 0.0
        while not (stopped() or orphaned()):
            if time.monotonic() - pulsed_at >= _PULSE_S:
                pulsed_at = time.monotonic()
                channel.send(host.pulse(channel.dropped))
            for request in channel.receive(host.step()):
                host.handle(request)


def main(folder_name: str, parent_pid: str) -> int:
    folder = Path(folder_name)
    launch_json = (folder / control.LAUNCH_FILE).read_bytes()
    (folder / control.LAUNCH_FILE).unlink()
    channel = _Channel(folder)

    def orphaned() -> bool:
        return os.getppid() != int(parent_pid)

    try:
        _serve(folder, msgspec.json.decode(launch_json, type=Launch), channel, orphaned)
    except (InputError, ModelError) as error:
        channel.send(control.Failed(str(error)))
        return 2
    finally:
        channel.close()
        if orphaned():
            shutil.rmtree(folder, ignore_errors=True)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))
