import sys

import pytest

from monitor.cli import main
from tests.monitor.store import sensors


@pytest.fixture(scope="session")
def scene(tmp_path_factory):
    return sensors.write_scene(tmp_path_factory.mktemp("scene") / "tone")


@pytest.fixture
def bandwatch(monkeypatch, capsys):
    """Runs a command in this process. Gives its exit status, output and errors."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["bandwatch", *map(str, arguments)])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code, *capsys.readouterr())

    return run
