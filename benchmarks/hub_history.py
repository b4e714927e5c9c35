"""Fills a hub's store with many rows, and times a page of its history under each filter, with the index that it uses.

Ten million rows need about 12 GB in the temporary folder.

python -m benchmarks.hub_history --rows 10000000
"""

import argparse
import re
import sqlite3
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from benchmarks.hub_sensor import Script
from benchmarks.hub_servers import Database
from monitor.hub import searches
from monitor.hub.tables import HubStore
from monitor.schema.settings import Storage
from monitor.store import History, Query
from monitor.store.filters import make_query
from monitor.store.inserting import insert_records, insert_runs

EPOCH_S = 1_767_225_600.0
SEEDS, SEEDS_S = 10_000, 2000
"""The rows of 200 sensors, and the seconds that they cover, which are copied again and again into later times."""
QUERIES = {
    "no filter": make_query(),
    "until (the oldest)": make_query(until="2026-01-01T00:10"),
    "sensor": make_query(sensors=["sensor-7"]),
    "sensor, not there": make_query(sensors=["absent"]),
    "label, common": make_query(labels=["fsk"]),
    "label, not there": make_query(labels=["absent"]),
    "protocol": make_query(protocols=["dmr"]),
    "emitter of a sensor": make_query(emitters=["3"], sensors=["sensor-7"]),
    "alerts": make_query(kinds=["alert"]),
    "kind, not there": make_query(kinds=["overload"]),
    "band": make_query(band="433.91M:433.93M"),
    "band, not there": make_query(band="100M:101M"),
}


def fill(folder: Path, url: str | None, rows: int) -> None:
    """The indexes are built last, which is quicker."""
    scripts, seeds = [Script(f"sensor-{number}", EPOCH_S) for number in range(200)], []
    for number in range(SEEDS):
        script, at = scripts[number % 200], EPOCH_S + 1 + number * SEEDS_S / SEEDS
        seeds.append(script.record(script.emission(at) if number % 997 else script.alert(at)))
    shifted = (
        f"start_at + {SEEDS_S} * copy, stop_at + {SEEDS_S} * copy, seq + {SEEDS} * copy, emission + {SEEDS} * copy"
    )
    same = "run, type, low_hz, high_hz, waveform, jamming, group_name, kind, body, rank, sensor, protocol, emitter"
    of_sqlite = "SELECT type, name, sql FROM sqlite_master WHERE tbl_name = 'records' AND type != 'table'"
    of_postgres = (
        "SELECT 'INDEX', indexname, indexdef FROM pg_indexes WHERE tablename = 'records' AND indexname !~ 'pkey'"
    )
    with closing(HubStore(folder, url, Storage(), None)) as store:
        with store.transaction() as connection:
            insert_runs(connection, [script.run for script in scripts])
            insert_records(connection, seeds)
            built = connection.execute(of_postgres if url else of_sqlite).fetchall()
            for what, name, _ in built:
                connection.execute(f"DROP {what} {name}")
        for copy in range(1, rows // SEEDS):
            with store.transaction() as connection:
                connection.execute(
                    f"INSERT INTO records (start_at, stop_at, seq, emission, {same})"
                    f" SELECT {shifted}, {same} FROM records, (SELECT {copy} AS copy) AS one WHERE id <= {SEEDS}"
                )
        for statement in [each[2] for each in built] + ["ANALYZE records"] * bool(url):
            with store.transaction() as connection:
                connection.execute(statement)


def indexes(history: History, query: Query) -> set[str]:
    """Those that a page is read through. `none` stands for a pass over the table."""
    is_sqlite, found = isinstance(history.connection, sqlite3.Connection), set()
    for statement, values in searches.statements(history, query, None, 100):
        plan = history.connection.execute(f"EXPLAIN {'QUERY PLAN ' * is_sqlite}{statement}", values).fetchall()
        steps = [step[-1] for step in plan]
        found |= {
            name
            for step in steps
            for name in re.findall(r"(?:INDEX|Scan (?:Backward )?using|Index Scan on) (\w+)", step)
        }
        found |= {"none" for step in steps if re.search(r"SCAN records$|Seq Scan on records", step)}
    return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--rows", type=int, default=10_000_000)
    parser.add_argument("--stores", nargs="+", default=["SQLite", "PostgreSQL"], choices=["SQLite", "PostgreSQL"])
    options, scans = parser.parse_args(), 0
    searches.PATIENCE_S = 600
    for store in options.stores:
        with tempfile.TemporaryDirectory() as name, ExitStack() as stack:
            url = stack.enter_context(Database("fsync=off")).create() if store == "PostgreSQL" else None
            fill(Path(name), url, options.rows)
            history = stack.enter_context(History(name, url))
            print(f"{store}, {history.connection.execute('SELECT max(id) FROM records').fetchone()[0]:,} rows")
            for title, query in QUERIES.items():
                began = time.monotonic()
                page = searches.history_page(history, query, None, 100)
                took_ms, used = 1e3 * (time.monotonic() - began), indexes(history, query)
                scans += "none" in used
                print(
                    f"  {title:<22} {len(page['records']):>4} found {took_ms:8.1f} ms  {', '.join(sorted(used))}",
                    flush=True,
                )
    sys.exit(scans > 0)


if __name__ == "__main__":
    main()
