import os
from pathlib import Path

import pytest

# Test processes share the cores, and threads that wait for one another would spin.
os.environ.setdefault("OMP_NUM_THREADS", "1")


@pytest.fixture(scope="session")
def recognisers():
    from models.recognisers import load_recognisers

    return load_recognisers("cpu")


@pytest.fixture(scope="session")
def field_dir():
    if not (folder := os.environ.get("BANDWATCH_FIELD_DIR")):
        pytest.skip("BANDWATCH_FIELD_DIR does not name a folder of real recordings")
    return Path(folder)
