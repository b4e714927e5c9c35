"""What keeping evidence costs: clips and portraits in `run`, and the window's memory of the last ten seconds.

    python benchmarks/evidence_cost.py --rate 20M

Each `run` is a whole process, which reads the scene from a pipe into the same ring that a radio fills.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy as np

from monitor.core.stream import Block, StreamInfo
from monitor.core.units import parse_hz
from monitor.lab.bench.scene import make_scene
from monitor.service.evidence import Saver, lookback

SECONDS = 20
CONFIGURATIONS = {
    "no clips or portraits": "[storage]\nclips_mb = 0\nhistory_mb = 50",
    "a rule that saves clips": "[[rule]]\nmin_duration_s = 2",
}


def run(folder: Path, rate_hz: float, configuration: str) -> tuple[float, float]:
    """Seconds of processor time, and the peak memory in MB."""
    data = Path(tempfile.mkdtemp(dir=folder))
    (data / "sensor.toml").write_text(configuration)
    command = [sys.executable, "-m", "monitor", "run", "-", "--format", "cs16", "--rate", str(rate_hz), "--quiet"]
    command += [
        "--speed",
        "100",
        "--publish",
        "tcp://127.0.0.1:*",
        "--data-dir",
        data,
        "--config",
        data / "sensor.toml",
    ]
    with subprocess.Popen(["cat", *[folder / "second"] * SECONDS], stdout=subprocess.PIPE) as source:
        process = subprocess.Popen(command, stdin=source.stdout, stderr=subprocess.DEVNULL)
        _, status, used = os.wait4(process.pid, 0)
    assert status == 0
    return used.ru_utime + used.ru_stime, used.ru_maxrss * 1024 / 1e6


def look_back(folder: Path, rate_hz: float) -> None:
    """As from a HackRF."""
    codes = np.fromfile(folder / "second", np.int16, 1 << 19) >> 8
    samples, saver = (codes / np.float32(128)).view(np.complex64), Saver("", StreamInfo("", "cs8", rate_hz), None)
    lookback.compile_now()
    began = time.process_time()
    for first in range(0, int(SECONDS * rate_hz), len(samples)):
        saver.add(Block(samples, rate_hz, first / rate_hz))
    kept = time.process_time()
    said = saver.recent(folder / "last")().message.partition(",")[0]
    print(f"Keeping 8-bit samples takes {(kept - began) / SECONDS:.1%} of a core.", end=" ")
    print(f"{said} in {time.process_time() - kept:.1f} s of processor time.")


def write_second(path: Path, rate_hz: float) -> None:
    make_scene(np.random.default_rng(0), rate_hz, 8).write(path, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rate", type=parse_hz, default=20e6)
    rate_hz = parser.parse_args().rate
    with tempfile.TemporaryDirectory() as folder:
        # A process inherits its parent's peak memory, so another one makes the scene.
        with ProcessPoolExecutor(1) as pool:
            pool.submit(write_second, Path(folder, "second"), rate_hz).result()
        costs = {name: run(Path(folder), rate_hz, text) for name, text in CONFIGURATIONS.items()}
        least_s = next(iter(costs.values()))[0]
        for name, (took_s, peak_mb) in costs.items():
            print(
                f"run with {name:<24} {took_s:4.1f} s of processor time, {took_s / least_s:.2f} times; {peak_mb:.0f} MB"
            )
        look_back(Path(folder), rate_hz)


if __name__ == "__main__":
    main()
