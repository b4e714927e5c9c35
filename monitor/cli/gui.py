"""`bandwatch gui`: find the desktop monitor and start it."""

from typing import Annotated

import typer

from monitor.cli.engine_options import (
    ConfigFile,
    DataDir,
    DeviceOverride,
    Models,
    NoveltyThreshold,
    SensorName,
    data_folder,
)
from monitor.cli.notify import MqttUrl, NotifyUrls, SensorPosition, check_outlets
from monitor.cli.source_options import SOURCE_HELP, with_source_options
from monitor.config import load_config
from monitor.core.errors import InputError
from monitor.core.shadowing import shadowing
from monitor.schema.options import MissingFormat, MissingRate, SourceOptions

_QT_LIBRARIES = "libgl1 libglib2.0-0 libfontconfig1"


@with_source_options
def gui(
    options: SourceOptions,
    source: Annotated[str | None, typer.Argument(metavar="[SOURCE]", help=SOURCE_HELP)] = None,
    connect: Annotated[
        list[str] | None,
        typer.Option(metavar="ENDPOINT", help="Watch a running sensor, without controlling it. Repeatable."),
    ] = None,
    publish: Annotated[
        str | None, typer.Option(metavar="ENDPOINT", help="Also publish the messages here, for scripts.")
    ] = None,
    mqtt: MqttUrl = None,
    notify: NotifyUrls = None,
    data_dir: DataDir = None,
    config_file: ConfigFile = None,
    device: DeviceOverride = None,
    models: Models = None,
    sensor: SensorName = None,
    position: SensorPosition = None,
    novelty_threshold: NoveltyThreshold = None,
) -> None:
    """Open the desktop monitor."""
    from monitor.core.signals import stop_requests

    for_engine = (source, publish, options.given(), config_file, models, sensor, novelty_threshold, device)
    if connect and any((*for_engine, mqtt, notify, position)):
        raise InputError(
            "--connect only watches. Give the source and its options to `bandwatch run` on the sensor. "
            "For several sensors, give --connect before each."
        )
    if connect and data_dir and len(set(connect)) > 1:
        raise InputError("--data-dir is the folder of one sensor. Give it with one --connect, or leave it out.")
    config = load_config(config_file)
    settings = config.settings_with(sensor, novelty_threshold, position=position)
    source, options = config.source_with(source, options)
    device, models = config.models_with(device, models)
    publish = publish or config.publish
    # A sensor elsewhere has its own folder. One on this machine can be browsed, if the user says where it is.
    folder = None if connect and not data_dir else data_folder(data_dir, config)

    with stop_requests() as stopped:
        from contextlib import suppress
        from importlib.metadata import entry_points

        from monitor.schema.control import Open
        from monitor.schema.settings import Launch
        from monitor.sources import open_recording
        from monitor.sources.kind import is_path
        from monitor.store.history import refuse_newer
        from monitor.transport.publisher import Publisher

        # Mistakes on the command line are answered there. The window asks for a missing rate or format itself.
        if source and is_path(source):
            with suppress(MissingRate, MissingFormat):
                open_recording(source, options)
        if publish:
            Publisher([publish]).close()
        if folder:
            refuse_newer(folder)
        if problem := shadowing("gui"):
            raise InputError(problem)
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
        engine = Launch(
            settings=settings,
            device=device,
            models=str(models) if models else None,
            publish=publish,
            data_dir=str(folder) if folder else None,
            storage=config.storage,
            metrics_port=config.metrics_port,
            notify=config.notify_with(notify),
            mqtt=mqtt or config.mqtt,
        )
        check_outlets(engine)
        launch(connect or engine, Open(source, options) if source else None, stopped, folder)
