"""Kills `bandwatch run` at random moments, and holds its data folder against what a subscriber had received.

    python benchmarks/store_kills.py --kills 50

Every run shares one folder. The scene raises an alert, and so saves a clip, several times a second. Each run is forked
from this process, which has loaded the recognisers' libraries, so that the kills land in the work and not in imports.
In every other run each commit is slowed, since a fast disk would hide a message that was sent before it was stored.
"""

import argparse
import hashlib
import json
import multiprocessing
import os
import sqlite3
import subprocess
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np
import zmq

import monitor.service.runner  # noqa: F401
from models.recognition.recognisers import load_recognisers
from monitor.cli import app
from monitor.formats.sigmf_out import write_recording
from monitor.store import writer

RATE_HZ, LENGTH_S, BURST_S = 250e3, 8.0, 0.08
SLOW_COMMIT_S = 0.1
CONFIG = "[storage]\nclips_mb = 40\n"


def write_scene(path: Path) -> Path:
    """Bursts of a tone in the GNSS band, each at a new frequency."""
    rng = np.random.default_rng(0)
    samples = 0.003 * rng.standard_normal(2 * round(LENGTH_S * RATE_HZ)).view(complex)
    count = round(BURST_S * RATE_HZ)
    starts_s = np.arange(0.2, LENGTH_S - 0.2, 0.2)
    for start_s, offset_hz in zip(starts_s, rng.permutation(np.linspace(-100e3, 100e3, len(starts_s))), strict=True):
        first = round(start_s * RATE_HZ)
        samples[first : first + count] += 0.1 * np.exp(2j * np.pi * offset_hz / RATE_HZ * np.arange(count))
    return write_recording(path, samples, RATE_HZ, 1575.42e6)


def sensor(arguments: list[str], is_slow: bool) -> None:
    insert = writer.insert_records
    if is_slow:
        writer.insert_records = lambda *rows: (time.sleep(SLOW_COMMIT_S), insert(*rows))
    os.dup2(os.open(os.devnull, os.O_WRONLY), 2)
    app(arguments)


def received_until_killed(work: Path, rng: np.random.Generator, trial: int) -> list[bytes]:
    """Of ten kills, one comes during start-up, and the rest as a message arrives, in a clip, or at any time."""
    endpoint = f"ipc://{work}/messages"
    arguments = ["run", f"{work}/scene.sigmf-meta", "--loop", "--speed", "100", "--quiet", "--wait-for-subscriber"]
    arguments += ["--publish", endpoint, "--data-dir", f"{work}/data", "--config", f"{work}/sensor.toml"]
    process = multiprocessing.get_context("fork").Process(target=sensor, args=(arguments, trial % 2 == 1))
    process.start()
    received = []
    with zmq.Context() as context, context.socket(zmq.SUB) as socket:
        socket.linger = 0
        socket.subscribe("emission")
        socket.subscribe("alert")
        socket.connect(endpoint)

        def take(timeout_s: float) -> bool:
            if not socket.poll(timeout_s * 1000):
                return False
            payload = socket.recv_multipart()[1]
            if json.loads(payload)["state"] in ("end", "raised", "cleared"):
                received.append(payload)
            return True

        try:
            if trial % 10 == 0:
                time.sleep(rng.uniform(0, 0.3))
            else:
                wanted = rng.integers(1, 40)
                while len(received) < wanted:
                    if not take(60):
                        raise SystemExit(f"The sensor fell silent. Its exit status is {process.exitcode}.")
                deadline = time.monotonic() + 10
                while trial % 3 == 1 and time.monotonic() < deadline and not any(work.glob("data/clips/*.part")):
                    time.sleep(0.0005)
                if trial % 3 == 2:
                    time.sleep(rng.uniform(0, 0.3))
        finally:
            process.kill()
            process.join()
        while take(0.1):
            pass
    return received


def broken_clips(folder: Path) -> list[Path]:
    """Metadata without all of its samples."""
    broken = []
    for meta in folder.glob("clips/*.sigmf-meta"):
        try:
            digest = hashlib.sha512(meta.with_suffix(".sigmf-data").read_bytes()).hexdigest()
            if digest != json.loads(meta.read_bytes())["global"]["core:sha512"]:
                broken.append(meta)
        except (OSError, ValueError):
            broken.append(meta)
    return broken


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=50)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    rng = np.random.default_rng(arguments.seed)
    load_recognisers("cpu")
    totals = dict.fromkeys(("kills", "opened", "received", "missing", "clips", "drafts_left", "broken_clips"), 0)
    with tempfile.TemporaryDirectory() as name:
        work, clips = Path(name), set()
        folder = work / "data"
        folder.mkdir()
        write_scene(work / "scene")
        (work / "sensor.toml").write_text(CONFIG)
        everything: list[bytes] = []
        for trial in range(arguments.kills):
            everything += received_until_killed(work, rng, trial)
            command = [sys.executable, "-m", "monitor", "history", "--data-dir", str(folder), "--json"]
            history = subprocess.run(command, capture_output=True, timeout=120)
            with closing(sqlite3.connect(folder / "history.sqlite")) as connection:
                is_sound = connection.execute("PRAGMA integrity_check").fetchall() == [("ok",)]
            clips |= set(folder.glob("clips/*.sigmf-meta"))
            totals["kills"] += 1
            totals["opened"] += history.returncode == 0 and is_sound
            totals["missing"] = max(totals["missing"], len(set(everything) - set(history.stdout.splitlines())))
            totals["drafts_left"] += any(folder.glob("clips/*.part"))
            totals["broken_clips"] += len(broken_clips(folder))
        totals |= {"received": len(everything), "clips": len(clips)}
    print(json.dumps(totals))
    sys.exit(totals["opened"] < totals["kills"] or totals["missing"] > 0 or totals["broken_clips"] > 0)


if __name__ == "__main__":
    main()
