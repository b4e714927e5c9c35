"""The memory of `bandwatch gui demo` and of its engine, and whether they keep real time, minute by minute.

    xvfb-run -a -s "-screen 0 1920x1080x24" python benchmarks/gui_memory.py

The waterfall's history fills in the first minutes. Exits 1 if either process then grows by more than a twentieth, from
the middle third of the run to the last.
"""

import argparse
import os
import statistics
import subprocess
import sys
import tempfile
import time

import psutil

from monitor.schema.messages import Status
from monitor.transport.subscriber import Received, Subscriber


def next_status(subscriber: Subscriber) -> Status:
    while isinstance(received := subscriber.receive(120), Received):
        if isinstance(received.message, Status):
            return received.message
    raise SystemExit("The engine has gone silent.")


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=int, default=30)
    minutes = parser.parse_args().minutes
    sizes_mb: dict[str, list[float]] = {"window": [], "engine": []}
    with tempfile.TemporaryDirectory() as folder, Subscriber([f"ipc://{folder}/out"]) as subscriber:
        command = [sys.executable, "-m", "monitor", "gui", "demo", "--publish", f"ipc://{folder}/out"]
        process = subprocess.Popen(command, env=os.environ | {"XDG_CONFIG_HOME": folder})
        try:
            window = psutil.Process(process.pid)
            status, began = next_status(subscriber), time.monotonic()
            for minute in range(1, minutes + 1):
                before_s = status.stream_s
                while time.monotonic() < began + 60 * minute:
                    status = next_status(subscriber)
                report = f"minute {minute}: {status.stream_s - before_s:.0f} s played, {status.dropped_samples} dropped"
                for (name, sizes), each in zip(sizes_mb.items(), (window, *window.children()), strict=True):
                    sizes.append(each.memory_info().rss / 1e6)
                    report += f"; {name} {sizes[-1]:.0f} MB, {sum(each.cpu_times()[:2]):.0f} s of CPU so far"
                print(report, flush=True)
        finally:
            process.terminate()
            process.wait()
    third, ratios = max(minutes // 3, 1), []
    for name, sizes in sizes_mb.items():
        ratios.append(statistics.median(sizes[-third:]) / statistics.median(sizes[-2 * third : -third] or sizes))
        print(f"{name}: last third / middle third = {ratios[-1]:.3f}")
    return int(max(ratios) > 1.05)


if __name__ == "__main__":
    sys.exit(main())
