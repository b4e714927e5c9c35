"""The measurements that need a process of their own: the peer's speed, and a run's memory."""

import os
import subprocess
import sys
from pathlib import Path

# Distributions install GNU Radio for their own Python, which a virtual environment does not see.
_PYTHONS = (sys.executable, "/usr/bin/python3")


def find_peer() -> str | None:
    """A Python that has GNU Radio."""
    for python in filter(os.path.exists, _PYTHONS):
        if subprocess.run([python, "-c", "import gnuradio.fft"], capture_output=True).returncode == 0:
            return python
    return None


def peer_seconds(python: str, path: Path) -> float:
    script = Path(__file__).with_name("flowgraph.py")
    done = subprocess.run([python, script, path], capture_output=True, text=True, check=True)
    return float(done.stdout.split()[-1])


def peak_memory_mb(path: Path, sample_rate_hz: float, device: str, models: Path | None) -> float:
    """Of `bandwatch run` on this recording, in real time. It stores in the recording's folder."""
    command = ["run", str(path), "--rate", str(sample_rate_hz), "--device", device, "--quiet"]
    command += ["--data-dir", str(path.parent / "data"), "--publish", "tcp://127.0.0.1:*"]
    command += ["--models", str(models)] if models else []
    # A child's peak starts from its parent's, so a small process goes between the two.
    between = (
        "import resource, subprocess, sys; "
        "subprocess.run(sys.argv[1:], check=True, input=b'', stdout=subprocess.DEVNULL); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run(
        [sys.executable, "-c", between, sys.executable, "-P", "-m", "monitor", *command],
        capture_output=True,
        check=True,
    )
    return int(done.stdout) * (1 if sys.platform == "darwin" else 1024) / 1e6
