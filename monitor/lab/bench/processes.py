"""The measurements that need a process of their own: the peer's speed, the start, and a run's memory and shedding."""

import os
import subprocess
import sys
import time
from pathlib import Path
from statistics import median
from typing import Any

import numpy as np
import zmq

from monitor.lab.bench.scene import Scene
from monitor.schema.messages import SHEDDINGS, Emission, Status, decode

# Distributions install GNU Radio for their own Python, which a virtual environment does not see.
_PYTHONS = (sys.executable, "/usr/bin/python3")
_BANDWATCH = (sys.executable, "-P", "-m", "monitor")
_PIECES_PER_S, _START_MS = 100, 120_000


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


def _command(name: str, source: str, sample_rate_hz: float, device: str, models: Path | None) -> list[str]:
    chosen = ["--models", str(models)] if models else []
    return [*_BANDWATCH, name, source, "--rate", str(sample_rate_hz), "--device", device, *chosen]


def _storing(folder: Path) -> list[str]:
    return ["--data-dir", str(folder), "--publish", "tcp://127.0.0.1:*"]


def start(path: Path, sample_rate_hz: float, device: str, models: Path | None, runs: int) -> dict[str, float]:
    """The whole of `bandwatch analyze` on a short file, against a Python that only imports torch."""
    commands = _command("analyze", str(path), sample_rate_hz, device, models), [sys.executable, "-c", "import torch"]
    seconds: tuple[list[float], list[float]] = [], []
    for _ in range(runs + 1):
        for command, taken in zip(commands, seconds, strict=True):
            began = time.perf_counter()
            subprocess.run(command, check=True, capture_output=True)
            taken.append(time.perf_counter() - began)
    ours, theirs = (median(each[1:]) for each in seconds)
    return {"seconds": round(ours, 2), "times_importing_torch": round(ours / theirs, 2)}


def live_run(scene: Scene, seconds: int, device: str, models: Path | None, folder: Path) -> dict[str, Any]:
    """`bandwatch run`, storing, on a ZeroMQ stream that keeps time and so cannot wait, as a radio cannot."""
    pieces = np.array_split(scene.second, _PIECES_PER_S)
    with zmq.Context() as context, context.socket(zmq.XPUB) as radio, (folder / "live.jsonl").open("w+b") as told:
        radio.linger = 0
        source = f"zmq://127.0.0.1:{radio.bind_to_random_port('tcp://127.0.0.1')}"
        command = _command("run", source, scene.sample_rate_hz, device, models)
        command += ["--format", "cs16", "--center", "2437M", "--json", *_storing(folder / "live")]
        with subprocess.Popen(command, stdout=told, stderr=subprocess.DEVNULL) as sensor:
            try:
                if not radio.poll(_START_MS):
                    raise RuntimeError("the sensor did not connect")
                began = time.perf_counter()
                for index in range(seconds * _PIECES_PER_S):
                    time.sleep(max(0.0, began + (index + 1) / _PIECES_PER_S - time.perf_counter()))
                    radio.send(pieces[index % _PIECES_PER_S].data, copy=False)
            finally:
                sensor.terminate()
        told.seek(0)
        messages = [decode(line) for line in told]
    statuses = [each for each in messages if isinstance(each, Status)]
    return {
        "seconds": round(statuses[-1].samples / scene.sample_rate_hz, 1),
        "emissions": sum(isinstance(each, Emission) and each.state == "end" for each in messages),
        "shedding": max((each.shedding for each in statuses), key=SHEDDINGS.index),
        "dropped_samples": statuses[-1].dropped_samples,
    }


def peak_memory_mb(path: Path, sample_rate_hz: float, device: str, models: Path | None) -> float:
    """Of `bandwatch run` on this recording, in real time. It stores in the recording's folder."""
    command = [*_command("run", str(path), sample_rate_hz, device, models), *_storing(path.parent / "data"), "--quiet"]
    # A child's peak starts from its parent's, so a small process goes between the two.
    between = (
        "import resource, subprocess, sys; "
        "subprocess.run(sys.argv[1:], check=True, input=b'', stdout=subprocess.DEVNULL); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    done = subprocess.run(
        [sys.executable, "-c", between, *command],
        capture_output=True,
        check=True,
    )
    return int(done.stdout) * (1 if sys.platform == "darwin" else 1024) / 1e6
