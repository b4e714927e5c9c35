"""`bandwatch bench`."""

import json
import shutil
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from monitor.cli.engine_options import Device, Models
from monitor.cli.progress import progress_bars
from monitor.cli.source_options import option_hz
from monitor.core.errors import InputError
from monitor.core.units import RATE

_RATES_HZ = (1e6, 200e6)
_SAMPLE_BYTES = 4


def bench(
    rate: Annotated[str, typer.Option(metavar="HZ", help="Of the main scene.")] = "20M",
    emitters: Annotated[int, typer.Option(min=1, max=64, help="In the main scene.")] = 8,
    seconds: Annotated[int, typer.Option(min=1, max=600, help="The length of the main scene.")] = 12,
    runs: Annotated[int, typer.Option(min=1, max=99, help="Each time is the median of so many.")] = 5,
    quick: Annotated[
        bool, typer.Option("--quick", help="Leave out the other scenes, the live run and the start.")
    ] = False,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON object.")] = False,
    device: Device = "auto",
    models: Models = None,
) -> None:
    """Measure throughput, latency and memory, beside GNU Radio where it is installed."""
    rate_hz = option_hz("--rate", rate, RATE)
    if not _RATES_HZ[0] <= rate_hz <= _RATES_HZ[1]:
        raise InputError(f"--rate must lie between 1M and 200M, not {rate}.")
    with TemporaryDirectory(prefix="bandwatch-bench-") as folder:
        if (needed := rate_hz * seconds * _SAMPLE_BYTES) > shutil.disk_usage(folder).free:
            raise InputError(
                f"The scene takes {needed / 1e9:.1f} GB, which {Path(folder).parent} does not have. "
                "Lower --seconds, or set TMPDIR."
            )
        from models.recognition.recognisers import load_recognisers
        from monitor.lab.bench.suite import Plan, benchmark
        from monitor.lab.bench.text import show

        recognisers, plan = load_recognisers(device, models), Plan(rate_hz, emitters, seconds, runs, quick)
        with progress_bars() as bars:
            task = bars.add_task("", total=None)
            results = benchmark(
                plan, recognisers, models, Path(folder), lambda what: bars.update(task, description=what)
            )
    if as_json:
        print(json.dumps(results, indent=2))
    else:
        show(results)
