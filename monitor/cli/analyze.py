"""`bandwatch analyze`: every sample of one recording or several, as fast as it can."""

import itertools
import os
import sys
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import msgspec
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
from monitor.core.signals import Stopped, stop_requests
from monitor.core.text import printable
from monitor.schema import messages
from monitor.sources import SourceOptions, open_recording

if TYPE_CHECKING:
    from models.recognition.recognisers import Recognisers


@with_file_options
def analyze(
    files: Annotated[list[Path], typer.Argument(metavar="FILE...", help=FILE_HELP)],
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
    """Find, measure and label the emissions in each recording."""
    from monitor.core.outputs import refuse_existing
    from monitor.formats.sigmf_out import meta_path
    from monitor.site import Site

    is_one = len(files) == 1
    if not is_one and (annotate or plot):
        option = "--annotate" if annotate else "--plot"
        raise InputError(f"{option} names one output, and there are {len(files)} recordings. Give one at a time.")
    config = load_config(config_file)
    settings = config.settings_with(sensor, novelty_threshold, every_window)
    folder = site_folder(data_dir, config_file, config)
    if annotate and annotate.suffix != ".json":
        annotate = meta_path(annotate)
    if plot and plot.suffix.lower() != ".png":
        raise InputError(f"--plot writes PNG. Give a name that ends in .png, not {plot.name}.")

    @cache
    def load() -> "Recognisers":
        from monitor.offline import load_recognisers

        return load_recognisers(*config.models_with(device, models))

    def analyze_file(file: Path, site: Site, stopped: Stopped) -> None:
        file_options = config.source_with(str(file), options)[1]
        with stopped.at_once():
            recording = open_recording(file, file_options)
        refuse_existing(*(path for path in (annotate, plot) if path))

        from monitor.feed import open_feed
        from monitor.offline import analyze_stream, ended
        from monitor.offline.annotate import write_annotations
        from monitor.offline.table import Table

        recognisers, name = load(), None if is_one else _name(file)
        table, emissions, picture = Table(with_merges=merges), [], None
        if plot:
            from monitor.offline.plot import Spectrogram

            picture = Spectrogram(recording.info, recording.duration_s)
        if name and not json:
            print(f"==> {printable(name)} <==")
        with open_feed(str(file.absolute()), file_options) as feed:
            items = itertools.takewhile(lambda _: not stopped(), feed)
            on_spectra = picture.add_spectra if picture else None
            for message in analyze_stream(items, feed.info, recognisers, settings, on_spectra, site, feed.upcoming):
                for line in [_json_line(message, name)] if json else table.lines(message):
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

    has_failed = False
    with stop_requests() as stopped:
        for file in files:
            # A site of its own, so that the groups of one file do not change what another gives.
            site = Site(folder, read_only=True)
            try:
                analyze_file(file, site, stopped)
            except InputError as error:
                if is_one:
                    raise
                has_failed = True
                print(printable(f"bandwatch: {_name(file)}: {error}"), file=sys.stderr)
            if stopped():
                break
    if has_failed:
        raise typer.Exit(2)


def _name(file: Path) -> str:
    """A name from an older system may not be UTF-8, which the output must be."""
    return os.fsencode(file).decode(errors="replace")


def _json_line(message: messages.Message, file: str | None) -> str:
    if file is None:
        return messages.encode(message).decode()
    return msgspec.json.encode(msgspec.to_builtins(message) | {"file": file}).decode()
