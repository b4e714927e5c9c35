"""Times the commands that go through a whole data folder: `history --csv`, `report` and `teach --import`.

python benchmarks/bulk_commands.py --emissions 1000000 --classes 99

Each figure is a whole process, start-up included. The digest of its output shows whether a change kept the result.
A process inherits its parent's peak memory, so read that figure from a second run with `--keep`.
"""

import argparse
import hashlib
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path

import numpy as np
import store_query

from models.dsp.cutout import FFT_SAMPLES
from monitor.site import classes, exchange
from monitor.site.examples import Example


def export(folder: Path, count: int) -> None:
    """Each class has as many examples as it may, and each example is as long as it may be."""
    rng = np.random.default_rng(0)
    for number in range(count):
        noises = rng.standard_normal((classes.MOST_EXAMPLES, 2 * FFT_SAMPLES), np.float32).view(np.complex64)
        classes.teach(folder / "taught", {f"class {number}": [Example.of(each, 1e5, 5e4, 20) for each in noises]})
    exchange.export_classes(folder / "taught", folder / "classes.json")


def measure(title: str, *arguments: object) -> None:
    process = subprocess.Popen([sys.executable, "-m", "monitor", *map(str, arguments)], stdout=subprocess.PIPE)
    digest = hashlib.sha256()
    for line in process.stdout:
        digest.update(b"" if re.match(rb"  Made \d", line) else line)
    _, status, used = os.wait4(process.pid, 0)
    assert status == 0, title
    took_s, peak_mb = used.ru_utime + used.ru_stime, used.ru_maxrss / 1e3
    print(f"{title:<16} {took_s:5.1f} s of processor time, {peak_mb:4.0f} MB, output {digest.hexdigest()[:12]}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--emissions", type=int, default=1_000_000)
    parser.add_argument("--classes", type=int, default=99)
    parser.add_argument("--keep", type=Path, help="Make the inputs in this folder, or use those that it holds.")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        folder = options.keep or Path(scratch)
        if options.emissions:
            if not (folder / "history").exists():
                store_query.fill(folder / "history", options.emissions)
            measure("history --csv", "history", "--csv", "--data-dir", folder / "history")
            measure("report", "report", "--data-dir", folder / "history")
            measure("report --band", "report", "--band", "434.9M:434.905M", "--data-dir", folder / "history")
            measure("report --label", "report", "--label", "unknown-7", "--data-dir", folder / "history")
        if options.classes:
            if not (folder / "classes.json").exists():
                export(folder, options.classes)
            measure("teach --import", "teach", "--import", folder / "classes.json", "--data-dir", Path(scratch, "new"))


if __name__ == "__main__":
    main()
