"""Stores a million emissions through the sensor's own writer, and times the history's filters and its quota on them.

python benchmarks/store_query.py --emissions 1000000
"""

import argparse
import sqlite3
import sys
import tempfile
import time
from contextlib import closing
from pathlib import Path

import numpy as np

from monitor.schema.messages import Alert, Emission, Jamming, Waveform
from monitor.store import History, Query, database, records, trimming
from monitor.store.filters import make_query
from monitor.store.writer import Writer

RUN = records.Run("3fa9c2d1e0ab", "roof", "soapy:driver=rtlsdr", 1_767_225_600.0, True)
"""It begins on 2026-01-01, and has an emission each second."""
QUERIES = {
    "--since --until (10 min)": make_query("2026-01-01T00:10", "2026-01-01T00:20"),
    "--since (recent)": make_query("2026-01-12T13:30"),
    "--band (5 kHz)": make_query(band="434.900M:434.905M"),
    "--label (a group)": make_query(labels=["unknown-7"]),
    "--protocol": make_query(protocols=["lora"]),
    "--emitter": make_query(emitters=["7"]),
    "--sensor": make_query(sensors=["van"]),
    "--kind jamming": make_query(kinds=["jamming"]),
    "--kind alert": make_query(kinds=["alert"]),
    "RUN:ID": Query(run="3fa9", emission=777),
}


def fill(folder: Path, count: int) -> None:
    rng, writer = np.random.default_rng(0), Writer(folder, 10**12, set)
    waveforms = [Waveform(label, 0.9, 0.3, 0.1, label) for label in ("fsk", "ook", "ofdm", "fm", "unknown")]
    jamming = Jamming("unknown", 0.4, 0.99, 0.37, "pulse")
    for first in range(0, count, 1000):
        batch = []
        for number, offset_hz in enumerate(rng.uniform(-1e6, 1e6, min(1000, count - first)).round(1).tolist(), first):
            envelope = {"sensor": RUN.sensor, "run": RUN.id, "seq": number, "stream_s": number + 0.1, "id": number}
            emission = Emission(
                **envelope,
                time="2026-01-01T00:00:00.000000Z",
                state="end",
                start_s=number,
                stop_s=number + 0.05,
                offset_hz=offset_hz,
                center_hz=433.92e6 + offset_hz,
                bandwidth_hz=12e3,
                power_dbfs=-30.0,
                snr_db=20.0,
                waveform=waveforms[number % 5],
                jamming=jamming,
                emitter=f"emitter-{number % 1000}",
                protocol="lora" if number % 100 == 0 else None,
                group=f"unknown-{number // 5 % 100}" if number % 5 == 4 else None,
            )
            batch.append(records.of_emission(RUN, emission))
            if number % 1000 == 0:
                alert = Alert(**envelope, time=None, kind="jamming", state="raised", emission=number, message="Look.")
                batch.append(records.of_alert(RUN, alert, emission))
        writer.give_up_unless_stored(writer.accepted, 60)
        writer.put(batch)
    writer.close(60)
    assert writer.stored == writer.accepted and not writer.dropped, writer.error


def plan(folder: Path, query: Query) -> list[str]:
    """How SQLite reaches the records: a `SEARCH` uses an index, and a `SCAN` reads them all."""
    statement, values = query.sql()
    with closing(sqlite3.connect(folder / database.FILE_NAME)) as connection:
        return [row[3] for row in connection.execute(f"EXPLAIN QUERY PLAN {statement}", values) if "records" in row[3]]


def trimming_ms(folder: Path, rounds: int = 50) -> float:
    """The processor time of removing 400 records, which the writer does after a batch that exceeds the quota."""
    with closing(database.open_for_writing(folder, 4 << 20)) as connection:
        began = time.process_time()
        for _ in range(rounds):
            trimming.trim(connection, most_bytes=0, slack_bytes=0, rows=400, kept=set)
        return 1e3 * (time.process_time() - began) / rounds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--emissions", type=int, default=1_000_000)
    count, scans = parser.parse_args().emissions, 0
    with tempfile.TemporaryDirectory() as name:
        folder, began = Path(name), time.process_time()
        fill(folder, count)
        size_mb = (folder / database.FILE_NAME).stat().st_size / 1e6
        print(f"{count:,} emissions: {size_mb:.0f} MB, stored in {time.process_time() - began:.0f} s of processor time")
        for title, query in (QUERIES | {"everything": Query()}).items():
            began = time.process_time()
            with History(folder) as history:
                found = sum(1 for _ in history.find(query))
            took_ms, steps = 1e3 * (time.process_time() - began), plan(folder, query)
            scans += title in QUERIES and any(step.startswith("SCAN") for step in steps)
            print(f"{title:<26} {found:>9,} found {took_ms:8.1f} ms  {'; '.join(steps)}")
        print(f"The quota removes 400 records in {trimming_ms(folder):.1f} ms")
    sys.exit(scans > 0)


if __name__ == "__main__":
    main()
