"""The Python examples in the manual."""

import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / "docs" / page).read_text(), re.DOTALL)


def test_the_examples_run_in_order(tmp_path):
    (tmp_path / "recordings").symlink_to(ROOT / "recordings")
    (tmp_path / "sensor.toml").write_text(blocks("configuration.md", "toml")[0])
    program = "\n".join(blocks("python.md", "python"))
    done = subprocess.run([sys.executable, "-c", program], cwd=tmp_path, capture_output=True, text=True, timeout=120)
    assert done.returncode == 0, done.stderr
    for printed in (" ofdm\n", "['unknown']", "'unknown-1'", "['heater', 'sc']", "roof 0.99", "must be one vector"):
        assert printed in done.stdout


def test_the_examples_for_researchers_run_in_order(capsys):
    exec("\n".join(blocks("research.md", "python")), {})
    assert capsys.readouterr().out.startswith("fsk (8, ")


def test_the_example_of_measuring_gives_its_symbol_rate(capsys):
    exec("\n".join(blocks("protocols.md", "python")), {})
    assert "'symbol_rate_hz': 4800." in capsys.readouterr().out
