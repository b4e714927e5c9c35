"""The systemd unit in docs/sensor.md."""

import configparser
import re
import shutil
import subprocess
from pathlib import Path

import pytest

UNIT = re.search(r"```ini\n(.*?)```", (Path(__file__).parents[3] / "docs" / "sensor.md").read_text(), re.S)[1]


def test_the_service_can_reach_a_checkout_in_its_users_home_and_write_a_private_data_folder():
    (unit := configparser.ConfigParser()).read_string(UNIT)
    service = unit["Service"]
    assert service["ExecStart"].startswith(f"/home/{service['User']}/") and service["ProtectHome"] == "read-only"
    assert f"--data-dir /var/lib/{service['StateDirectory']} " in service["ExecStart"]
    assert service["StateDirectoryMode"] == "0700"


@pytest.mark.skipif(not shutil.which("systemd-analyze"), reason="needs systemd-analyze")
def test_systemd_accepts_the_unit(tmp_path):
    (program := tmp_path / ".venv" / "bin" / "bandwatch").parent.mkdir(parents=True)
    program.touch(0o755)
    (path := tmp_path / "bandwatch.service").write_text(UNIT.replace("/home/pi/bandwatch", str(tmp_path)))
    done = subprocess.run(["systemd-analyze", "verify", path], capture_output=True, text=True, timeout=60)
    assert done.returncode == 0 and path.name not in done.stderr, done.stderr
