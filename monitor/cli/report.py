"""`bandwatch report`: one HTML page about a period of the history, or about a recording."""

import sys
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from monitor.cli.engine_options import (
    ConfigFile,
    DataDir,
    DeviceOverride,
    Models,
    NoveltyThreshold,
    SensorName,
    site_folder,
)
from monitor.cli.history import Run, Since, Until, existing_folder
from monitor.cli.source_options import with_file_options
from monitor.config import load_config
from monitor.core.errors import InputError
from monitor.core.outputs import refuse_existing, write_new
from monitor.sources import SourceOptions, open_recording

if TYPE_CHECKING:
    from collections.abc import Iterable, Iterator

    from monitor.core.stream import Block, Notice


@with_file_options
def report(
    options: SourceOptions,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A recording to analyse. Without one, the history.")
    ] = None,
    out: Annotated[
        Path | None,
        typer.Option(
            "--out",
            "-o",
            metavar="OUT.html",
            help="Where to write it [default: standard output or, at a terminal, a new file here].",
        ),
    ] = None,
    since: Since = None,
    until: Until = None,
    run: Run = None,
    data_dir: DataDir = None,
    config_file: ConfigFile = None,
    device: DeviceOverride = None,
    models: Models = None,
    sensor: SensorName = None,
    novelty_threshold: NoveltyThreshold = None,
) -> None:
    """Write one self-contained HTML page: occupancy, emitters, and alerts with their spectrograms."""
    from monitor.store.filters import make_query

    if file and (since or until or run):
        raise InputError("--since, --until and --run choose from the history. Leave them out, or leave out the file.")
    if not file and (options.given() or models or sensor or novelty_threshold or device):
        raise InputError("The options for analysing apply to a recording. Give its FILE, or leave them out.")
    if out is None and sys.stdout.isatty():
        out = Path(f"bandwatch_{datetime.now(UTC):%Y%m%d_%H%M%S}Z.html")
    if out:
        refuse_existing(out)

    if file:
        config = load_config(config_file)
        settings = config.settings_with(sensor, novelty_threshold)
        options = config.source_with(str(file), options)[1]
        recording = open_recording(file, options)
        from monitor.feed import open_feed
        from monitor.offline import load_recognisers
        from monitor.report.recording import digest_recording
        from monitor.site import Site

        site = Site(site_folder(data_dir, config_file, config), read_only=True)
        recognisers = load_recognisers(*config.models_with(device, models))
        with open_feed(str(file.absolute()), options) as feed:
            items = _with_progress(feed, recording.duration_s)
            digest = digest_recording(recording, items, recognisers, settings, site)
        subject = recording.info.name
    else:
        query, folder = make_query(since, until, run=run), existing_folder(data_dir, config_file)
        from monitor.report.period import digest_period

        digest = digest_period(folder, query)
        sys.stderr.writelines(f"{caveat}\n" for caveat in digest.caveats or ())
        subject = ", ".join(sorted({sensor for sensor, _, _ in digest.sections})) or "no observations"
    from monitor.report.page import render

    page = render(digest, subject).encode(errors="replace")
    if out:
        write_new(out, page)
        print(f"Wrote {out}.", file=sys.stderr)
    else:
        sys.stdout.buffer.write(page)
        sys.stdout.flush()


def _with_progress(items: "Iterable[Block | Notice]", duration_s: float) -> "Iterator[Block | Notice]":
    from monitor.cli.progress import progress_bars

    with progress_bars() as bars:
        task = bars.add_task("Analysing", total=duration_s)
        for item in items:
            yield item
            bars.update(task, completed=getattr(item, "stop_s", None))
