import os
import tempfile
from pathlib import Path

import pytest

# Test processes share the cores, and threads that wait for one another would spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")
# Set here for fixtures that outlive a test, and again for each test. None may touch the user's own data folder.
_data_home = tempfile.TemporaryDirectory(prefix="test-data-home-")
os.environ["XDG_DATA_HOME"] = _data_home.name


def pytest_unconfigure():
    _data_home.cleanup()


@pytest.fixture(autouse=True)
def own_data_home(monkeypatch):
    monkeypatch.setenv("XDG_DATA_HOME", tempfile.mkdtemp(dir=_data_home.name))


@pytest.fixture(scope="session")
def recognisers():
    from models.recognition.recognisers import load_recognisers

    return load_recognisers("cpu")


@pytest.fixture(scope="session")
def field_dir():
    if not (folder := os.environ.get("BANDWATCH_FIELD_DIR")):
        pytest.skip("BANDWATCH_FIELD_DIR does not name a folder of real recordings")
    return Path(folder)
