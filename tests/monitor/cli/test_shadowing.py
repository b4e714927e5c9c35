"""A user's own `models` or `gui`, found before ours."""

import os
import subprocess
import sys

import pytest

from tests.monitor.service.commands import PATIENCE_S, assert_refused


@pytest.fixture
def python(tmp_path, pytestconfig):
    """Runs Python in the user's folder."""

    def run(*arguments):
        environment = os.environ | {"PYTHONPATH": str(pytestconfig.rootpath)}
        options = {"capture_output": True, "text": True, "timeout": PATIENCE_S}
        return subprocess.run([sys.executable, *arguments], cwd=tmp_path, env=environment, **options)

    return run


@pytest.mark.parametrize("file", ["models.py", "models/__init__.py"])
def test_the_command_and_a_script_are_told_what_hides_models(python, tmp_path, file):
    (tmp_path / file).parent.mkdir(exist_ok=True)
    (tmp_path / file).write_text("raise SystemExit('it was run')")
    (tmp_path / "bandwatch").write_text("from monitor.cli import main")
    said = f"{tmp_path / file.removesuffix('/__init__.py')} hides bandwatch's own package `models`. Rename it"
    assert_refused(python("-m", "monitor", "--help"), said)
    assert_refused(python("bandwatch"), said)
    assert python("-c", "import monitor.feed").stderr.splitlines()[-1].startswith(f"ImportError: {said}")


def test_a_folder_of_trained_models_hides_nothing(python, tmp_path):
    (tmp_path / "models").mkdir()
    assert python("-m", "monitor", "--help").returncode == 0


def test_the_window_is_told_what_hides_gui(python, tmp_path):
    (tmp_path / "gui.py").touch()
    assert_refused(python("-m", "monitor", "gui"), "gui.py hides bandwatch's own package `gui`")
