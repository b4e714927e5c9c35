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
    site_folder,
)
from monitor.cli.history import (
    Database,
    Emitters,
    InBand,
    Labels,
    Protocols,
    Run,
    Since,
    Until,
    database_url,
    existing_folder,
)
from monitor.cli.source_options import with_file_options
from monitor.config import load_config
from monitor.core.errors import InputError
from monitor.core.outputs import refuse_existing, write_new
from monitor.report.particulars import Particulars, in_zone, parse_zone
from monitor.schema.options import front_end_of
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
    band: InBand = None,
    label: Labels = None,
    protocol: Protocols = None,
    emitter: Emitters = None,
    time_zone: Annotated[
        str | None,
        typer.Option(
            "--time-zone",
            "--timezone",
            "--tz",
            metavar="ZONE",
            help="For the page, --since and --until: like Europe/Berlin or +02:00 [default: UTC].",
        ),
    ] = None,
    operator: Annotated[str, typer.Option(metavar="TEXT", help="Who measured.", show_default=False)] = "",
    place: Annotated[str, typer.Option(metavar="TEXT", help="Where the antenna stood.", show_default=False)] = "",
    antenna: Annotated[str, typer.Option(metavar="TEXT", help="The antenna and its cable.", show_default=False)] = "",
    notes: Annotated[str, typer.Option(metavar="TEXT", help="Anything else for the reader.", show_default=False)] = "",
    data_dir: DataDir = None,
    database: Database = None,
    config_file: ConfigFile = None,
    device: DeviceOverride = None,
    models: Models = None,
    sensor: Annotated[
        list[str] | None,
        typer.Option(
            metavar="NAME", help="Only this sensor of the history; repeatable. For a FILE, its sensor's name."
        ),
    ] = None,
    novelty_threshold: NoveltyThreshold = None,
) -> None:
    """Write one self-contained HTML page: occupancy, emitters, and alerts with their spectrograms.

    Emitters that are chosen by band, label, protocol or id are each shown with a picture and measurements.
    """
    from monitor.store.filters import make_query

    if file and (since or until or run or database or len(sensor or ()) > 1):
        raise InputError(
            "--since, --until, --run, --database and a second --sensor choose from a history. "
            "Leave them out, or leave out the file."
        )
    if not file and (options.given() or models or novelty_threshold or device):
        raise InputError("The options for analysing apply to a recording. Give its FILE, or leave them out.")
    particulars = Particulars(parse_zone(time_zone), operator, place, antenna, notes)
    since, until = (in_zone(each, particulars.zone) for each in (since, until))
    query = make_query(
        since, until, band, label or (), run=run, sensors=sensor or (), protocols=protocol or (), emitters=emitter or ()
    )
    if out is None and sys.stdout.isatty():
        out = Path(f"bandwatch_{datetime.now(UTC):%Y%m%d_%H%M%S}Z.html")
    if out:
        refuse_existing(out)

    if file:
        config = load_config(config_file)
        settings = config.settings_with(sensor[0] if sensor else None, novelty_threshold)
        options = config.source_with(str(file), options)[1]
        recording = open_recording(file, options)
        if band and recording.info.center_hz is None:
            raise InputError(f"--band is in radio frequencies, and {file} does not say its centre. Give --center.")
        from monitor.feed import open_feed
        from monitor.offline import load_recognisers
        from monitor.report.recording import digest_recording
        from monitor.site import Site

        site = Site(site_folder(data_dir, config_file, config), read_only=True)
        recognisers = load_recognisers(*config.models_with(device, models))
        with open_feed(str(file.absolute()), options) as feed:
            items = _with_progress(feed, recording.duration_s)
            digest = digest_recording(recording, items, recognisers, settings, site, query, front_end_of(options))
        subject = recording.info.name
    else:
        url, folder = database_url(database, data_dir, config_file), existing_folder(data_dir, config_file)
        from monitor.report.period import digest_period

        digest = digest_period(folder, query, url)
        sys.stderr.writelines(f"{caveat}\n" for caveat in digest.caveats or ())
        subject = ", ".join(sorted({name for name, _, _ in digest.sections})) or "no observations"
    from monitor.report.page import render

    page = render(digest, subject, particulars).encode(errors="replace")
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
