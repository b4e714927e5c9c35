"""`bandwatch gui`: find the desktop monitor and start it."""

from typing import Annotated

import typer

from monitor.cli.engine_options import Device, Models, NoveltyThreshold, Sensor, make_settings
from monitor.cli.source_options import SOURCE_HELP, with_source_options
from monitor.errors import InputError
from monitor.sources.options import MissingFormat, MissingRate, SourceOptions

_QT_LIBRARIES = "libgl1 libglib2.0-0 libfontconfig1"


@with_source_options
def gui(
    options: SourceOptions,
    source: Annotated[str | None, typer.Argument(metavar="[SOURCE]", help=SOURCE_HELP)] = None,
    connect: Annotated[
        str | None, typer.Option(metavar="ENDPOINT", help="Watch a running sensor, without controlling it.")
    ] = None,
    publish: Annotated[
        str | None, typer.Option(metavar="ENDPOINT", help="Also publish the messages here, for scripts.")
    ] = None,
    device: Device = "auto",
    models: Models = None,
    sensor: Sensor = None,
    novelty_threshold: NoveltyThreshold = None,
) -> None:
    """Open the desktop monitor."""
    from monitor.service.signals import stop_requests

    if connect and (source or publish or options.given() or models or sensor or novelty_threshold or device != "auto"):
        raise InputError("--connect only watches. Give the source and its options to `bandwatch run` on the sensor.")
    settings = make_settings(sensor, novelty_threshold)

    with stop_requests() as stopped:
        from contextlib import suppress
        from importlib.metadata import entry_points

        from monitor.service.control import Launch, Open
        from monitor.service.publisher import Publisher
        from monitor.service.source_kind import is_path
        from monitor.sources import open_recording

        # Mistakes on the command line are answered there. The window asks for a missing rate or format itself.
        if source and is_path(source):
            with suppress(MissingRate, MissingFormat):
                open_recording(source, options)
        if publish:
            Publisher([publish]).close()
        try:
            launch = entry_points(group="bandwatch.frontends")["gui"].load()
        except ModuleNotFoundError as error:
            raise InputError(
                f"The desktop monitor needs {error.name}, which comes with the gui extra. Install bandwatch again with "
                "it, as in `pip install '.[gui]'` from its checkout, or use `bandwatch run` without a window."
            ) from None
        except ImportError as error:
            raise InputError(
                f"Qt cannot load ({error}). On Debian or Ubuntu: sudo apt install {_QT_LIBRARIES}"
            ) from None
        engine = Launch(settings=settings, device=device, models=str(models) if models else None, publish=publish)
        launch(connect or engine, Open(source, options) if source else None, stopped)
