"""Save the messages of the demo and of every recording at hand, to compare two versions of the engine.

    python benchmarks/reference_messages.py before    # then change the code
    python benchmarks/reference_messages.py after
    diff -r before after

Real recordings are included where BANDWATCH_FIELD_DIR names their folder.
"""

import itertools
import json
import os
import sys
from pathlib import Path

import msgspec

from monitor.feed import SourceOptions, open_feed
from monitor.offline import analyze_stream, load_recognisers

DEMO_S = 20


def sources():
    yield "demo", SourceOptions()
    for path in sorted((Path(__file__).parents[1] / "recordings").glob("*.sigmf-meta")):
        yield str(path), SourceOptions()
    if field := os.environ.get("BANDWATCH_FIELD_DIR"):
        for manifest in sorted(Path(field).glob("*.json")):
            for entry in json.loads(manifest.read_text()):
                rate_hz = None if entry["format"] in ("wav", "sigmf") else entry["sample_rate_hz"]
                options = SourceOptions(sample_rate_hz=rate_hz, center_hz=entry["center_hz"])
                yield str(Path(field, "recordings", entry["file"])), options


def main(folder):
    folder.mkdir()
    recognisers = load_recognisers("cpu")
    for source, options in sources():
        with open_feed(source, options) as feed, (folder / f"{Path(source).name}.jsonl").open("wb") as out:
            items = itertools.takewhile(lambda item: item.start_s < DEMO_S, feed) if source == "demo" else feed
            for message in analyze_stream(items, feed.info, recognisers):
                out.write(msgspec.json.encode(msgspec.structs.replace(message, run="", sensor="")) + b"\n")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
