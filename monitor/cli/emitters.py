"""`bandwatch emitters`: who transmits in a recording, or in the history."""

import itertools
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
import typer

from monitor.cli.engine_options import ConfigFile, DataDir, DeviceOverride, Models, NoveltyThreshold, site_folder
from monitor.cli.history import (
    Database,
    Emitters,
    InBand,
    Labels,
    Protocols,
    Run,
    Sensors,
    Since,
    Until,
    database_url,
    existing_folder,
)
from monitor.cli.source_options import with_file_options
from monitor.config import Config, load_config
from monitor.core.errors import InputError
from monitor.core.signals import stop_requests
from monitor.sources import SourceOptions, open_recording

if TYPE_CHECKING:
    from monitor.emitters import Summary
    from monitor.schema.settings import Settings
    from monitor.store import Query


def _of_recording(
    file: Path,
    options: SourceOptions,
    query: "Query",
    config: Config,
    settings: "Settings",
    folder: Path | None,
    models: tuple[str, Path | None],
) -> "Summary":
    options = config.source_with(str(file), options)[1]
    recording = open_recording(file, options)

    from monitor.emitters import Summary
    from monitor.feed import open_feed
    from monitor.offline import analyze_stream, load_recognisers
    from monitor.report.choice import chooses_emission
    from monitor.schema.messages import Emission
    from monitor.site import Site
    from monitor.store.records import Run as StoredRun

    if query.band_hz and recording.info.center_hz is None:
        raise InputError(f"--band takes radio frequencies, and the tuning of {file} is unknown. Give --center.")
    summary, site = Summary(), Site(folder, read_only=True)
    run = StoredRun("", settings.sensor, file.name, 0.0, False)
    with stop_requests() as stopped, open_feed(str(file.absolute()), options) as feed:
        items = itertools.takewhile(lambda _: not stopped(), feed)
        for message in analyze_stream(items, feed.info, load_recognisers(*models), settings, None, site, feed.upcoming):
            summary.observe(message.stream_s, message.stream_s)
            if isinstance(message, Emission) and message.state == "end" and chooses_emission(query, run, message):
                summary.add(message)
    return summary


@with_file_options
def emitters(
    options: SourceOptions,
    file: Annotated[
        Path | None, typer.Argument(metavar="[FILE]", help="A recording to analyse. Without one, the history.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print JSON Lines.")] = False,
    since: Since = None,
    until: Until = None,
    band: InBand = None,
    label: Labels = None,
    protocol: Protocols = None,
    emitter: Emitters = None,
    sensor: Sensors = None,
    run: Run = None,
    last: Annotated[
        int | None, typer.Option(metavar="N", min=0, max=10**12, help="Only from the latest N emissions.")
    ] = None,
    data_dir: DataDir = None,
    database: Database = None,
    config_file: ConfigFile = None,
    device: DeviceOverride = None,
    models: Models = None,
    novelty_threshold: NoveltyThreshold = None,
) -> None:
    """List the transmitters of a recording or of the history: what each sends, how often, and how strongly."""
    from monitor.emitters import listing, summarise_history
    from monitor.store import History
    from monitor.store.filters import make_query

    if file and (since or until or run or sensor or database or last is not None):
        raise InputError(
            "--since, --until, --run, --sensor, --last and --database choose from a history. "
            "Leave them out, or leave out the file."
        )
    if not file and (options.given() or models or novelty_threshold or device):
        raise InputError("The options for analysing apply to a recording. Give its FILE, or leave them out.")
    query = make_query(
        since, until, band, label or (), (), run, sensors=sensor or (), protocols=protocol or (), emitters=emitter or ()
    )
    notes = []
    if file:
        config = load_config(config_file)
        settings, folder = config.settings_with(None, novelty_threshold), site_folder(data_dir, config_file, config)
        summary = _of_recording(file, options, query, config, settings, folder, config.models_with(device, models))
    else:
        url = database_url(database, data_dir, config_file)
        with History(existing_folder(data_dir, config_file), url) as history:
            summary = summarise_history(history, query, last)
            notes = history.caveats()
    found = summary.emitters()
    if as_json:
        sys.stdout.buffer.writelines(msgspec.json.encode(each.as_json()) + b"\n" for each in found)
    else:
        sys.stdout.writelines(f"{line}\n" for line in listing.lines(found, dated=file is None))
        notes.insert(0, f"{len(found):,} emitter(s) of {sum(each.count for each in found):,} emission(s).")
    if (unlisted := summary.emissions - sum(each.count for each in found)) > 0:
        notes.append(f"{unlisted:,} emission(s) are of emitters for which the list had no room. Narrow the filters.")
    # Here a reader that has gone, as after `| head`, ends the command quietly. At exit it would be reported.
    sys.stdout.flush()
    sys.stderr.writelines(f"{note}\n" for note in notes)
