import functools
import shutil
import subprocess
from pathlib import Path

import pytest

from tests.monitor.sources.signals import tone

DRIVERS = Path(__file__).parent / "drivers"


def build(source, output, *flags):
    if shutil.which("g++") is None or not Path("/usr/include/SoapySDR").is_dir():
        pytest.skip("needs g++ and libsoapysdr-dev")
    subprocess.run(["g++", "-shared", "-fPIC", DRIVERS / source, "-o", output, *flags], check=True)


@pytest.fixture(autouse=True)
def no_system_drivers(monkeypatch, tmp_path):
    """Hide the installed SoapySDR modules: some search the network, and any might open a real radio."""
    monkeypatch.setenv("SOAPY_SDR_ROOT", str(tmp_path / "no-drivers"))
    monkeypatch.delenv("SOAPY_SDR_PLUGIN_PATH", raising=False)


@pytest.fixture(scope="session")
def module_folder(tmp_path_factory):
    folder = tmp_path_factory.mktemp("modules")
    build("radio.cpp", folder / "libtestradio.so", "-O1", "-fcx-limited-range", "-lSoapySDR")
    return folder


class Hardware:
    def __init__(self, source, folder):
        self.source, self.folder = source, folder

    def holds(self, *names):
        """The latest value that it took under each name."""
        state = dict(line.split("=") for line in (self.folder / "state").read_text().splitlines())
        return tuple(int(state[name]) for name in names)


class TestRadio(Hardware):
    """The test's side of drivers/radio.cpp."""

    def __init__(self, folder):
        super().__init__(f"soapy:driver=testradio,folder={folder}", folder)
        self.transmit(tone(25_000))

    def transmit(self, samples):
        samples.tofile(self.folder / "air.cf32")

    def fault(self, word):
        (self.folder / "next").write_text(word)
        (self.folder / "next").replace(self.folder / "fault")

    @property
    def calls(self):
        return (self.folder / "calls").read_text().splitlines()


@pytest.fixture
def radio(no_system_drivers, module_folder, monkeypatch, tmp_path):
    monkeypatch.setenv("SOAPY_SDR_PLUGIN_PATH", str(module_folder))
    return TestRadio(tmp_path)


@pytest.fixture(scope="session")
def stand_in_folder(tmp_path_factory):
    """Gives a driver's folder, which holds its stand-in library and a link to the distribution's module."""

    @functools.cache
    def prepare(driver):
        modules = Path("/usr/lib").glob("*/SoapySDR/modules0.8/*")
        module = next((path for path in modules if path.name.lower() == f"lib{driver}support.so"), None)
        if module is None:
            pytest.skip(f"needs soapysdr0.8-module-{driver}")
        folder = tmp_path_factory.mktemp(driver)
        (folder / "modules").mkdir()
        (folder / "modules" / module.name).symlink_to(module)
        build(f"lib{driver}.cpp", folder / f"lib{driver}.so.0", "-O1", "-fcx-limited-range", "-pthread")
        # Newer distributions number librtlsdr 2.
        (folder / f"lib{driver}.so.2").symlink_to(f"lib{driver}.so.0")
        return folder

    return prepare


@pytest.fixture
def plug_in(no_system_drivers, stand_in_folder, monkeypatch, tmp_path):
    """Loads a real SoapySDR module over a stand-in for the maker's library."""

    def plug(driver):
        folder = stand_in_folder(driver)
        monkeypatch.setenv("SOAPY_SDR_PLUGIN_PATH", str(folder / "modules"))
        monkeypatch.setenv("LD_LIBRARY_PATH", str(folder))
        monkeypatch.setenv("STAND_IN_FOLDER", str(tmp_path))
        return Hardware(f"soapy:driver={driver}", tmp_path)

    return plug
