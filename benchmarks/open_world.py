"""How well unseen kinds are grouped and taught, through the whole pipeline. It prints JSON.

Run `python benchmarks/open_world.py`. It takes about three minutes of one core.
"""

import argparse
import json
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from models.recognition.recognisers import load_recognisers
from models.simulation.kinds import HELD_OUT, STUDIED
from monitor.lab.evaluation import learning


def mean(rows: list[dict], key: str) -> float:
    return round(float(np.mean([row[key] for row in rows if row[key] is not None])), 4)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--held-out", action="store_true", help="use the kinds that are kept for the final measure")
    parser.add_argument("--scenes", type=int, default=14, help="scenes of four kinds, with ten bursts of each")
    parser.add_argument("--models", type=Path)
    parser.add_argument("--seed", type=int, default=0)
    arguments = parser.parse_args()
    recognisers = load_recognisers("cpu", arguments.models)
    kinds = [kind.name for kind in (HELD_OUT if arguments.held_out else STUDIED)]
    rngs = np.random.default_rng(arguments.seed).spawn(3)

    scenes = [
        learning.grouping(rng, rng.choice(kinds, 4, replace=False).tolist(), 10, recognisers)
        for rng in rngs[0].spawn(arguments.scenes)
    ]
    keys = ("rand_index", "rand_index_of_grouped", "grouped", "unknown_alerts")
    results: dict = {"grouping": {key: mean(scenes, key) for key in keys} | {"scenes": scenes}}
    with TemporaryDirectory() as scratch:
        taught = learning.teaching(rngs[1], kinds, 40, 40, recognisers, Path(scratch, "kinds"))
        results["teaching"] = {"named_in_all": round(float(np.mean(list(taught["named"].values()))), 4), **taught}
        for kind in ("ook", "fsk"):
            devices = [
                learning.one_device(rng, kind, 15, recognisers, Path(scratch, f"{kind}{number}"))
                for number, rng in enumerate(rngs[2].spawn(12))
            ]
            results[f"one_{kind}_device"] = {key: mean(devices, key) for key in devices[0]}
    print(json.dumps(results, indent=2))


if __name__ == "__main__":
    main()
