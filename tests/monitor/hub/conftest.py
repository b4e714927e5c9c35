import pytest

from benchmarks.hub_servers import Broker, Database
from tests.monitor.store.conftest import bandwatch, scene  # noqa: F401


@pytest.fixture
def broker(tmp_path):
    with Broker(tmp_path) as started:
        yield started


@pytest.fixture(scope="session")
def database():
    with Database("fsync=off") as started:
        yield started


@pytest.fixture(params=["sqlite", "postgresql"])
def database_url(request):
    return request.getfixturevalue("database").create() if request.param == "postgresql" else None
