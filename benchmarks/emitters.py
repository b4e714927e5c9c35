"""What emitters cost: assigning an emission among thousands that are known, saving them, and listing a long history.

python benchmarks/emitters.py --known 4500 --emissions 1000000
"""

import argparse
import tempfile
import time
from dataclasses import replace
from pathlib import Path

import numpy as np
import store_query
from bulk_commands import measure

from models.recognition import embedding
from monitor.site import Site
from monitor.site.database import FILE_NAME
from monitor.site.sighting import Sighting

_EVERY_S = 0.002


def transmitter(rng: np.random.Generator) -> Sighting:
    """On one of a thousand channels."""
    power_dbfs = rng.uniform(-60, -20)
    return Sighting(
        frequency_hz=400e6 + 25e3 * int(rng.integers(1000)),
        bandwidth_hz=10e3,
        is_tuned=True,
        power_dbfs=power_dbfs,
        snr_db=power_dbfs + 75,
        start_s=0.0,
        stop_s=rng.uniform(0.01, 0.3),
        is_whole=True,
        is_steady=False,
        is_hopping=False,
        is_harmful=False,
        label="fsk",
        vector=embedding.unit_rows(rng.standard_normal(embedding.shipped().size, np.float32)),
        trust=1.0,
        keying=None,
        protocol=None,
        parameters={},
    )


def assigning(folder: Path, count: int) -> None:
    rng, site, sent = np.random.default_rng(0), Site(folder), 0
    everyone = [transmitter(rng) for _ in range(count)]
    for title, rounds in (("a new emitter", 1), ("one heard a few times", 4), ("a regular", 3)):
        order = [everyone[place] for _ in range(rounds) for place in rng.permutation(count)]
        starts_s = (_EVERY_S * (sent + np.arange(len(order)))).tolist()
        order = [replace(each, start_s=at, stop_s=at + each.stop_s) for each, at in zip(order, starts_s, strict=True)]
        sent, before = sent + len(order), time.process_time()
        for each in order:
            site.emitters.assign(each)
        print(f"Assigning to {title}: {(time.process_time() - before) / len(order) * 1e6:.0f} µs")
    for title, work in (("Saving", site.sync), ("Opening", lambda: Site(folder))):
        before = time.process_time()
        work()
        print(f"{title} {len(site.emitters):,} emitters: {(time.process_time() - before) * 1e3:.0f} ms")
    print(f"The site takes {(folder / FILE_NAME).stat().st_size / 1e6:.1f} MB")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--known", type=int, default=4500)
    parser.add_argument("--emissions", type=int, default=1_000_000)
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        assigning(Path(scratch, "site"), options.known)
        if options.emissions:
            store_query.fill(Path(scratch, "history"), options.emissions)
            measure("emitters", "emitters", "--json", "--data-dir", Path(scratch, "history"))


if __name__ == "__main__":
    main()
