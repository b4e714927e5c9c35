"""A broker, a database and hubs for the hub's benchmarks and tests, each on a free loopback port.

They need Debian's `mosquitto` and `postgresql`, and leave the system's own servers alone.
"""

import json
import os
import shutil
import signal
import socket
import subprocess
import sys
import tempfile
import time
import urllib.request
import uuid
from pathlib import Path

import psycopg

PATIENCE_S = 120


def free_port() -> int:
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def wait_for(condition, what="the condition"):
    deadline = time.monotonic() + PATIENCE_S
    while not (found := condition()):
        assert time.monotonic() < deadline, f"Waited in vain for {what() if callable(what) else what}"
        time.sleep(0.05)
    return found


def is_listening(port: int) -> bool:
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Process:
    """A program that can be killed and started again. What it prints goes to `log`."""

    def __init__(self, command, log: Path, port: int | None = None, **options) -> None:
        self.command, self.log, self.port, self._options = list(map(str, command)), log, port, options
        self.process: subprocess.Popen | None = None

    def start(self, wait: bool = True):
        with self.log.open("a") as log:
            self.process = subprocess.Popen(self.command, stdout=log, stderr=log, **self._options)
        if wait and self.port:
            wait_for(lambda: self.process.poll() is not None or is_listening(self.port), self.log.read_text)
            assert self.process.poll() is None, self.log.read_text()
        return self

    def kill(self, number: int = signal.SIGKILL) -> int | None:
        if self.process is None:
            return None
        self.process.send_signal(number)
        return self.process.wait(PATIENCE_S)

    def __enter__(self):
        return self.start()

    def __exit__(self, *exception: object) -> None:
        self.kill()


class Broker(Process):
    """It keeps nothing on disk, so a kill loses all that it holds."""

    def __init__(self, folder: Path, settings: str = "allow_anonymous true") -> None:
        port = free_port()
        # Started by root, it would change to a user who cannot read the folder.
        (folder / "mosquitto.conf").write_text(f"listener {port} 127.0.0.1\nuser root\n{settings}\n")
        program = shutil.which("mosquitto", path=f"{os.environ['PATH']}:/usr/sbin")
        assert program, "Install Debian's mosquitto."
        super().__init__([program, "-c", folder / "mosquitto.conf"], folder / "mosquitto.log", port)
        self.url = f"mqtt://127.0.0.1:{port}"


class Database(Process):
    def __init__(self, *settings: str) -> None:
        programs = sorted(Path("/usr/lib/postgresql").glob("*/bin"))
        assert programs, "Install Debian's postgresql."
        self._folder = tempfile.TemporaryDirectory(prefix="bandwatch-postgres-")
        folder, port = Path(self._folder.name), free_port()
        # The server refuses to run as root.
        options = {"cwd": folder} | ({"user": "postgres"} if os.geteuid() == 0 else {})
        if "user" in options:
            shutil.chown(folder, "postgres")
        first = [programs[-1] / "initdb", "--no-sync", "--auth=trust", "-U", "hub", "-E", "UTF8", "--locale=C", "data"]
        subprocess.run(first, check=True, capture_output=True, **options)
        settings = (f"port={port}", "listen_addresses=127.0.0.1", "unix_socket_directories=", *settings)
        command = [programs[-1] / "postgres", "-D", "data", *(f"--{each}" for each in settings)]
        super().__init__(command, folder / "log", port, **options)

    def start(self, wait: bool = True):
        super().start()
        wait_for(self._answers, self.log.read_text)
        return self

    def create(self) -> str:
        """A new, empty database's URL."""
        name = f"hub_{uuid.uuid4().hex}"
        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(f"CREATE DATABASE {name}")
        return self._url(name)

    def kill(self, number: int = signal.SIGQUIT) -> int | None:
        """SIGQUIT stops all of its processes at once, as a crash does."""
        return super().kill(number)

    def __exit__(self, *exception: object) -> None:
        self.kill()
        self._folder.cleanup()

    def _url(self, name: str) -> str:
        return f"postgresql://hub@127.0.0.1:{self.port}/{name}"

    def _answers(self) -> bool:
        try:
            psycopg.connect(self._url("postgres")).close()
        except psycopg.OperationalError:
            return False
        return True


class HubProcess(Process):
    def __init__(self, folder: Path, *arguments: object) -> None:
        port = free_port()
        super().__init__(
            [sys.executable, "-m", "monitor", "hub", *arguments, "--port", port], folder / f"hub-{port}.log", port
        )
        self.url = f"http://127.0.0.1:{port}/"

    def get(self, name: str):
        return get_json(f"{self.url}api/{name}")


def get_json(url: str, headers: dict[str, str] | None = None):
    opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))
    with opener.open(urllib.request.Request(url, headers=headers or {}), timeout=PATIENCE_S) as answer:
        return json.load(answer)
