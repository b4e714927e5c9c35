import sys

import pytest

from monitor.cli import main


@pytest.fixture
def bandwatch(monkeypatch, capsys, tmp_path, recognisers):
    """Runs a command on the data folder `data`. Gives its exit status, output and errors."""
    monkeypatch.chdir(tmp_path)
    for module in ("models.recognition.recognisers", "monitor.offline"):
        monkeypatch.setattr(f"{module}.load_recognisers", lambda *arguments: recognisers)

    def run(*words, data="data"):
        monkeypatch.setattr(sys, "argv", ["bandwatch", *words, *(["--data-dir", data] if data else [])])
        with pytest.raises(SystemExit) as stop:
            main()
        return (stop.value.code, *capsys.readouterr())

    return run
