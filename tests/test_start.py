"""What `./start` asks pip for, over stand-in commands and an index on loopback."""

import os
import re
import subprocess
import sys
import threading
import tomllib
from functools import partial
from http.server import HTTPServer, SimpleHTTPRequestHandler

import pytest

# Stands in for python3 and, as a copy, for the environment's python. Only `-c` reaches the real one.
PYTHON = """
case "$1 $2" in
    "-m venv") mkdir -p "$3/bin" && cp "$0" "$3/bin/python" ;;
    "-m pip") echo "${*:6}" >>"$PIP_CALLS"; [[ $* != *--index-url* || -z $CPU_BUILD_FAILS ]] ;;
    -c*) exec "$REAL_PYTHON" "$@" ;;
esac
"""


@pytest.fixture
def index(tmp_path):
    (tmp_path / "served/cpu/torch").mkdir(parents=True)
    with HTTPServer(("127.0.0.1", 0), partial(SimpleHTTPRequestHandler, directory=tmp_path / "served")) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield f"http://127.0.0.1:{server.server_port}/cpu"
        server.shutdown()


@pytest.fixture
def start(tmp_path, pytestconfig):
    """Gives the finished process, and the arguments of each `pip install` after its constraints."""

    def run(index, command="setup", has_gpu=False, **more):
        (tools := tmp_path / "tools").mkdir(exist_ok=True)
        for name, body in {"python3": PYTHON, "dpkg": "true", "nvidia-smi": f"exit {0 if has_gpu else 9}"}.items():
            (tools / name).write_text(f"#!/usr/bin/env bash\n{body}\n")
            (tools / name).chmod(0o755)
        (calls := tmp_path / "calls").write_text("")
        environment = {
            "PATH": f"{tools}:{os.environ['PATH']}",
            "BANDWATCH_VENV": str(tmp_path / "venv"),
            "BANDWATCH_TORCH_INDEX": index,
            "REAL_PYTHON": sys.executable,
            "PIP_CALLS": str(calls),
        }
        script = pytestconfig.rootpath / "start"
        done = subprocess.run([script, command], env=environment | more, capture_output=True, text=True, timeout=90)
        return done, calls.read_text().splitlines()

    return run


def test_with_no_gpu_the_cpu_build_comes_first_with_progress_and_once(start, index, tmp_path, pytestconfig):
    done, (torch, rest) = start(index)
    assert (done.returncode, torch) == (0, f"--no-deps --index-url {index} torch")
    assert rest.startswith("--editable") and "--quiet" not in rest
    assert (tmp_path / "venv/constraints.txt").read_text() == (pytestconfig.rootpath / "constraints.txt").read_text()
    assert start(index)[1] == []


@pytest.mark.parametrize("has_gpu", [True, False])
def test_a_gpu_or_an_empty_index_takes_the_usual_build(start, index, has_gpu):
    done, (only,) = start(index if has_gpu else "", has_gpu=has_gpu)
    assert done.returncode == 0 and only.startswith("--editable")


def test_an_index_that_cannot_be_reached_is_passed_over_with_a_warning(start, index):
    done, (only,) = start(f"{index}/gone")
    assert done.returncode == 0 and only.startswith("--editable")
    assert "Cannot reach" in done.stderr and "3 GB of CUDA" in done.stderr


def test_a_failed_cpu_build_does_not_turn_into_cuda(start, index):
    done, calls = start(index, CPU_BUILD_FAILS="yes")
    assert (done.returncode, len(calls)) == (1, 1)
    assert "BANDWATCH_TORCH_INDEX=" in done.stderr


def test_lowest_pins_every_dependency_at_its_lower_bound(start, tmp_path, pytestconfig):
    assert start("", "lowest")[0].returncode == 0
    project = tomllib.loads((pytestconfig.rootpath / "pyproject.toml").read_text())["project"]
    pins = set((tmp_path / "venv/constraints.txt").read_text().split())
    assert {re.sub(r"(\[.*])?>=", "==", each) for each in project["dependencies"]} <= pins
