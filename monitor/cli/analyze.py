"""`bandwatch analyze`: every sample of a recording, as fast as it can."""

import itertools
from pathlib import Path
from typing import Annotated

import typer

from monitor.cli.engine_options import (
    ConfigFile,
    DataDir,
    DeviceOverride,
    EveryWindow,
    Models,
    NoveltyThreshold,
    SensorName,
    site_folder,
)
from monitor.cli.source_options import FILE_HELP, with_file_options
from monitor.config import load_config
from monitor.core.errors import InputError
from monitor.core.signals import stop_requests
from monitor.schema import messages
from monitor.sources import SourceOptions, open_recording


@with_file_options
def analyze(
    file: Annotated[Path, typer.Argument(metavar="FILE", help=FILE_HELP)],
    options: SourceOptions,
    json: Annotated[bool, typer.Option("--json", help="Print the messages as JSON Lines.")] = False,
    merges: Annotated[
        bool, typer.Option("--merges", help="Under each row, print how many pieces were merged into it, and why.")
    ] = False,
    annotate: Annotated[
        Path | None, typer.Option(metavar="OUT", help="Write the emissions as SigMF annotations.")
    ] = None,
    plot: Annotated[Path | None, typer.Option(metavar="OUT.png", help="Draw a labelled spectrogram.")] = None,
    data_dir: DataDir = None,
    config_file: ConfigFile = None,
    device: DeviceOverride = None,
    models: Models = None,
    sensor: SensorName = None,
    novelty_threshold: NoveltyThreshold = None,
    every_window: EveryWindow = False,
) -> None:
    """Find, measure and label the emissions in a recording."""
    from monitor.core.outputs import refuse_existing
    from monitor.formats.sigmf_out import meta_path
    from monitor.site import Site

    config = load_config(config_file)
    settings = config.settings_with(sensor, novelty_threshold, every_window)
    options = config.source_with(str(file), options)[1]
    site = Site(site_folder(data_dir, config_file, config), read_only=True)
    recording = open_recording(file, options)
    if annotate and annotate.suffix != ".json":
        annotate = meta_path(annotate)
    if plot and plot.suffix.lower() != ".png":
        raise InputError(f"--plot writes PNG. Give a name that ends in .png, not {plot.name}.")
    refuse_existing(*(path for path in (annotate, plot) if path))

    with stop_requests() as stopped:
        from monitor.feed import open_feed
        from monitor.offline import analyze_stream, ended, load_recognisers
        from monitor.offline.annotate import write_annotations
        from monitor.offline.table import Table

        recognisers = load_recognisers(*config.models_with(device, models))
        table, emissions, picture = Table(with_merges=merges), [], None
        if plot:
            from monitor.offline.plot import Spectrogram

            picture = Spectrogram(recording.info, recording.duration_s)
        with open_feed(str(file.absolute()), options) as feed:
            items = itertools.takewhile(lambda _: not stopped(), feed)
            on_spectra = picture.add_spectra if picture else None
            for message in analyze_stream(items, feed.info, recognisers, settings, on_spectra, site, feed.upcoming):
                for line in [messages.encode(message).decode()] if json else table.lines(message):
                    print(line)
                for emission in ended([message]):
                    if annotate:
                        emissions.append(emission)
                    if picture:
                        picture.add_emission(emission)
        if annotate:
            write_annotations(annotate, recording, emissions)
        if picture and plot:
            picture.save(plot)
