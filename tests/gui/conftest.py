import os

import pytest

os.environ["QT_QPA_PLATFORM"] = "offscreen"


@pytest.fixture(autouse=True)
def own_settings(monkeypatch, tmp_path):
    """Also hides the installed SoapySDR modules: some search the network, and any might open a real radio."""
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "config"))
    monkeypatch.setenv("SOAPY_SDR_ROOT", str(tmp_path / "no-drivers"))
