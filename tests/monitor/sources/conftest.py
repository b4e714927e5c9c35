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
    build("radio.cpp", folder / "libtestradio.so", "-lSoapySDR")
    return folder


class TestRadio:
    """The test's side of drivers/radio.cpp."""

    def __init__(self, folder):
        self.folder = folder
        self.source = f"soapy:driver=testradio,folder={folder}"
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
def rtlsdr_folder(tmp_path_factory):
    module = next(Path("/usr/lib").glob("*/SoapySDR/modules0.8/librtlsdrSupport.so"), None)
    if module is None:
        pytest.skip("needs soapysdr0.8-module-rtlsdr")
    folder = tmp_path_factory.mktemp("rtlsdr")
    (folder / "modules").mkdir()
    (folder / "modules" / module.name).symlink_to(module)
    build("librtlsdr.cpp", folder / "librtlsdr.so.0", "-O1")
    # Newer distributions number the library 2.
    (folder / "librtlsdr.so.2").symlink_to("librtlsdr.so.0")
    return folder


@pytest.fixture
def unplugged(no_system_drivers, rtlsdr_folder, monkeypatch, tmp_path):
    """Loads the real RTL-SDR module over the stand-in library. Creating the returned file unplugs the dongle."""
    monkeypatch.setenv("SOAPY_SDR_PLUGIN_PATH", str(rtlsdr_folder / "modules"))
    monkeypatch.setenv("LD_LIBRARY_PATH", str(rtlsdr_folder))
    monkeypatch.setenv("STAND_IN_UNPLUGGED", str(tmp_path / "unplugged"))
    return tmp_path / "unplugged"
