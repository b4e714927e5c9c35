"""Kills a broker, a sensor and its hubs at random moments, and checks that each hub ends with every record once.

One hub stores in SQLite, and two share a PostgreSQL database. The sensor is `bandwatch run demo`.

python -m benchmarks.hub_kills --kills 20
"""

import argparse
import random
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import ExitStack, suppress
from pathlib import Path

from benchmarks.hub_servers import Broker, Database, HubProcess, Process, wait_for
from monitor.core.errors import InputError
from monitor.store import History, Query


def contents(folder: Path, url: str | None = None) -> Counter:
    """Each record's run and body, but for the hub's own `silent` alerts."""
    try:
        with History(folder, url) as history:
            found = history.find(Query(types=("emission", "alert", "occupancy")))
            return Counter(
                (each.run.id, each.body) for each in found if getattr(each.content, "kind", None) != "silent"
            )
    except InputError:
        return Counter()


def wait_for_record(folder: Path, sensor: Process) -> None:
    def latest() -> int | None:
        with suppress(InputError), History(folder) as history:
            return history.connection.execute("SELECT max(id) FROM records").fetchone()[0]

    before = latest()
    wait_for(lambda: latest() not in (before, None), sensor.log.read_text)


def trial(folder: Path, database_url: str, kills: int, is_real: bool, seed: int = 0) -> dict[str, Counter]:
    """What the sensor and each store hold in the end."""
    rng, own, hubs = random.Random(seed), folder / "sensor", folder / "hub"
    with ExitStack() as stack:
        broker = stack.enter_context(Broker(folder))
        real = ["monitor", "run", "demo", "--publish", "tcp://127.0.0.1:*", "--sensor", "roof", "--quiet"]
        command = (
            [*real, "--mqtt", broker.url, "--data-dir", own] if is_real else ["benchmarks.hub_sensor", broker.url, own]
        )
        sensor = stack.enter_context(Process([sys.executable, "-m", *command], folder / "sensor.log"))
        lone = stack.enter_context(HubProcess(folder, broker.url, "--data-dir", hubs))
        pair = [stack.enter_context(HubProcess(folder, broker.url, "--database", database_url)) for _ in range(2)]
        victims = [[broker], [sensor], [lone], pair] * kills
        rng.shuffle(victims)
        for choices in victims:
            # Each kill comes while records flow, and not during the sensor's long start.
            wait_for_record(own, sensor)
            time.sleep(rng.uniform(0, 1))
            victim = rng.choice(choices)
            assert victim.kill() == -signal.SIGKILL, victim.log.read_text()
            time.sleep(rng.uniform(0, 1))
            victim.start(wait=False)
        wait_for_record(own, sensor)
        if is_real:
            # A sensor that ends answers no more, so it goes on until the hubs have caught up.
            wanted = contents(own)
            wait_for(lambda: time.sleep(1) or wanted <= contents(hubs) & contents(hubs, database_url), "the hubs")
            sensor.kill(signal.SIGTERM)
        else:
            sensor.process.terminate()
        deadline = time.monotonic() + 60
        while True:
            time.sleep(1)
            found = {"sensor": contents(own), "SQLite": contents(hubs), "PostgreSQL": contents(hubs, database_url)}
            if found["sensor"] == found["SQLite"] == found["PostgreSQL"] or time.monotonic() > deadline:
                return found


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--kills", type=int, default=20, help="of each of the four")
    parser.add_argument("--stand-in", action="store_true", help="a sensor with no engine, and 100 records a second")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as name, Database() as database:
        found = trial(Path(name), database.create(), options.kills, not options.stand_in)
    wanted = found.pop("sensor")
    print(f"After {options.kills} kills of each, the sensor holds {wanted.total():,} records.")
    for store, held in found.items():
        print(f"{store}: {held.total():,} records, {(wanted - held).total()} missing, {(held - wanted).total()} extra")
    sys.exit(any(held != wanted for held in found.values()))


if __name__ == "__main__":
    main()
