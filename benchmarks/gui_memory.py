"""The memory of `bandwatch gui demo` and of its engine, minute by minute.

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


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--minutes", type=int, default=30)
    minutes = parser.parse_args().minutes
    sizes_mb: dict[str, list[float]] = {"window": [], "engine": []}
    with tempfile.TemporaryDirectory() as settings:
        command = [sys.executable, "-m", "monitor", "gui", "demo"]
        process = subprocess.Popen(command, env=os.environ | {"XDG_CONFIG_HOME": settings})
        try:
            for minute in range(1, minutes + 1):
                time.sleep(60)
                window = psutil.Process(process.pid)
                for sizes, each in zip(sizes_mb.values(), (window, *window.children()), strict=True):
                    sizes.append(each.memory_info().rss / 1e6)
                print(minute, *(f"{name} {sizes[-1]:.0f} MB" for name, sizes in sizes_mb.items()), flush=True)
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
