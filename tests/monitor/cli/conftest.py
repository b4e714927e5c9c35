import sys

import pytest

from monitor.cli import main


@pytest.fixture
def bandwatch(monkeypatch, capsys, tmp_path):
    """Runs a command in this process, in an empty folder. Gives its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)

    def run(line):
        monkeypatch.setattr(sys, "argv", ["bandwatch", *line.split()])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code, *capsys.readouterr())

    return run
